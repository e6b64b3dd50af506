package audit

import (
	"context"
	"slices"
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/mq"
)

// reading is an audit for a caller who may read only those queues and topics.
func reading[O, T any](ask func(Source, context.Context, O, func(T) error) error, names ...string) func(Source, context.Context, O, func(T) error) error {
	return func(s Source, ctx context.Context, opts O, emit func(T) error) error {
		s.MayRead = func(qmgr, queue, topic string) bool { return qmgr == "QM1" && slices.Contains(names, queue+topic) }
		return ask(s, ctx, opts, emit)
	}
}

func TestHistoryGivesOnlyWhatMayBeRead(t *testing.T) {
	n := newLab(t)
	n.commit(n.admin("DEFINE QLOCAL(OPEN)"), n.putWith(commands.Put{Queue: "OPEN"}, "open payment"),
		n.putWith(commands.Put{Topic: commands.Topic{String: "news"}}, "published payment"),
		n.putWith(commands.Put{Queue: "ORDERS", Message: mq.Message{Properties: mq.Properties{"amount": mq.ValueOf(int32(9))}}}, "fourth payment"))
	n.stop()

	bodies := func(f Filter, names ...string) string {
		f.Kinds = []string{"put"}
		return gather(n, reading(Source.Log, names...), LogOptions{Filter: f, Bodies: true}, func(l Line) (text string) {
			for _, body := range l.Bodies {
				text += strings.TrimSuffix(*body.Text, " payment")
			}
			if l.BodiesWithheld {
				text += "-"
			}
			return text
		})
	}
	expect(t, bodies(Filter{}), "-; -; -; -; -; -")
	expect(t, bodies(Filter{}, "OPEN", "news"), "-; -; -; open; published; -")
	expect(t, bodies(Filter{}, "COPY"), "first; second; -; -; -; fourth")
	expect(t, bodies(Filter{MessageFilter: text("payment")}, "OPEN"), "open")
	amount := MessageFilter{Selector: "amount = 9"}
	expect(t, bodies(Filter{MessageFilter: amount}, "OPEN"), "")
	expect(t, bodies(Filter{MessageFilter: amount}, "ORDERS"), "fourth")

	trace := func(opts TraceOptions, names ...string) string {
		return gather(n, reading(Source.Trace, names...), opts, func(l TraceLine) string { return words(l.Type, l.Queue) })
	}
	// A right guess at a body reads the same as a wrong one.
	expectIn(t, trace(TraceOptions{MessageFilter: text("second")}, "OPEN"), "2035", trace(TraceOptions{MessageFilter: text("absent")}, "OPEN"))
	expectIn(t, trace(TraceOptions{MessageFilter: text("second"), From: "now"}, "OPEN"), "2035")
	expect(t, trace(TraceOptions{MessageFilter: text("second")}, "ORDERS"), "step ORDERS; now ORDERS")

	choose := func(queue string) string {
		return gather(n, reading(Source.Choose, "OPEN"), ChooseOptions{Filter: Filter{From: "2", Queue: queue}}, func(c Chosen) string { return string(c.Message.Body) })
	}
	expect(t, choose(""), "open payment")
	expectIn(t, choose("ORDERS"), "2035")

	browse := func(queue string) string {
		return gather(n, reading(Source.Browse, "OPEN"), BrowseRequest{When: "now", Queue: queue}, func(b Browsed) string {
			if b.Message != nil {
				return string(b.Message.Body)
			}
			if refusal := b.Moment.Reply.Refusal; refusal != nil {
				return refusal.Reason.Name()
			}
			return "ok"
		})
	}
	expect(t, browse("OPEN"), "ok; open payment")
	expect(t, browse("ORDERS"), "MQRC_NOT_AUTHORIZED")
}

func TestCallsAreListed(t *testing.T) {
	n := newNode(t)
	for _, call := range []commands.Called{
		{Call: "backup", User: "ops"}, {Call: "audit-log", User: "ops"}, {Call: "audit-log", User: "eve", Refusal: &commands.Refusal{Reason: mq.NotAuthorized}},
	} {
		n.commit(&commands.Envelope{Command: &call})
	}
	n.stop()
	expect(t, n.logged(Filter{From: "4"}), "4 call; 6 call")
	expect(t, n.logged(Filter{Kinds: []string{"call"}, User: "ops", Outcome: "ok"}), "4 call; 5 call")
	expect(t, n.logged(Filter{Outcome: "2035"}), "6 call")
}
