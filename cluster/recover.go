package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"raftmq/internal/chans"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
)

// Peers that start at the same time are found at once; absent ones are asked
// for less often, since each try begins with a replay.
const (
	firstRecoveryPause = 20 * time.Millisecond
	lastRecoveryPause  = 2 * time.Second
)

// recoverState rebuilds the state from the disk, and checks the entries after it,
// because Raft panics at one that it cannot read when it starts.
func (n *Node) recoverState() (*replay.State, error) {
	j := n.dir.journal()
	state, err := replay.Recover(n.config.DataDir, j, n.log)
	if err != nil {
		return nil, err
	}
	for _, err := range j.Scan(max(j.Base().Index+1, min(state.Index+1, j.LastIndex())), j.LastIndex()) {
		if err != nil {
			return nil, err
		}
	}
	return state, nil
}

// mendable reports whether an error of recoverState is one that peers can cure.
func mendable(err error) bool {
	_, corrupt := damageIn(err)
	return corrupt || errors.As(err, new(*replay.DamagedCheckpoint))
}

// recoverWithPeers is recoverState that repairs what is in its way, and waits for
// the peers that it needs. Raft is not running; the peer port is.
func (n *Node) recoverWithPeers(ctx context.Context) (*replay.State, error) {
	defer n.setTask("")
	var complaint string
	for pause := firstRecoveryPause; ctx.Err() == nil; {
		state, cause := n.recoverState()
		if !mendable(cause) {
			return state, cause
		}
		repairs := n.mender.repairs.Load()
		err := n.clearWay(ctx, cause)
		if failure, ok := errors.AsType[*unrepaired](err); ok && len(failure.causes) == 0 {
			return nil, err
		}
		if err != nil {
			task := "it cannot start until it has repaired its data: " + err.Error()
			if n.setTask(task); task != complaint && pause > firstRecoveryPause<<3 {
				complaint = task
				n.log.Error(task)
			}
		}
		if n.mender.repairs.Load() == repairs {
			chans.Sleep(ctx, pause)
			pause = min(2*pause, lastRecoveryPause)
		}
	}
	return nil, ctx.Err()
}

// clearWay deals with the damage that stopped a recovery.
func (n *Node) clearWay(ctx context.Context, cause error) error {
	j := n.dir.journal()
	var err error
	needed := j.Base().Index
	if damage, ok := damageIn(cause); ok {
		// All of it now, and not one replay for each.
		for index := damage.Index; index != 0 && index <= j.LastIndex() && ctx.Err() == nil; index++ {
			_, _ = j.Get(index) // what it finds is in Damage
		}
		n.mendKnown(ctx)
		err = n.mend(ctx, damage)
		// A checkpoint's entry may lie amid lost ones, and the peers were asked for the first.
		needed = j.RepairFrom(damage.Index)
	} else if _, err = n.fetchCheckpoint(ctx, needed); err == nil {
		n.repaired("checkpoint", needed)
	} else {
		err = fmt.Errorf("%w, and %w", cause, err)
	}

	failure, ok := errors.AsType[*unrepaired](err)
	switch {
	case !ok || failure.answered == 0:
		return err
	case needed > j.Committed():
		if failure.answered < majority(len(failure.causes)+1) && !failure.final() {
			return err
		}
		// If the entry counts, a leader has it and will send it again.
		n.log.Warn("no peer has a damaged entry that is not known to be committed; cutting the journal there", "index", needed)
		if err := n.dir.stable.update(func(b *ballot) { b.Doubt = "its journal was cut at a damaged entry" }); err != nil {
			return err
		}
		return j.TruncateFrom(needed)
	}
	// A peer that has dropped the entry has a base beyond it. If this journal reaches
	// that far it is kept, since its later entries may be the only copy left.
	newest := n.applier.checkpoints.newest()
	if got, err := n.fetchCheckpoint(ctx, needed); err == nil && got > newest {
		n.mender.repairs.Add(1)
		n.log.Warn("starting from a peer's checkpoint, past damage that no peer can repair", "damage", needed, "checkpoint", got)
		return nil
	}
	var base journal.Link
	if n.fromPeers(func(peer Peer) (err error) {
		base, err = n.fetchBase(ctx, peer, needed)
		return err
	}) != nil {
		return err
	}
	if err := n.swapIn(base, damagedJournalReplaced); err != nil {
		n.fail(fmt.Errorf("installing the base: %w", err))
		return err
	}
	return nil
}

// mendKnown tries to repair all the damage that the journal has found, and
// returns what is left. A repair can make its neighbour's possible.
func (n *Node) mendKnown(ctx context.Context) (left []error) {
	for repairs := int64(-1); repairs != n.mender.repairs.Load(); {
		repairs, left = n.mender.repairs.Load(), nil
		var bodies []*journal.CorruptError
		for _, damage := range n.dir.journal().Damage() {
			if damage.Extent != (journal.Extent{}) {
				bodies = append(bodies, damage)
			} else if n.dir.journal().Stranded(damage.Index) {
				left = append(left, fmt.Errorf("%w, and it waits for the repair of the entry before it", damage))
			} else if err := n.mend(ctx, damage); err != nil {
				left = append(left, err)
			}
			if ctx.Err() != nil {
				return left
			}
		}
		left = append(left, n.mendKeptBodies(ctx, bodies)...)
	}
	return left
}
