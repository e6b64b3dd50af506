package projections

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/mq"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 1500, time.Local)

func sampleTrail() []Record {
	full := &commands.Refusal{Reason: mq.QueueFull, Text: "COPY is full"}
	bad := commands.Refusal{Reason: mq.SyntaxError, Text: "no verb \x1b[2J"}
	id := mq.ID{0xAB}
	return Trail(&commands.Entry{Index: 7, Wall: noon.UnixNano(), Commands: []commands.Envelope{
		{Conn: 1, Command: &commands.Put{}, Body: []byte("private")},
		{Conn: 1, Command: &commands.Clear{Admin: commands.Admin{Text: "CLEAR QLOCAL(A)"}}},
		{Conn: 1, Command: &commands.Refused{Command: commands.KindMQSC, Text: "oops\nagain", Refusal: bad}},
		{Conn: 3, Command: &commands.Connect{QMgr: "QM9", User: "eve user=root", App: "a\rb", Login: commands.Login{Origin: commands.Origin{Address: "127.0.0.1:9"}}}},
		{Conn: 1, Command: &commands.Confirm{}},
		{Conn: 1, Command: &commands.Credit{}},
	}}, &fsm.Effects{
		Outcomes: []fsm.Outcome{
			{QMgr: "QM1", User: "ann", App: "billing", Object: "A"},
			{QMgr: "QM1", User: "ann", Object: "A"},
			{Status: fsm.Refused, Refusal: &bad},
			{Status: fsm.Refused, Refusal: &commands.Refusal{Reason: mq.UnknownObjectName, Text: "no QM9"}},
			{},
			{Status: fsm.Repeated},
		},
		Events: []fsm.Event{
			{Kind: fsm.EventExpired, Command: -1, QMgr: "QM1", Queue: "OLD"},
			{Kind: fsm.EventPut, Conn: 1, QMgr: "QM1", Queue: "A", MsgID: id, Length: 7, UOW: 2},
			{Kind: fsm.EventSkipped, Conn: 1, QMgr: "QM1", Queue: "COPY", From: "A", Refusal: full},
			{Kind: fsm.EventDelivered, Conn: 5, QMgr: "QM1", Queue: "A"},
			{Kind: fsm.EventCleared, Command: 1, QMgr: "QM1", Queue: "A", Count: 3},
			{Kind: fsm.EventGot, Command: 4, Queue: "A"},
		},
	})
}

var sampleID = "ab" + strings.Repeat("0", 46)

func TestText(t *testing.T) {
	want := []string{
		`7.0 T time: ok; expired OLD qmgr=QM1`,
		`7.1 T qmgr=QM1 user=ann app=billing conn=0000000000000001 put A: ok; put A msgid=` + sampleID + ` bytes=7 uow=2` +
			`; skipped COPY from=A 2053 MQRC_Q_FULL (COPY is full); delivered A conn=0000000000000005`,
		`7.2 T qmgr=QM1 user=ann conn=0000000000000001 clear "CLEAR QLOCAL(A)": ok; cleared A count=3`,
		`7.3 T conn=0000000000000001 mqsc "oops\nagain": refused ` + mq.SyntaxError.Error() + ` ("no verb \x1b[2J")`,
		`7.4 T qmgr=QM9 user="eve user=root" app="a\rb" conn=0000000000000003 address=127.0.0.1:9 connect: refused 2085 MQRC_UNKNOWN_OBJECT_NAME (no QM9)`,
		`7.5 T conn=0000000000000001 confirm: ok; got A`,
		`7.6 T conn=0000000000000001 credit: repeated`,
	}
	var got []string
	for _, r := range sampleTrail() {
		got = append(got, strings.Replace(r.String(), "2026-03-01 12:00:00.000001", "T", 1))
		if r.Routine() != (r.Kind == "credit") {
			t.Errorf("%v: routine is %v", r, r.Routine())
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTextOfManyEventsStaysShort(t *testing.T) {
	r := Record{Events: slices.Repeat([]Event{{Kind: "got"}}, 100)}
	if text := r.String(); strings.Count(text, "; got") != maxEventsInText || !strings.HasSuffix(text, "; and 92 more events") {
		t.Errorf("got %s", text)
	}
}

// Scripts rely on these names.
func TestJSON(t *testing.T) {
	want := `{"index":7,"position":1,"time":"` + noon.Format(time.RFC3339Nano) + `","user":"ann","application":"billing","qmgr":"QM1",` +
		`"connection":"0000000000000001","kind":"put","object":"A","outcome":"ok","events":[` +
		`{"kind":"put","qmgr":"QM1","queue":"A","msg_id":"` + sampleID + `","length":7,"uow":2},` +
		`{"kind":"skipped","qmgr":"QM1","queue":"COPY","from":"A","reason":2053,"reason_name":"MQRC_Q_FULL","cause":"COPY is full"},` +
		`{"kind":"delivered","qmgr":"QM1","queue":"A","connection":"0000000000000005"}]}`
	if got, err := json.Marshal(sampleTrail()[1]); err != nil || string(got) != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestPublicationAndDuplicate(t *testing.T) {
	put := commands.Envelope{Command: &commands.Put{}}
	trail := Trail(&commands.Entry{Commands: []commands.Envelope{put, put}}, &fsm.Effects{
		Outcomes: []fsm.Outcome{{}, {Status: fsm.Duplicate}},
		Events:   []fsm.Event{{Kind: fsm.EventCopied, Queue: "A", Topic: "a b\n", Subscription: "books", Origin: mq.ID{0xAB}}},
	})
	encoded, err := json.Marshal(trail)
	if err != nil {
		t.Fatal(err)
	}
	for got, want := range map[string]string{
		trail[0].String(): `; copied A topic="a b\n" sub=books origin=` + sampleID,
		trail[1].String(): "put: duplicate",
		string(encoded):   `{"kind":"copied","queue":"A","topic":"a b\n","subscription":"books","origin":"` + sampleID + `"}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestChannels(t *testing.T) {
	report := commands.Envelope{Command: &commands.Report{}}
	trail := Trail(&commands.Entry{Commands: []commands.Envelope{report, report, {Command: &commands.Adverts{}}}}, &fsm.Effects{
		Outcomes: make([]fsm.Outcome, 3),
		Events:   []fsm.Event{{Kind: fsm.EventGot, Queue: "QM2", Channel: "TO.QM2"}},
	})
	if trail[0].Routine() || !trail[1].Routine() || !trail[2].Routine() {
		t.Errorf("all but the first should be routine: %v", trail)
	}
	encoded, err := json.Marshal(trail[0])
	if err != nil || !strings.HasSuffix(trail[0].String(), "; got QM2 channel=TO.QM2") || !strings.Contains(string(encoded), `"channel":"TO.QM2"`) {
		t.Errorf("got %v and %s, %v", trail[0], encoded, err)
	}
}
