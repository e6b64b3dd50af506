package check

import (
	"slices"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// checkRequest holds that a request is served once, and that the reply to it, and
// no other, reaches a requester that is still there.
func checkRequest(r *Result, round *history.Round, ops []history.Op) {
	replies := map[history.Value]*history.Op{}
	aliveAt := map[string]history.Time{} // the connection had not ended by then
	for i := range ops {
		op := &ops[i]
		if op.Kind == history.Put {
			replies[op.Value] = op
		}
		if op.Kind == history.Confirm && op.Outcome == history.OK {
			aliveAt[op.Conn] = op.Start
		}
	}
	fates, delivered := newFates(ops), map[int64]bool{}
	for i := range ops {
		switch op := &ops[i]; {
		case op.Kind == history.Admin:
			r.examined("counts of temporary queues", 1)
			if op.Number > 0 {
				r.violated("queue-left", op.End, "%d temporary queues outlived their connections, such as %s", op.Number, op.Object)
			}
		case op.Kind != history.Request:
		case op.Outcome == history.OK:
			r.examined("replies", 1)
			if reply := replies[history.Value(op.Number)]; checkReply(r, fates, op, reply) {
				delivered[reply.Unit] = true
			}
		case op.Outcome == history.Unknown && aliveAt[op.Conn] >= op.End:
			r.violated("unanswered", op.End, "%s, on a connection that lived on: %s", told(op), op.Error)
		}
	}
	newLedger(asPlainQueue(ops, delivered), "REQUEST.QUEUE", "REQUEST.QUEUE").check(r)
	checkCauses(r, round, ops, mq.NoMessageAvailable, mq.QueueDeleted)
}

// checkReply reports whether a request got a reply that it could rightly get.
func checkReply(r *Result, f *fates, request, reply *history.Op) bool {
	switch {
	case reply == nil:
		r.violated("invented", request.End, "%s got %d, which no server wrote", told(request), request.Number)
	case history.Value(reply.Number) != request.Value:
		r.violated("wrong-reply", request.End, "%s got the reply to %d: %s", told(request), reply.Number, told(reply))
	case f.stored(reply) == history.Failed:
		r.violated("uncommitted", request.End, "%s got a reply that never committed: %s", told(request), told(reply))
	case request.End < f.commits[reply.Unit].Start:
		r.violated("seen-before-commit", request.End, "%s, before %s", told(request), told(f.commits[reply.Unit]))
	default:
		return true
	}
	return false
}

// asPlainQueue retells the history for a ledger: a request is a put, and a unit
// of work whose reply was delivered has committed, whatever its server heard.
func asPlainQueue(ops []history.Op, delivered map[int64]bool) []history.Op {
	ops = slices.Clone(ops)
	for i := range ops {
		op := &ops[i]
		if op.Kind == history.Request {
			op.Kind = history.Put
		}
		if op.Text == "stored" || op.Kind == history.Commit && delivered[op.Unit] {
			op.Outcome = history.OK
		}
	}
	return ops
}
