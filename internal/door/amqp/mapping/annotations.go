package mapping

import (
	"slices"
	"strings"
	"time"

	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

const (
	destinationAnnotation  codec.Symbol = "x-opt-jms-dest"
	replyToAnnotation      codec.Symbol = "x-opt-jms-reply-to"
	messageTypeAnnotation  codec.Symbol = "x-opt-jms-msg-type"
	deliveryTimeAnnotation codec.Symbol = "x-opt-delivery-time"
	formatAnnotation       codec.Symbol = "x-opt-mq-format"
	identityAnnotation     codec.Symbol = "x-opt-mq-appl-identity-data"
	accountingAnnotation   codec.Symbol = "x-opt-mq-accounting-token"

	jmsBytesMessage int8 = 3
	jmsTextMessage  int8 = 5
)

// number is a field of the descriptor that AMQP has no place for. It crosses as
// an annotation, in both directions, unless it is zero or its default.
type number struct {
	key     codec.Symbol
	field   *int32
	initial int32
}

func numbersOf(m *mq.Message) [8]number {
	return [...]number{
		{"x-opt-mq-msg-type", (*int32)(&m.Type), int32(mq.Datagram)},
		{"x-opt-mq-report", &m.Report, 0},
		{"x-opt-mq-feedback", &m.Feedback, 0},
		{"x-opt-mq-encoding", &m.Encoding, 546},
		{"x-opt-mq-ccsid", &m.CodedCharSetID, 1208},
		{"x-opt-mq-offset", &m.Offset, 0},
		{"x-opt-mq-msg-flags", &m.MsgFlags, 0},
		{"x-opt-mq-original-length", &m.OriginalLength, -1},
	}
}

// takeAnnotations keeps all three kinds, and returns the message annotations.
func takeAnnotations(m *mq.Message, sections *codec.Message) (codec.Map, error) {
	keep := func(name string, encoded []byte) (codec.Map, error) {
		entries, err := decodeMap(encoded)
		if len(entries) > 0 {
			set(m, name, encoded)
		}
		return entries, err
	}
	if _, err := keep(deliveryAnnotationsProperty, sections.DeliveryAnnotations); err != nil {
		return nil, err
	}
	if _, err := keep(footerProperty, sections.Footer); err != nil {
		return nil, err
	}
	annotations, err := keep(messageAnnotationsProperty, sections.MessageAnnotations)
	if len(annotations) > 0 {
		takeDescriptor(m, annotations)
	}
	return annotations, err
}

func takeDescriptor(m *mq.Message, annotations codec.Map) {
	for _, n := range numbersOf(m) {
		if v, ok := integer(annotations.Get(n.key)); ok && v == int64(int32(v)) {
			*n.field = int32(v)
		}
	}
	// Only the body's own type may say that it is text or encoded.
	if format, _ := annotations.Get(formatAnnotation).(string); m.Format == "" && !isOwnFormat(format) {
		m.Format = format
	}
	m.ApplIdentityData, _ = annotations.Get(identityAnnotation).(string)
	token, _ := annotations.Get(accountingAnnotation).([]byte)
	copy(m.AccountingToken[:], token)
}

func isOwnFormat(format string) bool { return format == mq.FormatString || format == FormatAMQP }

// integer reads a number of any width, since few languages let a sender choose.
func integer(v codec.Value) (int64, bool) {
	value, _ := nearest(v)
	switch n := value.Any().(type) {
	case int8:
		return int64(n), true
	case int16:
		return int64(n), true
	case int32:
		return int64(n), true
	case int64:
		return n, true
	}
	return 0, false
}

func kindOf(annotation codec.Value) Kind {
	if n, ok := integer(annotation); ok && n >= 0 && n < int64(KindTemporaryTopic) {
		return Kind(n + 1)
	}
	return KindUnstated
}

func (k Kind) annotation() int8 { return int8(k - 1) }

func deliveryTime(annotations codec.Map) time.Time {
	if at, _ := integer(annotations.Get(deliveryTimeAnnotation)); at > 0 {
		return time.UnixMilli(at)
	}
	return time.Time{}
}

func appendAnnotations(dst []byte, m *mq.Message, body shape) []byte {
	var annotations codec.Map
	if fromAMQP(m) {
		annotations, _ = keptMap(m, messageAnnotationsProperty)
	} else {
		annotations = jmsAnnotations(m, body)
	}
	annotations = withBrokerFields(withDescriptor(annotations, m, body), m)
	if len(annotations) == 0 {
		return dst
	}
	return codec.AppendValue(codec.AppendDescriptor(dst, codec.DescMessageAnnotations), annotations)
}

func jmsAnnotations(m *mq.Message, body shape) (annotations codec.Map) {
	switch body {
	case textBody:
		annotations = with(annotations, messageTypeAnnotation, jmsTextMessage)
	case dataBody, binaryValueBody:
		annotations = with(annotations, messageTypeAnnotation, jmsBytesMessage)
	case encodedBody: // the client goes by the sections
	}
	if m.Topic != "" {
		annotations = with(annotations, destinationAnnotation, KindTopic.annotation())
	}
	if m.ReplyToQ != "" {
		annotations = with(annotations, replyToAnnotation, KindQueue.annotation())
	}
	return annotations
}

func withDescriptor(annotations codec.Map, m *mq.Message, body shape) codec.Map {
	for _, n := range numbersOf(m) {
		if *n.field == 0 || *n.field == n.initial {
			continue
		}
		if sent, _ := integer(annotations.Get(n.key)); sent != int64(*n.field) {
			annotations = with(annotations, n.key, *n.field)
		}
	}
	if m.Format != "" && body != textBody && body != encodedBody {
		annotations = with(annotations, formatAnnotation, validText(m.Format))
	}
	if m.ApplIdentityData != "" {
		annotations = with(annotations, identityAnnotation, validText(m.ApplIdentityData))
	}
	if m.AccountingToken != [32]byte{} && annotations.Get(accountingAnnotation) == nil {
		annotations = with(annotations, accountingAnnotation, m.AccountingToken[:])
	}
	return annotations
}

// withBrokerFields adds what only the queue manager sets, and drops a sender's claim to it.
func withBrokerFields(annotations codec.Map, m *mq.Message) codec.Map {
	annotations = slices.DeleteFunc(annotations, func(e codec.Entry) bool {
		key, _ := e.Key.(string)
		if symbol, ok := e.Key.(codec.Symbol); ok {
			key = string(symbol)
		}
		return key == "x-opt-mq-retained" || strings.HasPrefix(key, "x-opt-mq-dead-letter-")
	})
	if m.Retained {
		annotations = with(annotations, "x-opt-mq-retained", true)
	}
	if h := m.DeadLetter; h != nil {
		annotations = with(annotations, "x-opt-mq-dead-letter-reason", int32(h.Reason))
		annotations = with(annotations, "x-opt-mq-dead-letter-queue", validText(h.Queue))
		annotations = with(annotations, "x-opt-mq-dead-letter-qmgr", validText(h.QueueManager))
		annotations = with(annotations, "x-opt-mq-dead-letter-time", codec.Timestamp(h.Time.UnixMilli()))
	}
	return annotations
}

// with sets an annotation, in its place if it has one.
func with(annotations codec.Map, key codec.Symbol, value codec.Value) codec.Map {
	i := slices.IndexFunc(annotations, func(e codec.Entry) bool {
		return e.Key == codec.Value(key) || e.Key == codec.Value(string(key))
	})
	if i < 0 {
		return append(annotations, codec.Entry{Key: key, Value: value})
	}
	annotations[i].Value = value
	return annotations
}
