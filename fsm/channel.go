package fsm

import (
	"cmp"
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// channel is one end of a link between two queue managers.
type channel struct {
	channelState
	qmgr *qmgr

	// Derived: the sender's mover, or the receiver's for each peer.
	handles map[*handle]struct{}
}

// channelState is what a checkpoint holds of a channel.
type channelState struct {
	object
	stopped bool  // by STOP CHANNEL, or by a fault
	reset   int64 // the wall time of a RESET that has not been acted on

	// Of a sender.
	started   bool
	automatic bool   // made for a member of a cluster, not by DEFINE
	member    string // that a cluster sender leads to, once that is known
	revision  uint64
	run       uint64
	progress
	inFlight []placed // numbered from confirmed+1
	status   commands.ChannelStatus
	problem  *refusal
	pings    []ping

	// Of a receiver.
	peers []peer
}

// progress is how far one sender's messages have come.
type progress struct {
	partner           string // the queue manager at the other end
	confirmed         uint64 // the number of the last message that arrived
	messages, batches uint64
	lastMessage       int64 // wall time
}

// ping is a PING CHANNEL that waits for its answer.
type ping struct {
	conn commands.ConnID
	seq  uint64
}

func (o *object) sends() bool { return o.typ == attr.Sender || o.typ == attr.ClusterSender }

func (o *object) isTemplate() bool {
	return o.name == defaultObjects[o.typ] || o.name == autoChannels[o.typ]
}

// obstacle returns the setting, as KEYWORD(value), that keeps a channel from running
// because raftmq cannot honour it, or "".
func (ch *channel) obstacle(encrypted bool) string {
	for _, o := range []*object{&ch.object, &ch.qmgr.object} {
		for _, s := range o.settings {
			applies := o.typ != attr.QMgr || encrypted
			if s.ID == attr.ChannelDefinitionExit {
				applies = ch.cluster() != ""
			}
			if def := o.typ.Attr(s.ID); applies && def != nil && def.Obstructs(s.Value) {
				return def.Keyword + "(" + s.Value.Text + ")"
			}
		}
	}
	return ""
}

func (ch *channel) transmissionQueue() string {
	if ch.typ == attr.ClusterSender {
		return clusterTransmissionQueue(ch.name)
	}
	return ch.get(attr.TransmissionQueue).Text
}

func (qm *qmgr) addChannel(state channelState) *channel {
	ch := &channel{channelState: state, qmgr: qm}
	qm.channels.Set(ch.name, ch)
	return ch
}

func (m *machine) dropChannel(ch *channel) {
	m.closeChannelHandles(ch, func(*handle) bool { return true })
	m.rewind(ch)
	m.answerPings(ch, &refusal{Reason: mq.UnknownObjectName, Object: ch.name})
	ch.qmgr.channels.Delete(ch.name)
}

func (m *machine) closeChannelHandles(ch *channel, chosen func(*handle) bool) {
	for _, h := range sortedHandles(ch.handles) {
		if chosen(h) {
			m.closeHandle(h)
		}
	}
}

// useChannel returns a mover's handle on a sender, or on a receiver.
func (m *machine) useChannel(c *connection, id uint64, sending bool) (*handle, *refusal) {
	h := c.handles[id]
	if h == nil || h.channel == nil || h.channel.sends() != sending {
		return nil, &refusal{Reason: mq.HandleError, Cause: commands.CauseChannel}
	}
	m.outcome.Object = h.channel.name
	return h, nil
}

// channelFamily administers channels. It does not see the automatic ones.
type channelFamily struct{}

func (channelFamily) find(qm *qmgr, name string) (*object, *refusal) {
	ch, refused := find(&qm.channels, name)
	switch {
	case refused != nil:
		return nil, refused
	case ch.automatic:
		return nil, &refusal{Reason: mq.UnknownObjectName, Object: name}
	}
	return &ch.object, nil
}

func checkChannel(o *object) *refusal {
	var needed []attr.ID
	switch o.typ {
	case attr.Sender:
		needed = []attr.ID{attr.ConnectionName, attr.TransmissionQueue}
	case attr.ClusterSender, attr.ClusterReceiver:
		needed = []attr.ID{attr.ConnectionName}
	}
	if !attr.ValidName(o.name) || len(o.name) > attr.MaxChannelNameLength {
		return &refusal{Reason: mq.ObjectNameError, Object: o.name}
	}
	for _, id := range needed {
		if o.get(id).Text == "" && !o.isTemplate() {
			return &refusal{Reason: mq.AttributeValueError, Cause: commands.CauseRequired, Object: o.name, Other: o.typ.Attr(id).Keyword}
		}
	}
	return nil
}

func (channelFamily) create(m *machine, by actor, o object) (change, *refusal) {
	qm := by.qmgr
	automatic, _ := qm.channels.Get(o.name)
	switch {
	case automatic != nil && o.typ != attr.ClusterSender:
		return nil, &refusal{Reason: mq.ObjectWrongType, Object: o.name, Other: "CLUSSDR"}
	case qm.channels.Len() >= maxChannels:
		return nil, tooManyObjects(maxChannels)
	}
	return func() {
		if automatic != nil {
			o.id = automatic.id // by which its receiver knows it
			automatic.redefine(o)
			automatic.automatic = false
		} else if ch := qm.addChannel(channelState{object: o, started: o.typ == attr.ClusterSender}); ch.started {
			m.provideTransmissionQueue(ch)
		}
	}, checkChannel(&o)
}

func (channelFamily) redefine(_ *machine, by actor, next object, _ bool) (change, *refusal) {
	ch, _ := by.qmgr.channels.Get(next.name)
	return func() { ch.redefine(next) }, checkChannel(&next)
}

// redefine makes a running mover start afresh, if a setting changes.
func (ch *channel) redefine(next object) {
	if !slices.Equal(ch.settings, next.settings) {
		ch.revision++
	}
	if ch.cluster() != next.cluster() {
		ch.member = ""
	}
	ch.object = next
}

func (channelFamily) remove(m *machine, by actor, cmd *commands.Delete) (change, *refusal) {
	switch ch, _ := by.qmgr.channels.Get(cmd.Name); {
	case ch.member != "":
		// The member still needs a sender. Nobody can see that one's settings, so it keeps none.
		return func() {
			bare := ch.object
			bare.settings = automaticSettings(ch.cluster())
			ch.redefine(bare)
			ch.automatic = true
		}, nil
	case ch.started && ch.typ == attr.Sender:
		return nil, &refusal{Reason: mq.ChannelInUse, Object: ch.name}
	default:
		return func() { m.dropChannel(ch) }, ch.checkSettled()
	}
}

// checkSettled refuses to drop a sender whose receiver may already have its batch.
func (ch *channel) checkSettled() *refusal {
	if len(ch.inFlight) > 0 {
		return &refusal{Reason: mq.ChannelInUse, Cause: commands.CauseUncommitted, Object: ch.name, Actual: int64(len(ch.inFlight))}
	}
	return nil
}

// controlChannel is START, STOP, PING, RESET and RESOLVE.
func (m *machine) controlChannel(by actor, command commands.AdminCommand) (change, *refusal) {
	ch, refused := find(&by.qmgr.channels, command.Administered().Name)
	if refused != nil {
		return nil, refused
	}
	if typ := command.Administered().Type; typ != attr.AnyChannel && typ != ch.typ {
		return nil, &refusal{Reason: mq.ObjectWrongType, Object: ch.name, Other: ch.typ.View()}
	}
	m.effects.Reconfigured = true
	_, pings := command.(*commands.Ping)
	resolve, resolves := command.(*commands.Resolve)
	if ch.typ.NoEffect() && !pings && !resolves {
		return func() {}, nil
	}
	if ch.isTemplate() && ch.typ != attr.ServerConn || (pings || resolves) && !ch.sends() {
		return nil, &refusal{Reason: mq.ObjectWrongType, Cause: commands.CauseChannel, Object: ch.name}
	}
	switch command.(type) {
	case *commands.Start:
		return m.startChannel(ch)
	case *commands.Stop:
		return func() {
			if m.stopChannel(ch, nil); ch.typ == attr.ServerConn {
				why := refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseChannel, Object: ch.name}
				m.endConnections(why, func(c *connection) bool { return ch.serves(c) && c != by.conn })
			}
		}, nil
	case *commands.Reset:
		return func() { ch.reset, ch.revision = max(m.wall, 1), ch.revision+1 }, nil
	case *commands.Ping:
		if len(ch.pings) >= maxPings || command.Administered().Scope == "*" {
			return nil, &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseChannel, Object: ch.name, Limit: maxPings}
		}
		return func() { ch.pings, m.outcome.Status = append(ch.pings, ping{by.conn.id, by.conn.applied}), Waiting }, nil
	case *commands.Resolve:
		if ch.started {
			return nil, &refusal{Reason: mq.ChannelInUse, Object: ch.name}
		}
		return func() {
			if m.closeChannelHandles(ch, func(*handle) bool { return true }); resolve.Commit {
				m.arrived(ch, by.conn, len(ch.inFlight))
			}
			m.rewind(ch)
		}, nil
	}
	return nil, wrongCommand(attr.AnyChannel)
}

func (m *machine) startChannel(ch *channel) (change, *refusal) {
	var refused *refusal
	if ch.typ == attr.Sender {
		_, refused = ch.qmgr.findTransmissionQueue(ch.transmissionQueue())
	}
	return func() {
		if ch.typ == attr.ClusterSender {
			m.provideTransmissionQueue(ch)
		}
		if ch.sends() && (!ch.started || ch.status == commands.ChannelRetrying) {
			ch.started, ch.status, ch.problem = true, commands.ChannelStarting, nil
			ch.revision++
		}
		ch.stopped = false
	}, refused
}

// stopChannel lets no more messages set out. A sender's mover keeps its handle,
// to report on those that have.
func (m *machine) stopChannel(ch *channel, why *refusal) {
	ch.started, ch.stopped, ch.problem = false, true, cmp.Or(why, ch.problem)
	m.effects.Reconfigured = true
	for _, h := range sortedHandles(ch.handles) {
		m.endHandleWaits(h, refusal{Reason: mq.ChannelNotAvailable})
	}
}

func (m *machine) answerPings(ch *channel, why *refusal) {
	for _, p := range ch.pings {
		if c := m.connections[p.conn]; c != nil {
			m.send(c, outgoing{kind: commands.Answer, seq: p.seq, details: &details{refusal: why, command: commands.KindPing, typ: attr.AnyChannel}})
		}
	}
	ch.pings, m.effects.Reconfigured = nil, true
}
