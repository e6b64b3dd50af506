// Package pki makes certificates, reads folders of them, and turns those into the
// TLS settings of clients, of the client port and of the peer port.
package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// The files of a folder.
const (
	CAFile   = "ca.crt"  // the CAs to trust
	CertFile = "tls.crt" // the holder's certificate, and then any intermediates
	KeyFile  = "tls.key"
	// PartnersFile has CAs that vouch for other clusters, and never for a user's name.
	PartnersFile = "partners.crt"
	// FirstAdminFile names the user whose certificate makes it the first administrator.
	FirstAdminFile = "first-admin"
	caKeyFile      = "ca.key"
)

// maxFileBytes fits several copies of a system's bundle of roots.
const maxFileBytes = 1 << 20

// folder is the content of some files of a directory. An absent file has no entry.
type folder struct {
	dir   string
	files map[string]string
}

func readFolder(dir string, names ...string) (folder, error) {
	f := folder{dir, make(map[string]string)}
	if _, err := os.Stat(dir); err != nil {
		return f, fmt.Errorf("there is no folder of certificates at %s: %w", dir, errors.Unwrap(err))
	}
	for _, name := range names {
		switch content, err := readSmall(f.path(name)); {
		case err == nil:
			f.files[name] = string(content)
		case !errors.Is(err, fs.ErrNotExist):
			return f, err
		}
	}
	return f, nil
}

func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", path, maxFileBytes)
	}
	return content, err
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) has(name string) bool {
	_, ok := f.files[name]
	return ok
}

// blocks refuses a file with a broken block, which pem.Decode would pass over: a
// bundle that is half written must not be taken for a shorter one.
func (f folder) blocks(name string) ([]*pem.Block, error) {
	if !f.has(name) {
		return nil, fmt.Errorf("%s is missing", f.path(name))
	}
	content := bytes.TrimPrefix([]byte(f.files[name]), []byte("\ufeff"))
	var blocks []*pem.Block
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	switch begun := bytes.Count(content, []byte("-----BEGIN")); {
	case begun == 0:
		return nil, fmt.Errorf("%s is not in PEM form, which begins with -----BEGIN", f.path(name))
	case begun != len(blocks):
		return nil, fmt.Errorf("%s is cut short or damaged", f.path(name))
	}
	return blocks, nil
}

// certificates returns at least one.
func (f folder) certificates(name string) ([]*x509.Certificate, error) {
	blocks, err := f.blocks(name)
	if err != nil {
		return nil, err
	}
	var certificates []*x509.Certificate
	for _, block := range blocks {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.path(name), err)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, fmt.Errorf("%s holds no certificate", f.path(name))
	}
	return certificates, nil
}

// pair returns a certificate that is valid now, with its key.
func (f folder) pair(certName, keyName string) (*tls.Certificate, error) {
	chain, err := f.certificates(certName)
	if err != nil {
		return nil, err
	}
	keyBlocks, err := f.blocks(keyName)
	if err != nil {
		return nil, err
	}
	var certPEM, keyPEM []byte
	for _, certificate := range chain {
		certPEM = append(certPEM, encodeCertificate(certificate.Raw)...)
	}
	for _, block := range keyBlocks {
		if block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "" {
			return nil, fmt.Errorf("%s has a passphrase; take it off with 'openssl pkey', and guard the file by its mode", f.path(keyName))
		}
		keyPEM = append(keyPEM, pem.EncodeToMemory(block)...)
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, fmt.Errorf("%s is not the key of the first certificate in %s: %w", f.path(keyName), f.path(certName), err)
	}
	pair.Leaf = chain[0]
	switch now := time.Now(); {
	case now.After(pair.Leaf.NotAfter):
		return nil, fmt.Errorf("%s expired at %s", f.path(certName), pair.Leaf.NotAfter.Format(time.RFC3339))
	case now.Before(pair.Leaf.NotBefore):
		return nil, fmt.Errorf("%s is not valid until %s; is this machine's clock right?", f.path(certName), pair.Leaf.NotBefore.Format(time.RFC3339))
	}
	return &pair, nil
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// Client returns the settings of a client that trusts the folder's ca.crt, and shows
// its tls.crt if it has one.
func Client(dir string) (*tls.Config, error) {
	f, err := readFolder(dir, CAFile, CertFile, KeyFile)
	if err != nil {
		return nil, err
	}
	roots, err := f.certificates(CAFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: poolOf(roots)}
	if !f.has(CertFile) && !f.has(KeyFile) {
		return config, nil
	}
	pair, err := f.pair(CertFile, KeyFile)
	if err != nil {
		return nil, err
	}
	config.Certificates = []tls.Certificate{*pair}
	// Go would hold back a certificate that the node will not trust, and so hide the cause.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair, nil }
	return config, nil
}
