package codec

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"testing"
	"testing/iotest"
)

func framed(body string) []byte {
	return sealFrame(append(unhex("00000000 02 00 0000"), unhex(body)...), 0)
}

func readOne(b []byte) (Frame, error) { return NewReader(bytes.NewReader(b), 1<<16).ReadFrame() }

func everyPerformative() []Performative {
	one, two, info := []Symbol{"a"}, []Symbol{"b", "c"}, Map{{Symbol("k"), "v"}}
	failure, id := &Error{NotFound, "no", info}, []byte{1}
	all := []Performative{
		&Open{}, &Begin{}, &Attach{}, &Flow{}, &Transfer{}, &Disposition{}, &Detach{}, &End{}, &Close{},
		&Open{"c", "h", 1, 2, 3, one, two, two, one, info},
		&Begin{Some[uint16](0), 1, 2, 3, 4, one, two, info},
		&Attach{"n", 1, Receiver, SendSettled, SettleSecond,
			&Source{"s", DurableUnsettledState, ExpireNever, 1, true, info, DistributeCopy, info, &Modified{DeliveryFailed: true}, one, two},
			&Target{"t", DurableConfiguration, ExpireLinkDetach, 2, true, info, one},
			nil, info, true, Some[uint32](0), 1 << 40, one, two, info},
		&Attach{Source: &Source{}, Coordinator: &Coordinator{one}},
		&Flow{Some[uint32](0), 1, 2, 3, Some[uint32](4), Some[uint32](5), Some[uint32](0), Some[uint32](7), true, true, info},
		&Transfer{1, Some[uint32](0), []byte{}, Some[uint32](0), true, true, Some(SettleFirst), &TransactionalState{TxnID: id}, true, true, true},
		&Detach{1, true, failure}, &End{failure}, &Close{failure},
		&SASLMechanisms{two}, &SASLInit{"PLAIN", []byte{}, "h"}, &SASLInit{Mechanism: "EXTERNAL"},
		&SASLChallenge{[]byte{}}, &SASLResponse{id}, &SASLOutcome{}, &SASLOutcome{SASLAuth, id},
	}
	for _, state := range []DeliveryState{
		&Received{1, 2}, &Accepted{}, &Rejected{failure}, &Released{}, &Modified{true, true, info},
		&Declared{id}, &TransactionalState{id, &Accepted{}},
	} {
		all = append(all, &Disposition{Receiver, 1, Some[uint32](2), true, state, true})
	}
	return all
}

func TestFramesRoundTrip(t *testing.T) {
	stream := AppendHeartbeat(HeaderSASL[:len(HeaderSASL):len(HeaderSASL)])
	for i, p := range everyPerformative() {
		stream = AppendFrame(stream, uint16(i<<8|i), p)
	}
	r := NewReader(iotest.OneByteReader(bytes.NewReader(stream)), MinMaxFrameSize)
	if h, err := r.ReadHeader(); h != HeaderSASL || err != nil {
		t.Fatalf("got %q, %v", h, err)
	}
	if f, err := r.ReadFrame(); f.Body != nil || err != nil {
		t.Fatalf("got %+v, %v; want a heartbeat", f, err)
	}
	for i, want := range everyPerformative() {
		if f, err := r.ReadFrame(); err != nil || f.Channel != uint16(i<<8|i) || !reflect.DeepEqual(f.Body, want) {
			t.Errorf("got %+v, %v; want %+v", f.Body, err, want)
		}
	}
	if _, err := r.ReadFrame(); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestFrameBytes(t *testing.T) {
	for want, p := range map[string]Performative{
		"0000000c 02 00 0001 005318 45":                              &Close{},
		"00000010 02 01 0001 005344 c0 03 01 5000":                   &SASLOutcome{},
		"00000017 02 00 0001 005315 c0 0a 05 41 5207 40 41 00532445": &Disposition{Role: Receiver, First: 7, Settled: true, State: &Accepted{}},
	} {
		if got := AppendFrame(nil, 1, p); !bytes.Equal(got, unhex(want)) {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func TestWhatPeersMayVary(t *testing.T) {
	byName := Described{Symbol("amqp:close:list"), List{Described{Symbol("amqp:error:list"), List{NotFound}}}}
	for name, c := range map[string]struct {
		frame []byte
		want  Performative
	}{
		"open's defaults":   {framed("005310 c00401 a10163"), &Open{ContainerID: "c", MaxFrameSize: math.MaxUint32, ChannelMax: math.MaxUint16}},
		"begin's defaults":  {framed("005311 c00504 40434343"), &Begin{HandleMax: math.MaxUint32}},
		"attach's defaults": {framed("005312 c00603 a1016e 43 42"), &Attach{Name: "n", SenderSettleMode: SendMixed}},
		"a lone symbol":     {framed("005311 c00906 4043434343 a30161"), &Begin{OfferedCapabilities: []Symbol{"a"}}},
		"wide encodings":    {framed("00800000000000000016 d00000000b00000002 7000000001 5601"), &Detach{Handle: 1, Closed: true}},
		"further fields":    {framed("005317 c00302 40 41"), &End{}},
		"an extended head":  {unhex("00000010 03 00 0000 ffffffff 00531745"), &End{}},
		"named descriptors": {sealFrame(AppendValue(framed(""), byName), 0), &Close{&Error{Condition: NotFound}}},
	} {
		if f, err := readOne(c.frame); err != nil || !reflect.DeepEqual(f.Body, c.want) {
			t.Errorf("%s: got %+v, %v", name, f.Body, err)
		}
	}
}

func TestBadFrames(t *testing.T) {
	for cause, frame := range map[string][]byte{
		"over the limit of 65536": unhex("ffffffff 02 00 0000"),
		"of 4 bytes":              unhex("00000004 02 00 0000"),
		"at byte 4":               unhex("00000008 01 00 0000"),
		"at byte 12":              unhex("00000008 03 00 0000"),
		"type 2":                  unhex("00000008 02 02 0000"),
		"amqp:accepted:list":      framed("00532445"),
		"amqp:sasl-outcome:list":  framed("005344 c003015000"),
		"1 bytes follow":          framed("00531745 40"),
	} {
		_, err := readOne(frame)
		wantRefusal(t, err, FramingError, cause)
	}
	for cause, body := range map[string]string{
		"expected a described value":     "45",
		"descriptor 0x99 is not known":   "00539945",
		`"x" is not known`:               "00a3017845",
		"must be a list":                 "00531740",
		"lacks its container-id":         "00531045",
		"field 1 of amqp:detach:list":    "005316 c00201 41",
		"within its range":               "005316 c00a01 800000000100000000",
		"one of its choices":             "005312 c00804 a1016e 43 42 5003",
		"a type that belongs there":      "005317 c00501 00532445",
		"a target or a coordinator":      "005312 c00d07 a1016e 43 42 404040 00532845",
		"an array of symbols":            "005311 c00706 4043434343 41",
		"field 2 of amqp:detach:list mu": "005316 c00302 43 43",
	} {
		_, err := readOne(framed(body))
		wantRefusal(t, err, DecodeError, cause)
	}
	whole := framed("00531745")
	for n := 1; n < len(whole); n++ {
		if _, err := readOne(whole[:n]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d: %v", n, err)
		}
	}
}

func TestNestedStatesAreBounded(t *testing.T) {
	var state Value
	for range MaxDepth {
		state = Described{DescTransactionalState, List{[]byte{1}, state}}
	}
	_, err := readOne(sealFrame(AppendValue(framed(""), Described{DescDisposition, List{true, uint32(0), nil, nil, state}}), 0))
	wantRefusal(t, err, DecodeError, "nested more than")
}

func TestTransfersAreSplit(t *testing.T) {
	payload := bytes.Repeat([]byte("0123456"), 200)
	for size := range payload {
		var stream, got []byte
		transfer := &Transfer{DeliveryID: Some[uint32](1), DeliveryTag: []byte("tag")}
		for rest, more := payload[:size], true; more; more = transfer.More {
			stream, rest = AppendTransfer(stream, 0, transfer, rest, MinMaxFrameSize)
		}
		r := NewReader(bytes.NewReader(stream), MinMaxFrameSize)
		for more := true; more; {
			f, err := r.ReadFrame()
			if err != nil {
				t.Fatalf("%d bytes: %v", size, err)
			}
			got, more = append(got, f.Payload...), f.Body.(*Transfer).More
		}
		if !bytes.Equal(got, payload[:size]) || r.Buffered() > 0 {
			t.Fatalf("%d bytes came back as %d", size, len(got))
		}
	}
}

func TestMessageSections(t *testing.T) {
	m, err := ParseMessage(unhex("005370c0020141 005371c10100 00537240 00537345 005374c10100 005375a00161 005375a000 005378c10100"))
	want := Message{
		Header: &Header{Durable: true}, Properties: &Properties{},
		DeliveryAnnotations: unhex("c10100"), MessageAnnotations: unhex("40"), ApplicationProperties: unhex("c10100"), Footer: unhex("c10100"),
		Body: unhex("005375a00161 005375a000"), BodyKind: DescData,
	}
	if _, single := m.Data(); err != nil || single || !reflect.DeepEqual(m, want) {
		t.Errorf("got %+v, %v", m, err)
	}
	for cause, payload := range map[string]string{
		"not a section":           "00532445",
		"second amqp:header":      "00537045 00537045",
		"second amqp:amqp-value":  "00537740 00537740",
		"second amqp:data":        "005375a000 00537840 005375a000",
		"a body has both":         "005375a000 00537645",
		"has format code 0xa1":    "005375a100",
		"has format code 0x45":    "00537445",
		"uuid, binary or string":  "005373 c00201 41",
		"expected a described va": "6869",
	} {
		_, err := ParseMessage(unhex(payload))
		wantRefusal(t, err, DecodeError, cause)
	}
}

func TestControl(t *testing.T) {
	for _, want := range []Control{&Declare{}, &Discharge{[]byte{1}, true}} {
		if got, err := DecodeControl(AppendControl(unhex("00537045"), want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	for cause, payload := range map[string]string{"an amqp-value": "005375a000", "a declare or": "00537700532445", "lacks its txn-id": "00537700533245"} {
		_, err := DecodeControl(unhex(payload))
		wantRefusal(t, err, DecodeError, cause)
	}
}

func FuzzFrame(f *testing.F) {
	for _, p := range everyPerformative() {
		f.Add(AppendFrame(nil, 0, p))
	}
	f.Add(framed("005314c0020143 005377 005332c00401a00101"))
	f.Fuzz(func(t *testing.T, b []byte) {
		frame, err := readOne(b)
		if err != nil || frame.Body == nil {
			return
		}
		if control, err := DecodeControl(frame.Payload); (control == nil) == (err == nil) {
			t.Fatalf("got %v and %v", control, err)
		}
		encoded := AppendFrame(nil, 0, frame.Body)
		again, err := NewReader(bytes.NewReader(encoded), 1<<20).ReadFrame()
		if err != nil || !bytes.Equal(AppendFrame(nil, 0, again.Body), encoded) {
			t.Fatalf("%x became %x: %v", b, encoded, err)
		}
	})
}

func BenchmarkTransfer(b *testing.B) {
	transfer, payload := &Transfer{DeliveryID: Some[uint32](1000), DeliveryTag: []byte("tag")}, make([]byte, 1024)
	var stream bytes.Reader
	var frame []byte
	r := NewReader(&stream, 1<<16)
	for b.Loop() {
		frame, _ = AppendTransfer(frame[:0], 0, transfer, payload, 1<<16)
		stream.Reset(frame)
		if _, err := r.ReadFrame(); err != nil {
			b.Fatal(err)
		}
	}
}
