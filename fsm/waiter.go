package fsm

import (
	"cmp"
	"container/list"
	"math"
	"slices"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

// never is the deadline of a wait with no end.
const never = math.MaxInt64

// waiter is a get that has not been answered, or a consumer.
type waiter struct {
	seq      uint64
	handle   *handle
	cursor        // without a selector it is kept only while searching
	uow      *uow // of a get, or nil
	consumer bool
	messages int           // credit
	bytes    int64         // credit; the last message may overdraw it
	idle     time.Duration // of a consumer
	// suspect is a delivery that has been backed out before, from a queue with a
	// BOTHRESH. The consumer gets nothing more until it has settled that one, so a
	// message that kills it does not drag all it had prefetched to the backout queue.
	suspect  uint64
	deadline int64 // counts only while it is hungry
	draining bool  // it gives up its credit in place of going hungry
	// barred is, in order, the messages that it has returned for others to take.
	barred []position

	state waiterState
	turn  uint64 // its place in the line that it is in

	place *list.Element // derived
}

type waiterState uint8

const (
	sated     waiterState = iota // it has no credit
	searching                    // it has not yet looked at the whole queue
	// hungry means that nothing on the queue suits it, so only an arrival can
	// feed it.
	hungry
)

func (w *waiter) conn() *connection { return w.handle.conn }

func (w *waiter) hasCredit() bool { return w.messages > 0 && w.bytes > 0 && w.suspect == 0 }

func (w *waiter) accepts(msg *lazyMessage) bool {
	_, barred := slices.BinarySearch(w.barred, msg.at)
	return !barred && w.filter.accepts(msg)
}

// bar keeps a message from a waiter that is in no line.
func (w *waiter) bar(at position) {
	if len(w.barred) == maxBarred {
		w.barred = slices.Delete(w.barred, 0, maxBarred/2)
		w.cursor = cursor{filter: w.filter} // it has passed over some that now suit it
	}
	if i, known := slices.BinarySearch(w.barred, at); !known {
		w.barred = slices.Insert(w.barred, i, at)
	}
}

func compareWaiters(a, b *waiter) int {
	return cmp.Or(cmp.Compare(a.conn().id, b.conn().id), cmp.Compare(a.seq, b.seq))
}

func givesUpBefore(a, b *waiter) bool {
	return a.deadline < b.deadline || a.deadline == b.deadline && compareWaiters(a, b) < 0
}

func (m *machine) addWaiter(w *waiter) {
	c := w.conn()
	c.waiters[w.seq] = w
	c.credit += w.messages
	if w.handle.waiting++; w.selector != nil {
		w.handle.queue.track(&w.cursor, true)
	}
	if w.uow != nil {
		w.uow.waiting++
	}
}

func (m *machine) dropWaiter(w *waiter) {
	m.leaveLine(w)
	c := w.conn()
	delete(c.waiters, w.seq)
	c.credit -= w.messages
	if w.handle.waiting--; len(w.barred) > 0 {
		w.handle.queue.track(&w.cursor, false) // it has passed over what the next get may take
	} else if w.selector != nil {
		w.handle.inherit(&w.cursor)
	}
	if w.uow != nil {
		w.uow.waiting--
		c.forgetIfEmpty(w.uow)
	}
}

// inherit keeps what a selector has learnt, for the handle's next get.
func (h *handle) inherit(k *cursor) {
	h.queue.track(k, false)
	h.queue.track(h.cursor, false)
	h.cursor = new(*k)
	h.queue.track(h.cursor, true)
}

// endWait drops a waiter, and tells its client why.
func (m *machine) endWait(w *waiter, why *refusal) {
	m.dropWaiter(w)
	why.Object = w.handle.name()
	kind := commands.Answer
	if w.consumer {
		kind = commands.ConsumerEnd
	}
	m.send(w.conn(), outgoing{kind: kind, seq: w.seq, details: &details{refusal: why}})
}

// endWaits ends those of a connection's waiters that are chosen.
func (m *machine) endWaits(c *connection, chosen func(*waiter) bool, why refusal) {
	for _, seq := range sortedKeys(c.waiters) {
		if w := c.waiters[seq]; chosen(w) {
			m.endWait(w, new(why))
		}
	}
}

// endQueueWaits ends every waiter on the queue.
func (m *machine) endQueueWaits(q *queue, why mq.Reason) {
	readers := map[commands.ConnID]*connection{}
	for h := range q.handles {
		readers[h.conn.id] = h.conn
	}
	for _, id := range sortedKeys(readers) {
		m.endWaits(readers[id], func(w *waiter) bool { return w.handle.passes(q) }, refusal{Reason: why})
	}
}
