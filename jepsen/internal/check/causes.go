package check

import (
	"context"
	"slices"
	"strings"
	"time"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	// shortestLease is the silence that ends a connection whose socket has closed.
	shortestLease = 2 * time.Second
	// aftermath is how long after its healing a fault may still fail a call.
	aftermath = 5 * time.Second
)

// checkCauses holds that a failover is a pause, not an error. A call fails, or is
// left in doubt, only with a refusal that its workload expects, because its client
// was killed or kept from the leader for a lease, or by a full or damaged disk.
func checkCauses(r *Result, round *history.Round, ops []history.Op, expected ...mq.Reason) {
	heard := map[string]history.Time{} // the leader heard from a connection after this
	for i := range ops {
		op := &ops[i]
		if answeredCommand(op) {
			heard[op.Conn] = max(heard[op.Conn], op.Start)
		}
		if op.Outcome == history.OK || slices.Contains(expected, op.Reason) {
			continue
		}
		r.examined("errors with a cause", 1)
		var explained bool
		switch {
		case wasKilled(op):
			explained = faultBetween(round, op.Start-aftermath, op.End, "client")
		case op.Reason == mq.QueueSpaceNotAvailable:
			explained = faultBetween(round, op.Start-aftermath, op.End, "disk")
		case op.Reason == mq.ObjectDamaged:
			explained = faultBetween(round, 0, op.End, "disk")
		case op.Reason == mq.ConnectionBroken, op.Reason == mq.CallInterrupted, op.Reason == mq.BackedOut && strings.Contains(op.Error, "2009"):
			explained = op.End-heard[op.Conn] >= shortestLease && faultBetween(round, heard[op.Conn]-aftermath, op.End, "client", "network")
		}
		if !explained {
			r.violated("needless-error", op.End, "no fault accounts for %s: %s", told(op), op.Error)
		}
	}
}

// wasKilled reports whether a call's context ended, as only a killed client's does.
func wasKilled(op *history.Op) bool {
	return strings.Contains(op.Error, context.Canceled.Error()) ||
		op.Reason == mq.HostNotAvailable || op.Reason == mq.QueueManagerNotAvailable
}

func faultBetween(round *history.Round, from, to history.Time, families ...string) bool {
	return slices.ContainsFunc(round.Faults, func(f history.Fault) bool {
		return f.Start <= to && f.End >= from && slices.Contains(families, f.Family)
	})
}
