package metrics

import (
	"math"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/door/web"
	"raftmq/mq"
	"raftmq/projections"
)

// maxHandles is how many of a queue's users are named.
const maxHandles = 200

var queueTypes = map[attr.Type]string{attr.QLocal: "local", attr.QAlias: "alias", attr.QRemote: "remote", attr.QModel: "model"}

type queueRow struct {
	Name              string    `json:"name"`
	Type              string    `json:"type"`
	Description       string    `json:"description,omitempty"`
	Depth             int       `json:"depth"`
	MaxDepth          int       `json:"max_depth"`
	OldestSeconds     float64   `json:"oldest_seconds"`
	PutRate           float64   `json:"put_rate"`
	GetRate           float64   `json:"get_rate"`
	Puts              uint64    `json:"puts"`
	Gets              uint64    `json:"gets"`
	Expired           uint64    `json:"expired"`
	Skipped           uint64    `json:"skipped"`
	Uncommitted       int       `json:"uncommitted"`
	Readers           int       `json:"readers"`
	Writers           int       `json:"writers"`
	LastPut           time.Time `json:"last_put,omitzero"`
	LastGet           time.Time `json:"last_get,omitzero"`
	PutInhibited      bool      `json:"put_inhibited,omitempty"`
	GetInhibited      bool      `json:"get_inhibited,omitempty"`
	Dynamic           bool      `json:"dynamic,omitempty"`
	Shared            bool      `json:"shared,omitempty"`
	Transmission      bool      `json:"transmission,omitempty"`
	DeadLetter        bool      `json:"dead_letter,omitempty"`
	StreamQueue       string    `json:"stream_queue,omitempty"`
	MustDuplicate     bool      `json:"must_duplicate,omitempty"`
	BackoutQueue      string    `json:"backout_queue,omitempty"`
	Target            string    `json:"target,omitempty"`
	TargetsTopic      bool      `json:"targets_topic,omitempty"`
	RemoteQMgr        string    `json:"remote_qmgr,omitempty"`
	TransmissionQueue string    `json:"transmission_queue,omitempty"`
}

func (v view) queueRow(q *fsm.QueueStat) queueRow {
	rates := v.sample.QueueRates(q)
	return queueRow{
		Name: q.Name, Type: queueTypes[q.Type], Description: q.Description, Depth: q.Depth, MaxDepth: q.MaxDepth,
		OldestSeconds: v.secondsSince(q.OldestPut), PutRate: rounded(rates.Put), GetRate: rounded(rates.Get),
		Puts: q.Puts, Gets: q.Gets, Expired: q.Expired, Skipped: q.Skipped, Uncommitted: q.Uncommitted,
		Readers: q.Readers, Writers: q.Writers, LastPut: timeOf(q.LastPut), LastGet: timeOf(q.LastGet),
		PutInhibited: q.PutInhibited, GetInhibited: q.GetInhibited, Dynamic: q.Dynamic, Shared: q.Shared,
		Transmission: q.Transmits, DeadLetter: q.Name == v.DeadLetterQueue,
		StreamQueue: q.StreamQueue, MustDuplicate: q.MustDuplicate, BackoutQueue: q.BackoutQueue,
		Target: q.Target, TargetsTopic: q.TargetsTopic, RemoteQMgr: q.RemoteQMgr, TransmissionQueue: q.TransmissionQueue,
	}
}

func rounded(rate float64) float64 { return math.Round(rate*100) / 100 }

func timeOf(wall int64) time.Time {
	if wall == 0 {
		return time.Time{}
	}
	return time.Unix(0, wall).UTC()
}

// fill is the share of MAXDEPTH that is taken. An empty queue has none, even with MAXDEPTH(0).
func fill(q *fsm.QueueStat) float64 { return float64(q.Depth) / float64(max(q.MaxDepth, 1)) }

func listQueues(v view, r *web.Request) (page[queueRow], error) {
	by := orders[*fsm.QueueStat]{
		"depth":    func(q *fsm.QueueStat) float64 { return float64(q.Depth) },
		"fill":     fill,
		"age":      func(q *fsm.QueueStat) float64 { return v.secondsSince(q.OldestPut) },
		"put_rate": func(q *fsm.QueueStat) float64 { return v.sample.QueueRates(q).Put },
		"get_rate": func(q *fsm.QueueStat) float64 { return v.sample.QueueRates(q).Get },
	}
	query := r.Query()
	typ := query.Choice("type", "all", "local", "alias", "remote", "model")
	l, err := readListing(query, by)
	if err != nil {
		return page[queueRow]{}, err
	}
	var queues []*fsm.QueueStat
	for q := range v.queues {
		if l.wants(q.Name, queueInUse(q)) && (typ == "all" || typ == queueTypes[q.Type]) {
			queues = append(queues, q)
		}
	}
	return pageOf(l, queues, by, v.queueRow), nil
}

func queueInUse(q *fsm.QueueStat) bool { return q.Depth+q.Readers+q.Writers > 0 }

type history struct {
	StepSeconds float64 `json:"step_seconds"`
	Points      []point `json:"points"`
}

type point struct {
	Time    time.Time `json:"time"`
	PutRate float64   `json:"put_rate"`
	GetRate float64   `json:"get_rate"`
	Depth   int       `json:"depth"`
}

func historyOf(points []projections.Point) history {
	h := history{StepSeconds: projections.Step.Seconds(), Points: make([]point, len(points))}
	for i, p := range points {
		h.Points[i] = point{p.Time.UTC().Truncate(time.Millisecond), rounded(p.PutRate), rounded(p.GetRate), p.Depth}
	}
	return h
}

type queueDetail struct {
	Queue        queueRow    `json:"queue"`
	History      history     `json:"history"`
	Handles      []handleRow `json:"handles"`
	HandlesTotal int         `json:"handles_total"`
}

type handleRow struct {
	Connection  string `json:"connection"`
	User        string `json:"user"`
	Application string `json:"application"`
	Address     string `json:"address"`
	Input       bool   `json:"input"`
	Exclusive   bool   `json:"exclusive"`
	Output      bool   `json:"output"`
	Browse      bool   `json:"browse"`
}

func (m *Monitor) showQueue(v view, r *web.Request) (queueDetail, error) {
	name := r.PathValue("queue")
	q := v.Queue(name)
	switch {
	// The same refusal whether it exists or not.
	case !v.sees.QueueNamed(name) && (q == nil || !v.sees.Queue(q)):
		return queueDetail{}, commands.Refusef(mq.NotAuthorized, "%s lacks DSP authority on the queue %.64q", r.User, name).Err()
	case q == nil:
		return queueDetail{}, commands.Refusef(mq.UnknownObjectName, "%s has no queue %.64q", v.Name, name).Err()
	}
	detail := queueDetail{Queue: v.queueRow(q), History: historyOf(v.sample.QueueHistory(q)), Handles: []handleRow{}}
	var handles []fsm.HandleStat
	m.node.Inspect(func(machine fsm.Machine) {
		handles, detail.HandlesTotal = machine.HandleStats(v.Name, name, maxHandles)
	})
	for _, h := range handles {
		detail.Handles = append(detail.Handles, handleRow(h))
	}
	return detail, nil
}
