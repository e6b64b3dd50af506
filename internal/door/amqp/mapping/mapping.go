// Package mapping turns AMQP messages into mq.Message and back.
//
// What the descriptor has a place for goes there. The rest is kept in reserved
// properties, so that an AMQP receiver gets what the sender wrote. A client of
// another door can set those properties too, so they are checked on the way
// out, and one that is malformed is left out.
package mapping

import (
	"strings"

	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// FormatAMQP is the Format of a body that is still AMQP's encoded sections.
const FormatAMQP = "MQAMQP"

// The reserved properties, besides those of package amqpid.
const (
	reservedPrefix = "amqp."

	subjectProperty       = "JMSType"
	priorityProperty      = "amqp.priority" // when over mq.MaxPriority
	firstAcquirerProperty = "amqp.first-acquirer"
	binaryValueProperty   = "amqp.binary-value" // the body was a value, not a data section

	// These hold encoded AMQP.
	otherFieldsProperty         = "amqp.properties"
	otherPropertiesProperty     = "amqp.application-properties"
	deliveryAnnotationsProperty = "amqp.delivery-annotations"
	messageAnnotationsProperty  = "amqp.message-annotations"
	footerProperty              = "amqp.footer"
)

const defaultPriority = 4

func isReserved(name string) bool {
	return name == subjectProperty || strings.HasPrefix(name, reservedPrefix)
}

func set[T mq.Scalar](m *mq.Message, name string, value T) { setValue(m, name, mq.ValueOf(value)) }

func setValue(m *mq.Message, name string, value mq.Value) {
	if m.Properties == nil {
		m.Properties = mq.Properties{}
	}
	m.Properties[name] = value
}

// keptMap returns a reserved property that holds exactly one encoded map.
func keptMap(m *mq.Message, name string) (entries codec.Map, encoded []byte) {
	encoded, _ = m.Properties[name].Any().([]byte)
	if len(encoded) == 0 {
		return nil, nil
	}
	value, rest, err := codec.DecodeValue(encoded)
	entries, ok := value.(codec.Map)
	if err != nil || !ok || len(rest) > 0 {
		return nil, nil
	}
	return entries, encoded
}

// decodeMap reads a section that codec.ParseMessage left encoded.
func decodeMap(encoded []byte) (codec.Map, error) {
	if encoded == nil {
		return nil, nil
	}
	value, _, err := codec.DecodeValue(encoded)
	entries, _ := value.(codec.Map) // or null
	return entries, err
}

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
