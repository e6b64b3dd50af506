package wire

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
)

// Dialer is how a client reaches nodes, and who it says that it is. The zero
// Dialer uses plain text, and gives no name.
type Dialer struct {
	TLS   *tls.Config // nil for plain text
	Login Login
	// Insecure lets a password leave this host in plain text.
	Insecure bool
}

// Dial opens a socket and waits for the node's Greeting. Its error begins with
// the address.
func (d Dialer) Dial(ctx context.Context, address string) (*Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	conn, err := d.open(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, Bare(err))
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
		return nil, fmt.Errorf("%s: no greeting from a raftmq node: %w", address, Bare(err))
	}
	return s, nil
}

func (d Dialer) open(ctx context.Context, address string) (net.Conn, error) {
	if d.TLS != nil {
		return (&tls.Dialer{Config: d.TLS}).DialContext(ctx, "tcp", address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
