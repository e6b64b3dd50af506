package check

import (
	"cmp"
	"fmt"
	"slices"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// ledger sets what was sent to one destination against what came out of it. The
// destination has been drained by the end, and no client calls Release or Return.
type ledger struct {
	*fates
	destination string
	// mayLack, if set, excuses a stored message that never came out, such as one
	// that may have expired.
	mayLack func(send *history.Op) bool

	entries []*entry // by the End of their sends
	byValue map[history.Value]*entry
	strays  []*history.Op // receipts and sightings of values that were not sent
	takes   []*history.Op // gets, deliveries and leaves, whatever their outcome, by End
}

// entry is all that is known of one message.
type entry struct {
	send      *history.Op
	receipts  []*history.Op // by BackoutCount, which is the order that the broker gave them in
	sightings []*history.Op // by browsing
}

// newLedger reads the puts and publications whose Object is from, and the gets,
// deliveries and browses whose Object is to. ops are all of the workload's.
func newLedger(ops []history.Op, from, to string) *ledger {
	return newLedgerOf(ops, to,
		func(send *history.Op) bool { return send.Object == from },
		func(take *history.Op) bool { return take.Object == to })
}

// newLedgerOf is newLedger for the sends and takes that two functions choose.
func newLedgerOf(ops []history.Op, destination string, sentHere, takenHere func(*history.Op) bool) *ledger {
	l := &ledger{fates: newFates(ops), destination: destination, byValue: map[history.Value]*entry{}}
	for i := range ops {
		if op := &ops[i]; (op.Kind == history.Put || op.Kind == history.Publish) && sentHere(op) {
			e := &entry{send: op}
			l.entries, l.byValue[op.Value] = append(l.entries, e), e
		}
	}
	for i := range ops {
		op := &ops[i]
		isTake := op.Kind == history.Get || op.Kind == history.Deliver || op.Kind == history.Leave
		if !isTake && op.Kind != history.Browse || !takenHere(op) {
			continue
		}
		if isTake {
			l.takes = append(l.takes, op)
		}
		switch e := l.byValue[op.Value]; {
		case op.Outcome != history.OK || op.Kind == history.Leave:
		case e == nil:
			l.strays = append(l.strays, op)
		case isTake:
			e.receipts = append(e.receipts, op)
		default:
			e.sightings = append(e.sightings, op)
		}
	}
	for _, e := range l.entries {
		slices.SortStableFunc(e.receipts, func(a, b *history.Op) int { return cmp.Compare(a.Backouts, b.Backouts) })
	}
	return l
}

// appeared reports whether any client saw the message.
func (e *entry) appeared() bool { return len(e.receipts)+len(e.sightings) > 0 }

// check applies every rule but that of order, which is checkOrder's.
func (l *ledger) check(r *Result) {
	for _, op := range l.strays {
		if op.Value == history.Corrupt {
			r.violated("corrupt", op.End, "%s gave a body that nobody wrote: %s", l.destination, told(op))
		} else {
			r.violated("invented", op.End, "%s gave a message that was never sent to it: %s", l.destination, told(op))
		}
	}
	owners := make(map[string]*history.Op, len(l.entries))
	for _, e := range l.entries {
		l.checkOrigin(r, e)
		l.checkID(r, e, owners)
		l.checkRepeats(r, e)
		l.checkLoss(r, e)
	}
}

var sendsByFate = map[history.Outcome]string{
	history.OK: "acknowledged sends", history.Failed: "refused or backed-out sends", history.Unknown: "sends in doubt",
}

// checkOrigin holds that nothing is seen unless, or before, it may be stored.
func (l *ledger) checkOrigin(r *Result, e *entry) {
	stored := l.stored(e.send)
	r.examined(sendsByFate[stored], 1)
	for _, seen := range slices.Concat(e.receipts, e.sightings) {
		switch {
		case stored == history.Failed && e.send.Outcome == history.Failed:
			r.violated("refused-yet-delivered", seen.End, "%s, and yet %s", told(e.send), told(seen))
		case stored == history.Failed:
			r.violated("uncommitted", seen.End, "%s, which never committed, and yet %s", told(e.send), told(seen))
		case seen.End < e.send.Start:
			r.violated("invented", seen.End, "%s, before %s", told(seen), told(e.send))
		case e.send.Unit != 0 && seen.End < l.commits[e.send.Unit].Start:
			r.violated("seen-before-commit", seen.End, "%s, before %s", told(seen), told(l.commits[e.send.Unit]))
		}
	}
}

// checkID holds that a message has one MsgID, and a MsgID one message.
func (l *ledger) checkID(r *Result, e *entry, owners map[string]*history.Op) {
	named := slices.Concat(e.receipts, e.sightings)
	if e.send.Kind == history.Put && e.send.MsgID != "" { // a publication's copies have their own
		named = append(named, e.send)
	}
	for _, op := range named {
		if op.MsgID != named[0].MsgID {
			r.violated("wrong-id", op.End, "%s with MsgID %s, but %s with %s", told(named[0]), named[0].MsgID, told(op), op.MsgID)
			return
		}
	}
	if len(named) == 0 || named[0].MsgID == "" {
		return
	}
	if owner := owners[named[0].MsgID]; owner != nil {
		r.violated("shared-id", named[0].End, "%s and %s, both with MsgID %s", told(owner), told(named[0]), owner.MsgID)
	}
	owners[named[0].MsgID] = named[0]
}

// checkRepeats holds that a message comes again only after a backout, or after
// the death of a connection that had not confirmed it, and is then marked.
func (l *ledger) checkRepeats(r *Result, e *entry) {
	r.examined("receipts", len(e.receipts))
	for i, receipt := range e.receipts {
		removed, by := l.removed(receipt)
		for _, seen := range e.sightings {
			if seen.Start > by {
				r.violated("seen-after-removal", seen.End, "%s, final by %v, and yet %s", told(receipt), by, told(seen))
			}
		}
		if i+1 == len(e.receipts) {
			return
		}
		r.examined("redeliveries", 1)
		switch next := e.receipts[i+1]; {
		case removed == history.OK:
			r.violated("repeated", max(receipt.End, next.End), "%s, final by %v, and also %s", told(receipt), by, told(next))
		case removed == history.Unknown && next.Conn == receipt.Conn:
			r.violated("repeated", next.End, "%s, and on the same living connection %s", told(receipt), told(next))
		case next.Backouts == receipt.Backouts:
			r.violated("repeated", next.End, "%s, and with no higher BackoutCount %s", told(receipt), told(next))
		}
	}
}

// checkLoss holds that what was stored, or seen to be, is taken in the end.
func (l *ledger) checkLoss(r *Result, e *entry) {
	if l.stored(e.send) != history.OK && !e.appeared() || l.mayLack != nil && l.mayLack(e.send) {
		return
	}
	if len(e.receipts) == 0 {
		r.violated("lost", e.send.End, "%s, and it never came out of %s", told(e.send), l.destination)
		return
	}
	last := e.receipts[len(e.receipts)-1]
	if removed, _ := l.removed(last); removed == history.Failed {
		r.violated("lost", last.End, "%s, which never committed, and the message did not return", told(last))
	}
}

// told describes an op for a violation's text.
func told(op *history.Op) string {
	text := fmt.Sprintf("%s's %s", op.Conn, op.Kind)
	if op.Value != 0 {
		text += fmt.Sprintf(" of %d", op.Value)
	}
	if op.Object != "" {
		text += " on " + op.Object
	}
	if op.Unit != 0 {
		text += fmt.Sprintf(" in unit %d", op.Unit)
	}
	if op.Backouts != 0 {
		text += fmt.Sprintf(" with BackoutCount %d", op.Backouts)
	}
	if op.Kind == history.Inquire {
		text += fmt.Sprintf(" with depth %d", op.Number)
	}
	outcome := string(op.Outcome)
	if op.Reason != mq.Reason(0) {
		outcome += fmt.Sprintf(" %d", op.Reason)
	}
	return fmt.Sprintf("%s (%s, %v to %v)", text, outcome, op.Start, op.End)
}
