package fsm

import (
	"cmp"
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// address is a queue's name, with its queue manager's if that is given.
type address struct{ queue, qmgr string }

// route is where a name leads: to a local queue, to a topic, through a
// transmission queue to another queue manager, or to a choice among the
// instances of a cluster queue.
type route struct {
	asked address  // blank when a topic was named
	named *queue   // the first object on the way, if there is one
	via   []*queue // the aliases and remote definitions on the way
	qmgr  *qmgr    // where the way ends on this log

	queue    *queue
	remote   address // if not blank, queue is a transmission queue
	topic    string
	balanced string // the cluster object whose instance is still to be chosen
}

// name is what the user called it.
func (rt *route) name() string { return cmp.Or(rt.asked.queue, rt.topic) }

// isLocal reports whether messages can be got from where the route ends.
func (rt *route) isLocal() bool { return rt.queue != nil && rt.remote == address{} }

func (rt *route) passes(q *queue) bool { return rt.queue == q || slices.Contains(rt.via, q) }

// objects returns those that the route passes, in order.
func (rt *route) objects() []*queue {
	if rt.queue == nil {
		return rt.via
	}
	return append(slices.Clip(rt.via), rt.queue)
}

func localRoute(qm *qmgr, q *queue) route {
	return route{asked: address{queue: q.name}, named: q, qmgr: qm, queue: q}
}

// resolve follows an address for output. A model queue leads nowhere until it
// is opened.
func (m *machine) resolve(qm *qmgr, to address) (route, *refusal) {
	w := walk{m: m, route: route{asked: to}}
	refused := w.follow(qm, to)
	return w.route, refused
}

// resolveInput follows a name to a queue that messages can be got from.
func (m *machine) resolveInput(qm *qmgr, to address) (route, *refusal) {
	w, refused := m.walkToInput(qm, to)
	return w.route, refused
}

func (m *machine) walkToInput(qm *qmgr, to address) (walk, *refusal) {
	w := walk{m: m, route: route{asked: to}, forInput: true}
	refused := w.follow(qm, to)
	if refused == nil && !w.isLocal() {
		refused = &refusal{Reason: mq.OptionNotValidForType, Object: to.queue}
	}
	return w, refused
}

// resolveTarget follows a put's or an open's queue, or else its topic.
func (m *machine) resolveTarget(qm *qmgr, to address, t commands.Topic) (route, *refusal) {
	if t.IsZero() {
		return m.resolve(qm, to)
	}
	topic, refused := qm.resolveTopic(t)
	return route{qmgr: qm, topic: topic}, refused
}

// walk is a route in the making.
type walk struct {
	m *machine
	route
	forInput bool
	host     *qmgr // the first to look the queue's name up
	// onward is, for input, each later name that a cluster or a remote definition led to.
	onward []lookup
}

// lookup is a queue's name in one queue manager.
type lookup struct {
	qmgr *qmgr
	name string
}

// cameByAlias reports whether the last step was through an alias of that queue manager.
func (w *walk) cameByAlias(qm *qmgr) bool {
	last := len(w.via) - 1
	return last >= 0 && w.via[last].typ == attr.QAlias && w.via[last].qmgr == qm
}

// follow resolves the queue manager's name first, as IBM does.
func (w *walk) follow(qm *qmgr, to address) *refusal {
	switch w.qmgr = qm; {
	case len(w.via) > maxVia:
		return &refusal{Reason: mq.UnknownRemoteQueueManager, Cause: commands.CauseLoop, Object: w.name(), Limit: maxVia}
	case to.qmgr != "" && to.qmgr != qm.name:
		return w.followQMgr(qm, to)
	}
	if w.forInput && w.host != nil && !w.cameByAlias(qm) {
		w.onward = append(w.onward, lookup{qm, to.queue})
	}
	w.host = cmp.Or(w.host, qm)
	q, refused := w.m.findForUse(qm, to.queue)
	if to.qmgr == "" && len(qm.clusters) > 0 && (q == nil || q.typ == attr.QLocal && !w.forInput) {
		if elsewhere := qm.instancesElsewhere(to.queue); len(elsewhere) > 0 {
			w.named = cmp.Or(w.named, q)
			return w.followCluster(to.queue, elsewhere)
		}
	}
	if refused != nil {
		return refused
	}
	switch w.named = cmp.Or(w.named, q); q.typ {
	case attr.QLocal:
		w.queue = q
		return nil
	case attr.QAlias:
		return w.followAlias(qm, q)
	case attr.QRemote:
		return w.followRemote(qm, q)
	default:
		return &refusal{Reason: mq.QueueTypeError, Object: q.name}
	}
}

func (w *walk) pass(q *queue) {
	w.named, w.via = cmp.Or(w.named, q), append(slices.Clip(w.via), q)
}

func (w *walk) followAlias(qm *qmgr, alias *queue) *refusal {
	w.pass(alias)
	missing := &refusal{Reason: mq.UnknownAliasBaseQueue, Object: alias.name, Other: alias.target}
	if alias.targetsTopic {
		if t, _ := qm.topics.Get(alias.target); t != nil && topicString(t) != "" {
			w.topic = topicString(t)
			return nil
		}
		return missing
	}
	switch base, _ := qm.queues.Get(alias.target); {
	case base == nil && len(qm.instancesElsewhere(alias.target)) == 0:
		return missing
	case base != nil && (base.typ == attr.QAlias || base.typ == attr.QModel):
		return &refusal{Reason: mq.AliasBaseQueueTypeError, Object: alias.name, Other: base.name}
	}
	return w.follow(qm, address{queue: alias.target})
}

// defaults returns the priority and persistence of a message that states none.
// They come from the first object on the way. A handle on a cluster queue can
// outlive that, and then goes by an instance that is left.
func (rt *route) defaults(from *qmgr) (priority uint8, persistent bool) {
	if rt.named != nil && !rt.named.deleted {
		return rt.named.defPriority, rt.named.defPersistent
	}
	var get func(attr.ID) attr.Value
	if rt.topic != "" {
		get = rt.qmgr.lineage(rt.topic).get
	} else if own, _ := from.queues.Get(rt.asked.queue); own != nil && rt.balanced == own.name {
		get = own.get
	} else if elsewhere := from.instancesElsewhere(rt.asked.queue); len(elsewhere) > 0 {
		get = elsewhere[0].get
	} else if rt.named != nil {
		get = rt.named.get
	} else {
		return 0, false
	}
	return uint8(get(attr.DefPriority).Int), get(attr.DefPersistence) == attr.Yes
}
