// Package pkitest makes folders of certificates that last as long as a test.
package pkitest

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"

	"raftmq/internal/pki"
)

// CA is a cluster's certificate authority.
type CA struct {
	*pki.Authority
	Dir string // has ca.crt, and so serves a client that has no certificate
	t   testing.TB
}

// New makes a CA. Unless firstAdmin is blank, its nodes' folders name that user.
func New(t testing.TB, firstAdmin string) *CA {
	t.Helper()
	ca := &CA{Dir: filepath.Join(t.TempDir(), "ca"), t: t}
	var err error
	ca.Authority, err = pki.NewAuthority(ca.Dir, "", firstAdmin)
	ca.must(err)
	return ca
}

// Node returns a new folder for a node on loopback, which takes the partners' word
// for other clusters.
func (ca *CA) Node(name string, partners ...*CA) string {
	ca.t.Helper()
	dir := filepath.Join(ca.t.TempDir(), "node")
	ca.must(ca.IssueNode(dir, name))
	var bundle []byte
	for _, partner := range partners {
		certificate, err := os.ReadFile(filepath.Join(partner.Dir, pki.CAFile))
		ca.must(err)
		bundle = append(bundle, certificate...)
	}
	if bundle != nil {
		ca.must(os.WriteFile(filepath.Join(dir, pki.PartnersFile), bundle, 0o600))
	}
	return dir
}

// User returns a new folder for a client.
func (ca *CA) User(name string) string {
	ca.t.Helper()
	dir := filepath.Join(ca.t.TempDir(), "user")
	ca.must(ca.IssueUser(dir, name))
	return dir
}

func (ca *CA) must(err error) {
	ca.t.Helper()
	if err != nil {
		ca.t.Fatal(err)
	}
}

// Client returns the settings of a client that has that folder.
func Client(t testing.TB, dir string) *tls.Config {
	t.Helper()
	config, err := pki.Client(dir)
	if err != nil {
		t.Fatal(err)
	}
	return config
}
