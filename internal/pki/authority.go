package pki

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// DefaultLife is how long a node's or a user's certificate lasts.
	DefaultLife = 730 * 24 * time.Hour
	caLife      = 3650 * 24 * time.Hour
	// backdating allows for machines whose clocks are behind.
	backdating = time.Hour

	nodeUnit = "nodes"
	userUnit = "users"
)

// Authority is a CA whose key is at hand.
type Authority struct {
	// Life is how long the certificates that it issues last, within its own life.
	Life time.Duration

	pair   *tls.Certificate
	folder folder
}

// NewAuthority makes a CA in a new folder. Unless firstAdmin is blank, each node's
// folder will name that user. A blank organisation is made up.
func NewAuthority(dir, organisation, firstAdmin string) (*Authority, error) {
	// A name of its own lets a partner's rules, and a person, tell clusters apart.
	organisation = cmp.Or(organisation, "raftmq-"+strings.ToLower(rand.Text()[:8]))
	files, err := sign(&x509.Certificate{
		Subject:  pkix.Name{CommonName: organisation + " CA", Organization: []string{organisation}},
		NotAfter: time.Now().Add(caLife),
		KeyUsage: x509.KeyUsageCertSign,
		IsCA:     true, MaxPathLenZero: true,
	}, nil, CAFile, caKeyFile)
	if err != nil {
		return nil, err
	}
	if firstAdmin != "" {
		files[FirstAdminFile] = firstAdmin + "\n"
	}
	if err := (folder{dir, files}).create(); err != nil {
		return nil, err
	}
	return OpenAuthority(dir)
}

// OpenAuthority reads the folder that NewAuthority made.
func OpenAuthority(dir string) (*Authority, error) {
	f, err := readFolder(dir, CAFile, caKeyFile, FirstAdminFile)
	if err != nil {
		return nil, err
	}
	pair, err := f.pair(CAFile, caKeyFile)
	if err != nil {
		return nil, err
	}
	if !pair.Leaf.IsCA {
		return nil, fmt.Errorf("%s is not a CA's certificate", f.path(CAFile))
	}
	return &Authority{Life: DefaultLife, pair: pair, folder: f}, nil
}

// Subject returns the CA's name.
func (a *Authority) Subject() pkix.Name { return a.pair.Leaf.Subject }

var validHost = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$`)

// CheckHost refuses what a certificate cannot name.
func CheckHost(host string) error {
	if net.ParseIP(host) == nil && (len(host) > 253 || !validHost.MatchString(host)) {
		return fmt.Errorf("%q is neither a host's name nor an IP address; give it without a port", host)
	}
	return nil
}

// IssueNode makes a new folder for a node, which clients reach at those hosts or
// on loopback.
func (a *Authority) IssueNode(dir, name string, hosts ...string) error {
	template := a.template(name, nodeUnit, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
	hosts = slices.Concat(hosts, []string{"localhost", "127.0.0.1", "::1"})
	for i, host := range hosts {
		if err := CheckHost(host); err != nil {
			return err
		}
		switch ip := net.ParseIP(host); {
		case slices.Contains(hosts[:i], host):
		case ip != nil:
			template.IPAddresses = append(template.IPAddresses, ip)
		default:
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return a.issue(dir, template, CAFile, FirstAdminFile)
}

// IssueUser makes a new folder with which a client logs in as that user.
func (a *Authority) IssueUser(dir, name string) error {
	return a.issue(dir, a.template(name, userUnit, x509.ExtKeyUsageClientAuth), CAFile)
}

func (a *Authority) template(name, unit string, usages ...x509.ExtKeyUsage) *x509.Certificate {
	ca := a.pair.Leaf
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: ca.Subject.Organization, OrganizationalUnit: []string{unit}},
		NotAfter:    time.Now().Add(min(a.Life, time.Until(ca.NotAfter))),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: usages,
	}
}

func (a *Authority) issue(dir string, template *x509.Certificate, copied ...string) error {
	files, err := sign(template, a.pair, CertFile, KeyFile)
	if err != nil {
		return err
	}
	for _, name := range copied {
		if a.folder.has(name) {
			files[name] = a.folder.files[name]
		}
	}
	return folder{dir, files}.create()
}

// sign makes a key and its certificate, which is self-signed if issuer is nil.
func sign(template *x509.Certificate, issuer *tls.Certificate, certName, keyName string) (map[string]string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.BasicConstraintsValid = time.Now().Add(-backdating), true
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return map[string]string{
		certName: string(encodeCertificate(certificate)),
		keyName:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
	}, err
}

// create writes the folder, which must not exist, for its owner alone.
func (f folder) create() error {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(f.dir)), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(f.dir, 0o700); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and keys are never overwritten", f.dir)
	} else if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		mode := fs.FileMode(0o644)
		if filepath.Ext(name) == ".key" {
			mode = 0o600
		}
		if err := os.WriteFile(f.path(name), []byte(f.files[name]), mode); err != nil {
			return errors.Join(err, os.RemoveAll(f.dir))
		}
	}
	return nil
}
