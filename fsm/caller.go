package fsm

import (
	"cmp"
	"maps"
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/topic"
	"raftmq/mq"
)

// Caller is someone who asks a node for what is outside the log, such as its
// history. It does not change, and is safe for concurrent use.
type Caller struct {
	User string

	name    string // that it gave
	login   commands.Login
	who     identity
	readers []reader // one for each queue manager
}

// reader is what decides which of a queue manager's messages a caller may read.
type reader struct {
	qmgr    string
	grants  copiedGrants
	topicAt map[string]*object
}

// copiedGrants is grants that have left the machine, and no longer change. It is an
// interface for the reason that Machine is.
type copiedGrants interface {
	held(who identity, class attr.Class, names ...string) attr.Authority
	heldOnTopic(who identity, l lineage) attr.Authority
}

func (m *machine) Permit(user string, login commands.Login, wanted attr.Authority) (*Caller, *commands.Refusal) {
	if len(m.qmgrs) == 0 {
		return nil, &refusal{Reason: mq.QueueManagerNotAvailable}
	}
	host := slices.IndexFunc(m.qmgrs, func(qm *qmgr) bool {
		_, has := qm.channels.Get(channelOf(&login))
		return has
	})
	login.Partner = false
	p, refused := m.logIn(&applicant{Login: login, qmgr: m.qmgrs[max(host, 0)], name: user})
	if refused != nil {
		return nil, refused
	}
	who := m.who(&p)
	who.admin = who.admin || m.isFirstAdmin(&login)
	caller := &Caller{User: p.user, name: user, login: login, who: who}
	if who.admin || wanted == 0 {
		return caller, nil
	}
	if wanted&attr.MaySystem != 0 {
		return nil, needAdmin(who, "this call")
	}
	for _, qm := range m.qmgrs {
		if refused := qm.needOnSelf(who, wanted); refused != nil {
			return nil, refused
		}
		caller.readers = append(caller.readers, reader{qm.name, qm.grants.of(who), qm.topicsInForce()})
	}
	return caller, nil
}

// topicsInForce copies the topic objects that a lineage can hold, by their strings.
func (qm *qmgr) topicsInForce() map[string]*object {
	topics := maps.Clone(qm.topicAt)
	if len(qm.clusters) == 0 {
		return topics
	}
	candidates := slices.Collect(maps.Keys(qm.machine.topicInstances))
	for _, sibling := range qm.machine.qmgrs {
		candidates = slices.AppendSeq(candidates, maps.Keys(sibling.topicAt))
	}
	for _, s := range candidates { // in any order: each sets only its own entry
		topics[s] = cmp.Or(topics[s], qm.topicElsewhere(s))
	}
	return topics
}

// of copies the records that count for one user.
func (gs grants) of(who identity) grants {
	own, entities := newGrants(), slices.Collect(who.entities)
	gs.byProfile.Scan(func(g grant) bool {
		if slices.Contains(entities, g.entity) {
			own.set(g)
		}
		return true
	})
	return own
}

// MayRead reports whether the caller may see the messages of a queue or, if that
// is blank, of a topic. With both blank it asks about all messages.
func (c *Caller) MayRead(qmgr, queue, topicString string) bool {
	if c.who.admin || queue == "" && topicString == "" {
		return c.who.admin
	}
	return slices.ContainsFunc(c.readers, func(r reader) bool {
		switch {
		case qmgr != groupName && cmp.Or(qmgr, c.readers[0].qmgr) != r.qmgr:
			return false
		case queue != "":
			return r.grants.held(c.who, attr.QueueClass, queue)&attr.MayBrowse != 0
		}
		var l lineage
		for ancestor := range topic.Ancestors(topicString) {
			if t := r.topicAt[ancestor]; t != nil {
				l = append(l, t)
			}
		}
		return r.grants.heldOnTopic(c.who, append(l, &object{name: baseTopic}))&attr.MaySubscribe != 0
	})
}
