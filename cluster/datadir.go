package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/gofrs/flock"

	"raftmq/internal/bindings"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/seam"
)

const (
	lockFile   = "lock"
	stableFile = "raft.db"
)

// ownFiles may be in a data directory. The file system makes the last two.
var ownFiles = []string{lockFile, stableFile, stableFile + renewedSuffix, replay.JournalDir, replay.CheckpointDir, incomingDir, installedDir, bindings.File, "lost+found", ".DS_Store"}

var errOwnerless = errors.New("it has a journal, but " + stableFile + " does not say whose: that file was lost or replaced, and this node's votes with it")

// dataDir is a locked data directory that belongs to this node.
type dataDir struct {
	lock   *flock.Flock
	stable *stableStore
	log    atomic.Pointer[journal.Journal]
}

func openDataDir(config Config) (*dataDir, error) {
	d := new(dataDir)
	if err := d.open(config); err != nil {
		if _, corrupt := damageIn(err); corrupt || errors.Is(err, errBoltDamaged) || errors.Is(err, errOwnerless) {
			err = fmt.Errorf("%w. Empty the directory, and the node rejoins its cluster; a backup is for `raftmq restore`", err)
		}
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", config.DataDir, err), d.close())
	}
	return d, nil
}

func (d *dataDir) open(config Config) error {
	if err := d.lockAndOpen(config); err != nil {
		return err
	}
	if err := d.claim(config); err != nil {
		return err
	}
	return d.reconcile(config)
}

func (d *dataDir) lockAndOpen(config Config) (err error) {
	path := config.DataDir
	if err := seam.MakeDir(path, 0o700); err != nil {
		return err
	}
	if err := refuseForeignFiles(path); err != nil {
		return err
	}
	d.lock = flock.New(filepath.Join(path, lockFile))
	if locked, err := d.lock.TryLock(); err != nil {
		return fmt.Errorf("cannot be locked: %w", err)
	} else if !locked {
		return errors.New("it is locked: another node is running on it")
	}
	if d.stable, err = openStableStore(filepath.Join(path, stableFile)); err != nil {
		return fmt.Errorf("%s: %w", stableFile, err)
	}
	// Bolt syncs its file, but not its name.
	if err := seam.SyncDir(path); err != nil {
		return err
	}
	if err := checkOwner(d.stable.identity(), config); err != nil {
		return err
	}
	return d.openJournal(config)
}

func refuseForeignFiles(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !slices.Contains(ownFiles, entry.Name()) {
			return fmt.Errorf("it holds %q, which is not raftmq's: use an empty directory, or the one this node had before", entry.Name())
		}
	}
	return nil
}

func checkOwner(self identity, config Config) error {
	if self.ID != "" && self.ID.name() != config.Name {
		return fmt.Errorf("it belongs to node %s, not to %s", self.ID.name(), config.Name)
	}
	return nil
}

// claim gives an empty directory its identity.
func (d *dataDir) claim(config Config) error {
	self := d.stable.identity()
	if !self.formed() && d.journal().LastIndex() > 0 {
		return errOwnerless
	}
	if self.ID != "" {
		return nil
	}
	return d.stable.setIdentity(identity{ID: newMemberID(config.Name)})
}

// reconcile compares Bolt with the journal, since each shows when the other
// has lost a write.
func (d *dataDir) reconcile(config Config) error {
	b := d.stable.ballot()
	synced, missing := d.journal().Missing()
	journalGone := b.Term > 0 && d.journal().LastIndex() == 0
	switch {
	case config.alone() && missing:
		return fmt.Errorf("its journal ends at entry %d but was synced up to %d, and a cluster of one has no peer to get the rest from",
			d.journal().LastIndex(), synced)
	case config.alone() && journalGone:
		return errors.New("its journal is gone, and a cluster of one has no peer to get it from")
	case journalGone:
		b.Doubt = "its journal is gone"
	case d.journal().LastIndex() > 1 && d.journal().LastTerm() > b.Term: // entry 1 is written before its term
		config.Logger.Warn("the journal has a newer term than "+stableFile+", which has lost a write",
			"journal_term", d.journal().LastTerm(), "stored_term", b.Term)
		b.Term, b.VoteTerm, b.Candidate = d.journal().LastTerm(), d.journal().LastTerm(), forgottenCandidate
		if !config.alone() {
			b.Doubt = stableFile + " has lost a write"
		}
	}
	return d.stable.update(func(stored *ballot) { *stored = b })
}

// abstains says why this node may neither vote nor stand, or "" if it may. A
// vote from a node that has forgotten entries could elect a leader without them.
func (d *dataDir) abstains() string {
	cause := d.stable.ballot().Doubt
	if synced, missing := d.journal().Missing(); missing {
		cause = fmt.Sprintf("its journal lacks entries up to %d that it had synced", synced)
	}
	if cause == "" {
		return ""
	}
	return cause + ", so it does not vote until it has caught up with a leader"
}

// caughtUp records that a leader has given back all that this node forgot.
func (d *dataDir) caughtUp() error {
	d.journal().ClearMissing()
	return d.stable.update(func(b *ballot) { b.Doubt = "" })
}

func (d *dataDir) close() error {
	var errs []error
	if d.journal() != nil {
		errs = append(errs, d.journal().Close())
	}
	if d.stable != nil {
		errs = append(errs, d.stable.close())
	}
	if d.lock != nil {
		errs = append(errs, d.lock.Close())
	}
	return errors.Join(errs...)
}
