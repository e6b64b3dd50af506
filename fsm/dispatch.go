package fsm

import (
	"cmp"
	"container/list"
	"fmt"
	"slices"

	"raftmq/commands"
	"raftmq/mq"
)

// joinLine puts a waiter that is in no line at the back of its state's.
func (m *machine) joinLine(w *waiter, state waiterState) {
	m.turn++
	w.state, w.turn = state, m.turn
	m.standInLine(w)
}

// line returns where the waiter stands when it is hungry: with those that want
// the same.
func (w *waiter) line() (map[commands.Match]*list.List, commands.Match) {
	lines, wants := &w.handle.queue.hungry, w.match
	if len(w.barred) > 0 {
		wants.Selector = fmt.Sprint("\x00", w.conn().id, " ", w.seq) // nobody wants the same, and no selector reads so
	}
	if wants.Selector != "" {
		lines = &w.handle.queue.selecting
	}
	if *lines == nil {
		*lines = map[commands.Match]*list.List{}
	}
	return *lines, wants
}

func (m *machine) standInLine(w *waiter) {
	switch w.state {
	case searching:
		w.handle.queue.track(&w.cursor, true)
		w.place = m.searching.PushBack(w)
	case hungry:
		lines, wants := w.line()
		if lines[wants] == nil {
			lines[wants] = list.New()
		}
		w.place = lines[wants].PushBack(w)
		if w.deadline != never {
			m.deadlines.Set(w)
		}
	}
}

func (m *machine) leaveLine(w *waiter) {
	switch w.state {
	case searching:
		w.handle.queue.track(&w.cursor, w.selector != nil)
		m.searching.Remove(w.place)
	case hungry:
		lines, wants := w.line()
		if lines[wants].Remove(w.place); lines[wants].Len() == 0 {
			delete(lines, wants)
		}
		if w.deadline != never {
			m.deadlines.Delete(w)
		}
		if w.selector != nil {
			w.passAll(m.serial)
		}
	}
	w.state, w.turn, w.place = sated, 0, nil
}

// search feeds a waiter from what is on its queue, as far as its credit and the
// entry's budget go.
func (m *machine) search(w *waiter) {
	q := w.handle.queue
	if w.state != searching && w.selector == nil {
		w.cursor = cursor{filter: w.filter}
	}
	m.leaveLine(w)
	for w.hasCredit() {
		r := w.candidate(&q.store)
		if r == nil {
			m.goHungry(w)
			return
		}
		w.pass(r.at)
		if !m.dead(q, r) && w.accepts(&lazyMessage{record: r}) {
			if w.consumer { // a get takes one, so the entry's size bounds those
				m.budget -= r.unpackingCost()
			}
			m.deliver(w, placed{q, m.remove(q, r.at)})
		} else {
			m.budget -= w.cost(r)
		}
		if m.budget <= 0 && w.hasCredit() {
			m.joinLine(w, searching)
			return
		}
	}
	if w.draining && (w.messages == 0 || w.suspect != 0) { // bytes alone will be given again
		m.revokeCredit(w)
	}
}

// revokeCredit takes a consumer's message credit, and says so after its last delivery.
func (m *machine) revokeCredit(w *waiter) {
	m.leaveLine(w)
	w.conn().credit -= w.messages
	w.messages, w.draining = 0, false
	m.send(w.conn(), outgoing{kind: commands.Drained, seq: w.seq})
}

func (m *machine) goHungry(w *waiter) {
	if w.draining {
		m.revokeCredit(w)
		return
	}
	if w.consumer {
		w.deadline = m.deadlineAfter(w.idle)
	}
	if w.deadline > m.clock {
		m.joinLine(w, hungry)
		return
	}
	why := &refusal{Reason: mq.NoMessageAvailable}
	if m.outcome != nil && !w.consumer {
		m.outcome.refuse(why)
	}
	m.endWait(w, why)
}

// arrive makes a message available: it goes to the hungry waiter whose turn it
// is, or else onto its queue.
func (m *machine) arrive(p *placed) {
	q, msg := p.queue, lazyMessage{record: &p.record}
	switch {
	case q.deleted:
		m.emit(EventDiscarded, q, &p.record, nil)
		return
	case p.expired(m.clock):
		m.emit(EventExpired, q, &p.record, nil)
		return
	case q.sweep.takes(&p.record):
		m.emit(EventDropped, q, &p.record, nil)
		return
	}
	if w := q.nextHungry(&msg); w != nil {
		m.leaveLine(w)
		if m.deliver(w, *p); w.hasCredit() {
			m.goHungry(w)
		}
		return
	}
	m.insert(q, p.record)
	for k := range q.cursors { // in any order: each changes only itself
		k.notice(&msg)
	}
}

// arriveAll offers messages in their queues' order, whatever order they come in.
func (m *machine) arriveAll(messages []placed) {
	slices.SortFunc(messages, comparePlaced)
	for i := range messages {
		m.arrive(&messages[i])
	}
}

func comparePlaced(a, b placed) int {
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.queue.id, b.queue.id))
}

// nextHungry prefers a waiter that asked for this very message, as IBM does, and
// then whichever has waited longest.
func (q *queue) nextHungry(msg *lazyMessage) (next *waiter) {
	front := func(line *list.List) *waiter { return line.Front().Value.(*waiter) }
	anyone := q.hungry[commands.Match{}]
	if anyone != nil {
		next = front(anyone)
	}
	if len(q.hungry) > 1 || len(q.hungry) == 1 && anyone == nil {
		msgID, correlID := msg.msgID(), msg.correlID()
		for _, match := range []commands.Match{{MsgID: msgID, CorrelID: correlID}, {MsgID: msgID}, {CorrelID: correlID}} {
			if line := q.hungry[match]; line != nil && line != anyone {
				return front(line)
			}
		}
	}
	for _, line := range q.selecting { // in any order: turns are unique
		if w := front(line); (next == nil || w.turn < next.turn) && w.accepts(msg) {
			next = w
		}
	}
	return next
}
