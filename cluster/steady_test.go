package cluster

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/internal/chans"
)

// steadyTimeout outlasts a stall of a busy machine, and fits twice over in patience.
const steadyTimeout = 4 * time.Second

// steady makes the leader change only when the test stops, kills or replaces it. It
// comes before the first start, and is not for tests of Raft's timers or of who wins.
func (c *testCluster) steady() *testCluster {
	c.isSteady = true
	for i := range c.seams {
		c.seams[i].raftTimeout, c.seams[i].failoverStep = steadyTimeout, steadyTimeout
	}
	return c
}

func startSteadyThree(t *testing.T) *testCluster {
	c := newCluster(t, 3).steady()
	c.startAll()
	return c
}

// endColdStart has a node with the best log stand, to spare the wait for a slow
// timer. It does so once, since a second time could depose the winner.
func (c *testCluster) endColdStart() {
	nodes := c.running()
	if !c.cold || len(nodes) < max(2, majority(len(c.nodes))) || slices.ContainsFunc(nodes, func(n *Node) bool { return n.consensus.Load() == nil }) {
		return
	}
	c.cold = false
	if slices.ContainsFunc(nodes, func(n *Node) bool { return n.consensus.Load().State() != raft.Follower }) {
		return
	}
	nodes = slices.DeleteFunc(nodes, func(n *Node) bool { return n.dir.abstains() != "" })
	rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	best := slices.MaxFunc(nodes, func(a, b *Node) int {
		x, y := a.dir.journal(), b.dir.journal()
		return cmp.Or(cmp.Compare(x.LastTerm(), y.LastTerm()), cmp.Compare(x.LastIndex(), y.LastIndex()))
	}).consensus.Load()
	best.gate.stand(best.ctx)
}

// keepBeating gives a steady leader's heartbeats their usual pace, since they tell
// of commits. Raft sends one whenever its timeout is lowered.
func keepBeating(t *testing.T, n *Node) {
	for chans.Sleep(n.running, raftTimeout/10) {
		if r := n.consensus.Load(); r != nil && r.State() == raft.Leader {
			usual := r.ReloadableConfig()
			raised := usual
			raised.HeartbeatTimeout++
			raised.ElectionTimeout++
			if err := errors.Join(r.ReloadConfig(raised), r.ReloadConfig(usual)); err != nil {
				t.Error(err)
			}
		}
	}
}
