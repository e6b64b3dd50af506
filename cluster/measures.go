package cluster

import (
	"slices"
	"sync"
	"time"
)

// latencyBounds reach from a fast disk's sync to the stall that ends a leadership.
var latencyBounds = [...]float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5}

// Latencies is a histogram, since the node started.
type Latencies struct {
	// Counts has, for each of the Bounds in seconds, how many took no longer.
	Bounds  []float64
	Counts  []uint64
	Total   uint64
	Seconds float64
}

// stopwatch gathers Latencies. A nil one gathers nothing.
type stopwatch struct {
	mu     sync.Mutex
	counts [len(latencyBounds) + 1]uint64
	sum    time.Duration
}

func (s *stopwatch) observe(took time.Duration) {
	if s == nil {
		return
	}
	bucket, _ := slices.BinarySearch(latencyBounds[:], took.Seconds())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[bucket]++
	s.sum += took
}

func (s *stopwatch) read() Latencies {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := Latencies{Bounds: slices.Clone(latencyBounds[:]), Seconds: s.sum.Seconds()}
	for _, count := range s.counts {
		l.Total += count
		l.Counts = append(l.Counts, l.Total)
	}
	l.Counts = l.Counts[:len(l.Bounds)]
	return l
}

// timedProposal records how long an entry took to be committed and applied.
type timedProposal struct {
	proposal
	began time.Time
	watch *stopwatch
}

func (p timedProposal) Error() error {
	err := p.proposal.Error()
	if err == nil {
		p.watch.observe(time.Since(p.began))
	}
	return err
}

// Measures is what a node knows of itself.
type Measures struct {
	MemberStatus
	// Leader is as in Leadership.
	Leader string
	// Elections counts the terms in which this node has known a leader, since it started.
	Elections uint64
	// Commit is from proposing an entry to having applied it, so only a leader adds
	// to it. Sync is the sync of an append to the journal.
	Commit, Sync Latencies
}

// Measures asks no other node, and waits for no entry.
func (n *Node) Measures() Measures {
	r := n.report()
	return Measures{MemberStatus: r.Status, Leader: r.Leader, Elections: n.leader.elections.Load(), Commit: n.commits.read(), Sync: n.config.syncs.read()}
}

// Alive reports whether the node has neither failed nor stopped.
func (n *Node) Alive() bool { return n.running.Err() == nil }

// Ready reports whether a client that comes now can be served: the node has a state
// to judge its login by, knows a leader, and is not stopping.
func (n *Node) Ready() bool {
	leadership, _ := n.Leadership()
	return leadership.Leader != "" && n.serving.Err() == nil && len(*n.applier.queueManagers.Load()) > 0
}
