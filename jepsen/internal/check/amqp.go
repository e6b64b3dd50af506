package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// checkAMQP keeps a ledger for each Number, which tells the first send of a message
// from those that followed a doubt. So each send is stored once at most, and a
// message is repeated only by a second send, or after an unconfirmed delivery.
func checkAMQP(r *Result, round *history.Round, ops []history.Op) {
	ops = slices.Clone(ops)
	numbers := map[int64]bool{}
	for i := range ops {
		numbers[ops[i].Number] = true
		ops[i].MsgID = "" // only the last drain knows any
	}
	for _, queue := range []string{"AMQP.ROOMY", "AMQP.TIGHT"} {
		var before *ledger
		for _, number := range slices.Sorted(maps.Keys(numbers)) {
			here := func(op *history.Op) bool { return op.Object == queue && op.Number == number }
			l := newLedgerOf(ops, queue, here, here)
			l.check(r)
			if number != 0 {
				l.checkResends(r, before)
			}
			before = l
		}
	}
	checkAMQPCauses(r, round, ops)
}

// checkResends holds that a second send, which excuses a second copy, had a doubt before it.
func (l *ledger) checkResends(r *Result, before *ledger) {
	for _, e := range l.entries {
		r.examined("messages sent again", 1)
		if before == nil || before.byValue[e.send.Value] == nil || before.byValue[e.send.Value].send.Outcome != history.Unknown {
			r.violated("needless-resend", e.send.Start, "%s, though the send before it was not in doubt", told(e.send))
		}
	}
}

// checkAMQPCauses holds that a put is rejected only for a full queue or disk, and that
// a connection ends only by a fault of its own or of its node: not as another node dies.
func checkAMQPCauses(r *Result, round *history.Round, ops []history.Op) {
	var native []history.Op
	for i := range ops {
		op := &ops[i]
		var explained bool
		switch {
		case op.Text == "":
			native = append(native, *op)
			continue
		case op.Outcome == history.OK, op.Reason == mq.QueueFull && op.Object == "AMQP.TIGHT":
			continue
		case op.Outcome == history.Failed:
			explained = op.Reason == mq.QueueSpaceNotAvailable && suffered(round, op, op.Start-aftermath, "full-disk")
		case strings.Contains(op.Error, context.DeadlineExceeded.Error()):
			r.examined("calls that their client gave up", 1) // how long a pause may be is for progress to say
			continue
		default:
			explained = slices.ContainsFunc(round.Faults, func(f history.Fault) bool { return mayDisconnect(f, op) })
		}
		if r.examined("errors with a cause", 1); !explained {
			r.violated("needless-error", op.End, "no fault accounts for %s by way of %s: %s", told(op), op.Text, op.Error)
		}
	}
	checkCauses(r, round, native)
}

// mayDisconnect reports whether a fault may have ended the connection of an op.
func mayDisconnect(f history.Fault, op *history.Op) bool {
	recent := f.End >= op.Start-aftermath
	switch {
	case f.Start > op.End:
		return false
	case len(f.Conns) > 0:
		return recent && slices.Contains(f.Conns, op.Conn)
	case f.Far || f.Family == "clock":
		return false
	}
	switch f.Name {
	case "kill-leader", "kill-follower", "stop":
		return recent && f.Detail == op.Text
	case "transfer", "cut-channel":
		return false
	case "bit-flip", "truncate-file", "delete-file", "members":
		return true // these can end a node, or its way to the leader, at any time afterwards
	}
	return recent
}
