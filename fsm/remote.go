package fsm

import (
	"cmp"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

func (q *queue) remoteAddress() address {
	return address{q.get(attr.RemoteName).Text, q.get(attr.RemoteQMgr).Text}
}

// followRemote follows a QREMOTE that was named as a queue.
func (w *walk) followRemote(qm *qmgr, def *queue) *refusal {
	w.pass(def)
	to := def.remoteAddress()
	if to.queue == "" || to.qmgr == "" || to.qmgr == qm.name {
		return &refusal{Reason: mq.UnknownRemoteQueueManager, Cause: commands.CauseNotRemote, Object: def.name}
	}
	if name := def.get(attr.TransmissionQueue).Text; name != "" {
		return w.transmit(qm, name, to)
	}
	return w.follow(qm, to)
}

// followQMgr finds the way to another queue manager: a transmission queue or
// alias of its name, a cluster, or else DEFXMITQ.
func (w *walk) followQMgr(qm *qmgr, to address) *refusal {
	switch q, _ := qm.queues.Get(to.qmgr); {
	case q != nil && q.typ == attr.QRemote && q.remoteAddress().queue == "":
		w.pass(q)
		to.qmgr = q.remoteAddress().qmgr
		if name := q.get(attr.TransmissionQueue).Text; name != "" && to.qmgr != "" && to.qmgr != qm.name {
			return w.transmit(qm, name, to)
		}
		return w.follow(qm, to)
	case q != nil:
		return w.transmit(qm, q.name, to)
	}
	if member, ok := qm.findMember(to.qmgr); ok {
		return w.reach(qm, member, to)
	}
	if elsewhere := qm.instancesElsewhere(to.qmgr); len(elsewhere) > 0 && elsewhere[0].typ == attr.QRemote {
		w.balanced, w.remote = to.qmgr, to
		return nil
	}
	if name := qm.get(attr.DefTransmissionQueue).Text; name != "" {
		return w.transmit(qm, name, to)
	}
	return &refusal{Reason: mq.UnknownRemoteQueueManager, Object: to.qmgr, Other: qm.name}
}

// reach goes to a member of a cluster: directly if it is on this log.
func (w *walk) reach(from *qmgr, to member, at address) *refusal {
	if to.local != nil {
		return w.follow(to.local, at)
	}
	return w.send(from, clusterTransmissionQueue(to.channel.name), at)
}

// transmit is send through a queue that gives the defaults, unless an earlier object has.
func (w *walk) transmit(qm *qmgr, transmissionQueue string, to address) *refusal {
	refused := w.send(qm, transmissionQueue, to)
	w.named = cmp.Or(w.named, w.queue)
	return refused
}

// send ends the route at a transmission queue.
func (w *walk) send(qm *qmgr, transmissionQueue string, to address) (refused *refusal) {
	w.remote = to
	w.queue, refused = qm.findTransmissionQueue(transmissionQueue)
	return refused
}

func (qm *qmgr) findTransmissionQueue(name string) (*queue, *refusal) {
	switch q, _ := qm.queues.Get(name); {
	case q == nil:
		return nil, &refusal{Reason: mq.UnknownTransmissionQueue, Object: name}
	case q.typ != attr.QLocal:
		return nil, &refusal{Reason: mq.TransmissionQueueTypeError, Object: name, Other: q.typ.String()}
	case !q.transmits:
		return nil, &refusal{Reason: mq.TransmissionQueueUsageError, Object: name}
	default:
		return q, nil
	}
}

// bindFor gives the parcel the header that takes it to another queue manager.
func (p *parcel) bindFor(to address) *refusal {
	if p.hops >= commands.MaxHops {
		return &refusal{Reason: mq.TooManyHops, Object: to.queue, Other: to.qmgr, Limit: commands.MaxHops}
	}
	p.redescribe(func(d *descriptor) {
		d.transmission = mq.Transmission{Queue: to.queue, QueueManager: to.qmgr, Hops: p.hops, Streamed: p.isCopy}
	})
	p.flags |= inTransit
	return nil
}

// fitTo keeps a transmission header on a transmission queue, and only there.
func (p *parcel) fitTo(q *queue) *refusal {
	switch {
	case q.transmits && p.flags&inTransit == 0:
		return &refusal{Reason: mq.TransmissionHeaderError, Object: q.name}
	case !q.transmits:
		p.unbind()
	}
	return nil
}

func (r *record) unbind() {
	if r.flags&inTransit != 0 {
		r.flags &^= inTransit
		r.redescribe(func(d *descriptor) { d.transmission = mq.Transmission{} })
	}
}

// replyAddress fills in a blank ReplyToQMgr: from a QREMOTE that ReplyToQ names,
// which is IBM's reply-to alias, or else with the putter's own.
func (qm *qmgr) replyAddress(to address) address {
	if to.qmgr != "" {
		return to
	}
	if def, _ := qm.queues.Get(to.queue); def != nil && def.typ == attr.QRemote && def.remoteAddress().queue != "" {
		to = def.remoteAddress()
	}
	return address{to.queue, cmp.Or(to.qmgr, qm.name)}
}
