package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"raftmq/jepsen/internal/check"
	"raftmq/jepsen/internal/history"
)

const ms = time.Millisecond

func written(t *testing.T, command string, rounds ...Round) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := Write(path, command, rounds); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expect(t *testing.T, page string, has, lacks []string) {
	t.Helper()
	for _, text := range has {
		if !strings.Contains(page, text) {
			t.Errorf("the page lacks %q", text)
		}
	}
	for _, text := range append(lacks, "NaN", "Inf", "ZgotmplZ", "http:", "https:", "<script") {
		if strings.Contains(page, text) {
			t.Errorf("the page has %q", text)
		}
	}
}

func TestLatencyIsOfCallsThatSucceedWithoutWaiting(t *testing.T) {
	round := history.Round{Ops: []history.Op{
		{Kind: history.Get, Outcome: history.OK, End: 200 * ms},
		{Kind: history.Deliver, Outcome: history.OK, End: 200 * ms},
		{Kind: history.Put, Outcome: history.Unknown, End: 200 * ms},
		{Kind: history.Put, Outcome: history.Failed, End: 300 * ms},
	}}
	for n := range 100 {
		round.Ops = append(round.Ops, history.Op{Kind: history.Put, Outcome: history.OK, End: time.Duration(n+1) * ms})
	}
	r := Summarize(&round, nil)
	if want := (slice{Outcomes{OK: 102, Unknown: 1}, 50 * ms, 99 * ms}); len(r.slices) != 2 || r.slices[0] != want || r.Ops != (Outcomes{102, 1, 1}) {
		t.Errorf("got %+v", r)
	}
}

func TestALongRunAddsUpAndStaysSmall(t *testing.T) {
	var rounds []Round
	for number := 1; number <= 12; number++ {
		round := history.Round{Plan: history.Plan{Number: number}, End: 5 * time.Minute, Recoveries: []history.Recovery{{Served: time.Duration(number) * 100 * ms}}}
		for n := range time.Duration(150) {
			round.Faults = append(round.Faults, history.Fault{Name: "kill", Family: "process", Start: n * 2000 * ms, End: n*2000*ms + 900*ms})
		}
		for n := range time.Duration(3000) {
			round.Ops = append(round.Ops, history.Op{Kind: history.Put, Outcome: history.OK, Start: n * 100 * ms, End: n*100*ms + ms})
		}
		rounds = append(rounds, Summarize(&round, []check.Result{{Checker: "queue", Examined: map[string]int{"puts": 3000}}}))
	}
	page := written(t, "go run ./jepsen", rounds...)
	expect(t, page, []string{
		"<h1>Passed: no violation", "1 h 0 min", "<dd>36,000", "kill <b>1,800", "<dd>1.2 s", "<b>3,000</b> puts", `href="round-07/history.jsonl.gz"`,
	}, []string{"Failed"})
	if len(page) > 2<<20 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func TestViolationsAreToldAsText(t *testing.T) {
	const markup = `<script>x</script>"`
	round := history.Round{
		Plan:   history.Plan{Number: 1, Plant: markup, Workloads: []string{markup}},
		Faults: []history.Fault{{Name: markup, Family: markup, Detail: markup, End: time.Second}},
	}
	result := check.Result{Checker: "queue", Broken: map[string]int{"lost": 25}, Violations: []history.Violation{{Checker: "queue", Rule: "lost", Text: markup, At: 750 * ms}}}
	expect(t, written(t, markup, Summarize(&round, []check.Result{result})),
		[]string{"<h1>Failed: 25 violations", "queue: lost", "0.750 s", "&lt;script&gt;x", "<b>25</b> lost"}, []string{"Passed"})
}

func TestNothingIsNoPass(t *testing.T) {
	expect(t, written(t, ""), []string{"<h1>No round was finished"}, []string{"Passed"})
	expect(t, written(t, "", Summarize(&history.Round{}, nil)), []string{"0 operations"}, nil)
}

func TestFaultsAtOnceGetRowsOfTheirOwn(t *testing.T) {
	c := newChart(Summarize(&history.Round{Faults: []history.Fault{
		{Family: "disk", Start: 0, End: 500 * ms}, {Family: "disk", Start: 100 * ms, End: 900 * ms}, {Family: "disk", Start: 600 * ms, End: 600 * ms},
	}}, nil))
	var rows []int
	for _, b := range c.Lanes[0].Bars {
		if rows = append(rows, (b.Y-lanesTop)/rowHeight); b.Width < minBarWidth {
			t.Errorf("a bar is %v wide", b.Width)
		}
	}
	if fmt.Sprint(rows) != "[0 1 0]" {
		t.Errorf("the rows are %v", rows)
	}
}
