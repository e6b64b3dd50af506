package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"pgregory.net/rapid"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/chans"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/mq"
	"raftmq/snapshot"
)

func TestParseHistory(t *testing.T) {
	for text, want := range map[string]History{
		"": {}, "forever": {Forever: true}, "30d": {Age: 30 * day}, "12h": {Age: 12 * time.Hour}, "1m": {Age: time.Minute},
		"256MiB": {Bytes: 256 << 20}, "50GiB": {Bytes: 50 << 30}, "2TiB": {Bytes: 2 << 40},
	} {
		if got, err := ParseHistory(text); got != want || err != nil || got.check() != nil {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{
		"30": "is not valid", "50GB": "is not valid", "-1d": "is not valid", "1.5h": "is not valid", "d": "is not valid",
		"0d": "keep nothing", "99999999d": "too large", "99999999999999999999MiB": "too large",
	} {
		_, err := ParseHistory(text)
		wantError(t, err, cause)
	}
	wantError(t, History{Age: day, Bytes: 1 << 30}.check(), "not by two")
	wantError(t, History{Bytes: -1}.check(), "the least history")
}

func FuzzParseHistory(f *testing.F) {
	for _, text := range []string{"30d", "256MiB", "forever", "9223372036854775807m"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if h, err := ParseHistory(text); err == nil && (h.check() != nil || text != "" && h.yields()) {
			t.Errorf("%q gave %+v", text, h)
		}
	})
}

// TestThinningLeavesABaseNearTheLimit runs the policy over a long steady load.
func TestThinningLeavesABaseNearTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const bytes, pause = 1 << 20, int64(time.Hour)
		span := rapid.Int64Range(4, 400).Draw(t, "checkpoints in the history")
		limit := History{Bytes: span * bytes}
		if rapid.Bool().Draw(t, "by age") {
			limit = History{Age: time.Duration(span * pause)}
		}
		var marks []milestone
		var base int64
		for now := int64(1); now < 3*span; now++ {
			marks = append(marks, milestone{Meta: snapshot.Meta{Index: uint64(now), Wall: now * pause}})
			for i := range marks {
				marks[i].after = (now - int64(marks[i].Index)) * bytes
			}
			if at := limit.base(marks, (now-base)*bytes, now*pause); at >= 0 {
				base, marks = int64(marks[at].Index), marks[at+1:]
			}
			surplus := limit.surplus(marks, (now-base)*bytes)
			marks = slices.DeleteFunc(marks, func(m milestone) bool { return slices.Contains(surplus, m.Index) })

			least, most := span-span/historySteps-1, span
			if limit.Age > 0 {
				least, most = span, span+span/historySteps+1
			}
			if kept := now - base; kept > most || now > span && kept < least || len(marks) > 32 {
				t.Fatalf("after %d checkpoints, the history spans %d and has %d", now, kept, len(marks))
			}
		}
	})
}

func TestAppendIsCutAtTheBase(t *testing.T) {
	base := journal.Link{Index: 5, Term: 2}
	for _, c := range []struct{ prev, entries, wantPrev, wantEntries uint64 }{
		{5, 2, 5, 2}, {7, 0, 7, 0}, {3, 4, 5, 2}, {3, 2, 5, 0}, {2, 2, 0, 0}, {0, 0, 0, 0}, {0, 6, 5, 1},
	} {
		request := &raft.AppendEntriesRequest{PrevLogEntry: c.prev, PrevLogTerm: 2, LeaderCommitIndex: c.prev + c.entries}
		for i := range c.entries {
			request.Entries = append(request.Entries, &raft.Log{Index: c.prev + 1 + i})
		}
		got := fromBase(request, base)
		if got.PrevLogEntry != c.wantPrev || uint64(len(got.Entries)) != c.wantEntries || got.LeaderCommitIndex > c.wantPrev+c.wantEntries ||
			c.wantEntries > 0 && got.Entries[0].Index != c.wantPrev+1 {
			t.Errorf("%+v became %+v", c, got)
		}
	}
}

// limitedCluster keeps 1 MiB of history on each node.
func limitedCluster(t *testing.T, size int) *testCluster {
	c := newCluster(t, size)
	for i := range c.configs {
		c.configs[i].History = History{Bytes: minHistoryBytes}
	}
	return c
}

func (c *testCluster) base(i int) uint64 { return c.nodes[i].dir.journal().Base().Index }

// churn logs about that many MiB that no state refers to.
func (k *testClient) churn(mebibytes int) {
	k.c.t.Helper()
	for range 8 * mebibytes {
		k.churnOnce()
	}
}

func (k *testClient) churnOnce() {
	k.c.t.Helper()
	if k.call(&commands.Put{Queue: "NONE"}, strings.Repeat("x", 128<<10)).Refusal == nil {
		k.c.t.Fatal("a put to no queue succeeded")
	}
}

// churnEvenly waits for each checkpoint, so that they are no further apart on a
// slow disk than on a fast one.
func (k *testClient) churnEvenly(mebibytes int) {
	k.c.t.Helper()
	for range 8 * mebibytes {
		k.churnOnce()
		eventually(k.c.t, "the checkpoint is written", func() bool { return k.node.applier.checkpoints.unfinished.Load() == 0 })
	}
}

// outgrow churns until those nodes have dropped all that is logged now.
func (k *testClient) outgrow(nodes ...int) {
	k.c.t.Helper()
	last := k.node.dir.journal().LastIndex()
	k.churn(2)
	for _, i := range nodes {
		eventually(k.c.t, "the base has moved", func() bool { return k.c.base(i) > last })
	}
}

func (c *testCluster) lead(i int) {
	c.t.Helper()
	c.settle()
	must(c.t, c.nodes[i].TransferLeadership(c.t.Context(), c.configs[i].Name))
}

func TestHistoryIsBoundedAndKeepsLiveBodies(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, 1)
	c.startAll()
	k := c.client("a", 0)
	k.define()
	k.put("old")

	release := c.nodes[0].PinHistory()
	k.churnEvenly(3)
	must(t, c.nodes[0].trim(t.Context(), c.nodes[0].consensus.Load(), c.nodes[0].applier.index.Load()))
	if c.base(0) != 0 {
		t.Fatal("pinned history was dropped")
	}
	release()
	j := c.nodes[0].dir.journal()
	eventually(t, "the history is within its limit", func() bool {
		status := c.nodes[0].history()
		return j.BytesAfter(j.Base().Index) <= minHistoryBytes && status.Checkpoints[0].Index+1 == status.FirstIndex && !status.Since.IsZero()
	})
	k.put("new")
	must(t, c.nodes[0].Flush())
	reader, err := journal.OpenReadOnly(filepath.Join(c.configs[0].DataDir, replay.JournalDir))
	must(t, err)
	if got, want := reader.LastIndex(), j.Committed(); got < want-1 { // a checkpoint may follow
		t.Errorf("a reader sees %d entries of %d", got, want)
	}
	must(t, reader.Close())
	c.stop(0)
	c.start(0)
	k.wantQueue("old", "new")
}

func TestHistoryShrinksAfterABurstThatOutranItsCheckpoint(t *testing.T) {
	t.Parallel()
	c, over := limitedCluster(t, 1), make(chan struct{})
	c.seams[0].encode = func(state fsm.Frozen, w io.Writer) error {
		<-over
		return state.Encode(w)
	}
	c.startAll()
	k := c.client("a", time.Minute)
	k.churn(4)
	close(over)
	j := c.nodes[0].dir.journal()
	eventually(t, "the idle node's history is within its limit", func() bool { return j.BytesAfter(j.Base().Index) <= minHistoryBytes })
}

func TestBrowsedBodyOutlivesItsMessage(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, 1)
	c.startAll()
	k := c.client("a", 0)
	k.define()
	k.put("browsed")
	handle := k.do(&commands.Open{Name: "Q", Options: mq.Browse}, "").Seq
	must(t, k.session.Submit(&commands.Envelope{Seq: 1, Command: &commands.Browse{Handle: handle}}))
	page, _ := k.sink.next(t)
	k.wantQueue("browsed")
	k.outgrow(0)
	if body, err := k.node.ReadBody(page.Messages[0].Extents[0]); string(body) != "browsed" {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestAgeDropsHistoryOfAQuietCluster(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	c := newCluster(t, 1)
	c.configs[0].History = History{Age: time.Hour}
	c.seams[0].wall = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	c.startAll()
	k := c.client("a", time.Minute)
	k.define()
	k.put("kept")
	node := c.nodes[0]
	if node.wantsCheckpoint() {
		t.Error("a checkpoint is wanted at once")
	}
	ahead.Store(int64(10 * time.Minute))
	eventually(t, "there is a checkpoint", func() bool { return node.applier.checkpoints.newest() > 0 })
	last := node.dir.journal().LastIndex()
	must(t, node.trim(t.Context(), node.consensus.Load(), last))
	if c.base(0) != 0 {
		t.Error("history was dropped before its time")
	}
	ahead.Store(int64(2 * time.Hour))
	eventually(t, "the base has moved", func() bool { return c.base(0) == last })
	node.applier.checkpoints.lastTaken.Store(nil)
	if node.wantsCheckpoint() || node.dir.journal().LastIndex() != last {
		t.Error("an idle cluster goes on writing")
	}
	k.wantQueue("kept")
}

func TestOnlyTheDefaultGivesWayToALowDisk(t *testing.T) {
	t.Parallel()
	var low atomic.Bool
	c := newCluster(t, 3).steady()
	c.configs[1].History, c.configs[2].History = History{Forever: true}, History{Age: day}
	for i := range c.seams {
		c.seams[i].diskLow = func(*Node) bool { return low.Load() }
	}
	c.startAll()
	c.lead(1)
	k := c.client("a", time.Minute)
	k.define()
	k.put("kept")
	low.Store(true)
	eventually(t, "the follower has dropped history, and says so", func() bool {
		return c.base(0) > 0 && strings.Contains(c.log.String(), "the disk is low, so history is dropped")
	})
	for _, node := range c.nodes[1:] {
		eventually(t, "it has the checkpoint", func() bool { return node.applier.checkpoints.newest() > 0 })
		must(t, node.trim(t.Context(), node.consensus.Load(), node.applier.index.Load()))
	}
	if c.base(1) != 0 || c.base(2) != 0 {
		t.Error("an explicit limit was not kept to")
	}
	c.lead(0)
	k.wantQueue("kept")
}

// behindTheBase returns a cluster whose third node is stopped, and needs an install.
func behindTheBase(t *testing.T, bodies []string) (*testCluster, *testClient) {
	c := limitedCluster(t, 3).steady()
	c.startAll()
	c.settle()
	c.stop(2)
	c.stopAll() // so that no leader keeps history for it
	c.start(0)
	c.start(1)
	k := c.client("a", time.Minute)
	k.define()
	k.put(bodies...)
	k.outgrow(0, 1)
	return c, k
}

func TestFollowerBehindTheBaseInstallsIt(t *testing.T) {
	t.Parallel()
	for _, wiped := range []bool{false, true} {
		t.Run(fmt.Sprint("wiped=", wiped), func(t *testing.T) {
			t.Parallel()
			c, k := behindTheBase(t, []string{"first", "second", "third"})
			if wiped {
				must(t, os.RemoveAll(c.configs[2].DataDir))
			}
			c.start(2)
			id := c.nodes[2].dir.stable.identity().ID
			k.put("during")
			c.wantEqualStates()
			if !strings.Contains(c.log.String(), "n3: installed the base") || c.nodes[2].dir.stable.identity().ID != id {
				t.Error("the node did not install the base as itself")
			}
			c.stop(2)
			c.start(2)
			c.lead(2)
			k.wantQueue("first", "second", "third", "during")
		})
	}
}

// TestInstallSurvivesACrashAtEachStep leaves a directory as each step would.
func TestInstallSurvivesACrashAtEachStep(t *testing.T) {
	t.Parallel()
	steps := []func(dir string) error{
		func(string) error { return nil },
		func(dir string) error { return os.Rename(dir+"/"+incomingDir, dir+"/"+installedDir) },
		func(dir string) error {
			return errors.Join(os.RemoveAll(dir+"/checkpoints"), os.Rename(dir+"/installed/checkpoints", dir+"/checkpoints"), os.RemoveAll(dir+"/journal"))
		},
		func(dir string) error { return os.Rename(dir+"/installed/journal", dir+"/journal") },
	}
	for done := range steps {
		t.Run(fmt.Sprint(done), func(t *testing.T) {
			t.Parallel()
			c, k := behindTheBase(t, []string{"kept"})
			leader := c.nodes[c.leader()]
			defer leader.PinHistory()()
			config, err := c.configs[2].normalised()
			must(t, err)
			dir, err := openDataDir(config)
			must(t, err)
			fetcher := &Node{config: config, log: config.Logger, dir: dir}
			_, err = fetcher.fetchBase(t.Context(), config.Peers[c.leader()], 0)
			must(t, errors.Join(err, dir.close()))
			for _, step := range steps[:done+1] {
				must(t, step(config.DataDir))
			}
			c.start(2)
			c.wantEqualStates()
			if resumed := strings.Contains(c.log.String(), "resumed_at=1"); resumed != (done == 0) {
				t.Errorf("the fetch was resumed: %v", resumed)
			}
			c.lead(2)
			k.wantQueue("kept")
		})
	}
}

func TestAFailingFetchHoldsNoHistory(t *testing.T) {
	t.Parallel()
	c, _ := behindTheBase(t, []string{"kept"})
	c.configs[2].Peers = slices.Clone(c.configs[2].Peers)
	c.configs[2].Peers[0].Address, c.configs[2].Peers[1].Address = freeAddress(t), freeAddress(t)
	c.start(2)
	c.awaitProblem(2, "cannot fetch the base")
	transport := c.nodes[c.leader()].consensus.Load().transport
	eventually(t, "the leader no longer counts it as busy", func() bool {
		transport.mu.Lock()
		defer transport.mu.Unlock()
		return time.Since(transport.followers[raft.ServerID(c.nodes[2].dir.stable.identity().ID)].moved) > 10*installPoll
	})
}

func TestLeaderKeepsWhatAFollowerIsCatchingUpOn(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, 3).steady()
	c.startAll()
	c.lead(0)
	k := c.client("a", time.Minute)
	k.do(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: "Q"}}, "")
	c.settle()
	c.stop(2)
	k.outgrow(1)
	c.start(2)
	c.wantEqualStates()
	if strings.Contains(c.log.String(), "installed the base") {
		t.Error("a follower that only restarted needed an install")
	}
	eventually(t, "the leader's base has moved", func() bool { return c.base(0) > 0 })
}

func TestNodeWhoseStateDisagreesStops(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, 3).steady()
	c.seams[0].encode = func(state fsm.Frozen, w io.Writer) error {
		_, err := w.Write([]byte{0})
		return errors.Join(err, state.Encode(w))
	}
	c.startAll()
	c.lead(0)
	k := c.client("a", time.Minute)
	k.define()
	k.put(strings.Repeat("x", 300<<10))
	err := c.awaitFailure(0)
	wantError(t, err, "disagrees with the majority's")
	wantError(t, err, "n2 and n3 have")
	c.stop(0)
	k.put("the others go on")
}

func TestFullDiskStopsNoNode(t *testing.T) {
	t.Parallel()
	var full [3]atomic.Bool
	// Raft's timers replace a full leader, so they may also replace one sooner. Hence
	// the disk that fills is that of whichever of these next appends as the leader.
	var filling atomic.Pointer[[]*Node]
	filled := make(chan int, 1)
	c := newCluster(t, 3)
	for i := range c.seams {
		c.refuseAppends(i, func() bool {
			if nodes := filling.Load(); nodes != nil && (*nodes)[i].consensus.Load().State() == raft.Leader && filling.CompareAndSwap(nodes, nil) {
				full[i].Store(true)
				filled <- i
			}
			return full[i].Load()
		})
	}
	c.startAll()
	c.settle()
	k := c.client("a", time.Minute)
	k.define()
	filling.Store(new(c.running()))
	k.put("the leader is full")
	first := <-filled
	if c.leader() == first || !strings.Contains(c.nodes[first].report().Status.Problem, "disk is full") {
		t.Errorf("the full node reports %+v", c.nodes[first].report().Status)
	}

	full[first].Store(false)
	c.wantEqualStates()

	// putWhileFull makes room once a majority cannot store an entry: when the leader
	// has refused one, or both followers have. A leader with an entry in flight
	// tries no other, so it may never find out about its own disk.
	putWhileFull := func(body string, leaderToo bool) {
		leader := c.leader()
		for i := range full {
			full[i].Store(leaderToo || i != leader)
		}
		refused := func(offset int) bool { return c.nodes[(leader+offset)%3].fullDisk.full() }
		go func() {
			for !refused(0) && (!refused(1) || !refused(2)) && chans.Sleep(t.Context(), time.Millisecond) {
			}
			for i := range full {
				full[i].Store(false)
			}
		}()
		k.put(body)
		c.wantEqualStates()
	}
	putWhileFull("both followers are full", false)
	putWhileFull("all are full", true)
	k.wantQueue("the leader is full", "both followers are full", "all are full")
}
