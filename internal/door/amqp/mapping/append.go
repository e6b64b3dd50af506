package mapping

import (
	"math"
	"time"
	"unicode/utf8"

	"raftmq/internal/amqpid"
	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// Append appends m as a well-formed AMQP message, whatever m holds, for a
// client of the queue manager qmgr.
func Append(dst []byte, m *mq.Message, qmgr string) []byte {
	body := shapeOf(m)
	dst = codec.AppendComposite(dst, headerOf(m))
	dst = appendKept(dst, m, codec.DescDeliveryAnnotations, deliveryAnnotationsProperty)
	dst = appendAnnotations(dst, m, body)
	dst = appendFields(dst, m, qmgr)
	dst = appendApplicationProperties(dst, m)
	switch body {
	case textBody:
		dst = codec.AppendString(codec.AppendDescriptor(dst, codec.DescAMQPValue), m.Body)
	case binaryValueBody:
		dst = codec.AppendBinary(codec.AppendDescriptor(dst, codec.DescAMQPValue), m.Body)
	case dataBody:
		dst = codec.AppendBinary(codec.AppendDescriptor(dst, codec.DescData), m.Body)
	case encodedBody:
		dst = append(dst, m.Body...)
	}
	return appendKept(dst, m, codec.DescFooter, footerProperty)
}

// fromAMQP is false for a new message that only copies another's properties,
// such as a reply. Its kept sections are then not its own.
func fromAMQP(m *mq.Message) bool { return m.ApplOriginData == amqpid.Origin }

func flagged(m *mq.Message, name string) bool {
	return fromAMQP(m) && m.Properties[name] == mq.ValueOf(true)
}

func headerOf(m *mq.Message) *codec.Header {
	h := &codec.Header{
		Durable:       m.Persistence == mq.Persistent,
		FirstAcquirer: m.BackoutCount == 0 && flagged(m, firstAcquirerProperty),
		DeliveryCount: uint32(m.BackoutCount),
	}
	if m.Priority.IsSet() {
		h.Priority = codec.Some(uint8(m.Priority.Level()))
	}
	if sent, _ := m.Properties[priorityProperty].Any().(int64); fromAMQP(m) &&
		m.Priority.Level() == mq.MaxPriority && sent > mq.MaxPriority && sent <= math.MaxUint8 {
		h.Priority.Value = uint8(sent)
	}
	// Rounded up, since zero is for ever.
	if left := (m.Expiry + time.Millisecond - 1).Milliseconds(); left > 0 && left <= math.MaxUint32 {
		h.TTL = codec.Some(uint32(left))
	}
	return h
}

type shape uint8

const (
	dataBody shape = iota
	textBody
	binaryValueBody
	encodedBody
)

// shapeOf gives dataBody for a body that is not what its Format claims.
func shapeOf(m *mq.Message) shape {
	switch m.Format {
	case mq.FormatString:
		if utf8.Valid(m.Body) {
			return textBody
		}
	case FormatAMQP:
		if sections, err := codec.ParseMessage(m.Body); err == nil && len(sections.Body) == len(m.Body) {
			return encodedBody
		}
	default:
		if flagged(m, binaryValueProperty) {
			return binaryValueBody
		}
	}
	return dataBody
}

func appendKept(dst []byte, m *mq.Message, section codec.Descriptor, name string) []byte {
	if _, encoded := keptMap(m, name); encoded != nil && fromAMQP(m) {
		return append(codec.AppendDescriptor(dst, section), encoded...)
	}
	return dst
}
