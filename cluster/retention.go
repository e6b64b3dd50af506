package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/chans"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/seam"
	"raftmq/snapshot"
)

const (
	// A busy node looks at its history often enough for a fast disk to stay near
	// a small limit. The base never passes what was applied at the last look.
	busyRetentionPause = 250 * time.Millisecond
	idleRetentionPause = time.Second
	// historySteps is about how many steps the base takes through one history.
	historySteps = 8
	// wishPause keeps checkpoints from using up what room a low disk has left.
	wishPause = 5 * time.Second
	// minCatchUpBytes is the least by which a size limit stretches for a follower.
	minCatchUpBytes = 256 << 20
	// firstCommandWithin bounds the search for the entry that dates a whole log.
	firstCommandWithin = 64
)

// keeper is retention's own state.
type keeper struct {
	changing sync.Mutex // held while anything is dropped from the disk
	pins     atomic.Int32
	since    atomic.Int64 // the wall time from which all entries are kept
	// keptBytes is the size of the bodies that a follower gets with the base.
	keptBytes atomic.Int64
	unfreed   bool // the base has moved, but not all the space before it is free; guarded by changing
}

// milestone is a checkpoint, as retention sees it.
type milestone struct {
	snapshot.Meta
	after int64 // the bytes of the entries that follow it
}

// retain keeps the history within its limit, until the context ends.
func (n *Node) retain(ctx context.Context, c *consensus) {
	var settled uint64
	var complaint string
	n.keeper.changing.Lock()
	n.keeper.unfreed = true // the last move may have been cut short by a crash
	n.keeper.changing.Unlock()
	for pause := busyRetentionPause; chans.Sleep(ctx, pause); {
		applied := n.applier.index.Load()
		// The applier asks only at an entry, and the last may have found one unfinished.
		if n.applier.checkpoints.wanted() || n.wantsCheckpoint() {
			n.applier.proposeCheckpoint()
		}
		if err := n.trim(ctx, c, settled); err == nil {
			complaint = ""
		} else if ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			n.log.Error("cannot drop old history", "error", err)
		}
		n.dateHistory()
		if pause = busyRetentionPause; applied == settled {
			pause = idleRetentionPause
		}
		settled = applied
	}
}

// wantsCheckpoint says whether this node needs one for another reason than the
// bytes logged. All but a repair need entries since the last, so an idle
// cluster comes to rest.
func (n *Node) wantsCheckpoint() bool {
	c, limit := n.applier.checkpoints, n.config.History
	switch {
	case c.unfinished.Load() > 0 || !c.rested(wishPause):
		return false
	case n.mender.baseDamaged.Load() && c.newest() <= n.dir.journal().Base().Index:
		return true
	case c.logged.Load() == 0:
		return false
	case limit.yields() && n.shortOfDisk():
		return true
	}
	waited := time.Duration(n.wall().UnixNano() - c.loggedSince.Load())
	return limit.age() > 0 && waited > limit.age()/(2*historySteps)
}

// trim moves the base forward if it should, and thins out the checkpoints.
func (n *Node) trim(ctx context.Context, c *consensus, settled uint64) error {
	k, j := &n.keeper, n.dir.journal()
	k.changing.Lock()
	defer k.changing.Unlock()
	if k.pins.Load() > 0 {
		return nil
	}
	checkpoints := n.applier.checkpoints
	if base, ok := checkpoints.find(j.Base().Index); ok && k.unfreed {
		// If it fails again, a later base may fare better.
		_ = n.moveBase(ctx, base)
	}
	var marks []milestone
	for _, meta := range checkpoints.list() {
		if meta.Index > j.Base().Index && meta.Index <= j.Committed() {
			marks = append(marks, milestone{meta, j.BytesAfter(meta.Index)})
		}
	}
	if len(marks) == 0 {
		return nil
	}

	limit, total := n.config.History, j.BytesAfter(j.Base().Index)
	short := limit.yields() && n.shortOfDisk()
	due := limit.base(marks, total, n.wall().UnixNano())
	chosen := due
	if short {
		chosen = max(chosen, 0) // a step at a time, for that may be enough
	} else if needed, ok := c.transport.neededByFollowers(); ok {
		allowed := limit.Bytes + max(limit.Bytes, minCatchUpBytes) + k.keptBytes.Load()
		if limit.Bytes == 0 || j.BytesAfter(max(needed, j.Base().Index)) <= allowed {
			settled = min(settled, needed)
		}
	}
	for chosen >= 0 && marks[chosen].Index > settled {
		chosen--
	}
	if chosen >= 0 {
		if err := n.moveBase(ctx, marks[chosen].Meta); err != nil {
			return err
		}
		if chosen > due {
			n.log.Warn("the disk is low, so history is dropped before it is 90 days old",
				"first_index", marks[chosen].Index+1, "since", time.Unix(0, marks[chosen].Wall).UTC())
		}
		return nil
	}

	var err error
	for _, index := range limit.surplus(marks, total) {
		err = errors.Join(err, checkpoints.remove(index))
	}
	return err
}

// base returns the position of the checkpoint that should be the base, or -1
// if the present base will do. total is the bytes that follow the present one.
func (h History) base(marks []milestone, total, now int64) int {
	if h.Bytes > 0 && total > h.Bytes {
		newest := len(marks) - 1
		if within := slices.IndexFunc(marks, func(m milestone) bool { return m.after <= h.Bytes }); within >= 0 && within < newest {
			return within
		}
		// A second checkpoint is worth some excess, but not as much again.
		if newest > 0 && marks[newest-1].after <= 2*h.Bytes || newest == 0 && total <= 2*h.Bytes {
			return newest - 1
		}
		return newest
	}
	chosen := -1
	for h.age() > 0 && chosen+1 < len(marks) && marks[chosen+1].Wall <= now-int64(h.age()) {
		chosen++
	}
	return chosen
}

// surplus picks the checkpoints that can go. Like snapshot.Thin it spaces them
// wider the older they are, but each must also serve as a base one day, so no
// gap grows past a step of the history. The first and the newest two stay.
func (h History) surplus(marks []milestone, total int64) (indexes []uint64) {
	kept, newest := marks[0], marks[len(marks)-1]
	for i := 1; i < len(marks)-2; i++ {
		next := marks[i+1]
		gap := kept.after - next.after
		small := gap <= max(total, h.Bytes)/historySteps && (h.age() == 0 || next.Wall-kept.Wall <= int64(h.age()/historySteps))
		if gap <= next.after-newest.after && (small || h.Forever) {
			indexes = append(indexes, marks[i].Index)
		} else {
			kept = marks[i]
		}
	}
	return indexes
}

// moveBase drops all before a checkpoint but the bodies that are still needed.
// The caller holds keeper.changing.
func (n *Node) moveBase(ctx context.Context, meta snapshot.Meta) error {
	j, checkpoints := n.dir.journal(), n.applier.checkpoints
	chain, err := n.chainAt(ctx, meta.Index)
	if err != nil {
		return err
	}
	if chain != meta.Chain {
		return errors.Join(fmt.Errorf("checkpoint %d is of another log, and is dropped", meta.Index), checkpoints.remove(meta.Index))
	}
	live, err := replay.LiveExtents(n.config.DataDir, meta.Index)
	if err != nil {
		if meta.Index == j.Base().Index {
			n.mender.baseDamaged.Store(true)
			return err
		}
		return errors.Join(err, n.mendCheckpoint(ctx, meta.Index))
	}
	var wall int64
	n.applier.inspect(func(m fsm.Machine) { wall = m.Wall() })
	if lent := n.applier.loans.upTo(meta.Index, wall); len(lent) > 0 {
		live = journal.SortExtents(append(live, lent...))
	}
	// A kill or a failed sync may have left the checkpoint's name unsynced.
	if err := seam.SyncDir(checkpoints.dir); err != nil {
		return err
	}
	err = j.SetBase(ctx, linkOf(meta), live)
	if j.Base().Index == meta.Index {
		n.keeper.unfreed = err != nil
		n.keeper.keptBytes.Store(lengthOf(live))
		n.mender.baseDamaged.Store(false)
		n.log.Debug("dropped old history", "first_index", meta.Index+1, "bodies_kept", len(live))
		err = errors.Join(err, checkpoints.dropBefore(meta.Index))
	}
	return err
}

func linkOf(meta snapshot.Meta) journal.Link {
	return journal.Link{Index: meta.Index, Term: meta.Term, Chain: meta.Chain}
}

func lengthOf(extents []journal.Extent) (bytes int64) {
	for _, extent := range extents {
		bytes += int64(extent.Length)
	}
	return bytes
}

// dateHistory finds the time of the base, or else of the first command.
func (n *Node) dateHistory() {
	j := n.dir.journal()
	if base := j.Base().Index; base > 0 {
		if meta, ok := n.applier.checkpoints.find(base); ok {
			n.keeper.since.Store(meta.Wall)
		}
		return
	}
	for index := uint64(1); n.keeper.since.Load() == 0 && index <= min(j.Committed(), firstCommandWithin); index++ {
		if record, err := j.Get(index); err == nil && record.Type == journal.TypeCommand {
			if entry, err := commands.DecodeEntry(index, record.Data); err == nil {
				n.keeper.since.Store(entry.Wall)
			}
		}
	}
}

func removeIfThere(path string) error {
	if err := seam.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
