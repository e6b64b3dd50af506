package commands

import (
	"bytes"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/mq"
)

var allProperties = mq.Properties{
	"null": {}, "bool": mq.ValueOf(true), "byte": mq.ValueOf[int8](-1), "short": mq.ValueOf[int16](2),
	"int": mq.ValueOf[int32](3), "long": mq.ValueOf(math.MinInt64), "float": mq.ValueOf[float32](-1.5),
	"double": mq.ValueOf(math.Inf(1)), "string": mq.ValueOf("é"), "bytes": mq.ValueOf([]byte{0, 255}),
}

// populate sets every field to something that is not zero, so that a field
// which an encoding forgets shows in a round trip.
func populate(v reflect.Value, skip ...string) {
	switch value := v.Addr().Interface().(type) {
	case *mq.Priority:
		*value = mq.PriorityOf(0)
	case *mq.Properties:
		*value = allProperties
	case *AdminCommand:
		*value = new(Define)
		populate(reflect.ValueOf(*value).Elem(), skip...)
	case *time.Time:
		*value = time.Unix(5, 6).UTC()
	default:
		populateByKind(v, skip)
	}
}

func populateByKind(v reflect.Value, skip []string) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name == "Because" && !slices.Contains(skip, "Because") {
				populate(value, append(skip, "Because")...)
			} else if !slices.Contains(skip, field.Name) {
				populate(value, skip...)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem(), skip...)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fallthrough
	case reflect.Array:
		populate(v.Index(0), skip...)
	case reflect.String:
		v.SetString("text")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	}
}

func everyCommand() (all []Envelope) {
	for kind := range Kind(math.MaxUint8) {
		if !kind.Known() {
			continue
		}
		e := Envelope{Conn: 1, Seq: 2, Confirm: 3, Command: kinds[kind].make()}
		populate(reflect.ValueOf(e.Command).Elem(),
			"Body", "BackoutCount", "UserIdentifier", "PutApplType", "PutApplName", "PutTime", "Expires",
			"Retained", "DeadLetter", "Transmission")
		if put, ok := e.Command.(*Put); ok {
			put.Message.Topic = ""
		}
		if kind.HasBody() {
			e.Body = []byte("the body of " + kind.String())
		}
		all = append(all, e)
	}
	return all
}

func seal(envelopes []Envelope) []byte {
	var batch Batch
	for i := range envelopes {
		batch.Add(&envelopes[i])
	}
	return batch.Seal(11, 12)
}

func TestEveryFieldOfEveryCommandIsLogged(t *testing.T) {
	want := everyCommand()
	data := seal(want)
	entry, err := DecodeEntry(9, data)
	if err != nil || entry.Wall != 11 || entry.Clock != 12 || len(entry.Commands) != len(want) {
		t.Fatalf("got %+v, %v", entry, err)
	}
	for i, got := range entry.Commands {
		if x := got.Extent; len(got.Body) > 0 &&
			(x.Index != 9 || crc32.Checksum(data[x.Offset:x.Offset+x.Length], castagnoli) != x.Sum) {
			t.Errorf("%v: the extent %+v is not its body", got.Command.Kind(), x)
		}
		if got.Extent = (Extent{}); !reflect.DeepEqual(got, want[i]) {
			t.Errorf("got %+v\nwant %+v", got.Command, want[i].Command)
		}
	}
	for cut := range len(data) {
		if _, err := DecodeEntry(9, data[:cut]); err == nil {
			t.Fatalf("an entry cut to %d bytes was accepted", cut)
		}
	}
}

func TestEveryFieldOfAReplyIsSent(t *testing.T) {
	var want, got Reply
	populate(reflect.ValueOf(&want).Elem(), "Conn", "Body", "Extents")
	if rest, err := DecodeReply(AppendReply(nil, &want), &got); err != nil || len(rest) > 0 || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestClientsSendOnlyTheirOwnCommands(t *testing.T) {
	for _, cmd := range []Command{&Tick{}, &EndLease{}, &Upgrade{}, &Init{}, &Checkpoint{}, &Connect{}, &Refused{}, &Define{}} {
		if _, err := DecodeRequest(AppendRequest(nil, &Envelope{Command: cmd})); err == nil {
			t.Errorf("a client could send %v", cmd.Kind())
		}
	}
	got, err := DecodeRequest(AppendRequest(nil, &Envelope{Conn: 5, Seq: 1, Command: &Put{}, Body: []byte("x")}))
	if err != nil || got.Conn != 0 || got.Seq != 1 || string(got.Body) != "x" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCheck(t *testing.T) {
	put := func(m mq.Message) Command { return &Put{Handle: 1, Message: m} }
	for want, cmd := range map[mq.Reason]Command{
		0:                      put(mq.Message{Priority: mq.PriorityOf(9), Expiry: MaxWait, Properties: allProperties}),
		mq.ObjectNameError:     &Open{Name: "two words"},
		mq.PriorityError:       put(mq.Message{Priority: mq.PriorityOf(10)}),
		mq.PersistenceError:    put(mq.Message{Persistence: 3}),
		mq.ExpiryError:         put(mq.Message{Expiry: -1}),
		mq.MissingReplyToQueue: put(mq.Message{Type: mq.Request}),
		mq.DescriptorError:     put(mq.Message{Format: "NINECHARS"}),
		mq.PropertyNameError:   put(mq.Message{Properties: mq.Properties{"": {}}}),
		mq.PropertiesTooBig:    put(mq.Message{Properties: mq.Properties{"a": mq.ValueOf(make([]byte, MaxPropertiesBytes))}}),
		mq.WaitIntervalError:   &Get{Wait: -2},
		mq.OptionsError:        &Settle{As: Fail, UOW: 1},
		mq.SyntaxError:         &MQSC{Text: strings.Repeat("x", MaxMQSCBytes+1)},
	} {
		if got := Check(cmd); (got == nil) != (want == 0) || got != nil && got.Reason != want {
			t.Errorf("got %+v, want %v", got, want)
		}
	}
}

// FuzzDecodeRequest shows that whatever the door accepts can be logged, and is
// then read alike by every node.
func FuzzDecodeRequest(f *testing.F) {
	for _, e := range everyCommand() {
		f.Add(AppendRequest(nil, &e))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := DecodeRequest(data)
		if err != nil {
			return
		}
		logged := seal([]Envelope{e})
		if entry, err := DecodeEntry(1, logged); err != nil || !bytes.Equal(seal(entry.Commands), logged) {
			t.Fatalf("%+v does not survive the log: %v", e.Command, err)
		}
	})
}

func FuzzDecodeEntry(f *testing.F) {
	f.Add(seal(everyCommand()))
	f.Fuzz(func(t *testing.T, data []byte) {
		if entry, err := DecodeEntry(1, data); err == nil {
			if _, err := DecodeEntry(1, seal(entry.Commands)); err != nil {
				t.Fatal(err)
			}
		}
	})
}
