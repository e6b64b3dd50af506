package fsm

import (
	"cmp"
	"math"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// Sender is a sending channel that a mover has work for.
type Sender struct {
	QMgr, Channel string
	Started       bool // it should be running
	Pinged        bool // a PING CHANNEL waits for a Pinged command
	// Revision changes when a mover that is running should start afresh.
	Revision uint64
	// Gossip changes when a cluster channel may have new adverts to pass on.
	Gossip uint64

	Addresses            string // CONNAME
	CipherSpec, PeerName string // SSLCIPH, which is blank for plain text, and SSLPEER
	Obstacle             string // a setting that raftmq cannot honour; a channel that has one must not run
	Partner              string // for OpenReceiver
	Cluster              string // blank unless it is a cluster channel
	MaxMessageBytes      int
	BatchSize            int
	BatchBytes           int // a batch ends once it has this much; zero for no limit
	// RetryPause is the longest pause between attempts to reach the receiver, and
	// RetryFor how long to go on before the channel stops.
	RetryPause, RetryFor time.Duration
}

func (m *machine) Senders() (senders []Sender) {
	for _, qm := range m.qmgrs {
		for _, ch := range qm.channels.Values() {
			if started := ch.started && !ch.needless(); started || len(ch.pings) > 0 {
				sender := ch.describe()
				sender.Started = started
				senders = append(senders, sender)
			}
		}
	}
	return senders
}

// needless reports whether a cluster sender has nowhere to go: it is in no cluster,
// or its member is on this log, or has left. Only a defined sender, which has an
// address of its own, goes on to deliver what a member that has left is owed.
func (ch *channel) needless() bool {
	if ch.typ != attr.ClusterSender {
		return false
	}
	for _, member := range ch.qmgr.machine.members(ch.cluster()) {
		if member.channel.name == ch.name {
			return member.local != nil
		}
	}
	q, _ := ch.qmgr.queues.Get(ch.transmissionQueue())
	return ch.cluster() == "" || ch.automatic || ch.member != "" && (q == nil || q.depth() == 0)
}

// terms returns the definition that a sender goes by. For a cluster sender that
// is its member's CLUSRCVR, once it is known.
func (ch *channel) terms() object {
	if a, _ := ch.qmgr.machine.adverts.Get(advertKey(ch.cluster(), ch.member)); a != nil && a.Channel.Name == ch.name {
		return advertisedObject(a.Channel)
	}
	return ch.object
}

func (ch *channel) describe() Sender {
	terms := ch.terms()
	number := func(id attr.ID) int64 { return terms.get(id).Int }
	// An advert cannot weaken what the sender's own definition asks for.
	guard := func(id attr.ID) string { return cmp.Or(ch.get(id).Text, terms.get(id).Text) }
	retrySeconds := number(attr.ShortRetries)*number(attr.ShortRetryInterval) + number(attr.LongRetries)*number(attr.LongRetryInterval)
	sender := Sender{
		QMgr: ch.qmgr.name, Channel: ch.name, Pinged: len(ch.pings) > 0, Revision: ch.id + ch.revision,
		Addresses: terms.get(attr.ConnectionName).Text, Partner: cmp.Or(ch.member, ch.get(attr.TransmissionQueue).Text), Cluster: ch.cluster(),
		CipherSpec: guard(attr.CipherSpec), PeerName: guard(attr.PeerName), Obstacle: ch.obstacle(guard(attr.CipherSpec) != ""),
		MaxMessageBytes: int(number(attr.MaxMsgLength)), BatchSize: int(number(attr.BatchSize)), BatchBytes: int(number(attr.BatchLimit)) << 10,
		RetryPause: time.Duration(number(attr.ShortRetryInterval)) * time.Second,
		RetryFor:   time.Duration(min(retrySeconds, math.MaxInt64/int64(time.Second))) * time.Second,
	}
	if sender.Cluster != "" {
		sender.Gossip = ch.qmgr.machine.gossip
	}
	return sender
}

func (ch *channel) senderState() *commands.ChannelState {
	return &commands.ChannelState{
		Sender: ch.id, Run: ch.run, Confirmed: ch.confirmed, Assigned: ch.confirmed + uint64(len(ch.inFlight)), Reset: ch.reset,
	}
}

// openSender gives the channel, and its transmission queue, to a new mover.
func (m *machine) openSender(c *connection, seq uint64, cmd *commands.OpenSender) (*commands.ChannelState, *refusal) {
	m.outcome.Object = cmd.Channel
	ch, refused := find(&c.qmgr.channels, cmd.Channel)
	switch {
	case refused != nil:
		return nil, refused
	case !ch.started:
		return nil, &refusal{Reason: mq.ChannelNotAvailable, Object: ch.name}
	}
	m.closeChannelHandles(ch, func(*handle) bool { return true })
	q, refused := c.qmgr.findTransmissionQueue(ch.transmissionQueue())
	h := &handle{id: seq, conn: c, channel: ch}
	if refused == nil {
		h.route = localRoute(c.qmgr, q)
		h.options, refused = q.admitReader(mq.InputExclusive)
	}
	if refused != nil {
		m.stopChannel(ch, refused)
		return nil, refused
	}
	h.attach()
	if ch.run++; ch.status != commands.ChannelRetrying {
		ch.status = commands.ChannelStarting
	}
	return ch.senderState(), nil
}

// setOut numbers a message that a mover has been given. The channel holds it, not
// the mover's connection, so that it keeps its number if the mover dies.
func (ch *channel) setOut(p placed) {
	ch.inFlight = append(ch.inFlight, p)
	p.queue.inFlight++
}

func (m *machine) report(c *connection, cmd *commands.Report) (*commands.ChannelState, *refusal) {
	h, refused := m.useChannel(c, cmd.Handle, true)
	if refused != nil {
		return nil, refused
	}
	ch := h.channel
	if assigned := ch.senderState().Assigned; cmd.Arrived > assigned {
		return nil, &refusal{Reason: mq.SequenceError, Object: ch.name, Actual: int64(cmd.Arrived), Limit: int64(assigned)}
	}
	if cmd.Arrived > ch.confirmed {
		m.arrived(ch, c, int(cmd.Arrived-ch.confirmed))
		ch.batches += uint64(max(cmd.Batches, 0))
	}
	if cmd.Rewind {
		for _, seq := range sortedKeys(c.waiters) {
			if w := c.waiters[seq]; w.handle == h {
				m.dropWaiter(w)
			}
		}
		m.rewind(ch)
		ch.reset = 0
	}
	if attr.ValidName(cmd.Partner) {
		ch.partner = cmd.Partner
	}
	if ch.started {
		ch.status, ch.problem = min(cmd.Status, commands.ChannelStopped), problemOf(cmd.Problem)
		if ch.status == commands.ChannelStopped {
			m.stopChannel(ch, nil)
		}
	}
	return ch.senderState(), nil
}

func problemOf(p commands.Problem) *refusal {
	if p == (commands.Problem{}) {
		return nil
	}
	return &refusal{Reason: p.Reason, Cause: commands.CauseReported, Text: p.Text}
}

// arrived removes the first n messages in flight, for good.
func (m *machine) arrived(ch *channel, c *connection, n int) {
	for i := range n {
		p := &ch.inFlight[i]
		p.queue.inFlight--
		m.emit(EventSent, p.queue, &p.record, c).Channel = ch.name
		m.noteFall(p.queue)
	}
	ch.inFlight = dropFirst(ch.inFlight, n)
	ch.confirmed, ch.messages, ch.lastMessage = ch.confirmed+uint64(n), ch.messages+uint64(n), m.wall
}

// rewind returns what is in flight to its queue, and frees its numbers.
func (m *machine) rewind(ch *channel) {
	returned := ch.inFlight
	ch.inFlight = nil
	for i := range returned {
		p := &returned[i]
		p.queue.inFlight--
		m.emit(EventReleased, p.queue, &p.record, nil).Channel = ch.name
	}
	m.arriveAll(returned)
}

func (m *machine) pinged(c *connection, cmd *commands.Pinged) *refusal {
	m.outcome.Object = cmd.Channel
	ch, refused := find(&c.qmgr.channels, cmd.Channel)
	if refused == nil {
		m.answerPings(ch, problemOf(cmd.Problem))
	}
	return refused
}
