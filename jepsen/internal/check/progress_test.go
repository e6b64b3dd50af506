package check

import (
	"maps"
	"testing"
	"time"

	"raftmq/jepsen/internal/history"
)

func TestProgress(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*history.Round)
		want  map[string]int
	}{
		"clean":    {func(*history.Round) {}, nil},
		"incident": {func(r *history.Round) { r.Incidents = []history.Incident{{Text: "a panic"}} }, map[string]int{"incident": 1}},
		"slow":     {func(r *history.Round) { r.Recoveries[0].Served++ }, map[string]int{"slow recovery": 1}},
		"too soon": {func(r *history.Round) { r.Ops[0].Start = r.Calm - 1 }, map[string]int{"stalled": 1}},
		"too late": {func(r *history.Round) { r.Ops[0].End = r.Calm + RecoveryLimit + 1 }, map[string]int{"stalled": 1}},
		"refused":  {func(r *history.Round) { r.Ops[0].Outcome = history.Failed }, map[string]int{"stalled": 1}},
	} {
		round := &history.Round{
			Plan: history.Plan{Workloads: []string{"queue"}}, Calm: time.Minute,
			Recoveries: []history.Recovery{{Healed: time.Second, Served: time.Second + RecoveryLimit}},
			Ops:        []history.Op{{Workload: "queue", Kind: history.Put, Outcome: history.OK, Start: time.Minute, End: time.Minute}},
		}
		c.spoil(round)
		if got := run("progress", progress, round, round.Ops).Broken; !maps.Equal(got, c.want) {
			t.Errorf("%s: broke %v, want %v", name, got, c.want)
		}
	}
}
