package fsm

import (
	"cmp"
	"math/bits"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// rehome returns a stored message as a parcel for another queue. It keeps its
// ids and expiry, and goes to the back with no backouts and that header.
func (m *machine) rehome(p *placed, header *mq.DeadLetter) parcel {
	moved := parcel{record: p.record, size: p.size(), lifetime: m.lifetime(&p.record), event: EventMoved, from: p.queue.name}
	moved.backouts = 0
	m.readdress(&moved.record, header)
	return moved
}

// readdress sets or removes the dead-letter header. The message also takes a new
// serial, because a streamed copy of it may be on the queue that it is bound for.
func (m *machine) readdress(r *record, header *mq.DeadLetter) {
	x := r.extras()
	x.deadLetter = header
	r.setOwn(r.msgID(), r.correlID(), &x)
	r.at = positionOf(0, m.nextSerial())
}

func (m *machine) deadLetterHeader(qm *qmgr, boundFor address, why mq.Reason) *mq.DeadLetter {
	return &mq.DeadLetter{Reason: why, Queue: boundFor.queue, QueueManager: cmp.Or(boundFor.qmgr, qm.name), Time: utc(m.wall)}
}

// planDeadLetter plans the arrival on DEADQ of what could not go where it was bound.
func (m *machine) planDeadLetter(qm *qmgr, p parcel, boundFor address, why mq.Reason) *refusal {
	m.readdress(&p.record, m.deadLetterHeader(qm, boundFor, why))
	return m.planAside(qm, qm.get(attr.DeadLetterQueue).Text, nil, p)
}

// planAside plans an arrival on a queue for trouble, unless that is where the
// message is now.
func (m *machine) planAside(qm *qmgr, name string, source *queue, p parcel) *refusal {
	if name == "" {
		return &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseNoDeadLetterQueue, Object: qm.name}
	}
	rt, refused := m.resolveDestination(qm, address{queue: name})
	switch {
	case refused != nil:
		return refused
	case source != nil && rt.queue == source:
		return &refusal{Reason: mq.InvalidDestination, Cause: commands.CauseSameQueue, Object: source.name}
	}
	p.event = EventDeadLettered
	return m.planDestination(&rt, p)
}

// setAsidePoison moves a message that has just been backed out, if it has reached
// BOTHRESH or was rejected: to BOQNAME, or failing that to DEADQ. It reports whether it did.
func (m *machine) setAsidePoison(c *connection, p *placed, rejected bool) bool {
	q, qm := p.queue, p.queue.home(c.qmgr)
	threshold := q.backoutThreshold
	if rejected {
		threshold = 1
	}
	if threshold == 0 || int(p.backouts) < threshold || q.deleted || m.dead(q, &p.record) {
		return false
	}
	boundFor := address{queue: q.name}
	if p.flags&inTransit != 0 {
		boundFor = p.boundFor()
	}
	why := &refusal{Reason: mq.BackoutThresholdReached, Object: q.name, Limit: int64(threshold)}
	if rejected {
		why = &refusal{Reason: mq.BackedOut, Cause: commands.CauseRejected, Object: q.name}
	}
	poison := m.rehome(p, m.deadLetterHeader(qm, boundFor, why.Reason))
	for _, name := range []string{q.get(attr.BackoutQueue).Text, qm.get(attr.DeadLetterQueue).Text} {
		if name == "" && why.Because != nil && why.Because.Cause != commands.CauseNoDeadLetterQueue {
			continue // the backout queue's refusal says more than that there is no DEADQ
		}
		refused := m.planAside(qm, name, q, poison)
		if refused == nil {
			why.Because = nil
			m.emit(EventTaken, q, &p.record, c).Refusal = why
			m.carryOut(c, nil)
			return true
		}
		why = because(why, refused)
	}
	m.emit(EventStuck, q, &p.record, c).Refusal = why
	// Less and less often, so that one message cannot fill the event queue.
	if int(p.backouts) == threshold || p.backouts > 4 && bits.OnesCount16(p.backouts) == 1 {
		m.noteStuck(qm, p, why.Because)
	}
	return false
}
