package fsm

import (
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

// One message may arrive on many queues: by streaming, by publication, as a
// dead letter. To make that all or nothing, every arrival is first planned,
// which only reserves room, and the plan is then carried out. A plan function
// that refuses leaves the plan as it found it.

// parcel is a message on its way to a queue.
type parcel struct {
	record
	size     int
	lifetime time.Duration // zero for unlimited; each object on the way may lower it
	isCopy   bool          // made by streaming, so it is never streamed again
	foreign  bool          // a publication from another member of the cluster
	hops     int           // the channels that it has crossed

	// For the event that records its arrival.
	event   EventKind
	from    string
	origin  mq.ID
	sub     *subscription
	channel string
}

// step is one part of a plan: an arrival on a queue or, with no queue, only
// something to record.
type step struct {
	parcel
	queue   *queue
	qmgr    *qmgr // when there is no queue
	topic   string
	skipped *refusal // why the parcel is not going to missed
	missed  string
	source  *queue // of a skipped streamed copy
}

// planned is a place in the plan to go back to.
type planned int

func (m *machine) mark() planned { return planned(len(m.plan)) }

func (m *machine) abandon(to planned) {
	for i := range m.plan[to:] {
		if q := m.plan[int(to)+i].queue; q != nil {
			q.reserved--
		}
	}
	clear(m.plan[to:])
	m.plan = m.plan[:to]
}

func (m *machine) planRoute(rt *route, p parcel) *refusal {
	if rt.balanced != "" {
		bound, refused := m.bind(*rt)
		if rt = &bound; refused != nil {
			return refused
		}
	}
	for _, q := range rt.via {
		if q.putInhibited {
			return &refusal{Reason: mq.PutInhibited, Object: q.name}
		}
		p.lifetime = lowerExpiry(p.lifetime, q.capExpiry)
	}
	if rt.queue == nil {
		p.unbind()
		return m.planPublication(rt.qmgr, rt.topic, p)
	}
	if rt.remote != (address{}) {
		if refused := p.bindFor(rt.remote); refused != nil {
			return refused
		}
	}
	return m.planArrival(rt.qmgr, rt.queue, p)
}

// planNamed plans an arrival wherever that address leads.
func (m *machine) planNamed(qm *qmgr, to address, p parcel) *refusal {
	rt, refused := m.resolve(qm, to)
	if refused != nil {
		return refused
	}
	return m.planRoute(&rt, p)
}

// planArrival streams from qm, which for a shared queue is whichever put to it.
func (m *machine) planArrival(qm *qmgr, q *queue, p parcel) *refusal {
	if refused := p.fitTo(q); refused != nil {
		return refused
	}
	if p.isCopy && q.streamQueue != "" && q.mustDuplicate {
		return &refusal{Reason: mq.StreamDestinationConflict, Cause: commands.CauseCopyOfCopy, Object: q.name}
	}
	if refused := m.checkRoom(q, p.size); refused != nil {
		return refused
	}
	before := m.mark()
	m.plan = append(m.plan, step{parcel: p, queue: q})
	q.reserved++
	refused := m.planStream(qm, q, &p)
	if refused != nil {
		m.abandon(before)
	}
	return refused
}

// checkRoom refuses a message of that size if the queue cannot take it now.
func (m *machine) checkRoom(q *queue, size int) *refusal {
	switch {
	case q.putInhibited:
		return &refusal{Reason: mq.PutInhibited, Object: q.name}
	case size > q.maxMessageBytes:
		return &refusal{Reason: mq.MessageTooBigForQueue, Object: q.name, Limit: int64(q.maxMessageBytes), Actual: int64(size)}
	}
	// Not ==: MAXDEPTH may have been lowered. And a message whose time has come
	// gives up its place, even if mass expiry has not reached it yet.
	for q.depth()+q.reserved >= q.maxDepth {
		if m.scripting || !m.expireOne(q) {
			m.noteFull(q)
			return &refusal{Reason: mq.QueueFull, Object: q.name, Limit: int64(q.maxDepth), Actual: int64(q.depth() + q.reserved)}
		}
	}
	return nil
}

// carryOut stores what was planned: in the unit of work if there is one, and
// otherwise at once. c is nil when the broker acts by itself.
func (m *machine) carryOut(c *connection, u *uow) {
	for i := range m.plan {
		s := &m.plan[i]
		if s.queue == nil {
			m.recordStep(s.qmgr, s, c, u)
			continue
		}
		p := m.place(s.queue, s.record, s.lifetime)
		s.record = p.record
		m.recordStep(s.queue.qmgr, s, c, u)
		s.queue.countArrival(&s.record, c)
		if s.queue.lastPut = m.wall; u != nil {
			u.addPut(uncommittedPut{p, s.isCopy})
		} else {
			m.arrive(&p)
		}
		m.noteRise(s.queue)
	}
	if m.abandon(0); cap(m.plan) > maxPlanned {
		m.plan = nil
	}
}

// recordStep emits a step's event, and counts it.
func (m *machine) recordStep(qm *qmgr, s *step, c *connection, u *uow) {
	event := m.emitIn(s.event, qm, &s.record, c)
	event.Queue, event.Topic, event.From, event.Origin = s.missed, s.topic, s.from, s.origin
	event.UOW, event.Refusal = u.number(), s.skipped
	event.Channel = s.channel
	if s.queue != nil {
		event.Queue = s.queue.name
	}
	if s.source != nil {
		s.source.skipped++
		qm.totals.Skipped++
	}
	switch {
	case s.sub == nil:
	case s.event == EventCopied:
		event.Subscription, s.sub.lastMessage = s.sub.name, m.wall
		s.sub.messages++
	default:
		event.Subscription = s.sub.name
		s.sub.skipped++
	}
}

// place gives a message its position and expiry on a queue. A FIFO queue orders
// every message as if it had the queue's DEFPRTY.
func (m *machine) place(q *queue, r record, lifetime time.Duration) placed {
	priority := r.priority
	if q.fifo {
		priority = q.defPriority
	}
	r.at = positionOf(mq.MaxPriority-priority, r.at.serial())
	r.expires = m.expiresAfter(lowerExpiry(lifetime, q.capExpiry))
	return placed{q, r}
}

// lifetime returns the time that a live message has left, or zero for unlimited.
func (m *machine) lifetime(r *record) time.Duration {
	if r.expires == 0 {
		return 0
	}
	// At least 1, since a reply that is sent again may have outlived its message.
	return time.Duration(max(r.expires-m.clock, 1))
}
