// Package check judges a round by its history alone. It shares no code with the
// broker, so that one mistake cannot hide in both.
package check

import (
	"cmp"
	"fmt"
	"slices"

	"raftmq/jepsen/internal/history"
)

// maxCases is how many violations of one rule are told in full.
const maxCases = 10

// Result is one checker's verdict on one round.
type Result struct {
	Checker string
	// Counts says what was examined, and how often each rule was broken.
	Examined, Broken map[string]int
	Violations       []history.Violation // up to maxCases for a rule
}

// examined counts things that a rule was applied to, such as "acknowledged puts".
func (r *Result) examined(what string, n int) { r.Examined[what] += n }

func (r *Result) violated(rule string, at history.Time, format string, args ...any) {
	if r.Broken[rule]++; r.Broken[rule] <= maxCases {
		r.Violations = append(r.Violations, history.Violation{Checker: r.Checker, Rule: rule, At: at, Text: fmt.Sprintf(format, args...)})
	}
}

// checker judges ops, which are its workload's, or all if it has no workload.
type checker func(r *Result, round *history.Round, ops []history.Op)

var ofWorkloads = map[string]checker{
	"queue":        checkQueue,
	"durable":      checkDurable,
	"expiry":       checkExpiry,
	"request":      checkRequest,
	"channel":      checkChannel,
	"admin":        checkAdmin,
	"linearizable": checkLinearizable,
	"mustdup":      checkMustdup,
	"transfer":     checkTransfer,
	"amqp":         checkAMQP,
}

var ofRounds = map[string]checker{
	"audit":    audit,
	"replicas": replicas,
}

// Round runs the checkers of the round's workloads, and those of every round. One
// that is unfinished has failed already, and they would misjudge it.
func Round(round *history.Round) []Result {
	results := []Result{run("progress", progress, round, round.Ops)}
	if round.Unfinished {
		return results
	}
	byWorkload := map[string][]history.Op{}
	for _, op := range round.Ops {
		byWorkload[op.Workload] = append(byWorkload[op.Workload], op)
	}
	for _, name := range round.Plan.Workloads {
		results = append(results, run(name, ofWorkloads[name], round, byWorkload[name]))
	}
	for name, check := range ofRounds {
		results = append(results, run(name, check, round, round.Ops))
	}
	slices.SortFunc(results, func(a, b Result) int { return cmp.Compare(a.Checker, b.Checker) })
	return results
}

func run(name string, check checker, round *history.Round, ops []history.Op) Result {
	r := Result{Checker: name, Examined: map[string]int{}, Broken: map[string]int{}}
	if check == nil {
		r.violated("unchecked", 0, "this build has no checker for the workload %q", name)
		return r
	}
	check(&r, round, ops)
	return r
}
