package cluster

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/internal/chans"
)

const (
	// failoverPoll is the pause between looks at something that takes a
	// millisecond or two.
	failoverPoll = time.Millisecond
	// failoverStep is ample for an election. Each survivor stands one step after
	// the one ranked above it, and waits no longer for a straggler.
	failoverStep = 50 * time.Millisecond
)

// watchLeader keeps a socket open to the leader. When the leader's process dies
// its kernel closes the socket and refuses the next, long before a timer would
// fire. Silence proves nothing, and is left to Raft's timers.
func (n *Node) watchLeader(ctx context.Context, c *consensus, v view) {
	n.sawLeader(v.term)
	n.leader.post(v, false)
	n.log.Info("following", "leader", v.leader.name(), "term", v.term)
	var lost, settled bool
	for pause := failoverPoll; ctx.Err() == nil; pause = min(2*pause, raftTimeout) {
		conn, _, err := n.dial(ctx, hello{Kind: watchStream, To: v.leader, Term: v.term})
		var refused refusal
		switch {
		case err == nil:
			n.lostTerm.Store(0)
			n.leader.post(v, false)
			opened := time.Now()
			awaitClose(ctx, conn)
			if time.Since(opened) > pause {
				pause = failoverPoll / 2
				continue
			}
		case errors.Is(err, syscall.ECONNREFUSED) || errors.As(err, &refused):
			n.leader.withdraw(v.term)
			n.declareLost(ctx, v)
			if !lost {
				lost = true
				n.log.Info("the leader is gone", "leader", v.leader.name(), "term", v.term)
			}
			settled = settled || n.succeed(ctx, c, v)
		}
		chans.Sleep(ctx, pause)
	}
}

// declareLost first lets Raft store what the leader had sent, so that every
// survivor ranks the same logs.
func (n *Node) declareLost(ctx context.Context, v view) {
	for began := time.Now(); n.port.countRaftStreams(v.leader, 0) > 0 && time.Since(began) < n.seams.failoverStep; {
		if !chans.Sleep(ctx, failoverPoll) {
			return
		}
	}
	n.lostTerm.Store(v.term)
}

// succeed stands for election, in its turn, if a majority finds the leader gone.
// It reports whether this node has done its part for that leader.
func (n *Node) succeed(ctx context.Context, c *consensus, v view) bool {
	if !c.votes() || n.dir.abstains() != "" {
		return true
	}
	t, step := n.pollSurvivors(ctx, v), n.seams.failoverStep
	for began := time.Now(); !t.superseded && (t.agreed < n.quorum() || t.undecided > 0) && time.Since(began) < step; {
		if !chans.Sleep(ctx, failoverPoll+time.Since(began)/4) {
			return true
		}
		t = n.pollSurvivors(ctx, v)
	}
	if t.superseded || t.agreed < n.quorum() {
		return t.superseded
	}
	// A second candidate would split the vote with one that is merely slow.
	if t.rank > 0 && (!chans.Sleep(ctx, time.Duration(t.rank)*step) || n.pollSurvivors(ctx, v).superseded) {
		return true
	}
	// Raft obeys blindly, so look once more at the last moment.
	if c.view() == v && c.State() == raft.Follower {
		c.gate.stand(ctx)
	}
	return true
}

func (n *Node) pollSurvivors(ctx context.Context, v view) tally {
	own := n.report()
	var others []report
	for f := range n.survey(ctx, n.seams.failoverStep) {
		if f.inCluster(own.Identity) && f.report.Identity.ID != v.leader {
			others = append(others, f.report)
		}
	}
	return countSurvivors(v.term, own, others)
}

// tally is what the voters think of the leader of one term.
type tally struct {
	agreed     int  // find it gone, this node included
	undecided  int  // do not, so far
	rank       int  // of those agreed, how many should stand before this node
	superseded bool // an election has begun already
}

func countSurvivors(term uint64, own report, others []report) tally {
	t := tally{agreed: 1}
	for _, other := range others {
		switch {
		case other.Status.Term > term, other.LostTerm == term && other.Status.Role == roleCandidate:
			t.superseded = true
		case other.Abstains || other.NonVoter:
		case other.LostTerm != term:
			t.undecided++
		default:
			t.agreed++
			if cmp.Or(
				cmp.Compare(other.LastTerm, own.LastTerm),
				cmp.Compare(other.Status.LastIndex, own.Status.LastIndex),
				strings.Compare(own.Status.Name, other.Status.Name),
			) > 0 {
				t.rank++
			}
		}
	}
	return t
}
