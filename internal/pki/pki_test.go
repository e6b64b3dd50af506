package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
)

func TestAnAuthorityNeverOverwrites(t *testing.T) {
	root := t.TempDir()
	caDir, nodeDir := filepath.Join(root, "ca"), filepath.Join(root, "n1")
	ca, err := NewAuthority(caDir, "", "ann")
	must(t, err)
	ca.Life = 2 * caLife
	must(t, ca.IssueNode(nodeDir, "n1", "host1", "10.0.0.1"))
	_, err = NewAuthority(caDir, "", "")
	wantError(t, err, "exists already")
	wantError(t, ca.IssueUser(nodeDir, "ann"), "exists already")
	wantError(t, ca.IssueNode(filepath.Join(root, "n2"), "n2", "host2:1414"), "without a port")

	node, err := OpenNode(nodeDir, true, hclog.NewNullLogger())
	must(t, err)
	leaf := node.Current().pair.Leaf
	for _, host := range []string{"host1", "10.0.0.1", "localhost", "127.0.0.1", "::1"} {
		must(t, leaf.VerifyHostname(host))
	}
	if node.Current().FirstAdmin != "ann" || leaf.NotAfter.After(ca.pair.Leaf.NotAfter) {
		t.Errorf("the first administrator is %q, and the certificate ends at %v", node.Current().FirstAdmin, leaf.NotAfter)
	}
	for _, key := range []string{filepath.Join(caDir, caKeyFile), filepath.Join(nodeDir, KeyFile)} {
		info, err := os.Stat(key)
		if must(t, err); info.Mode() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", key, info.Mode())
		}
	}
}

func TestPeersAgreeWhileTheirCAIsReplaced(t *testing.T) {
	var bundle string
	var dirs []string
	for range 2 {
		ca, err := NewAuthority(filepath.Join(t.TempDir(), "ca"), "Bank", "")
		must(t, err)
		dir := filepath.Join(t.TempDir(), "node")
		must(t, ca.IssueNode(dir, "n1"))
		bundle, dirs = bundle+ca.folder.files[CAFile], append(dirs, dir)
	}
	peer := func(dir string) *tls.Config {
		node, err := OpenNode(dir, true, hclog.NewNullLogger())
		must(t, err)
		return node.Current().Peer()
	}
	if _, err := handshake(t, peer(dirs[0]), peer(dirs[1])); err == nil {
		t.Error("a CA was trusted for its name")
	}
	both := map[string]string{CAFile: bundle}
	_, err := handshake(t, peer(write(t, dirs[0], both)), peer(write(t, dirs[1], both)))
	must(t, err)
}

func TestCertificatesFromElsewhere(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	root := signBy(t, nil, nil, asCA("root"))
	middle := signBy(t, root, nil, asCA("middle"))
	leaf := signBy(t, middle, key, asNode)
	for _, keyText := range []string{leaf.files(t, root)[KeyFile], block("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))} {
		files := map[string]string{CAFile: "\ufeff" + root.pem(), CertFile: "Bag Attributes\n" + leaf.pem() + middle.pem(), KeyFile: keyText}
		for name, content := range files {
			files[name] = strings.ReplaceAll(content, "\n", "\r\n")
		}
		c, err := open(t, files, true)
		must(t, err)
		_, err = handshake(t, c.Peer(), c.Peer())
		must(t, err)
		client, err := Client(write(t, t.TempDir(), map[string]string{CAFile: root.pem()}))
		must(t, err)
		_, err = handshake(t, client, c.ClientPort())
		must(t, err)
	}
}

func TestAnUnusableFolderSaysWhy(t *testing.T) {
	root := signBy(t, nil, nil, asCA("root"))
	for says, change := range map[string]func(*x509.Certificate){
		"expired at":          func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) },
		"clock":               func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) },
		"is not a node's":     asUser("ann"),
		"lacks serverAuth":    func(c *x509.Certificate) { c.ExtKeyUsage = nil },
		"names no host":       func(c *x509.Certificate) { c.DNSNames = nil },
		"subject needs an OU": func(c *x509.Certificate) { c.Subject.OrganizationalUnit = nil },
	} {
		_, err := open(t, signBy(t, root, nil, change).files(t, root), true)
		wantError(t, err, says)
	}
	leaf := signBy(t, root, nil, asNode)
	for _, test := range []struct{ name, content, says string }{
		{CAFile, "", "ca.crt is not in PEM form"},
		{CAFile, signBy(t, nil, nil, asCA("other")).pem(), "ca.crt does not vouch"},
		{CAFile, root.pem() + root.pem()[:100], "cut short"},
		{CAFile, strings.Repeat(" ", maxFileBytes+1), "over the limit"},
		{CertFile, block("CERTIFICATE", []byte("junk")), "tls.crt: x509"},
		{CertFile, block("CERTIFICATE REQUEST", nil), "holds no certificate"},
		{KeyFile, root.files(t, root)[KeyFile], "is not the key of"},
		{KeyFile, block("ENCRYPTED PRIVATE KEY", nil), "passphrase"},
		{PartnersFile, "junk", "partners.crt is not"},
		{FirstAdminFile, "ann\nbob\n", "one user's name"},
	} {
		files := leaf.files(t, root)
		files[test.name] = test.content
		_, err := open(t, files, true)
		wantError(t, err, test.says)
	}
	_, err := Client(write(t, t.TempDir(), map[string]string{CAFile: root.pem(), CertFile: leaf.pem()}))
	wantError(t, err, "tls.key is missing")
	_, err = Client(filepath.Join(t.TempDir(), "absent"))
	wantError(t, err, "no folder of certificates")
}

func TestAPeerIsLikeThisNode(t *testing.T) {
	root, partner := signBy(t, nil, nil, asCA("root")), signBy(t, nil, nil, asCA("partner"))
	files := signBy(t, root, nil, asNode).files(t, root)
	files[PartnersFile] = partner.pem()
	c, err := open(t, files, true)
	must(t, err)
	for _, test := range []struct {
		issuer *signed
		change func(*x509.Certificate)
		says   string
	}{
		{root, func(c *x509.Certificate) { c.Subject.CommonName = "n2" }, ""},
		{partner, asNode, "does not vouch"},
		{root, asUser("n2"), "lacks serverAuth"},
		{root, func(c *x509.Certificate) { c.Subject.OrganizationalUnit = []string{"web"} }, "not of this cluster"},
		{root, func(c *x509.Certificate) { c.Subject.Organization = nil }, "not of this cluster"},
		{root, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }, "expired"},
	} {
		other := signBy(t, test.issuer, nil, test.change)
		trusting := &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{{Certificate: [][]byte{other.certificate.Raw}, PrivateKey: other.key}}}
		_, err := handshake(t, trusting, c.Peer())
		wantError(t, err, test.says)
		if _, err := handshake(t, c.Peer(), trusting); (err == nil) != (test.says == "") {
			t.Errorf("dialling one that should give %q: %v", test.says, err)
		}
	}
	_, err = handshake(t, &tls.Config{InsecureSkipVerify: true}, c.Peer())
	wantError(t, err, "didn't provide a certificate")
}

func TestOnlyTheOwnCANamesAUser(t *testing.T) {
	// The partner's CA has taken the name of ours.
	root, partner := signBy(t, nil, nil, asCA("root")), signBy(t, nil, nil, asCA("root"))
	files := signBy(t, root, nil, asNode).files(t, root)
	files[PartnersFile], files[FirstAdminFile] = partner.pem(), "ann\r\n"
	c, err := open(t, files, false)
	must(t, err)
	describe := func(issuer *signed, change func(*x509.Certificate)) (origin commands.Origin, err error) {
		client, err := Client(write(t, t.TempDir(), signBy(t, issuer, nil, change).files(t, root)))
		must(t, err)
		state, err := handshake(t, client, c.ClientPort())
		if err == nil {
			err = c.Describe(state, &origin)
		}
		return origin, err
	}
	for _, test := range []struct {
		issuer           *signed
		name, commonName string
		first            bool
	}{{root, "ann", "ann", true}, {root, "bob", "bob", false}, {partner, "ann", "", false}} {
		want := commands.Origin{
			TLS: tls.VersionTLS13, Subject: "CN=" + test.name + ",OU=payments,O=Bank", Issuer: "CN=root",
			CommonName: test.commonName, FirstAdmin: test.first,
		}
		if got, err := describe(test.issuer, asUser(test.name)); got != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	_, err = describe(signBy(t, nil, nil, asCA("root")), asUser("ann"))
	wantError(t, err, "unknown authority")
	_, err = describe(root, asUser(strings.Repeat("n", commands.MaxNameBytes)))
	wantError(t, err, "the limit is 1024")
}

func TestANameKeepsItsOrder(t *testing.T) {
	unit := func(name string) pkix.RelativeDistinguishedNameSET {
		return pkix.RelativeDistinguishedNameSET{{Type: asn1.ObjectIdentifier{2, 5, 4, 11}, Value: name}}
	}
	der, err := asn1.Marshal(pkix.RDNSequence{unit("b"), unit("a,CN=x"), unit("c")})
	must(t, err)
	if got, err := distinguishedName(der); got != `OU=c,OU=a\,CN=x,OU=b` {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReloadKeepsTheOldUntilTheNewIsWhole(t *testing.T) {
	root := signBy(t, nil, nil, asCA("root"))
	old := signBy(t, root, nil, asNode)
	renewed := signBy(t, root, nil, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(time.Hour) })
	var log strings.Builder
	dir := write(t, t.TempDir(), old.files(t, root))
	node, err := OpenNode(dir, true, hclog.New(&hclog.LoggerOptions{Output: &log}))
	must(t, err)
	for _, step := range []struct {
		name, content string
		want          *signed
		logs          []string
	}{
		{CertFile, old.pem(), old, nil},
		{CertFile, renewed.pem()[:200], old, []string{"cut short"}},
		{CertFile, renewed.pem(), old, []string{"is not the key of"}},
		{KeyFile, renewed.files(t, root)[KeyFile], renewed, []string{"reloaded", "needs renewing"}},
	} {
		log.Reset()
		write(t, dir, map[string]string{step.name: step.content})
		node.Reload()
		node.Reload() // has nothing more to say
		if !node.Current().pair.Leaf.Equal(step.want.certificate) || strings.Count(log.String(), "\n") != len(step.logs) {
			t.Errorf("at %q, the wrong certificate is in use, or the log is wrong: %s", step.logs, &log)
		}
		for _, says := range step.logs {
			if !strings.Contains(log.String(), says) {
				t.Errorf("%q is not in %q", says, &log)
			}
		}
	}
}

// FuzzFolder checks that whatever is accepted can be used.
func FuzzFolder(f *testing.F) {
	root := signBy(f, nil, nil, asCA("root"))
	files := signBy(f, root, nil, asNode).files(f, root)
	f.Add(files[CAFile], files[CertFile], files[KeyFile])
	f.Fuzz(func(t *testing.T, ca, certificate, key string) {
		c, err := parseCredentials(folder{files: map[string]string{CAFile: ca, CertFile: certificate, KeyFile: key}})
		if err == nil && c.checkOwnPeer() == nil && (len(c.cas) == 0 || c.pair.PrivateKey == nil) {
			t.Errorf("accepted %+v", c)
		}
	})
}
