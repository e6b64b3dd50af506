// Package channel moves messages between queue managers. On the leader it runs
// a mover for each sending channel, as a client of both ends; the protocol is
// described in package commands.
//
// A mover holds no messaging rule and nothing that needs to outlive it: what is
// in flight and what has arrived are in the two logs. While a channel is idle
// its mover adds to neither.
package channel

import (
	"context"
	"crypto/tls"
	"sync"

	"github.com/hashicorp/go-hclog"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/chans"
)

// Node is what movers need of a *cluster.Node.
type Node interface {
	Leadership() (cluster.Leadership, <-chan struct{})
	Senders() ([]fsm.Sender, <-chan struct{})
	Attach(commands.ConnID, *commands.Connect, cluster.Sink) (*cluster.Session, error)
	ReadBody(commands.Extent) ([]byte, error)
}

// Movers serves one node's sending channels.
type Movers struct {
	Node     Node
	Disabled bool // dial nothing, and let the channels say so
	// TLS returns the node's present certificate, and the CAs that partners' may come
	// from. It is nil on a node that has none.
	TLS func() *tls.Config
	Log hclog.Logger
}

// Run serves the channels whenever the node leads, until ctx ends.
func (m *Movers) Run(ctx context.Context) {
	for ctx.Err() == nil {
		leadership, changed := m.Node.Leadership()
		leading, resign := context.WithCancel(ctx)
		c := &crew{Movers: m, working: map[job]*mover{}, ended: make(chan job)}
		if leadership.Self {
			c.tasks.Go(func() { c.supervise(leading) })
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
		resign()
		c.tasks.Wait()
	}
}

// job is what a mover is for: to run a channel, or to answer a PING of it.
type job struct {
	qmgr, channel string
	ping          bool
}

// crew is the movers of one stretch as leader.
type crew struct {
	*Movers
	working map[job]*mover
	ended   chan job
	tasks   sync.WaitGroup
}

// supervise gives each job one mover at a time. A mover that ends is replaced
// if its job is still there.
func (c *crew) supervise(ctx context.Context) {
	for ctx.Err() == nil {
		senders, changed := c.Node.Senders()
		wanted := map[job]fsm.Sender{}
		for _, sender := range senders {
			if sender.Started {
				wanted[job{sender.QMgr, sender.Channel, false}] = sender
			}
			if sender.Pinged {
				wanted[job{sender.QMgr, sender.Channel, true}] = sender
			}
		}
		for j, m := range c.working {
			if sender, ok := wanted[j]; !ok || sender.Revision != m.sender.Revision {
				m.dismiss()
			} else if m.gossip != sender.Gossip {
				m.gossip = sender.Gossip
				chans.Nudge(m.gossiped)
			}
		}
		for j, sender := range wanted {
			if c.working[j] == nil {
				c.start(ctx, j, sender)
			}
		}
		select {
		case <-changed:
		case j := <-c.ended:
			delete(c.working, j)
		case <-ctx.Done():
		}
	}
}

func (c *crew) start(ctx context.Context, j job, sender fsm.Sender) {
	m := &mover{
		node: c.Node, disabled: c.Disabled, tls: c.TLS, log: c.Log.With("qmgr", j.qmgr, "channel", j.channel),
		sender: sender, gossip: sender.Gossip, gossiped: make(chan struct{}, 1),
	}
	m.wanted, m.dismiss = context.WithCancel(ctx)
	c.working[j] = m
	work := m.move
	if j.ping {
		work = m.ping
	}
	c.tasks.Go(func() {
		m.run(ctx, work)
		m.dismiss()
		select {
		case c.ended <- j:
		case <-ctx.Done():
		}
	})
}
