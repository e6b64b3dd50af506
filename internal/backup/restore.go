package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"raftmq/cluster"
	"raftmq/internal/audit"
)

// RestoreOptions say what to restore, and as which node.
type RestoreOptions struct {
	Archive string
	// At is the last moment to include, as audit takes it.
	At      string
	DataDir string
	Name    string
	Peers   []cluster.Peer
}

// Restore fills an empty data directory from an archive, replays all of it as a
// check, and makes it the only voter of a new cluster, whose id it returns. After
// an error in the copy or the check the directory is empty again, and after a crash
// in them no node will start on it. An error from cluster.Reform leaves the copy.
func Restore(ctx context.Context, opts RestoreOptions, progress func(Progress)) (_ Summary, clusterID string, err error) {
	if name, err := firstOccupant(opts.DataDir); err != nil {
		return Summary{}, "", err
	} else if name != "" {
		return Summary{}, "", fmt.Errorf("%s holds %q, and a restore replaces nothing: name an empty folder", opts.DataDir, name)
	}
	if err := cluster.CheckPeers(opts.Name, opts.Peers); err != nil {
		return Summary{}, "", err
	}
	j, err := openHistory(opts.Archive)
	if err != nil {
		return Summary{}, "", err
	}
	defer j.Close()
	// After a crash, a node's committed mark may stop short of what it acknowledged.
	if _, err := readLabel(opts.Archive); errors.Is(err, fs.ErrNotExist) {
		return Summary{}, "", fmt.Errorf("%s is no archive (%w); to go on from a node's own directory with all that it holds, use `raftmq members recover`", opts.Archive, err)
	} else if err != nil {
		return Summary{}, "", err
	}
	index, err := audit.IndexAt(ctx, opts.Archive, cmp.Or(opts.At, "now"))
	if err != nil {
		return Summary{}, "", err
	}
	s := sender{dataDir: opts.Archive, journal: j, head: min(index, j.LastIndex())}
	source := func(ctx context.Context, request Request, w io.Writer) error { return s.send(ctx, request, w) }

	a, err := lockArchive(opts.DataDir)
	if err != nil {
		return Summary{}, "", err
	}
	summary, err := a.fill(ctx, source, progress)
	if err != nil {
		err = errors.Join(err, a.clear())
	}
	if err = errors.Join(err, os.RemoveAll(a.path(labelFile)), a.close()); err != nil {
		return Summary{}, "", err
	}
	clusterID, err = cluster.Reform(opts.DataDir, opts.Name, opts.Peers)
	return summary, clusterID, err
}

func (a *archive) fill(ctx context.Context, source Source, progress func(Progress)) (Summary, error) {
	copied, err := a.fetch(ctx, source, progress)
	if err != nil {
		return Summary{}, err
	}
	summary, err := a.summarise(ctx, copied)
	if err := errors.Join(err, a.closeFiles()); err != nil {
		return Summary{}, err
	}
	_, err = audit.Verify(ctx, a.dir)
	return summary, err
}
