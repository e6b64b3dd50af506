package fsm

import (
	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// outgoing is a reply that is kept until the client confirms it, so that a
// client on a new socket can be sent it again.
type outgoing struct {
	kind    commands.ReplyKind
	seq     uint64
	msgID   mq.ID  // of a put
	message record // zero when the reply carries none
	details *details
}

// details is what the usual replies, to a put or with a message, do without.
type details struct {
	refusal   *refusal
	name      string
	pattern   string
	command   commands.Kind
	typ       attr.Type
	note      string   // the parser's, from the log
	remark    *refusal // a cause with no reason, whose sentence replaces the note
	dynamic   commands.Dynamic
	duplicate bool
	moved     moved
	channel   *commands.ChannelState
	script    *commands.ScriptResult
}

func (o *outgoing) rare() *details {
	if o.details == nil {
		o.details = new(details)
	}
	return o.details
}

func (o *outgoing) hasMessage() bool { return o.message.at != 0 }

// send adds a reply to the outbox, and returns its number.
func (m *machine) send(c *connection, o outgoing) uint64 {
	c.outbox = append(c.outbox, o)
	number := c.confirmed + uint64(len(c.outbox))
	m.transmit(c, number, &o)
	return number
}

func (m *machine) transmit(c *connection, number uint64, o *outgoing) {
	if !m.answer {
		return
	}
	reply := commands.Reply{Kind: o.kind, Number: number, Seq: o.seq, MsgID: o.msgID}
	if o.hasMessage() {
		reply.Messages = []commands.Stored{m.unpack(&o.message)}
	}
	if d := o.details; d != nil {
		reply.Refusal, reply.Name, reply.Command, reply.Type, reply.Note = d.refusal, d.name, d.command, d.typ, d.note
		reply.Dynamic, reply.Duplicate, reply.Pattern = d.dynamic, d.duplicate, d.pattern
		reply.Channel, reply.Script = d.channel, d.script
		reply.Count, reply.More, reply.Cursor, reply.Horizon = d.moved.count, d.moved.more, d.moved.cursor, d.moved.horizon
		if d.remark != nil {
			reply.Note = d.remark.Sentence()
		}
	}
	m.tell(c, reply)
}

// tell sends a reply without keeping it.
func (m *machine) tell(c *connection, reply commands.Reply) {
	if m.answer {
		reply.Conn, reply.Applied = c.id, c.applied
		m.effects.Replies = append(m.effects.Replies, reply)
	}
}

// confirm drops the replies up to that number. That completes the plain gets
// among them.
func (m *machine) confirm(c *connection, upTo uint64) {
	if upTo <= c.confirmed {
		return
	}
	n := int(min(upTo-c.confirmed, uint64(len(c.outbox))))
	for i := range n {
		if o := &c.outbox[i]; o.kind == commands.Answer && o.hasMessage() {
			if h, ok := c.release(c.confirmed + 1 + uint64(i)); ok {
				m.consumed(c, h.placed)
			}
		}
	}
	c.confirmed += uint64(n)
	c.outbox = dropFirst(c.outbox, n)
}

// boundOutbox ends a connection whose client goes on sending but never confirms.
func (m *machine) boundOutbox(c *connection) {
	if len(c.outbox) > maxOutbox {
		m.disconnect(c, 0, &refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseOutboxFull, Limit: maxOutbox})
	}
}
