package wire

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"raftmq/commands"
	"raftmq/mq"
)

func records() []Record {
	return []Record{
		&Hello{Version: 1},
		&Greeting{Version: 1, Node: "n1", Term: 7, Leads: true, KnowsLeader: true},
		&Connect{Secret: [32]byte{1}, Resume: true, Received: 9, QMgr: "QM1", Login: Login{User: "ann", Password: "p", Channel: "C", Partner: true}, App: "till", Lease: time.Minute},
		&Fault{Text: "why", Final: true, Reason: mq.TLSError},
		&CallRequest{Name: CallStatus, Args: "null"},
		&End{Failure: "why", Reason: mq.QueueFull},
	}
}

func zero(record Record) Record {
	return reflect.New(reflect.TypeOf(record).Elem()).Interface().(Record)
}

func encode(t testing.TB, write func(*Writer) error) []byte {
	t.Helper()
	var data bytes.Buffer
	w := NewWriter(&data)
	if err := errors.Join(write(w), w.Flush()); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestRecordsRoundTrip(t *testing.T) {
	for _, want := range records() {
		data, got := encode(t, func(w *Writer) error { return w.Send(want) }), zero(want)
		if err := NewReader(iotest.OneByteReader(bytes.NewReader(data))).Expect(got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v and error %v, want %+v", got, err, want)
		}
	}
}

func TestBuffersGrowOnlyWhenTheyFill(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var socket bytes.Buffer
		w, r := NewWriter(&socket), NewReader(&socket)
		sizes := rapid.OneOf(rapid.IntRange(0, 1000), rapid.IntRange(firstBufferBytes-20, firstBufferBytes+20), rapid.IntRange(0, 2*BufferBytes))
		longest := 0
		for _, burst := range rapid.SliceOf(rapid.SliceOfN(sizes, 1, 6)).Draw(t, "bursts") {
			payload := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, burst[i]) }
			for i := range burst {
				_ = w.Frame(TypeBody, payload(i)) // Flush returns the error
			}
			if err := w.Flush(); err != nil {
				t.Fatal(err)
			}
			longest = max(longest, socket.Len())
			for i := range burst {
				if _, got, err := r.Next(MaxRequestBytes); err != nil || !bytes.Equal(got, payload(i)) {
					t.Fatalf("frame %d of %v came back with %d bytes and error %v", i, burst, len(got), err)
				}
			}
			if (w.out.Size() == BufferBytes) != (longest > firstBufferBytes) || (r.in.Size() == BufferBytes) != (longest >= firstBufferBytes) {
				t.Fatalf("after a burst of %d bytes the writer has a buffer of %d, and the reader one of %d", longest, w.out.Size(), r.in.Size())
			}
		}
	})
}

func TestOversizedFrameIsRefusedUnread(t *testing.T) {
	_, _, err := NewReader(bytes.NewReader(appendHeader(nil, TypeRequest, 11))).Next(10)
	if !errors.Is(err, ErrProtocol) {
		t.Errorf("got %v, want a protocol error", err)
	}
}

func TestLargestRequestFits(t *testing.T) {
	properties := mq.Properties{}
	for i := range commands.MaxProperties {
		properties[string(rune(0x100+i))] = mq.ValueOf(make([]byte, commands.MaxPropertiesBytes/commands.MaxProperties-2))
	}
	put, body := &commands.Put{Handle: 1, Message: mq.Message{Properties: properties}}, make([]byte, commands.MaxBodyBytes)
	if refusal := commands.Check(put); refusal != nil {
		t.Fatal(refusal.Err())
	}
	data := append(AppendRequest(nil, &commands.Envelope{Seq: 1, Command: put}, len(body)), body...)
	_, payload, err := NewReader(bytes.NewReader(data)).Next(MaxRequestBytes)
	if err != nil {
		t.Fatal(err)
	}
	if e, err := commands.DecodeRequest(payload); err != nil || len(e.Body) != len(body) {
		t.Errorf("got a body of %d bytes and error %v", len(e.Body), err)
	}
}

type piece struct {
	t    Type
	data string
}

func replyWith(t testing.TB, lengths []int, pieces ...piece) []byte {
	reply := &commands.Reply{Kind: commands.ReadAnswer}
	for _, length := range lengths {
		reply.Messages = append(reply.Messages, commands.Stored{Length: length})
	}
	return encode(t, func(w *Writer) error {
		err := w.Reply(reply)
		for _, p := range pieces {
			err = errors.Join(err, w.Frame(p.t, []byte(p.data)))
		}
		return err
	})
}

func readReply(data []byte) (in Incoming, err error) {
	r := NewReader(bytes.NewReader(data))
	_, payload, err := r.Next(MaxReplyBytes)
	if err == nil {
		err = r.ReadReply(payload, &in)
	}
	return in, err
}

func TestBodies(t *testing.T) {
	in, err := readReply(replyWith(t, []int{3, 0, 4, 1},
		piece{TypeBody, "ab"}, piece{TypeBody, "c"}, piece{TypeBody, "de"}, piece{TypeDamaged, "rot"}, piece{TypeBody, "f"}))
	if err != nil {
		t.Fatal(err)
	}
	var bodies []string
	for _, stored := range in.Messages {
		bodies = append(bodies, string(stored.Message.Body))
	}
	if !reflect.DeepEqual(bodies, []string{"abc", "", "", "f"}) || !reflect.DeepEqual(in.Damaged, map[int]string{2: "rot"}) {
		t.Errorf("got bodies %q and damage %v", bodies, in.Damaged)
	}

	for name, test := range map[string]struct {
		data []byte
		want error
	}{
		"too long":      {replyWith(t, []int{1}, piece{TypeBody, "ab"}), ErrProtocol},
		"cut short":     {replyWith(t, []int{3}, piece{TypeBody, "ab"}), io.EOF},
		"another frame": {replyWith(t, []int{1}, piece{TypeItem, "a"}), ErrProtocol},
		"negative":      {replyWith(t, []int{-1}), ErrProtocol},
		"enormous":      {replyWith(t, []int{mq.MaxMessageBytes + 1}), ErrProtocol},
	} {
		if _, err := readReply(test.data); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

// FuzzFrames checks that no stream panics a decoder, and that what does decode
// is whole.
func FuzzFrames(f *testing.F) {
	for _, record := range records() {
		f.Add(encode(f, func(w *Writer) error { return w.Send(record) }))
	}
	f.Add(replyWith(f, []int{2, 2}, piece{TypeBody, "ab"}, piece{TypeDamaged, "rot"}))
	f.Add(AppendRequest(nil, &commands.Envelope{Seq: 1, Command: &commands.Put{Queue: "Q"}, Body: []byte("body")}, 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		for r := NewReader(bytes.NewReader(data)); ; {
			frameType, payload, err := r.Next(MaxRequestBytes)
			if err != nil {
				return
			}
			checkFrame(t, r, frameType, payload)
		}
	})
}

func checkFrame(t *testing.T, r *Reader, frameType Type, payload []byte) {
	for _, example := range records() {
		if record, again := zero(example), zero(example); Decode(frameType, payload, record) == nil {
			encoded := encode(t, func(w *Writer) error { return w.Send(record) })
			if err := Decode(frameType, encoded[headerBytes:], again); err != nil || !reflect.DeepEqual(record, again) {
				t.Fatalf("%+v came back as %+v, with error %v", record, again, err)
			}
		}
	}
	if e, err := commands.DecodeRequest(payload); err == nil && !e.Command.Kind().FromClient() {
		t.Fatalf("a client sent %v", e.Command.Kind())
	}
	var in Incoming
	if frameType == TypeReply && r.ReadReply(payload, &in) == nil {
		for i, stored := range in.Messages {
			if _, damaged := in.Damaged[i]; !damaged && len(stored.Message.Body) != stored.Length {
				t.Fatalf("a body has %d of its %d bytes", len(stored.Message.Body), stored.Length)
			}
		}
	}
}
