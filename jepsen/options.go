package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"raftmq/jepsen/internal/build"
	"raftmq/jepsen/internal/history"
	"raftmq/jepsen/internal/nemesis"
	"raftmq/jepsen/internal/workload"
)

const (
	everything, nothing = "all", "none"
	defaultRound        = 5 * time.Minute
	// A round's history is checked in memory, at about 100 MiB a minute.
	shortestRound, longestRound = time.Second, time.Hour
	longestRun                  = 30 * 24 * time.Hour
	// tinyHistory has a checkpoint taken, and the base moved, every few seconds.
	tinyHistory = "4MiB"
)

// options describe a run.
type options struct {
	seed              uint64
	duration, round   time.Duration
	workloads, faults []string
	nodes             int
	plant, out        string
	keepGoing         bool
}

func workloadNames() (names []string) {
	for _, w := range workload.All() {
		names = append(names, w.Name)
	}
	return names
}

func faultNames() (names []string) {
	for _, f := range nemesis.All() {
		names = append(names, f.Name)
	}
	return names
}

func choose(what string, asked, known []string) ([]string, error) {
	if slices.Equal(asked, []string{everything}) {
		return known, nil
	}
	if slices.Equal(asked, []string{nothing}) {
		return nil, nil
	}
	for _, name := range asked {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no %s %q; give %s", what, name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(known, func(name string) bool { return !slices.Contains(asked, name) }), nil
}

// plans divides the run into rounds of equal length.
func (o options) plans() ([]history.Plan, error) {
	workloads, badWorkload := choose("workload", o.workloads, workloadNames())
	faults, badFault := choose("fault", o.faults, faultNames())
	o.round = cmp.Or(o.round, defaultRound)
	switch {
	case badWorkload != nil || badFault != nil:
		return nil, errors.Join(badWorkload, badFault)
	case len(workloads) == 0:
		return nil, errors.New("a run needs a workload")
	case slices.Contains(o.faults, nemesis.CutChannel) && !slices.Contains(workloads, "channel"):
		return nil, fmt.Errorf("the fault %s needs the workload channel", nemesis.CutChannel)
	case o.plant != "" && !slices.Contains(build.Plants(), o.plant):
		return nil, fmt.Errorf("there is no plant %q; give %s", o.plant, strings.Join(build.Plants(), ", "))
	case o.nodes != 0 && o.nodes != 3 && o.nodes != 5:
		return nil, fmt.Errorf("--nodes is %d; give 3 or 5", o.nodes)
	case o.duration < shortestRound || o.duration > longestRun:
		return nil, fmt.Errorf("--duration is %v; give from %v to %v", o.duration, shortestRound, longestRun)
	case o.round < shortestRound || o.round > longestRound:
		return nil, fmt.Errorf("--round is %v; give from %v to %v", o.round, shortestRound, longestRound)
	}
	plans := make([]history.Plan, (o.duration+o.round-1)/o.round)
	for i := range plans {
		plan := history.Plan{
			Seed: o.seed, Number: i + 1, Duration: o.duration / time.Duration(len(plans)), Nodes: cmp.Or(o.nodes, 3),
			History: "forever", Workloads: workloads, Faults: faults, Plant: o.plant,
		}
		if o.nodes == 0 && plan.Number%3 == 0 {
			plan.Nodes = 5
		}
		// The rounds between keep it all, so that the whole audit trail is checked.
		if slices.Contains(faults, nemesis.Retention) && plan.Number%2 == 1 {
			plan.History = tinyHistory
		}
		plans[i] = plan
	}
	return plans, nil
}

// commandLine repeats the run.
func (o options) commandLine() string {
	line := fmt.Sprintf("go run ./jepsen --seed %d --duration %v --round %v --workloads %s --faults %s",
		o.seed, o.duration, cmp.Or(o.round, defaultRound), strings.Join(o.workloads, ","), strings.Join(o.faults, ","))
	if o.nodes != 0 {
		line += fmt.Sprintf(" --nodes %d", o.nodes)
	}
	if o.plant != "" {
		line += " --plant " + o.plant
	}
	return line
}
