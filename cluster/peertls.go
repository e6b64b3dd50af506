package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"raftmq/internal/pki"
)

// What a node is told, in plain text, when only one of the two uses TLS.
const (
	needsTLS refusal = "this node's peer port takes only TLS; give every node --tls"
	lacksTLS refusal = "this node's peer port does not speak TLS; give every node --tls"
)

var errSpeaksTLS = errors.New("the other end speaks TLS, and this node has no --tls")

// secureDialled returns the socket itself if the cluster does without TLS.
func (n *Node) secureDialled(ctx context.Context, conn net.Conn) (net.Conn, error) {
	if n.config.TLS == nil {
		return conn, nil
	}
	secured := tls.Client(conn, n.config.TLS())
	err := secured.HandshakeContext(ctx)
	if errors.As(err, new(tls.RecordHeaderError)) {
		err = errors.New("its peer port does not speak TLS; give every node --tls")
	}
	return pki.Conn{Conn: secured}, err
}

// secureAccepted is secureDialled for the other end.
func (p *peerPort) secureAccepted(conn net.Conn) (net.Conn, error) {
	if p.tls == nil {
		return conn, nil
	}
	secured := tls.Server(conn, p.tls())
	err := secured.Handshake()
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(plain.RecordHeader[:]) == handshakeMagic {
		_ = writeHandshake(conn, answer{Refusal: needsTLS}) // a courtesy
		err = fmt.Errorf("the other end has no --tls: %w", err)
	}
	return pki.Conn{Conn: secured}, err
}
