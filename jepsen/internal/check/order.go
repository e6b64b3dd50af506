package check

import (
	"cmp"
	"slices"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// checkOrder holds that a message which has never been backed out is not passed
// over: before it is taken, no later message is, and no get finds the queue
// empty. All messages have one priority, and no taker selects.
//
// One call is known to come before another if one connection made them in that
// order, or if it ended before the other began. A delivery's Start proves
// nothing, as its message may have been prefetched. Sends in units of work are
// left out.
func (l *ledger) checkOrder(r *Result) {
	var gets []*history.Op
	ofTakers := map[string]*frontier{}
	handbacks := l.handbacks()
	judge := func(receipt *history.Op, f *frontier) (sound bool) {
		send := l.byValue[receipt.Value].send
		witness := f.passed(send)
		switch {
		case witness == nil:
			return true
		case slices.ContainsFunc(handbacks, func(h handback) bool { return h.mayHaveHeld(send, receipt, witness) }):
			r.examined("receipts passed while another consumer held them", 1)
			return true
		case witness.Outcome == history.OK:
			r.violated("reordered", receipt.End, "%s came before %s, but %s came before %s",
				told(send), told(l.byValue[witness.Value].send), told(witness), told(receipt))
		default:
			r.violated("falsely-empty", witness.End, "%s came between %s and %s", told(witness), told(send), told(receipt))
		}
		return false
	}

	for _, take := range l.takes {
		if ofTakers[take.Conn] == nil {
			ofTakers[take.Conn] = new(frontier)
		}
		if l.ordered(take) != nil && take.Backouts == 0 {
			r.examined("receipts in order", 1)
			if judge(take, ofTakers[take.Conn]) && take.Kind == history.Get {
				gets = append(gets, take)
			}
		}
		ofTakers[take.Conn].advance(take, l.ordered(take))
	}

	slices.SortFunc(gets, func(a, b *history.Op) int { return cmp.Compare(a.Start, b.Start) })
	ofAll, rest := new(frontier), l.takes
	for _, get := range gets {
		for ; len(rest) > 0 && rest[0].End < get.Start; rest = rest[1:] {
			ofAll.advance(rest[0], l.ordered(rest[0]))
		}
		judge(get, ofAll)
	}
}

// ordered returns the send of what a take received, if order applies to it.
func (l *ledger) ordered(take *history.Op) *history.Op {
	if e := l.byValue[take.Value]; e != nil && take.Outcome == history.OK && e.send.Unit == 0 {
		return e.send
	}
	return nil
}

// frontier is how far into the queue some takes have reached.
type frontier struct {
	latest      mark // by the clock
	ofProducers map[string]mark
}

// mark is a take which shows that all that was sent before a time had gone.
type mark struct {
	before history.Time
	take   *history.Op
}

func (f *frontier) advance(take, send *history.Op) {
	m := mark{take: take}
	switch {
	case send != nil:
		m.before = send.Start
		if f.ofProducers == nil {
			f.ofProducers = map[string]mark{}
		}
		if m.before > f.ofProducers[send.Conn].before {
			f.ofProducers[send.Conn] = m
		}
	case take.Kind == history.Get && take.Reason == mq.NoMessageAvailable:
		m.before = take.Start
	}
	if m.before > f.latest.before {
		f.latest = m
	}
}

// passed returns a take which shows that a send's message had gone, if any does.
func (f *frontier) passed(send *history.Op) *history.Op {
	if m := f.ofProducers[send.Conn]; m.before > send.Start {
		return m.take
	}
	// A put to the other cluster ends before its message arrives.
	if send.Outcome == history.OK && send.Far == f.far() && f.latest.before > send.End {
		return f.latest.take
	}
	return nil
}

func (f *frontier) far() bool { return f.latest.take != nil && f.latest.take.Far }

// handback is a time in which a connection may have returned messages uncounted:
// by leaving a consumer's loop, or on hearing that a body is damaged.
type handback struct {
	conn     string
	from, to history.Time
}

func (l *ledger) handbacks() []handback {
	var all []handback
	for _, take := range l.takes {
		if take.Kind == history.Leave || take.Reason == mq.ObjectDamaged {
			h := handback{conn: take.Conn, from: take.Start, to: never}
			if next := firstAfter(l.answered[take.Conn], take); next != nil {
				h.to = next.End
			}
			all = append(all, h)
		}
	}
	return all
}

// mayHaveHeld reports whether the message may have been out of the witness's
// reach. A connection does not overtake what it holds itself.
func (h handback) mayHaveHeld(send, receipt, witness *history.Op) bool {
	return h.conn != witness.Conn && send.Start < h.to && h.from < receipt.End
}
