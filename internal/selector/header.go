package selector

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"raftmq/internal/amqpid"
	"raftmq/mq"
)

// descriptorPrefix begins the names of the message descriptor's fields.
const descriptorPrefix = "Root.MQMD."

type header struct {
	class class
	read  evaluator
}

// headers are the names that are not properties. Times are in UTC, so that a
// node's zone changes nothing.
var headers = map[string]header{
	"JMSPriority":       numberHeader(func(m *mq.Message) int { return m.Priority.Level() }),
	"JMSMessageID":      optionalID(func(m *mq.Message) mq.ID { return m.MsgID }, amqpid.MessageID),
	"JMSCorrelationID":  optionalID(func(m *mq.Message) mq.ID { return m.CorrelID }, amqpid.CorrelationID),
	"JMSTimestamp":      numberHeader(timestamp),
	"JMSExpiration":     {numberClass, expiration},
	"JMSDeliveryMode":   stringHeader(byPersistence("PERSISTENT", "NON_PERSISTENT")),
	"JMSXDeliveryCount": numberHeader(func(m *mq.Message) int { return m.BackoutCount + 1 }),
	"JMSXUserID":        optionalString(func(m *mq.Message) string { return m.UserIdentifier }),
	"JMSXAppID":         optionalString(func(m *mq.Message) string { return m.PutApplName }),
	"JMSXGroupID":       optionalID(func(m *mq.Message) mq.ID { return m.GroupID }, amqpid.GroupID),
	"JMSXGroupSeq":      numberHeader(sequenceNumber),
	"MQTopicString":     optionalString(func(m *mq.Message) string { return m.Topic }),

	"Root.MQMD.AccountingToken":  {bytesClass, func(m *mq.Message) value { return bytesOf(string(m.AccountingToken[:])) }},
	"Root.MQMD.ApplIdentityData": stringHeader(func(m *mq.Message) string { return m.ApplIdentityData }),
	"Root.MQMD.ApplOriginData":   stringHeader(func(m *mq.Message) string { return m.ApplOriginData }),
	"Root.MQMD.BackoutCount":     numberHeader(func(m *mq.Message) int { return m.BackoutCount }),
	"Root.MQMD.CodedCharSetId":   numberHeader(func(m *mq.Message) int32 { return cmp.Or(m.CodedCharSetID, 1208) }),
	"Root.MQMD.CorrelId":         {idClass, func(m *mq.Message) value { return idOf(m.CorrelID) }},
	"Root.MQMD.Encoding":         numberHeader(func(m *mq.Message) int32 { return cmp.Or(m.Encoding, 546) }),
	"Root.MQMD.Feedback":         numberHeader(func(m *mq.Message) int32 { return m.Feedback }),
	"Root.MQMD.Format":           stringHeader(func(m *mq.Message) string { return m.Format }),
	"Root.MQMD.GroupId":          {idClass, func(m *mq.Message) value { return idOf(m.GroupID) }},
	"Root.MQMD.MsgFlags":         numberHeader(func(m *mq.Message) int32 { return m.MsgFlags }),
	"Root.MQMD.MsgId":            {idClass, func(m *mq.Message) value { return idOf(m.MsgID) }},
	"Root.MQMD.MsgSeqNumber":     numberHeader(sequenceNumber),
	"Root.MQMD.MsgType":          numberHeader(func(m *mq.Message) mq.MessageType { return cmp.Or(m.Type, mq.Datagram) }),
	"Root.MQMD.Offset":           numberHeader(func(m *mq.Message) int32 { return m.Offset }),
	"Root.MQMD.OriginalLength":   numberHeader(func(m *mq.Message) int32 { return cmp.Or(m.OriginalLength, -1) }),
	"Root.MQMD.Persistence":      numberHeader(byPersistence(1, 0)),
	"Root.MQMD.Priority":         numberHeader(func(m *mq.Message) int { return m.Priority.Level() }),
	"Root.MQMD.PutApplName":      stringHeader(func(m *mq.Message) string { return m.PutApplName }),
	"Root.MQMD.PutApplType":      numberHeader(func(m *mq.Message) int32 { return m.PutApplType }),
	"Root.MQMD.PutDate":          stringHeader(func(m *mq.Message) string { return m.PutTime.UTC().Format("20060102") }),
	"Root.MQMD.PutTime":          stringHeader(putTime),
	"Root.MQMD.ReplyToQ":         stringHeader(func(m *mq.Message) string { return m.ReplyToQ }),
	"Root.MQMD.ReplyToQMgr":      stringHeader(func(m *mq.Message) string { return m.ReplyToQMgr }),
	"Root.MQMD.Report":           numberHeader(func(m *mq.Message) int32 { return m.Report }),
	"Root.MQMD.UserIdentifier":   stringHeader(func(m *mq.Message) string { return m.UserIdentifier }),
}

// unselectable names would otherwise be taken for properties, and silently
// match nothing. Each has what to expect instead.
var unselectable = map[string]string{
	"Root.MQMD.Expiry": "a field that does not change while the message waits",
	"JMSDestination":   "a field that can be selected, such as MQTopicString",
	"JMSRedelivered":   "a field that can be selected, such as JMSXDeliveryCount",
	"JMSReplyTo":       "a field that can be selected, such as Root.MQMD.ReplyToQ",
}

// resolve finds what a name stands for. What it expected is blank if the name
// is good.
func resolve(name string) (_ header, expected string) {
	if h, ok := headers[name]; ok {
		return h, ""
	}
	expected = unselectable[name]
	if expected == "" && strings.HasPrefix(name, descriptorPrefix) {
		expected = "a field of the message descriptor, such as Root.MQMD.Priority"
	}
	return header{anyClass, property(name)}, expected
}

func numberHeader[T ~int | ~int32 | ~int64](read func(*mq.Message) T) header {
	return header{numberClass, func(m *mq.Message) value { return exactOf(int64(read(m))) }}
}

func stringHeader(read func(*mq.Message) string) header {
	return header{stringClass, func(m *mq.Message) value { return stringOf(read(m)) }}
}

func optionalString(read func(*mq.Message) string) header {
	return header{stringClass, func(m *mq.Message) value {
		if s := read(m); s != "" {
			return stringOf(s)
		}
		return null
	}}
}

// optionalID also answers to the id that an AMQP sender gave.
func optionalID(read func(*mq.Message) mq.ID, sent func(*mq.Message) (string, bool)) header {
	return header{idClass, func(m *mq.Message) value {
		if alias, ok := sent(m); ok {
			return aliasedID(read(m), alias)
		}
		if id := read(m); !id.IsZero() {
			return idOf(id)
		}
		return null
	}}
}

func byPersistence[T int | string](persistent, otherwise T) func(*mq.Message) T {
	return func(m *mq.Message) T {
		if m.Persistence == mq.Persistent {
			return persistent
		}
		return otherwise
	}
}

func timestamp(m *mq.Message) int64 {
	if created, ok := amqpid.CreationTime(m); ok {
		return created
	}
	return m.PutTime.UnixMilli()
}

// expiration is only what an AMQP sender stated. The broker's own expiry is on
// the state clock, so its time of day can change while a message waits.
func expiration(m *mq.Message) value {
	if at, ok := amqpid.ExpiryTime(m); ok {
		return exactOf(at)
	}
	return null
}

func sequenceNumber(m *mq.Message) int32 { return cmp.Or(m.MsgSeqNumber, 1) }

// putTime is IBM's HHMMSSTH, which ends in hundredths of a second.
func putTime(m *mq.Message) string {
	at := m.PutTime.UTC()
	return fmt.Sprintf("%s%02d", at.Format("150405"), at.Nanosecond()/int(10*time.Millisecond))
}
