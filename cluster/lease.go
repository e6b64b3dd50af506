package cluster

import (
	"context"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/chans"
)

const (
	// leaseSweep is how often the leases are looked at. One pass over 10,000
	// connections is cheaper than a timer that every command has to move.
	leaseSweep = 100 * time.Millisecond
	// maxSweepCredit is the most silence that one pass counts. A longer gap
	// means that the leader was paused, and could not have heard anyone.
	maxSweepCredit = 2 * leaseSweep
	// closedLease is the lease of a client that closed its socket itself.
	closedLease = 2 * time.Second
	// maxLeaseEnds bounds what one pass adds to an entry; the rest wait for the next.
	maxLeaseEnds = 1024
)

// connection is the leader's record of one epoch of a connection.
type connection struct {
	fsm.Connection
	session *Session // the newest socket, even if it is gone; nil if it had none in this reign
	silence time.Duration
	fresh   bool // made or resumed since the last pass, or about to be
	ending  bool // its EndLease has been proposed
}

func (r *reign) watchLeases(ctx context.Context) {
	for last := time.Now(); chans.Sleep(ctx, chans.UntilBeat(leaseSweep)); {
		now := time.Now()
		r.batcher.own(r.sessions.sweep(now.Sub(last))...)
		last = now
	}
}

// sweep adds the time passed to the silence of each connection not heard from,
// and returns the commands that end those whose lease has run out.
func (t *sessionTable) sweep(passed time.Duration) (ends []commands.Envelope) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.expected {
		if c := t.connections[s.conn]; c != nil && !s.over.Load() {
			c.fresh = true
		}
	}
	for id, c := range t.connections {
		if c.heard() {
			c.silence = 0
			continue
		}
		c.silence += min(passed, maxSweepCredit)
		if c.silence >= c.lease() && !c.ending && len(ends) < maxLeaseEnds {
			c.ending = true
			ends = append(ends, commands.Envelope{Conn: id, Command: &commands.EndLease{Epoch: c.Epoch}})
		}
	}
	return ends
}

// heard reports whether the client has shown life since the last call.
func (c *connection) heard() bool {
	heard := c.fresh
	c.fresh = false
	if s := c.session; s != nil {
		// In this order: a Submit that stops being blocked sets heard first.
		blocked := s.blocked.Load() > 0
		heard = s.heard.Swap(false) || blocked || heard
	}
	return heard
}

func (c *connection) lease() time.Duration {
	if c.session != nil && c.session.clientClosed.Load() {
		return min(c.Lease, closedLease)
	}
	return c.Lease
}
