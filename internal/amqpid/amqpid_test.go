package amqpid

import (
	"crypto/sha256"
	"reflect"
	"strings"
	"testing"

	"raftmq/mq"
)

func TestFold(t *testing.T) {
	const uuid, long = "01000000-0000-0000-0000-0000000000ab", "a string of over 24 bytes"
	raw, sum := [16]byte{0: 1, 15: 0xab}, sha256.Sum256([]byte(long))
	for _, c := range []struct {
		id           any
		text, folded string
		reversible   bool
	}{
		{"order-7", "order-7", "order-7", true},
		{long[:24], long[:24], long[:24], true},
		{long, long, "\x00AMQPH" + string(sum[:18]), false},
		{"ID:AMQP_ULONG:7", "ID:AMQP_STRING:ID:AMQP_ULONG:7", "ID:AMQP_ULONG:7", true},
		{"ID:" + strings.Repeat("ff", 24), "ID:" + strings.Repeat("ff", 24), strings.Repeat("\xff", 24), true},
		{uuid, uuid, "\x00AMQPS" + string(raw[:]), true},
		{raw, "ID:AMQP_UUID:" + uuid, "\x00AMQPU" + string(raw[:]), true},
		{uint64(0), "ID:AMQP_ULONG:0", "\x00AMQPL", true},
		{uint64(258), "ID:AMQP_ULONG:258", "\x00AMQPL\x00\x00\x00\x00\x00\x00\x01\x02", true},
		{[]byte{0xab, 1}, "ID:AMQP_BINARY:AB01", "\xab\x01", false},
	} {
		if text := Format(c.id); text != c.text || !reflect.DeepEqual(Parse(text), c.id) {
			t.Errorf("%#v is written %q, and read as %#v", c.id, text, Parse(text))
		}
		if id := Fold(c.text); id != padded(c.folded) || (Unfold(id) == c.text) != c.reversible {
			t.Errorf("%q folds to %v, which unfolds to %q", c.text, id, Unfold(id))
		}
	}
}

func TestForReplyLeavesItsArgument(t *testing.T) {
	const text = "ID:AMQP_BINARY:01"
	request := &mq.Message{MsgID: Fold(text), ApplOriginData: Origin, Properties: mq.Properties{MessageIDProperty: mq.ValueOf(text)}}
	own := mq.Properties{"a": mq.ValueOf(1)}
	want := mq.Properties{"a": mq.ValueOf(1), CorrelationIDProperty: mq.ValueOf(text)}
	if got := ForReply(request, own); !reflect.DeepEqual(got, want) || len(own) != 1 {
		t.Errorf("got %v, and the argument is %v", got, own)
	}
}

func FuzzUnfold(f *testing.F) {
	for _, seed := range []string{"", "text", "a\x00b", "\xff", ulongTag + "123456789", uuidTag, uuidStringTag, hashTag, "ID:AMQP_"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, id := range []mq.ID{padded(s), Fold(s)} {
			if text := Unfold(id); Fold(text) != id || Format(Parse(text)) != text {
				t.Errorf("%v unfolds to %q, which folds to %v", id, text, Fold(text))
			}
		}
	})
}
