package interop

import (
	"bytes"
	"crypto/rand"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"raftmq/mq"
)

func TestAMQPToTheGoClient(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	dial(t, 0, nil).send(queue, &amqp.Message{
		Header:     &amqp.MessageHeader{Durable: true, Priority: 7, TTL: time.Hour},
		Properties: &amqp.MessageProperties{CorrelationID: []byte("order 7"), ReplyTo: new("REPLIES")},
		ApplicationProperties: map[string]any{
			"bool": true, "int8": int8(-8), "int16": int16(-16), "int32": int32(-32), "int64": int64(-64),
			"float32": float32(0.5), "float64": 0.25, "string": "é", "bytes": []byte{0, 1}, "null": nil,
		},
		Value: "héllo",
	}, amqp.NewMessage([]byte{0, 255}))

	messages := stored(t, queue)
	full, bare := messages[0], messages[1]
	var correlID mq.ID
	copy(correlID[:], "order 7")
	equal(t, "the descriptor",
		[]any{string(full.Body), full.Format, full.Persistence, full.Priority.Level(), full.Expires.Sub(full.PutTime).Round(time.Minute), full.CorrelID, full.ReplyToQ},
		[]any{"héllo", mq.FormatString, mq.Persistent, 7, time.Hour, correlID, "REPLIES"})
	for name, want := range typedProperties {
		got, has := full.Properties[name]
		equal(t, "the property "+name, []any{got, has}, []any{want, true})
	}
	equal(t, "the descriptor of a message with only data",
		[]any{bare.Body, bare.Format, bare.Persistence, bare.Priority.Level(), bare.Expires.IsZero()},
		[]any{[]byte{0, 255}, "", mq.NotPersistent, 4, true})
}

var typedProperties = mq.Properties{
	"bool": mq.ValueOf(true), "int8": mq.ValueOf(int8(-8)), "int16": mq.ValueOf(int16(-16)), "int32": mq.ValueOf(int32(-32)),
	"int64": mq.ValueOf(int64(-64)), "float32": mq.ValueOf(float32(0.5)), "float64": mq.ValueOf(0.25),
	"string": mq.ValueOf("é"), "bytes": mq.ValueOf([]byte{0, 1}), "null": {},
}

func TestTheGoClientToAMQP(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	correlID := mq.ID{1, 2, 23: 24}
	msgID, err := admin.Put(patient(t), queue, &mq.Message{
		Body: []byte("héllo"), Format: mq.FormatString, Persistence: mq.Persistent, Priority: mq.PriorityOf(7),
		Expiry: time.Hour, CorrelID: correlID, ReplyToQ: "REPLIES", Properties: typedProperties,
	})
	ok(t, err)
	_, err = admin.Put(patient(t), queue, &mq.Message{Body: []byte{0, 255}})
	ok(t, err)
	putTime := stored(t, queue)[0].PutTime

	input := dial(t, 1, nil).receiver(queue, nil)
	full, bare := take(t, input), take(t, input)
	equal(t, "the body", full.Value, "héllo")
	equal(t, "the header", []any{full.Header.Durable, full.Header.Priority, full.Header.TTL.Round(time.Hour)}, []any{true, uint8(7), time.Hour})
	equal(t, "the properties",
		[]any{full.Properties.MessageID, full.Properties.CorrelationID, *full.Properties.ReplyTo, full.Properties.CreationTime.UnixMilli()},
		[]any{"ID:" + msgID.String(), "ID:" + correlID.String(), "REPLIES", putTime.UnixMilli()})
	want := map[string]any{}
	for name, value := range typedProperties {
		want[name] = value.Any()
	}
	equal(t, "the application properties", full.ApplicationProperties, want)
	equal(t, "the data", bare.Data, [][]byte{{0, 255}})
}

func TestAMQPToAMQPKeepsEverySection(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]amqp.Message{
		"text":      {Value: "héllo"},
		"data":      {Data: [][]byte{{0, 1}}},
		"much data": {Data: [][]byte{{0, 1}, {2}}},
		"binary":    {Value: []byte{0, 1}},
		"map":       {Value: map[string]any{"list": []any{uint8(1), "two"}}},
		"sequences": {Sequence: [][]any{{int32(1), "two"}, {true}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			queue := newQueue(t, "")
			sent := body
			sent.Header = &amqp.MessageHeader{Durable: true, Priority: 8}
			sent.Annotations = amqp.Annotations{"x-opt-route": []any{"a", int64(2)}}
			sent.Properties = &amqp.MessageProperties{
				MessageID: amqp.UUID{1, 15: 16}, UserID: []byte("ann"), To: &queue, Subject: new("subject"),
				ReplyTo: new("topic://a name that/no queue can have"), CorrelationID: "an id of more than twenty-four bytes",
				ContentType: new("text/plain"), ContentEncoding: new("identity"),
				AbsoluteExpiryTime: new(time.UnixMilli(4102444800000)), CreationTime: new(time.UnixMilli(1700000000000)),
				GroupID: new("group"), GroupSequence: new(uint32(3)), ReplyToGroupID: new("other group"),
			}
			sent.ApplicationProperties = map[string]any{
				"uint8": uint8(8), "uint64": uint64(1 << 63), "uuid": amqp.UUID{2}, "time": time.UnixMilli(1234), "int32": int32(-1), "a name": "x",
			}
			sent.Footer = amqp.Annotations{"x-opt-digest": []byte{9}}
			dial(t, 0, nil).send(queue, &sent)

			got := take(t, dial(t, 2, nil).receiver(queue, nil))
			// What was sent is compared as go-amqp decodes it.
			encoded, err := sent.MarshalBinary()
			ok(t, err)
			var want amqp.Message
			ok(t, want.UnmarshalBinary(encoded))
			sections := func(m *amqp.Message) []any {
				return []any{m.Header.Durable, m.Header.Priority, m.Annotations, *m.Properties, m.ApplicationProperties, m.Data, m.Value, m.Sequence, m.Footer}
			}
			equal(t, "the sections", sections(got), sections(&want))
		})
	}
}

func TestAMQPMessageOfManyFrames(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	body := make([]byte, 3<<20)
	rand.Read(body)
	output := dial(t, 0, nil).sender(queue)
	ok(t, output.Send(patient(t), amqp.NewMessage(body), nil))
	refused(t, output.Send(patient(t), amqp.NewMessage(make([]byte, 4<<20+1)), nil), amqp.ErrCondMessageSizeExceeded)

	messages := stored(t, queue)
	equal(t, "whether it alone is stored, whole", len(messages) == 1 && bytes.Equal(messages[0].Body, body), true)
	got := take(t, dial(t, 1, &amqp.ConnOptions{MaxFrameSize: 4096}).receiver(queue, nil))
	equal(t, "whether it is delivered whole", bytes.Equal(got.GetData(), body), true)
}
