package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/seam"
	"raftmq/snapshot"
)

// Format is the version of an archive's layout. Its journal and checkpoints have their own.
const Format = 1

const (
	lockFile = "lock"
	// labelFile marks a folder as an archive. A node refuses to start on a
	// folder that has it, so an archive is never run, and so changed, by mistake.
	labelFile = "backup.json"
	// stagingDir holds the base's bodies until all have come.
	stagingDir = "journal.partial"
)

// harmless names do not keep a folder from counting as empty.
var harmless = []string{lockFile, labelFile + ".tmp", "lost+found", ".DS_Store"}

type label struct {
	Format int `json:"format"`
	// Cluster only words a refusal. It is the chain that decides.
	Cluster string `json:"cluster_id"`
}

func readLabel(dir string) (l label, err error) {
	path := filepath.Join(dir, labelFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return l, err
	}
	if err := json.Unmarshal(text, &l); err != nil {
		return l, fmt.Errorf("%s: %w", path, err)
	}
	if l.Format > Format {
		return l, fmt.Errorf("%s has format %d, which needs a newer raftmq", path, l.Format)
	}
	return l, nil
}

// archive is a locked folder that takes backups.
type archive struct {
	dir     string
	lock    *flock.Flock
	label   label
	journal *journal.Journal // nil until the archive has its base, or needs none
	install *journal.Install // while the base is being fetched
}

func (a *archive) path(name string) string { return filepath.Join(a.dir, name) }

// firstOccupant returns a name in dir, or "" if it is empty or absent.
func firstOccupant(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, entry := range entries {
		if !slices.Contains(harmless, entry.Name()) {
			return entry.Name(), nil
		}
	}
	return "", nil
}

func lockArchive(dir string) (*archive, error) {
	a := &archive{dir: dir}
	if _, err := os.Stat(a.path(labelFile)); err != nil {
		if name, err := firstOccupant(dir); err != nil {
			return nil, err
		} else if name != "" {
			return nil, fmt.Errorf("%s is neither empty nor an archive: it holds %q, and no %s; name a new folder", dir, name, labelFile)
		}
	}
	if err := seam.MakeDir(dir, 0o700); err != nil {
		return nil, err
	}
	a.lock = flock.New(a.path(lockFile))
	if locked, err := a.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("%s cannot be locked: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("%s is locked: another backup or restore is writing to it", dir)
	}
	return a, nil
}

// open finds out what the archive has.
func (a *archive) open() (request Request, err error) {
	a.label, err = readLabel(a.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return request, a.relabel("")
	} else if err != nil {
		return request, err
	}
	metas, _ := snapshot.List(checkpointDir(a.dir)) // one that cannot be read is not counted on
	if _, err := os.Stat(a.path(replay.JournalDir)); errors.Is(err, fs.ErrNotExist) {
		return a.resume(metas), nil
	}
	if err := a.openJournal(); err != nil {
		return request, err
	}
	if damage := a.journal.Damage(); len(damage) > 0 {
		return request, fmt.Errorf("the archive is damaged, so begin a new one in another folder: %w", damage[0])
	}
	if len(metas) > 0 {
		request.Checkpoint = metas[len(metas)-1].Index
	}
	request.End, err = linkAt(a.journal, a.journal.LastIndex())
	return request, err
}

// resume takes up a base that was being fetched. If that fails it is fetched afresh.
func (a *archive) resume(metas []snapshot.Meta) Request {
	if len(metas) != 1 {
		return Request{}
	}
	base := journal.Link{Index: metas[0].Index, Term: metas[0].Term, Chain: metas[0].Chain}
	live, err := a.stage(base)
	if err != nil {
		return Request{}
	}
	if missing := a.install.Missing(); len(missing) > 0 {
		return Request{Staged: base, Bodies: slices.Index(live, missing[0])}
	}
	return Request{Staged: base, Bodies: len(live)}
}

// stage prepares for the bodies of a base whose checkpoint is here, and lists them.
func (a *archive) stage(base journal.Link) (live []journal.Extent, err error) {
	if live, err = replay.LiveExtents(a.dir, base.Index); err == nil {
		a.install, err = journal.NewInstall(a.path(stagingDir), base, live, journal.Options{})
	}
	return live, err
}

// adopt makes the staged base the archive's journal.
func (a *archive) adopt() error {
	if err := errors.Join(a.install.Finish(), a.closeFiles()); err != nil {
		return err
	}
	if err := os.Rename(a.path(stagingDir), a.path(replay.JournalDir)); err != nil {
		return err
	}
	return a.openJournal()
}

func (a *archive) openJournal() (err error) {
	if a.journal, err = journal.Open(a.path(replay.JournalDir), journal.Options{}); err != nil {
		return err
	}
	return seam.SyncDir(a.dir)
}

// clear drops all but the label and the lock.
func (a *archive) clear() error {
	return errors.Join(a.closeFiles(), os.RemoveAll(checkpointDir(a.dir)),
		os.RemoveAll(a.path(stagingDir)), os.RemoveAll(a.path(replay.JournalDir)))
}

func (a *archive) relabel(clusterID string) error {
	a.label = label{Format: Format, Cluster: clusterID}
	temp, err := os.OpenFile(a.path(labelFile+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(temp).Encode(a.label), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), a.path(labelFile)); err != nil {
		return err
	}
	return seam.SyncDir(a.dir)
}

func (a *archive) closeFiles() (err error) {
	if a.install != nil {
		err = a.install.Close()
	}
	if a.journal != nil {
		err = errors.Join(err, a.journal.Close())
	}
	a.install, a.journal = nil, nil
	return err
}

func (a *archive) close() error { return errors.Join(a.closeFiles(), a.lock.Close()) }
