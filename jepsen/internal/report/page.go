package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"os"
	"slices"
	"strings"
	"time"

	"raftmq/jepsen/internal/history"
)

// maxTold is how many violations the top of the page tells. Each round has all its own.
const maxTold = 10

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"count": count, "plural": plural, "span": span, "moment": moment, "join": strings.Join, "chart": newChart,
	"folder": func(r Round) string { return fmt.Sprintf("round-%02d", r.Plan.Number) },
}).Parse(pageText))

// run is the rounds with their totals.
type run struct {
	Command         string
	Rounds          []Round
	Duration        time.Duration
	Ops             Outcomes
	Faults          int
	Families        []family
	LongestRecovery time.Duration
	Broken          int
	FailedRounds    int
	Told            []toldViolation
}

// family counts the faults of one family, by name.
type family struct {
	Name   string
	Counts map[string]int
}

type toldViolation struct {
	Round int
	history.Violation
}

// Write makes the page of a run, which command started.
func Write(path, command string, rounds []Round) error {
	var text bytes.Buffer
	if err := page.Execute(&text, total(command, rounds)); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

func total(command string, rounds []Round) run {
	all := run{Command: command, Rounds: rounds}
	counts := map[string]map[string]int{}
	for _, r := range rounds {
		all.Duration += r.End
		all.Ops = Outcomes{all.Ops.OK + r.Ops.OK, all.Ops.Failed + r.Ops.Failed, all.Ops.Unknown + r.Ops.Unknown}
		all.Faults += len(r.Faults)
		all.LongestRecovery = max(all.LongestRecovery, r.LongestRecovery())
		all.Broken += r.Broken()
		all.FailedRounds += min(r.Broken(), 1)
		for _, fault := range r.Faults {
			if counts[fault.Family] == nil {
				counts[fault.Family] = map[string]int{}
			}
			counts[fault.Family][fault.Name]++
		}
		// One of each rule, so that a flood of one does not hide another.
		for _, v := range r.Violations() {
			told := slices.ContainsFunc(all.Told, func(t toldViolation) bool { return t.Checker == v.Checker && t.Rule == v.Rule })
			if !told && len(all.Told) < maxTold {
				all.Told = append(all.Told, toldViolation{r.Plan.Number, v})
			}
		}
	}
	for name, byName := range counts {
		all.Families = append(all.Families, family{name, byName})
	}
	slices.SortFunc(all.Families, func(a, b family) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
