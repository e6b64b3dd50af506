package inspect

import (
	"cmp"
	"context"
	"strings"
	"time"

	"raftmq/jepsen/internal/history"
	"raftmq/jepsen/internal/workload"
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
		Connection  string `json:"connection"` // if it is not the line's
		Application string `json:"application"`
		UOW         uint64 `json:"uow"`
	} `json:"events"`
	Bodies []body `json:"bodies"`
}

type body struct {
	MsgID  string `json:"msg_id"`
	Text   string `json:"body"`
	Binary []byte `json:"body_base64"`
}

func (b body) value() history.Value {
	return max(workload.ValueOf(append(b.Binary, b.Text...)), 0)
}

const delivered = "delivered"

func (a auditor) trail(ctx context.Context, dir string) (trail history.Trail) {
	kinds := []string{history.RecordPut, history.RecordCommit, delivered}
	known := words{}
	complaint, err := ask(ctx, a, []string{"log", "--data", dir, "--bodies", "--kind", strings.Join(kinds, ",")}, func(l *line) {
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
		conn := record.Conn
		if e.Connection != "" {
			conn = known.one(e.Application)
		}
		switch e.Kind {
		case delivered:
			record.Deliveries = append(record.Deliveries, history.Delivery{Conn: conn, MsgID: e.MsgID})
		case "put", "published":
			record.MsgID, record.UOW = e.MsgID, e.UOW
		case "committed", "got":
			record.UOW = cmp.Or(record.UOW, e.UOW)
		}
	}
	if record.Kind == history.RecordPut {
		record.Value = l.valuePut(record.MsgID)
	}
	return record
}

// valuePut finds a put's own body among those of all the messages that it touched.
func (l *line) valuePut(msgID string) history.Value {
	for _, b := range l.Bodies {
		// A put that stored nothing was given no MsgID.
		if b.MsgID == msgID || msgID == "" && strings.Trim(b.MsgID, "0") == "" {
			return b.value()
		}
	}
	return 0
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
