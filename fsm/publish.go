package fsm

import (
	"cmp"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/topic"
	"raftmq/mq"
)

// checkPublishing refuses any publication on that topic.
func (qm *qmgr) checkPublishing(topic string, lineage lineage) *refusal {
	switch {
	case qm.pubSubDisabled:
		return &refusal{Reason: mq.PubSubInhibited, Object: qm.name}
	case strings.HasPrefix(topic, "$SYS/MQ/"):
		return &refusal{Reason: mq.AdminTopicStringError, Object: topic}
	case lineage.get(attr.Publish) == attr.Disabled:
		return &refusal{Reason: mq.PutInhibited, Cause: commands.CauseTopic, Object: topic}
	}
	return nil
}

// planPublication plans a copy for each subscription that wants one. If one
// that counts cannot have it, nobody does.
func (m *machine) planPublication(qm *qmgr, topic string, p parcel) *refusal {
	lineage := qm.lineage(topic)
	if refused := qm.checkPublishing(topic, lineage); refused != nil {
		return refused
	}
	p = p.published(topic, lineage)
	before := m.mark()
	m.plan = append(m.plan, step{parcel: p, qmgr: qm, topic: topic})
	for _, sub := range qm.subscribers(topic, lineage, &p) {
		refused := m.planSubscriberCopy(sub, p, lineage)
		if refused != nil && lineage.mustReach(sub.durable, &p.record) {
			m.abandon(before)
			return because(&refusal{Reason: mq.PublicationFailure, Object: topic, Other: sub.name}, refused)
		}
	}
	if p.foreign || len(qm.clusters) == 0 {
		return nil
	}
	refused := m.planAbroad(qm, topic, p, lineage)
	if refused != nil {
		m.abandon(before)
	}
	return refused
}

// published returns the parcel as a publication on that topic.
func (p parcel) published(topic string, lineage lineage) parcel {
	p.redescribe(func(d *descriptor) { d.topic = topic })
	p.lifetime = lowerExpiry(p.lifetime, tenths(lineage.get(attr.CapExpiry)))
	p.event, p.sub = EventPublished, nil
	return p
}

// subscribers returns the subscriptions that want a publication, oldest first.
func (qm *qmgr) subscribers(topic string, lineage lineage, p *parcel) []*subscription {
	if p.foreign && (qm.pubSubIsolated || lineage.get(attr.SubscribeScope).Text == "QMGR") {
		return nil
	}
	var subs []*subscription
	blockedAbove, msg := lineage.blockedAbove(), lazyMessage{record: new(p.record)}
	qm.patterns.Match(topic, func(sub *subscription) {
		if sub.wants(lineage, blockedAbove, &msg) && (!p.foreign || sub.is(attr.SubscribeScope, "ALL")) {
			subs = append(subs, sub)
		}
	})
	slices.SortFunc(subs, olderSubscription)
	return subs
}

func olderSubscription(a, b *subscription) int { return cmp.Compare(a.id, b.id) }

// wants decides on a publication that the subscription's pattern matches.
func (sub *subscription) wants(l lineage, blockedAbove int, msg *lazyMessage) bool {
	return sub.reaches(blockedAbove) && sub.mayReceive(l) && msg.selectedBy(sub.selector)
}

func (sub *subscription) reaches(blockedAbove int) bool {
	return passesBlock(sub.pattern, blockedAbove)
}

func passesBlock(pattern topic.Pattern, blockedAbove int) bool {
	return !pattern.Wild() || pattern.RootLevels() >= blockedAbove
}

// mustReach applies PMSGDLV or NPMSGDLV.
func (l lineage) mustReach(durable bool, r *record) bool {
	rule := attr.NonPersistentDelivery
	if r.flags&persistent != 0 {
		rule = attr.PersistentDelivery
	}
	switch l.get(rule).Text {
	case "ALL":
		return true
	case "ALLDUR":
		return durable
	default:
		return false
	}
}

// planSubscriberCopy plans a subscription's copy: to its destination, or failing
// that to the dead-letter queue. Failing both it plans to skip the copy, and
// returns why.
func (m *machine) planSubscriberCopy(sub *subscription, p parcel, lineage lineage) *refusal {
	p.event, p.sub, p.origin = EventCopied, sub, p.msgID()
	p.setIDs(mq.ID{}, cmp.Or(sub.correlID, p.correlID()))
	p.at = positionOf(0, m.nextSerial())

	rt, refused := m.resolveDestination(sub.qmgr, sub.address)
	if refused == nil {
		switch priority := sub.priority; priority.Text {
		case "ASQDEF":
			p.priority, _ = rt.defaults(sub.qmgr)
		case "":
			p.priority = uint8(priority.Int)
		}
		if refused = m.planDestination(&rt, p); refused == nil {
			return nil
		}
	}
	if lineage.get(attr.UseDeadLetterQueue) == attr.Yes && m.planDeadLetter(sub.qmgr, p, sub.address, refused.Reason) == nil {
		return nil
	}
	p.event = EventSkipped
	m.plan = append(m.plan, step{parcel: p, qmgr: sub.qmgr, missed: sub.destination, skipped: refused})
	return refused
}

// resolveDestination follows a name that must not lead to a topic, where the
// message could go round for ever.
func (m *machine) resolveDestination(qm *qmgr, to address) (route, *refusal) {
	rt, refused := m.resolve(qm, to)
	return rt, cmp.Or(refused, rt.checkNotTopic())
}

// planDestination checks again, since a cluster queue may be an alias of a topic.
func (m *machine) planDestination(rt *route, p parcel) *refusal {
	bound, refused := m.bind(*rt)
	if refused := cmp.Or(refused, bound.checkNotTopic()); refused != nil {
		return refused
	}
	return m.planRoute(&bound, p)
}

func (rt *route) checkNotTopic() *refusal {
	if rt.topic != "" {
		return &refusal{Reason: mq.InvalidDestination, Cause: commands.CauseTopic, Object: rt.name()}
	}
	return nil
}
