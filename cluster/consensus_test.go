package cluster

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/commands"
	"raftmq/internal/journal"
)

// These tests lead hashicorp/raft to each of its open bugs. The one for a vote's
// two writes (hashicorp/raft#661) is TestHalfAVoteIsNotStored.

// stall can hold one node's main loop in an append, as a disk that hangs would.
type stall struct {
	node    atomic.Int32 // counted from 1
	held    atomic.Bool
	release func()
}

func startStallingCluster(t *testing.T) (*testCluster, *stall) {
	c, released := newCluster(t, 3), make(chan struct{})
	s := &stall{release: sync.OnceFunc(func() { close(released) })}
	for i := range c.seams {
		c.seams[i].beforeAppend = func() error {
			if int(s.node.Load()) == i+1 {
				s.held.Store(true)
				<-released
			}
			return nil
		}
	}
	t.Cleanup(s.release)
	c.startAll()
	c.settle()
	return c, s
}

// holdAFollower stalls one in the append of that put.
func (s *stall) holdAFollower(k *testClient, body string) (follower int) {
	k.c.t.Helper()
	follower = (k.c.leader() + 1) % 3
	s.node.Store(int32(follower + 1))
	k.put(body)
	eventually(k.c.t, "the follower is held in an append", s.held.Load)
	return follower
}

// hashicorp/raft#695: a term that changes under an append ends up on its entries.
func TestHeartbeatWaitsForTheMainLoop(t *testing.T) {
	t.Parallel()
	c, stall := startStallingCluster(t)
	k := c.client("a", time.Minute)
	k.define()
	follower := stall.holdAFollower(k, "held")
	from, to := c.nodes[(follower+1)%3].consensus.Load(), c.nodes[follower].consensus.Load()

	heartbeat := &raft.AppendEntriesRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(from.self), Addr: []byte(from.self)},
		Term:      to.CurrentTerm() + 100,
	}
	answered := make(chan error, 1)
	go func() {
		answered <- from.transport.NetworkTransport.AppendEntries(raft.ServerID(to.self), raft.ServerAddress(to.self), heartbeat, new(raft.AppendEntriesResponse))
	}()
	time.Sleep(raftTimeout)
	if to.CurrentTerm() >= heartbeat.Term {
		t.Fatal("a heartbeat changed the term in the middle of an append")
	}
	stall.release()
	must(t, <-answered)
	if to.CurrentTerm() < heartbeat.Term {
		t.Error("the heartbeat was never handled")
	}
	k.wantQueue("held")
}

// hashicorp/raft#612: a pipeline can hang after a refused append.
func TestReplicationIsNeverPipelined(t *testing.T) {
	t.Parallel()
	c := startSteadyThree(t)
	c.settle()
	from, to := c.nodes[0].consensus.Load(), c.nodes[1].consensus.Load()
	pipeline, err := from.transport.AppendEntriesPipeline(raft.ServerID(to.self), raft.ServerAddress(to.self))
	if err == nil {
		must(t, pipeline.Close())
	}
	if !errors.Is(err, raft.ErrPipelineReplicationNotSupported) {
		t.Errorf("asking for a pipeline gave the error %v", err)
	}
}

// hashicorp/raft#696: a transfer that times out leaves its request with the
// follower's replication, and the next one blocks behind it with no time limit.
func TestStuckTransferStopsNoNode(t *testing.T) {
	t.Parallel()
	c, stall := startStallingCluster(t)
	k := c.client("a", time.Minute)
	k.define()
	successor := c.nodes[stall.holdAFollower(k, "before")].consensus.Load().self

	var stuck int
	eventually(t, "a transfer is stuck", func() bool {
		stuck = c.leader()
		r := c.nodes[stuck].consensus.Load()
		// Both must fall in one term, so the second follows as soon as the first is over.
		_ = await(r.ctx, r.LeadershipTransferToServer(raft.ServerID(successor), raft.ServerAddress(successor)))
		time.Sleep(raftTimeout / 10)
		r.LeadershipTransferToServer(raft.ServerID(successor), raft.ServerAddress(successor))
		time.Sleep(3 * raftTimeout) // by when Raft has given it up
		return errors.Is(await(r.ctx, r.Barrier(0)), raft.ErrLeadershipTransferInProgress)
	})

	// With one node held, this needs the stuck one to take part again.
	k.put("after")
	stall.release()
	c.lead(stuck)
	k.wantQueue("before", "after")
	c.wantEqualStates()
}

// A Raft that is replaced while it waits for room goes on without its term stored.
// The next one would take the word of an older leader, against entries it has confirmed.
func TestNoEntryIsStoredAheadOfItsTerm(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	node := c.nodes[c.leader()]
	r, j := node.consensus.Load(), node.dir.journal()
	last := j.LastIndex()
	ahead := journal.Record{Index: last + 1, Term: r.CurrentTerm() + 1, Type: uint8(raft.LogNoop)}
	err := nodeLog{node, r.ctx, r.end, &r.transport.raft}.append(j, []journal.Record{ahead})
	if !errors.Is(err, journal.ErrNoSpace) || j.LastIndex() != last {
		t.Errorf("the append gave the error %v, and took the journal from entry %d to %d", err, last, j.LastIndex())
	}
}

// hashicorp/raft#697: Raft's own install keeps a conflicting tail that reaches the
// snapshot, so the next append is refused and the install begins again.
func TestInstallDropsATailThatReachesPastTheBase(t *testing.T) {
	t.Parallel()
	const tailEntries = 1000
	c := limitedCluster(t, 3).steady()
	c.startAll()
	c.settle()
	c.stopAll()
	dir, err := openDataDir(c.configs[2])
	must(t, err)
	tail := make([]journal.Record, tailEntries)
	for i := range tail {
		tail[i] = journal.Record{Index: dir.journal().LastIndex() + uint64(i+1), Term: dir.journal().LastTerm(), Type: uint8(raft.LogNoop)}
	}
	must(t, errors.Join(dir.journal().Append(tail), dir.close()))

	c.start(0)
	c.start(1)
	k := c.client("a", time.Minute)
	k.define()
	k.put("before")
	k.outgrow(0, 1)
	if last := k.node.dir.journal().LastIndex(); last >= tailEntries {
		t.Fatalf("the leader has reached entry %d, so the tail is too short for this test", last)
	}
	c.stopAll() // or the append that the leader is still retrying would cut the tail
	c.startAll()
	k.put("after")
	c.wantEqualStates()
	if !strings.Contains(c.log.String(), "n3: installed the base") || c.nodes[2].dir.journal().LastIndex() >= tailEntries {
		t.Error("no install has taken the place of the tail")
	}
	c.lead(2)
	k.wantQueue("before", "after")
}

// hashicorp/raft#498: a proposal can be queued for a main loop that has ended.
func TestAwaitGivesUpOnAFutureThatRaftHasLeft(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	r := c.nodes[c.leader()].consensus.Load()
	c.stop(0)
	// Raft picks at random between refusing a proposal and queueing it.
	for range 100 {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		result := make(chan error, 1)
		go func() { result <- await(ctx, r.Barrier(0)) }()
		select {
		case err := <-result:
			if cancel(); errors.Is(err, context.DeadlineExceeded) {
				return
			}
		case <-time.After(patience):
			t.Fatal("await outlasted its context")
		}
	}
	t.Error("Raft answered every proposal, so this test shows nothing")
}

// unanswered is a proposal that Raft has left, as in hashicorp/raft#498.
type unanswered chan struct{}

func (u unanswered) Error() error {
	<-u
	return raft.ErrRaftShutdown
}

func TestStopWaitsForNoProposal(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	k := c.client("a", 0)
	left := make(unanswered)
	defer close(left)
	b := k.node.reign.Load().batcher
	b.mu.Lock()
	b.propose = func([]byte) proposal { return left }
	b.mu.Unlock()
	must(t, k.session.Submit(&commands.Envelope{Seq: 1, Command: &commands.Put{Queue: "Q"}}))

	stopped := make(chan error, 1)
	go func() { stopped <- k.node.Stop() }()
	select {
	case err := <-stopped:
		must(t, err)
	case <-time.After(patience):
		t.Fatal("Stop waits for a proposal that Raft will never answer")
	}
	if reply, open := k.sink.next(t); open {
		t.Errorf("the session was not closed, and got %+v", reply)
	}
}

func TestNothingCountsBeforeTheLeadersOwnSync(t *testing.T) {
	t.Parallel()
	c, synced := newCluster(t, 3).steady(), make(chan struct{})
	var slow atomic.Int32 // the node whose sync hangs, counted from 1
	var hangsAt atomic.Uint64
	for i := range c.seams {
		c.seams[i].awaitSync = func(j *journal.Journal, index uint64) error {
			if int(slow.Load()) == i+1 && index >= hangsAt.Load() {
				<-synced
			}
			return j.AwaitSync(index)
		}
	}
	release := sync.OnceFunc(func() { close(synced) })
	c.startAll()
	t.Cleanup(release)
	c.settle()
	c.client("a", time.Minute).define()

	leader := c.leader()
	node, follower := c.nodes[leader], c.nodes[(leader+1)%3]
	own, index := node.consensus.Load(), node.dir.journal().LastIndex()+1
	hangsAt.Store(index)
	slow.Store(int32(leader + 1))
	node.reign.Load().batcher.own(commands.Envelope{Command: &commands.Tick{}})
	eventually(t, "a follower has the entry", func() bool { return follower.dir.journal().LastIndex() >= index })

	// Nor may it vouch for the entry to another leader.
	from, answered := follower.consensus.Load(), make(chan error, 1)
	request := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(from.self), Addr: []byte(from.self)}}
	go func() {
		answered <- from.transport.NetworkTransport.AppendEntries(raft.ServerID(own.self), raft.ServerAddress(own.self), request, new(raft.AppendEntriesResponse))
	}()
	time.Sleep(raftTimeout / 2)
	if own.CommitIndex() >= index || len(answered) > 0 {
		t.Fatalf("entry %d is not synced, but the leader has committed up to %d, and answered %d appends", index, own.CommitIndex(), len(answered))
	}
	release()
	must(t, <-answered)
	eventually(t, "the entry is committed", func() bool { return own.CommitIndex() >= index })
}

func TestAFollowerCatchesUpOnManySmallEntriesInFewAppends(t *testing.T) {
	t.Parallel()
	const entries = 400
	c := newCluster(t, 3).steady()
	var appends [3]atomic.Int32
	for i := range c.seams {
		c.seams[i].beforeAppend = func() error {
			appends[i].Add(1)
			return nil
		}
	}
	c.startAll()
	c.settle()
	k := c.client("a", time.Minute)
	k.define()
	follower := (c.leader() + 1) % 3
	c.stop(follower)
	for range entries {
		k.put("small")
	}
	appends[follower].Store(0)
	c.start(follower)
	c.wantEqualStates()
	if got := appends[follower].Load(); got > entries/maxAppendEntries/4 {
		t.Errorf("%d entries took %d appends", entries, got)
	}
}
