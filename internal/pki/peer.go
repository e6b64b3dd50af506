package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
)

// Peer returns the settings for either end of a socket between nodes.
func (c *Credentials) Peer() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{*c.pair},
		// VerifyConnection takes the place of Go's checks at both ends. A peer is
		// known by its CA, O and OU, since its address may change.
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true,
		VerifyConnection:       func(state tls.ConnectionState) error { return c.verifyPeer(state.PeerCertificates) },
		SessionTicketsDisabled: true,
	}
}

// verifyPeer admits the certificates that are like this node's own. A CA from
// elsewhere also signs for users and other servers, so a chain alone is not enough.
func (c *Credentials) verifyPeer(chain []*x509.Certificate) error {
	if len(chain) == 0 {
		return errors.New("there is no certificate")
	}
	leaf, own := chain[0], c.pair.Leaf.Subject
	if !slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageServerAuth) {
		return fmt.Errorf("the certificate of %.200q is not a node's: its extended key usage lacks serverAuth", leaf.Subject)
	}
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: c.own, Intermediates: poolOf(chain[1:])}); err != nil {
		return fmt.Errorf("%s does not vouch for the certificate of %.200q: %w", CAFile, leaf.Subject, err)
	}
	if !slices.Equal(leaf.Subject.Organization, own.Organization) || !slices.Equal(leaf.Subject.OrganizationalUnit, own.OrganizationalUnit) {
		return fmt.Errorf("the certificate of %.200q is not of this cluster: its O and OU differ from those of %q", leaf.Subject, own)
	}
	return nil
}

// checkOwnPeer finds at once what would make the other nodes refuse this one.
func (c *Credentials) checkOwnPeer() error {
	chain, err := c.folder.certificates(CertFile)
	if err != nil {
		return err
	}
	if len(chain[0].Subject.OrganizationalUnit) == 0 {
		err = errors.New("its subject needs an OU, which this cluster's nodes share with nobody else")
	} else {
		err = c.verifyPeer(chain)
	}
	if err != nil {
		return fmt.Errorf("%s cannot serve the peer port: %w", c.folder.path(CertFile), err)
	}
	return nil
}
