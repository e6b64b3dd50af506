package check

import (
	"maps"
	"slices"
	"testing"
	"time"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// audited is a round whose trail agrees with its ops. Each op has the record of the same name.
type audited struct {
	round   history.Round
	base    uint64
	ops     map[string]*history.Op
	records map[string]*history.Record
}

func newAudited() *audited {
	a := &audited{ops: map[string]*history.Op{}, records: map[string]*history.Record{}}
	a.round = history.Round{Plan: history.Plan{Began: time.Unix(1e9, 0), Nodes: 3}, End: 2 * time.Minute}
	add := func(name string, op history.Op, record history.Record) {
		n := len(a.ops) + 1
		op.Workload, op.Start, op.End = "w", time.Duration(n)*time.Second, time.Duration(n)*time.Second+time.Millisecond
		record.Index, record.Wall, record.User, record.Conn = uint64(10*n), a.round.Plan.Began.Add(op.Start).UnixMilli(), "w", op.Conn
		record.Object, record.Reason, record.Outcome = op.Object, op.Reason, history.RecordOK
		if op.Outcome = history.OK; op.Reason != 0 {
			op.Outcome, record.Outcome = history.Failed, history.RecordRefused
		}
		a.ops[name], a.records[name] = &op, &record
	}
	put := func(name, conn string, v history.Value, id string, reason mq.Reason) {
		add(name, history.Op{Kind: history.Put, Conn: conn, Object: "Q", Value: v, MsgID: id, Reason: reason}, history.Record{Kind: history.RecordPut, Value: v, MsgID: id})
	}
	get := func(name string, v history.Value, id string, unit int64) {
		add(name, history.Op{Kind: history.Get, Conn: "c", Object: "Q", Value: v, MsgID: id, Unit: unit},
			history.Record{Kind: "get", Deliveries: []history.Delivery{{Conn: "c", MsgID: id}}})
	}
	put("first", "a", 1, "m1", 0)
	put("second", "a", 2, "m2", 0)
	put("other", "b", 3, "m3", 0)
	put("full", "a", 4, "", mq.QueueFull)
	get("get", 1, "m1", 0)
	add("unit's put", history.Op{Kind: history.Put, Conn: "a", Object: "Q", Value: 5, Unit: 50}, history.Record{Kind: history.RecordPut, Value: 5, MsgID: "m5", UOW: 1})
	add("commit", history.Op{Kind: history.Commit, Conn: "a", Unit: 50}, history.Record{Kind: history.RecordCommit, UOW: 1})
	get("unit's get", 2, "m2", 60)
	add("commit of a get", history.Op{Kind: history.Commit, Conn: "c", Unit: 60}, history.Record{Kind: history.RecordCommit, UOW: 1})
	return a
}

// retain drops the records before one, as retention does.
func (a *audited) retain(name string) {
	a.base = a.records[name].Index - 1
	maps.DeleteFunc(a.records, func(_ string, r *history.Record) bool { return r.Index <= a.base })
}

func (a *audited) again(name string) *history.Record {
	record := *a.records[name]
	record.Index++
	a.records[name+" again"] = &record
	return &record
}

func (a *audited) swap(x, y string) {
	a.records[x].Index, a.records[y].Index = a.records[y].Index, a.records[x].Index
}

func (a *audited) judge() Result {
	trail := history.Trail{Base: a.base}
	for _, record := range a.records {
		trail.Records = append(trail.Records, *record)
	}
	slices.SortFunc(trail.Records, func(x, y history.Record) int { return int(x.Index) - int(y.Index) })
	var ops []history.Op
	for _, op := range a.ops {
		ops = append(ops, *op)
	}
	a.round.Clusters = []history.Inspected{{Trail: trail}}
	return run("audit", audit, &a.round, ops)
}

func TestAudit(t *testing.T) {
	clockFault := []history.Fault{{Family: "clock"}}
	for _, test := range []struct {
		name, want string
		alter      func(*audited)
	}{
		{"a put is missing", "success not on record", func(a *audited) { delete(a.records, "other") }},
		{"a commit is missing", "success not on record", func(a *audited) { delete(a.records, "commit") }},
		{"the commit of a get is missing", "success not on record", func(a *audited) { delete(a.records, "commit of a get") }},
		{"a put in doubt is missing", "", func(a *audited) { a.ops["other"].Outcome = history.Unknown; delete(a.records, "other") }},
		{"a put in doubt comes late", "", func(a *audited) { a.ops["other"].Outcome, a.records["other"].Index = history.Unknown, 999 }},
		{"an empty unit's commit is not sent", "", func(a *audited) { a.ops["commit of a get"].Unit = 70; delete(a.records, "commit of a get") }},
		{"a put is applied twice", "recorded twice", func(a *audited) { a.again("first") }},
		{"a commit is applied twice", "recorded twice", func(a *audited) { a.again("commit") }},
		{"a put is sent twice", "", func(a *audited) { a.again("first").Outcome = "repeated" }},
		{"nobody put it", "invented", func(a *audited) { delete(a.ops, "other") }},
		{"nobody committed", "invented", func(a *audited) { delete(a.ops, "commit") }},
		{"it was put on the other cluster", "invented", func(a *audited) { a.ops["other"].Far = true }},
		{"a refused put was stored", "failure on record as success", func(a *audited) { a.records["full"].Outcome = history.RecordOK }},
		{"a failed commit took effect", "failure on record as success", func(a *audited) { a.ops["commit"].Outcome = history.Failed }},
		{"one of two failed puts was stored", "failure on record as success", func(a *audited) {
			a.ops["other"].Outcome = history.Failed
			a.ops["retry"] = new(*a.ops["other"])
		}},
		{"an acknowledged put was refused", "success on record as refusal", func(a *audited) { a.records["other"].Outcome = history.RecordRefused }},
		{"a refusal is missing", "refusal not on record", func(a *audited) { delete(a.records, "full") }},
		{"a refusal has no body", "", func(a *audited) { a.records["full"].Value = 0 }},
		{"the client refused", "", func(a *audited) { a.ops["full"].Reason = mq.ConnectionBroken; delete(a.records, "full") }},
		{"the reason", "other reason", func(a *audited) { a.records["full"].Reason = mq.PutInhibited }},
		{"the MsgID", "other MsgID", func(a *audited) { a.records["other"].MsgID = "x" }},
		{"the user", "other user", func(a *audited) { a.records["commit"].User = "x" }},
		{"the queue", "other object", func(a *audited) { a.records["first"].Object = "X" }},
		{"the body", "other message", func(a *audited) { a.ops["get"].Value = 3 }},
		{"delivered to another", "delivery not on record", func(a *audited) { a.records["get"].Deliveries[0].Conn = "b" }},
		{"received twice", "delivery not on record", func(a *audited) { a.ops["get again"] = a.ops["get"] }},
		{"two connections swap", "against real time", func(a *audited) { a.swap("second", "other") }},
		{"delivered after it was received", "against real time", func(a *audited) { a.swap("get", "unit's put") }},
		{"concurrent puts swap", "", func(a *audited) { a.ops["second"].End = time.Minute; a.swap("second", "other") }},
		{"pipelined puts swap", "against the connection's order", func(a *audited) { a.ops["first"].End = time.Minute; a.swap("first", "second") }},
		{"stamped early", "wrong time", func(a *audited) { a.records["other"].Wall -= 5000 }},
		{"stamped early by a wrong clock", "", func(a *audited) { a.round.Faults = clockFault; a.records["other"].Wall -= 5000 }},
		{"stamped late by a wrong clock", "wrong time", func(a *audited) { a.round.Faults = clockFault; a.records["other"].Wall += 5000 }},
		{"the trail begins late", "", func(a *audited) { a.retain("other") }},
		{"it begins within a unit", "", func(a *audited) { a.retain("commit") }},
		{"a late trail lacks a later put", "success not on record", func(a *audited) { a.retain("second"); delete(a.records, "other") }},
		{"a late trail lacks a later get", "delivery not on record", func(a *audited) { a.retain("other"); delete(a.records, "get") }},
		{"a late trail lacks a new consumer's delivery", "delivery not on record", func(a *audited) {
			a.retain("other")
			a.ops["get"].Kind = history.Deliver
			delete(a.records, "get")
		}},
		{"an old consumer's was prefetched before it", "", func(a *audited) {
			a.retain("other")
			a.ops["get"].Kind, a.ops["get"].Conn = history.Deliver, "a"
			delete(a.records, "get")
		}},
	} {
		a := newAudited()
		test.alter(a)
		r := a.judge()
		if got := slices.Collect(maps.Keys(r.Broken)); len(got) != min(len(test.want), 1) || test.want != "" && got[0] != test.want {
			t.Errorf("%s: broke %q, want %q: %v", test.name, got, test.want, r.Violations)
		}
	}
}

func TestAuditCountsOnlyWhatTheTrailCovers(t *testing.T) {
	a := newAudited()
	if r := a.judge(); len(r.Broken) > 0 || r.Examined["acknowledged puts"] != 4 || r.Examined["refused puts"] != 1 ||
		r.Examined["acknowledged commits"] != 2 || r.Examined["received messages"] != 2 {
		t.Errorf("the whole trail: %+v", r)
	}
	a.retain("other")
	if r := a.judge(); r.Examined["acknowledged puts"] != 2 || r.Examined["calls that may be older than the trail"] != 2 {
		t.Errorf("a late trail: %+v", r)
	}
}
