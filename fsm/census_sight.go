package fsm

import "raftmq/internal/attr"

// Sight is what one caller may DISPLAY of one queue manager's census. It does not
// change, and may be used from another goroutine. The zero Sight shows nothing.
type Sight struct {
	who    identity
	grants copiedGrants
}

func (m *machine) Sights(c *Caller) map[string]Sight {
	sights := map[string]Sight{}
	for _, qm := range m.qmgrs {
		standing, refused := m.Vet(qm.name, c.name, c.login)
		if refused != nil {
			continue
		}
		sight := Sight{who: m.who(&standing.pass)}
		if sight.who.admin = sight.who.admin || m.isFirstAdmin(&c.login); !sight.who.admin {
			sight.grants = grants{qm.grants.byProfile.Copy(), qm.grants.generic.Copy()}
		}
		sights[qm.name] = sight
	}
	return sights
}

func (s Sight) shows(class attr.Class, name string) bool {
	return s.who.admin || s.grants != nil && s.grants.held(s.who, class, name)&attr.MayDisplay != 0
}

func (s Sight) showsUnder(l lineage) bool {
	return s.who.admin || s.grants != nil && s.grants.heldOnTopic(s.who, l)&attr.MayDisplay != 0
}

// QMgr reports whether the caller may see the queue manager's own figures.
func (s Sight) QMgr() bool { return s.shows(attr.QMgrClass, attr.SelfProfile) }

// QueueNamed judges a name, which need be no queue's.
func (s Sight) QueueNamed(name string) bool { return s.shows(attr.QueueClass, name) }

// Queue also shows a dynamic queue to its creator.
func (s Sight) Queue(q *QueueStat) bool {
	return q.owner != "" && q.owner == s.who.name || s.QueueNamed(q.Name)
}

// Channel reports whether the caller may see the channel.
func (s Sight) Channel(ch *ChannelStat) bool { return s.shows(classOf(ch.Type), ch.Name) }

// Subscription goes by its topic.
func (s Sight) Subscription(sub *SubscriptionStat) bool { return s.showsUnder(sub.lineage) }

// Topic reports whether the caller may see the topic's status.
func (s Sight) Topic(t *TopicStat) bool { return s.showsUnder(t.lineage) }
