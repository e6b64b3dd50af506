//go:build faults

package seam

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"raftmq/internal/seam/control"
)

// Dial connects to a peer, through the proxy if there is one.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	s := self.settings()
	if s.Proxy == "" {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Proxy)
	if err != nil {
		// Not wrapped: a refusal by the proxy's port does not show that the peer is dead.
		return nil, fmt.Errorf("dial tcp %s: no proxy: %s", address, err.Error())
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	err = askProxy(conn, s.Name, address)
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("dial tcp %s: %w", address, err)
	}
	return conn, nil
}

func askProxy(conn net.Conn, name, address string) error {
	if _, err := fmt.Fprintf(conn, "%s %s\n", name, address); err != nil {
		return err
	}
	var answer [1]byte
	if _, err := io.ReadFull(conn, answer[:]); err != nil {
		return err
	}
	switch answer[0] {
	case control.Connected:
		return nil
	case control.Refused:
		return os.NewSyscallError("connect", syscall.ECONNREFUSED)
	default:
		return fmt.Errorf("the proxy answered %q", answer[0])
	}
}
