package fsm

import (
	"cmp"
	"unique"

	"raftmq/commands"
	"raftmq/mq"
)

// placed is a message together with its queue.
type placed struct {
	queue *queue
	record
}

func (c *connection) addChunk(extent commands.Extent) {
	if len(c.chunks) == maxChunks {
		c.chunks = nil // the put that names them will be refused
	}
	c.chunks = append(c.chunks, extent)
}

func (c *connection) dropChunks() { c.chunks, c.chunkRefusal = nil, nil }

func (m *machine) put(c *connection, cmd *commands.Put, last commands.Extent) (mq.ID, *refusal) {
	id, refused := m.tryPut(c, cmd, last)
	c.dropChunks()
	if h := c.handles[cmd.Handle]; refused != nil && h != nil {
		h.putRefused()
	}
	return id, refused
}

func (m *machine) tryPut(c *connection, cmd *commands.Put, last commands.Extent) (mq.ID, *refusal) {
	rt, refused := m.putRoute(c, cmd)
	if refused != nil {
		return mq.ID{}, refused
	}
	if cmd.Key != "" && cmd.UOW != 0 {
		return mq.ID{}, &refusal{Reason: mq.OptionsError, Cause: commands.CauseKeyInUOW, Object: rt.name()}
	}
	owner, scope := rt.keyScope(c.qmgr, cmd.Key)
	earlier, key, refused := m.checkKey(c, owner, scope, cmd.Key)
	if earlier != nil {
		return earlier.msgID, nil
	}
	r, badMessage := m.putRecord(c, rt, cmd, last)
	if refused = cmp.Or(refused, badMessage, c.checkUOW(cmd.UOW, 1)); refused == nil && cmd.Retain {
		refused = c.qmgr.checkRetain(rt)
	}
	if refused != nil {
		return mq.ID{}, refused
	}
	p := parcel{record: r, size: r.size(), lifetime: cmd.Message.Expiry, event: EventPut}
	if refused = c.qmgr.checkSize(p.size); refused == nil {
		refused = m.planRoute(rt, p)
	}
	if refused != nil {
		return mq.ID{}, refused
	}

	u := m.join(c, cmd.UOW)
	var kept record
	if cmd.Retain {
		kept = m.retainable()
	}
	if m.carryOut(c, u); u != nil {
		u.countPut(kept)
	} else if cmd.Retain {
		m.retain(c.qmgr, c, kept)
	}
	if h := c.handles[cmd.Handle]; rt.topic != "" && h != nil {
		h.publications, h.lastPublish = h.publications+1, m.wall
	}
	id := r.msgID()
	m.useKey(key, id)
	return id, nil
}

func (qm *qmgr) checkSize(size int) *refusal {
	if size > qm.maxMessageBytes {
		return &refusal{Reason: mq.MessageTooBigForQueueManager, Object: qm.name, Limit: int64(qm.maxMessageBytes), Actual: int64(size)}
	}
	return nil
}

// keyScope returns whose key a put's is, and for what. A shared queue's is the
// group's, since the retry may come through another queue manager.
func (rt *route) keyScope(user *qmgr, key string) (owner *qmgr, scope string) {
	switch {
	case key == "":
		return user, ""
	case rt.asked.queue == "":
		return user, "topic " + rt.topic
	case rt.isLocal() && rt.queue.isShared():
		return rt.queue.qmgr, "queue " + rt.asked.queue
	default:
		return user, "queue " + rt.asked.queue + " " + cmp.Or(rt.asked.qmgr, user.name)
	}
}

func targetName(queue string, t commands.Topic) string { return cmp.Or(queue, t.String, t.Object) }

func (m *machine) putRoute(c *connection, cmd *commands.Put) (*route, *refusal) {
	if cmd.Handle == 0 {
		m.outcome.Object = targetName(cmd.Queue, cmd.Topic)
		rt, refused := m.resolveTarget(c.qmgr, address{cmd.Queue, cmd.QMgr}, cmd.Topic)
		return &rt, refused
	}
	h, refused := m.use(c, cmd.Handle, mq.Output, mq.NotOpenForOutput)
	switch {
	case refused != nil:
		return nil, refused
	case h.stopped:
		return nil, &refusal{Reason: mq.BackedOut, Object: h.name()}
	}
	return &h.route, nil
}

// putRecord builds the message that a put would store.
func (m *machine) putRecord(c *connection, rt *route, cmd *commands.Put, last commands.Extent) (record, *refusal) {
	msg := &cmd.Message
	var header *mq.DeadLetter
	if cmd.SetContext {
		if h := c.handles[cmd.Handle]; h == nil || h.options&mq.SetAllContext == 0 {
			return record{}, &refusal{Reason: mq.OptionsError, Object: rt.name()}
		}
		header = msg.DeadLetter
	}
	r, refused := m.newRecord(c, msg, cmd.Chunks, last, header)
	priority, persistentByDefault := rt.defaults(c.qmgr)
	if r.shared = c.share(msg); !msg.Priority.IsSet() {
		r.priority = priority
	}
	if msg.Persistence == mq.PersistenceAsQueue && persistentByDefault {
		r.flags |= persistent
	}
	if cmd.SetContext {
		r.keepContext(r.shared.Value(), msg)
	}
	return r, refused
}

// keepContext gives the record the descriptor d, with the context that msg came with.
func (r *record) keepContext(d descriptor, msg *mq.Message) {
	d.user, d.app, d.topic = msg.UserIdentifier, msg.PutApplName, msg.Topic
	if r.shared = unique.Make(d); msg.Retained {
		r.flags |= retained
	}
	if !msg.PutTime.IsZero() {
		r.putWall = msg.PutTime.UnixNano()
	}
}

// newRecord builds all of a message but its descriptor.
func (m *machine) newRecord(c *connection, msg *mq.Message, chunks int, last commands.Extent, header *mq.DeadLetter) (record, *refusal) {
	switch level := msg.Priority.Level(); {
	case level < 0 || level > mq.MaxPriority:
		return record{}, &refusal{Reason: mq.PriorityError, Object: m.outcome.Object}
	case msg.Expiry < 0 || msg.Expiry > commands.MaxWait:
		return record{}, &refusal{Reason: mq.ExpiryError, Object: m.outcome.Object}
	case chunks > len(c.chunks) && c.chunkRefusal != nil:
		return record{}, new(*c.chunkRefusal)
	case chunks < 0 || chunks > len(c.chunks):
		return record{}, &refusal{Reason: mq.DataLengthError, Limit: int64(len(c.chunks)), Actual: int64(chunks)}
	}
	r := record{
		at: positionOf(0, m.nextSerial()), putWall: m.wall, priority: uint8(msg.Priority.Level()),
		bodyIndex: last.Index, bodyOffset: last.Offset, bodyLength: last.Length, bodySum: last.Sum,
	}
	if msg.Persistence == mq.Persistent {
		r.flags |= persistent
	}
	r.setOwn(msg.MsgID, msg.CorrelID, &extras{
		properties: msg.Properties, chunks: c.chunks[len(c.chunks)-chunks:], groupID: msg.GroupID, deadLetter: header,
		seqNumber: unless(msg.MsgSeqNumber, 1), offset: msg.Offset, flags: msg.MsgFlags, originalLength: unless(msg.OriginalLength, undefinedLength),
	})
	return r, nil
}

// unless gives zero for a field's initial value, which then takes no memory.
func unless(value, initial int32) int32 {
	if value == initial {
		return 0
	}
	return value
}

// describe returns the part of the descriptor that an application sets.
func describe(msg *mq.Message) descriptor {
	return descriptor{
		typ: msg.Type, format: msg.Format, replyToQ: msg.ReplyToQ, replyToQMgr: msg.ReplyToQMgr,
		report: msg.Report, feedback: msg.Feedback, encoding: msg.Encoding, ccsid: msg.CodedCharSetID,
		accountingToken: msg.AccountingToken, applIdentity: msg.ApplIdentityData, applOrigin: msg.ApplOriginData,
	}
}

// share returns the one copy of the message's descriptor.
func (c *connection) share(msg *mq.Message) unique.Handle[descriptor] {
	d, replyTo := describe(msg), c.qmgr.replyAddress(address{msg.ReplyToQ, msg.ReplyToQMgr})
	d.idPrefix, d.user, d.app, d.replyToQ, d.replyToQMgr = c.qmgr.idPrefix, c.user, c.app, replyTo.queue, replyTo.qmgr
	if c.lastDescriptor == (unique.Handle[descriptor]{}) || c.lastDescriptor.Value() != d {
		c.lastDescriptor = unique.Make(d)
	}
	return c.lastDescriptor
}
