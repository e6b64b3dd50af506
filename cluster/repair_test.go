package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"raftmq/commands"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

// rot flips a bit in every copy of a text in a node's journal.
func (c *testCluster) rot(i int, text string) {
	c.t.Helper()
	files, err := filepath.Glob(filepath.Join(c.configs[i].DataDir, replay.JournalDir, "*"))
	must(c.t, err)
	found := false
	for _, path := range files {
		data, err := os.ReadFile(path)
		must(c.t, err)
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			found = true
			c.flip(path, int64(at))
		}
	}
	if !found {
		c.t.Fatalf("the journal of node %d does not hold %q", i+1, text)
	}
}

func (c *testCluster) flip(path string, offset int64) {
	c.t.Helper()
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	must(c.t, err)
	defer f.Close()
	var b [1]byte
	_, err = f.ReadAt(b[:], offset)
	must(c.t, err)
	b[0] ^= 1
	_, err = f.WriteAt(b[:], offset)
	must(c.t, err)
}

func (c *testCluster) checkpointDir(i int) string {
	return filepath.Join(c.configs[i].DataDir, replay.CheckpointDir)
}

func (c *testCluster) rotCheckpoint(i int, meta snapshot.Meta) {
	c.flip(snapshot.Path(c.checkpointDir(i), meta.Index), meta.Size-20)
}

func (c *testCluster) wantScrub(i, found, repaired int) ScrubReport {
	c.t.Helper()
	report, err := c.nodes[i].Scrub(c.t.Context())
	if err != nil || report.Found != found || report.Repaired != repaired || len(report.Problems) != found-repaired || report.Bytes == 0 {
		c.t.Fatalf("the scrub of node %d gave %+v, %v; want %d found and %d repaired", i+1, report, err, found, repaired)
	}
	return report
}

// checkpoint has every running node write one.
func (c *testCluster) checkpoint() {
	c.t.Helper()
	leader := c.nodes[c.leader()]
	last := leader.dir.journal().LastIndex()
	leader.applier.proposeCheckpoint()
	for _, node := range c.nodes {
		eventually(c.t, "there is a new checkpoint", func() bool { return node == nil || node.applier.checkpoints.newest() > last })
	}
}

var rotten = []string{"first body", "second body", "third body"}

// startWithBodies queues those bodies in a steady cluster. The background scrub never begins.
func (c *testCluster) startWithBodies() *testClient {
	c.steady()
	for i := range c.seams {
		c.seams[i].scrubDelay = scrubInterval
	}
	c.startAll()
	k := c.client("a", 0)
	k.define()
	k.put(rotten...)
	c.settle()
	return k
}

func TestNodesThatAllStartDamagedRepairEachOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	k := c.startWithBodies()
	c.stopAll()
	for i, body := range rotten {
		c.rot(i, body)
	}
	c.start(0)
	c.awaitProblem(0, "cannot start until it has repaired its data")
	c.startAll()
	c.wantEqualStates()
	for i := range c.nodes {
		if status := c.nodes[i].history(); status.Repairs != 1 || status.Damaged != 0 {
			t.Errorf("node %d has %+v", i+1, status)
		}
		c.wantScrub(i, 0, 0)
	}
	k.wantQueue(rotten...)
}

func TestReadRepairsOrFailsClearly(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"entry", "kept body"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			c := limitedCluster(t, 3)
			k := c.startWithBodies()
			if c.checkpoint(); where == "kept body" {
				k.outgrow(0, 1, 2)
			}
			c.stopAll()
			c.startAll() // with nothing in memory
			c.settle()
			c.rot(c.leader(), rotten[0])
			for i := range c.nodes {
				c.rot(i, rotten[1])
			}
			handle := k.open()
			read := func() ([]byte, error) {
				return k.node.ReadBody(k.do(&commands.Get{Handle: handle}, "").Messages[0].Extents[0])
			}
			if body, err := read(); string(body) != rotten[0] || k.node.history().Repairs != 1 {
				t.Errorf("got %q, %v, and %+v", body, err, k.node.history())
			}
			body, err := read()
			wantError(t, err, "no peer can repair it")
			if body != nil || k.node.history().Damaged != 1 {
				t.Errorf("got %q, and %+v", body, k.node.history())
			}
			if report := c.wantScrub(c.leader(), 1, 0); !strings.Contains(report.Problems[0], "no peer can repair it") {
				t.Errorf("the scrub says %q", report.Problems)
			}
			k.wantQueue(rotten[2])
		})
	}
}

func TestLeaderRepairsWhatItReplicates(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	k := c.startWithBodies()
	c.checkpoint()
	c.stopAll()
	must(t, os.RemoveAll(c.configs[2].DataDir))
	c.start(0)
	c.start(1)
	leader := c.leader()
	c.rot(leader, rotten[1])
	c.start(2)
	c.wantEqualStates()
	if repairs := c.nodes[leader].history().Repairs; repairs != 1 {
		t.Errorf("the leader made %d repairs", repairs)
	}
	c.lead(2)
	k.wantQueue(rotten...)
}

func TestBackgroundScrubRepairsWhatNobodyReads(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.startWithBodies()
	c.checkpoint()
	c.stop(0)
	c.rotCheckpoint(0, c.nodes[1].applier.checkpoints.list()[0])
	c.seams[0].scrubDelay = 0
	c.start(0)
	eventually(t, "the checkpoint is repaired", func() bool { return c.nodes[0].history().Repairs == 1 })
	c.rot(0, rotten[2])
	c.wantScrub(0, 1, 1)
	c.wantScrub(0, 0, 0)
}

func TestClusterOfOneRebuildsACheckpoint(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.startWithBodies()
	c.checkpoint()
	meta := c.nodes[0].applier.checkpoints.list()[0]
	c.rotCheckpoint(0, meta)
	c.wantScrub(0, 1, 1)
	if got, err := snapshot.Read(c.checkpointDir(0), meta.Index, func(io.Reader) error { return nil }); err != nil || fmt.Sprint(got) != fmt.Sprint(meta) {
		t.Errorf("got %+v, %v; want %+v", got, err, meta)
	}

	c.stop(0)
	must(t, os.RemoveAll(c.checkpointDir(0)))
	c.rot(0, rotten[0])
	_, err := Start(c.configs[0])
	wantError(t, err, "is corrupt")
}

func TestBaseCheckpointIsRestored(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, 3)
	c.configs[1].History, c.configs[2].History = History{Forever: true}, History{Forever: true}
	for i := range c.seams {
		c.seams[i].checkpointDue = func(logged, _, _ int64) bool { return logged > 256<<10 }
	}
	k := c.startWithBodies()
	k.outgrow(0)
	c.settle()
	release := c.nodes[0].PinHistory()
	base, _ := c.nodes[0].applier.checkpoints.find(c.base(0))
	c.rotCheckpoint(0, base)
	for _, node := range c.nodes[1:] { // so they must replay
		must(t, node.applier.checkpoints.remove(base.Index))
	}
	c.wantScrub(0, 1, 1)
	release()
	if got, _ := c.nodes[0].applier.checkpoints.find(base.Index); c.base(0) == base.Index && got.Digest != base.Digest {
		t.Error("the base's checkpoint has another digest")
	}

	c.stop(0)
	must(t, os.RemoveAll(c.checkpointDir(0)))
	c.start(0)
	c.wantEqualStates()
	c.lead(0)
	k.wantQueue(rotten...)
}

func TestDamageThatPeersHaveDroppedEndsInAnInstall(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, 3)
	k := c.startWithBodies()
	c.stopAll()
	c.rot(2, rotten[0])
	c.start(0)
	c.start(1)
	k.attach()
	k.outgrow(0, 1)
	c.start(2)
	c.wantEqualStates()
	c.lead(2)
	k.wantQueue(rotten...)
}

func TestDamageThatPeersHaveDroppedCostsNoLaterEntry(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, 3)
	c.configs[2].History = History{Forever: true}
	k := c.startWithBodies()
	k.outgrow(0, 1)
	c.settle()
	c.stop(2)
	c.rot(2, rotten[0])
	must(t, os.RemoveAll(c.checkpointDir(2)))
	c.start(2)
	c.wantEqualStates()
	if strings.Contains(c.log.String(), "installed the base") {
		t.Error("the node gave up its journal")
	}
	c.lead(2)
	k.wantQueue(rotten...)
}

// strandable must come before the start. The function that it returns has the
// leader alone store a put, and then kills every node.
func (c *testCluster) strandable() (strand func(k *testClient, body string) journal.Scanned) {
	var full [3]atomic.Bool
	for i := range full {
		c.refuseAppends(i, full[i].Load)
	}
	return func(k *testClient, body string) (entry journal.Scanned) {
		c.t.Helper()
		for i, node := range c.nodes {
			full[i].Store(node != k.node)
			defer full[i].Store(false)
		}
		j := k.node.dir.journal()
		index := j.LastIndex() + 1
		must(c.t, k.session.Submit(&commands.Envelope{Seq: k.seq + 1, Command: &commands.Put{Queue: "Q"}, Body: []byte(body)}))
		eventually(c.t, "the leader has stored it", func() bool { return j.LastIndex() >= index })
		for scanned, err := range j.Scan(index, index) {
			must(c.t, err)
			entry = scanned
		}
		c.stopAll()
		return entry
	}
}

func TestDamagedTailThatNoPeerHasIsCut(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	strand := c.strandable()
	k := c.startWithBodies()
	leader := c.leader()
	strand(k, "never committed")
	c.rot(leader, "never committed")
	c.startAll()
	c.wantEqualStates()
	k.wantQueue(rotten...)
}

func TestARunOfLostEntriesIsRepairedTogetherOrWaitsTogether(t *testing.T) {
	t.Parallel()
	const lost = 200
	c := newCluster(t, 3)
	k := c.startWithBodies()
	for range lost {
		k.put("in the run")
	}
	k.put("after the run", "the last")
	c.settle()
	victim := (c.leader() + 1) % 3
	c.stopAll()
	segments, err := filepath.Glob(filepath.Join(c.configs[victim].DataDir, replay.JournalDir, "*.seg"))
	must(t, err)
	data, err := os.ReadFile(segments[0])
	must(t, err)
	clear(data[bytes.Index(data, []byte("in the run")):bytes.LastIndex(data, []byte("in the run"))])
	must(t, os.WriteFile(segments[0], data, 0o600))

	c.start(victim)
	c.awaitProblem(victim, "cannot start until it has repaired")
	left := c.nodes[victim].mendKnown(t.Context())
	asked := slices.DeleteFunc(slices.Clone(left), func(err error) bool { return !errors.As(err, new(*unrepaired)) })
	if len(left) < lost || len(asked) > 2 {
		t.Errorf("absent peers were asked for %d of %d entries", len(asked), len(left))
	}

	c.startAll()
	c.wantEqualStates()
	if streams := strings.Count(c.log.String(), "repaired a damaged entry"); streams == 0 || streams > lost/4 {
		t.Errorf("%d entries were repaired on %d streams", lost, streams)
	}
}

func TestLostKeptBodiesAreRepairedTogetherFromWhoeverHasEach(t *testing.T) {
	t.Parallel()
	const lost = 150
	c := limitedCluster(t, 3)
	k := c.startWithBodies()
	want := slices.Clone(rotten)
	for i := range lost - len(rotten) {
		want = append(want, fmt.Sprintf("kept body %03d", i))
	}
	k.put(want[len(rotten):]...)
	k.outgrow(0, 1, 2) // which ends their segment
	k.outgrow(0, 1, 2)
	for _, node := range c.nodes {
		eventually(t, "the bodies have a file of their own", func() bool {
			_, err := os.Stat(filepath.Join(node.config.DataDir, replay.JournalDir, "00000000000000000001.seg"))
			return errors.Is(err, os.ErrNotExist)
		})
		defer node.PinHistory()()
	}
	files, err := filepath.Glob(filepath.Join(c.configs[0].DataDir, replay.JournalDir, "*.bodies"))
	must(t, err)
	for _, path := range files {
		must(t, os.Truncate(path, 0))
	}
	c.rot(1, rotten[0])
	c.rot(2, rotten[1])

	c.wantScrub(0, lost, lost)
	if streams := strings.Count(c.log.String(), "n1: repaired a damaged body"); streams == 0 || streams > 3 {
		t.Errorf("%d bodies were repaired in %d batches", lost, streams)
	}
	c.wantScrub(0, 0, 0)
	c.lead(0)
	k.wantQueue(want...)
}

// isolate writes a stopped node's journal anew, with the entries from first to last
// in a segment of their own. It returns that file, and where each of them begins.
func (c *testCluster) isolate(i int, first, last uint64) (path string, offsets []int64) {
	c.t.Helper()
	dir := filepath.Join(c.configs[i].DataDir, replay.JournalDir)
	j, err := journal.Open(dir, journal.Options{})
	must(c.t, err)
	var log []journal.Record
	for entry, err := range j.Scan(1, j.LastIndex()) {
		must(c.t, err)
		log = append(log, entry.Record)
	}
	committed := j.Committed()
	must(c.t, errors.Join(j.Close(), os.RemoveAll(dir)))

	j, err = journal.Open(dir, journal.Options{SegmentBytes: 1})
	must(c.t, err)
	must(c.t, errors.Join(j.Append(log[:first-1]), j.Append(log[first-1:last]), j.Append(log[last:])))
	j.SetCommitted(committed)
	for entry, err := range j.Scan(first, last) {
		must(c.t, err)
		path, offsets = entry.File, append(offsets, entry.Offset)
	}
	must(c.t, j.Close())
	return path, offsets
}

// A start meets the damage at its newest checkpoint, where no repair can begin.
func TestACheckpointAmongLostEntriesDoesNotStopAStart(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"ruined headers", "the marker is gone too", "the peers have dropped the first"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			const victim = 2
			c := limitedCluster(t, 3)
			c.configs[victim].History = History{Forever: true}
			k := c.startWithBodies()
			j := c.nodes[victim].dir.journal()
			first := j.LastIndex()
			if fault == "the peers have dropped the first" {
				k.outgrow(0, 1)
			}
			k.churnOnce()
			c.settle()
			c.checkpoint()
			k.put("after the checkpoint")
			c.settle()
			last := j.LastIndex()
			c.lead((c.leader() + 1) % 3)
			k.put("in a later term")
			c.settle()
			c.stop(victim)

			path, offsets := c.isolate(victim, first, last)
			switch fault {
			case "ruined headers":
				for _, offset := range offsets {
					c.flip(path, offset)
					c.flip(path, offset+8)
				}
			case "the marker is gone too":
				must(t, os.Remove(filepath.Join(filepath.Dir(path), "marker")))
				fallthrough
			default:
				must(t, os.Remove(path))
			}
			c.start(victim)
			c.wantEqualStates()
			c.lead(victim)
			k.wantQueue(append(slices.Clone(rotten), "after the checkpoint", "in a later term")...)
		})
	}
}

// The journal lists only so much damage, and what the peers have dropped stays listed.
func TestRepairsGoOnBesideMuchDamageThatNoPeerCanRepair(t *testing.T) {
	t.Parallel()
	const lost = 70_000
	c := newCluster(t, 3)
	c.startWithBodies()
	c.stop(0)
	// No peer has entries of this term, as if they had been dropped.
	dir := filepath.Join(c.configs[0].DataDir, replay.JournalDir)
	j, err := journal.Open(dir, journal.Options{SegmentBytes: 1})
	must(t, err)
	run := make([]journal.Record, lost+1)
	for i := range run {
		run[i] = journal.Record{Index: j.LastIndex() + 1 + uint64(i), Term: j.LastTerm() + 100}
	}
	must(t, errors.Join(j.Append(run[:lost]), j.Append(run[lost:]), j.Close()))
	segments, err := filepath.Glob(filepath.Join(dir, "*.seg"))
	must(t, err)
	must(t, os.Truncate(segments[1], 100))
	c.rot(0, rotten[1])

	c.start(0)
	// This is seconds of work under the race detector, on cores that are shared.
	within(t, 6*patience, "the rotten entry is repaired", func() bool { return c.nodes[0].history().Repairs > 0 })
}

// Raft reads the entry that an append follows, unless it is the last.
func TestAFollowerGoesOnFromARottenEntryThatIsThePeersBase(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	strand := c.strandable()
	k := c.startWithBodies()
	k.attach() // now, for the checkpoint must be the last entry
	c.checkpoint()
	c.settle()
	victim := c.leader()
	base := c.nodes[victim].applier.checkpoints.list()[0]
	peers := []int{(victim + 1) % 3, (victim + 2) % 3}
	entry := strand(k, "never committed")
	if entry.Index != base.Index+1 {
		t.Fatalf("entry %d does not follow the checkpoint, %d", entry.Index, base.Index)
	}
	c.flip(entry.File, entry.Offset-2) // in the data of the one before

	for _, i := range peers {
		c.start(i)
	}
	c.settle()
	for _, i := range peers {
		c.nodes[i].keeper.changing.Lock()
		err := c.nodes[i].moveBase(t.Context(), base)
		c.nodes[i].keeper.changing.Unlock()
		must(t, err)
	}
	c.start(victim)
	c.wantEqualStates()
	k.wantQueue(rotten...)
}

func TestANodeAbstainsIfItCannotTellWhetherItHeldTheBase(t *testing.T) {
	j, err := journal.Open(t.TempDir(), journal.Options{CacheBytes: 1})
	must(t, err)
	defer j.Close()
	must(t, j.Append([]journal.Record{{Index: 1, Term: 1}, {Index: 2, Term: 1}, {Index: 3, Term: 1}}))
	for entry, err := range j.Scan(2, 2) {
		must(t, err)
		(&testCluster{t: t}).flip(entry.File, entry.Offset)
	}
	for base, want := range map[uint64]string{1: "", 2: damagedJournalReplaced, 9: ""} {
		if got := lostWith(j, base); got != want {
			t.Errorf("a base at %d leaves the doubt %q", base, got)
		}
	}
}
