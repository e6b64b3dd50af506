package inspect

import (
	"context"
	"strings"
	"time"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// line is what is kept of a line of `audit log --json`.
type line struct {
	Index       uint64    `json:"index"`
	Position    int       `json:"position"`
	Time        time.Time `json:"time"`
	User        string    `json:"user"`
	Application string    `json:"application"`
	Kind        string    `json:"kind"`
	Object      string    `json:"object"`
	Outcome     string    `json:"outcome"`
	Reason      int32     `json:"reason"`
	Events      []struct {
		Kind        string `json:"kind"`
		MsgID       string `json:"msg_id"`
		Application string `json:"application"`
	} `json:"events"`
}

func (a auditor) trail(ctx context.Context, dir string) (trail history.Trail) {
	kinds := []string{history.RecordConnect, history.RecordPut, history.RecordCommit, history.EventDelivered}
	known := words{}
	complaint, err := ask(ctx, a, []string{"log", "--data", dir, "--kind", strings.Join(kinds, ",")}, func(l *line) {
		trail.Records = append(trail.Records, l.record(known))
	})
	trail.Error = textOf(complaint, err)
	return trail
}

func (l *line) record(known words) history.Record {
	record := history.Record{
		Index: l.Index, Position: l.Position, Wall: l.Time.UnixMilli(), User: known.one(l.User), Conn: known.one(l.Application),
		Kind: known.one(l.Kind), Object: known.one(l.Object), Outcome: known.one(l.Outcome), Reason: mq.Reason(l.Reason),
	}
	for _, e := range l.Events {
		switch e.Kind {
		case history.EventPut, history.EventPublished, history.EventCommitted, history.EventDelivered, history.EventGot:
			record.Events = append(record.Events, history.Event{Kind: known.one(e.Kind), MsgID: e.MsgID, Conn: known.one(e.Application)})
		}
	}
	return record
}

// words keeps one copy of each of the names that a million records repeat.
type words map[string]string

func (w words) one(word string) string {
	if known, ok := w[word]; ok {
		return known
	}
	w[word] = word
	return word
}
