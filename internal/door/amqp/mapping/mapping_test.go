package mapping

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"raftmq/internal/amqpid"
	"raftmq/internal/door/amqp/codec"
	"raftmq/internal/selector"
	"raftmq/mq"
)

const here = "QM1"

// These were encoded by Python Proton 0.37.
const (
	protonText  = "0053704500537345005377a1026869"
	protonBytes = "0053704500537345005377a0026869"
	protonEmpty = "0053704500537345"
	protonFull  = "005370c00903415007700000ea60005372d10000001600000002a30e782d6f70742d6a6d732d646573745101" +
		"005373c02b0c530740a10151a10173a101529800000000000000000000000000000005a303612f62404040a101675203" +
		"005374d10000001500000004a1016e5205a10174830000000000000009" + protonMap
	protonMap = "005377d10000005d00000002a1016bd000000051000000055501f00000000d00000002710000000100000002f00000000e00000001" +
		"00a30164b10000000161f00000001700000002d0000000040000000000000006000000015501f00000000500000000b3"
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(s)
	if err != nil {
		panic(err)
	}
	return b
}

func section(d codec.Descriptor, v codec.Value) codec.Value {
	return codec.Described{Descriptor: d, Value: v}
}

func encode(sections ...codec.Value) (payload []byte) {
	for _, s := range sections {
		payload = codec.AppendValue(payload, s)
	}
	return payload
}

func pairs(items ...codec.Value) (m codec.Map) {
	for i := 0; i < len(items); i += 2 {
		m = append(m, codec.Entry{Key: items[i], Value: items[i+1]})
	}
	return m
}

// queued adds what the queue manager adds.
func queued(m *mq.Message) *mq.Message {
	m.MsgID, m.Type = cmp.Or(m.MsgID, mq.ID{0xfe, 1}), cmp.Or(m.Type, mq.Datagram)
	m.ReplyToQMgr, m.UserIdentifier, m.PutTime = cmp.Or(m.ReplyToQMgr, here), "app", time.UnixMilli(5000)
	m.Encoding, m.CodedCharSetID = cmp.Or(m.Encoding, 546), cmp.Or(m.CodedCharSetID, 1208)
	m.MsgSeqNumber, m.OriginalLength = cmp.Or(m.MsgSeqNumber, 1), cmp.Or(m.OriginalLength, -1)
	return m
}

func decoded(t *testing.T, payload []byte) *mq.Message {
	t.Helper()
	m, _, err := Decode(payload)
	if err != nil {
		t.Fatalf("%x: %v", payload, err)
	}
	return m
}

func delivered(t *testing.T, m *mq.Message) codec.Message {
	t.Helper()
	sections, err := codec.ParseMessage(Append(nil, m, here))
	if err != nil {
		t.Fatal(err)
	}
	sections.Properties = cmp.Or(sections.Properties, &codec.Properties{})
	return sections
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func selects(t *testing.T, text string, m *mq.Message) bool {
	t.Helper()
	s, err := selector.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s.Matches(m)
}

func TestBodies(t *testing.T) {
	for _, c := range []struct {
		payload, format, body string
		properties            int
	}{
		{protonText, mq.FormatString, "6869", 0},
		{"005375a0026869", "", "6869", 0},
		{protonBytes, "", "6869", 1},
		{protonEmpty, FormatAMQP, "", 0},
		{protonMap, FormatAMQP, protonMap, 0},
		{"005375a00161005375a00162", FormatAMQP, "005375a00161005375a00162", 0},
	} {
		m := decoded(t, unhex(c.payload))
		equal(t, []any{m.Format, hex.EncodeToString(m.Body), len(m.Properties)}, []any{c.format, c.body, c.properties})
		equal(t, []any{m.Priority, m.Persistence, m.Expiry}, []any{mq.PriorityOf(4), mq.NotPersistent, time.Duration(0)})
	}
}

func TestProtonsMessageAtAnotherDoor(t *testing.T) {
	m, route, err := Decode(unhex(protonFull))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, route, Route{To: "Q", Kind: KindTopic})
	equal(t, []any{m.Persistence, m.Priority, m.Expiry, m.ReplyToQ, m.GroupID, m.MsgSeqNumber},
		[]any{mq.Persistent, mq.PriorityOf(7), time.Minute, "R", mq.ID{'g'}, int32(3)})
	equal(t, []any{m.Properties["n"].Any(), m.Properties["t"].Any(), m.Properties["JMSType"].Any()}, []any{int64(5), int64(9), "s"})
}

func TestExpiry(t *testing.T) {
	until := func(at int64) time.Duration {
		return decoded(t, encode(&codec.Properties{AbsoluteExpiryTime: codec.Some(codec.Timestamp(at))})).Expiry
	}
	equal(t, []time.Duration{until(0), until(1), until(math.MaxInt64)}, []time.Duration{0, time.Millisecond, 0})
	if left := until(time.Now().Add(48 * time.Hour).UnixMilli()); left <= 24*time.Hour || left > 48*time.Hour {
		t.Errorf("two days became %v", left)
	}
	for left, want := range map[time.Duration]codec.Optional[uint32]{0: {}, 1: codec.Some[uint32](1), time.Second: codec.Some[uint32](1000), 50 * 24 * time.Hour: {}} {
		equal(t, delivered(t, &mq.Message{Expiry: left}).Header.TTL, want)
	}
}

func TestRedelivery(t *testing.T) {
	m := decoded(t, encode(&codec.Header{FirstAcquirer: true, DeliveryCount: 9}))
	m.BackoutCount, m.DeadLetter = 2, &mq.DeadLetter{Reason: mq.QueueFull, Queue: "Q"}
	got := delivered(t, m)
	equal(t, *got.Header, codec.Header{Priority: codec.Some[uint8](4), DeliveryCount: 2})
	annotations, _ := decodeMap(got.MessageAnnotations)
	equal(t, []any{annotations.Get("x-opt-mq-dead-letter-reason"), annotations.Get("x-opt-mq-dead-letter-queue")}, []any{int32(2053), "Q"})
}

func TestNativeMessage(t *testing.T) {
	m := queued(&mq.Message{Body: []byte("hi"), Format: mq.FormatString, CorrelID: mq.ID{'c'}, Topic: "a/b", Properties: mq.Properties{"JMSType": mq.ValueOf("t")}})
	got := delivered(t, m)
	equal(t, *got.Properties, codec.Properties{
		MessageID: "ID:fe01" + strings.Repeat("00", 22), UserID: []byte("app"), To: "a/b", Subject: codec.Some("t"),
		CorrelationID: "c", CreationTime: codec.Some[codec.Timestamp](5000),
	})
	equal(t, got.MessageAnnotations, encode(pairs(messageTypeAnnotation, int8(5), destinationAnnotation, int8(1))))
	equal(t, got.Body, unhex("005377a1026869"))
	equal(t, got.ApplicationProperties, []byte(nil))
	equal(t, delivered(t, &mq.Message{}).MessageAnnotations, encode(pairs(messageTypeAnnotation, int8(3))))
}

func TestDescriptorSurvivesAnAMQPRelay(t *testing.T) {
	want := mq.Message{
		Body: []byte{0xff}, Format: "PAYMENT", Type: mq.Report, Priority: mq.PriorityOf(0), Persistence: mq.Persistent, Expiry: time.Second,
		MsgID: mq.ID{1}, CorrelID: mq.ID{2}, GroupID: mq.ID{3}, ReplyToQ: "R", ReplyToQMgr: "QM2",
		Report: 1, Feedback: 2, Encoding: 273, CodedCharSetID: 37, MsgSeqNumber: 3, Offset: 4, MsgFlags: 8, OriginalLength: 6,
		AccountingToken: [32]byte{7}, ApplIdentityData: "id", ApplOriginData: amqpid.Origin,
		Properties: mq.Properties{
			"null": {}, "bool": mq.ValueOf(true), "int8": mq.ValueOf(int8(1)), "int16": mq.ValueOf(int16(1)), "int32": mq.ValueOf(int32(1)),
			"int64": mq.ValueOf(1), "float32": mq.ValueOf(float32(1)), "float64": mq.ValueOf(1.0), "string": mq.ValueOf("é"), "bytes": mq.ValueOf([]byte{1}),
		},
	}
	sent := want
	sent.ApplOriginData = ""
	got := decoded(t, Append(nil, &sent, here))
	for name := range got.Properties {
		if isReserved(name) {
			delete(got.Properties, name)
		}
	}
	equal(t, *got, want)
}

var ids = []codec.Value{
	"", "order-7", "a\x00", uint64(0), uint64(math.MaxUint64), codec.UUID{1, 2}, []byte{}, []byte("text"), bytes.Repeat([]byte{9}, 24), bytes.Repeat([]byte{9}, 40),
	"01000000-0000-0000-0000-0000000000ab", "ID:01000000-0000-0000-0000-0000000000ab:1:1:1-1", "ID:" + strings.Repeat("AB", 24), "ID:AMQP_ULONG:7",
}

func TestNativeServerAnswersAMQPRequester(t *testing.T) {
	for _, id := range ids[1:] {
		if raw, ok := id.([]byte); ok && len(raw) == 0 {
			continue // an empty id is none
		}
		for _, fields := range []*codec.Properties{{MessageID: id, ReplyTo: "R"}, {CorrelationID: id, ReplyTo: "R"}} {
			request := queued(decoded(t, encode(fields)))
			reply := queued(&mq.Message{CorrelID: request.MsgID})
			if text := "JMSCorrelationID = '" + idText(id) + "'"; !selects(t, text, reply) {
				t.Errorf("%q misses a reply that has only the descriptor", text)
			}
			reply.Properties = amqpid.ForReply(request, nil)
			equal(t, delivered(t, reply).Properties.CorrelationID, id)
		}
	}
}

func TestAMQPServerAnswersNativeRequester(t *testing.T) {
	for _, id := range []mq.ID{{0xff, 23: 1}, {'a'}, {23: 1}, amqpid.Fold("ID:AMQP_UUID:01000000-0000-0000-0000-0000000000ab")} {
		request := delivered(t, queued(&mq.Message{MsgID: id, Type: mq.Request, ReplyToQ: "R"})).Properties
		for _, copied := range []codec.Value{request.MessageID, request.CorrelationID, id[:]} {
			equal(t, decoded(t, encode(&codec.Properties{CorrelationID: copied})).CorrelID, id)
		}
	}
}

func TestOnlyARequestChoosesItsMsgID(t *testing.T) {
	equal(t, decoded(t, encode(&codec.Properties{MessageID: "1", CorrelationID: "2"})).MsgID, mq.ID{})
}

func TestReplyTo(t *testing.T) {
	for sent, want := range map[string][3]string{ // ReplyToQ, ReplyToQMgr, and the address at QM2
		"R": {"R", here, "R@QM1"}, "queue://R": {"R", here, "R@QM1"}, "R@QM2": {"R", "QM2", "R@QM2"},
		"topic://a": {"", here, "topic://a"}, strings.Repeat("R", 49): {"", here, strings.Repeat("R", 49)},
	} {
		m := queued(decoded(t, encode(&codec.Properties{ReplyTo: sent})))
		elsewhere, _ := codec.ParseMessage(Append(nil, m, "QM2"))
		equal(t, [3]string{m.ReplyToQ, m.ReplyToQMgr, elsewhere.Properties.ReplyTo}, want)
	}
	toTopic := encode(section(codec.DescMessageAnnotations, pairs(replyToAnnotation, int8(1))), &codec.Properties{ReplyTo: "a"})
	equal(t, decoded(t, toTopic).ReplyToQ, "")
}

func TestPublicationHidesItsSubscriptionsCorrelID(t *testing.T) {
	for _, id := range []codec.Value{nil, "c"} {
		m := decoded(t, encode(&codec.Properties{CorrelationID: id}))
		m.Topic, m.CorrelID = "a", mq.ID{0xff}
		equal(t, delivered(t, m).Properties.CorrelationID, id)
	}
}

func TestNativeChangesWin(t *testing.T) {
	m := decoded(t, encode(&codec.Header{Priority: codec.Some[uint8](200)},
		&codec.Properties{CorrelationID: uint64(1), GroupID: codec.Some("g"), ReplyTo: "queue://R"},
		section(codec.DescApplicationProperties, pairs("changed", uint8(1), "kept", uint8(2), "removed", uint8(3)))))
	m.CorrelID, m.GroupID, m.ReplyToQ, m.Priority = mq.ID{'c'}, mq.ID{'h'}, "S", mq.PriorityOf(1)
	m.Properties["changed"] = mq.ValueOf("new")
	delete(m.Properties, "removed")
	got := delivered(t, m)
	equal(t, got.Header.Priority.Value, uint8(1))
	equal(t, *got.Properties, codec.Properties{CorrelationID: "c", GroupID: codec.Some("h"), ReplyTo: "S"})
	equal(t, got.ApplicationProperties, encode(pairs("changed", "new", "kept", uint8(2))))
}

func TestSelectors(t *testing.T) {
	m := queued(decoded(t, encode(&codec.Properties{
		MessageID: "an id that is longer than 24 bytes", CorrelationID: []byte{0xab}, Subject: codec.Some("order"),
		GroupID: codec.Some("a group that is longer than 24 bytes"), GroupSequence: codec.Some[uint32](2),
		CreationTime: codec.Some[codec.Timestamp](77), AbsoluteExpiryTime: codec.Some[codec.Timestamp](88),
	}, section(codec.DescApplicationProperties, pairs("n", uint64(5), "s", codec.Symbol("x"))))))
	for text, want := range map[string]bool{
		"JMSType = 'order' AND JMSPriority = 4 AND n = 5 AND s = 'x'":            true,
		"JMSTimestamp = 77 AND JMSExpiration = 88 AND JMSXGroupSeq = 2":          true,
		"JMSMessageID = 'an id that is longer than 24 bytes'":                    true,
		"JMSMessageID = 'ID:AMQP_NO_PREFIX:an id that is longer than 24 bytes'":  true,
		"JMSMessageID = 'ID:" + m.MsgID.String() + "'":                           true,
		"JMSMessageID LIKE '%24 bytes' AND JMSMessageID = Root.MQMD.MsgId":       true,
		"JMSXGroupID IN ('a group that is longer than 24 bytes')":                true,
		`JMSCorrelationID = 'ID:AMQP_BINARY:AB' AND JMSCorrelationID = 0x"AB"`:   true,
		"JMSCorrelationID = 'ID:AMQP_BINARY:AC' OR JMSMessageID = 'an id'":       false,
		"JMSCorrelationID = 'ID:AMQP_ULONG:171' OR JMSMessageID = JMSXGroupID":   false,
		"JMSXGroupID = 'a group that is longer than 24 bytes too' OR n = '5'":    false,
		"JMSCorrelationID <> 'ID:AMQP_BINARY:AB' OR JMSCorrelationID LIKE '%AC'": false,
	} {
		if selects(t, text, m) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
	if !selects(t, "JMSExpiration IS NULL AND JMSTimestamp = 5000", queued(&mq.Message{Properties: m.Properties})) {
		t.Error("a native message took the times of the one whose properties it copied")
	}
}

func TestBadApplicationProperties(t *testing.T) {
	for cause, entries := range map[string]codec.Map{"must be a string": pairs(1, 2), `two application properties named "a"`: pairs("a", 1, "a", 2)} {
		_, _, err := Decode(encode(section(codec.DescApplicationProperties, entries)))
		if got, ok := errors.AsType[*codec.Error](err); !ok || got.Condition != codec.DecodeError || !strings.Contains(got.Description, cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
