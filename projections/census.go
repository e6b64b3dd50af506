package projections

import (
	"runtime"
	"slices"
	"strings"
	"time"

	"raftmq/fsm"
)

// pageRows is how many objects are read while the state machine waits, which takes
// well under a millisecond.
const pageRows = 256

// Inspect calls read with a state machine, between two entries.
type Inspect func(read func(fsm.Machine))

// Census is every object, as of about one moment. It never changes.
type Census struct {
	QMgrs []QMgr // the default one first

	index uint64        // when it began
	cost  time.Duration // for which it held the state machine up, in all
	byID  map[uint64]*fsm.QueueStat
}

// QMgr is a queue manager with its objects, each kind in the order of their names.
// A shared queue is among every queue manager's.
type QMgr struct {
	fsm.QMgrStat
	// Depth is that of the queues that it Counts.
	Depth         int
	Queues        []fsm.QueueStat
	Subscriptions []fsm.SubscriptionStat
	Topics        []fsm.TopicStat
	Channels      []fsm.ChannelStat

	first bool
}

// Counts gives a shared queue to the default queue manager alone, so that a sum has it once.
func (qm *QMgr) Counts(q *fsm.QueueStat) bool { return qm.first || !q.Shared }

// Queue returns nil if there is none of that name.
func (qm *QMgr) Queue(name string) *fsm.QueueStat {
	i, found := slices.BinarySearchFunc(qm.Queues, name, func(q fsm.QueueStat, name string) int { return strings.Compare(q.Name, name) })
	if !found {
		return nil
	}
	return &qm.Queues[i]
}

// Destination returns the queue that a DeliversTo or a StreamsTo names, or nil.
func (c *Census) Destination(id uint64) *fsm.QueueStat { return c.byID[id] }

func takeCensus(inspect Inspect) *Census {
	c := &Census{byID: map[uint64]*fsm.QueueStat{}}
	briefly := func(read func(fsm.Machine)) {
		inspect(func(m fsm.Machine) {
			began := time.Now()
			read(m)
			c.cost += time.Since(began)
		})
		// Otherwise this goroutine would take the lock again before a waiting entry woke.
		runtime.Gosched()
	}
	var qmgrs []fsm.QMgrStat
	briefly(func(m fsm.Machine) { c.index, qmgrs = m.Index(), m.QMgrStats() })
	for i, stat := range qmgrs {
		qm := QMgr{QMgrStat: stat, first: i == 0}
		qm.Queues = readPages(briefly, stat.Name, stat.QueueCount, fsm.Machine.QueueStats, func(q *fsm.QueueStat) string { return q.Name })
		qm.Subscriptions = readPages(briefly, stat.Name, 0, fsm.Machine.SubscriptionStats, func(s *fsm.SubscriptionStat) string { return s.Name })
		qm.Topics = readPages(briefly, stat.Name, 0, fsm.Machine.TopicStats, func(t *fsm.TopicStat) string { return t.Name })
		qm.Channels = readPages(briefly, stat.Name, 0, fsm.Machine.ChannelStats, func(ch *fsm.ChannelStat) string { return ch.Name })
		qm.Subscriptions = slices.DeleteFunc(qm.Subscriptions, func(s fsm.SubscriptionStat) bool { return s.Topic == "" })
		qm.Topics = slices.DeleteFunc(qm.Topics, func(t fsm.TopicStat) bool { return t.Topic == "" })
		for i := range qm.Queues {
			if q := &qm.Queues[i]; qm.Counts(q) {
				qm.Depth += q.Depth
			}
		}
		c.QMgrs = append(c.QMgrs, qm)
	}
	c.findDestinations()
	return c
}

func readPages[Stat any](inspect Inspect, qmgr string, expected int, fill func(fsm.Machine, string, string, []Stat) []Stat, name func(*Stat) string) []Stat {
	all, page := make([]Stat, 0, expected), make([]Stat, 0, pageRows)
	for after := ""; ; after = name(&page[len(page)-1]) {
		if inspect(func(m fsm.Machine) { page = fill(m, qmgr, after, page[:0]) }); len(page) == 0 {
			return all
		}
		all = append(all, page...)
	}
}

func (c *Census) findDestinations() {
	for _, qm := range c.QMgrs {
		for i := range qm.Queues {
			c.byID[qm.Queues[i].StreamsTo] = nil
		}
		for i := range qm.Subscriptions {
			c.byID[qm.Subscriptions[i].DeliversTo] = nil
		}
	}
	for _, qm := range c.QMgrs {
		for i := range qm.Queues {
			if _, wanted := c.byID[qm.Queues[i].ID]; wanted {
				c.byID[qm.Queues[i].ID] = &qm.Queues[i]
			}
		}
	}
}
