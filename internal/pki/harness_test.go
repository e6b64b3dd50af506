package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, says string) {
	t.Helper()
	if (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
		t.Errorf("got error %v, want %q", err, says)
	}
}

// signed is a certificate such as another CA would make.
type signed struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

// signBy makes a node's certificate, as changed. It is self-signed if issuer is nil.
func signBy(t testing.TB, issuer *signed, key crypto.Signer, change func(*x509.Certificate)) *signed {
	var err error
	if key == nil {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(t, err)
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "n1", Organization: []string{"Bank"}, OrganizationalUnit: []string{"payments"}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(DefaultLife),
		DNSNames: []string{"host1"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	change(template)
	if issuer == nil {
		issuer = &signed{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	return &signed{certificate, key}
}

func asNode(*x509.Certificate) {}

func asCA(name string) func(*x509.Certificate) {
	return func(c *x509.Certificate) {
		c.Subject, c.ExtKeyUsage = pkix.Name{CommonName: name}, nil
		c.IsCA, c.BasicConstraintsValid, c.KeyUsage = true, true, x509.KeyUsageCertSign
	}
}

func asUser(name string) func(*x509.Certificate) {
	return func(c *x509.Certificate) {
		c.Subject.CommonName, c.ExtKeyUsage = name, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	}
}

func (s *signed) pem() string { return string(encodeCertificate(s.certificate.Raw)) }

func block(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// files are those of a folder for s.
func (s *signed) files(t testing.TB, root *signed) map[string]string {
	key, err := x509.MarshalPKCS8PrivateKey(s.key)
	must(t, err)
	return map[string]string{CAFile: root.pem(), CertFile: s.pem(), KeyFile: block("PRIVATE KEY", key)}
}

func write(t *testing.T, dir string, files map[string]string) string {
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func open(t *testing.T, files map[string]string, peer bool) (*Credentials, error) {
	node, err := OpenNode(write(t, t.TempDir(), files), peer, hclog.NewNullLogger())
	return node.Current(), err
}

// handshake returns what the server found.
func handshake(t *testing.T, client, server *tls.Config) (tls.ConnectionState, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer near.Close()
	far, err := listener.Accept()
	must(t, err)
	defer far.Close()
	client.ServerName = "host1"
	go func() { _ = tls.Client(near, client).Handshake() }() // the server hears of a failure
	conn := tls.Server(far, server)
	err = conn.Handshake()
	return conn.ConnectionState(), err
}
