package fsm

import (
	"cmp"
	"slices"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/topic"
	"raftmq/mq"
)

// A census reads the objects a page at a time, so that entries can be applied in
// between. Each page function takes the last name of the page before, and appends to
// a slice whose capacity bounds its work; an empty page is the end. Times are wall
// time in Unix nanoseconds, and zero for never. An ID is unique among all objects.

// QMgrStat is a queue manager in a census.
type QMgrStat struct {
	ID                uint64
	Name, Description string
	DeadLetterQueue   string
	Connections       int
	QueueCount        int
	Totals
}

// QueueStat is a queue of any type in a census.
type QueueStat struct {
	ID                           uint64
	Name, Description, Cluster   string
	Type                         attr.Type
	Dynamic, Shared, Transmits   bool
	PutInhibited, GetInhibited   bool
	MustDuplicate, TargetsTopic  bool
	Depth, MaxDepth, Uncommitted int
	Readers, Writers             int
	Created, OldestPut           int64
	LastPut, LastGet             int64
	Skipped                      uint64
	Traffic
	StreamQueue, BackoutQueue string
	StreamsTo                 uint64 // the local or transmission queue that StreamQueue leads to
	// Target is an alias's or a remote queue's, and the rest a remote queue's alone.
	Target, RemoteQMgr, TransmissionQueue string

	owner string
}

// SubscriptionStat is a subscription in a census.
type SubscriptionStat struct {
	Name, SubID, Topic, Selector    string
	Destination, DestinationQMgr    string
	DeliversTo                      uint64 // the queue that Destination leads to, if that is local
	Durable, Managed, ByApplication bool
	Messages, Skipped               uint64
	LastMessage                     int64

	pattern topic.Pattern
	lineage lineage
}

// Receives reports whether the subscription's pattern takes what is published on the topic.
func (s *SubscriptionStat) Receives(t *TopicStat) bool {
	return s.pattern.Matches(t.Topic) && passesBlock(s.pattern, t.lineage.blockedAbove())
}

// TopicStat is a topic object in a census.
type TopicStat struct {
	Name, Topic             string
	Publishers, Subscribers int

	lineage lineage
}

// ChannelStat is a channel in a census, with all its instances added up.
type ChannelStat struct {
	Name, Description, Status  string
	Type                       attr.Type
	ConnectionName, RemoteQMgr string
	TransmissionQueue, Cipher  string
	Waiting                    int
	Instances, MaxInstances    int
	Messages, Batches          uint64
	LastMessage                int64
	InDoubt                    bool
	Problem                    *commands.Refusal
}

// HandleStat is a connection's use of a queue.
type HandleStat struct {
	Connection, User, Application, Address string
	Input, Exclusive, Output, Browse       bool
}

func (m *machine) QMgrStats() []QMgrStat {
	stats := make([]QMgrStat, len(m.qmgrs))
	for i, qm := range m.qmgrs {
		stats[i] = QMgrStat{
			ID: qm.id, Name: qm.name, Description: qm.get(attr.Descr).Text, DeadLetterQueue: qm.get(attr.DeadLetterQueue).Text,
			Connections: qm.connections, QueueCount: qm.queues.Len(), Totals: qm.totals,
		}
	}
	return stats
}

// fillPage also ends the page early once its objects have cost that many steps.
func fillPage[Object, Stat any](objects *btree.Map[string, Object], after string, page []Stat, stat func(Object) (_ Stat, steps int)) []Stat {
	budget := displayBudget
	objects.Ascend(after, func(name string, o Object) bool {
		if name != after {
			s, steps := stat(o)
			page, budget = append(page, s), budget-steps
		}
		return len(page) < cap(page) && budget > 0
	})
	return page
}

// resolveSteps is what following a name costs, if that name is missing.
const resolveSteps = 32

func (m *machine) QueueStats(qmgrName, after string, page []QueueStat) []QueueStat {
	qm, refused := m.findQMgr(qmgrName)
	if refused != nil {
		return page
	}
	return fillPage(&qm.queues, after, page, func(q *queue) (s QueueStat, steps int) {
		s = QueueStat{
			ID: q.id, Name: q.name, Description: q.get(attr.Descr).Text, Cluster: q.inCluster, Type: q.typ,
			Dynamic: q.dynamic != commands.NotDynamic, Shared: q.isShared(), Transmits: q.transmits,
			PutInhibited: q.putInhibited, GetInhibited: q.getInhibited, MustDuplicate: q.mustDuplicate && q.streamQueue != "", TargetsTopic: q.targetsTopic,
			Depth: q.depth(), MaxDepth: q.maxDepth, Uncommitted: q.uncommittedPuts + q.held + q.inFlight,
			Readers: q.readers, Writers: q.writers, Created: q.created, LastPut: q.lastPut, LastGet: q.lastGet,
			Skipped: q.skipped, Traffic: q.traffic, StreamQueue: q.streamQueue, BackoutQueue: q.get(attr.BackoutQueue).Text,
			Target: q.target, owner: q.owner,
		}
		if q.store.count > 0 {
			s.OldestPut = m.wall - int64(m.oldestAge(q))
		}
		if q.typ == attr.QRemote {
			s.Target, s.RemoteQMgr, s.TransmissionQueue = q.remoteAddress().queue, q.remoteAddress().qmgr, q.get(attr.TransmissionQueue).Text
			if rt, refused := m.resolve(qm, address{queue: q.name}); refused == nil && rt.queue != nil && !rt.isLocal() {
				s.TransmissionQueue = rt.queue.name
			}
			return s, resolveSteps
		}
		if q.streamQueue == "" {
			return s, 0
		}
		if rt, refused := m.resolve(qm, address{queue: q.streamQueue}); refused == nil && rt.queue != nil {
			s.StreamsTo = rt.queue.id
		}
		return s, resolveSteps
	})
}

func (m *machine) SubscriptionStats(qmgrName, after string, page []SubscriptionStat) []SubscriptionStat {
	qm, refused := m.findQMgr(qmgrName)
	if refused != nil {
		return page
	}
	return fillPage(&qm.subs, after, page, func(sub *subscription) (SubscriptionStat, int) {
		s := SubscriptionStat{
			Name: sub.name, SubID: showID(sub.subID()), Topic: sub.topic, Selector: sub.get(attr.SubSelector).Text,
			Destination: sub.destination, DestinationQMgr: sub.address.qmgr,
			Durable: sub.durable, Managed: sub.managedQueue != "", ByApplication: sub.byApplication,
			Messages: sub.messages, Skipped: sub.skipped, LastMessage: sub.lastMessage,
			pattern: sub.pattern, lineage: qm.lineage(sub.pattern.Root()),
		}
		if rt, refused := m.resolve(qm, sub.address); refused == nil && rt.isLocal() {
			s.DeliversTo = rt.queue.id
		}
		return s, resolveSteps
	})
}

func (m *machine) TopicStats(qmgrName, after string, page []TopicStat) []TopicStat {
	qm, refused := m.findQMgr(qmgrName)
	if refused != nil {
		return page
	}
	return fillPage(&qm.topics, after, page, func(t *object) (s TopicStat, steps int) {
		s = TopicStat{Name: t.name, Topic: topicString(t), lineage: qm.lineage(topicString(t))}
		blocked := s.lineage.blockedAbove()
		qm.patterns.Match(s.Topic, func(sub *subscription) {
			if steps++; sub.reaches(blocked) {
				s.Subscribers++
			}
		})
		for range qm.topicUsers.to(s.Topic, publishesTo) {
			s.Publishers++
		}
		return s, steps + s.Publishers + resolveSteps
	})
}

func (m *machine) ChannelStats(qmgrName, after string, page []ChannelStat) []ChannelStat {
	qm, refused := m.findQMgr(qmgrName)
	if refused != nil {
		return page
	}
	return fillPage(&qm.channels, after, page, func(ch *channel) (ChannelStat, int) {
		return ch.stat(), resolveSteps + len(ch.peers)
	})
}

func (ch *channel) stat() ChannelStat {
	s := ChannelStat{
		Name: ch.name, Description: ch.get(attr.Descr).Text, Type: ch.typ, Status: ch.statusWord().Text,
		RemoteQMgr: cmp.Or(ch.partner, ch.member), Cipher: ch.get(attr.CipherSpec).Text, MaxInstances: int(ch.get(attr.MaxInstances).Int),
		Instances: len(ch.handles) + ch.qmgr.tallies[tally{channel: ch.name}],
		Messages:  ch.messages, Batches: ch.batches, LastMessage: ch.lastMessage, Problem: ch.problem,
	}
	if ch.sends() {
		v := ch.senderValues()
		s.ConnectionName, s.TransmissionQueue = v[attr.ConnectionName].Text, v[attr.TransmissionQueue].Text
		s.Waiting, s.InDoubt = int(v[attr.WaitingMessages].Int), v[attr.InDoubt] == attr.Yes
		return s
	}
	if s.Instances > 0 && !ch.stopped {
		s.Status = "RUNNING"
	}
	for _, p := range ch.peers {
		s.Messages, s.Batches, s.LastMessage = s.Messages+p.messages, s.Batches+p.batches, max(s.LastMessage, p.lastMessage)
	}
	if len(ch.peers) == 1 {
		s.RemoteQMgr = ch.peers[0].partner
	}
	return s
}

func (m *machine) HandleStats(qmgrName, queueName string, limit int) (stats []HandleStat, total int) {
	qm, refused := m.findQMgr(qmgrName)
	if refused != nil {
		return nil, 0
	}
	q, ok := qm.queues.Get(queueName)
	if !ok {
		return nil, 0
	}
	for h := range q.handles {
		if len(stats) == limit {
			break
		}
		stats = append(stats, HandleStat{
			Connection: h.conn.id.String(), User: h.conn.user, Application: h.conn.app, Address: h.conn.login.Address,
			Input: h.options&anyInput != 0, Exclusive: h.options&mq.InputExclusive != 0, Output: h.options&mq.Output != 0, Browse: h.options&mq.Browse != 0,
		})
	}
	slices.SortFunc(stats, func(a, b HandleStat) int { return cmp.Compare(a.Connection, b.Connection) })
	return stats, len(q.handles)
}
