package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/replay"
	"raftmq/mq"
	"raftmq/snapshot"
)

func TestClusterOfOneKeepsItsMessagesOverARestart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	k := c.client("a", 0)
	k.define()
	k.put("one", "two")
	c.stop(0)
	if err := k.session.Submit(&commands.Envelope{Command: &commands.Confirm{}}); !errors.Is(err, ErrClosed) {
		t.Fatalf("Submit after Stop gave %v", err)
	}
	c.start(0)
	k.wantQueue("one", "two")
}

func TestThreeNodesFormAndReplicate(t *testing.T) {
	t.Parallel()
	c := startSteadyThree(t)
	k := c.client("a", 0)
	k.define()
	k.put("one")
	c.wantEqualStates()

	leader := c.leader()
	follower := c.nodes[(leader+1)%3]
	status := follower.Status(t.Context())
	if status.ClusterID == "" || status.Leader != c.configs[leader].Name || !slices.Equal(status.QueueManagers, []string{"QM1"}) {
		t.Errorf("status is %+v", status)
	}
	if _, err := follower.Attach(1, &commands.Connect{}, make(testSink)); !errors.Is(err, ErrNotLeader) {
		t.Errorf("Attach on a follower gave %v", err)
	}
	for _, node := range c.nodes {
		if j := node.dir.journal(); j.Committed() != j.LastIndex() {
			t.Errorf("the committed mark is %d of %d", j.Committed(), j.LastIndex())
		}
	}
}

func TestClientCarriesOnWhenLeadersGo(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*testCluster, int){"stopped": (*testCluster).stop, "killed": (*testCluster).kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 3)
			k := c.client("a", 0)
			k.define()
			var want []string
			for round := range 4 {
				c.settle()
				leader := c.leader()
				remove(c, leader)
				want = append(want, fmt.Sprint(round))
				k.put(want[round])
				c.start(leader)
			}
			c.wantEqualStates()
			c.stopAll()
			c.startAll()
			k.wantQueue(want...)
			if sign := map[string]string{"stopped": "handing leadership over", "killed": "the leader is gone"}[name]; !strings.Contains(c.log.String(), sign) {
				t.Errorf("no node logged %q", sign)
			}
		})
	}
}

func TestSurvivorsElectWithoutRaftsTimers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).steady()
	for i := range c.seams {
		c.seams[i].raftTimeout = 2 * patience
	}
	c.startAll()
	c.settle()
	leader := c.leader()
	term := leadershipOf(c.nodes[leader]).Term
	c.kill(leader)
	eventually(t, "both survivors hold an entry of a new leader", func() bool {
		return !slices.ContainsFunc(c.nodes, func(n *Node) bool { return n != nil && n.dir.journal().LastTerm() <= term })
	})
	if strings.Contains(c.log.String(), "handing leadership over") {
		t.Error("the killed leader handed over")
	}
}

func TestAppendWaitsForAFollowerToComeBack(t *testing.T) {
	t.Parallel()
	c := startSteadyThree(t)
	c.settle()
	leader := c.leader()
	follower := (leader + 1) % 3
	r, id := c.nodes[leader].consensus.Load(), c.nodes[follower].dir.stable.identity().ID
	c.kill(follower)

	// An error would start Raft's back-off.
	result := make(chan error, 1)
	request := &raft.AppendEntriesRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(r.self), Addr: []byte(r.self)},
		Term:      r.CurrentTerm(), PrevLogEntry: 1, PrevLogTerm: 1,
	}
	go func() {
		result <- r.transport.AppendEntries(raft.ServerID(id), "", request, new(raft.AppendEntriesResponse))
	}()
	k := c.client("a", 0)
	k.define()
	eventually(t, "the leader misses it", func() bool { return strings.Contains(c.log.String(), "cannot reach a follower") })
	c.start(follower)
	if err := <-result; err != nil && r.leads(request.Term) {
		t.Errorf("the append failed: %v", err)
	}
	c.wantEqualStates()
}

func TestPipelinedSessionsAreAnsweredInOrder(t *testing.T) {
	t.Parallel()
	const sessions, puts = 8, 50
	c := startCluster(t, 1)
	c.client("admin", 0).define()
	body := make([]byte, 64<<10) // enough for back-pressure
	var clients []*testClient
	var submitters sync.WaitGroup
	defer submitters.Wait()
	for i := range sessions {
		k := c.client(fmt.Sprint(i), 0)
		clients = append(clients, k)
		submitters.Go(func() {
			for seq := range uint64(puts) {
				if err := k.session.Submit(&commands.Envelope{Seq: seq + 1, Command: &commands.Put{Queue: "Q"}, Body: body}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for _, k := range clients {
		for seq := range uint64(puts) {
			if reply, _ := k.sink.next(t); reply.Seq != seq+1 || reply.Refusal != nil || reply.Conn != k.session.conn {
				t.Fatalf("put %d got %+v", seq+1, reply)
			}
		}
	}
}

func TestNoQuorum(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	k := c.client("a", 0)
	k.define()
	leader := c.leader()
	c.kill((leader + 1) % 3)
	c.kill((leader + 2) % 3)
	_ = k.session.Submit(&commands.Envelope{Seq: k.seq + 1, Command: &commands.Put{Queue: "Q"}, Body: []byte("once")})
	if reply, ok := k.sink.next(t); ok {
		t.Fatalf("a leader without a majority answered %+v", reply)
	}
	c.awaitProblem(leader, "waiting for a quorum of 2 of the 3 nodes")
	status := c.nodes[leader].Status(t.Context())
	if status.Leader != "" || status.Members[(leader+1)%3].Role != roleUnreachable {
		t.Errorf("status is %+v", status)
	}

	c.start((leader + 1) % 3)
	k.put("once") // the same sequence number again
	k.wantQueue("once")
}

func TestCheckpointsAgreeAndRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).steady()
	for i := range c.seams {
		c.seams[i].checkpointDue = func(logged, _, _ int64) bool { return logged > 10_000 }
	}
	c.startAll()
	k := c.client("a", 0)
	k.define()
	large := strings.Repeat("x", 10_000)
	k.put("before", large)

	var metas [3]snapshot.Meta
	for i, config := range c.configs {
		eventually(t, "each node has written a checkpoint", func() bool {
			list, _ := snapshot.List(filepath.Join(config.DataDir, replay.CheckpointDir))
			if len(list) > 0 {
				metas[i] = list[0]
			}
			return len(list) > 0
		})
		if metas[i].Index != metas[0].Index || metas[i].Digest != metas[0].Digest || metas[i].Chain != metas[0].Chain {
			t.Fatalf("checkpoints differ: %+v and %+v", metas[0], metas[i])
		}
	}
	k.put("after")
	c.stopAll()
	c.startAll()
	c.wantEqualStates()
	if size := c.nodes[0].applier.checkpoints.lastSize.Load(); size != metas[0].Size {
		t.Errorf("the node began at a checkpoint of %d bytes, want %d", size, metas[0].Size)
	}
	k.wantQueue("before", large, "after")
}

func TestLeaseEndReturnsWhatASilentClientHeld(t *testing.T) {
	t.Parallel()
	c := startSteadyThree(t)
	silent := c.client("silent", commands.MinLease)
	silent.define()
	silent.put("held")
	silent.do(&commands.Get{Handle: silent.open(), UOW: 1}, "")
	c.kill(c.leader()) // the next leader has never seen its socket

	other := c.client("other", 0)
	reply := other.do(&commands.Get{Handle: other.open(), Wait: patience}, "")
	if count := reply.Messages[0].Message.BackoutCount; count != 1 {
		t.Errorf("BackoutCount is %d", count)
	}
	if welcome := silent.attach(); welcome.Refusal == nil {
		t.Error("an ended connection was resumed")
	}
	if _, open := silent.sink.next(t); open {
		t.Error("the session outlived a refused Welcome")
	}
}

func TestNewerSocketReplacesTheOlder(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	k := c.client("a", 0)
	older, olderSink := k.session, k.sink
	k.attach()
	if reply, open := olderSink.next(t); open {
		t.Fatalf("the older socket got %+v", reply)
	}
	if err := older.Submit(&commands.Envelope{Command: &commands.Confirm{}}); !errors.Is(err, ErrClosed) {
		t.Fatalf("Submit on the older socket gave %v", err)
	}
	if reply := k.do(&commands.Disconnect{}, ""); reply.Kind != commands.Goodbye {
		t.Fatalf("Disconnect gave %+v", reply)
	}
	if _, open := k.sink.next(t); open {
		t.Error("the session outlived its Goodbye")
	}
}

func TestTickEndsAWaitAndThenNothingIsWritten(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	k := c.client("a", commands.MaxLease)
	k.define()
	handle := k.open()
	before := c.nodes[0].dir.journal().LastIndex()
	reply := k.call(&commands.Get{Handle: handle, Wait: 300 * time.Millisecond}, "")
	if reply.Refusal == nil || reply.Refusal.Reason != mq.NoMessageAvailable {
		t.Fatalf("the get gave %+v", reply)
	}
	if written := c.nodes[0].dir.journal().LastIndex() - before; written != 2 {
		t.Errorf("%d entries were written, want the get and one tick", written)
	}
}

func TestOneWrongClockDoesNotMoveTime(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{24 * time.Hour, -24 * time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			c := newCluster(t, 3).steady()
			c.seams[0].wall = func() time.Time { return time.Now().Add(skew) }
			c.startAll()
			k := c.client("a", 0)
			k.define()
			// The lowest name stands first, among equal logs.
			for c.settle(); c.leader() != 0; c.settle() {
				leader := c.leader()
				c.kill(leader)
				c.leader()
				c.start(leader)
			}
			k.put("stamped by the node with the wrong clock")
			c.nodes[0].applier.inspect(func(m fsm.Machine) {
				for _, stamp := range []int64{m.Wall(), m.Clock()} {
					if off := time.Since(time.Unix(0, stamp)).Abs(); off > time.Hour {
						t.Errorf("a stamp is off by %v", off)
					}
				}
			})
		})
	}
}

func TestFormingWaitsForEveryPeer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.start(0)
	c.start(1)
	c.awaitProblem(0, "n3 at "+c.configs[0].Peers[2].Address+" is unreachable")
	if status := c.nodes[1].Status(t.Context()); status.ClusterID != "" || status.Members[0].Role != roleForming {
		t.Errorf("status is %+v", status)
	}
	c.start(2)
	c.settle()
}

func TestNodeThatLostEntriesDoesNotVoteUntilItHasThemAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	k := c.client("a", 0)
	k.define()
	c.settle()
	c.stop(2)
	k.put("only on n1 and n2")
	c.stopAll()
	must(t, os.RemoveAll(filepath.Join(c.configs[0].DataDir, replay.JournalDir)))

	// With its vote, n1 would elect n3, which lacks the message.
	c.start(0)
	c.start(2)
	c.awaitProblem(2, "n1 has lost data and does not vote")
	c.start(1)
	c.wantEqualStates()
	c.kill(1)
	k.wantQueue("only on n1 and n2")
}

func TestDirectoryOfAnotherClusterStopsTheNode(t *testing.T) {
	t.Parallel()
	other := startSteadyThree(t)
	other.settle()
	other.stopAll()
	c := startCluster(t, 3)
	c.settle()
	c.stop(2)
	c.configs[2].DataDir = other.configs[2].DataDir
	c.start(2)
	wantError(t, c.awaitFailure(2), "another cluster")
}

func TestEntryFromANewerBuildStopsTheNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	node := c.nodes[c.leader()]
	node.reign.Load().batcher.own(commands.Envelope{Command: &commands.Upgrade{Rules: fsm.Rules + 1}})
	wantError(t, c.awaitFailure(0), "cannot be applied")
	eventually(t, "it no longer leads", func() bool { return !leadershipOf(node).Self })
}

func TestFailedProposalEndsSessionsAndServingBeginsAfresh(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	k := c.client("a", 0)
	k.define()
	b := c.nodes[0].reign.Load().batcher
	b.mu.Lock()
	b.propose = func([]byte) proposal { return failedProposal{raft.ErrEnqueueTimeout} }
	b.mu.Unlock()
	first := k.session
	k.put("once")
	if k.session == first {
		t.Error("the session outlived a failed proposal")
	}
	k.wantQueue("once")
}

func TestRelay(t *testing.T) {
	t.Parallel()
	c := startSteadyThree(t)
	c.settle()
	leader := c.leader()
	if _, err := c.nodes[leader].DialLeader(t.Context(), commands.Origin{}); !errors.Is(err, ErrNoLeader) {
		t.Errorf("the leader dialled itself: %v", err)
	}
	follower := c.nodes[(leader+1)%3]
	for range maxRelayDials {
		follower.relayDials <- struct{}{}
	}
	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := follower.DialLeader(impatient, commands.Origin{}); err == nil || !strings.Contains(err.Error(), "64 other clients") {
		t.Errorf("a dial beyond the limit gave %v", err)
	}
	<-follower.relayDials
	// The leader drops a stream that no door takes within relayWait.
	door, relayed := c.nodes[leader].Relayed(), make(chan Relay, 1)
	go func() {
		select {
		case relay := <-door:
			relayed <- relay
		case <-t.Context().Done():
		}
	}()
	conn, err := follower.DialLeader(t.Context(), commands.Origin{Address: "client:1"})
	must(t, err)
	_, err = conn.Write([]byte("bytes"))
	must(t, errors.Join(err, conn.Close()))
	eventually(t, "the stream has arrived", func() bool { return len(relayed) > 0 })
	relay := <-relayed
	defer relay.Conn.Close()
	if got, err := io.ReadAll(relay.Conn); err != nil || string(got) != "bytes" || relay.Client.Address != "client:1" {
		t.Errorf("got %q from %q, %v", got, relay.Client.Address, err)
	}
}

func TestPeerPortTurnsAwayGarbageAndStrangers(t *testing.T) {
	t.Parallel()
	c := startSteadyThree(t)
	c.settle()
	self := c.nodes[0].dir.stable.identity()
	frame := func(h hello) string {
		var b strings.Builder
		must(t, writeHandshake(&b, h))
		return b.String()
	}
	for _, test := range []struct{ send, wantAnswer string }{
		{"GET / HTTP/1.1\r\n\r\n", ""},
		{handshakeMagic + "\xff\xff\xff\xff", ""},
		{handshakeMagic + "\x00\x00\x00\x01{", ""},
		{frame(hello{Kind: raftStream, Cluster: self.Cluster, To: self.ID}) + "\xff", ""},
		{frame(hello{Kind: raftStream, Cluster: "other", To: self.ID}), "another cluster"},
		{frame(hello{Kind: raftStream, Cluster: self.Cluster, To: "n1/former"}), "another data directory"},
		{frame(hello{Kind: controlStream, To: "n2"}), "this is node n1"},
		{frame(hello{Kind: "new", Cluster: self.Cluster, To: self.ID}), "kind of stream"},
	} {
		conn, err := net.Dial("tcp", c.configs[0].Peers[0].Address)
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(patience)))
		_, err = conn.Write([]byte(test.send))
		must(t, err)
		got, err := io.ReadAll(conn)
		if errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(string(got), test.wantAnswer) {
			t.Errorf("%q got %q, %v; want %q and a closed socket", test.send, got, err, test.wantAnswer)
		}
		conn.Close()
	}
	c.client("a", 0).define()
	c.wantEqualStates()
}
