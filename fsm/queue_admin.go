package fsm

import (
	"cmp"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// queueFamily administers queues of every type.
type queueFamily struct {
	disposition string // blank for any, and for a new queue QMGR
}

func (f queueFamily) find(qm *qmgr, name string) (*object, *refusal) {
	q, refused := qm.findQueue(name)
	switch {
	case refused != nil:
		return nil, refused
	case f.disposition != "" && f.disposition != cmp.Or(q.disposition, private):
		return nil, &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseScope, Object: name, Other: cmp.Or(q.disposition, private)}
	}
	return &q.object, nil
}

func (f queueFamily) create(m *machine, by actor, o object) (change, *refusal) {
	owner, namespaces, state := by.qmgr, []*qmgr{by.qmgr}, queueState{object: o}
	if f.disposition != private {
		state.disposition = f.disposition
	}
	if f.disposition == shared {
		owner, namespaces = m.group, m.qmgrs
	}
	_, hasMaster := m.masters.Get(o.name)
	switch {
	case !attr.ValidName(o.name):
		return nil, &refusal{Reason: mq.ObjectNameError, Object: o.name}
	case by.qmgr.queues.Len()-by.qmgr.dynamicQueues >= maxObjects:
		return nil, tooManyObjects(maxObjects)
	case hasMaster && f.disposition == shared:
		return nil, &refusal{Reason: mq.ObjectNotUnique, Object: o.name, Other: groupName + " with QSGDISP(GROUP)"}
	}
	for _, qm := range namespaces {
		if q, taken := qm.queues.Get(o.name); taken {
			return nil, notUnique(q)
		}
	}
	return func() { m.addQueue(owner, state) }, cmp.Or(checkStreamSource(&o), checkQueueIn(namespaces, nil, &o))
}

// checkQueueIn checks a definition against the other objects of each queue
// manager that is to have it.
func checkQueueIn(namespaces []*qmgr, before, o *object) *refusal {
	for _, qm := range namespaces {
		if refused := cmp.Or(qm.checkStreamLinks(o), qm.checkAdvertised(before, o)); refused != nil {
			return refused
		}
	}
	return nil
}

// redefine gives a queue new attributes. Its messages stay as they are.
func (queueFamily) redefine(m *machine, by actor, next object, force bool) (change, *refusal) {
	q, _ := by.qmgr.queues.Get(next.name)
	refused := checkStreamSource(&next)
	if q.dynamic != commands.NotDynamic {
		refused = q.checkDynamicStream(&next)
	}
	if refused := cmp.Or(refused, checkQueueIn(q.namespaces(), &q.object, &next)); refused != nil {
		return nil, refused
	}
	forced := q.needsForce(&next)
	switch {
	case forced != "" && !force:
		return nil, &refusal{Reason: mq.ObjectOpen, Cause: commands.CauseNeedsForce, Object: q.name, Other: forced}
	case !q.transmits && next.is(attr.Usage, "XMITQ") && q.depth()+q.held > 0:
		return nil, &refusal{Reason: mq.QueueNotEmpty, Cause: commands.CauseChannel, Object: q.name}
	}
	return func() {
		if forced != "" {
			m.invalidateHandles(q)
		}
		q.object = next
		if q.configure(); q.getInhibited {
			m.endQueueWaits(q, mq.GetInhibited)
		}
	}, nil
}

// needsForce returns the keyword of a change that the queue's open handles
// could not live with, or "".
func (q *queue) needsForce(next *object) string {
	for _, id := range []attr.ID{attr.Usage, attr.Target, attr.TargetType, attr.RemoteName, attr.RemoteQMgr, attr.TransmissionQueue} {
		if len(q.handles) > 0 && q.get(id) != next.get(id) {
			return q.typ.Attr(id).Keyword
		}
	}
	if q.readers > 1 && next.is(attr.Share, "NOSHARE") {
		return "SHARE"
	}
	return ""
}

func (queueFamily) remove(m *machine, by actor, cmd *commands.Delete) (change, *refusal) {
	q, _ := by.qmgr.queues.Get(cmd.Name)
	refused := cmp.Or(q.checkUnused(q.uncommittedPuts), q.checkNotDestination())
	if refused == nil && q.depth() > 0 && !cmd.Purge {
		refused = &refusal{Reason: mq.QueueNotEmpty, Object: q.name, Actual: int64(q.depth())}
	}
	return func() { m.dropQueue(q) }, refused
}

func (q *queue) checkNotDestination() *refusal {
	for _, qm := range q.namespaces() {
		if sub, ok := qm.queueUsers.first(q.name, deliversTo); ok {
			return &refusal{Reason: mq.ObjectOpen, Cause: commands.CauseDestination, Object: q.name, Other: sub}
		}
	}
	return nil
}

// clear lets uncommitted streamed copies be, so that a busy source cannot keep a
// full stream queue from being relieved.
func (f queueFamily) clear(m *machine, qm *qmgr, cmd *commands.Clear) (change, *refusal) {
	if _, refused := findTyped(qm, f, cmd.Type, cmd.Name, mq.ObjectWrongType); refused != nil {
		return nil, refused
	}
	q, _ := qm.queues.Get(cmd.Name)
	return func() {
		m.purge(q)
		m.noteFall(q)
	}, q.checkUnused(q.uncommittedPuts - q.uncommittedCopies)
}

func (q *queue) checkUnused(uncommittedPuts int) *refusal {
	switch pending := uncommittedPuts + q.held + q.inFlight; {
	case len(q.handles) > 0:
		return &refusal{Reason: mq.ObjectOpen, Object: q.name, Actual: int64(len(q.handles))}
	case pending > 0:
		return &refusal{Reason: mq.ObjectOpen, Cause: commands.CauseUncommitted, Object: q.name, Actual: int64(pending)}
	}
	return nil
}
