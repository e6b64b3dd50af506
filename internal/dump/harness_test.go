package dump

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// rig is a state machine with one connection. It has no network, so no channel dials.
type rig struct {
	t   testing.TB
	m   fsm.Machine
	seq uint64
	now int64
}

func newRig(t testing.TB, user string, year int, qmgrs ...string) *rig {
	r := &rig{t: t, m: fsm.New(), now: time.Date(year, time.March, 4, 5, 6, 7, 0, time.UTC).UnixNano()}
	r.apply(commands.Envelope{Command: &commands.Init{QueueManagers: qmgrs, Rules: fsm.Rules}})
	r.apply(commands.Envelope{Conn: 1, Command: &commands.Connect{User: user}})
	return r
}

func newSource(t testing.TB, qmgrs ...string) *rig { return newRig(t, "alice", 2030, qmgrs...) }

func (r *rig) apply(e commands.Envelope) *commands.Refusal {
	effects, err := r.m.Apply(&commands.Entry{Index: r.m.Index() + 1, Wall: r.now, Clock: r.now, Commands: []commands.Envelope{e}}, false)
	if err != nil || effects.Outcomes[0].Status == fsm.Ignored {
		r.t.Fatalf("%+v was not applied: %v", e.Command, err)
	}
	return effects.Outcomes[0].Refusal
}

func (r *rig) send(command commands.Command) *commands.Refusal {
	if commands.IsRead(command) {
		return nil
	}
	r.seq++
	return r.apply(commands.Envelope{Conn: 1, Seq: r.seq, Confirm: r.seq - 1, Command: command})
}

// try runs a script, and returns its failures.
func (r *rig) try(script string) (failures []string) {
	for reader := mqsc.NewReader(strings.NewReader(script)); ; {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return failures
		} else if err != nil {
			r.t.Fatal(err)
		}
		if line.Command == nil {
			continue
		}
		refusal := line.Command.Refusal
		if refusal == nil {
			var command commands.AdminCommand
			if command, refusal = mqsc.Parse(line.Command.Text); refusal == nil {
				refusal = r.send(command)
			}
		}
		if refusal != nil {
			failures = append(failures, fmt.Sprintf("%.600s: %v", line.Command.Text, refusal.Err()))
		}
	}
}

func (r *rig) run(script string) {
	r.t.Helper()
	if failures := r.try(script); failures != nil {
		r.t.Fatalf("%d commands failed, first %s", len(failures), failures[0])
	}
}

func (r *rig) dump(o Options) (text string, warnings []string) {
	o.EveryQMgr = o.QMgr == ""
	configuration, refusal := o.Take(r.m, nil)
	if refusal != nil {
		r.t.Fatal(refusal.Err())
	}
	var out strings.Builder
	if err := Write(configuration, o, func(p Part) error {
		out.WriteString(p.Text)
		warnings = append(warnings, p.Warnings...)
		return nil
	}); err != nil {
		r.t.Fatal(err)
	}
	return out.String(), warnings
}

// displayed is DISPLAY ALL of every definition, without dates, generated ids, and the depth that events add.
func (r *rig) displayed() (lines []string) {
	generated := []string{"CRDATE", "CRTIME", "ALTDATE", "ALTTIME", "QMID", "SUBID", "CURDEPTH"}
	for _, qmgr := range r.m.QueueManagers() {
		for _, t := range append(definable(), attr.QMgr, attr.ChannelRule, attr.AuthRecord) {
			query := commands.Display{Admin: commands.Admin{Type: t, Name: "*"}, All: true}
			if isQueue(t) {
				query.Disposition = "ALL"
			}
			for reply := (commands.Reply{More: true}); reply.More; query.After = reply.Next {
				reply = r.m.Query(qmgr, &query)
				for _, o := range reply.Objects {
					lines = append(lines, qmgr+fmt.Sprintf(" %#v", withoutIDs(o, generated)))
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func withoutIDs(o mq.Object, generated []string) (words []string) {
	subID := ""
	if i := slices.IndexFunc(o.Attributes, func(a mq.Attribute) bool { return a.Keyword == "SUBID" }); i >= 0 {
		subID = o.Attributes[i].Value
	}
	for _, a := range o.Attributes {
		if strings.HasPrefix(a.Value, "SYSTEM.MANAGED.DURABLE.") || a.Keyword == "DESTCORL" && a.Value == subID {
			a.Value = "generated"
		}
		if !slices.Contains(generated, a.Keyword) {
			words = append(words, a.Keyword+"="+a.Value)
		}
	}
	return words
}

func definable() (types []attr.Type) {
	for _, t := range attr.Types {
		if t.Members == nil && t.Type != attr.QMgr && t.Type != attr.ChannelRule && t.Type.Attr(attr.AlteredDate) != nil {
			types = append(types, t.Type)
		}
	}
	return types
}

// roundTrip loads the dump into a new cluster, as another user at another time, and
// returns it. What DISPLAY shows must be the same unless the dump has warned.
func (r *rig) roundTrip(o Options) (text string, warnings []string) {
	r.t.Helper()
	text, warnings = r.dump(o)
	loaded := newRig(r.t, "bob", 2031, r.m.QueueManagers()...)
	loaded.run(text)
	again, _ := loaded.dump(o)
	requireSame(r.t, "the second dump", strings.Split(text, "\n"), strings.Split(again, "\n"))
	if warnings == nil {
		requireSame(r.t, "DISPLAY", r.displayed(), loaded.displayed())
	}
	return text, warnings
}

func requireSame(t testing.TB, what string, want, got []string) {
	t.Helper()
	for i := range max(len(want), len(got)) {
		if i >= len(want) || i >= len(got) || want[i] != got[i] {
			a, b := strings.Join(want[i:], "\n"), strings.Join(got[i:], "\n")
			same := 0
			for same < min(len(a), len(b)) && a[same] == b[same] {
				same++
			}
			from := max(same-40, 0)
			t.Fatalf("%s differs at line %d, %.80q:\nwant %.160q\n got %.160q", what, i+1, a, a[from:], b[from:])
		}
	}
}
