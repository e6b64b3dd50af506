package fsm

import (
	"cmp"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/selector"
	"raftmq/internal/topic"
	"raftmq/mq"
)

// subscription is a standing wish for the publications that match a pattern.
type subscription struct {
	subscriptionState
	qmgr *qmgr

	// Derived.
	pattern     topic.Pattern
	selector    *selector.Selector
	destination string
	address     address // the destination, with DESTQMGR
	correlID    mq.ID   // zero passes the publisher's on
	priority    attr.Value
	owners      map[*handle]struct{}
}

// subscriptionState is what a checkpoint holds of a subscription.
type subscriptionState struct {
	object
	topic             string // the whole pattern; blank only in SYSTEM.DEFAULT.SUB
	byApplication     bool
	durable           bool
	managedQueue      string
	limitedTo         string // the user whose authority bounds its wildcards, unless an administrator made it
	messages, skipped uint64
	lastMessage       int64 // wall time
	resumed           int64 // wall time
	expires           int64 // on the state clock; zero for never
}

func (sub *subscription) subID() mq.ID { return sub.qmgr.idPrefix.id(sub.id) }

// compile parses the pattern and the selector, which never change.
func (sub *subscription) compile() (refused *refusal) {
	if sub.pattern, refused = parsePattern(sub.topic, sub.is(attr.WildcardScheme, "CHAR")); refused != nil {
		return refused
	}
	sub.selector, refused = compileSelector(sub.get(attr.SubSelector).Text)
	return refused
}

// subscriptionRoot returns the part of a pattern that is above its wildcards.
func (qm *qmgr) subscriptionRoot(t commands.Topic, charWildcards bool) (string, *refusal) {
	joined, refused := qm.resolveTopic(t)
	pattern, badPattern := parsePattern(joined, charWildcards)
	if refused = cmp.Or(refused, badPattern); refused != nil {
		return "", refused
	}
	return pattern.Root(), nil
}

func parsePattern(s string, charWildcards bool) (topic.Pattern, *refusal) {
	pattern, err := topic.Parse(s, charWildcards)
	if err != nil {
		return pattern, &refusal{Reason: mq.TopicStringError, Cause: commands.CauseBadEscape, Object: s}
	}
	return pattern, nil
}

// setListed adds the subscription to all that finds it, or takes it out.
func (m *machine) setListed(sub *subscription, listed bool) {
	qm := sub.qmgr
	if listed {
		sub.destination = cmp.Or(sub.managedQueue, sub.get(attr.Destination).Text)
		sub.address = address{queue: sub.destination}
		if sub.managedQueue == "" {
			sub.address = destinationOf(&sub.object)
		}
		sub.priority, sub.correlID = sub.get(attr.PublishPriority), sub.subID()
		if id, err := mq.ParseID(sub.get(attr.DestinationCorrelID).Text); err == nil {
			sub.correlID = id
		}
		qm.subs.Set(sub.name, sub)
	} else {
		qm.subs.Delete(sub.name)
	}
	if sub.topic == "" {
		return
	}
	if cmp.Or(sub.address.qmgr, qm.name) == qm.name {
		qm.queueUsers.set(link{target: sub.destination, kind: deliversTo, source: sub.name}, listed)
	}
	qm.topicUsers.set(link{target: sub.pattern.Root(), kind: subscribesAt, source: sub.name}, listed)
	if listed {
		qm.patterns.Add(sub.pattern, sub)
		m.setAlarm(sub.expires, sub.id, func() { m.dropSubscription(sub) })
	} else {
		qm.patterns.Remove(sub.pattern, sub)
		m.clearAlarm(sub.expires, sub.id)
	}
}

// checkSubscription checks a new subscription, and returns its managed queue if it is to have one.
// With force it may begin in any state that later changes could have left it in.
func (m *machine) checkSubscription(sub *subscription, force bool) (managed *queueState, refused *refusal) {
	qm := sub.qmgr
	sub.topic, refused = qm.resolveTopic(sub.askedTopic())
	switch refused := cmp.Or(refused, sub.compile()); {
	case refused != nil:
		return nil, refused
	case sub.name == "" || len(sub.name) > attr.MaxLongText:
		return nil, &refusal{Reason: mq.SubscriptionNameError}
	case qm.subs.Len() >= maxObjects:
		return nil, tooManyObjects(maxObjects)
	}
	isManaged := sub.is(attr.DestinationClass, "MANAGED")
	if !force || !isManaged && destinationOf(&sub.object).queue == "" {
		refused = m.checkSurroundings(sub)
	}
	if refused != nil || !isManaged {
		return nil, refused
	}
	model, _ := sub.managedModel()
	if sub.durable {
		return m.dynamicQueue(model, "SYSTEM.MANAGED.DURABLE.*", commands.Permanent)
	}
	return m.dynamicQueue(model, "SYSTEM.MANAGED.NDURABLE.*", commands.Temporary)
}

func (sub *subscription) askedTopic() commands.Topic {
	return commands.Topic{Object: sub.get(attr.TopicObject).Text, String: topicString(&sub.object)}
}

// checkSurroundings checks what a new subscription needs of other objects.
func (m *machine) checkSurroundings(sub *subscription) *refusal {
	switch lineage := sub.qmgr.lineage(sub.pattern.Root()); {
	case sub.qmgr.pubSubDisabled:
		return &refusal{Reason: mq.PubSubInhibited, Object: sub.qmgr.name}
	case lineage.get(attr.Subscribe) == attr.Disabled:
		return &refusal{Reason: mq.SubscribeInhibited, Object: sub.topic}
	case sub.durable && lineage.get(attr.DurableSubs) == attr.No:
		return &refusal{Reason: mq.DurabilityNotAllowed, Object: sub.topic}
	case !sub.is(attr.DestinationClass, "MANAGED"):
		return m.checkDestination(sub, destinationOf(&sub.object))
	}
	_, refused := sub.managedModel()
	return refused
}

// managedModel returns the model that the topic names for the subscription's queue.
// Beside a refusal it returns the default model, which always exists.
func (sub *subscription) managedModel() (*queue, *refusal) {
	id := attr.NonDurableModel
	if sub.durable {
		id = attr.DurableModel
	}
	name := sub.qmgr.lineage(sub.pattern.Root()).get(id).Text
	if model, _ := sub.qmgr.queues.Get(name); model != nil && model.typ == attr.QModel {
		return model, nil
	}
	model, _ := sub.qmgr.queues.Get(defaultObjects[attr.QModel])
	return model, &refusal{Reason: mq.InvalidDestination, Cause: commands.CauseNoModel, Object: name}
}

func destinationOf(sub *object) address {
	return address{sub.get(attr.Destination).Text, sub.get(attr.DestinationQMgr).Text}
}

func (m *machine) checkDestination(sub *subscription, to address) *refusal {
	if to.queue == "" {
		return &refusal{Reason: mq.InvalidDestination, Object: sub.name}
	}
	rt, refused := m.resolveDestination(sub.qmgr, to)
	if refused == nil && sub.durable && rt.isLocal() && rt.queue.dynamic == commands.Temporary {
		return &refusal{Reason: mq.InvalidDestination, Cause: commands.CauseTemporary, Object: to.queue}
	}
	return refused
}

// createSubscription starts one that has been checked.
func (m *machine) createSubscription(c *connection, sub *subscription, managed *queueState) {
	if managed != nil {
		managed.owner = c.user
		sub.managedQueue = m.addQueue(sub.qmgr, *managed).name
	}
	if !m.who(&c.pass).admin {
		sub.limitedTo = c.user
	}
	if sub.get(attr.SubUser).Text == "" {
		sub.settings = sub.settings.With(sub.typ, attr.Settings{{ID: attr.SubUser, Value: attr.Word(c.user)}})
	}
	sub.expires = m.expiresAfter(tenths(sub.get(attr.SubExpiry)))
	m.setListed(sub, true)
}

// dropSubscription ends it, with its managed queue.
func (m *machine) dropSubscription(sub *subscription) {
	m.setListed(sub, false)
	for h := range sub.owners { // in any order: each changes only itself
		h.sub = nil
	}
	if q, managed := sub.qmgr.queues.Get(sub.managedQueue); managed {
		m.dropQueue(q)
	}
}

// subFamily administers subscriptions. Those that MQSC defines are durable.
type subFamily struct{ force bool }

func (subFamily) find(qm *qmgr, name string) (*object, *refusal) {
	sub, refused := find(&qm.subs, name)
	if refused != nil {
		return nil, refused
	}
	return &sub.object, nil
}

func (f subFamily) create(m *machine, by actor, o object) (change, *refusal) {
	sub := &subscription{qmgr: by.qmgr, subscriptionState: subscriptionState{object: o, durable: true}}
	managed, refused := m.checkSubscription(sub, f.force)
	return func() {
		m.createSubscription(by.conn, sub, managed)
		m.sendRetained(by.conn, sub)
	}, cmp.Or(checkSubType(&o), refused)
}

func checkSubType(o *object) *refusal {
	if o.is(attr.SubType, "API") {
		return &refusal{Reason: mq.AttributeValueError, Object: o.name, Other: "SUBTYPE"}
	}
	return nil
}

func (subFamily) redefine(m *machine, by actor, next object, _ bool) (change, *refusal) {
	sub, _ := by.qmgr.subs.Get(next.name)
	refused := checkSubType(&next)
	if next.isTemplate() && strings.Trim(next.get(attr.DestinationCorrelID).Text, "0") == "" {
		// IBM's dumps give it zeros, which new subscriptions do not inherit there.
		next.settings = next.settings.With(next.typ, attr.Settings{{ID: attr.DestinationCorrelID}})
	}
	if to := destinationOf(&next); refused == nil && sub.topic != "" && sub.managedQueue == "" && to != sub.address {
		refused = cmp.Or(sub.checkUnowned(), m.checkDestination(sub, to))
	}
	return func() { m.alterSubscription(sub, next) }, refused
}

func (m *machine) alterSubscription(sub *subscription, next object) {
	m.setListed(sub, false)
	if expiry := next.get(attr.SubExpiry); expiry != sub.get(attr.SubExpiry) && sub.topic != "" {
		sub.expires = m.expiresAfter(tenths(expiry))
	}
	if next.get(attr.SubUser).Text == "" {
		next.settings = next.settings.With(next.typ, attr.Settings{{ID: attr.SubUser, Value: sub.get(attr.SubUser)}})
	}
	sub.object = next
	m.setListed(sub, true)
}

func (sub *subscription) checkUnowned() *refusal {
	if len(sub.owners) > 0 {
		return &refusal{Reason: mq.SubscriptionInUse, Object: sub.name}
	}
	return nil
}

func (subFamily) remove(m *machine, by actor, cmd *commands.Delete) (change, *refusal) {
	sub, _ := by.qmgr.subs.Get(cmd.Name)
	refused := sub.checkUnowned()
	if q, managed := by.qmgr.queues.Get(sub.managedQueue); managed && refused == nil {
		refused = q.checkUnused(0)
	}
	return func() { m.dropSubscription(sub) }, refused
}
