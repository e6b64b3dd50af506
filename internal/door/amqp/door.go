// Package amqp is the door for AMQP 1.0. It translates each connection's frames into
// the calls of one client.Conn, and holds no messaging rule.
//
// A connection's state is under one lock. A call that makes or ends a link waits for
// the cluster with that lock held, so frames take effect in their order. Puts, commits
// and deliveries are pipelined. The socket has a writer of its own, so heartbeats go on
// during a failover, and a client that does not read holds up nothing but itself.
package amqp

import (
	"context"
	"sync/atomic"
	"time"

	"raftmq/internal/door"
)

// Magic is how a socket for this door begins.
const Magic = "AMQP"

// Door serves AMQP clients.
type Door struct {
	Inlet door.Inlet
	// HasUsers reports whether every client must prove who it is. It only decides what
	// SASL offers: the state machine judges each login.
	HasUsers func() bool

	sharedBytes atomic.Int64  // of maxSharedBytes
	patience    time.Duration // if set, in place of idleTimeout
}

// Serve returns when the client has gone, or has been told that ctx has ended. It
// leaves the socket open. An error says why the door ended the connection.
func (d *Door) Serve(ctx context.Context, client door.Client) error {
	h := newHandshake(d, client)
	c, err := h.run(ctx)
	if err != nil {
		return err
	}
	client.Admit()
	return c.serve()
}
