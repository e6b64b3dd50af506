package mapping

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"raftmq/internal/amqpid"
	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

var values = []codec.Value{
	nil, true, uint8(255), uint16(2), uint32(3), uint64(4), uint64(math.MaxUint64), int8(-1), int16(-2), int32(-3), int64(-4),
	float32(1.5), math.NaN(), codec.Char('€'), codec.Char(math.MaxUint32), codec.Timestamp(5), codec.UUID{6},
	codec.Decimal32{7}, codec.Decimal64{8}, codec.Decimal128{9}, "", strings.Repeat("é", 200), []byte{0xff}, codec.Symbol("s"),
	codec.List{1, codec.List{}}, pairs("k", nil), []codec.Symbol{"a"}, codec.Described{Descriptor: codec.Symbol("d"), Value: 1},
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func maybe[T any](r *rand.Rand, from ...T) codec.Optional[T] {
	return pick(r, codec.Optional[T]{}, codec.Some(pick(r, from...)))
}

func randomMap(r *rand.Rand, d codec.Descriptor, keys ...codec.Value) []byte {
	var entries codec.Map
	for _, key := range keys {
		if r.IntN(3) == 0 {
			entries = append(entries, codec.Entry{Key: key, Value: pick(r, values...)})
		}
	}
	if entries == nil {
		return nil
	}
	return encode(section(d, entries))
}

// randomMessage is encoded as Append would, so that it can be compared by bytes.
func randomMessage(r *rand.Rand) []byte {
	payload := encode(&codec.Header{
		Durable: pick(r, true, false), Priority: codec.Some(pick[uint8](r, 0, 4, 9, 10, 255)),
		TTL: maybe[uint32](r, 1, math.MaxUint32), FirstAcquirer: pick(r, true, false),
	})
	payload = append(payload, randomMap(r, codec.DescDeliveryAnnotations, codec.Symbol("x-d"), uint64(1))...)
	payload = append(payload, randomMap(r, codec.DescMessageAnnotations,
		codec.Symbol("x-z"), uint64(1), replyToAnnotation, formatAnnotation, identityAnnotation, accountingAnnotation, codec.Symbol("x-opt-mq-report"))...)
	payload = appendUnlessEmpty(payload, &codec.Properties{
		MessageID: maybe(r, ids...).Value, UserID: pick(r, nil, []byte{}, []byte("u")), To: pick(r, "", "Q"), Subject: maybe(r, "", "s"),
		ReplyTo:       pick(r, "", "R", "queue://R", "R@QM1", "R@QM2", "R@", "@QM2", "topic://a", strings.Repeat("R", 49)),
		CorrelationID: maybe(r, ids...).Value, ContentType: pick[codec.Symbol](r, "", "a/b"), ContentEncoding: pick[codec.Symbol](r, "", "gzip"),
		AbsoluteExpiryTime: maybe[codec.Timestamp](r, 0, math.MaxInt64), CreationTime: maybe[codec.Timestamp](r, 0, -1, 7),
		GroupID: maybe(r, "", "g", "ID:AMQP_ULONG:1", strings.Repeat("g", 30)), GroupSequence: maybe[uint32](r, 0, 1, 2, math.MaxUint32),
		ReplyToGroupID: maybe(r, "", "h"),
	})
	payload = append(payload, randomMap(r, codec.DescApplicationProperties,
		"", subjectProperty, "a", footerProperty, amqpid.MessageIDProperty, otherFieldsProperty, "b", "c")...)
	value, data, sequence := section(codec.DescAMQPValue, pick(r, values...)), section(codec.DescData, []byte{1}), section(codec.DescAMQPSequence, codec.List{1})
	payload = append(payload, pick(r, nil, encode(value), encode(value), encode(data), encode(data, data), encode(sequence, sequence))...)
	return append(payload, randomMap(r, codec.DescFooter, codec.Symbol("x-f"))...)
}

func TestEverySectionIsIntact(t *testing.T) {
	for seed := range uint64(5000) {
		sent := randomMessage(rand.New(rand.NewPCG(seed, 0)))
		if got := Append([]byte{0x99}, queued(decoded(t, sent)), here); !bytes.Equal(got[1:], sent) {
			t.Fatalf("seed %d:\n got %x\nwant %x", seed, got[1:], sent)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{protonText, protonBytes, protonEmpty, protonFull} {
		f.Add(unhex(seed))
	}
	for seed := range uint64(8) {
		f.Add(randomMessage(rand.New(rand.NewPCG(seed, 0))))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		m, _, err := Decode(payload)
		if err != nil {
			return
		}
		sent, _ := codec.ParseMessage(payload)
		got := delivered(t, queued(m))
		equal(t, got.Properties, cmp.Or(sent.Properties, &codec.Properties{}))
		equal(t, got.BodyKind, sent.BodyKind)
		once := Append(nil, m, here)
		if m.Expiry > 0 && (sent.Header == nil || sent.Header.TTL.Value == 0) {
			return // its ttl depends on the clock
		}
		equal(t, Append(nil, queued(decoded(t, once)), here), once)
	})
}

// A client of another door can put anything anywhere.
func FuzzForgedMessage(f *testing.F) {
	for _, seed := range []string{
		"", "ff", "40", "c10100", "c1010040", "c1020140", "c103024041", "c10b04a101614140a1016142", "c10904a1016141a1016142",
		"005373c0020141", "005373c00301a100005375a000", "005375a00000537840", protonText, protonMap,
	} {
		f.Add(unhex(seed), true)
		f.Add(unhex(seed), false)
	}
	f.Fuzz(func(t *testing.T, raw []byte, claimsAMQP bool) {
		text := string(raw)
		m := &mq.Message{Body: raw, ReplyToQ: text, ReplyToQMgr: text, Topic: text, ApplIdentityData: text, DeadLetter: &mq.DeadLetter{Queue: text}}
		if claimsAMQP {
			m.ApplOriginData = amqpid.Origin
		}
		copy(m.MsgID[:], raw)
		m.CorrelID, m.GroupID = amqpid.Fold(text), amqpid.Fold(amqpid.Format(text))
		for _, value := range []mq.Value{mq.ValueOf(raw), mq.ValueOf(text), mq.ValueOf(len(raw) * 40), mq.ValueOf(true)} {
			for _, name := range []string{
				text, "a", subjectProperty, priorityProperty, firstAcquirerProperty, binaryValueProperty, otherFieldsProperty,
				otherPropertiesProperty, deliveryAnnotationsProperty, messageAnnotationsProperty, footerProperty,
				amqpid.MessageIDProperty, amqpid.CorrelationIDProperty, amqpid.GroupIDProperty, amqpid.CreationTimeProperty, amqpid.ExpiryTimeProperty,
			} {
				setValue(m, name, value)
			}
			for _, m.Format = range []string{mq.FormatString, FormatAMQP, text} {
				// Sections that are each within the limit on elements may together exceed it.
				if _, _, err := Decode(Append(nil, m, here)); err != nil && !strings.Contains(err.Error(), "more than 65536") {
					t.Fatal(err)
				}
			}
		}
	})
}
