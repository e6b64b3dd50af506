package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/internal/chans"
)

// AddMember adds an empty node that is running at that address, and lists a
// member among its own peers. It joins without a vote, and gets one once it has
// caught up. Adding a member that is there already does nothing.
func (n *Node) AddMember(ctx context.Context, peer Peer) error {
	if err := errors.Join(checkName(peer.Name), checkAddress(peer)); err != nil {
		return err
	}
	return n.askLeader(ctx, change{Kind: addMember, Peer: peer})
}

// RemoveMember removes a member, which need not be running. It refuses if those
// that are left would have no quorum. The removed node stops, and says why.
func (n *Node) RemoveMember(ctx context.Context, name string) error {
	c := n.consensus.Load()
	return n.askLeader(ctx, change{Kind: removeMember, Peer: Peer{Name: name}, WasMember: c != nil && len(c.roster().named(name)) > 0})
}

// TransferLeadership returns once the named member leads. With no name the
// leader picks the follower that is furthest along.
func (n *Node) TransferLeadership(ctx context.Context, name string) error {
	before, _ := n.Leadership()
	ctx, cancel := context.WithTimeout(ctx, changePatience)
	defer cancel()
	for {
		if err := n.askLeader(ctx, change{Kind: transferLead, Peer: Peer{Name: name}}); err != nil {
			return err
		}
		for began := time.Now(); time.Since(began) < changeTimeout && chans.Sleep(ctx, failoverPoll*5); {
			if now, _ := n.Leadership(); now.Leader != "" && (now.Leader == name || name == "" && now.Leader != before.Leader) {
				return nil
			}
		}
	}
}

// reconfigure waits for a change of Raft's configuration. Each is safe to ask for
// again, so any doubt is an invitation to.
func reconfigure(ctx context.Context, future raft.Future) error {
	if await(ctx, future) != nil {
		return ErrNoLeader
	}
	return nil
}

func (n *Node) add(ctx context.Context, c *consensus, peer Peer) error {
	members, known := c.roster(), n.address(peer.Name)
	switch {
	case n.config.alone():
		return fmt.Errorf("%s has no peer port: restart it with --peers %s=HOST:PORT", n.config.Name, n.config.Name)
	case known != "" && known != peer.Address:
		return fmt.Errorf("%s already has the address %s, as a member or in the leader's --peers", peer.Name, known)
	case len(members.named(peer.Name)) > 0:
		return nil
	case len(members) >= maxMembers:
		return fmt.Errorf("a cluster has %d members at most", maxMembers)
	}
	// A refusal is final, so a node that is merely slow gets all the time there is.
	switch f := n.ask(ctx, peer, changeTimeout); {
	case f.err != nil && n.serving.Err() != nil:
		return ErrNoLeader
	case f.err != nil:
		return fmt.Errorf("start the node first: %s", f.obstacle(identity{}))
	case f.report.Identity.formed():
		return fmt.Errorf("%s has been in a cluster already: start it on an empty data directory, with --peers that list a member too", peer.Name)
	default:
		if err := n.publishOwnAddress(ctx, c); err != nil {
			return err
		}
		return n.admit(ctx, c, member{ID: f.report.Identity.ID, Address: peer.Address})
	}
}

func (n *Node) admit(ctx context.Context, c *consensus, m member) error {
	n.log.Info("adding a member, without a vote until it has caught up", "member", m.ID, "address", m.Address)
	return reconfigure(ctx, c.AddNonvoter(raft.ServerID(m.ID), m.raftAddress(), 0, 0))
}

// publishOwnAddress records the leader's peer port, which a cluster of one may
// not have had when it formed.
func (n *Node) publishOwnAddress(ctx context.Context, c *consensus) error {
	self, _ := c.roster().find(c.self)
	if address := n.config.address(n.config.Name); self.Address != address {
		self.Address = address
		return reconfigure(ctx, c.AddVoter(raft.ServerID(c.self), self.raftAddress(), 0, 0))
	}
	return nil
}

func (n *Node) remove(ctx context.Context, c *consensus, asked change) error {
	members, name := c.roster(), asked.Peer.Name
	leaving := members.named(name)
	staying := slices.DeleteFunc(members.voters(), func(m member) bool { return m.ID.name() == name })
	switch {
	case len(leaving) == 0 && asked.WasMember && asked.Again:
		return reconfigure(ctx, c.Barrier(0)) // the roster shows a change before it is committed
	case len(leaving) == 0:
		return fmt.Errorf("%.64q is not a member", name)
	case len(staying) == 0:
		return fmt.Errorf("%s is the only voter", name)
	}
	if able := n.countAble(ctx, staying); able < majority(len(staying)) {
		if n.serving.Err() != nil {
			return ErrNoLeader
		}
		return fmt.Errorf("without %s there would be %d voters, of which only %d are up: that is no quorum", name, len(staying), able)
	}
	if name == n.config.Name {
		if err := n.transfer(ctx, c, ""); err != nil {
			return err
		}
		return ErrNoLeader // the next leader removes this one
	}
	for _, m := range leaving {
		if err := n.dismiss(ctx, c, m); err != nil {
			return err
		}
	}
	return nil
}

// countAble counts those voters that are up and can vote, until they are a majority.
// So a slow one can be waited for, and a silent one that is not needed costs nothing.
func (n *Node) countAble(ctx context.Context, voters roster) (able int) {
	count := func(r report) {
		if voters.has(r.Identity.ID) && !r.Abstains {
			able++
		}
	}
	own := n.report()
	count(own)
	for findings := n.survey(ctx, changeTimeout); able < majority(len(voters)); {
		f, more := <-findings
		if !more {
			break
		}
		if f.inCluster(own.Identity) {
			count(f.report)
		}
	}
	return able
}

func (n *Node) dismiss(ctx context.Context, c *consensus, m member) error {
	n.log.Info("removing a member", "member", m.ID)
	return reconfigure(ctx, c.RemoveServer(raft.ServerID(m.ID), 0, 0))
}

func (n *Node) transfer(ctx context.Context, c *consensus, name string) error {
	if name == n.config.Name {
		return nil
	}
	candidates := slices.DeleteFunc(slices.Clone(c.members()), func(s raft.Server) bool {
		return memberID(s.ID) == c.self || name != "" && memberID(s.ID).name() != name
	})
	term := c.CurrentTerm()
	// In this order, or a first answer that came between the two would count for neither.
	early := c.transport.awaitsVoter(term, candidates)
	successor, ok := c.transport.bestFollower(term, candidates)
	switch {
	case len(candidates) == 0 && name != "":
		return fmt.Errorf("%.64q is not a member", name)
	case !ok && early:
		return ErrNoLeader
	case !ok && name == "":
		return errors.New("no other voter is up to take over")
	case !ok:
		return fmt.Errorf("%s cannot take over: it is down, is behind, or does not vote yet", name)
	}
	n.log.Info("handing leadership over", "to", memberID(successor.ID).name())
	return reconfigure(ctx, c.LeadershipTransferToServer(successor.ID, successor.Address))
}

// pollPeers returns the reports of the members that answer as members.
func (n *Node) pollPeers(ctx context.Context) (peers poll) {
	self := n.dir.stable.identity()
	for f := range n.survey(ctx, surveyTimeout) {
		if f.inCluster(self) {
			peers = append(peers, f)
		}
	}
	return peers
}
