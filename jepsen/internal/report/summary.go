// Package report writes a run's verdict as one self-contained HTML page.
package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"raftmq/jepsen/internal/check"
	"raftmq/jepsen/internal/history"
)

const (
	// maxSlices is the most points that a chart's line has.
	maxSlices = 300
	// sliceStep is the shortest slice of time, of which the others are multiples.
	sliceStep = 250 * time.Millisecond
)

// Round is what the page shows of a round. It holds no ops.
type Round struct {
	Plan       history.Plan
	Calm, End  history.Time
	Faults     []history.Fault
	Recoveries []history.Recovery
	Results    []check.Result
	Ops        Outcomes

	sliceWidth time.Duration
	slices     []slice
}

// Outcomes counts ops.
type Outcomes struct{ OK, Failed, Unknown int }

// Total is of every outcome.
func (o Outcomes) Total() int { return o.OK + o.Failed + o.Unknown }

func (o *Outcomes) count(outcome history.Outcome) {
	switch outcome {
	case history.OK:
		o.OK++
	case history.Failed:
		o.Failed++
	case history.Unknown:
		o.Unknown++
	}
}

// slice is the ops that ended in one stretch of time. Its latencies are zero if
// none was timed.
type slice struct {
	Outcomes
	median, p99 time.Duration
}

// Summarize keeps what the page needs of a round and its verdicts.
func Summarize(round *history.Round, results []check.Result) Round {
	r := Round{Plan: round.Plan, Calm: round.Calm, End: round.End, Faults: round.Faults, Recoveries: round.Recoveries, Results: results}
	// A round that broke off has no End of its own.
	for i := range round.Ops {
		r.End = max(r.End, round.Ops[i].End)
	}
	for _, fault := range round.Faults {
		r.End = max(r.End, fault.Start, fault.End)
	}
	r.sliceWidth = (r.End/maxSlices/sliceStep + 1) * sliceStep
	r.slices = make([]slice, r.End/r.sliceWidth+1)
	latencies := make([][]time.Duration, len(r.slices))
	for i := range round.Ops {
		op := &round.Ops[i]
		n := max(op.End, 0) / r.sliceWidth
		r.Ops.count(op.Outcome)
		r.slices[n].count(op.Outcome)
		if op.Outcome == history.OK && timed(op.Kind) {
			latencies[n] = append(latencies[n], max(op.End-op.Start, 1))
		}
	}
	for n, taken := range latencies {
		if slices.Sort(taken); len(taken) > 0 {
			r.slices[n].median, r.slices[n].p99 = quantile(taken, 0.5), quantile(taken, 0.99)
		}
	}
	return r
}

// timed leaves out the calls that wait on purpose, for a message or a reply.
func timed(kind history.Kind) bool {
	return kind != history.Get && kind != history.Deliver && kind != history.Browse && kind != history.Request
}

func quantile(sorted []time.Duration, q float64) time.Duration {
	return sorted[int(math.Ceil(q*float64(len(sorted))))-1]
}

// Broken is how often a rule was broken in the round.
func (r Round) Broken() (n int) {
	for _, result := range r.Results {
		for _, count := range result.Broken {
			n += count
		}
	}
	return n
}

// Violations returns those that are told in full, by time.
func (r Round) Violations() (all []history.Violation) {
	for _, result := range r.Results {
		all = append(all, result.Violations...)
	}
	slices.SortStableFunc(all, func(a, b history.Violation) int { return cmp.Compare(a.At, b.At) })
	return all
}

// LongestRecovery is the longest wait for a put once no fault was left.
func (r Round) LongestRecovery() (longest time.Duration) {
	for _, recovery := range r.Recoveries {
		longest = max(longest, recovery.Served-recovery.Healed)
	}
	return longest
}
