package pki

import (
	"crypto/tls"
	"errors"
	"net"
)

// RecordStart begins the first bytes that a TLS client sends.
const RecordStart = "\x16\x03"

// IsAlert reports whether err is the other end's refusal, as opposed to a broken socket.
func IsAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

// Conn is a TLS socket whose Close never blocks. That of tls.Conn first sends an
// alert, for which a frozen reader can make it wait 5 s. Framed protocols notice a
// cut without one.
type Conn struct{ *tls.Conn }

// Close closes the socket beneath.
func (c Conn) Close() error { return c.NetConn().Close() }
