package fsm

import (
	"cmp"
	"fmt"
	"math/bits"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

const (
	anyInput     = mq.Input | mq.InputShared | mq.InputExclusive
	anyAccess    = anyInput | mq.Browse | mq.Output | mq.Inquire
	knownOptions = anyAccess | mq.StopAtRefusal | mq.SetAllContext
)

// handle is a connection's use of a queue, a topic, a subscription or a channel.
type handle struct {
	id   uint64
	conn *connection
	route
	options mq.OpenOptions // mq.Input has been resolved to shared or exclusive
	changed bool           // an object on its route was altered with FORCE
	stopped bool           // by StopAtRefusal
	creator bool           // of its temporary queue, which goes when it closes
	cursor  *cursor        // where its last selector left off

	sub       *subscription
	sharesSub bool

	channel *channel
	intake  *intake // if that is a receiver

	publications uint64
	lastPublish  int64 // wall time

	waiting int // derived: its gets and consumers
}

// key sorts the handles of all connections.
func (h *handle) key() string { return fmt.Sprintf("%v%016X", h.conn.id, h.id) }

func (c *connection) checkHandles() *refusal {
	if len(c.handles) >= c.qmgr.maxHandles {
		return &refusal{Reason: mq.HandleNotAvailable, Limit: int64(c.qmgr.maxHandles)}
	}
	return nil
}

// open returns the name that the handle goes by, and the sort of queue that it
// made, if it opened a model.
func (m *machine) open(c *connection, seq uint64, cmd *commands.Open) (name string, made commands.Dynamic, refused *refusal) {
	m.outcome.Object = targetName(cmd.Name, cmd.Topic)
	options := cmd.Options
	if options&^knownOptions != 0 || options&anyAccess == 0 || bits.OnesCount32(uint32(options&anyInput)) > 1 {
		return "", made, &refusal{Reason: mq.OptionsError, Object: m.outcome.Object}
	}
	if refused := c.checkHandles(); refused != nil {
		return "", made, refused
	}
	h := &handle{id: seq, conn: c, options: options}
	to := address{cmd.Name, cmd.QMgr}
	switch model, _ := c.qmgr.queues.Get(cmd.Name); {
	case model != nil && model.typ == attr.QModel && cmp.Or(cmd.QMgr, c.qmgr.name) == c.qmgr.name:
		made, refused = model.dynamicKind(), m.openModel(h, model, cmd.DynamicName)
	case options&(anyInput|mq.Browse) != 0 && cmd.Topic.IsZero():
		h.route, refused = m.resolveInput(c.qmgr, to)
	default:
		if h.route, refused = m.resolveTarget(c.qmgr, to, cmd.Topic); refused == nil && h.balanced != "" && h.bindsOnOpen() {
			h.route, refused = m.bind(h.route)
		}
	}
	if refused == nil {
		if refused = m.checkOpen(h); refused != nil && made != commands.NotDynamic {
			m.dropQueue(h.queue)
		}
	}
	if refused != nil {
		return "", commands.NotDynamic, refused
	}
	h.attach()
	return h.name(), made, nil
}

func (m *machine) openModel(h *handle, model *queue, dynamicName string) *refusal {
	if refused := m.checkStreamOpens(model.qmgr, model, h.options); refused != nil {
		return refused
	}
	state, refused := m.dynamicQueue(model, dynamicName, model.dynamicKind())
	if refused != nil {
		return refused
	}
	state.owner = h.conn.user
	q := m.addQueue(model.qmgr, *state)
	m.outcome.Object = q.name
	h.route, h.creator = localRoute(q.qmgr, q), q.dynamic == commands.Temporary
	return nil
}

func (m *machine) checkOpen(h *handle) (refused *refusal) {
	if refused := m.authorizeInquiry(h); refused != nil {
		return refused
	}
	if !h.isLocal() {
		if h.options&(anyInput|mq.Browse) != 0 || h.options&mq.Inquire != 0 && h.named == nil {
			return &refusal{Reason: mq.OptionNotValidForType, Object: h.name()}
		}
		return nil
	}
	if h.options, refused = h.queue.admitReader(h.options); refused != nil {
		return refused
	}
	return m.checkStreamOpens(h.qmgr, h.queue, h.options)
}

// admitReader returns the options with the kind of input that they get, unless
// that clashes with another reader's.
func (q *queue) admitReader(options mq.OpenOptions) (mq.OpenOptions, *refusal) {
	if options&anyInput == 0 {
		return options, nil
	}
	sharing := mq.InputShared
	if options&mq.InputExclusive != 0 || q.is(attr.Share, "NOSHARE") ||
		options&mq.Input != 0 && q.is(attr.DefShareOption, "EXCL") {
		sharing = mq.InputExclusive
	}
	if q.exclusive || sharing == mq.InputExclusive && q.readers > 0 {
		return 0, &refusal{Reason: mq.ObjectInUse, Object: q.name}
	}
	return options&^anyInput | sharing, nil
}

func (h *handle) attach() {
	h.conn.handles[h.id] = h
	if h.sub != nil {
		addTo(&h.sub.owners, h)
	}
	if h.channel != nil {
		addTo(&h.channel.handles, h)
	}
	if !h.changed {
		h.claim(true)
	}
}

// claim makes or ends the handle's claim on the objects of its route.
func (h *handle) claim(open bool) {
	if h.topic != "" {
		h.qmgr.topicUsers.set(link{target: h.topic, kind: publishesTo, source: h.key(), handle: h}, open)
	}
	for _, q := range h.objects() {
		if open {
			addTo(&q.handles, h)
		} else {
			delete(q.handles, h)
		}
	}
	q, change := h.queue, -1
	if q == nil {
		return
	}
	if open {
		change = 1
	}
	if h.options&anyInput != 0 {
		q.readers += change
	}
	if h.options&mq.InputExclusive != 0 {
		q.exclusive = open
	}
	if h.options&mq.Output != 0 {
		q.writers += change
	}
	if h.cursor != nil {
		q.track(h.cursor, open)
	}
}

// addTo adds to a set, which is made only when it is first needed.
func addTo[T comparable](set *map[T]struct{}, item T) {
	if *set == nil {
		*set = map[T]struct{}{}
	}
	(*set)[item] = struct{}{}
}

func (m *machine) close(c *connection, cmd *commands.Close) *refusal {
	h := c.handles[cmd.Handle]
	if h == nil {
		return &refusal{Reason: mq.HandleError}
	}
	m.outcome.Object = h.name()
	switch sub := h.sub; cmd.Options {
	case 0:
		m.closeHandle(h)
	case commands.CloseDelete, commands.ClosePurge:
		if refused := h.checkDelete(cmd.Options == commands.ClosePurge); refused != nil {
			return refused
		}
		m.closeHandle(h)
		m.dropQueue(h.queue)
	case commands.CloseRemove:
		if sub == nil {
			return &refusal{Reason: mq.NoSubscription, Cause: commands.CauseNotSubscription, Object: h.name()}
		}
		if m.outcome.Object = sub.name; len(sub.owners) > 1 {
			return &refusal{Reason: mq.SubscriptionInUse, Object: sub.name}
		}
		if m.closeHandle(h); sub.durable {
			m.dropSubscription(sub)
		}
	default:
		return &refusal{Reason: mq.OptionsError, Cause: commands.CauseCloseOptions, Object: h.name()}
	}
	return nil
}

func (m *machine) closeHandle(h *handle) {
	m.endHandleWaits(h, refusal{Reason: mq.HandleError, Cause: commands.CauseHandleClosed})
	if h.channel != nil {
		delete(h.channel.handles, h)
	}
	if !h.changed {
		h.claim(false)
	}
	delete(h.conn.handles, h.id)
	if h.creator {
		m.dropQueue(h.queue)
	}
	if sub := h.sub; sub != nil {
		if delete(sub.owners, h); len(sub.owners) == 0 && !sub.durable {
			m.dropSubscription(sub)
		}
	}
}

// use returns a handle that is open for one of those options.
func (m *machine) use(c *connection, id uint64, options mq.OpenOptions, otherwise mq.Reason) (*handle, *refusal) {
	h := c.handles[id]
	if h == nil {
		return nil, &refusal{Reason: mq.HandleError}
	}
	m.outcome.Object = h.name()
	switch {
	case h.options&options == 0:
		return nil, &refusal{Reason: otherwise, Object: h.name()}
	case h.changed:
		return nil, &refusal{Reason: mq.ObjectChanged, Object: h.name()}
	case h.queue != nil && h.queue.deleted:
		return nil, &refusal{Reason: mq.QueueDeleted, Object: h.queue.name}
	}
	return h, nil
}

// useToRead is use for gets and browses, which GET(DISABLED) refuses.
func (m *machine) useToRead(c *connection, id uint64, options mq.OpenOptions, otherwise mq.Reason) (*handle, *refusal) {
	h, refused := m.use(c, id, options, otherwise)
	if refused == nil {
		refused = h.checkGet()
	}
	return h, refused
}

func (rt *route) checkGet() *refusal {
	for _, q := range rt.objects() {
		if q.getInhibited {
			return &refusal{Reason: mq.GetInhibited, Object: q.name}
		}
	}
	return nil
}

func (h *handle) putRefused() {
	if h.options&mq.StopAtRefusal != 0 {
		h.stopped = true
	}
}

// invalidateHandles is FORCE: the handles on the queue can only be closed.
func (m *machine) invalidateHandles(q *queue) {
	m.endQueueWaits(q, mq.ObjectChanged)
	for h := range q.handles { // in any order: each changes only itself
		h.invalidate()
	}
}

func (h *handle) invalidate() {
	if !h.changed {
		h.claim(false)
	}
	h.changed, h.cursor = true, nil
}

func (m *machine) endHandleWaits(h *handle, why refusal) {
	if h.waiting > 0 {
		m.endWaits(h.conn, func(w *waiter) bool { return w.handle == h }, why)
	}
}
