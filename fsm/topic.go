package fsm

import (
	"cmp"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/topic"
	"raftmq/mq"
)

func topicString(t *object) string { return t.get(attr.TopicStr).Text }

// resolveTopic joins a topic object's string and an application's.
func (qm *qmgr) resolveTopic(t commands.Topic) (string, *refusal) {
	joined := t.String
	if t.Object != "" {
		o, refused := find(&qm.topics, t.Object)
		if refused != nil {
			return "", refused
		}
		if joined = topicString(o); joined != "" && t.String != "" {
			joined += "/"
		}
		joined += t.String
	}
	return joined, checkTopicString(joined)
}

func checkTopicString(s string) *refusal {
	if topic.Check(s) != nil {
		return &refusal{Reason: mq.TopicStringError, Limit: topic.MaxBytes, Actual: topic.MaxLevels}
	}
	return nil
}

// lineage is the topic objects at and above a topic, nearest first, ending with
// SYSTEM.BASE.TOPIC. Where this queue manager has none, a cluster's counts.
type lineage []*object

func (qm *qmgr) lineage(s string) lineage {
	var l lineage
	if len(qm.topicAt) > 0 || len(qm.clusters) > 0 {
		for ancestor := range topic.Ancestors(s) {
			if t := qm.topicAt[ancestor]; t != nil {
				l = append(l, t)
			} else if t := qm.topicElsewhere(ancestor); t != nil {
				l = append(l, t)
			}
		}
	}
	base, _ := qm.topics.Get(baseTopic)
	return append(l, base)
}

// get returns the nearest value that is not ASPARENT.
func (l lineage) get(id attr.ID) attr.Value {
	for _, t := range l {
		v, set := t.settings.Lookup(id)
		if id == attr.CapExpiry {
			v, set = t.settings.Cap()
		}
		if set {
			return v
		}
	}
	v, _ := baseTopicSettings.Lookup(id)
	return v
}

// blockedAbove returns the depth of the nearest topic with WILDCARD(BLOCK). A
// wildcard above that depth does not reach this topic.
func (l lineage) blockedAbove() int {
	for _, t := range l[:len(l)-1] {
		if t.is(attr.Wildcard, "BLOCK") {
			return strings.Count(topicString(t), "/") + 1
		}
	}
	return 0
}

// topicFamily administers topic objects.
type topicFamily struct{}

func (topicFamily) find(qm *qmgr, name string) (*object, *refusal) { return find(&qm.topics, name) }

func (topicFamily) create(_ *machine, by actor, o object) (change, *refusal) {
	qm, s := by.qmgr, topicString(&o)
	switch {
	case !attr.ValidName(o.name):
		return nil, &refusal{Reason: mq.ObjectNameError, Object: o.name}
	case qm.topics.Len() >= maxObjects:
		return nil, tooManyObjects(maxObjects)
	case qm.topicAt[s] != nil:
		return nil, &refusal{Reason: mq.TopicStringAlreadyExists, Object: s, Other: qm.topicAt[s].name}
	}
	return func() { qm.addTopic(o) }, cmp.Or(checkTopicString(s), qm.checkAdvertised(nil, &o))
}

func (qm *qmgr) addTopic(o object) {
	qm.dropTopic(o.name)
	qm.topics.Set(o.name, &o)
	if s := topicString(&o); s != "" {
		qm.topicAt[s] = &o
		qm.linkTopic(&o, true)
	}
}

func (qm *qmgr) dropTopic(name string) {
	if t, ok := qm.topics.Delete(name); ok {
		delete(qm.topicAt, topicString(t))
		qm.linkTopic(t, false)
	}
}

func (qm *qmgr) linkTopic(t *object, linked bool) {
	qm.topicUsers.set(link{target: topicString(t), kind: definesTopic}, linked)
	qm.advertised.set(link{target: t.cluster(), kind: topicIn, source: t.name}, linked)
}

func (topicFamily) redefine(_ *machine, by actor, next object, _ bool) (change, *refusal) {
	before, _ := by.qmgr.topics.Get(next.name)
	return func() { by.qmgr.addTopic(next) }, by.qmgr.checkAdvertised(before, &next)
}

func (topicFamily) remove(_ *machine, by actor, cmd *commands.Delete) (change, *refusal) {
	return func() { by.qmgr.dropTopic(cmd.Name) }, nil
}
