package projections

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"raftmq/fsm"
)

const (
	// Step is how often Record is to be called.
	Step = 5 * time.Second
	// maxSteps makes a history a quarter of an hour long.
	maxSteps = 180
	// maxChanges is how many queues a step remembers: the busiest. With maxSteps it
	// bounds all histories at about 7 MB.
	maxChanges = 1000

	// A census is used again until restFactor times its cost has passed, so that however
	// many ask, they hold the state machine up for 2% of the time at most.
	restFactor = 50
	maxRest    = 30 * time.Second
)

// Statistics samples a state machine for all who watch it. While no entry is applied
// it reads nothing but the index. It is safe for concurrent use.
type Statistics struct {
	inspect Inspect

	mu           sync.Mutex
	census       *Census
	taken        time.Time // when the census was last known to be true
	older, newer mark      // the last two that were recorded
	steps        []step    // replaced, never changed
}

// mark is the counts at one time, by the id of a queue or queue manager. An object that
// it lacks had none.
type mark struct {
	time   time.Time
	index  uint64
	counts map[uint64]counts
}

type counts struct {
	puts, gets, skipped uint64
	depth               int
}

// step is what changed between two marks.
type step struct {
	time    time.Time
	changes []change // by id
	partial bool     // some queues that changed are left out
}

type change struct {
	id                 uint64
	putRate, getRate   float32
	depth, depthBefore int
}

// NewStatistics reads nothing yet.
func NewStatistics(inspect Inspect) *Statistics { return &Statistics{inspect: inspect} }

// Sample is a census with the past that gives it rates. It never changes.
type Sample struct {
	*Census
	// Time is when the census was true.
	Time time.Time

	older, newer mark
	steps        []step
}

// Sample returns the present, or on a busy node with very many objects, the recent past.
func (s *Statistics) Sample(now time.Time) *Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh(now)
	return &Sample{Census: s.census, Time: s.taken, older: s.older, newer: s.newer, steps: s.steps}
}

func (s *Statistics) refresh(now time.Time) {
	var index uint64
	s.inspect(func(m fsm.Machine) { index = m.Index() })
	switch {
	case s.census != nil && s.census.index == index:
		s.taken = now
	case s.census == nil || now.Sub(s.taken) >= min(restFactor*s.census.cost, maxRest):
		s.census, s.taken = takeCensus(s.inspect), now
	}
}

// Record adds a step to every history.
func (s *Statistics) Record(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refresh(now); len(s.census.QMgrs) == 0 || s.taken.Sub(s.newer.time) < Step/2 {
		return
	}
	next := mark{time: s.taken, index: s.census.index, counts: s.newer.counts}
	if next.index != s.newer.index {
		next.counts = s.census.counts()
	}
	if s.newer.counts == nil {
		s.older, s.newer = next, next
		return
	}
	kept := s.steps[max(len(s.steps)+1-maxSteps, 0):]
	s.steps = append(slices.Clip(kept), s.census.stepBetween(s.newer, next))
	s.older, s.newer = s.newer, next
}

func countsOf(q *fsm.QueueStat) counts { return counts{q.Puts, q.Gets, q.Skipped, q.Depth} }

func (qm *QMgr) counts() counts { return counts{qm.Puts, qm.Gets, qm.Skipped, qm.Depth} }

func (c *Census) counts() map[uint64]counts {
	all := map[uint64]counts{}
	for _, qm := range c.QMgrs {
		all[qm.ID] = qm.counts()
		for i := range qm.Queues {
			if q := &qm.Queues[i]; q.Puts > 0 {
				all[q.ID] = countsOf(q)
			}
		}
	}
	return all
}

func (c *Census) stepBetween(from, to mark) step {
	s := step{time: to.time}
	if from.index == to.index {
		return s
	}
	changeOf := func(id uint64) change {
		rates := to.counts[id].since(from.counts[id], to.time.Sub(from.time))
		return change{id, float32(rates.Put), float32(rates.Get), to.counts[id].depth, from.counts[id].depth}
	}
	var changes []change
	for id, now := range to.counts {
		if now != from.counts[id] {
			changes = append(changes, changeOf(id))
		}
	}
	if s.partial = len(changes) > maxChanges; s.partial {
		slices.SortFunc(changes, func(a, b change) int {
			return cmp.Or(cmp.Compare(b.putRate+b.getRate, a.putRate+a.getRate), cmp.Compare(a.id, b.id))
		})
		changes = changes[:maxChanges]
		for _, qm := range c.QMgrs {
			changes = append(changes, changeOf(qm.ID))
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.id, b.id) })
	s.changes = slices.Clone(slices.Compact(changes))
	return s
}

// Rates are messages a second. Skip is of BESTEF copies.
type Rates struct{ Put, Get, Skip float64 }

func (c counts) since(before counts, elapsed time.Duration) Rates {
	rate := func(now, before uint64) float64 { return float64(now-min(now, before)) / elapsed.Seconds() }
	return Rates{rate(c.puts, before.puts), rate(c.gets, before.gets), rate(c.skipped, before.skipped)}
}

func (s *Sample) rates(id uint64, now counts) Rates {
	elapsed := s.Time.Sub(s.older.time)
	if s.older.counts == nil || elapsed <= 0 {
		return Rates{}
	}
	return now.since(s.older.counts[id], elapsed)
}

// QueueRates is over the last one to two Steps.
func (s *Sample) QueueRates(q *fsm.QueueStat) Rates { return s.rates(q.ID, countsOf(q)) }

// QMgrRates is over the same time.
func (s *Sample) QMgrRates(qm *QMgr) Rates { return s.rates(qm.ID, qm.counts()) }

// Point is the rates during one step, and the depth at its end.
type Point struct {
	Time             time.Time
	PutRate, GetRate float64
	Depth            int
}

// QueueHistory is oldest first. It has a gap where too many other queues were busier.
func (s *Sample) QueueHistory(q *fsm.QueueStat) []Point {
	created := time.Unix(0, q.Created)
	return slices.DeleteFunc(s.history(q.ID), func(p Point) bool { return p.Time.Before(created) })
}

// QMgrHistory adds up those of the queue managers, and has no gap.
func (s *Sample) QMgrHistory(qmgrs ...*QMgr) []Point {
	if len(qmgrs) == 0 {
		return nil
	}
	sums := make([]Point, len(s.steps))
	for _, qm := range qmgrs {
		points := s.history(qm.ID)
		// Only a queue manager that was created meanwhile has fewer, and those are the last.
		for i, p := range points {
			sum := &sums[len(sums)-len(points)+i]
			sum.PutRate, sum.GetRate, sum.Depth = sum.PutRate+p.PutRate, sum.GetRate+p.GetRate, sum.Depth+p.Depth
		}
	}
	for i := range sums {
		sums[i].Time = s.steps[i].time
	}
	return sums
}

// history works back from the newest mark, since a step holds only what changed.
func (s *Sample) history(id uint64) []Point {
	var points []Point
	depth, known := s.newer.counts[id].depth, true
	for _, step := range slices.Backward(s.steps) {
		i, changed := slices.BinarySearchFunc(step.changes, id, func(c change, id uint64) int { return cmp.Compare(c.id, id) })
		if changed {
			c := step.changes[i]
			points = append(points, Point{step.time, float64(c.putRate), float64(c.getRate), c.depth})
			depth, known = c.depthBefore, true
		} else if known = known && !step.partial; known {
			points = append(points, Point{Time: step.time, Depth: depth})
		}
	}
	slices.Reverse(points)
	return points
}
