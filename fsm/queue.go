package fsm

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// tenth is the unit of CAPEXPRY.
const tenth = 100 * time.Millisecond

// tenths returns zero for a word such as NOLIMIT.
func tenths(v attr.Value) time.Duration { return time.Duration(v.Int) * tenth }

// queue is a queue object, with its messages if it is local.
type queue struct {
	queueState
	qmgr    *qmgr
	store   store // the messages that a get could take
	deleted bool  // handles may still point to it

	// Derived.
	queueConfig
	uncommittedPuts   int // copies included
	uncommittedCopies int
	inFlight          int // on a channel
	phantoms          int // on a shadow, the messages that were left out of the store
	held              int // delivered, and not yet got for good or returned
	handles           map[*handle]struct{}
	readers, writers  int
	exclusive         bool // a reader has the queue alone
	hungry            map[commands.Match]*list.List
	selecting         map[commands.Match]*list.List // the hungry that have a selector
	cursors           map[*cursor]struct{}
	streamed          shortcut
	reserved          int   // by the plan
	expiresAt         int64 // its key in machine.expiring, or zero
}

// queueState is what a checkpoint holds of a queue, besides its messages.
type queueState struct {
	object
	disposition      string // blank for QMGR
	owner            string // the user who made a dynamic queue
	dynamic          commands.Dynamic
	lastPut, lastGet int64  // wall time
	skipped          uint64 // BESTEF copies
	traffic          Traffic
	sweep            sweep
}

// queueConfig caches the attributes that each message needs.
type queueConfig struct {
	putInhibited, getInhibited     bool
	fifo                           bool
	defPriority                    uint8
	defPersistent                  bool
	maxDepth, maxMessageBytes      int
	capExpiry                      time.Duration // zero for no limit
	streamQueue                    string
	mustDuplicate                  bool
	backoutThreshold               int
	highEvent, lowEvent, fullEvent bool
	target                         string // of an alias
	targetsTopic                   bool
	transmits                      bool
	inCluster                      string
}

func (m *machine) addQueue(qm *qmgr, state queueState) *queue {
	q := &queue{queueState: state, qmgr: qm}
	for _, namespace := range append(slices.Clip(q.namespaces()), qm) {
		namespace.queues.Set(q.name, q)
	}
	if q.configure(); q.dynamic != commands.NotDynamic {
		qm.dynamicQueues++
	}
	if q.sweep.from != 0 {
		m.sweeping.Set(q)
	}
	return q
}

func (q *queue) configure() {
	limit, _ := q.settings.Cap()
	q.setLinked(false)
	q.queueConfig = queueConfig{
		putInhibited:     q.get(attr.Put) == attr.Disabled,
		getInhibited:     q.get(attr.Get) == attr.Disabled,
		fifo:             q.is(attr.DeliverySequence, "FIFO"),
		defPriority:      uint8(q.get(attr.DefPriority).Int),
		defPersistent:    q.get(attr.DefPersistence) == attr.Yes,
		maxDepth:         int(q.get(attr.MaxDepth).Int),
		maxMessageBytes:  int(q.get(attr.MaxMsgLength).Int),
		capExpiry:        tenths(limit),
		streamQueue:      q.get(attr.StreamQueue).Text,
		mustDuplicate:    q.is(attr.StreamQoS, "MUSTDUP"),
		backoutThreshold: int(q.get(attr.BackoutThreshold).Int),
		highEvent:        q.get(attr.DepthHighEvent) == attr.Enabled,
		lowEvent:         q.get(attr.DepthLowEvent) == attr.Enabled,
		fullEvent:        q.get(attr.DepthMaxEvent) == attr.Enabled,
		target:           q.get(attr.Target).Text,
		targetsTopic:     q.is(attr.TargetType, "TOPIC"),
		transmits:        q.is(attr.Usage, "XMITQ"),
		inCluster:        q.cluster(),
	}
	q.setLinked(true)
}

func (q *queue) setLinked(linked bool) {
	for _, qm := range q.namespaces() {
		q.setLinkedIn(qm, linked)
	}
}

func (q *queue) setLinkedIn(qm *qmgr, linked bool) {
	qm.queueUsers.set(link{target: q.streamQueue, kind: streamsTo, source: q.name}, linked)
	qm.advertised.set(link{target: q.inCluster, kind: queueIn, source: q.name}, linked)
	if !q.targetsTopic {
		qm.queueUsers.set(link{target: q.target, kind: aliasOf, source: q.name}, linked)
	}
}

// track makes or ends a cursor's interest in what arrives.
func (q *queue) track(k *cursor, tracked bool) {
	if tracked {
		addTo(&q.cursors, k)
	} else {
		delete(q.cursors, k)
	}
}

// depth is CURDEPTH. It counts uncommitted puts and what is in flight, but not
// held messages, so a backout can lift it above MAXDEPTH.
func (q *queue) depth() int { return q.store.count + q.phantoms + q.uncommittedPuts + q.inFlight }

// value returns any attribute, read-only ones too.
func (q *queue) value(id attr.ID) attr.Value {
	switch id {
	case attr.CurDepth:
		return attr.Int(q.depth())
	case attr.InputHandles:
		return attr.Int(q.readers)
	case attr.OutputHandles:
		return attr.Int(q.writers)
	case attr.Disposition:
		return attr.Word(cmp.Or(q.disposition, private))
	case attr.QueueType:
		return attr.Word(q.typ.String())
	case attr.DefType:
		if q.typ == attr.QLocal {
			return attr.Word([]string{"PREDEFINED", "TEMPDYN", "PERMDYN"}[q.dynamic])
		}
	}
	return q.object.value(id)
}

// insert and remove keep the queue's place among those that will expire.
func (m *machine) insert(q *queue, r record) {
	q.store.insert(r)
	m.watchExpiry(q)
}

func (m *machine) remove(q *queue, at position) record {
	r := q.store.remove(at)
	m.watchExpiry(q)
	m.noteFall(q)
	return r
}

// purge drops the messages that a get could take, however many, at once.
func (m *machine) purge(q *queue) {
	if q.store.count > 0 {
		q.traffic.Purged += uint64(q.store.count)
		event := m.emit(EventCleared, q, nil, nil)
		if event.Count = q.store.count; m.keepMessages {
			event.kept = &kept{m.unpack, q.store.freeze()}
		}
	}
	q.store, q.phantoms = store{}, 0
	m.watchExpiry(q)
}

// dropQueue deletes a queue, unless that has been done. Handles that are left on
// it can only be closed, and messages that return to it are discarded.
func (m *machine) dropQueue(q *queue) {
	if q.deleted {
		return
	}
	m.endQueueWaits(q, mq.QueueDeleted)
	m.purge(q)
	m.endSweep(q)
	q.setLinked(false)
	for _, namespace := range append(slices.Clip(q.namespaces()), q.qmgr) {
		namespace.queues.Delete(q.name)
	}
	if q.dynamic != commands.NotDynamic {
		q.qmgr.dynamicQueues--
	}
	if q.inCluster != "" {
		m.readvertise()
	}
	q.bury(q.qmgr.name)
}

// bury leaves of a deleted queue only what a checkpoint keeps of it. Its queue
// manager may go too.
func (q *queue) bury(qmgrName string) {
	q.queueState, q.queueConfig = queueState{object: q.object}, queueConfig{}
	q.deleted, q.qmgr = true, &qmgr{qmgrState: qmgrState{object: object{name: qmgrName}}}
}
