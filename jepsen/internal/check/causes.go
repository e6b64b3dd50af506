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
		if _, known := heard[op.Conn]; !known {
			heard[op.Conn] = op.Start - shortestLease // its connect and opens are not on record
		}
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
			explained = suffered(round, op, op.Start-aftermath, "kill-clients")
		case op.Reason == mq.QueueSpaceNotAvailable:
			explained = suffered(round, op, op.Start-aftermath, "full-disk")
		case op.Reason == mq.ObjectDamaged:
			explained = suffered(round, op, 0, "bit-flip", "truncate-file", "delete-file")
		case op.Reason == mq.ConnectionBroken, op.Reason == mq.CallInterrupted, op.Reason == mq.BackedOut && strings.Contains(op.Error, "2009"):
			// Clients lack the address of a node that was added, and reach it through a peer.
			since := heard[op.Conn] - aftermath
			relayed := suffered(round, op, 0, "members") && suffered(round, op, since, "split", "one-way", "bridge", "flapping", "refuse")
			explained = op.End-heard[op.Conn] >= shortestLease && (relayed || suffered(round, op, since, "slow-clients", "cut-clients", "mute-clients"))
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

// suffered reports whether one of some faults fell on a call's own connection, or
// its cluster, between a time and the call's end.
func suffered(round *history.Round, op *history.Op, from history.Time, names ...string) bool {
	return slices.ContainsFunc(round.Faults, func(f history.Fault) bool {
		hit := slices.Contains(f.Conns, op.Conn) || len(f.Conns) == 0 && f.Far == op.Far
		return hit && f.Start <= op.End && f.End >= from && slices.Contains(names, f.Name)
	})
}
