package main

import (
	"slices"

	"raftmq/internal/bench"
)

const mebibyte = 1 << 20

// measure is a row of the table, and perhaps a panel of the chart.
type measure struct {
	label          string
	higherIsBetter bool
	summed         bool // the table gives the total, not the median
	// in returns what a record has of this measure, if anything.
	in func(record) samples
}

func (m measure) of(records []record, system string) (all samples) {
	for _, r := range records {
		if r.System == system {
			all = append(all, m.in(r)...)
		}
	}
	return all
}

func (m measure) taken(records []record) bool {
	return slices.ContainsFunc(records, func(r record) bool { return len(m.in(r)) > 0 })
}

func rate(label string, in func(record) samples) measure {
	return measure{label: label, higherIsBetter: true, in: in}
}

func cost(label string, in func(record) samples) measure { return measure{label: label, in: in} }

func count(label string, pick func(bench.Tally) int) measure {
	return measure{label: label, summed: true, in: func(r record) samples {
		if r.Failover == nil {
			return nil
		}
		return samples{float64(pick(r.Failover.Tally))}
	}}
}

func inSteady(workload string, pick func(*bench.SteadyResult) float64) func(record) samples {
	return func(r record) samples {
		if r.Steady == nil || r.Steady.Workload != workload {
			return nil
		}
		return samples{pick(r.Steady)}
	}
}

func puts(r *bench.SteadyResult) float64     { return float64(r.Puts) }
func endToEnd(r *bench.SteadyResult) float64 { return float64(r.Messages) }
func p50(r *bench.SteadyResult) float64      { return r.P50 }
func p99(r *bench.SteadyResult) float64      { return r.P99 }

func gapsAfter(signal string) func(record) samples {
	return func(r record) samples {
		if r.Failover == nil || r.Failover.Signal != signal {
			return nil
		}
		return r.Failover.Gaps
	}
}

func inFill(pick func(*bench.FillResult) float64) func(record) samples {
	return func(r record) samples {
		if r.Fill == nil {
			return nil
		}
		return samples{pick(r.Fill)}
	}
}

// inHeap is inFill for what only raftmq tells.
func inHeap(pick func(*bench.FillResult) float64) func(record) samples {
	return func(r record) samples {
		if r.Fill == nil || r.Fill.HeapBytes == 0 {
			return nil
		}
		return samples{pick(r.Fill)}
	}
}

var (
	w1Rate  = rate("W1 puts/s", inSteady("W1", puts))
	w1P99   = cost("W1 put p99, ms", inSteady("W1", p99))
	w2Rate  = rate("W2 messages/s, end to end", inSteady("W2", endToEnd))
	w3Rate  = rate("W3 messages/s, end to end", inSteady("W3", endToEnd))
	killGap = cost("W4 pause after SIGKILL, ms", gapsAfter(bench.SignalKill))
	stopGap = cost("W4 pause after SIGSTOP, ms", gapsAfter(bench.SignalStop))

	fillRate = rate("W5 fill, messages/s", inFill(func(r *bench.FillResult) float64 { return float64(r.Fill) }))
	restart  = cost("W5 restart to first delivery, s", inFill(func(r *bench.FillResult) float64 { return r.Restart / 1000 }))
	resident = cost("W5 largest resident memory, MiB", inFill(func(r *bench.FillResult) float64 {
		return float64(slices.Max(append([]int64{0}, r.ResidentBytes...))) / mebibyte
	}))
	diskShare = cost("W5 largest disk use, × the bodies", inFill(func(r *bench.FillResult) float64 {
		return float64(r.DiskBytes) / (float64(r.Messages) * float64(r.Size))
	}))
	heapEach = cost("W5 growth of the live heap, bytes a message", inHeap(func(r *bench.FillResult) float64 { return float64(r.HeapPerMessage) }))
)

var tableMeasures = []measure{
	w1Rate,
	cost("W1 put p50, ms", inSteady("W1", p50)),
	w1P99,
	w2Rate,
	rate("W2 puts/s", inSteady("W2", puts)),
	cost("W2 put p50, ms", inSteady("W2", p50)),
	cost("W2 put p99, ms", inSteady("W2", p99)),
	w3Rate,
	rate("W3 puts/s", inSteady("W3", puts)),
	cost("W3 put p50, ms", inSteady("W3", p50)),
	cost("W3 put p99, ms", inSteady("W3", p99)),
	killGap,
	stopGap,
	count("W4 acknowledged puts lost, in all", func(t bench.Tally) int { return t.Lost }),
	count("W4 puts repeated, in all", func(t bench.Tally) int { return t.Repeated }),
	count("W4 puts out of order, in all", func(t bench.Tally) int { return t.OutOfOrder }),
	fillRate,
	resident,
	heapEach,
	cost("W5 the journal cache's share of that, at most", inHeap(func(r *bench.FillResult) float64 {
		return min(float64(r.CacheBytes)/float64(r.Messages), float64(r.HeapPerMessage))
	})),
	diskShare,
	restart,
}

var chartMeasures = []measure{w1Rate, w1P99, w2Rate, w3Rate, killGap, stopGap, fillRate, restart, resident, diskShare}
