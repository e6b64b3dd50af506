package pki

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/internal/chans"
)

const (
	reloadInterval = time.Second
	// From expiryNotice before its certificate's end, a node warns every noticeInterval.
	expiryNotice   = 30 * 24 * time.Hour
	noticeInterval = 24 * time.Hour
)

// Node is a node's folder, as it was when last it was usable.
type Node struct {
	dir     string
	peer    bool
	log     hclog.Logger
	current atomic.Pointer[Credentials]

	// Only Reload uses these.
	complaint string
	noticed   time.Time
}

// OpenNode reads a node's folder. With peer set, its certificate must also be one
// that the peer port would admit.
func OpenNode(dir string, peer bool, log hclog.Logger) (*Node, error) {
	n := &Node{dir: dir, peer: peer, log: log}
	_, err := n.load()
	return n, err
}

// Current returns the credentials for a new socket.
func (n *Node) Current() *Credentials { return n.current.Load() }

// Watch reloads the folder until the context ends. It compares contents, which no
// way of replacing a file can hide.
func (n *Node) Watch(ctx context.Context) {
	for n.Reload(); chans.Sleep(ctx, reloadInterval); {
		n.Reload()
	}
}

// Reload takes up the folder's files if they are usable, and otherwise logs why
// not. It is for one goroutine at a time.
func (n *Node) Reload() {
	changed, err := n.load()
	expires := n.Current().pair.Leaf.NotAfter
	switch {
	case err == nil:
		n.complaint = ""
	case err.Error() != n.complaint:
		n.complaint = err.Error()
		n.log.Error("keeping the old certificates", "cause", err)
	}
	if changed {
		n.log.Info("reloaded the certificates", "folder", n.dir, "expires", expires)
	}
	if time.Until(expires) < expiryNotice && time.Since(n.noticed) > noticeInterval {
		n.noticed = time.Now()
		n.log.Warn("this node's certificate needs renewing", "folder", n.dir, "expires", expires)
	}
}

func (n *Node) load() (changed bool, err error) {
	f, err := readFolder(n.dir, CAFile, CertFile, KeyFile, PartnersFile, FirstAdminFile)
	if old := n.Current(); err != nil || old != nil && maps.Equal(f.files, old.folder.files) {
		return false, err
	}
	c, err := parseCredentials(f)
	if err == nil && n.peer {
		err = c.checkOwnPeer()
	}
	if err == nil {
		n.current.Store(c)
	}
	return err == nil, err
}

// Credentials are one reading of a node's folder. They never change.
type Credentials struct {
	// FirstAdmin is blank if the folder names nobody.
	FirstAdmin string

	folder       folder
	pair         *tls.Certificate
	cas          []*x509.Certificate
	own, trusted *x509.CertPool // without the partners' CAs, and with them
}

func parseCredentials(f folder) (c *Credentials, err error) {
	c = &Credentials{folder: f, FirstAdmin: strings.TrimSpace(f.files[FirstAdminFile])}
	if c.cas, err = f.certificates(CAFile); err != nil {
		return nil, err
	}
	var partners []*x509.Certificate
	if f.has(PartnersFile) {
		if partners, err = f.certificates(PartnersFile); err != nil {
			return nil, err
		}
	}
	c.own, c.trusted = poolOf(c.cas), poolOf(slices.Concat(c.cas, partners))
	if c.pair, err = f.pair(CertFile, KeyFile); err != nil {
		return nil, err
	}
	switch leaf := c.pair.Leaf; {
	case len(leaf.ExtKeyUsage) > 0 && !slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageServerAuth):
		return nil, fmt.Errorf("%s is not a node's: its extended key usage lacks serverAuth", f.path(CertFile))
	case len(leaf.DNSNames)+len(leaf.IPAddresses) == 0:
		return nil, fmt.Errorf("%s names no host: it needs a subject alternative name", f.path(CertFile))
	case f.has(FirstAdminFile) && !commands.ValidUserName(c.FirstAdmin):
		return nil, fmt.Errorf("%s must hold one user's name", f.path(FirstAdminFile))
	}
	return c, nil
}

// ClientPort returns the settings for a client's socket. A client need not show a
// certificate, but one that it shows must be good.
func (c *Credentials) ClientPort() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS12,
		Certificates: []tls.Certificate{*c.pair},
		ClientAuth:   tls.VerifyClientCertIfGiven,
		ClientCAs:    c.trusted,
		// Every socket is judged by the CAs of its moment.
		SessionTicketsDisabled: true,
	}
}

// Describe adds to an origin what a handshake under ClientPort has proved.
func (c *Credentials) Describe(state tls.ConnectionState, origin *commands.Origin) error {
	origin.TLS = state.Version
	if len(state.VerifiedChains) == 0 {
		return nil
	}
	leaf := state.VerifiedChains[0][0]
	subject, subjectErr := distinguishedName(leaf.RawSubject)
	issuer, issuerErr := distinguishedName(leaf.RawIssuer)
	if err := errors.Join(subjectErr, issuerErr); err != nil {
		return err
	}
	origin.Subject, origin.Issuer = subject, issuer
	if slices.ContainsFunc(state.VerifiedChains, c.endsInOwnCA) {
		origin.CommonName = leaf.Subject.CommonName
		origin.FirstAdmin = c.FirstAdmin != "" && origin.CommonName == c.FirstAdmin
	}
	return nil
}

func (c *Credentials) endsInOwnCA(chain []*x509.Certificate) bool {
	return slices.ContainsFunc(c.cas, chain[len(chain)-1].Equal)
}

// Mover returns the settings with which a channel dials another queue manager.
func (c *Credentials) Mover() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{*c.pair}, RootCAs: c.trusted}
}
