package cluster

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/audit"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

// newerState has the next rules version, and a counter that came with it.
var newerState = []byte{1, 5, 0x82, 1, fsm.Rules + 1, 127, 1, 255, 0}

func (c *testCluster) rewriteCheckpoint(i int, meta snapshot.Meta, state []byte) {
	c.t.Helper()
	_, err := snapshot.Write(c.checkpointDir(i), meta, func(w io.Writer) error {
		_, err := w.Write(state)
		return err
	})
	must(c.t, err)
}

// rebase makes a new checkpoint the base of every running node.
func (c *testCluster) rebase() (base snapshot.Meta) {
	c.t.Helper()
	c.checkpoint()
	c.settle()
	for _, node := range c.nodes {
		if node != nil {
			base, _ = node.applier.checkpoints.find(node.applier.checkpoints.newest())
			node.keeper.changing.Lock()
			err := node.moveBase(c.t.Context(), base)
			node.keeper.changing.Unlock()
			must(c.t, err)
		}
	}
	return base
}

func TestASoundBaseThatIsNotUnderstoodStopsAStart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.startWithBodies()
	base := c.rebase()
	c.stop(0)
	for cause, state := range map[string][]byte{
		"upgrade it":        newerState,
		"unknown field 127": {1, 5, 0x82, 1, fsm.Rules, 127, 1, 255, 0},
		"item 1 of":         {200, 1, 0x80, 255, 0},
	} {
		c.rewriteCheckpoint(0, base, state)
		_, err := Start(c.configs[0])
		if wantError(t, err, cause); mendable(err) {
			t.Errorf("peers would be asked to cure %v", err)
		}
	}
}

func TestAPeersBaseOfNewerRulesStopsTheNode(t *testing.T) {
	t.Parallel()
	for _, need := range []string{"it is behind", "its own is lost"} {
		t.Run(need, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3)
			k := c.startWithBodies()
			victim := (c.leader() + 1) % 3
			if need == "it is behind" {
				c.stop(victim)
				k.put("missed")
			}
			base := c.rebase()
			if need == "its own is lost" {
				c.stop(victim)
				must(t, os.RemoveAll(c.checkpointDir(victim)))
			}
			c.rewriteCheckpoint((victim+1)%3, base, newerState)
			c.rewriteCheckpoint((victim+2)%3, base, newerState)
			c.start(victim)
			select {
			case err := <-c.nodes[victim].Failed():
				wantError(t, err, "upgrade it")
			case <-time.After(patience):
				t.Fatal("the node goes on trying")
			}
		})
	}
}

func TestReformDropsCheckpointsOfEntriesThatAreLost(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	k := c.startWithBodies()
	c.checkpoint()
	c.stop(0)
	dataDir, older := c.configs[0].DataDir, filepath.Join(t.TempDir(), "older")
	dir := filepath.Join(dataDir, replay.JournalDir)
	must(t, os.CopyFS(older, os.DirFS(dir)))
	c.start(0)
	k.put("lost")
	c.checkpoint()
	lost := c.nodes[0].applier.checkpoints.newest()
	c.stop(0)
	must(t, os.RemoveAll(dir))
	must(t, os.Rename(older, dir))

	_, err := Reform(dataDir, c.configs[0].Name, nil)
	must(t, err)
	c.start(0)
	for k = c.client("b", 0); k.node.dir.journal().Committed() <= lost; {
		k.put("new")
	}
	c.stop(0)
	if report, err := audit.Verify(t.Context(), dataDir); err != nil || report.Checkpoints != 1 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestASegmentDeletedUnderARunningNodeIsRefilled(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	k := c.startWithBodies()
	j := k.node.dir.journal()
	last := j.LastIndex()
	get := commands.Get{Handle: k.open()}
	k.do(&get, "")
	second := k.do(&get, "").Messages[0].Extents[0]
	c.checkpoint()
	c.settle()
	victim := (c.leader() + 1) % 3
	c.stop(victim)
	path, _ := c.isolate(victim, last-2, last)
	c.start(victim) // from the checkpoint, so without reading that file
	c.settle()

	must(t, os.Remove(path))
	if body, err := c.nodes[victim].ReadBody(second); string(body) != rotten[1] {
		t.Fatalf("got %q, %v", body, err)
	}
	c.nodes[victim].mendKnown(t.Context())
	if status := c.nodes[victim].history(); status.Repairs != 3 || status.Damaged != 0 {
		t.Errorf("got %+v", status)
	}
	c.wantScrub(victim, 0, 0)
}
