package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/wire"
	"raftmq/mq"
	"raftmq/snapshot"
)

func (n *node) chunk(body string) *commands.Envelope {
	e := n.client(&commands.Chunk{})
	e.Body = []byte(body)
	return e
}

func (n *node) putWith(cmd commands.Put, body string) *commands.Envelope {
	e := n.client(&cmd)
	e.Body = []byte(body)
	return e
}

// dropUpToHere makes the last entry the base.
func (n *node) dropUpToHere() {
	n.checkpoint(unaltered)
	last := n.entry(n.journal.LastIndex())
	live, err := replay.LiveExtents(n.dir, last.Index)
	must(n.t, err)
	must(n.t, n.journal.SetBase(n.t.Context(), journal.Link{Index: last.Index, Term: last.Term, Chain: last.Chain}, live))
	must(n.t, snapshot.DropBefore(filepath.Join(n.dir, replay.CheckpointDir), last.Index))
}

func words(values ...any) string { return strings.Join(strings.Fields(fmt.Sprintln(values...)), " ") }

// gather returns an audit's items, each as describe gives it, and a failure after them.
func gather[O, T any](n *node, ask func(Source, context.Context, O, func(T) error) error, opts O, describe func(T) string) string {
	var items []string
	if err := ask(Source{Dir: n.dir}, n.t.Context(), opts, func(item T) error {
		items = append(items, describe(item))
		return nil
	}); err != nil {
		items = append(items, err.Error())
	}
	return strings.Join(items, "; ")
}

func (n *node) logged(f Filter) string {
	return gather(n, Source.Log, LogOptions{Filter: f}, func(l Line) string {
		text := words(l.Index, l.Kind)
		for _, e := range l.Events {
			text += " " + e.Kind + ":" + e.Queue
		}
		return text
	})
}

func (n *node) traced(opts TraceOptions) string {
	return gather(n, Source.Trace, opts, func(l TraceLine) string {
		if l.Type == TraceStep {
			return words(l.Kind, l.Queue, l.User)
		}
		return words(l.Type, l.Kind, l.Queue, l.Note)
	})
}

func (n *node) chosen(opts ChooseOptions) string {
	return gather(n, Source.Choose, opts, func(c Chosen) string { return words(c.Queue, string(c.Message.Body), c.Unfit, c.Lost) })
}

func text(s string) MessageFilter { return MessageFilter{Text: []byte(s)} }

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func expectIn(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestFilters(t *testing.T) {
	n := newLab(t)
	n.commit(n.admin("CLEAR QLOCAL(ORDERS)"))
	n.stop()
	for want, f := range map[string]Filter{
		"5 put put:ORDERS streamed:COPY; 9 time expired:COPY; 10 clear cleared:ORDERS": {MessageFilter: text("first")},
		"9 time expired:COPY; 10 clear cleared:ORDERS":                                 {MessageFilter: text("first"), From: "7"},
		"5 put streamed:COPY; 9 time expired:COPY":                                     {MessageFilter: text("first"), Queue: "CO*"},
		"4 define; 4 define; 9 time expired:COPY":                                      {Kinds: []string{"DEFINE", "expired"}, To: "9"},
		"3 connect; 4 define; 4 define":                                                {User: "ann", To: "4"},
		"":                                                                             {User: "an"},
	} {
		expect(t, n.logged(f), want)
	}
	for _, f := range []Filter{{MessageFilter: text("third")}, {Outcome: "refused"}, {Outcome: "2053"}, {Outcome: "mqrc_q_full"}} {
		expect(t, n.logged(f), "7 put")
	}
	expectIn(t, n.logged(Filter{Kinds: []string{"putt"}}), `"putt" is no kind`)
	expectIn(t, n.logged(Filter{Outcome: "fine"}), `"fine" is no outcome`)
	expectIn(t, n.logged(Filter{MessageFilter: MessageFilter{Selector: "a >"}}), "2459")
}

func TestTextAcrossChunks(t *testing.T) {
	n := newNode(t)
	n.commit(n.admin("DEFINE QLOCAL(Q) MAXDEPTH(1)"))
	for range 2 {
		n.commit(n.chunk("pay REF"))
		n.commit(n.putWith(commands.Put{Queue: "Q", Chunks: 1}, "-17 now"))
	}
	n.stop()
	expect(t, n.logged(Filter{MessageFilter: text("REF-17")}), "6 put put:Q; 8 put")
	expect(t, n.traced(TraceOptions{MessageFilter: text("REF-17")}), "put Q ann; refused Q ann; now queued Q")
	expect(t, n.chosen(ChooseOptions{Filter: Filter{MessageFilter: text("REF-17")}}), "Q pay REF-17 now")
}

func TestDeliveryNamesAUserWhoHasBeenSilent(t *testing.T) {
	n := newNode(t)
	hash := commands.HashSecret([]byte("other"))
	bob := commands.ConnIDOf(hash)
	n.commit(n.admin("DEFINE QLOCAL(ORDERS)"),
		&commands.Envelope{Conn: bob, Command: &commands.Connect{SecretHash: hash, User: "bob"}},
		&commands.Envelope{Conn: bob, Seq: 1, Command: &commands.Open{Name: "ORDERS", Options: mq.Input}},
		&commands.Envelope{Conn: bob, Seq: 2, Command: &commands.Get{Handle: 1, Wait: commands.Forever}})
	n.dropUpToHere()
	n.commit(n.put("payment"))
	n.stop()
	expect(t, n.traced(TraceOptions{MessageFilter: text("pay")}), "put ORDERS ann; delivered ORDERS bob; now held ORDERS")
	expect(t, n.logged(Filter{User: "bob"}), "5 put delivered:ORDERS")
}

func TestPublicationIsFollowedAndChosen(t *testing.T) {
	n := newNode(t)
	n.commit(n.admin("DEFINE QLOCAL(A)"), n.admin("DEFINE QLOCAL(B)"),
		n.admin("DEFINE SUB(A) TOPICSTR('t') DEST(A)"), n.admin("DEFINE SUB(B) TOPICSTR('t') DEST(B)"))
	publish := commands.Put{Topic: commands.Topic{String: "t"}, Retain: true}
	first := publish
	first.Message = mq.Message{MsgID: mq.ID{1}, CorrelID: mq.ID{2}}
	n.commit(n.putWith(first, "one"), n.putWith(publish, "two"))
	n.commit(n.admin("CLEAR QLOCAL(A)"))
	n.stop()
	for _, f := range []MessageFilter{{MsgIDs: []mq.ID{{1}}}, {CorrelID: mq.ID{2}}, text("one")} {
		expect(t, n.traced(TraceOptions{MessageFilter: f}),
			"published ann; copied A ann; copied B ann; retained ann; cleared A ann; now cleared A; now queued B; now replaced")
		expect(t, n.chosen(ChooseOptions{Filter: Filter{MessageFilter: f}}), "A one; B one")
		expect(t, n.chosen(ChooseOptions{Filter: Filter{MessageFilter: f}, OneQueue: true}), "one")
	}
}

func TestChoiceTellsMessagesWithOneIDApartAndHeedsCommits(t *testing.T) {
	n := newNode(t)
	n.commit(n.admin("DEFINE QLOCAL(COPY)"), n.admin("DEFINE QLOCAL(Q) STREAMQ(COPY)"))
	for uow, body := range []string{"plain", "committed", "undone", "open"} {
		n.commit(n.putWith(commands.Put{Queue: "Q", UOW: uint64(uow), Message: mq.Message{MsgID: mq.ID{7}}}, body))
	}
	n.commit(n.client(&commands.Commit{UOW: 1}), n.client(&commands.Backout{UOW: 2}))
	n.commit(n.admin("CLEAR QLOCAL(COPY)"))
	n.stop()
	for _, f := range []Filter{{Kinds: []string{"put"}}, {MessageFilter: MessageFilter{MsgIDs: []mq.ID{{7}}}}} {
		expect(t, n.chosen(ChooseOptions{Filter: f}), "Q plain; Q committed; Q undone its put was never committed; Q open its put was never committed")
	}
	expect(t, n.chosen(ChooseOptions{Filter: Filter{From: "10"}}), "Q plain; Q committed")
	expectIn(t, n.chosen(ChooseOptions{Filter: Filter{QMgr: "QM1", Queue: "*"}}), "with no filter")
}

func TestHistoryWithABase(t *testing.T) {
	n := newNode(t)
	n.commit(n.admin("DEFINE QLOCAL(ORDERS)"), n.admin("DEFINE QLOCAL(OLD)"))
	n.commit(n.put("forgotten"), n.admin("CLEAR QLOCAL(ORDERS)"))
	n.commit(n.put("cleared later"), n.putWith(commands.Put{Queue: "OLD"}, "waiting"))
	early := Head{5, n.entry(5).Chain}
	n.dropUpToHere()
	n.commit(n.admin("CLEAR QLOCAL(ORDERS)"))
	n.stop()

	expect(t, n.logged(Filter{}), "7 clear cleared:ORDERS")
	expect(t, n.logged(Filter{From: "2001-01-01"}), "7 clear cleared:ORDERS")
	expectIn(t, n.traced(TraceOptions{MessageFilter: text("waiting")}), "has left the retained history", `by "ann"`, "; now queued OLD")
	expectIn(t, n.traced(TraceOptions{MessageFilter: text("later")}), "has left the retained history", "; cleared ORDERS ann; now cleared ORDERS")
	expect(t, n.chosen(ChooseOptions{Filter: Filter{MessageFilter: text("later")}}), "ORDERS cleared later")
	expectIn(t, n.chosen(ChooseOptions{Filter: Filter{MessageFilter: text("forgotten")}}), "2033", "has left it, bodies too")
	expect(t, gather(n, Source.Browse, BrowseRequest{When: "6", Queue: "ORDERS"}, func(b Browsed) string {
		if b.Moment != nil {
			return words(b.Moment.Index)
		}
		return string(b.Message.Body)
	}), "6; cleared later")
	describe := func(r Report) string { return words(r.Base, r.KeptBodies, r.Entries, r.Checkpoints, r.Compared.Index) }
	expect(t, gather(n, Source.Verify, VerifyOptions{At: 6}, describe), "6 2 1 1 6")
	expectIn(t, gather(n, Source.Verify, VerifyOptions{Head: early.String()}, describe), "has left the history")
}

func TestEarlierHead(t *testing.T) {
	n := newLab(t)
	chain := n.entry(5).Chain
	n.stop()
	for head, want := range map[string]string{
		Head{5, chain}.String():  "passed",
		Head{6, chain}.String():  "has been rewritten",
		Head{10, chain}.String(): "has been cut short",
		"5:abc":                  "is not a chain head",
	} {
		expectIn(t, gather(n, Source.Verify, VerifyOptions{Head: head}, func(Report) string { return "passed" }), want)
	}
}

func TestFollowerHoldsTheHistoryOnlyWhileItReads(t *testing.T) {
	n := newLab(t)
	held, rounds := 0, 0
	source := Source{
		Dir: n.dir,
		Hold: func() (func(), error) {
			held++
			return func() { held-- }, nil
		},
		CaughtUp: func() error {
			if rounds++; held != 0 {
				t.Errorf("%d holds between rounds", held)
			}
			if rounds == 1 {
				n.commit(n.admin("DEFINE QLOCAL(LATE)"))
			}
			return nil
		},
	}
	seen := errors.New("seen")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := source.Log(ctx, LogOptions{Filter: Filter{Queue: "LATE"}, Follow: true}, func(Line) error { return seen })
	if !errors.Is(err, seen) || held != 0 {
		t.Errorf("Log = %v, with %d holds", err, held)
	}
}

func TestLongMessageCrossesACallWhole(t *testing.T) {
	sent := Message{mq.Message{Body: bytes.Repeat([]byte{0, 0xff}, partBytes), Properties: mq.Properties{"n": mq.ValueOf(int16(3))}}}
	var got []Message
	var progress Progress
	receive := Receiver(func(p Progress) error { progress = p; return nil }, func(m Message) error { got = append(got, m); return nil })
	sender := Sender(func(item any) error {
		if _, ok := item.(wire.Push); ok {
			return nil // the door takes it
		}
		encoded, err := json.Marshal(item)
		if len(encoded) > 2*partBytes {
			t.Errorf("an item has %d bytes", len(encoded))
		}
		return errors.Join(err, receive(encoded))
	})
	must(t, errors.Join(sender.Send(sent), sender.Progress(Progress{Index: 1, Last: 2}), sender.Send(sent)))
	if !reflect.DeepEqual(got, []Message{sent, sent}) || progress != (Progress{Index: 1, Last: 2}) {
		t.Errorf("got %d messages, not as they were sent, or the progress %v", len(got), progress)
	}
}
