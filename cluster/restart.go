package cluster

import (
	"context"
	"time"

	"raftmq/commands"
	"raftmq/internal/chans"
)

// witnessTimeout is how long a node has to say that it stayed up. It is generous,
// since a busy one that is taken for down costs messages.
const witnessTimeout = 2 * time.Second

func (n *Node) sawLeader(term uint64) { n.firstTerm.CompareAndSwap(0, term) }

// recordRestart tells the state machine if the whole cluster has been down.
// That drops messages, so one node that remembers another leader prevents it.
func (n *Node) recordRestart(ctx context.Context, c *consensus, term uint64, clock *leaderClock) error {
	if n.firstTerm.Load() != 0 {
		return nil
	}
	for {
		fresh, witnessed := n.countFresh(ctx, term)
		switch {
		case witnessed:
			return nil
		case ctx.Err() != nil:
			return ctx.Err() // a witness may have been cut short
		case fresh >= n.quorum():
			n.log.Info("the whole cluster has restarted")
			return proposeAlone(ctx, c, term, clock, &commands.Restarted{})
		}
		chans.Sleep(ctx, failoverStep)
	}
}

// countFresh counts the nodes, this one included, that have seen no leader but
// the term's since they started. It hears everyone out, unless one has.
func (n *Node) countFresh(ctx context.Context, term uint64) (fresh int, witnessed bool) {
	self := n.dir.stable.identity()
	fresh = 1
	for f := range n.survey(ctx, witnessTimeout) {
		if !f.inCluster(self) {
			continue
		}
		if first := f.report.FirstTerm; first != 0 && first != term {
			return fresh, true
		}
		if !f.report.NonVoter {
			fresh++
		}
	}
	return fresh, false
}
