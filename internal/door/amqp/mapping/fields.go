package mapping

import (
	"cmp"
	"math"

	"raftmq/internal/amqpid"
	"raftmq/internal/attr"
	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// takeFields maps the properties section. It clears each field of p that it
// finds a place for, and keeps the rest encoded.
func takeFields(m *mq.Message, p codec.Properties, replyKind Kind) {
	takeReplyTo(m, &p, replyKind)
	takeIDs(m, &p)
	if p.Subject.Set {
		set(m, subjectProperty, p.Subject.Value)
		p.Subject.Set = false
	}
	if p.CreationTime.Set {
		set(m, amqpid.CreationTimeProperty, int64(p.CreationTime.Value))
		p.CreationTime.Set = false
	}
	if p.AbsoluteExpiryTime.Set {
		set(m, amqpid.ExpiryTimeProperty, int64(p.AbsoluteExpiryTime.Value))
		p.AbsoluteExpiryTime.Set = false
	}
	if p.GroupID.Set {
		m.GroupID = amqpid.Fold(amqpid.Format(p.GroupID.Value))
		set(m, amqpid.GroupIDProperty, p.GroupID.Value)
		p.GroupID.Set = false
	}
	if n := p.GroupSequence.Value; n <= math.MaxInt32 {
		m.MsgSeqNumber = int32(n)
		// The descriptor cannot tell 0 or 1 from none.
		p.GroupSequence.Set = p.GroupSequence.Set && n <= 1
	}
	if other := appendUnlessEmpty(nil, &p); len(other) > 0 {
		set(m, otherFieldsProperty, other)
	}
}

// takeReplyTo leaves ReplyToQ blank for a topic, or a name that no queue can have.
func takeReplyTo(m *mq.Message, p *codec.Properties, kind Kind) {
	to := ParseAddress(p.ReplyTo, kind.IsTopic())
	if to.IsTopic || to.Name == "" || max(len(to.Name), len(to.QueueManager)) > attr.MaxNameLength {
		return
	}
	m.ReplyToQ, m.ReplyToQMgr = to.Name, to.QueueManager
	if to.Name == p.ReplyTo {
		p.ReplyTo = ""
	}
}

// replyTo returns the address as it was sent, if from here that still leads to
// the descriptor's queue.
func replyTo(m *mq.Message, sent, here string) string {
	was, qmgr := ParseAddress(sent, false), cmp.Or(m.ReplyToQMgr, here)
	switch {
	case m.ReplyToQ == "" || was.Name == m.ReplyToQ && cmp.Or(was.QueueManager, here) == qmgr:
		return sent
	case qmgr == here:
		return validText(m.ReplyToQ)
	default:
		return validText(m.ReplyToQ + "@" + qmgr)
	}
}

// takeIDs leaves MsgID to the queue manager, which makes it unique, except in a
// request. A native server answers with the request's MsgID, so that has to
// stand for the id that the requester will look for.
func takeIDs(m *mq.Message, p *codec.Properties) {
	if p.CorrelationID != nil {
		text := idText(p.CorrelationID)
		set(m, amqpid.CorrelationIDProperty, text)
		m.CorrelID = amqpid.Fold(text)
		if m.ReplyToQ != "" {
			m.MsgID = m.CorrelID
		}
	}
	if p.MessageID != nil {
		text := idText(p.MessageID)
		set(m, amqpid.MessageIDProperty, text)
		if m.ReplyToQ != "" {
			m.MsgID = amqpid.Fold(text)
		}
	}
	p.MessageID, p.CorrelationID = nil, nil
}

func idText(id codec.Value) string {
	if uuid, ok := id.(codec.UUID); ok {
		id = [16]byte(uuid)
	}
	return amqpid.Format(id)
}

func idValue(text string) codec.Value {
	id := amqpid.Parse(text)
	if uuid, ok := id.([16]byte); ok {
		return codec.UUID(uuid)
	}
	return id
}

var emptyFieldsBytes = len(codec.AppendComposite(nil, &codec.Properties{}))

func appendUnlessEmpty(dst []byte, p *codec.Properties) []byte {
	if out := codec.AppendComposite(dst, p); len(out)-len(dst) > emptyFieldsBytes {
		return out
	}
	return dst
}

func appendFields(dst []byte, m *mq.Message, qmgr string) []byte {
	var p codec.Properties
	if fromAMQP(m) {
		p = sentFields(m)
	} else {
		p = nativeFields(m)
	}
	if text, ok := amqpid.CorrelationID(m); ok {
		p.CorrelationID = idValue(text)
	} else if !m.CorrelID.IsZero() && (m.Topic == "" || !fromAMQP(m)) {
		p.CorrelationID = idValue(amqpid.Unfold(m.CorrelID))
	}
	if subject, ok := m.Properties[subjectProperty].Any().(string); ok {
		p.Subject = codec.Some(validText(subject))
	}
	p.ReplyTo = replyTo(m, p.ReplyTo, qmgr)
	if group, ok := amqpid.GroupID(m); ok {
		p.GroupID = codec.Some(group)
	} else if !m.GroupID.IsZero() {
		p.GroupID = codec.Some(amqpid.Unfold(m.GroupID))
	}
	if m.MsgSeqNumber > 1 {
		p.GroupSequence = codec.Some(uint32(m.MsgSeqNumber))
	}
	return appendUnlessEmpty(dst, &p)
}

// sentFields adds nothing that the sender left out.
func sentFields(m *mq.Message) (p codec.Properties) {
	if other, ok := m.Properties[otherFieldsProperty].Any().([]byte); ok {
		if sections, err := codec.ParseMessage(other); err == nil && sections.Properties != nil {
			p = *sections.Properties
		}
	}
	if text, ok := amqpid.MessageID(m); ok {
		p.MessageID = idValue(text)
	}
	if at, ok := amqpid.CreationTime(m); ok {
		p.CreationTime = codec.Some(codec.Timestamp(at))
	}
	if at, ok := amqpid.ExpiryTime(m); ok {
		p.AbsoluteExpiryTime = codec.Some(codec.Timestamp(at))
	}
	return p
}

// nativeFields gives ids as strings, which every client can send back as they
// came. rhea would return a binary as a UUID.
func nativeFields(m *mq.Message) codec.Properties {
	p := codec.Properties{To: validText(m.Topic)}
	if !m.MsgID.IsZero() {
		p.MessageID = idValue(amqpid.Unfold(m.MsgID))
	}
	if m.Type == mq.Request {
		// Some servers answer with the message-id, and others with the correlation-id.
		p.CorrelationID = p.MessageID
	}
	if m.UserIdentifier != "" {
		p.UserID = []byte(m.UserIdentifier)
	}
	if !m.PutTime.IsZero() {
		p.CreationTime = codec.Some(codec.Timestamp(m.PutTime.UnixMilli()))
	}
	if !m.Expires.IsZero() {
		p.AbsoluteExpiryTime = codec.Some(codec.Timestamp(m.Expires.UnixMilli()))
	}
	if !m.GroupID.IsZero() {
		p.GroupSequence = codec.Some(uint32(1))
	}
	return p
}
