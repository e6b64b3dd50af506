package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/internal/journal"
	"raftmq/snapshot"
)

const (
	// repairTimeout is how long one peer has to give one entry or body.
	repairTimeout = 3 * time.Second
	// repairRun is how long the entries after a repaired one may keep its reader waiting.
	repairRun = 100 * time.Millisecond
)

// mender is the state of repairs.
type mender struct {
	one         sync.Mutex             // readers that meet the same damage fetch it once
	helper      atomic.Pointer[string] // the peer that helped last, and is asked first
	repairs     atomic.Int64
	baseDamaged atomic.Bool // the base's checkpoint awaits repair
}

// unrepaired is the failure to get something from any peer.
type unrepaired struct {
	causes   []string // one for each peer
	answered int      // how many of them said that they do not have it
}

func (u *unrepaired) Error() string {
	if len(u.causes) == 0 {
		return "a cluster of one has no peer to repair it from"
	}
	return "no peer can repair it (" + strings.Join(u.causes, "; ") + ")"
}

// final reports whether waiting for an absent peer would not help.
func (u *unrepaired) final() bool { return u.answered == len(u.causes) }

// repairers returns the other members, the last that helped first. Before Raft
// runs, those that the flags do not list are known from the newest checkpoint.
func (n *Node) repairers() (peers []Peer) {
	known := n.peers()
	if metas := n.applier.checkpoints.list(); len(metas) > 0 && len(n.roster()) == 0 {
		known = append(known, rosterOf(raft.DecodeConfiguration(metas[len(metas)-1].Configuration).Servers).peers()...)
	}
	for _, peer := range known {
		switch helper := n.mender.helper.Load(); {
		case peer.Name == n.config.Name, slices.ContainsFunc(peers, func(p Peer) bool { return p.Name == peer.Name }):
		case helper != nil && *helper == peer.Name:
			peers = slices.Insert(peers, 0, peer)
		default:
			peers = append(peers, peer)
		}
	}
	return peers
}

// fromPeers tries each other member until one helps. The error is an *unrepaired.
func (n *Node) fromPeers(try func(Peer) error) error {
	failure := new(unrepaired)
	for _, peer := range n.repairers() {
		err := try(peer)
		if err == nil {
			n.mender.helper.Store(&peer.Name)
			return nil
		}
		if errors.As(err, new(lacking)) {
			failure.answered++
		}
		failure.causes = append(failure.causes, peer.Name+": "+err.Error())
	}
	return failure
}

// fetch is fromPeers for something small.
func (n *Node) fetch(ctx context.Context, ask func(*storeConn) error) error {
	return n.fromPeers(func(peer Peer) error {
		ctx, cancel := context.WithTimeout(ctx, repairTimeout)
		defer cancel()
		s, err := n.dialStore(ctx, peer)
		if err != nil {
			return err
		}
		defer s.close()
		return ask(s)
	})
}

func (n *Node) repaired(what string, index uint64) {
	n.mender.repairs.Add(1)
	n.log.Warn("repaired a damaged "+what, "index", index)
}

func damageIn(err error) (*journal.CorruptError, bool) {
	return errors.AsType[*journal.CorruptError](err)
}

// mend repairs one piece of damage in the journal.
func (n *Node) mend(ctx context.Context, damage *journal.CorruptError) (err error) {
	switch {
	case damage.Extent != (journal.Extent{}):
		err = n.mendBodies(ctx, []journal.Extent{damage.Extent})
	case damage.Index != 0:
		err = n.mendEntry(ctx, damage.Index)
	default:
		err = errors.New("it is in no entry, so no peer has a copy")
	}
	if err != nil {
		return fmt.Errorf("%w, and %w", damage, err)
	}
	return nil
}

// mendEntry writes a peer's copy over an entry, or begins on the run that it was
// lost with. The journal takes a copy only if it fits the chain, so a peer's entry
// of another term does no harm.
func (n *Node) mendEntry(ctx context.Context, index uint64) error {
	n.mender.one.Lock()
	defer n.mender.one.Unlock()
	j := n.dir.journal()
	if index = j.RepairFrom(index); !j.Damaged(index) {
		return nil
	}
	return n.fetch(ctx, func(s *storeConn) error {
		// A file that was cut short has lost thousands in a row, so go on for a while.
		next, began := index, time.Now()
		var err error
		for more := true; more; more = err == nil && j.Damaged(next) && time.Since(began) < repairRun {
			var copied int
			copied, err = copyEntries(s, j, next)
			next += uint64(copied)
		}
		if next == index {
			return err
		}
		n.mender.repairs.Add(int64(next - index))
		n.log.Warn("repaired a damaged entry", "index", index, "and_the_next", next-index-1)
		return nil
	})
}

// copyEntries repairs as much of the damage that begins at an entry as one answer holds.
func copyEntries(s *storeConn, j *journal.Journal, first uint64) (int, error) {
	copies, err := s.entries(first, j.DamagedUpTo(first, first+entriesPerRequest-1))
	if err != nil {
		return 0, err
	}
	copied, err := j.Repair(copies...)
	if errors.Is(err, journal.ErrMismatch) {
		err = lacking(err.Error())
	}
	return copied, err
}

// mending runs a read of the journal, and once more if it met damage that a peer could repair.
func mending[T any](ctx context.Context, n *Node, read func(uint64) (T, error), index uint64) (T, error) {
	value, err := read(index)
	if damage, ok := damageIn(err); ok {
		if err = n.mend(ctx, damage); err == nil {
			return read(index)
		}
	}
	return value, err
}

func (n *Node) chainAt(ctx context.Context, index uint64) (journal.Hash, error) {
	return mending(ctx, n, n.dir.journal().Chain, index)
}

// fetchCheckpoint stores a peer's checkpoint at an index, or the base's of a peer
// that has dropped that entry, if it belongs to this journal.
func (n *Node) fetchCheckpoint(ctx context.Context, index uint64) (got uint64, err error) {
	checkpoints := n.applier.checkpoints
	defer checkpoints.refresh()
	err = n.fromPeers(func(peer Peer) error {
		s, err := n.dialStore(ctx, peer)
		if err != nil {
			return err
		}
		defer s.close()
		meta, err := s.checkpoint(index, false)
		if err != nil {
			return err
		}
		if chain, err := n.chainAt(ctx, meta.Index); err != nil || chain != meta.Chain {
			return lacking(fmt.Sprintf("its oldest checkpoint, at entry %d, is not of this journal", meta.Index))
		}
		got = meta.Index
		_, err = snapshot.Write(checkpoints.dir, meta, s.copyState)
		return err
	})
	return got, err
}

// mendCheckpoint replaces a damaged checkpoint that is not the base's, from a
// peer or by replay, or else drops it.
func (n *Node) mendCheckpoint(ctx context.Context, index uint64) error {
	checkpoints := n.applier.checkpoints
	if got, err := n.fetchCheckpoint(ctx, index); err != nil || got != index {
		meta, state, err := n.rebuildCheckpoint(ctx, index)
		if err == nil {
			_, err = snapshot.Write(checkpoints.dir, meta, state)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			n.log.Warn("dropping a damaged checkpoint", "index", index, "error", err)
			return checkpoints.remove(index)
		}
		checkpoints.refresh()
	}
	n.repaired("checkpoint", index)
	return nil
}

// mendBase restores the base's checkpoint, which no replay of this journal can
// rebuild. If no peer reaches back that far either, the entries up to the next
// checkpoint can never be replayed, and that one becomes the base.
func (n *Node) mendBase(ctx context.Context) error {
	k := &n.keeper
	k.changing.Lock()
	defer k.changing.Unlock()
	base := n.dir.journal().Base().Index
	n.mender.baseDamaged.Store(true)
	got, err := n.fetchCheckpoint(ctx, base)
	if err == nil && got == base {
		n.mender.baseDamaged.Store(false)
		n.repaired("checkpoint", base)
		return nil
	}
	if failure, ok := errors.AsType[*unrepaired](err); ok && !failure.final() {
		return err
	}
	metas := n.applier.checkpoints.list()
	next := slices.IndexFunc(metas, func(m snapshot.Meta) bool { return m.Index > base })
	if next < 0 || k.pins.Load() > 0 || n.config.History.Forever {
		return errors.Join(errors.New("no peer has it, and the base cannot move past it now"), err)
	}
	if err := n.moveBase(ctx, metas[next]); err != nil {
		return err
	}
	n.mender.repairs.Add(1)
	n.log.Warn("no peer has the damaged checkpoint that history began at, so it begins at the next", "was", base, "now", metas[next].Index)
	return nil
}
