package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/internal/chans"
)

// tendInterval is how often a leader looks at members that need something.
const tendInterval = 200 * time.Millisecond

// tend is the leader's care of its members: it replaces one that was wiped, gives
// a vote to one that has caught up, and learns who is short of room. While all is
// well it asks nobody.
func (n *Node) tend(ctx context.Context, c *consensus) {
	defer n.peerPressure.Store(nil)
	n.checkListedPeers(ctx, c.roster())
	for news, committed := true, c.CommitIndex(); ; {
		if news || n.peerPressure.Load() != nil || c.needsTending() {
			// Under load nobody has the very last entry, so the mark is a pass old.
			mark := committed
			committed = c.CommitIndex()
			n.tendOnce(ctx, c, mark)
		} else {
			committed = c.CommitIndex()
		}
		select {
		case <-time.After(chans.UntilBeat(tendInterval)):
			news = false
		case <-n.news:
			news = true
		case <-ctx.Done():
			return
		}
	}
}

// checkListedPeers looks at those in the flags that are not members. If they are
// another cluster that has this node's name, it was given the wrong directory.
func (n *Node) checkListedPeers(ctx context.Context, members roster) {
	self := n.dir.stable.identity()
	for _, peer := range n.config.Peers {
		if len(members.named(peer.Name)) > 0 {
			continue
		}
		f := n.ask(ctx, peer, surveyTimeout)
		if theirs := f.report.Identity; !f.inCluster(self) && len(members) == 1 && len(f.report.Members.named(n.config.Name)) > 0 {
			n.fail(fmt.Errorf("data directory %s: it is a cluster of one, but its peer %s belongs to another cluster, %q",
				n.config.DataDir, peer.Name, theirs.Cluster))
			return
		}
		n.log.Warn("a node in --peers is not a member, and holds no copy; `raftmq members add` adds it", "peer", peer.Name)
	}
}

func (c *consensus) needsTending() bool {
	members := c.roster()
	c.transport.mu.Lock()
	defer c.transport.mu.Unlock()
	return slices.ContainsFunc(members, func(m member) bool {
		f := c.transport.followers[raft.ServerID(m.ID)]
		return !m.Voter || f != nil && f.down
	})
}

func (n *Node) tendOnce(ctx context.Context, c *consensus, caughtUpAt uint64) {
	var findings []finding
	var pressure *string
	for f := range n.survey(ctx, surveyTimeout) {
		if findings = append(findings, f); f.inCluster(n.dir.stable.identity()) && f.report.Status.Pressure != "" {
			pressure = &f.report.Status.Pressure
		}
	}
	n.peerPressure.Store(pressure)

	n.changing.Lock()
	defer n.changing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	for _, f := range findings {
		// A step that fails is found wanting again at the next pass.
		if f.err == nil && n.tendMember(ctx, c, f, caughtUpAt) != nil {
			return
		}
	}
}

// tendMember takes the next step for the node that answers at a member's address.
// A wiped node's new id is added before its old one is removed, so that a leader
// which dies between the two leaves its successor all that it needs.
func (n *Node) tendMember(ctx context.Context, c *consensus, f finding, caughtUpAt uint64) error {
	theirs, namesakes := f.report.Identity, c.roster().named(f.peer.Name)
	m, isMember := namesakes.find(theirs.ID)
	switch {
	case len(namesakes) == 0:
		return nil // it has just been removed
	case !isMember && !theirs.formed():
		n.log.Warn("a member has come back with an empty data directory, and joins as a new one", "name", f.peer.Name)
		return n.admit(ctx, c, member{ID: theirs.ID, Address: f.peer.Address})
	case !isMember:
		return nil
	case len(namesakes) > 1:
		return n.dismiss(ctx, c, namesakes[slices.IndexFunc(namesakes, func(other member) bool { return other != m })])
	case !m.Voter && f.inCluster(n.dir.stable.identity()) && !f.report.Abstains && f.report.Status.Applied >= caughtUpAt:
		n.log.Info("a member has caught up, and gets its vote", "member", m.ID)
		return reconfigure(ctx, c.AddVoter(raft.ServerID(m.ID), m.raftAddress(), 0, 0))
	}
	return nil
}
