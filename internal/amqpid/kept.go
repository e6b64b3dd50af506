package amqpid

import (
	"maps"
	"unicode/utf8"

	"raftmq/mq"
)

// Origin is the ApplOriginData of a message that was sent over AMQP. Unlike a
// property, it takes no memory for each message.
const Origin = "AMQP"

// The properties that keep what an AMQP sender wrote, for selectors too.
const (
	MessageIDProperty     = "amqp.message-id"
	CorrelationIDProperty = "amqp.correlation-id"
	GroupIDProperty       = "amqp.group-id"
	CreationTimeProperty  = "amqp.creation-time"
	ExpiryTimeProperty    = "amqp.absolute-expiry-time"
)

func kept(m *mq.Message, name string) (string, bool) {
	text, ok := m.Properties[name].Any().(string)
	return text, ok && utf8.ValidString(text)
}

// MessageID returns the message-id that m was sent with.
func MessageID(m *mq.Message) (string, bool) {
	text, ok := kept(m, MessageIDProperty)
	return text, ok && m.ApplOriginData == Origin
}

// CorrelationID returns the correlation-id that m was sent with, unless an
// application has changed CorrelID since. A publication's CorrelID is its
// subscription's, which is no such change.
func CorrelationID(m *mq.Message) (string, bool) {
	text, ok := kept(m, CorrelationIDProperty)
	return text, ok && (m.Topic != "" && m.ApplOriginData == Origin || Fold(text) == m.CorrelID)
}

// GroupID returns the group-id that m was sent with, unless an application has
// changed GroupID since.
func GroupID(m *mq.Message) (string, bool) {
	text, ok := kept(m, GroupIDProperty)
	return text, ok && Fold(Format(text)) == m.GroupID
}

// CreationTime returns the creation-time that m was sent with, in milliseconds.
func CreationTime(m *mq.Message) (int64, bool) { return keptTime(m, CreationTimeProperty) }

// ExpiryTime returns the absolute-expiry-time that m was sent with, likewise.
func ExpiryTime(m *mq.Message) (int64, bool) { return keptTime(m, ExpiryTimeProperty) }

func keptTime(m *mq.Message, name string) (int64, bool) {
	at, ok := m.Properties[name].Any().(int64)
	return at, ok && m.ApplOriginData == Origin
}

// ForReply returns a reply's properties. If 24 bytes cannot give an AMQP
// requester its id back, they are a copy with that id added.
func ForReply(request *mq.Message, properties mq.Properties) mq.Properties {
	text, ok := MessageID(request)
	if !ok {
		text, ok = CorrelationID(request)
	}
	if !ok || Fold(text) != request.MsgID || Unfold(request.MsgID) == text {
		return properties
	}
	with := make(mq.Properties, len(properties)+1)
	maps.Copy(with, properties)
	with[CorrelationIDProperty] = mq.ValueOf(text)
	return with
}
