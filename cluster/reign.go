package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/chans"
)

// stuckTransfer is twice as long as Raft gives a transfer of leadership. One to a
// follower that hangs can outlast that, even for good and into later terms, and
// meanwhile Raft refuses every proposal. Only a new Raft forgets it.
func (n *Node) stuckTransfer() time.Duration { return 4 * n.seams.raftTimeout }

// reviewInterval is how often a leader checks its clock and its peers' versions.
const reviewInterval = 5 * time.Second

// reign is one unbroken stretch of serving as leader. Nothing of it carries
// over: the next one starts from the state machine alone.
type reign struct {
	clock    *leaderClock
	batcher  *batcher
	sessions *sessionTable
	ticker   *ticker

	checkpointProposed bool // guarded by the applier
	clockIsWrong       bool // has been logged
}

// lead serves for as long as this node leads in the term. After a failed
// proposal nobody knows which commands were applied, so it starts afresh.
func (n *Node) lead(ctx context.Context, c *consensus, term uint64) {
	n.leader.withdraw(term)
	for unstuck := time.Now(); ; {
		clock, err := n.takeOver(ctx, c, term)
		if err == nil {
			n.sawLeader(term)
			err = n.serve(ctx, c, term, clock)
		}
		if !chans.Sleep(ctx, failoverStep) {
			return
		}
		switch {
		case !errors.Is(err, raft.ErrLeadershipTransferInProgress):
			n.log.Warn("a proposal failed; starting to serve afresh", "error", err)
			unstuck = time.Now()
		case clock != nil:
			unstuck = time.Now()
		case time.Since(unstuck) > n.stuckTransfer():
			n.log.Warn("a transfer of leadership is stuck; starting Raft afresh")
			c.end()
			return
		}
	}
}

// takeOver waits until every earlier entry is applied, sets the time, and
// initialises a new cluster or records the restart of an old one.
func (n *Node) takeOver(ctx context.Context, c *consensus, term uint64) (*leaderClock, error) {
	barrier := c.Barrier(0)
	peers := n.pollClocks(ctx)
	if err := await(ctx, barrier); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.gate.markCommitted()

	var last moment
	var initialised bool
	n.applier.inspect(func(m fsm.Machine) { last, initialised = moment{m.Wall(), m.Clock()}, m.Initialised() })
	clock := newLeaderClock(last, peers.readings(n.wall()), n.voterCount())
	if !initialised {
		return clock, proposeAlone(ctx, c, term, clock, &commands.Init{QueueManagers: n.config.QueueManagers, Rules: peers.commonRules()})
	}
	hosted := *n.applier.queueManagers.Load()
	if slices.ContainsFunc(n.config.QueueManagers, func(name string) bool { return !slices.Contains(hosted, name) }) {
		n.log.Info("--qmgr counts only when a cluster forms; `raftmq qmgr create` adds a queue manager", "hosted", strings.Join(hosted, ","))
	}
	return clock, n.recordRestart(ctx, c, term, clock)
}

// proposeAlone commits a command of the leader's, before there is a batcher.
func proposeAlone(ctx context.Context, c *consensus, term uint64, clock *leaderClock, cmd commands.Command) error {
	if !c.leads(term) {
		return errDeposed
	}
	var batch commands.Batch
	batch.Add(&commands.Envelope{Command: cmd})
	now := clock.stamp()
	return await(ctx, c.Apply(batch.Seal(now.wall, now.clock), 0))
}

// serve runs a reign until the context ends or a proposal fails.
func (n *Node) serve(ctx context.Context, c *consensus, term uint64, clock *leaderClock) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	b := newBatcher(clock, func(entry []byte) proposal {
		// Raft would accept it in a later term too, with this term's time.
		if !c.leads(term) {
			return failedProposal{errDeposed}
		}
		return timedProposal{began: time.Now(), proposal: c.Apply(entry, 0), watch: &n.commits}
	}, end)
	r := &reign{clock: clock, batcher: b, sessions: newSessionTable(), ticker: newTicker(clock, b)}

	n.applier.answerTo(r)
	n.reign.Store(r)
	n.leader.post(view{term, c.self}, true)
	n.log.Info("leading", "term", term)

	var duties sync.WaitGroup
	duties.Go(func() { r.watchLeases(ctx) })
	duties.Go(func() { n.tend(ctx, c) })
	duties.Go(func() {
		for n.review(ctx, r); chans.Sleep(ctx, reviewInterval); {
			n.review(ctx, r)
		}
	})
	<-ctx.Done()

	n.reign.Store(nil)
	n.leader.withdraw(term)
	b.close()
	n.applier.answerTo(nil)
	r.ticker.stop()
	r.sessions.close()
	duties.Wait()
	return context.Cause(ctx)
}

// applied acts on the effects of an entry, on the apply goroutine.
func (r *reign) applied(m fsm.Machine, effects *fsm.Effects, checkpointWanted bool) {
	for _, ended := range r.sessions.route(effects) {
		r.batcher.evict(ended)
	}
	due, ok := m.Due()
	r.ticker.set(due, ok, m.Clock())
	if effects.Checkpoint {
		r.checkpointProposed = false
	} else if checkpointWanted {
		r.proposeCheckpoint()
	}
}

// proposeCheckpoint needs the applier's lock.
func (r *reign) proposeCheckpoint() {
	if !r.checkpointProposed {
		r.checkpointProposed = true
		r.batcher.own(commands.Envelope{Command: &commands.Checkpoint{}})
	}
}

// review follows the majority's wall time, and raises the rules version once
// every member supports a newer one.
func (n *Node) review(ctx context.Context, r *reign) {
	peers := n.pollPeers(ctx)
	if slices.ContainsFunc(peers, func(f finding) bool { return f.report.Status.Pressure != "" }) {
		chans.Nudge(n.news)
	}
	n.heedCheckpointWishes(peers)
	readings := peers.readings(n.wall())
	if wall, ok := agreedWall(readings, n.voterCount()); ok {
		if r.clock.setWall(wall) { // the next leader needs a stamp to count from
			r.batcher.own(commands.Envelope{Command: &commands.Tick{}})
		}
		wrong := wall != readings[0]
		if wrong && !r.clockIsWrong {
			n.log.Warn("this node's clock disagrees with the majority's, which is used instead", "ahead_by", time.Duration(readings[0]-wall))
		}
		r.clockIsWrong = wrong
	}

	var inForce uint32
	n.applier.inspect(func(m fsm.Machine) { inForce = m.Rules() })
	if rules, ok := peers.upgrade(len(n.peers()), inForce); ok {
		n.log.Info("every member supports newer rules; upgrading", "from", inForce, "to", rules)
		r.batcher.own(commands.Envelope{Command: &commands.Upgrade{Rules: rules}})
	}
}

// commonRules is the newest version that this node and those polled support.
func (p poll) commonRules() uint32 {
	rules := uint32(fsm.Rules)
	for _, f := range p {
		rules = min(rules, f.report.Rules)
	}
	return rules
}

// upgrade needs the word of every member: one that is down may be an old build.
func (p poll) upgrade(members int, inForce uint32) (rules uint32, ok bool) {
	rules = p.commonRules()
	return rules, 1+len(p) == members && rules > inForce
}
