package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"raftmq/internal/chans"
)

// clockTolerance is how far apart two sound clocks may be, network delay included.
const clockTolerance = int64(time.Second)

// agreedWall returns the time that a majority of the members agree on, if they
// do. The first reading is this node's own, which is preferred. Times are Unix
// nanoseconds, all of the same moment.
func agreedWall(readings []int64, members int) (wall int64, ok bool) {
	sorted, quorum := slices.Sorted(slices.Values(readings)), majority(members)
	for i := 0; i+quorum <= len(sorted); i++ {
		low, high := sorted[i], sorted[i+quorum-1]
		if high-low > clockTolerance {
			continue
		}
		if own := readings[0]; low <= own && own <= high {
			return own, true
		}
		if !ok {
			wall, ok = sorted[i+(quorum-1)/2], true
		}
	}
	return wall, ok
}

// chooseWall picks the wall time for a new leader. Without a majority it takes
// the earliest reading that is not before the last stamp: an earlier one is
// known to be wrong, and a later one could expire messages early.
func chooseWall(readings []int64, members int, lastStamp int64) int64 {
	if wall, ok := agreedWall(readings, members); ok {
		return wall
	}
	for _, reading := range slices.Sorted(slices.Values(readings)) {
		// The clock that made the stamp may have been a little ahead.
		if reading >= lastStamp-clockTolerance {
			return max(reading, lastStamp)
		}
	}
	return lastStamp
}

// moment is the two times of an entry.
type moment struct{ wall, clock int64 }

// guessed reports whether no majority agreed on the wall time. The log records
// that as an odd number of nanoseconds.
func (m moment) guessed() bool { return m.wall%2 != 0 }

// resumeAt gives the times at which a new leader starts. The state clock
// advances by the wall time that has passed, and never goes back. A guess may
// have been far behind, so the time since one does not count.
func (last moment) resumeAt(wall int64) moment {
	if last.wall == 0 {
		return moment{wall, wall}
	}
	if last.guessed() {
		return moment{wall, last.clock}
	}
	return moment{wall, last.clock + max(0, wall-last.wall)}
}

// leaderClock stamps entries. Both of its times run on the monotonic clock, so
// a step of the machine's wall clock moves neither.
type leaderClock struct {
	began time.Time

	mu     sync.Mutex
	origin moment // at began
	last   moment
	guess  bool // no majority has agreed on the wall time yet
}

func newLeaderClock(last moment, readings []int64, members int) *leaderClock {
	began := time.Now()
	_, agreed := agreedWall(readings, members)
	return &leaderClock{began: began, origin: last.resumeAt(chooseWall(readings, members, last.wall)), last: last, guess: !agreed}
}

// until is how long the state clock takes to reach a time.
func (c *leaderClock) until(clock int64) time.Duration {
	return time.Duration(clock-c.origin.clock) - time.Since(c.began)
}

// stamp gives the times of the next entry. The state clock always advances.
func (c *leaderClock) stamp() moment {
	c.mu.Lock()
	defer c.mu.Unlock()
	passed := int64(time.Since(c.began))
	now := moment{c.origin.wall + passed, max(c.origin.clock+passed, c.last.clock+1)}
	// The record stays in order across small corrections, but not large ones:
	// those put right a stamp that was wrong.
	if now.wall < c.last.wall && c.last.wall-now.wall <= clockTolerance {
		now.wall = c.last.wall
	}
	if now.guessed() != c.guess {
		now.wall++
	}
	c.last = now
	return now
}

// setWall corrects the wall time to the majority's, and leaves the state clock
// alone. It reports whether that ends a guess.
func (c *leaderClock) setWall(wall int64) (wasGuess bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.origin.wall = wall - int64(time.Since(c.began))
	wasGuess, c.guess = c.guess, false
	return wasGuess
}

// poll is the reports of some of the other members.
type poll []finding

// readings gives each member's wall time as of now, this node's first. It
// leaves out an answer that was so long on its way that it would seem wrong.
func (p poll) readings(own time.Time) []int64 {
	readings := []int64{own.UnixNano()}
	for _, f := range p {
		if int64(f.received.Sub(f.asked)) <= clockTolerance {
			readings = append(readings, f.report.Wall+int64(time.Since(f.received)))
		}
	}
	return readings
}

// pollClocks returns as soon as a majority agrees on the time, so a dead peer
// costs nothing. Otherwise it hears everyone out, and at least a majority, lest
// this node's clock be trusted alone. It returns early if the context ends.
func (n *Node) pollClocks(ctx context.Context) poll {
	self := n.dir.stable.identity()
	for {
		var p poll
		for f := range n.survey(ctx, surveyTimeout) {
			if f.inCluster(self) {
				p = append(p, f)
				if _, ok := agreedWall(p.readings(n.wall()), n.voterCount()); ok {
					return p
				}
			}
		}
		if len(p.readings(n.wall())) >= n.quorum() || !chans.Sleep(ctx, failoverStep) {
			return p
		}
	}
}
