package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"raftmq/internal/chans"
)

// Leadership is what a node knows about who leads.
type Leadership struct {
	// Cluster is the id of the node's cluster, once it is in one.
	Cluster string
	Term    uint64
	// Leader is a node's name. It is empty when none is known, when the leader
	// is known to be gone, and while this node is elected but not yet ready.
	Leader string
	// Self says that this node leads and is ready to Attach.
	Self bool
}

// Leadership returns who leads, and a channel that closes at the next change.
func (n *Node) Leadership() (Leadership, <-chan struct{}) {
	b := &n.leader
	b.mu.Lock()
	defer b.mu.Unlock()
	return Leadership{Cluster: n.dir.stable.identity().Cluster, Term: b.view.term, Leader: b.view.leader.name(), Self: b.self}, b.changed
}

// leaderBoard publishes the leader that clients can use.
type leaderBoard struct {
	mu      sync.Mutex
	view    view
	self    bool
	changed chan struct{}

	ledTerm   uint64 // the newest that had a leader
	elections atomic.Uint64
}

func (b *leaderBoard) post(v view, self bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if v.leader != "" && v.term > b.ledTerm {
		b.ledTerm = v.term
		b.elections.Add(1)
	}
	if b.view != v || b.self != self {
		b.view, b.self = v, self
		close(b.changed)
		b.changed = make(chan struct{})
	}
}

func (b *leaderBoard) withdraw(term uint64) { b.post(view{term: term}, false) }

func (b *leaderBoard) other() (memberID, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.view.leader, b.view.leader != "" && !b.self
}

// followLeadership gives the node one duty at a time, to suit Raft's view:
// leading, watching the leader, or finding out why there is none.
func (n *Node) followLeadership(ctx context.Context, c *consensus) {
	if members := c.roster(); len(members) > 1 && n.config.alone() {
		n.fail(fmt.Errorf("data directory %s: its cluster has %d members, so this node needs a peer port: give --peers", n.config.DataDir, len(members)))
	}
	for ctx.Err() == nil {
		v := c.view()
		dutyCtx, endDuty := context.WithCancel(ctx)
		var duty sync.WaitGroup
		duty.Go(func() {
			switch v.leader {
			case c.self:
				n.lead(dutyCtx, c, v.term)
			case "":
				n.leader.withdraw(v.term)
				n.explainNoLeader(dutyCtx)
			default:
				n.watchLeader(dutyCtx, c, v)
			}
		})
		// Terms that pass without a leader are all one wait.
		for now := v; ctx.Err() == nil && (now == v || now.leader == "" && v.leader == ""); now = c.view() {
			select {
			case <-c.changed:
			case <-ctx.Done():
			}
		}
		endDuty()
		duty.Wait()
	}
	n.leader.withdraw(c.CurrentTerm())
}

// explainNoLeader names the cause when an election takes long, and stops the
// node if it is the one in the wrong cluster.
func (n *Node) explainNoLeader(ctx context.Context) {
	self := n.dir.stable.identity()
	defer func() {
		if n.running.Err() == nil {
			n.setWaiting("")
		}
	}()
	for chans.Sleep(ctx, quietWait) {
		var obstacles []string
		strangers := make(map[string]int)
		for f := range n.survey(ctx, surveyTimeout) {
			if obstacle := f.obstacle(self); obstacle != "" {
				obstacles = append(obstacles, obstacle)
			}
			if f.inCluster(self) && f.report.Status.Role == roleLeader && !f.report.Members.has(self.ID) {
				n.fail(fmt.Errorf("this node has been removed from cluster %s; to add it again, start it on an empty data directory", self.Cluster))
			}
			if theirs := f.report.Identity; theirs.formed() && !f.inCluster(self) {
				if strangers[theirs.Cluster]++; strangers[theirs.Cluster] >= n.quorum() {
					n.fail(fmt.Errorf("data directory %s: it belongs to cluster %s, but a majority of the peers belong to another cluster, %q",
						n.config.DataDir, self.Cluster, theirs.Cluster))
				}
			}
		}
		slices.Sort(obstacles)
		reason := "waiting for an election"
		if len(obstacles) > 0 {
			reason = fmt.Sprintf("waiting for a quorum of %d of the %d nodes: %s",
				n.quorum(), n.voterCount(), strings.Join(obstacles, "; "))
		}
		if ctx.Err() == nil && n.setWaiting(reason) {
			n.log.Warn("there is no leader; " + reason)
		}
	}
}
