package fsm

import (
	"strings"

	"raftmq/commands"
	"raftmq/mq"
)

// A retained publication is a record outside any queue, kept under the topic
// that its descriptor names.

func (qm *qmgr) checkRetain(rt *route) *refusal {
	if rt.topic == "" || rt.qmgr != qm {
		return &refusal{Reason: mq.OptionsError, Cause: commands.CauseTopic, Object: rt.name()}
	}
	if _, replaces := qm.retained.Get(rt.topic); !replaces && qm.retained.Len() >= maxRetained {
		return &refusal{Reason: mq.PutNotRetained, Object: rt.topic, Limit: maxRetained}
	}
	return nil
}

// retainable returns the publication that the plan begins with, to be retained.
func (m *machine) retainable() record {
	publication := &m.plan[0]
	r := publication.record
	r.expires, r.flags = m.expiresAfter(publication.lifetime), r.flags|retained
	return r
}

func (m *machine) retain(qm *qmgr, c *connection, r record) {
	m.emitIn(EventRetained, qm, &r, c).Topic = r.shared.Value().topic
	m.keepRetained(qm, r)
}

func (m *machine) keepRetained(qm *qmgr, r record) {
	topic := r.shared.Value().topic
	m.dropRetained(qm, topic)
	qm.retained.Set(topic, r)
	qm.topicUsers.set(link{target: topic, kind: retainedAt}, true)
	m.setAlarm(r.expires, r.at.serial(), func() { m.unretain(qm, r) })
}

func (m *machine) dropRetained(qm *qmgr, topic string) {
	if r, ok := qm.retained.Delete(topic); ok {
		qm.topicUsers.set(link{target: topic, kind: retainedAt}, false)
		m.clearAlarm(r.expires, r.at.serial())
	}
}

// clearRetained is CLEAR TOPICSTR.
func (m *machine) clearRetained(qm *qmgr, topic string) (change, *refusal) {
	r, ok := qm.retained.Get(topic)
	if !ok {
		return nil, &refusal{Reason: mq.NoRetainedMessage, Object: topic}
	}
	return func() { m.unretain(qm, r) }, nil
}

func (m *machine) unretain(qm *qmgr, r record) {
	topic := r.shared.Value().topic
	m.emitIn(EventUnretained, qm, &r, nil).Topic = topic
	m.dropRetained(qm, topic)
}

// sendRetained gives a new subscription the retained publications that it
// matches. One that it cannot take is counted as skipped.
func (m *machine) sendRetained(c *connection, sub *subscription) {
	qm, prefix := sub.qmgr, sub.pattern.Prefix()
	qm.retained.Ascend(prefix, func(topic string, r record) bool {
		if !strings.HasPrefix(topic, prefix) {
			return false
		}
		if sub.pattern.Matches(topic) && !r.expired(m.clock) {
			if lineage := qm.lineage(topic); sub.wants(lineage, lineage.blockedAbove(), &lazyMessage{record: &r}) {
				m.planSubscriberCopy(sub, parcel{record: r, size: r.size(), lifetime: m.lifetime(&r)}, lineage)
			}
		}
		return true
	})
	m.carryOut(c, nil)
}
