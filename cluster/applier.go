package cluster

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

// applier is Raft's FSM: it runs committed entries through the state machine
// and hands the effects to those who act on them.
type applier struct {
	checkpoints *checkpointer
	fail        func(error)
	loans       loans
	broken      atomic.Bool // an entry failed, so no later one may be applied

	// For reports, which must not wait for an entry.
	index         atomic.Uint64
	queueManagers atomic.Pointer[[]string]
	members       atomic.Pointer[roster] // as committed

	mu                 sync.Mutex
	journal            *journal.Journal
	machine            fsm.Machine
	reign              *reign        // who gets the replies; nil on a follower
	reconfigured       chan struct{} // closed and replaced when the senders may have changed
	configuration      []byte
	configurationIndex uint64
}

func newApplier(checkpoints *checkpointer, fail func(error)) *applier {
	a := &applier{checkpoints: checkpoints, fail: fail, reconfigured: make(chan struct{}), machine: fsm.New()}
	a.queueManagers.Store(new([]string))
	a.members.Store(new(roster))
	return a
}

// begin takes up a recovered state, before a Raft starts.
func (a *applier) begin(state *replay.State, j *journal.Journal) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.journal, a.machine = j, state.Machine
	a.machine.OmitEvents()
	a.configuration, a.configurationIndex = state.Configuration, state.ConfigurationIndex
	if len(state.Configuration) > 0 {
		a.members.Store(new(rosterOf(raft.DecodeConfiguration(state.Configuration).Servers)))
	}
	a.broken.Store(false)
	a.index.Store(state.Index)
	a.checkpoints.reset(state)
	a.announce()
}

// announce needs a.mu.
func (a *applier) announce() {
	a.queueManagers.Store(new(a.machine.QueueManagers()))
	close(a.reconfigured)
	a.reconfigured = make(chan struct{})
}

// Apply returns nothing: replies go to the sessions, not through Raft.
func (a *applier) Apply(log *raft.Log) any {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.broken.Load() {
		return nil
	}
	a.journal.SetCommitted(log.Index)
	if err := a.apply(log); err != nil {
		a.broken.Store(true)
		a.fail(fmt.Errorf("entry %d cannot be applied: %w", log.Index, err))
	}
	return nil
}

func (a *applier) apply(log *raft.Log) error {
	entry, err := commands.DecodeEntry(log.Index, log.Data)
	if err != nil {
		return err
	}
	initialised := a.machine.Initialised()
	effects, err := a.machine.Apply(entry, a.reign != nil)
	if err != nil {
		return err
	}
	if !initialised || effects.Reconfigured {
		a.announce()
	}
	a.index.Store(log.Index)
	a.checkpoints.count(len(log.Data), len(entry.Commands), a.machine.Wall())
	if effects.Checkpoint {
		a.freeze(log)
	}
	if a.reign != nil {
		a.loans.note(effects.Replies, a.machine.Wall())
		a.reign.applied(a.machine, effects, a.checkpoints.wanted())
	}
	return nil
}

func (a *applier) freeze(log *raft.Log) {
	chain, err := a.journal.Chain(log.Index)
	if err != nil {
		a.checkpoints.log.Warn("skipping a checkpoint", "index", log.Index, "error", err)
		return
	}
	a.checkpoints.take(a.machine.Freeze(), snapshot.Meta{
		Index: log.Index, Term: log.Term, Chain: chain, Wall: a.machine.Wall(),
		Configuration: a.configuration, ConfigurationIndex: a.configurationIndex,
	})
}

// proposeCheckpoint does nothing unless this node leads.
func (a *applier) proposeCheckpoint() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reign != nil {
		a.reign.proposeCheckpoint()
	}
}

// StoreConfiguration is called by Raft for a committed configuration entry.
func (a *applier) StoreConfiguration(index uint64, configuration raft.Configuration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.configuration, a.configurationIndex = raft.EncodeConfiguration(configuration), index
	a.members.Store(new(rosterOf(configuration.Servers)))
	a.journal.SetCommitted(index)
}

func (*applier) Snapshot() (raft.FSMSnapshot, error) { return nil, errNoSnapshots }

func (*applier) Restore(io.ReadCloser) error { return errNoSnapshots }

// inspect reads the state machine between entries.
func (a *applier) inspect(read func(fsm.Machine)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	read(a.machine)
}

// answerTo makes a reign the receiver of all later effects, or with nil, nobody.
// Once it returns, the former reign's sinks are sent nothing more.
func (a *applier) answerTo(r *reign) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reign = r; r != nil {
		r.applied(a.machine, &fsm.Effects{Connections: a.machine.Connections()}, a.checkpoints.wanted())
	}
}
