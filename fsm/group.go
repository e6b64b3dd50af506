package fsm

import (
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// All the queue managers of a cluster are one sharing group. A shared queue
// belongs to machine.group, and stands in each one's namespace. A GROUP
// definition is a master that cannot be opened, with a copy in each.

// The values of QSGDISP.
const (
	private     = "QMGR"
	groupCopy   = "COPY"
	groupMaster = "GROUP"
	shared      = "SHARED"
)

// groupName stands for the queue manager in events about a shared queue.
const groupName = "(shared)"

func (q *queue) isShared() bool { return q.disposition == shared }

// namespaces returns the queue managers in which the queue has its name.
func (q *queue) namespaces() []*qmgr {
	if q.isShared() {
		return q.qmgr.machine.qmgrs
	}
	return []*qmgr{q.qmgr}
}

// home returns the queue manager that acts for the queue when user is using it.
func (q *queue) home(user *qmgr) *qmgr {
	if q.isShared() {
		return user
	}
	return q.qmgr
}

// masterFamily administers GROUP definitions. A change reaches every copy, or none.
type masterFamily struct{}

func (masterFamily) find(qm *qmgr, name string) (*object, *refusal) {
	return find(&qm.machine.masters, name)
}

func (f masterFamily) create(m *machine, by actor, o object) (change, *refusal) {
	return f.redefine(m, by, o, false)
}

func (masterFamily) redefine(m *machine, by actor, master object, force bool) (change, *refusal) {
	changes := []change{func() { m.masters.Set(master.name, &master) }}
	for _, by.qmgr = range m.qmgrs {
		next, refused := m.refreshCopy(by, &master, force)
		if refused != nil {
			return nil, refused
		}
		changes = append(changes, next)
	}
	return all(changes), nil
}

// refreshCopy is DEFINE with REPLACE, from the master, in one queue manager.
func (m *machine) refreshCopy(by actor, master *object, force bool) (change, *refusal) {
	copies := queueFamily{disposition: groupCopy}
	switch q, _ := by.qmgr.queues.Get(master.name); {
	case q == nil:
		return copies.create(m, by, m.newObject(master.typ, master.name, master.settings))
	case q.disposition != groupCopy || q.typ != master.typ:
		return nil, notUnique(q)
	default:
		next := q.object
		next.settings, next.altered = master.settings, m.wall
		return copies.redefine(m, by, next, force)
	}
}

func notUnique(q *queue) *refusal {
	return &refusal{Reason: mq.ObjectNotUnique, Object: q.name, Other: q.qmgr.name + " with QSGDISP(" + q.value(attr.Disposition).Text + ")"}
}

func (masterFamily) remove(m *machine, by actor, cmd *commands.Delete) (change, *refusal) {
	changes := []change{func() { m.masters.Delete(cmd.Name) }}
	for _, by.qmgr = range m.qmgrs {
		if q, _ := by.qmgr.queues.Get(cmd.Name); q != nil && q.disposition == groupCopy {
			next, refused := queueFamily{}.remove(m, by, cmd)
			if refused != nil {
				return nil, refused
			}
			changes = append(changes, next)
		}
	}
	return all(changes), nil
}

func (m *machine) addQMgr(state qmgrState) *qmgr {
	qm := m.newQMgr(state)
	m.qmgrs = append(m.qmgrs, qm)
	for _, q := range m.group.queues.Values() {
		qm.queues.Set(q.name, q)
		q.setLinkedIn(qm, true)
	}
	return qm
}

// createQMgr gives a new queue manager the group's queues too.
func (m *machine) createQMgr(c *connection, name string) *refusal {
	m.outcome.Object = name
	switch _, missing := m.findQMgr(name); {
	case !attr.ValidName(name):
		return &refusal{Reason: mq.ObjectNameError, Object: name}
	case missing == nil:
		return &refusal{Reason: mq.AlreadyDefined, Cause: commands.CauseQMgr, Object: name}
	case len(m.qmgrs) >= maxQMgrs:
		return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseQMgr, Limit: maxQMgrs}
	}
	qm := m.addQMgr(qmgrState{object: m.newObject(attr.QMgr, name, nil)})
	m.createSystemObjects(qm)
	for _, master := range m.masters.Values() {
		// Only a master that others' altered copies have since come to contradict fails.
		if define, refused := m.refreshCopy(actor{c, qm}, master, false); refused == nil {
			define()
		}
	}
	m.effects.Reconfigured = true
	return nil
}

func (m *machine) deleteQMgr(by *connection, cmd *commands.DeleteQueueManager) *refusal {
	m.outcome.Object = cmd.Name
	qm, refused := m.findQMgr(cmd.Name)
	switch {
	case refused != nil:
		return refused
	case qm == by.qmgr || cmd.Name == "":
		return &refusal{Reason: mq.ObjectOpen, Cause: commands.CauseOwnQMgr, Object: qm.name}
	case !cmd.Force:
		if refused := m.checkIdle(qm); refused != nil {
			return refused
		}
	}
	m.endConnections(refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseQMgr, Object: qm.name}, func(c *connection) bool { return c.qmgr == qm })
	m.dropQMgr(qm)
	return nil
}

func (m *machine) checkIdle(qm *qmgr) *refusal {
	for _, c := range m.connections { // in any order: all give the same refusal
		if c.qmgr == qm {
			return &refusal{Reason: mq.ObjectOpen, Cause: commands.CauseQMgr, Object: qm.name}
		}
	}
	for _, q := range qm.queues.Values() {
		if messages := q.depth() + q.held; messages > 0 && !q.isShared() {
			return &refusal{Reason: mq.QueueNotEmpty, Cause: commands.CauseQMgr, Object: qm.name, Other: q.name, Actual: int64(messages)}
		}
	}
	// A batch in doubt would return to a shared queue, and a sibling would send it again.
	for _, ch := range qm.channels.Values() {
		if refused := ch.checkSettled(); refused != nil {
			refused.OnQMgr = qm.name
			return refused
		}
	}
	return nil
}

func (m *machine) dropQMgr(qm *qmgr) {
	for _, id := range sortedKeys(m.connections) {
		for _, h := range sortedHandles(m.connections[id].handlesInto(qm)) {
			m.endHandleWaits(h, refusal{Reason: mq.ObjectChanged})
			h.invalidate()
			h.qmgr = h.conn.qmgr
		}
	}
	for _, ch := range qm.channels.Values() {
		m.dropChannel(ch)
	}
	for _, sub := range qm.subs.Values() {
		m.dropSubscription(sub)
	}
	for _, topic := range qm.retained.Keys() {
		m.dropRetained(qm, topic)
	}
	for _, q := range qm.queues.Values() {
		if !q.isShared() {
			m.dropQueue(q)
		}
	}
	m.forgetOffered(qm)
	m.qmgrs = slices.DeleteFunc(m.qmgrs, func(other *qmgr) bool { return other == qm })
	m.notices = slices.DeleteFunc(m.notices, func(n notice) bool { return n.qmgr == qm })
	m.readvertise()
}

// handlesInto returns those that a cluster has led to another queue manager.
func (c *connection) handlesInto(qm *qmgr) (handles map[*handle]struct{}) {
	for _, h := range c.handles {
		if h.qmgr == qm {
			addTo(&handles, h)
		}
	}
	return handles
}
