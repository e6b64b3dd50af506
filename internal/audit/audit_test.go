package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/internal/journal"
	"raftmq/mq"
	"raftmq/projections"
)

func listing(t *testing.T, dir string, opts LogOptions) (records []projections.Record, err error) {
	err = Source{Dir: dir}.Log(t.Context(), opts, func(line Line) error {
		records = append(records, line.Record)
		return nil
	})
	return records, err
}

func printedTime(index uint64) string { return timeOf(index).Format(projections.TimeLayout) }

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestLogSaysWhoDidWhat(t *testing.T) {
	n := newLab(t)
	n.commit(n.admin("DISPLAY QLOCAL(ABSENT)"))
	must(t, n.journal.Append([]journal.Record{n.seal(n.admin("CLEAR QLOCAL(ORDERS)"))})) // never committed
	n.stop()

	records, err := listing(t, n.dir, LogOptions{})
	must(t, err)
	var got []string
	for _, r := range records {
		line := fmt.Sprintf("%d.%d %s %s %s %s %s", r.Index, r.Position, r.User, r.Kind, r.Object, r.Outcome, r.ReasonName)
		for _, e := range r.Events {
			line += fmt.Sprintf(" [%s %s]", e.Kind, e.Queue)
		}
		got = append(got, strings.Join(strings.Fields(line), " "))

		encoded, err := json.Marshal(r)
		if all := string(encoded) + r.String(); err != nil || strings.Contains(all, "payment") || !r.Time.Equal(timeOf(r.Index)) {
			t.Errorf("a body or a wrong time is in %s: %v", all, err)
		}
	}
	want := []string{
		"2.1 init ok",
		"3.1 ann connect ok",
		"4.1 ann define COPY ok",
		"4.2 ann define ORDERS ok",
		"5.1 ann put ORDERS ok [put ORDERS] [streamed COPY]",
		"6.1 ann put ORDERS ok [put ORDERS] [streamed COPY]",
		"7.1 ann put ORDERS refused MQRC_Q_FULL",
		"9.0 time ok [expired COPY]",
		"10.0 time ok [expired COPY]",
		"10.1 ann display ABSENT refused MQRC_UNKNOWN_OBJECT_NAME",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestLogRange(t *testing.T) {
	n := newLab(t)
	n.stop()
	for _, c := range []struct {
		opts          LogOptions
		want, wantErr string
	}{
		{opts: LogOptions{Filter: Filter{From: "5", To: "7"}}, want: "5.1 6.1 7.1"},
		{opts: LogOptions{Filter: Filter{From: "6"}, All: true}, want: "6.1 6.2 7.1 8.1 8.2 9.0 9.1"},
		{opts: LogOptions{Filter: Filter{From: "7", To: "now"}}, want: "7.1 9.0"},
		{opts: LogOptions{Filter: Filter{From: printedTime(6), To: printedTime(7)}}, want: "6.1 7.1"},
		{opts: LogOptions{Filter: Filter{From: "2001-01-01", To: "3"}}, want: "2.1 3.1"},
		{opts: LogOptions{Filter: Filter{From: "9", To: "9999-01-01"}}, want: "9.0"},
		{opts: LogOptions{Filter: Filter{From: printedTime(30)}}},
		{opts: LogOptions{Filter: Filter{From: "now"}}},
		{opts: LogOptions{Filter: Filter{From: "5.1", To: "6.0"}}, want: "5.1 6.1"},
		{opts: LogOptions{Filter: Filter{From: printedTime(7), To: "2020-06-01"}}, want: "7.1 9.0"},
		{opts: LogOptions{Filter: Filter{From: "7", To: "2020-06-01 12:00"}}, want: "7.1 9.0"},
		{opts: LogOptions{Filter: Filter{From: "5", To: "2020-06-01 12:00:06"}}, want: "5.1 6.1"},
		{opts: LogOptions{Filter: Filter{From: "5", To: timeOf(6).Format(time.RFC3339)}}, want: "5.1 6.1"},
		{opts: LogOptions{Filter: Filter{From: "5", To: "2020-06-01 12:00:06.12"}}, want: "5.1 6.1"},
		{opts: LogOptions{Filter: Filter{From: "5", To: "2020-06-01 12:00:06.123455"}}, want: "5.1"},
		{opts: LogOptions{Filter: Filter{To: "2020-06-01 11:59"}}, wantErr: "outside the history"},
		{opts: LogOptions{Filter: Filter{To: "2020-05-31"}}, wantErr: "outside the history"},
		{opts: LogOptions{Filter: Filter{From: "5."}}, wantErr: "is not a point in the history"},
		{opts: LogOptions{Filter: Filter{From: "6", To: "5"}}, wantErr: "ends before it begins"},
		{opts: LogOptions{Filter: Filter{From: "8", To: printedTime(3)}}, wantErr: "ends before it begins"},
		{opts: LogOptions{Filter: Filter{From: "10"}}, wantErr: "has entries 1 to 9"},
		{opts: LogOptions{Filter: Filter{From: "soon"}}, wantErr: `"soon" is not a point in the history`},
	} {
		records, err := listing(t, n.dir, c.opts)
		var got []string
		for _, r := range records {
			got = append(got, fmt.Sprintf("%d.%d", r.Index, r.Position))
		}
		if c.wantErr != "" {
			expectError(t, err, c.wantErr)
		} else if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%+v gave %v, %v; want %s", c.opts, got, err, c.want)
		}
	}
}

func TestRangeBeforeTheHistoryIsWarnedOf(t *testing.T) {
	warnings := func(dir, from string) (got string) {
		// Through a Sender and a Receiver, as from a node.
		receive := Receiver(func(p Progress) error {
			got += p.Warning
			return nil
		}, func(json.RawMessage) error { return nil })
		sender := Sender(func(item any) error {
			encoded, err := json.Marshal(item)
			must(t, err)
			return receive(encoded)
		})
		source := Source{Dir: dir, Progress: sender.Progress}
		must(t, source.Log(t.Context(), LogOptions{Filter: Filter{From: from}}, func(Line) error { return nil }))
		return got
	}
	whole := newLab(t)
	whole.stop()
	expect(t, warnings(whole.dir, "")+warnings(whole.dir, "2001-01-01"), "")

	n := newLab(t)
	n.dropUpToHere()
	n.commit(n.put("kept"))
	n.stop()
	for _, from := range []string{"", "2001-01-01", printedTime(9)} {
		expectIn(t, warnings(n.dir, from), "begins at entry 10, after "+printedTime(9))
	}
	for _, from := range []string{"10", "now", "2020-06-01 12:00:10"} {
		expect(t, warnings(n.dir, from), "")
	}
}

func TestEndBefore(t *testing.T) {
	n := newLab(t)
	n.stop()
	for when, want := range map[string]uint64{"2020-06-02": 9, printedTime(9): 0, "2020-06-01 12:00:07": 0, "2001-01-01": 0, "9": 0, "now": 0} {
		end, err := EndBefore(t.Context(), n.dir, when)
		if err != nil || end.Index != want || want != 0 && !end.Time.Equal(timeOf(want)) {
			t.Errorf("%s: got %+v, %v; want entry %d", when, end, err, want)
		}
	}
}

func at(ctx context.Context, dir, when, qmgr, display string) (moment Moment, err error) {
	err = Source{Dir: dir}.At(ctx, AtRequest{when, qmgr, display}, func(m Moment) error {
		moment = m
		return nil
	})
	return moment, err
}

func depthIn(m Moment) string {
	for _, object := range m.Reply.Objects {
		for _, a := range object.Attributes {
			if a.Keyword == "CURDEPTH" {
				return a.Value
			}
		}
	}
	return ""
}

func TestAt(t *testing.T) {
	n := newLab(t)
	n.stop()
	query := "DISPLAY QLOCAL(COPY) CURDEPTH"
	for _, c := range []struct {
		when  string
		index uint64
		depth string
	}{
		{"4", 4, "0"},
		{"5", 5, "1"},
		{"6", 6, "2"},
		{"now", 9, "1"},
		{printedTime(5), 5, "1"},
		{printedTime(6), 6, "2"},
		{timeOf(6).Format(time.DateTime), 5, "1"},
		{timeOf(8).In(time.FixedZone("", 5*3600)).Format(time.RFC3339Nano), 8, "2"},
		{"2020-06-02", 9, "1"},
	} {
		m, err := at(t.Context(), n.dir, c.when, "QM1", query)
		if err != nil || m.Index != c.index || !m.Time.Equal(timeOf(c.index)) || depthIn(m) != c.depth {
			t.Errorf("at %s: %+v, %v; want depth %s at entry %d", c.when, m, err, c.depth, c.index)
		}
	}
	for when, want := range map[string]string{
		"":           "is not a point in the history",
		"-1":         "is not a point in the history",
		"0":          "has entries 1 to 9",
		"10":         "has entries 1 to 9",
		"1":          "no queue manager yet",
		"1066-10-14": "which begins at " + printedTime(2),
		"9999-01-01": "in the future",
	} {
		_, err := at(t.Context(), n.dir, when, "QM1", query)
		expectError(t, err, want)
	}
	if m, err := at(t.Context(), n.dir, "3", "", query); err != nil || m.Reply.Refusal == nil || m.Reply.Refusal.Reason != mq.UnknownObjectName {
		t.Errorf("before the queue was defined: %+v, %v", m, err)
	}
}

func TestAtJoinsPages(t *testing.T) {
	const queues = 2*commands.MaxPage + 1
	n := newNode(t)
	var defines []*commands.Envelope
	for i := range queues {
		defines = append(defines, n.admin(fmt.Sprintf("DEFINE QLOCAL(Q%d)", i)))
	}
	n.commit(defines...)
	n.stop()
	m, err := at(t.Context(), n.dir, "now", "QM1", "DISPLAY QLOCAL(Q*)")
	if err != nil || len(m.Reply.Objects) != queues || m.Reply.More {
		t.Errorf("got %d queues, more %v, %v", len(m.Reply.Objects), m.Reply.More, err)
	}
}

// each returns the errors of the three audits.
func each(ctx context.Context, dir string) []error {
	_, atErr := at(ctx, dir, "now", "QM1", "DISPLAY QMGR")
	_, verifyErr := Verify(ctx, dir)
	return []error{atErr, verifyErr, Source{Dir: dir}.Log(ctx, LogOptions{}, func(Line) error { return nil })}
}

func TestNotADataDirectory(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "notes"), nil, 0o600))
	for path, want := range map[string]string{
		dir:                          "is not a raftmq data directory: it has no journal",
		filepath.Join(dir, "notes"):  "is not a raftmq data directory: it is a file",
		filepath.Join(dir, "absent"): "cannot read the data directory",
	} {
		for _, err := range each(t.Context(), path) {
			expectError(t, err, want)
		}
	}
}

func TestStoppingEarly(t *testing.T) {
	n := newLab(t)
	n.stop()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, err := range each(ctx, n.dir) {
		expectError(t, err, context.Canceled.Error())
	}
	if err := (Source{Dir: n.dir}).Log(t.Context(), LogOptions{}, func(Line) error { return os.ErrClosed }); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Log = %v, want emit's error", err)
	}
}

func TestBesideARunningNode(t *testing.T) {
	n := newLab(t)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		n.commit(&commands.Envelope{Command: &commands.Tick{}})
		n.checkpoint(unaltered)
		report, err := Verify(t.Context(), n.dir)
		must(t, err)
		if report.Checkpoints > 1 {
			return
		}
	}
	t.Fatal("the audit never saw the node's new entries")
}
