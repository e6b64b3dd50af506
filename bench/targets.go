package main

import (
	"cmp"
	"fmt"
	"slices"
)

// What the targets ask for, and so the defaults.
const (
	targetRuns     = 3
	targetTrials   = 20
	targetMessages = 1_000_000
)

// target is something that raftmq is meant to reach.
type target struct {
	wording string
	measure measure
	system  string // raftmq, if it is blank
	// rivals are the systems whose best median is shown beside raftmq's.
	rivals []string
	// met judges raftmq's figure: as it is, or, if relative, as a multiple of the rival's.
	met      func(float64) bool
	relative bool
	worst    bool // the figure is the highest of targetTrials, not the median
}

var syncedPeers = []string{natsSync, rabbitmq}

func atLeast(bound float64) func(float64) bool { return func(v float64) bool { return v >= bound } }
func atMost(bound float64) func(float64) bool  { return func(v float64) bool { return v <= bound } }
func above(bound float64) func(float64) bool   { return func(v float64) bool { return v > bound } }
func under(bound float64) func(float64) bool   { return func(v float64) bool { return v < bound } }

var targets = []target{
	{wording: "at least 1.1 × the best peer", measure: w1Rate, rivals: syncedPeers, relative: true, met: atLeast(1.1)},
	{wording: "lower than the best peer", measure: w1P99, rivals: syncedPeers, relative: true, met: under(1)},
	{wording: "at least 2.5 × the best peer", measure: w2Rate, rivals: syncedPeers, relative: true, met: atLeast(2.5)},
	{wording: "ahead of unsynced NATS", measure: w2Rate, rivals: []string{natsDefault}, relative: true, met: above(1)},
	{wording: "at least 3.5 × the best peer", measure: w3Rate, rivals: syncedPeers, relative: true, met: atLeast(3.5)},
	{wording: "over AMQP, at least the best peer", measure: w3Rate, system: raftmqAMQP, rivals: syncedPeers, relative: true, met: atLeast(1)},
	{wording: "median at most 100", measure: killGap, rivals: syncedPeers, met: atMost(100)},
	{wording: "worst of 20 under 500", measure: killGap, worst: true, met: under(500)},
	{wording: "median under 1,000", measure: stopGap, rivals: syncedPeers, met: under(1000)},
	{wording: "at most 128", measure: heapEach, met: atMost(128)},
	{wording: "at most 1.1", measure: diskShare, rivals: syncedPeers, met: atMost(1.1)},
	{wording: "faster than the best peer", measure: fillRate, rivals: syncedPeers, relative: true, met: above(1)},
	{wording: "faster than the best peer", measure: restart, rivals: syncedPeers, relative: true, met: under(1)},
}

// row gives the target's cells, or nil if raftmq has no figure for it.
func (t target) row(records []record) []string {
	own := t.measure.of(records, cmp.Or(t.system, raftmq))
	if len(own) == 0 {
		return nil
	}
	value, wanted := own.median(), targetRuns
	if t.worst {
		value, wanted = own.most(), targetTrials
	}
	cells := []string{t.measure.label, t.wording, figure(value), absent, absent}

	title, best, fewest := t.bestRival(records)
	if title != "" {
		cells[3], cells[4] = fmt.Sprintf("%s (%s)", figure(best), title), figure(value/best)
	}
	behind := len(own) // the fewest runs behind any figure that the verdict rests on
	if t.relative {
		if fewest == 0 {
			return append(cells, "unknown: a peer was not run")
		}
		value, behind = value/best, min(behind, fewest)
	}
	verdict := "**no**"
	if t.met(value) {
		verdict = "yes"
	}
	if behind < wanted {
		verdict += fmt.Sprintf(", on %d of %d runs", behind, wanted)
	}
	for _, r := range records {
		if r.Fill != nil && r.Fill.Messages != targetMessages && len(t.measure.in(r)) > 0 {
			verdict += fmt.Sprintf(", at a depth of %s, not %s", figure(float64(r.Fill.Messages)), figure(targetMessages))
			break
		}
	}
	return append(cells, verdict)
}

// bestRival also returns the fewest samples that any of the rivals has.
func (t target) bestRival(records []record) (title string, best float64, fewest int) {
	var counts []int
	for _, s := range systems {
		if !slices.Contains(t.rivals, s.name) {
			continue
		}
		values := t.measure.of(records, s.name)
		if counts = append(counts, len(values)); len(values) == 0 {
			continue
		}
		if median := values.median(); title == "" || (median > best) == t.measure.higherIsBetter {
			title, best = s.title, median
		}
	}
	if len(counts) == 0 {
		return "", 0, 0
	}
	return title, best, slices.Min(counts)
}
