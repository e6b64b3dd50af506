package fsm

import (
	"cmp"
	"slices"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// peer is a receiver's record of one sending queue manager.
type peer struct {
	progress
	sender uint64 // the id of its channel
	run    uint64 // of the newest mover
	reset  int64  // its newest RESET, each of which counts once
}

// intake is a mover's use of a receiver.
type intake struct {
	from            string
	user            string // whose authority its puts have; blank if it is trusted
	maxMessageBytes int
	staged          []record // the batch so far
	next            uint64   // the number that would continue it
}

func (ch *channel) peer(name string) *peer {
	if i := slices.IndexFunc(ch.peers, func(p peer) bool { return p.partner == name }); i >= 0 {
		return &ch.peers[i]
	}
	return nil
}

// findReceiver looks in every queue manager, since one port serves them all.
func (m *machine) findReceiver(cmd *commands.OpenReceiver) (*channel, *refusal) {
	want := attr.Receiver
	if cmd.Cluster != "" {
		want = attr.ClusterReceiver
	}
	var found []*channel
	missing := &refusal{Reason: mq.UnknownChannelName, Object: cmd.Channel, Other: want.View()}
	for _, qm := range m.qmgrs {
		switch ch, _ := qm.channels.Get(cmd.Channel); {
		case ch == nil || ch.isTemplate() || ch.sends():
		case ch.typ != want || ch.cluster() != cmd.Cluster:
			missing.Cause = commands.CauseChannel
		case qm.name == cmd.Partner:
			return ch, nil
		default:
			found = append(found, ch)
		}
	}
	switch len(found) {
	case 0:
		return nil, missing
	case 1:
		return found[0], nil
	default:
		return nil, &refusal{Reason: mq.ObjectNotUnique, Cause: commands.CauseReceiver, Object: cmd.Channel}
	}
}

// openReceiver admits a mover, and shuts out those before it, so that the number
// which it is told is final.
func (m *machine) openReceiver(c *connection, seq uint64, cmd *commands.OpenReceiver, answer *details) *refusal {
	m.outcome.Object = cmd.Channel
	ch, refused := m.findReceiver(cmd)
	if refused != nil {
		return refused
	}
	user, refused := m.admitPartner(c, ch, cmd.From)
	switch {
	case refused != nil:
		return refused
	case ch.stopped:
		return &refusal{Reason: mq.ChannelNotAvailable, Cause: commands.CauseReceiver, Object: ch.name, Other: ch.qmgr.name}
	case ch.peer(cmd.From) == nil && len(ch.peers) >= maxPeers:
		return tooManyObjects(maxPeers)
	}
	if answer.name = ch.qmgr.name; cmd.Probe {
		return nil
	}
	p, usesReset, refused := ch.agree(cmd, m.wall)
	if refused := cmp.Or(refused, c.checkHandles()); refused != nil {
		return refused
	}
	m.closeChannelHandles(ch, func(h *handle) bool { return h.intake.from == cmd.From })
	ch.peers = append(slices.DeleteFunc(ch.peers, func(old peer) bool { return old.partner == cmd.From }), *p)
	if usesReset || ch.typ == attr.Receiver {
		ch.reset = 0
	}
	limit := min(cmd.MaxMessageBytes, int(ch.get(attr.MaxMsgLength).Int))
	(&handle{id: seq, conn: c, route: route{qmgr: c.qmgr}, channel: ch, intake: &intake{
		from: cmd.From, user: user, maxMessageBytes: cmp.Or(limit, cmd.MaxMessageBytes, int(ch.get(attr.MaxMsgLength).Int), mq.MaxMessageBytes),
	}}).attach()
	answer.channel = &commands.ChannelState{Confirmed: p.confirmed, BatchSize: int(ch.get(attr.BatchSize).Int)}
	return nil
}

// agree returns the record to go on from. If the two ends' records cannot both be
// right, numbers would hide a loss or a repeat, so that takes a RESET at either.
func (ch *channel) agree(cmd *commands.OpenReceiver, wall int64) (agreed *peer, usesReset bool, refused *refusal) {
	theirs := cmd.State
	p := peer{progress: progress{partner: cmd.From}}
	if known := ch.peer(cmd.From); known != nil {
		p = *known
	}
	resetHere := ch.reset != 0 && wall-ch.reset < int64(resetLifetime)
	switch sameSender := p.sender == theirs.Sender; {
	case !sameSender && p.confirmed > 0:
		refused = &refusal{Reason: mq.SequenceError, Cause: commands.CauseRebuilt, Object: ch.name, Other: cmd.From, Actual: int64(p.confirmed)}
	case sameSender && theirs.Run < p.run:
		// This may be a mover that has been replaced, so only its own end can vouch for it.
		refused, resetHere = &refusal{Reason: mq.SequenceError, Cause: commands.CauseOlderMover, Object: ch.name}, false
	case !sameSender && theirs.Assigned > 0: // it numbers nothing before it has met its receiver
		refused = &refusal{Reason: mq.SequenceError, Object: ch.name, Limit: int64(theirs.Assigned)}
	case p.confirmed < theirs.Confirmed || p.confirmed > theirs.Assigned:
		refused = &refusal{Reason: mq.SequenceError, Object: ch.name, Actual: int64(p.confirmed), Limit: int64(theirs.Confirmed)}
	}
	if refused != nil {
		if usesReset = theirs.Reset <= p.reset; usesReset && !resetHere {
			return nil, false, refused
		}
		p.confirmed = theirs.Confirmed
	}
	p.sender, p.run, p.reset = theirs.Sender, theirs.Run, max(p.reset, theirs.Reset)
	return &p, usesReset, nil
}

// transfer adds a message to the batch, and stores the batch if it is the last.
// Whatever is wrong before the last shows then, as a batch out of sequence.
func (m *machine) transfer(c *connection, cmd *commands.Transfer, last commands.Extent, answer *outgoing) *refusal {
	defer c.dropChunks()
	h, refused := m.useChannel(c, cmd.Handle, false)
	if refused != nil {
		return refused
	}
	in := h.intake
	if cmd.Number != in.next || len(in.staged) == commands.MaxBatch {
		in.staged = nil
	}
	r, refused := m.transferredRecord(c, cmd, last)
	if in.staged, in.next = append(in.staged, r), cmd.Number+1; refused != nil {
		in.staged = nil
	}
	if refused != nil || !cmd.Last {
		return refused
	}
	batch := in.staged
	in.staged = nil
	return m.receive(h, batch, cmd, answer)
}

func (m *machine) transferredRecord(c *connection, cmd *commands.Transfer, last commands.Extent) (record, *refusal) {
	msg := &cmd.Message
	if msg.Transmission == nil || msg.Transmission.Hops < 0 {
		return record{}, &refusal{Reason: mq.TransmissionHeaderError, Object: m.outcome.Object}
	}
	r, refused := m.newRecord(c, msg, cmd.Chunks, last, msg.DeadLetter)
	d := describe(msg)
	d.idPrefix, d.transmission = c.qmgr.idPrefix, *msg.Transmission
	r.flags, r.expires = r.flags|inTransit, m.expiresAfter(msg.Expiry)
	r.keepContext(d, msg)
	return r, refused
}

func (m *machine) receive(h *handle, batch []record, cmd *commands.Transfer, answer *outgoing) *refusal {
	ch, p := h.channel, h.channel.peer(h.intake.from)
	if ch.stopped {
		return &refusal{Reason: mq.ChannelNotAvailable, Cause: commands.CauseReceiver, Object: ch.name, Other: ch.qmgr.name}
	}
	if cmd.Number-uint64(len(batch)) != p.confirmed {
		return &refusal{Reason: mq.SequenceError, Cause: commands.CauseOutOfTurn, Object: ch.name, Actual: int64(p.confirmed)}
	}
	for i, attempt := 0, cmd.Attempt; i < len(batch); i, attempt = i+1, 0 {
		retryAfter, refused := time.Millisecond, &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseFanOut, Limit: maxPlanned}
		if len(m.plan) < maxPlanned {
			retryAfter, refused = m.planReceived(h, batch[i], attempt)
		}
		if refused != nil {
			m.abandon(0)
			answer.rare().moved.count, answer.rare().channel = i, &commands.ChannelState{Confirmed: p.confirmed, RetryAfter: retryAfter}
			return refused
		}
	}
	m.carryOut(h.conn, nil)
	p.confirmed, p.lastMessage = cmd.Number, m.wall
	p.messages, p.batches = p.messages+uint64(len(batch)), p.batches+1
	return nil
}

// planReceived plans one message's arrival, or its dead-lettering. A refusal
// comes with the time after which to try again, if that may help.
func (m *machine) planReceived(h *handle, r record, attempt int) (retryAfter time.Duration, refused *refusal) {
	ch, qm, header := h.channel, h.channel.qmgr, r.shared.Value().transmission
	to := address{header.Queue, header.QueueManager}
	p := parcel{
		record: r, size: r.size(), lifetime: m.lifetime(&r), isCopy: header.Streamed, hops: min(header.Hops, commands.MaxHops) + 1,
		event: EventReceived, channel: ch.name,
	}
	who, publishes := m.who(&pass{user: h.intake.user, trusted: h.intake.user == ""}), to.queue == "" && checkTopicString(r.shared.Value().topic) == nil
	if publishes {
		refused = qm.needOnTopic(who, attr.MayPublish, r.shared.Value().topic)
	} else {
		refused = m.needOnQueue(who, qm, attr.MayPut, to)
	}
	switch p.unbind(); {
	case refused != nil:
	case p.size > h.intake.maxMessageBytes:
		refused = &refusal{Reason: mq.MessageTooBigForChannel, Object: ch.name, Limit: int64(h.intake.maxMessageBytes), Actual: int64(p.size)}
	case p.size > qm.maxMessageBytes:
		refused = qm.checkSize(p.size)
	case publishes:
		p.foreign = true
		refused = m.planPublication(qm, r.shared.Value().topic, p)
	default:
		refused = m.planNamed(qm, to, p)
	}
	if refused == nil {
		return 0, nil
	}
	mayPass := []mq.Reason{mq.QueueFull, mq.PutInhibited, mq.ClusterPutInhibited, mq.PublicationFailure}
	if slices.Contains(mayPass, refused.Reason) && int64(attempt) < ch.get(attr.MessageRetries).Int {
		return time.Duration(max(ch.get(attr.MessageRetryInterval).Int, 1)) * time.Millisecond, refused
	}
	dead := &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseChannel, Object: ch.name}
	if ch.get(attr.UseDeadLetterQueue) == attr.Yes {
		if r.extras().deadLetter == nil {
			p.hops = 0 // once, or dead-letter queues that lead to each other would never end
		}
		if dead = nil; !qm.is(attr.DeadLetterQueue, "") {
			dead = qm.need(who, attr.MayPut, attr.QueueClass, qm.get(attr.DeadLetterQueue).Text)
		}
		if dead == nil {
			dead = m.planDeadLetter(qm, p, to, refused.Reason)
		}
		if dead == nil {
			return 0, nil
		}
	}
	return 0, because(refused, dead)
}
