package check

import (
	"slices"
	"time"

	"raftmq/jepsen/internal/history"
)

// RecoveryLimit is how soon a cluster serves a new client once its faults have
// stopped, the start of any dead node included.
const RecoveryLimit = 10 * time.Second

// progress holds the cluster to its recovery time, and keeps a round in which
// nothing worked from passing because nothing went wrong.
func progress(r *Result, round *history.Round, _ []history.Op) {
	for _, incident := range round.Incidents {
		r.violated("incident", incident.At, "%s", incident.Text)
	}
	r.examined("recoveries", len(round.Recoveries))
	for _, recovery := range round.Recoveries {
		if waited := recovery.Served - recovery.Healed; waited > RecoveryLimit {
			r.violated("slow recovery", recovery.Healed, "a put took %v once the faults had stopped, and the limit is %v", waited, RecoveryLimit)
		}
	}
	for _, name := range Stalled(round) {
		r.violated("stalled", round.Calm, "the workload %s stored nothing after the last fault", name)
	}
}

// Stalled lists the workloads that have stored nothing within the limit since the
// last fault.
func Stalled(round *history.Round) []string {
	stored := map[string]bool{}
	for i := len(round.Ops) - 1; i >= 0 && round.Ops[i].End >= round.Calm; i-- {
		op := &round.Ops[i]
		stores := op.Kind == history.Put || op.Kind == history.Publish || op.Kind == history.Request
		if stores && op.Outcome == history.OK && op.Start >= round.Calm && op.End <= round.Calm+RecoveryLimit {
			stored[op.Workload] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(round.Plan.Workloads), func(name string) bool { return stored[name] })
}
