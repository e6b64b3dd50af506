package fsm

import "raftmq/internal/pack"

// Traffic counts the messages that have passed through a queue. It is part of the
// state, so every node gives the same numbers, and no failover or restart resets them.
// Puts less Discarded, Gets, Expired and Purged is what the queue has or has lent.
type Traffic struct {
	Puts, PutBytes  uint64 // every arrival, committed or not
	Gets, GetBytes  uint64 // removed for good: by a get, a move or a channel
	Expired, Purged uint64
	Discarded       uint64 // puts that were backed out
	BackedOut       uint64 // gets that were
}

// fields takes the numbers from 32.
func (t *Traffic) fields(c *pack.Codec) {
	pack.Uint(c, 32, &t.Puts)
	pack.Uint(c, 33, &t.PutBytes)
	pack.Uint(c, 34, &t.Gets)
	pack.Uint(c, 35, &t.GetBytes)
	pack.Uint(c, 36, &t.Expired)
	pack.Uint(c, 37, &t.Purged)
	pack.Uint(c, 38, &t.Discarded)
	pack.Uint(c, 39, &t.BackedOut)
}

// Totals counts a queue manager's work, on queues that have since gone too.
type Totals struct {
	Puts, Gets        uint64
	Commits, Backouts uint64
	Skipped           uint64 // BESTEF copies
}

// fields takes the numbers from 32.
func (t *Totals) fields(c *pack.Codec) {
	pack.Uint(c, 32, &t.Puts)
	pack.Uint(c, 33, &t.Gets)
	pack.Uint(c, 34, &t.Commits)
	pack.Uint(c, 35, &t.Backouts)
	pack.Uint(c, 36, &t.Skipped)
}

// totals returns where c's use of the queue counts. c may be nil.
func (q *queue) totals(c *connection) *Totals {
	if c != nil && (q.deleted || q.isShared()) {
		return &c.qmgr.totals
	}
	return &q.qmgr.totals
}

func (q *queue) countArrival(r *record, c *connection) {
	q.traffic.Puts++
	q.traffic.PutBytes += uint64(r.size())
	q.totals(c).Puts++
}

// countEvent counts what becomes of a message that has arrived.
func (q *queue) countEvent(kind EventKind, r *record, c *connection) {
	switch kind {
	case EventGot, EventTaken, EventSent:
		q.traffic.Gets++
		q.traffic.GetBytes += uint64(r.size())
		q.totals(c).Gets++
	case EventExpired:
		q.traffic.Expired++
	case EventDropped:
		q.traffic.Purged++
	case EventDiscarded:
		q.traffic.Discarded++
	case EventBackedOut:
		q.traffic.BackedOut++
	}
}
