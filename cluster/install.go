package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"raftmq/internal/chans"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/seam"
	"raftmq/snapshot"
)

const (
	// incomingDir is where a base is gathered, laid out like a data directory.
	incomingDir = "incoming"
	// installedDir is what one rename makes of it. From then on it is the truth,
	// and a restart finishes moving its folders into place.
	installedDir = "installed"

	// installPause is the wait before a failed fetch is resumed.
	installPause = time.Second
	// incomingCheck is how often a node looks for a fetch that it no longer needs.
	incomingCheck = time.Minute
	// progressInterval is how often a long fetch is logged.
	progressInterval = 5 * time.Second
)

const damagedJournalReplaced = "its damaged journal was replaced"

// holds reports whether a journal has a committed entry, or has dropped it.
func holds(j *journal.Journal, index, term uint64) bool {
	stored, err := j.Term(index)
	return err == nil && stored == term || index <= j.Base().Index
}

// awaitBase fetches the base whenever a leader finds this node behind it, and
// returns it once that is done. Raft runs meanwhile, so the node still answers
// heartbeats and votes, with the log that it has.
func (n *Node) awaitBase(ctx context.Context, g *gate) (base journal.Link, ok bool) {
	var complaint string
	for {
		select {
		case <-ctx.Done():
			return base, false
		case <-time.After(incomingCheck):
			metas, _ := snapshot.List(filepath.Join(n.config.DataDir, incomingDir, replay.CheckpointDir))
			if len(metas) == 0 || metas[0].Index <= n.dir.journal().Committed() {
				n.dropIncoming() // it has caught up some other way
			}
		case leader := <-g.behind:
			leader.Address = cmp.Or(n.config.address(leader.Name), leader.Address)
			base, err := n.fetchBase(ctx, leader, 0)
			if g.fetchFails.Store(err != nil); err == nil || ctx.Err() != nil {
				return base, err == nil
			}
			if err.Error() != complaint {
				complaint = err.Error()
				n.log.Warn("cannot fetch the base; trying again", "from", leader.Name, "error", err)
			}
			n.setTask(fmt.Sprintf("it is behind the history that %s keeps, and cannot fetch the base: %v", leader.Name, err))
			chans.Sleep(ctx, installPause)
			n.setTask("")
		}
	}
}

// fetchBase gathers a peer's base and its bodies in incomingDir, if the base is
// at atLeast or later. It goes on from what an earlier call left for the same base.
func (n *Node) fetchBase(ctx context.Context, peer Peer, atLeast uint64) (journal.Link, error) {
	s, err := n.dialStore(ctx, peer)
	if err != nil {
		return journal.Link{}, err
	}
	defer s.close()
	meta, err := s.checkpoint(0, true)
	if err != nil {
		return journal.Link{}, err
	} else if meta.Index < atLeast {
		return journal.Link{}, lacking(fmt.Sprintf("its base, entry %d, is too old", meta.Index))
	}
	task := fmt.Sprintf("it is behind the history that %s keeps, and is fetching the state at entry %d", peer.Name, meta.Index)
	n.setTask(task)
	n.log.Info("this node is behind the history that its peer keeps; fetching the base", "from", peer.Name, "index", meta.Index)

	incoming := filepath.Join(n.config.DataDir, incomingDir)
	if err := stageCheckpoint(s, incoming, meta); err != nil {
		return journal.Link{}, err
	}
	var live []journal.Extent
	var install *journal.Install
	// To resume is to read all that is staged, which can take many minutes.
	err = s.keepAlive(func() (err error) {
		if live, err = replay.LiveExtents(incoming, meta.Index); err == nil {
			install, err = journal.NewInstall(filepath.Join(incoming, replay.JournalDir), linkOf(meta), live, journal.Options{Logger: n.log.Named("journal")})
		}
		return err
	})
	if errors.Is(err, replay.ErrNotUnderstood) {
		n.fail(fmt.Errorf("the base of %s: %w", peer.Name, err))
	}
	if err != nil {
		return journal.Link{}, err
	}
	missing := install.Missing()
	done, logged := len(live)-len(missing), time.Now()
	err = s.bodies(missing, true, func(e journal.Extent, body []byte, lacked error) error {
		if lacked != nil {
			return lacked
		}
		if done++; done%bodiesPerRequest == 0 {
			n.setTask(fmt.Sprintf("%s: %d of %d bodies", task, done, len(live)))
			if time.Since(logged) > progressInterval {
				logged = time.Now()
				n.log.Info("fetching the base's bodies", "done", done, "of", len(live))
			}
		}
		return install.Put(e, body)
	})
	if err == nil {
		err = s.keepAlive(install.Finish) // the stream pins the entries after the base
	}
	if err = errors.Join(err, install.Close()); err == nil {
		n.keeper.keptBytes.Store(lengthOf(live))
		n.log.Info("fetched the base", "index", meta.Index, "bodies", len(live), "resumed_at", len(live)-len(missing))
	}
	return linkOf(meta), err
}

// stageCheckpoint stores the base's checkpoint, and clears away another base's files.
func stageCheckpoint(s *storeConn, incoming string, meta snapshot.Meta) error {
	dir := filepath.Join(incoming, replay.CheckpointDir)
	if staged, err := snapshot.Read(dir, meta.Index, func(io.Reader) error { return nil }); err == nil && staged.Digest == meta.Digest {
		// A kill or a failed sync may have left its name unsynced.
		return errors.Join(s.copyState(io.Discard), seam.SyncDir(dir))
	}
	if err := seam.RemoveAll(incoming); err != nil {
		return err
	}
	written, err := snapshot.Write(dir, meta, s.copyState)
	if err == nil && written.Digest != meta.Digest {
		err = fmt.Errorf("checkpoint %d does not match its digest", meta.Index)
	}
	return err
}

// swapIn replaces the journal and the checkpoints with a fetched base. Raft must
// be stopped. The identity, the term and the vote stay. With a doubt, the node
// abstains until it has caught up.
func (n *Node) swapIn(base journal.Link, doubt string) error {
	n.keeper.changing.Lock()
	defer n.keeper.changing.Unlock()
	path, old := n.config.DataDir, n.dir.journal()
	doubt = cmp.Or(lostWith(old, base.Index), doubt)
	if err := n.dir.stable.update(func(b *ballot) {
		b.Term = max(b.Term, base.Term)
		if doubt != "" {
			b.Doubt = doubt
		}
	}); err != nil {
		return err
	}
	incoming := filepath.Join(path, incomingDir)
	if err := seam.SyncDir(incoming); err != nil {
		return err
	}
	if err := old.Close(); err != nil {
		n.log.Debug("closing the journal that is replaced", "error", err)
	}
	if err := seam.Rename(incoming, filepath.Join(path, installedDir)); err != nil {
		return err
	}
	if err := n.dir.openJournal(n.config); err != nil {
		return err
	}
	n.applier.loans.forget()
	n.mender.baseDamaged.Store(false)
	n.log.Info("installed the base", "index", base.Index)
	return nil
}

// lostWith says why a journal that a base replaces may take entries with it that a
// leader counts on, or "" if it cannot.
func lostWith(old *journal.Journal, base uint64) string {
	if _, missing := old.Missing(); missing {
		return "its journal lost entries that it had synced"
	}
	// Nothing shows that the entries after it do not follow that very base.
	if _, err := old.Term(base); errors.As(err, new(*journal.CorruptError)) {
		return damagedJournalReplaced
	}
	return ""
}

// finishInstall moves the folders of installedDir into place, if it is there.
// It can be cut short at any step and run again.
func finishInstall(path string) error {
	installed := filepath.Join(path, installedDir)
	folders, err := os.ReadDir(installed)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := seam.SyncDir(path); err != nil {
		return err
	}
	for _, folder := range folders {
		target := filepath.Join(path, folder.Name())
		if err := seam.RemoveAll(target); err != nil {
			return err
		}
		if err := seam.Rename(filepath.Join(installed, folder.Name()), target); err != nil {
			return err
		}
	}
	return errors.Join(seam.Remove(installed), seam.SyncDir(path))
}

// openJournal opens the journal, after finishing an install that was under way.
func (d *dataDir) openJournal(config Config) error {
	if err := finishInstall(config.DataDir); err != nil {
		return fmt.Errorf("moving a fetched base into place: %w", err)
	}
	j, err := journal.Open(filepath.Join(config.DataDir, replay.JournalDir), journal.Options{Logger: config.Logger.Named("journal"), Synced: config.syncs.observe})
	if err == nil {
		d.log.Store(j)
	}
	return err
}

// journal returns the present journal. An install replaces it, and closes the old one.
func (d *dataDir) journal() *journal.Journal { return d.log.Load() }

// dropIncoming removes a part of a base that is no longer needed.
func (n *Node) dropIncoming() {
	if err := seam.RemoveAll(filepath.Join(n.config.DataDir, incomingDir)); err != nil {
		n.log.Warn("cannot remove a base that was partly fetched", "error", err)
	}
}

// setTask records, for status, the work that keeps this node from following.
func (n *Node) setTask(task string) { n.task.Store(&task) }
