package fsm

import (
	"cmp"
	"fmt"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

func subscriptionName(cmd *commands.Subscribe) string {
	if cmd.Name != "" && cmd.ClientID != "" {
		return cmd.ClientID + ":" + cmd.Name
	}
	return cmd.Name
}

// subscribe makes or resumes an application's subscription, and opens it.
func (m *machine) subscribe(c *connection, seq uint64, cmd *commands.Subscribe) (queueName string, refused *refusal) {
	name := subscriptionName(cmd)
	m.outcome.Object = cmp.Or(name, cmd.Topic.String, cmd.Topic.Object)
	sub, exists := c.qmgr.subs.Get(name)
	switch {
	case name == defaultSub || name == "" && (cmd.Durable || cmd.Shared || cmd.Mode == commands.ResumeOnly):
		return "", &refusal{Reason: mq.SubscriptionNameError}
	case exists && cmd.Mode == commands.CreateOnly:
		return "", &refusal{Reason: mq.SubscriptionAlreadyExists, Object: name}
	case !exists && (cmd.Mode == commands.ResumeOnly || name != "" && cmd.Topic.IsZero()):
		return "", &refusal{Reason: mq.NoSubscription, Object: name}
	}
	if refused := c.checkHandles(); refused != nil {
		return "", refused
	}
	h := &handle{id: seq, conn: c, sharesSub: cmd.Shared}
	if exists {
		refused = cmp.Or(sub.checkResume(c, cmd), m.openDestination(h, sub.address))
	} else {
		sub, refused = m.subscribeAnew(h, name, cmd)
	}
	if refused != nil {
		return "", refused
	}
	h.sub, sub.resumed = sub, m.wall
	if h.attach(); !exists && !cmd.NewOnly {
		m.sendRetained(c, sub)
	}
	return sub.destination, nil
}

func (m *machine) subscribeAnew(h *handle, name string, cmd *commands.Subscribe) (*subscription, *refusal) {
	qm := h.conn.qmgr
	settings := attr.Settings{
		{ID: attr.TopicObject, Value: attr.Word(cmd.Topic.Object)}, {ID: attr.TopicStr, Value: attr.Word(cmd.Topic.String)},
		{ID: attr.SubSelector, Value: attr.Word(cmd.Selector)}, {ID: attr.Destination, Value: attr.Word(cmd.Destination)},
	}
	if cmd.Destination == "" {
		settings = append(settings, attr.Setting{ID: attr.DestinationClass, Value: attr.Word("MANAGED")})
	}
	if cmd.CharWildcards {
		settings = append(settings, attr.Setting{ID: attr.WildcardScheme, Value: attr.Word("CHAR")})
	}
	if cmd.Expiry > 0 {
		settings = append(settings, attr.Setting{ID: attr.SubExpiry, Value: attr.Int((min(cmd.Expiry, commands.MaxWait) + tenth - 1) / tenth)})
	}
	sub := &subscription{qmgr: qm, subscriptionState: subscriptionState{
		object: m.newObject(attr.Sub, name, attr.Settings{}.With(attr.Sub, settings)), byApplication: true, durable: cmd.Durable,
	}}
	sub.name = cmp.Or(name, fmt.Sprintf("AMQ.SUB.%016X", sub.id))
	if _, taken := qm.subs.Get(sub.name); taken {
		return nil, &refusal{Reason: mq.SubscriptionAlreadyExists, Object: sub.name}
	}
	managed, refused := m.checkSubscription(sub, false)
	if refused == nil && managed == nil {
		refused = m.openDestination(h, address{queue: cmd.Destination})
	}
	if refused != nil {
		return nil, refused
	}
	if m.createSubscription(h.conn, sub, managed); managed != nil {
		m.openDestination(h, sub.address) // a new queue refuses nobody
	}
	return sub, nil
}

// openDestination points a subscriber's handle at its queue, if that can be got
// from here. Only the handle changes.
func (m *machine) openDestination(h *handle, to address) (refused *refusal) {
	qm := h.conn.qmgr
	if h.route, refused = m.resolveInput(qm, to); refused != nil {
		h.route = route{asked: to, qmgr: qm}
		_, refused = m.resolveDestination(qm, to)
		return refused
	}
	h.options, refused = h.queue.admitReader(mq.InputShared | mq.Browse | mq.Inquire)
	return refused
}

func (sub *subscription) checkResume(c *connection, cmd *commands.Subscribe) *refusal {
	refuse := func(reason mq.Reason, other string) *refusal {
		return &refusal{Reason: reason, Object: sub.name, Other: other}
	}
	topic, refused := sub.topic, (*refusal)(nil)
	if !cmd.Topic.IsZero() {
		topic, refused = c.qmgr.resolveTopic(cmd.Topic)
	}
	switch selector := sub.get(attr.SubSelector).Text; {
	case refused != nil:
		return refused
	case sub.is(attr.VariableUser, "FIXED") && !sub.is(attr.SubUser, c.user):
		return refuse(mq.IdentityMismatch, sub.get(attr.SubUser).Text)
	case cmd.Durable != sub.durable:
		return refuse(mq.DurabilityNotAlterable, sub.value(attr.Durable).Text)
	case topic != sub.topic:
		return refuse(mq.TopicNotAlterable, sub.topic)
	case cmd.Selector != selector && (cmd.Selector != "" || !cmd.Topic.IsZero()):
		return refuse(mq.SelectorNotAlterable, selector)
	case cmd.Destination != "" && (cmd.Destination != sub.destination || cmp.Or(sub.address.qmgr, c.qmgr.name) != c.qmgr.name):
		return &refusal{Reason: mq.InvalidDestination, Cause: commands.CauseFixed, Object: sub.name, Other: sub.destination}
	case c.qmgr.lineage(sub.pattern.Root()).get(attr.Subscribe) == attr.Disabled:
		return &refusal{Reason: mq.SubscribeInhibited, Object: sub.topic}
	}
	for owner := range sub.owners { // any will do: they all share, or there is one
		if !owner.sharesSub || !cmd.Shared {
			return refuse(mq.SubscriptionInUse, "")
		}
		break
	}
	return nil
}
