// Package cluster runs one member of a raftmq cluster: Raft and its stores,
// the peer port, and the leader's batching, sessions, leases and time. It is
// the only importer of hashicorp/raft.
//
// A door attaches a client's socket as a [Session] and submits commands. A
// reply reaches the session's [Sink] only after its entry is synced on a
// majority and applied. Whenever the fate of a command is in doubt the session
// is closed; the client then attaches again and resends, and the state machine
// drops what it has already applied.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/fsm"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/seam"
	"raftmq/snapshot"
)

var (
	// ErrNotLeader means that this node does not lead, or is not ready yet.
	// Nothing was proposed.
	ErrNotLeader = errors.New("this node is not the leader")
	// ErrNoLeader means that no other node is known to lead.
	ErrNoLeader = errors.New("no other node is known to be the leader")
	// ErrClosed means that the session is over. Commands that it accepted
	// earlier may or may not have been applied.
	ErrClosed = errors.New("the session is closed")
)

// Node is a running member of a cluster. It is safe for concurrent use.
type Node struct {
	config     Config
	log        hclog.Logger
	wall       func() time.Time
	seams      seams
	dir        *dataDir
	applier    *applier
	port       *peerPort
	relayed    chan Relay
	relayDials chan struct{} // one for each that is under way

	consensus atomic.Pointer[consensus] // nil until the cluster has formed
	reign     atomic.Pointer[reign]     // nil unless this node leads and is ready
	sockets   atomic.Uint64             // numbers the sessions
	waiting   atomic.Pointer[string]    // what keeps this node from taking part
	lostTerm  atomic.Uint64             // the newest term whose leader this node found gone
	firstTerm atomic.Uint64             // of the first leader that this node has followed or served as, since it started
	leader    leaderBoard

	changing sync.Mutex    // one change of members at a time
	news     chan struct{} // tells a leader to look at its members now

	ownPressure, peerPressure atomic.Pointer[string] // why puts are refused, or nil
	diskTight                 atomic.Bool
	room                      atomic.Pointer[room] // as last measured
	commits                   stopwatch

	keeper   keeper
	mender   mender
	fullDisk fullDisk
	task     atomic.Pointer[string] // an install or a repair that keeps this node from following

	// running ends when the node stops or fails; serving ends before it, at
	// the start of a planned stop.
	running, serving context.Context
	halt, retire     context.CancelFunc
	tasks            sync.WaitGroup
	failed           chan error
	stop             func() error
}

// seams are what tests replace.
type seams struct {
	wall          func() time.Time // what entries are stamped with
	checkpointDue func(bytes, commands, lastSize int64) bool
	encode        func(fsm.Frozen, io.Writer) error
	beforeAppend  func() error
	awaitSync     func(*journal.Journal, uint64) error
	diskLow       func(*Node) bool
	scrubDelay    time.Duration
	raftTimeout   time.Duration
	failoverStep  time.Duration
}

func realSeams() seams {
	return seams{
		wall: seam.Now, checkpointDue: snapshot.Due, encode: fsm.Frozen.Encode,
		beforeAppend: func() error { return nil }, awaitSync: (*journal.Journal).AwaitSync,
		diskLow: (*Node).diskLow, scrubDelay: firstScrubDelay, raftTimeout: raftTimeout, failoverStep: failoverStep,
	}
}

// Start opens the data directory, recovers the state and opens the peer port.
// Forming the cluster and finding a leader go on in the background.
func Start(config Config) (*Node, error) {
	return start(config, realSeams())
}

func start(config Config, seams seams) (*Node, error) {
	config, err := config.normalised()
	if err != nil {
		return nil, err
	}
	config.syncs = new(stopwatch)
	dir, err := openDataDir(config)
	if err != nil {
		return nil, err
	}
	port, err := openPeerPort(config)
	if err != nil {
		return nil, errors.Join(err, dir.close())
	}

	n := &Node{
		config: config, log: config.Logger, wall: seams.wall, seams: seams, dir: dir, port: port,
		relayed: make(chan Relay), relayDials: make(chan struct{}, maxRelayDials),
		news: make(chan struct{}, 1), failed: make(chan error, 1),
	}
	n.running, n.halt = context.WithCancel(context.Background())
	n.serving, n.retire = context.WithCancel(n.running)
	n.stop = sync.OnceValue(n.shutDown)
	n.leader.changed = make(chan struct{})
	n.applier = newApplier(newCheckpointer(config, seams), n.fail)
	// Damage is left to run, which can ask the peers.
	state, err := n.recoverState()
	if err == nil {
		n.applier.begin(state, dir.journal())
	} else if !mendable(err) || len(n.repairers()) == 0 {
		n.halt()
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", config.DataDir, err), port.close(), dir.close())
	}

	n.tasks.Go(func() { n.gauge(n.running) })
	n.tasks.Go(func() { port.serve(n.running, n.greet) })
	n.tasks.Go(func() { n.run(state) })
	return n, nil
}

// run is the life of the node, from forming to the end of its last Raft. The
// state is nil if it has yet to be recovered.
func (n *Node) run(state *replay.State) {
	defer n.halt()
	err := n.form(n.serving)
	if err != nil {
		err = fmt.Errorf("forming the cluster: %w", err)
	}
	for ; err == nil && n.serving.Err() == nil; state = nil {
		if state == nil {
			if state, err = n.recoverWithPeers(n.serving); err != nil {
				err = fmt.Errorf("data directory %s: %w", n.config.DataDir, err)
				break
			}
			n.applier.begin(state, n.dir.journal())
		}
		err = n.runRaft(state)
	}
	if err != nil && n.serving.Err() == nil {
		n.fail(err)
	}
}

// runRaft runs one Raft, and the care of its journal, until the node stops or
// needs a new one: as a rule because it has fetched a base, which is swapped in.
func (n *Node) runRaft(state *replay.State) error {
	if err := n.applier.checkpoints.tidy(n.dir.journal().Base().Index); err != nil {
		n.log.Warn("cannot remove old checkpoints", "error", err)
	}
	c, err := n.startConsensus(state)
	if err != nil {
		return fmt.Errorf("starting Raft: %w", err)
	}
	n.consensus.Store(c)

	ctx, endChores := context.WithCancel(c.ctx)
	defer endChores()
	defer context.AfterFunc(n.serving, endChores)()
	var chores sync.WaitGroup
	var base journal.Link
	var fetched bool
	chores.Go(func() { n.applier.checkpoints.run(c.ctx) })
	chores.Go(func() { n.retain(ctx, c) })
	chores.Go(func() { n.compareDigests(ctx) })
	chores.Go(func() { n.scrubInBackground(ctx) })
	chores.Go(func() { n.mendInBackground(ctx) })
	chores.Go(func() {
		if base, fetched = n.awaitBase(ctx, c.gate); fetched {
			c.end()
		}
	})
	n.followLeadership(ctx, c)
	// A halt reaches the contexts below running one by one, so ask running itself too.
	if n.running.Err() == nil && c.ctx.Err() == nil {
		n.handOver(c)
		n.halt()
	}
	c.shutDown()
	chores.Wait()

	switch {
	case !fetched || n.running.Err() != nil:
	case holds(n.dir.journal(), base.Index, base.Term):
		// Another leader has sent the entries meanwhile, and may count on later ones.
		n.dropIncoming()
	default:
		if err := n.swapIn(base, ""); err != nil {
			return fmt.Errorf("installing the base: %w", err)
		}
	}
	return nil
}

// Stop hands leadership over if this node has it, ends all sessions and
// releases the data directory. It may be called more than once.
func (n *Node) Stop() error { return n.stop() }

func (n *Node) shutDown() error {
	n.retire()
	if n.consensus.Load() == nil {
		n.halt() // there is nothing to hand over
	}
	n.tasks.Wait()
	return n.dir.close()
}

// Failed yields the reason when the node cannot go on: a failed sync, damage
// that it cannot get past, rules that this build does not know, a state that is
// not the majority's, or a data directory of another cluster. The node has then
// left the cluster; call Stop.
func (n *Node) Failed() <-chan error { return n.failed }

func (n *Node) fail(err error) {
	if n.running.Err() != nil {
		return
	}
	n.halt()
	n.setWaiting(err.Error())
	select {
	case n.failed <- err:
	default:
	}
}

// Senders returns the sending channels that have work for a mover, and a
// channel that closes when they may have changed. Only a leader's are up to date.
func (n *Node) Senders() (senders []fsm.Sender, changed <-chan struct{}) {
	n.applier.inspect(func(m fsm.Machine) { senders, changed = m.Senders(), n.applier.reconfigured })
	return senders, changed
}

// setWaiting records why the node cannot take part, and says whether that is news.
func (n *Node) setWaiting(reason string) bool {
	before := n.waiting.Swap(&reason)
	return before == nil || *before != reason
}
