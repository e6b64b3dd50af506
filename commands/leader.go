package commands

import "raftmq/internal/pack"

// maxQueueManagers bounds the list in Init.
const maxQueueManagers = 1024

// Init creates a new cluster's queue managers. Only the first has an effect.
type Init struct {
	QueueManagers []string // the first is the default
	Rules         uint32
}

// Tick does nothing itself: its entry moves the state clock.
type Tick struct{}

// EndLease ends a connection that has gone silent.
type EndLease struct {
	Epoch uint64 // the command is ignored if the client has since come back
}

// Checkpoint makes every node freeze its state after this entry.
type Checkpoint struct{}

// Upgrade raises the rules version, once every member supports it.
type Upgrade struct {
	Rules uint32
}

// Restarted says that the whole cluster has been down, which drops the
// non-persistent messages of queues with NPMCLASS(NORMAL).
type Restarted struct{}

func (*Restarted) Kind() Kind  { return KindRestarted }
func (*Init) Kind() Kind       { return KindInit }
func (*Tick) Kind() Kind       { return KindTick }
func (*EndLease) Kind() Kind   { return KindEndLease }
func (*Checkpoint) Kind() Kind { return KindCheckpoint }
func (*Upgrade) Kind() Kind    { return KindUpgrade }

func (i *Init) fields(c *pack.Codec) {
	pack.Strings(c, 1, &i.QueueManagers, maxQueueManagers)
	pack.Uint(c, 2, &i.Rules)
}

func (*Restarted) fields(*pack.Codec)    {}
func (*Tick) fields(*pack.Codec)         {}
func (e *EndLease) fields(c *pack.Codec) { pack.Uint(c, 1, &e.Epoch) }
func (*Checkpoint) fields(*pack.Codec)   {}
func (u *Upgrade) fields(c *pack.Codec)  { pack.Uint(c, 1, &u.Rules) }
