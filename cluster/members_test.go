package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/internal/journal"
)

// grow starts one more empty node, which knows only the first, and has its seams.
func (c *testCluster) grow() Peer {
	c.t.Helper()
	first := c.configs[0]
	peer := Peer{Name: fmt.Sprint("n", len(c.configs)+1), Address: freeAddress(c.t)}
	c.configs = append(c.configs, Config{
		Name: peer.Name, DataDir: filepath.Join(filepath.Dir(first.DataDir), peer.Name),
		Peers: []Peer{first.Peers[0], peer}, Logger: first.Logger.ResetNamed(peer.Name),
	})
	c.seams, c.nodes = append(c.seams, c.seams[0]), append(c.nodes, nil)
	c.start(len(c.nodes) - 1)
	return peer
}

func (c *testCluster) awaitVoters(names ...string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("the members are ", names, ", all voting"), func() bool {
		var voters []string
		members := c.nodes[c.leader()].roster()
		for _, m := range members.voters() {
			voters = append(voters, m.ID.name())
		}
		slices.Sort(voters)
		return slices.Equal(voters, names) && len(members) == len(names)
	})
}

func TestWipedNodeRejoinsAsANewMember(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	k := c.client("a", 0)
	k.define()
	k.put("kept")
	c.settle()
	former := c.nodes[0].dir.stable.identity().ID
	c.stopAll()
	must(t, os.RemoveAll(c.configs[0].DataDir)) // of the one that would form a cluster

	// With one other node it would be a majority, if it voted.
	c.start(0)
	c.start(1)
	c.awaitProblem(0, "must not vote as its former self")
	c.awaitProblem(1, "n1 has an empty data directory")
	if c.nodes[0].consensus.Load() != nil {
		t.Fatal("the wiped node took part")
	}

	c.start(2)
	eventually(t, "the former id is gone", func() bool { return !c.nodes[c.leader()].roster().has(former) })
	c.awaitVoters("n1", "n2", "n3")
	must(t, c.nodes[2].TransferLeadership(t.Context(), "n1"))
	c.stop(1)
	k.wantQueue("kept")
}

func TestGrowAndShrink(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	k := c.client("a", 0)
	k.define()
	k.put("from one")
	ctx := t.Context()
	wantError(t, c.nodes[0].AddMember(ctx, Peer{"n2", freeAddress(t)}), "restart it with --peers n1=")
	c.stop(0)
	c.configs[0].Peers = []Peer{{"n1", freeAddress(t)}}
	c.start(0)
	wantError(t, c.nodes[0].AddMember(ctx, Peer{"n2", freeAddress(t)}), "start the node first")
	wantError(t, c.nodes[0].RemoveMember(ctx, "n1"), "the only voter")

	second := c.grow()
	c.awaitProblem(1, "raftmq members add n2=")
	must(t, c.nodes[0].AddMember(ctx, second))
	c.awaitVoters("n1", "n2")
	third := c.grow()
	must(t, c.nodes[1].AddMember(ctx, third))
	must(t, c.nodes[1].AddMember(ctx, third))
	c.awaitVoters("n1", "n2", "n3")
	k.put("from three")

	// The later two know each other only from the log, also after a restart.
	c.stopAll()
	c.start(1)
	c.start(2)
	k.put("without n1")
	wantError(t, c.nodes[1].RemoveMember(ctx, "n3"), "no quorum")
	wantError(t, c.nodes[1].RemoveMember(ctx, "n9"), "not a member")
	wantError(t, c.nodes[1].TransferLeadership(ctx, "n1"), "it is down")

	c.start(0)
	c.settle()
	must(t, c.nodes[1].TransferLeadership(ctx, "n1"))
	must(t, c.nodes[0].RemoveMember(ctx, "n1"))
	wantError(t, c.awaitFailure(0), "has been removed")
	c.stop(0)
	c.awaitVoters("n2", "n3")
	// A removal whose answer was lost has succeeded, and a stranger's has not.
	again := change{Kind: removeMember, Peer: Peer{Name: "n1"}, Again: true}
	wantError(t, c.nodes[1].askLeader(ctx, again), "not a member")
	again.WasMember = true
	must(t, c.nodes[1].askLeader(ctx, again))
	k.wantQueue("from one", "from three", "without n1")
}

func TestATransferWaitsForAVoterThatTheNewLeaderHasNotHeardFrom(t *testing.T) {
	t.Parallel()
	var full atomic.Bool
	c := newCluster(t, 3).steady()
	c.refuseAppends(2, full.Load)
	c.startAll()
	c.lead(0)
	c.settle()
	full.Store(true)
	c.client("a", 0) // an entry that n3 lacks, so it can confirm nothing to the next leader
	must(t, c.nodes[1].TransferLeadership(t.Context(), "n2"))
	toThird := change{Kind: transferLead, Peer: Peer{Name: "n3"}}
	if err := c.nodes[1].change(toThird); !errors.Is(err, ErrNoLeader) {
		t.Fatalf("got error %v, want one that is tried again", err)
	}

	transport, id := c.nodes[1].consensus.Load().transport, raft.ServerID(c.nodes[2].dir.stable.identity().ID)
	term := leadershipOf(c.nodes[1]).Term
	transport.mu.Lock()
	transport.follower(id, term).since = time.Now().Add(-rpcTimeout) // it is not waited for without end
	transport.mu.Unlock()
	wantError(t, c.nodes[1].change(toThird), "n3 cannot take over")
	full.Store(false)
	c.lead(2)
}

func TestAChangeOfMembersWaitsForASlowReport(t *testing.T) {
	t.Parallel()
	var slow atomic.Bool
	c := newCluster(t, 3).steady()
	for i := range 2 {
		c.seams[i].wall = func() time.Time {
			if slow.Load() {
				time.Sleep(surveyTimeout + surveyTimeout/10)
			}
			return time.Now()
		}
	}
	c.startAll()
	c.lead(2)
	fourth := c.grow()
	slow.Store(true) // all but the leader
	must(t, c.nodes[2].AddMember(t.Context(), fourth))
	must(t, c.nodes[2].RemoveMember(t.Context(), fourth.Name))
	slow.Store(false)
}

func TestReformAfterALostQuorum(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	k := c.client("a", 0)
	k.define()
	k.put("kept")
	c.settle()
	survivor := c.configs[1]
	_, err := Reform(survivor.DataDir, survivor.Name, survivor.Peers)
	wantError(t, err, "another node is running")
	c.stopAll()
	id, err := Reform(survivor.DataDir, survivor.Name, survivor.Peers)
	must(t, err)

	must(t, os.RemoveAll(c.configs[0].DataDir))
	c.start(1)
	k.put("alone")
	c.start(0)
	c.start(2) // with its old directory, which can be no part of this
	wantError(t, c.awaitFailure(2), "another cluster")
	c.stop(2)
	must(t, os.RemoveAll(c.configs[2].DataDir))
	c.start(2)
	c.awaitVoters("n1", "n2", "n3")
	c.wantEqualStates()
	if got := c.nodes[2].dir.stable.identity().Cluster; got != id {
		t.Errorf("n3 is in cluster %s, want %s", got, id)
	}
	k.wantQueue("kept", "alone")
}

func TestAClusterOfOneIsNoMemberOfAnother(t *testing.T) {
	t.Parallel()
	alone, c := startCluster(t, 1), startCluster(t, 3)
	alone.leader()
	alone.stop(0)
	c.settle()
	c.stop(0)
	c.configs[0].DataDir = alone.configs[0].DataDir
	c.start(0)
	wantError(t, c.awaitFailure(0), "another cluster")
}

func TestAFollowerShortOfRoomStopsPuts(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).steady()
	c.configs[2].MinFree = 1 << 60
	c.startAll()
	c.settle()
	must(t, c.nodes[0].TransferLeadership(t.Context(), "n1"))
	eventually(t, "the leader knows", func() bool { return strings.Contains(c.nodes[0].Pressure(), "node n3 is low on disk") })
	c.stop(2)
	eventually(t, "puts may go on without it", func() bool { return c.nodes[0].Pressure() == "" })
}

func TestPressureClearsWithAMargin(t *testing.T) {
	for _, test := range []struct {
		room room
		was  bool
		want string
	}{
		{room{diskFree: 800, minFree: 800, heap: 800, maxHeap: 800}, false, ""},
		{room{diskFree: 799, minFree: 800}, false, "disk"},
		{room{diskFree: 899, minFree: 800}, true, "disk"},
		{room{diskFree: 900, minFree: 800, heap: 700, maxHeap: 800}, true, ""},
		{room{heap: 801, maxHeap: 800}, false, "memory"},
		{room{heap: 701, maxHeap: 800}, true, "memory"},
		{room{heap: 1 << 50}, false, ""},
	} {
		if got := test.room.pressure("n1", test.was); (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestAnEmptyNodeThatListsOnlyItselfFormsNoSecondCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.configs[0].Peers = []Peer{{"n1", freeAddress(t)}}
	c.start(0)
	wantError(t, c.awaitFailure(0), "lists only this node")
	c.stop(0)
	c.configs[0].Peers = nil
	c.start(0)
	c.leader()
}

func TestASoleVoterThatLostDataDoesNotServe(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	k := c.startWithBodies()
	k.put("acknowledged last")
	c.stop(0)
	c.configs[0].Peers = []Peer{{"n1", freeAddress(t)}}
	config, err := c.configs[0].normalised()
	must(t, err)
	dir, err := openDataDir(config)
	must(t, err)
	must(t, dir.stable.update(func(b *ballot) { b.Doubt = "its journal was cut" }))
	last := dir.journal().LastIndex()
	must(t, dir.close())

	c.start(0)
	wantError(t, c.awaitFailure(0), "members recover")
	if got := c.nodes[0].dir.journal().LastIndex(); got != last {
		t.Errorf("it logged up to entry %d, after %d", got, last)
	}
}

func TestTheBaseComesFromALeaderThatTheFollowerNeverKnew(t *testing.T) {
	t.Parallel()
	c, k := behindTheBase(t, []string{"kept"})
	must(t, c.nodes[0].AddMember(t.Context(), c.grow()))
	c.awaitVoters("n1", "n2", "n3", "n4")
	must(t, c.nodes[0].TransferLeadership(t.Context(), "n4"))
	c.start(2)
	c.wantEqualStates()
	c.lead(2)
	k.wantQueue("kept")
}

// refuseAppends gives a node a disk that is full whenever the function says so.
func (c *testCluster) refuseAppends(i int, full func() bool) {
	c.seams[i].beforeAppend = func() error {
		if full() {
			return journal.ErrNoSpace
		}
		return nil
	}
}

func (c *testCluster) wipe(i int) {
	c.t.Helper()
	c.kill(i)
	must(c.t, os.RemoveAll(c.configs[i].DataDir))
	c.start(i)
}

func TestAVoterThatMissedAPromotionElectsThePromoted(t *testing.T) {
	t.Parallel()
	var lagging atomic.Pointer[Node]
	c := newCluster(t, 3).steady()
	c.refuseAppends(2, func() bool { n := lagging.Load(); return n != nil && len(n.roster().voters()) == 2 })
	c.startAll()
	c.lead(0)
	k := c.client("a", time.Minute)
	k.define()
	c.settle()
	lagging.Store(c.nodes[2])
	c.wipe(1)
	id := c.nodes[1].dir.stable.identity().ID
	eventually(t, "the wiped node votes", func() bool { return c.nodes[1].roster().voters().has(id) })
	k.put("on n1 and n2")

	c.kill(0)
	lagging.Store(nil)
	k.wantQueue("on n1 and n2")
}

func TestAWipedNodeOutlivesTheLeaderThatBeganToAddIt(t *testing.T) {
	t.Parallel()
	var deaf atomic.Bool
	c := newCluster(t, 5).steady()
	for i := 1; i <= 3; i++ {
		// Not a full disk, after which none of them would stand at once.
		c.seams[i].awaitSync = func(j *journal.Journal, index uint64) error {
			if deaf.Load() {
				return errors.New("it takes no appends")
			}
			return j.AwaitSync(index)
		}
	}
	c.startAll()
	c.lead(0)
	c.settle()
	deaf.Store(true)
	c.wipe(4)
	id := c.nodes[4].dir.stable.identity().ID
	eventually(t, "the leader alone has added it", func() bool { return c.nodes[0].roster().has(id) })
	time.Sleep(3 * lastFormingPause) // for the wiped node to see that

	c.kill(0)
	deaf.Store(false)
	eventually(t, "the next leader has given it a vote", func() bool {
		select {
		case err := <-c.nodes[4].Failed():
			t.Fatal(err)
		default:
		}
		return c.nodes[c.leader()].roster().voters().has(id)
	})
}
