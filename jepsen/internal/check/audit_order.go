package check

import (
	"cmp"
	"slices"
	"time"

	"raftmq/jepsen/internal/history"
)

const (
	// stampSlack is how far an entry's time may lie outside its call. A leader goes
	// by a majority of clocks that agree within a second.
	stampSlack = 2 * time.Second
	// stampLag is how early it may be if a clock was wrong. A new leader that finds
	// no agreement takes the earliest time not before the last stamp, and so loses
	// the length of the outage at most.
	stampLag = time.Minute
)

// issued reports whether an op's command was made between its Start and its End.
// Of a receipt, only that the record came before the End is known.
func (p recordedOp) issued() bool { return p.op.Kind != history.Get && p.op.Kind != history.Deliver }

// checkOrder holds that no record comes after that of a call that began when its
// own had ended, and that a connection's records are in the order of its calls.
func (a *auditing) checkOrder() {
	slices.SortStableFunc(a.pairs, func(x, y recordedOp) int {
		return cmp.Or(cmp.Compare(x.record.Index, y.record.Index), cmp.Compare(x.record.Position, y.record.Position))
	})
	var latest recordedOp // of the calls so far, the one that began last
	previous := map[string]recordedOp{}
	for _, pair := range a.pairs {
		op := pair.op
		if latest.op != nil && op.Outcome != history.Unknown && op.End < latest.op.Start {
			a.violated("against real time", op.End, "%s ended before %s began, but %s does not come before %s",
				told(op), told(latest.op), tellRecord(pair.record), tellRecord(latest.record))
		}
		if !pair.issued() {
			continue
		}
		if latest.op == nil || op.Start > latest.op.Start {
			latest = pair
		}
		if op.Kind == history.Request { // it may wait for its reply queue, while others pass it
			continue
		}
		if before, ok := previous[op.Conn]; ok && op.Start < before.op.Start {
			a.violated("against the connection's order", op.End, "%s was made before %s, but %s comes after %s",
				told(op), told(before.op), tellRecord(pair.record), tellRecord(before.record))
		}
		previous[op.Conn] = pair
	}
	a.examined("records held to their call's order", len(a.pairs))
}

// checkTimes holds that each record's time is that of its call.
func (a *auditing) checkTimes() {
	early := stampSlack
	if slices.ContainsFunc(a.round.Faults, func(f history.Fault) bool { return f.Family == "clock" }) {
		if a.round.Plan.Nodes == 1 {
			return // it has only its own clock to go by
		}
		early = stampLag
	}
	for _, pair := range a.pairs {
		if !pair.issued() {
			continue
		}
		op, stamp, end := pair.op, a.stampOf(pair.record), pair.op.End
		if op.Outcome == history.Unknown {
			end = max(end, a.round.End)
		}
		a.examined("times of records", 1)
		if stamp < op.Start-early || stamp > end+stampSlack {
			a.violated("wrong time", op.End, "%s was made from %v to %v, but %s has the time %v", told(op), op.Start, op.End, tellRecord(pair.record), stamp)
		}
	}
}

// stampOf is a record's time on the round's clock.
func (a *auditing) stampOf(record *history.Record) history.Time {
	return time.UnixMilli(record.Wall).Sub(a.round.Plan.Began)
}
