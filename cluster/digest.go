package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"raftmq/fsm"
	"raftmq/internal/chans"
)

// compareInterval is how often a node asks whether there is a digest to compare.
const compareInterval = time.Second

// LiveDigest returns the digest of the state that this node serves from, and the
// entry that it has reached. Entries wait only while the state is frozen.
func (n *Node) LiveDigest() (index uint64, digest [sha256.Size]byte, err error) {
	var frozen fsm.Frozen
	n.applier.inspect(func(machine fsm.Machine) { index, frozen = n.applier.index.Load(), machine.Freeze() })
	hash := sha256.New()
	err = frozen.Encode(hash)
	return index, [sha256.Size]byte(hash.Sum(nil)), err
}

// compareDigests stops this node if its state is not the majority's. It asks
// the peers only until a majority has confirmed its newest checkpoint.
func (n *Node) compareDigests(ctx context.Context) {
	var confirmed, disputed uint64
	for ok := true; ok; ok = chans.Sleep(ctx, chans.UntilBeat(compareInterval)) {
		own := n.history().Checkpoints
		if len(own) == 0 || own[len(own)-1].Index == confirmed {
			continue
		}
		peers := n.pollPeers(ctx)
		for _, checkpoint := range own {
			same, others := peers.holders(checkpoint)
			quorum := n.quorum()
			for digest, names := range others {
				if len(names) >= quorum {
					slices.Sort(names)
					n.fail(fmt.Errorf("this node's state disagrees with the majority's, so it stops serving: at entry %d its digest is %s, but %s have %.64q. "+
						"Keep a copy of its data directory for diagnosis, then empty the directory and start the node again",
						checkpoint.Index, checkpoint.Digest, strings.Join(names, " and "), digest))
					return
				}
				if checkpoint.Index > disputed {
					disputed = checkpoint.Index
					n.log.Warn("a peer's state differs from this node's", "peer", names[0], "index", checkpoint.Index)
				}
			}
			if 1+same >= quorum {
				confirmed = checkpoint.Index
			}
		}
	}
}

// holders counts the peers that have the same digest at a checkpoint, and names
// those with another, by digest.
func (p poll) holders(own CheckpointDigest) (same int, others map[string][]string) {
	others = make(map[string][]string)
	for _, f := range p {
		for _, theirs := range f.report.Status.History.Checkpoints {
			if theirs == own {
				same++
			} else if theirs.Index == own.Index {
				others[theirs.Digest] = append(others[theirs.Digest], f.peer.Name)
			}
		}
	}
	return same, others
}

// heedCheckpointWishes lets each follower keep to its own history, although
// only the leader proposes checkpoints.
func (n *Node) heedCheckpointWishes(peers poll) {
	checkpoints, spacing := n.applier.checkpoints, n.config.History.checkpointSpacing()
	for _, f := range peers {
		if theirs := f.report.CheckpointSpacing; theirs > 0 && (spacing == 0 || theirs < spacing) {
			spacing = theirs
		}
		// One that lags has a checkpoint coming already.
		if f.report.WantsCheckpoint && f.report.Status.Applied >= checkpoints.newest() {
			n.applier.proposeCheckpoint()
		}
	}
	checkpoints.spacing.Store(spacing)
}
