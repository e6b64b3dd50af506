//go:build !faults

package seam

import (
	"context"
	"net"
	"time"
)

// Now reads the wall clock.
func Now() time.Time { return time.Now() }

// Dial connects to a peer.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
