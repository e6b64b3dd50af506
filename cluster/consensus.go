package cluster

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"raftmq/internal/chans"
	"raftmq/internal/replay"
)

const (
	// raftTimeout is how long a silent leader is waited for, and how long a
	// leader stays without a majority. Heartbeats go at a tenth of it.
	raftTimeout = 300 * time.Millisecond
	// probeInterval is Raft's CommitTimeout. It can be long, because our
	// heartbeats carry the commit index.
	probeInterval = 500 * time.Millisecond
	// maxAppendEntries keeps one append, which heartbeats queue behind, short.
	maxAppendEntries = 8
	// handOverTimeout bounds a planned stop's wait for a successor.
	handOverTimeout = 2 * raftTimeout
)

// consensus is a running Raft with its transport.
type consensus struct {
	*raft.Raft
	self      memberID
	transport *transport
	gate      *gate
	changed   chan struct{} // Raft's role or leader may have changed
	gateDone  sync.WaitGroup

	// ctx ends with the node, or when this Raft is to make way for another.
	ctx context.Context
	end context.CancelFunc
}

// view is a term and its leader, or "" when Raft knows of none.
type view struct {
	term   uint64
	leader memberID
}

func (n *Node) startConsensus(state *replay.State) (*consensus, error) {
	self := n.dir.stable.identity().ID
	log := quietLogger{n.log.Named("raft")}
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(self)
	config.Logger = log
	config.HeartbeatTimeout = n.seams.raftTimeout
	config.ElectionTimeout = n.seams.raftTimeout
	config.LeaderLeaseTimeout = n.seams.raftTimeout
	config.CommitTimeout = probeInterval
	config.MaxAppendEntries = maxAppendEntries
	config.BatchApplyCh = true
	config.NoLegacyTelemetry = true
	config.NoSnapshotRestoreOnStart = true
	config.SnapshotThreshold = math.MaxUint64
	config.TrailingLogs = math.MaxUint64

	c := &consensus{self: self, changed: make(chan struct{}, 1)}
	c.ctx, c.end = context.WithCancel(n.running)
	c.gate = &gate{consensus: c, dir: n.dir, log: n.log, fail: n.fail, awaitSync: n.seams.awaitSync, admitted: make(chan raft.RPC), behind: make(chan Peer)}
	c.transport = newTransport(c.ctx, n, c.gate.admitted, log)
	j := n.dir.journal()
	logs := &logStore{journal: j, owner: nodeLog{n, c.ctx, c.end, &c.transport.raft}}
	var err error
	c.Raft, err = raft.NewRaft(config, n.applier, logs, patientStore{n.dir.stable, c.ctx}, newSnapshotStore(j, state), c.transport)
	if err != nil {
		c.end()
		return nil, errors.Join(err, c.transport.Close())
	}
	c.transport.raft.Store(c.Raft)
	// The filter does the work: it runs at once, and a nudge is never lost.
	c.RegisterObserver(raft.NewObserver(nil, false, func(*raft.Observation) bool {
		chans.Nudge(c.changed)
		return false
	}))
	c.gateDone.Go(func() { c.gate.run(c.ctx, c.transport.NetworkTransport.Consumer()) })
	if voters := c.roster().voters(); len(voters) == 1 && voters.has(self) {
		c.gate.stand(c.ctx)
	}
	return c, nil
}

func (c *consensus) view() view {
	for {
		term := c.CurrentTerm()
		_, leader := c.LeaderWithID()
		if c.CurrentTerm() == term {
			return view{term, memberID(leader)}
		}
	}
}

func (c *consensus) leads(term uint64) bool {
	return c.State() == raft.Leader && c.CurrentTerm() == term
}

func (c *consensus) members() []raft.Server { return c.GetConfiguration().Configuration().Servers }

func (c *consensus) votes() bool {
	return slices.ContainsFunc(c.members(), func(s raft.Server) bool {
		return memberID(s.ID) == c.self && s.Suffrage == raft.Voter
	})
}

// shutDown first ends the context, which frees every goroutine of Raft's that is
// in the transport.
func (c *consensus) shutDown() {
	c.end()
	_ = c.Shutdown().Error() // always nil
	c.gateDone.Wait()
	c.gate.markCommitted()
}

// handOver passes leadership to the follower that is furthest along. Raft is
// shut down after it, so a transfer that sticks harms nothing.
func (n *Node) handOver(c *consensus) {
	term := c.CurrentTerm()
	if !c.leads(term) {
		return
	}
	successor, ok := c.transport.bestFollower(term, c.members())
	if !ok {
		return
	}
	n.log.Info("handing leadership over", "to", memberID(successor.ID).name())
	c.LeadershipTransferToServer(successor.ID, successor.Address)
	deadline := time.After(handOverTimeout)
	for {
		if leader := c.view().leader; leader != "" && leader != c.self {
			return
		}
		select {
		case <-c.changed:
		case <-deadline:
			n.log.Warn("stopping although no other node has taken over")
			return
		}
	}
}

// await waits for a future, which Raft may never resolve when it shuts down.
func await(ctx context.Context, future raft.Future) error {
	result := make(chan error, 1)
	go func() { result <- future.Error() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// quietLogger moves to debug level what Raft says, many times a second, about
// elections and dead peers. The node reports each of those once, by name.
type quietLogger struct{ hclog.Logger }

var routineErrors = []string{
	"failed to heartbeat", "failed to appendEntries", "failed to make requestVote",
	"failed to decode incoming command", "failed to flush response",
	"failed to get log", "failed to install snapshot", "failed to send snapshot", "failed to append to logs", "failed to commit logs",
}

func (l quietLogger) Info(msg string, args ...any) { l.Debug(msg, args...) }

func (l quietLogger) Warn(msg string, args ...any) {
	if strings.HasPrefix(msg, "failed to contact quorum") {
		l.Logger.Warn(msg, args...)
		return
	}
	l.Debug(msg, args...)
}

func (l quietLogger) Error(msg string, args ...any) {
	if slices.ContainsFunc(routineErrors, func(prefix string) bool { return strings.HasPrefix(msg, prefix) }) {
		l.Debug(msg, args...)
		return
	}
	l.Logger.Error(msg, args...)
}
