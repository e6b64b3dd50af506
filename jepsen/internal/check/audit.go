package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"raftmq/jepsen/internal/history"
)

// audit holds that the audit trail agrees with what the clients saw.
//
// Retention may have dropped the start of the trail. What is left must still
// contradict no client, and must have every call that is known to come later.
func audit(r *Result, round *history.Round, ops []history.Op) {
	if len(round.Clusters) == 0 {
		r.violated("no trail", round.End, "no cluster was inspected")
	}
	for _, cluster := range round.Clusters {
		if cluster.Trail.Error != "" {
			r.violated("no trail", round.End, "the trail of %s could not be read from %s: %s", clusterName(cluster.Far), cluster.Trail.Node, cluster.Trail.Error)
			continue
		}
		a := newAuditing(r, round, cluster, ops)
		a.checkPuts()
		a.checkCommits()
		a.checkReceipts()
		a.checkOrder()
		a.checkTimes()
	}
}

// auditing compares one cluster's trail with the ops on that cluster.
type auditing struct {
	*Result
	round *history.Round
	trail history.Trail
	ops   []*history.Op // by Start

	// horizon is a time by which the trail is known to have begun.
	horizon    history.Time
	firstCalls map[string]history.Time // by connection
	// pairs are the ops whose own record is known.
	pairs []recordedOp
}

type recordedOp struct {
	op     *history.Op
	record *history.Record
}

func newAuditing(r *Result, round *history.Round, cluster history.Inspected, ops []history.Op) *auditing {
	a := &auditing{Result: r, round: round, trail: cluster.Trail, firstCalls: map[string]history.Time{}, horizon: math.MaxInt64}
	for i := range ops {
		if ops[i].Far == cluster.Far {
			a.ops = append(a.ops, &ops[i])
		}
	}
	slices.SortStableFunc(a.ops, func(x, y *history.Op) int { return cmp.Compare(x.Start, y.Start) })
	for _, op := range slices.Backward(a.ops) {
		a.firstCalls[op.Conn] = op.Start
	}
	r.examined("records", len(a.trail.Records))
	return a
}

// whole reports whether all that a connection did is within the trail.
func (a *auditing) whole(conn string) bool {
	return a.trail.Base == 0 || a.firstCalls[conn] > a.horizon
}

// covers reports whether a call that reached the log must be within the trail.
func (a *auditing) covers(op *history.Op) bool { return a.trail.Base == 0 || op.Start > a.horizon }

// records yields those of one kind that took effect or were refused, and so
// leaves out a command that was sent again or came too late.
func (a *auditing) records(kind string) (found []*history.Record) {
	for i := range a.trail.Records {
		if record := &a.trail.Records[i]; record.Kind == kind && (recordedSuccess(record) || record.Outcome == history.RecordRefused) {
			found = append(found, record)
		}
	}
	return found
}

func recordedSuccess(record *history.Record) bool {
	return record.Outcome == history.RecordOK || record.Outcome == history.RecordDuplicate
}

// timeOf places a record within the round, however wrong its own time is.
func (a *auditing) timeOf(record *history.Record) history.Time {
	return min(max(a.stampOf(record), 0), a.round.End)
}

// checkReceipts holds that each message that a client received is on record as
// delivered to it, as often, and is the message that was put.
func (a *auditing) checkReceipts() {
	deliveries, puts := map[history.Delivery]int{}, map[string]*history.Record{}
	firsts := map[history.Delivery]*history.Record{}
	for i := range a.trail.Records {
		record := &a.trail.Records[i]
		if record.MsgID != "" {
			puts[record.MsgID] = record
		}
		for _, delivery := range record.Deliveries {
			if deliveries[delivery]++; deliveries[delivery] == 1 {
				firsts[delivery] = record
			}
		}
	}
	for _, op := range a.ops {
		if op.Kind != history.Get && op.Kind != history.Deliver || op.Outcome != history.OK || op.MsgID == "" {
			continue
		}
		put := puts[op.MsgID]
		if put != nil && put.Value != 0 && put.Value != op.Value {
			a.violated("other message", op.End, "%s has MsgID %s, under which %s has value %d", told(op), op.MsgID, tellRecord(put), put.Value)
		}
		// A consumer's message may have been handed over long before it was asked for.
		complete := put != nil || a.whole(op.Conn)
		if !complete && (op.Kind != history.Get || !a.covers(op)) {
			continue
		}
		a.examined("received messages", 1)
		delivery := history.Delivery{Conn: op.Conn, MsgID: op.MsgID}
		if deliveries[delivery]--; deliveries[delivery] < 0 {
			a.violated("delivery not on record", op.End, "%s, with MsgID %s, has no delivery on record", told(op), op.MsgID)
		} else if complete {
			a.pairs = append(a.pairs, recordedOp{op, firsts[delivery]})
		}
	}
}

func tellRecord(record *history.Record) string {
	outcome := record.Outcome
	if record.Reason != 0 {
		outcome += fmt.Sprintf(" with %d", record.Reason)
	}
	return fmt.Sprintf("record %d.%d (%s by %s, %s)", record.Index, record.Position, record.Kind, record.Conn, outcome)
}
