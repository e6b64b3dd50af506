package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"raftmq/internal/bindings"
	"raftmq/internal/pki"
	"raftmq/mq"
)

// Dialer is how a client reaches nodes, and who it says that it is. The zero
// Dialer uses plain text, and gives no name.
type Dialer struct {
	TLS   *tls.Config // nil for plain text; a Unix socket does without
	Login Login
	// Insecure lets a password leave this host in plain text.
	Insecure bool
	// Open, if set, opens each socket in place of the system. Any TLS goes over it.
	Open func(ctx context.Context, address string) (net.Conn, error)
}

// Dial opens a socket to host:port or unix:DIR, and waits for the node's Greeting.
// Its error begins with the address.
func (d Dialer) Dial(ctx context.Context, address string) (*Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	conn, err := d.open(ctx, address)
	if err != nil {
		return nil, dialError(address, "", err)
	}
	s := &Socket{Conn: conn, In: NewReader(conn), Out: NewWriter(conn), Address: address}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if _, err = io.WriteString(s.Out, Magic); err == nil {
		err = s.Greet()
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, dialError(address, "no greeting from a raftmq node: ", err)
	}
	return s, nil
}

func (d Dialer) open(ctx context.Context, address string) (conn net.Conn, err error) {
	dir, local := strings.CutPrefix(address, bindings.Scheme)
	switch {
	case d.Open != nil:
		conn, err = d.Open(ctx, address)
	case local:
		conn, err = bindings.Dial(ctx, dir)
	default:
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	if err != nil || local || d.TLS == nil {
		return conn, err
	}
	config := d.TLS.Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address) // the handshake refuses a blank one
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return pki.Conn{Conn: secured}, nil
}

// tlsError is a disagreement about TLS, which dialling again would not mend.
type tlsError struct{ error }

func (e tlsError) Unwrap() error { return e.error }

// DialReason returns mq.TLSError or mq.HostNotAvailable, for an error from Dial.
func DialReason(err error) mq.Reason {
	if errors.As(err, new(tlsError)) {
		return mq.TLSError
	}
	return mq.HostNotAvailable
}

func dialError(address, stage string, err error) error {
	if cause := explainTLS(err); cause != nil {
		return tlsError{fmt.Errorf("%s: %w", address, cause)}
	}
	return fmt.Errorf("%s: %s%w", address, stage, Bare(err))
}

// explainTLS returns nil for an error that is not about TLS.
func explainTLS(err error) error {
	if fault, ok := errors.AsType[*Fault](err); ok && fault.Reason == mq.TLSError {
		return fault
	}
	if errors.As(err, new(tls.RecordHeaderError)) {
		return errors.New("this port does not speak TLS: connect without it, or start the node with --tls")
	}
	if pki.IsAlert(err) {
		if strings.Contains(err.Error(), "certificate") {
			return fmt.Errorf("the node refused this client's certificate, which must be current and from a CA in the node's %s or %s (%w)",
				pki.CAFile, pki.PartnersFile, Bare(err))
		}
		return fmt.Errorf("the node refused the TLS handshake (%w)", Bare(err))
	}
	unverified, ok := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case !ok:
		return nil
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("the node's certificate is from %.200q, a CA that is not trusted here: use that cluster's %s (%w)",
			unverified.UnverifiedCertificates[0].Issuer, pki.CAFile, unverified.Err)
	case errors.As(err, new(x509.HostnameError)):
		return fmt.Errorf("the node's certificate is for another host: dial a name that it has, or issue it anew (%w)", unverified.Err)
	default:
		return fmt.Errorf("the node's certificate is not acceptable (%w)", unverified.Err)
	}
}
