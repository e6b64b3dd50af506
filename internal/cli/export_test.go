package cli

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/internal/server"
	"raftmq/mq"
)

// awkwardMessage sets every field that an import keeps.
func awkwardMessage() *mq.Message {
	when := time.Date(2020, 2, 3, 4, 5, 6, 7, time.UTC)
	return &mq.Message{
		Body: []byte("\x00\xff\r\n"), MsgID: mq.ID{1}, CorrelID: mq.ID{23: 2}, Type: mq.Request, Format: "MQHRF2",
		Priority: mq.PriorityOf(7), Persistence: mq.Persistent, ReplyToQ: "REPLIES", ReplyToQMgr: "FAR",
		Report: 1, Feedback: 2, Encoding: 3, CodedCharSetID: 4, GroupID: mq.ID{5}, MsgSeqNumber: 6, Offset: 7, MsgFlags: 8, OriginalLength: 9,
		AccountingToken: [32]byte{31: 10}, ApplIdentityData: "é<\n", ApplOriginData: "abcd",
		UserIdentifier: "alice", PutApplName: "billing", PutTime: when, Topic: "a/b", Retained: true,
		DeadLetter: &mq.DeadLetter{Reason: mq.QueueFull, Queue: "Q", QueueManager: "QM", Time: when},
		Properties: mq.Properties{
			"null": {}, "bool": mq.ValueOf(true), "int8": mq.ValueOf[int8](-128), "int16": mq.ValueOf[int16](2), "int32": mq.ValueOf[int32](3),
			"int64": mq.ValueOf[int64](math.MaxInt64), "float32": mq.ValueOf[float32](0.1), "float64": mq.ValueOf(math.SmallestNonzeroFloat64),
			"inf": mq.ValueOf(math.Inf(-1)), "text": mq.ValueOf("NaN:\xff"), "bytes": mq.ValueOf([]byte{0, 255}), "none": mq.ValueOf([]byte{}),
		},
	}
}

func exportOf(t testing.TB, m *mq.Message) []byte {
	var file bytes.Buffer
	for _, line := range []any{exportHeading{Version: exportVersion}, exportMessage(m), exportEnd{new(1)}} {
		if err := jsonLines(&file).Encode(line); err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func TestImportKeepsTheWholeMessage(t *testing.T) {
	t.Parallel()
	node, err := server.Start(server.Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0", Logger: hclog.NewNullLogger()})
	succeed(t, err)
	defer func() { succeed(t, node.Stop()) }()
	conn, err := client.Connect(t.Context(), node.Address())
	succeed(t, err)
	defer conn.Close()
	queue, err := conn.Open(t.Context(), "SYSTEM.DEFAULT.LOCAL.QUEUE", mq.Input|mq.Output|mq.SetAllContext)
	succeed(t, err)

	want := awkwardMessage()
	load := importer{conn: conn, queue: queue, total: 1, place: importPlace{batch: 1}}
	succeed(t, load.run(t.Context(), bytes.NewReader(exportOf(t, want))))
	got, err := queue.Get(t.Context())
	succeed(t, err)
	if want.PutApplType = got.PutApplType; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestExportKeepsTheBitsOfFloats(t *testing.T) {
	for _, bits := range []uint64{0x7ff8000000000000, 0xfff0000000000123, 1 << 63} {
		value, err := exportProperty("f", mq.ValueOf(math.Float64frombits(bits))).value()
		succeed(t, err)
		if got := math.Float64bits(value.Any().(float64)); got != bits {
			t.Errorf("%x came back as %x", bits, got)
		}
	}
}

func TestEveryCutOfAnExportIsNoticed(t *testing.T) {
	file := exportOf(t, awkwardMessage())
	for size := bytes.IndexByte(file, '\n'); size < len(file)-1; size++ {
		if _, err := readExport(bytes.NewReader(file[:size]), func(int, *mq.Message) error { return nil }); !errors.Is(err, errCutShort) {
			t.Fatalf("the first %d bytes give %v", size, err)
		}
	}
}

func FuzzReadExport(f *testing.F) {
	f.Add(string(exportOf(f, awkwardMessage())))
	f.Fuzz(func(t *testing.T, file string) {
		_, _ = readExport(strings.NewReader(file), func(_ int, m *mq.Message) error {
			first := exportOf(t, m)
			_, err := readExport(bytes.NewReader(first), func(_ int, again *mq.Message) error {
				if second := exportOf(t, again); !bytes.Equal(first, second) {
					t.Errorf("%s came back as %s", first, second)
				}
				return nil
			})
			succeed(t, err)
			return nil
		})
	})
}
