package fsm

import (
	"cmp"
	"fmt"
	"unique"

	"raftmq/commands"
	"raftmq/internal/pack"
	"raftmq/mq"
)

// format declares the fields of each part of the state once, for both Encode
// and Restore. What is derived is left out. A pointer is written as the id of
// what it points to, which therefore comes earlier in the stream.
type format struct {
	// A descriptor is written in full, with a number, the first time that a
	// writer meets it, and as that number afterwards.
	numbers     map[unique.Handle[descriptor]]uint64
	descriptors map[uint64]unique.Handle[descriptor]

	qmgrs        map[uint64]*qmgr
	queues       map[uint64]*queue
	subs         map[uint64]*subscription
	channelsByID map[uint64]*channel

	lastQueued record

	visit func(commands.Extent) // set only by Extents
}

// reference declares a pointer, which may be nil, as an id.
func reference[T any](c *pack.Codec, number uint64, to **T, idOf func(*T) uint64, known map[uint64]*T) {
	var id uint64
	if *to != nil {
		id = idOf(*to)
	}
	if pack.Uint(c, number, &id); c.Decoding() && id != 0 {
		if *to = known[id]; *to == nil {
			c.Fail(fmt.Errorf("field %d refers to %d, which is not there", number, id))
		}
	}
}

// queue declares a pointer to a queue. One that has been deleted is not in the
// stream, so what is left of it is written in place.
func (f *format) queue(c *pack.Codec, number uint64, q **queue) {
	pack.Record(c, number, *q != nil, func(c *pack.Codec) {
		live, deleted := *q, (*queue)(nil)
		if live != nil && live.deleted {
			live, deleted = nil, live
		}
		reference(c, 1, &live, func(q *queue) uint64 { return q.id }, f.queues)
		pack.Pointer(c, 2, &deleted, func(q *queue, c *pack.Codec) {
			q.object.fields(c)
			var qmgrName string
			if !c.Decoding() {
				qmgrName = q.qmgr.name
			}
			if pack.String(c, 16, &qmgrName); c.Decoding() {
				q.bury(qmgrName)
			}
		})
		if c.Decoding() {
			if *q = live; deleted != nil {
				*q = cmp.Or(f.queues[deleted.id], deleted)
				f.queues[deleted.id] = *q
			}
		}
	})
}

func (f *format) qmgr(c *pack.Codec, number uint64, qm **qmgr) {
	reference(c, number, qm, func(qm *qmgr) uint64 { return qm.id }, f.qmgrs)
}

func (n *counters) fields(c *pack.Codec) {
	pack.Uint(c, 1, &n.rules)
	pack.Uint(c, 2, &n.index)
	pack.Int(c, 3, &n.wall)
	pack.Int(c, 4, &n.clock)
	pack.Uint(c, 5, &n.serial)
	pack.Uint(c, 6, &n.turn)
	pack.Uint(c, 7, &n.firstSerial)
	pack.Int(c, 8, &n.advertVersion)
	pack.Uint(c, 9, &n.gossip)
	pack.Int(c, 10, &n.rehearsed)
}

// fields takes the numbers below 16.
func (o *object) fields(c *pack.Codec) {
	pack.Uint(c, 1, &o.id)
	pack.Uint(c, 2, &o.typ)
	pack.String(c, 3, &o.name)
	o.settings.Pack(c, 4)
	pack.Int(c, 5, &o.created)
	pack.Int(c, 6, &o.altered)
}

func (q *queueState) fields(c *pack.Codec) {
	q.object.fields(c)
	pack.Uint(c, 16, &q.dynamic)
	pack.Int(c, 17, &q.lastPut)
	pack.Int(c, 18, &q.lastGet)
	pack.Uint(c, 19, &q.skipped)
	pack.Uint(c, 20, &q.sweep.upTo)
	pack.Uint(c, 21, &q.sweep.from)
	pack.String(c, 22, &q.disposition)
	pack.String(c, 23, &q.owner)
	q.traffic.fields(c)
}

func (s *subscriptionState) fields(c *pack.Codec) {
	s.object.fields(c)
	pack.String(c, 16, &s.topic)
	pack.Bool(c, 17, &s.byApplication)
	pack.Bool(c, 18, &s.durable)
	pack.String(c, 19, &s.managedQueue)
	pack.Uint(c, 20, &s.messages)
	pack.Uint(c, 21, &s.skipped)
	pack.Int(c, 22, &s.lastMessage)
	pack.Int(c, 23, &s.resumed)
	pack.Int(c, 24, &s.expires)
	pack.String(c, 25, &s.limitedTo)
}

func (u *user) fields(c *pack.Codec) {
	pack.String(c, 1, &u.name)
	pack.Strings(c, 2, &u.groups, commands.MaxGroups)
	pack.String(c, 3, &u.verifier)
	pack.Uint(c, 4, &u.serial)
	pack.List(c, 5, &u.tokens, maxTokens, (*token).fields)
}

func (t *token) fields(c *pack.Codec) {
	pack.Fixed(c, 1, t.hash[:])
	pack.Int(c, 2, &t.expires)
}

func (g *grant) fields(c *pack.Codec) {
	pack.String(c, 1, &g.profile)
	pack.String(c, 2, &g.class)
	pack.Bool(c, 3, &g.principal)
	pack.String(c, 4, &g.name)
	pack.Uint(c, 5, &g.authority)
}

func (k *usedKey) fields(c *pack.Codec) {
	pack.Fixed(c, 1, k.hash[:])
	pack.Int(c, 2, &k.expires)
	pack.Fixed(c, 3, k.msgID[:])
}

func (k *cursor) fields(c *pack.Codec) {
	if k.match.Pack(c, 1); c.Decoding() {
		var refused *refusal
		if k.filter, refused = newFilter(k.match); refused != nil {
			c.Fail(refused.Err())
		}
	}
	pack.Uints(c, 2, &k.missed, maxMissed)
	for lane := range k.next {
		pack.Uint(c, uint64(16+lane), &k.next[lane])
	}
}

func (d *descriptor) fields(c *pack.Codec) {
	pack.Fixed(c, 1, d.idPrefix[:])
	pack.Int(c, 2, &d.typ)
	pack.String(c, 3, &d.format)
	pack.String(c, 4, &d.replyToQ)
	pack.String(c, 5, &d.replyToQMgr)
	pack.Int(c, 6, &d.report)
	pack.Int(c, 7, &d.feedback)
	pack.Int(c, 8, &d.encoding)
	pack.Int(c, 9, &d.ccsid)
	pack.Fixed(c, 10, d.accountingToken[:])
	pack.String(c, 11, &d.applIdentity)
	pack.String(c, 12, &d.applOrigin)
	pack.String(c, 13, &d.user)
	pack.String(c, 14, &d.app)
	pack.String(c, 15, &d.topic)
	pack.Record(c, 16, d.transmission != mq.Transmission{}, func(c *pack.Codec) { commands.PackTransmission(&d.transmission, c) })
}

// record takes the numbers below 16.
func (f *format) record(r *record, c *pack.Codec) { f.recordAfter(new(record), r, c) }

// queued is a record on a queue. Those are most of a large state, and each is
// close to the one before it.
func (f *format) queued(r *record, c *pack.Codec) {
	f.recordAfter(&f.lastQueued, r, c)
	f.lastQueued = *r
}

// difference declares a number by how much it exceeds another, which may wrap.
func difference[T ~int64 | ~uint64](c *pack.Codec, number uint64, v *T, from T) {
	excess := int64(*v - from)
	if c.Decoding() {
		excess = 0
	}
	if pack.Int(c, number, &excess); c.Decoding() {
		*v = from + T(excess)
	}
}

func (f *format) recordAfter(before, r *record, c *pack.Codec) {
	difference(c, 1, &r.at, before.at)
	difference(c, 2, &r.putWall, before.putWall)
	difference(c, 3, &r.expires, before.expires)
	f.descriptor(&r.shared, c)
	pack.Binary(c, 6, &r.own)
	difference(c, 7, &r.bodyIndex, before.bodyIndex)
	pack.Uint(c, 8, &r.bodyOffset)
	pack.Uint(c, 9, &r.bodyLength)
	pack.Uint(c, 10, &r.bodySum)
	pack.Uint(c, 11, &r.backouts)
	pack.Uint(c, 12, &r.priority)
	pack.Uint(c, 13, &r.flags)
	if f.visit != nil && !c.Failed() {
		var x extras
		if r.flags&hasLongBody != 0 {
			x = r.extras()
		}
		for _, extent := range r.extents(&x) {
			f.visit(extent)
		}
	}
}

// descriptor is a record's fields 4 and 5.
func (f *format) descriptor(shared *unique.Handle[descriptor], c *pack.Codec) {
	if c.Decoding() {
		var number uint64
		pack.Uint(c, 4, &number)
		pack.Record(c, 5, true, func(c *pack.Codec) {
			var d descriptor
			d.fields(c)
			f.descriptors[number] = unique.Make(d)
		})
		var known bool
		if *shared, known = f.descriptors[number]; !known {
			c.Fail(fmt.Errorf("descriptor %d is not there", number))
		}
		return
	}
	number, known := f.numbers[*shared]
	if !known {
		number = uint64(len(f.numbers)) + 1
		f.numbers[*shared] = number
	}
	pack.Uint(c, 4, &number)
	pack.Record(c, 5, !known, func(c *pack.Codec) { new(shared.Value()).fields(c) })
}

func (f *format) placed(p *placed, c *pack.Codec) {
	f.record(&p.record, c)
	f.queue(c, 16, &p.queue)
}

func (f *format) hold(h *hold, number *uint64, c *pack.Codec) {
	f.placed(&h.placed, c)
	pack.Uint(c, 17, &h.waiter)
	pack.Uint(c, 18, number)
}

func (f *format) uncommittedPut(p *uncommittedPut, c *pack.Codec) {
	f.placed(&p.placed, c)
	pack.Bool(c, 17, &p.isCopy)
}

func (f *format) connection(conn *connection, c *pack.Codec) {
	pack.Uint(c, 1, &conn.id)
	pack.Fixed(c, 2, conn.secret[:])
	f.qmgr(c, 3, &conn.qmgr)
	pack.String(c, 4, &conn.user)
	pack.String(c, 5, &conn.app)
	pack.Record(c, 6, true, conn.login.Pack)
	pack.Int(c, 7, &conn.lease)
	pack.Uint(c, 8, &conn.epoch)
	pack.Uint(c, 9, &conn.applied)
	pack.Uint(c, 10, &conn.confirmed)
	pack.List(c, 11, &conn.chunks, maxChunks, (*commands.Extent).Pack)
	pack.Pointer(c, 12, &conn.chunkRefusal, (*refusal).Pack)
	pack.String(c, 13, &conn.claimed)
	pack.String(c, 14, &conn.proven)
	pack.Bool(c, 15, &conn.byPassword)
	pack.Bool(c, 16, &conn.trusted)
	pack.Bool(c, 17, &conn.byChannel)
	pack.Record(c, 18, conn.client != commands.ClientID{}, conn.client.Pack)
}

func (f *format) handle(h *handle, c *pack.Codec) {
	pack.Uint(c, 1, &h.id)
	f.queue(c, 2, &h.queue)
	pack.Uint(c, 3, &h.options)
	pack.Bool(c, 4, &h.changed)
	pack.Bool(c, 5, &h.stopped)
	f.queue(c, 6, &h.named)
	pack.String(c, 7, &h.topic)
	pack.Bool(c, 8, &h.creator)
	pack.Pointer(c, 9, &h.cursor, (*cursor).fields)
	reference(c, 10, &h.sub, func(sub *subscription) uint64 { return sub.id }, f.subs)
	pack.Bool(c, 11, &h.sharesSub)
	pack.Uint(c, 12, &h.publications)
	pack.Int(c, 13, &h.lastPublish)
	f.qmgr(c, 14, &h.qmgr)
	pack.List(c, 15, &h.via, 2*maxVia, func(q **queue, c *pack.Codec) { f.queue(c, 1, q) })
	pack.Record(c, 16, true, h.asked.fields)
	pack.Record(c, 17, true, h.remote.fields)
	pack.String(c, 18, &h.balanced)
	reference(c, 19, &h.channel, func(ch *channel) uint64 { return ch.id }, f.channelsByID)
	pack.Pointer(c, 20, &h.intake, func(in *intake, c *pack.Codec) {
		pack.String(c, 1, &in.from)
		pack.Int(c, 2, &in.maxMessageBytes)
		pack.Uint(c, 3, &in.next)
		pack.String(c, 4, &in.user)
	})
}

func (f *format) outgoing(o *outgoing, c *pack.Codec) {
	pack.Uint(c, 1, &o.kind)
	pack.Uint(c, 2, &o.seq)
	pack.Fixed(c, 3, o.msgID[:])
	pack.Record(c, 4, o.hasMessage(), func(c *pack.Codec) { f.record(&o.message, c) })
	pack.Pointer(c, 5, &o.details, (*details).fields)
}

func (d *details) fields(c *pack.Codec) {
	pack.Pointer(c, 1, &d.refusal, (*refusal).Pack)
	pack.String(c, 2, &d.name)
	pack.Uint(c, 3, &d.command)
	pack.Uint(c, 4, &d.typ)
	pack.String(c, 5, &d.note)
	pack.Uint(c, 6, &d.dynamic)
	pack.Bool(c, 7, &d.duplicate)
	pack.Int(c, 8, &d.moved.count)
	pack.Bool(c, 9, &d.moved.more)
	pack.Uint(c, 10, &d.moved.cursor)
	pack.Uint(c, 11, &d.moved.horizon)
	pack.Pointer(c, 12, &d.channel, (*commands.ChannelState).Pack)
	pack.Pointer(c, 13, &d.script, (*commands.ScriptResult).Pack)
	pack.String(c, 14, &d.pattern)
	pack.Pointer(c, 15, &d.remark, (*refusal).Pack)
}

func stepFields(conn *commands.ConnID, step *commands.Stage, c *pack.Codec) {
	pack.Uint(c, 1, conn)
	pack.Record(c, 2, true, step.Pack)
}

func (u *uow) fields(c *pack.Codec) {
	pack.Uint(c, 1, &u.id)
	pack.Int(c, 2, &u.putCalls)
	pack.Int(c, 3, &u.began)
}

func (f *format) waiter(conn *connection, w *waiter, c *pack.Codec) {
	pack.Uint(c, 1, &w.seq)
	reference(c, 2, &w.handle, func(h *handle) uint64 { return h.id }, conn.handles)
	pack.Record(c, 3, true, w.fields)
	reference(c, 4, &w.uow, (*uow).number, conn.uows)
	pack.Bool(c, 5, &w.consumer)
	pack.Int(c, 6, &w.messages)
	pack.Int(c, 7, &w.bytes)
	pack.Int(c, 8, &w.idle)
	pack.Int(c, 9, &w.deadline)
	pack.Uint(c, 10, &w.state)
	pack.Uint(c, 11, &w.turn)
	pack.Uint(c, 12, &w.suspect)
	pack.Bool(c, 13, &w.draining)
	pack.Uints(c, 14, &w.barred, maxBarred)
}

func (s *qmgrState) fields(c *pack.Codec) {
	s.object.fields(c)
	pack.Strings(c, 16, &s.suspended, maxChannels)
	s.totals.fields(c)
}

func (a *address) fields(c *pack.Codec) {
	pack.String(c, 1, &a.queue)
	pack.String(c, 2, &a.qmgr)
}

func (f *format) share(qm **qmgr, at *address, standing *int64, c *pack.Codec) {
	at.fields(c)
	f.qmgr(c, 3, qm)
	pack.Int(c, 4, standing)
}

// fields takes the numbers below 8.
func (p *progress) fields(c *pack.Codec) {
	pack.String(c, 1, &p.partner)
	pack.Uint(c, 2, &p.confirmed)
	pack.Uint(c, 3, &p.messages)
	pack.Uint(c, 4, &p.batches)
	pack.Int(c, 5, &p.lastMessage)
}

func (f *format) channel(ch *channel, c *pack.Codec) {
	ch.object.fields(c)
	f.qmgr(c, 16, &ch.qmgr)
	pack.Bool(c, 17, &ch.stopped)
	pack.Int(c, 18, &ch.reset)
	pack.Bool(c, 19, &ch.started)
	pack.Bool(c, 20, &ch.automatic)
	pack.String(c, 21, &ch.member)
	pack.Uint(c, 22, &ch.revision)
	pack.Uint(c, 23, &ch.run)
	pack.Record(c, 24, true, ch.progress.fields)
	pack.Uint(c, 25, &ch.status)
	pack.Pointer(c, 26, &ch.problem, (*refusal).Pack)
	pack.List(c, 27, &ch.pings, maxPings, func(p *ping, c *pack.Codec) {
		pack.Uint(c, 1, &p.conn)
		pack.Uint(c, 2, &p.seq)
	})
	pack.List(c, 28, &ch.peers, maxPeers, func(p *peer, c *pack.Codec) {
		p.fields(c)
		pack.Uint(c, 8, &p.sender)
		pack.Uint(c, 9, &p.run)
		pack.Int(c, 10, &p.reset)
	})
}
