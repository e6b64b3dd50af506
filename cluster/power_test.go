//go:build faults

package cluster

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"raftmq/internal/replay"
	"raftmq/internal/seam"
	"raftmq/internal/seam/control"
	"raftmq/snapshot"
)

// withControlFolder runs the test again in a process that has one, which must be
// so from its start. It returns the folder in that process, and "" in this.
func withControlFolder(t *testing.T) string {
	if folder := os.Getenv(control.Variable); folder != "" {
		return folder
	}
	t.Parallel()
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), control.Variable+"="+t.TempDir())
	if out, err := again.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return ""
}

// unsyncName leaves a checkpoint as a kill between its rename and the sync would.
func unsyncName(t *testing.T, dir string, index uint64) {
	path := snapshot.Path(dir, index)
	must(t, errors.Join(seam.Rename(path, path+".tmp"), seam.SyncDir(dir), seam.Rename(path+".tmp", path)))
}

func wantCheckpointAfterPowerCut(t *testing.T, folder, dir string, index uint64) {
	_, err := control.LosePower(folder, control.Drop, nil)
	must(t, err)
	if _, err := os.Stat(snapshot.Path(dir, index)); err != nil {
		t.Fatalf("the base's checkpoint is lost: %v", err)
	}
}

func TestPowerCutSparesTheCheckpointOfANewBase(t *testing.T) {
	folder := withControlFolder(t)
	if folder == "" {
		return
	}
	c := startCluster(t, 1)
	c.client("a", 0).define()
	n, checkpoints := c.nodes[0], c.nodes[0].applier.checkpoints
	n.applier.proposeCheckpoint()
	eventually(t, "there is a checkpoint", func() bool { return checkpoints.newest() > 0 })
	meta := checkpoints.list()[0]
	unsyncName(t, checkpoints.dir, meta.Index)
	n.keeper.changing.Lock()
	err := n.moveBase(t.Context(), meta)
	n.keeper.changing.Unlock()
	must(t, err)
	c.kill(0)
	wantCheckpointAfterPowerCut(t, folder, checkpoints.dir, meta.Index)
}

func TestPowerCutSparesTheCheckpointOfAResumedFetch(t *testing.T) {
	folder := withControlFolder(t)
	if folder == "" {
		return
	}
	c, _ := behindTheBase(t, []string{"kept"})
	leader := c.leader()
	defer c.nodes[leader].PinHistory()()
	config, err := c.configs[2].normalised()
	must(t, err)
	dir, err := openDataDir(config)
	must(t, err)
	fetcher := &Node{config: config, log: config.Logger, dir: dir}
	base, err := fetcher.fetchBase(t.Context(), config.Peers[leader], 0)
	must(t, err)
	staged := filepath.Join(config.DataDir, incomingDir, replay.CheckpointDir)
	unsyncName(t, staged, base.Index)
	_, err = fetcher.fetchBase(t.Context(), config.Peers[leader], 0)
	must(t, errors.Join(err, dir.close()))
	c.stopAll()
	wantCheckpointAfterPowerCut(t, folder, staged, base.Index)
}
