package fsm

import (
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// copyReportMask is the report options that a streamed copy loses: activity,
// COA, COD, expiration and exception, each in all its forms.
const copyReportMask = 0x4 | 0x700 | 0x3800 | 0xE00000 | 0x7000000

// streamableSystemQueues are the only SYSTEM queues that may have a STREAMQ.
var streamableSystemQueues = []string{
	defaultLocalQueue, "SYSTEM.DEFAULT.MODEL.QUEUE", "SYSTEM.JMS.TEMPQ.MODEL",
	"SYSTEM.ADMIN.ACCOUNTING.QUEUE", "SYSTEM.ADMIN.ACTIVITY.QUEUE", "SYSTEM.ADMIN.STATISTICS.QUEUE",
	"SYSTEM.ADMIN.CHANNEL.EVENT", "SYSTEM.ADMIN.COMMAND.EVENT", "SYSTEM.ADMIN.CONFIG.EVENT",
	"SYSTEM.ADMIN.LOGGER.EVENT", "SYSTEM.ADMIN.PERFM.EVENT", "SYSTEM.ADMIN.PUBSUB.EVENT", "SYSTEM.ADMIN.QMGR.EVENT",
}

func isSystem(name string) bool { return strings.HasPrefix(name, "SYSTEM.") }

// checkStreamOpens refuses to open a queue for output if a copy that it must
// make has nowhere to go.
func (m *machine) checkStreamOpens(qm *qmgr, q *queue, options mq.OpenOptions) *refusal {
	if options&mq.Output == 0 || q.streamQueue == "" || !q.mustDuplicate {
		return nil
	}
	if q.streamTarget(qm) != nil {
		return nil
	}
	_, refused := m.resolve(qm, address{queue: q.streamQueue})
	if refused != nil {
		refused.StreamedFrom = q.name
	}
	return refused
}

// shortcut is the queue that a STREAMQ last named, in one queue manager. A name
// stays with its queue until that is deleted.
type shortcut struct {
	in     *qmgr
	target *queue
}

// streamTarget returns where q's copies go in the usual case, which needs no
// route: its STREAMQ is another local queue, and no cluster offers a choice.
// Otherwise it returns nil.
func (q *queue) streamTarget(qm *qmgr) *queue {
	target := q.streamed.target
	if q.streamed.in != qm || target == nil || target.deleted || target.name != q.streamQueue {
		target, _ = qm.queues.Get(q.streamQueue)
		q.streamed = shortcut{qm, target}
	}
	if target == nil || target == q || target.typ != attr.QLocal || len(qm.clusters) > 0 {
		return nil
	}
	return target
}

// planStream plans the copy of an arrival on q. The STREAMQ is looked up each
// time, so that a change applies to open handles too. The copy shares the
// original's body and ids, and its expiry starts afresh.
func (m *machine) planStream(qm *qmgr, q *queue, original *parcel) *refusal {
	if q.streamQueue == "" || original.isCopy {
		return nil
	}
	duplicate := parcel{record: original.record, size: original.size, isCopy: true, event: EventStreamed, from: q.name}
	if duplicate.shared.Value().report&copyReportMask != 0 {
		duplicate.redescribe(func(d *descriptor) { d.report &^= copyReportMask })
	}
	refused := m.planStreamCopy(qm, q, &duplicate)
	if refused == nil {
		return nil
	}
	if refused.StreamedFrom = q.name; q.mustDuplicate {
		return refused
	}
	duplicate.event = EventSkipped
	m.plan = append(m.plan, step{parcel: duplicate, qmgr: qm, missed: q.streamQueue, skipped: refused, source: q})
	return nil
}

// planStreamCopy guards against what no definition shows: a cluster or an alias
// of a queue manager that leads the copy back to its source.
func (m *machine) planStreamCopy(qm *qmgr, source *queue, duplicate *parcel) *refusal {
	if target := source.streamTarget(qm); target != nil {
		return m.planArrival(qm, target, *duplicate)
	}
	rt, refused := m.resolve(qm, address{queue: source.streamQueue})
	if refused == nil && rt.balanced != "" {
		rt, refused = m.bind(rt)
	}
	switch {
	case refused != nil:
		return refused
	case rt.queue == source:
		return checkStreamEnd(source.name, &source.object)
	}
	return m.planRoute(&rt, *duplicate)
}

// checkStreamSource refuses a STREAMQ on a queue that may not have one.
func checkStreamSource(o *object) *refusal {
	if o.get(attr.StreamQueue).Text != "" && isSystem(o.name) && !slices.Contains(streamableSystemQueues, o.name) {
		return &refusal{Reason: mq.StreamNotSupported, Object: o.name}
	}
	return nil
}

func (q *queue) checkDynamicStream(next *object) *refusal {
	if next.get(attr.StreamQueue).Text != q.streamQueue {
		return &refusal{Reason: mq.StreamNotSupported, Cause: commands.CauseDynamic, Object: q.name}
	}
	return nil
}

// checkStreamLinks refuses a definition that would complete a stream which IBM's
// restrictions forbid. It looks both ways, and through aliases, so the order in
// which the queues are defined does not matter.
func (qm *qmgr) checkStreamLinks(o *object) *refusal {
	lookup := func(name string) *object {
		if name == o.name {
			return o
		}
		if q, ok := qm.queues.Get(name); ok {
			return &q.object
		}
		return nil
	}
	if target := o.get(attr.StreamQueue).Text; target != "" {
		switch {
		case o.is(attr.Usage, "XMITQ"):
			return &refusal{Reason: mq.StreamConflict, Object: o.name}
		case isSystem(target) && target != defaultLocalQueue:
			return &refusal{Reason: mq.StreamDestinationNotSupported, Object: o.name, Other: target}
		}
		if refused := checkStreamEnd(o.name, streamEnd(target, lookup)); refused != nil {
			return refused
		}
	}
	source, streamedTo := qm.queueUsers.first(o.name, streamsTo)
	for alias := range qm.queueUsers.to(o.name, aliasOf) {
		if streamedTo || o.typ == attr.QAlias {
			break
		}
		source, streamedTo = qm.queueUsers.first(alias.source, streamsTo)
	}
	switch end := streamEnd(o.name, lookup); {
	case !streamedTo:
		return nil
	case end == o && o.typ == attr.QLocal && o.get(attr.StreamQueue).Text != "":
		return &refusal{Reason: mq.StreamDestinationConflict, Cause: commands.CauseAlreadyTarget, Object: o.name, Other: source}
	default:
		return checkStreamEnd(source, end)
	}
}

// streamEnd returns the queue that a STREAMQ leads to, or nil.
func streamEnd(name string, lookup func(string) *object) *object {
	o := lookup(name)
	switch {
	case o == nil || o.typ != attr.QAlias:
		return o
	case o.is(attr.TargetType, "TOPIC"):
		return nil
	default:
		return lookup(o.get(attr.Target).Text)
	}
}

func checkStreamEnd(source string, end *object) *refusal {
	switch {
	case end == nil:
		return nil
	case end.name == source:
		return &refusal{Reason: mq.StreamDestinationConflict, Cause: commands.CauseSelfStream, Object: source}
	case end.typ == attr.QModel:
		return &refusal{Reason: mq.StreamDestinationNotSupported, Cause: commands.CauseModel, Object: source, Other: end.name}
	case end.get(attr.StreamQueue).Text != "":
		return &refusal{Reason: mq.StreamDestinationConflict, Cause: commands.CauseTargetStreams, Object: source, Other: end.name}
	}
	return nil
}
