package check

import (
	"slices"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// clientsOwnReasons are those that the client can give without asking the cluster.
var clientsOwnReasons = []mq.Reason{
	0, mq.BackedOut, mq.ConnectionBroken, mq.ConnectionError, mq.HostNotAvailable, mq.QueueManagerNotAvailable, mq.HandleError,
}

// likeCalls are one connection's calls that the trail cannot tell apart, with
// their records, both in order. Most often there is one of each.
type likeCalls struct {
	ops     []*history.Op
	records []*history.Record
}

// callIndex groups calls and records by a key, and keeps the groups in order.
type callIndex[Key comparable] struct {
	byKey  map[Key]*likeCalls
	groups []*likeCalls
}

func (x *callIndex[Key]) of(key Key) *likeCalls {
	group := x.byKey[key]
	if group == nil {
		if group = new(likeCalls); x.byKey == nil {
			x.byKey = map[Key]*likeCalls{}
		}
		x.byKey[key], x.groups = group, append(x.groups, group)
	}
	return group
}

type connReason struct {
	conn   string
	reason mq.Reason
}

// checkPuts knows a put or publication by its connection and its body.
func (a *auditing) checkPuts() {
	type key struct {
		conn  string
		value history.Value
	}
	var puts callIndex[key]
	for _, op := range a.ops {
		if op.Kind == history.Put || op.Kind == history.Publish || op.Kind == history.Request {
			group := puts.of(key{op.Conn, op.Value})
			group.ops = append(group.ops, op)
		}
	}
	bodiless := map[connReason]int{} // the door logs no body with what it refuses
	for _, record := range a.records(history.RecordPut) {
		if record.Value == 0 && record.Outcome == history.RecordRefused {
			bodiless[connReason{record.Conn, record.Reason}]++
			continue
		}
		group := puts.of(key{record.Conn, record.Value})
		group.records = append(group.records, record)
	}
	a.settle("puts", puts.groups, bodiless)
}

// checkCommits knows a commit by the unit of work of a put on record. A
// connection's other commits are told apart only by their order.
func (a *auditing) checkCommits() {
	type key struct {
		conn string
		uow  uint64
	}
	commits := a.records(history.RecordCommit)
	committed := map[key]bool{}
	for _, record := range commits {
		committed[key{record.Conn, record.UOW}] = true
	}
	uows, known := map[int64]uint64{}, map[key]bool{}
	for _, pair := range a.pairs {
		// The commit of a publication that nobody wanted has no event to give its number.
		if k := (key{pair.op.Conn, pair.record.UOW}); pair.op.Unit != 0 && k.uow != 0 && committed[k] {
			uows[pair.op.Unit], known[k] = k.uow, true
		}
	}
	var units callIndex[key]
	used := map[int64]bool{}
	for _, op := range a.ops {
		switch {
		case op.Kind != history.Commit:
			used[op.Unit] = used[op.Unit] || op.Outcome == history.OK && op.Value != 0
		case used[op.Unit] || op.Outcome != history.OK:
			group := units.of(key{op.Conn, uows[op.Unit]})
			group.ops = append(group.ops, op)
		default:
			// The client may not have sent the commit of a unit that holds nothing.
			unsure := *op
			unsure.Outcome = history.Unknown
			group := units.of(key{conn: op.Conn})
			group.ops = append(group.ops, &unsure)
		}
	}
	for _, record := range commits {
		k := key{record.Conn, record.UOW}
		if !known[k] {
			k.uow = 0
		}
		group := units.of(k)
		group.records = append(group.records, record)
	}
	a.settle("commits", units.groups, map[connReason]int{})
}

// settle judges each group. A call has one record at most, so where the numbers
// are equal, each has its own. Those come first, since they set the horizon.
func (a *auditing) settle(what string, groups []*likeCalls, refusals map[connReason]int) {
	acknowledged, refused := "acknowledged "+what, "refused "+what
	for _, group := range groups {
		if len(group.ops) != len(group.records) {
			continue
		}
		for i, op := range group.ops {
			a.compare(op, group.records[i])
			if a.pairs = append(a.pairs, recordedOp{op, group.records[i]}); op.Outcome != history.Unknown {
				a.horizon = min(a.horizon, op.End)
			}
		}
	}
	for _, group := range groups {
		paired := len(group.ops) == len(group.records)
		if !paired {
			a.count(group, refusals)
		}
		for _, op := range group.ops {
			switch {
			case !paired && !a.covers(op):
				a.examined("calls that may be older than the trail", 1)
			case op.Outcome == history.OK:
				a.examined(acknowledged, 1)
			case refusedByCluster(op):
				a.examined(refused, 1)
			default:
				a.examined("calls that failed or were in doubt", 1)
			}
		}
	}
}

func refusedByCluster(op *history.Op) bool {
	return op.Outcome == history.Failed && !slices.Contains(clientsOwnReasons, op.Reason)
}

// compare judges a call by its own record.
func (a *auditing) compare(op *history.Op, record *history.Record) {
	disagree := func(rule, field string, seen, recorded any) {
		a.violated(rule, op.End, "%s has %s %v, but %s has %v", told(op), field, seen, tellRecord(record), recorded)
	}
	switch {
	case op.Outcome == history.Failed && recordedSuccess(record):
		disagree("failure on record as success", "outcome", op.Outcome, record.Outcome)
	case op.Outcome == history.OK && !recordedSuccess(record):
		disagree("success on record as refusal", "outcome", op.Outcome, record.Outcome)
	case refusedByCluster(op) && op.Reason != record.Reason:
		disagree("other reason", "reason", op.Reason, record.Reason)
	case op.Outcome == history.OK && record.Outcome == history.RecordOK && op.Kind != history.Request && op.MsgID != "" && op.MsgID != record.MsgID:
		disagree("other MsgID", "MsgID", op.MsgID, record.MsgID)
	}
	if op.Workload != record.User {
		disagree("other user", "user", op.Workload, record.User)
	}
	if op.Kind != history.Commit && op.Object != record.Object {
		disagree("other object", "object", op.Object, record.Object)
	}
}

// count judges calls whose records cannot be told, by how many there are.
func (a *auditing) count(group *likeCalls, refusals map[connReason]int) {
	if len(group.records) > len(group.ops) {
		last := group.records[len(group.records)-1]
		if len(group.ops) == 0 {
			a.violated("invented", a.timeOf(last), "no client made the call of %s, with value %d on %q", tellRecord(last), last.Value, last.Object)
		} else {
			a.violated("recorded twice", group.ops[0].End, "%s and its like were %d calls, but have %d records, the last being %s",
				told(group.ops[0]), len(group.ops), len(group.records), tellRecord(last))
		}
		return
	}
	successes, possible := 0, 0
	for _, record := range group.records {
		if recordedSuccess(record) {
			successes++
		} else {
			refusals[connReason{record.Conn, record.Reason}]++
		}
	}
	unclaimed := successes
	for _, op := range group.ops {
		if op.Outcome != history.Failed {
			possible++
		}
		switch refusal := (connReason{op.Conn, op.Reason}); {
		case !a.covers(op):
		case op.Outcome == history.OK:
			if unclaimed--; unclaimed < 0 {
				a.violated("success not on record", op.End, "the trail lacks %s, or one like it", told(op))
			}
		case refusedByCluster(op):
			if refusals[refusal]--; refusals[refusal] < 0 {
				a.violated("refusal not on record", op.End, "the trail lacks %s, or one like it", told(op))
			}
		}
	}
	if successes > possible {
		a.violated("failure on record as success", group.ops[0].End, "%s and its like have %d successes on record, but only %d of the calls did not fail",
			told(group.ops[0]), successes, possible)
	}
}
