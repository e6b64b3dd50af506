package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"raftmq/internal/bench"
)

func TestSamples(t *testing.T) {
	for want, values := range map[string]samples{
		"7":                    {7},
		"2 (1–90)":             {90, 1, 2},
		"2.5 (1–90)":           {3, 90, 1, 2},
		"0.123":                {0.1231, 0.1234},
		"12.3 (1.24–12,346)":   {12345.6, 12.34, 1.236},
		"1,000 (0–20,000,000)": {0, 999.9, 2e7},
	} {
		before := slices.Clone(values)
		if got := values.withRange(); got != want || !slices.Equal(values, before) {
			t.Errorf("%v: got %q and left %v, want %q", before, got, values, want)
		}
	}
}

func steadyRuns(system, workload string, p99 float64, rates ...int) (records []record) {
	for _, rate := range rates {
		result := &bench.SteadyResult{Workload: workload, Size: 1024, Puts: rate, Messages: rate, P99: p99}
		records = append(records, record{System: system, Version: "v1", Seconds: 4, Steady: result})
	}
	return records
}

func killTrials(system string, repeated int, gaps ...float64) record {
	return record{System: system, Failover: &bench.FailoverResult{Signal: bench.SignalKill, Gaps: gaps, Tally: bench.Tally{Repeated: repeated}}}
}

func fillRun(system string, messages, rate int, heap int64) record {
	return record{System: system, Fill: &bench.FillResult{
		Messages: messages, Size: 1000, Fill: rate, DiskBytes: 1200 * int64(messages), Restart: 1500,
		HeapBytes: heap * int64(messages), HeapPerMessage: heap, CacheBytes: 30 * int64(messages),
	}}
}

func exampleRecords() []record {
	return slices.Concat(
		steadyRuns(raftmq, "W1", 3, 1200, 900, 1100),
		steadyRuns(natsSync, "W1", 7, 1000, 1000, 1000),
		steadyRuns(rabbitmq, "W1", 2, 500, 600, 5000),
		steadyRuns(natsDefault, "W1", 1, 3000),
		steadyRuns(raftmq, "W2", 1, 9000),
		steadyRuns(natsSync, "W2", 1, 1000),
		steadyRuns(natsDefault, "W2", 1, 9000),
		[]record{
			killTrials(raftmq, 0, 10, 20), killTrials(raftmq, 0, 600),
			killTrials(rabbitmq, 2, 200), killTrials(rabbitmq, 3, 200),
			fillRun(raftmq, 1000, 50, 100), fillRun(rabbitmq, 1000, 40, 0),
		},
	)
}

func wantLines(t *testing.T, page string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(page, line) {
			t.Errorf("no %q in:\n%s", line, page)
		}
	}
}

func TestTable(t *testing.T) {
	page := table(exampleRecords())
	wantLines(t, page,
		"| Measure | raftmq | NATS, synced | RabbitMQ | NATS, unsynced |\n|---|---|---|---|---|\n",
		"| W1 puts/s | 1,100 (900–1,200) | 1,000 | 600 (500–5,000) | 3,000 |",
		"| Runs of W1 | 3 | 3 | 3 | 1 |",
		"| W4 puts repeated, in all | 0 | – | 5 | – |",
		"| W5 the journal cache's share of that, at most | 30 | – | – | – |",
		// The best peer is chosen for each measure, by its median, and is never the unsynced one.
		"| 1,100 | 1,000 (NATS, synced) | 1.1 | yes |",
		"| 3 | 2 (RabbitMQ) | 1.5 | **no** |",
		"| 9,000 | 1,000 (NATS, synced) | 9 | unknown: a peer was not run |",
		"| ahead of unsynced NATS | 9,000 | 9,000 (NATS, unsynced) | 1 | **no**, on 1 of 3 runs |",
		"| median at most 100 | 20 | 200 (RabbitMQ) | 0.1 | yes |",
		"| worst of 20 under 500 | 600 | – | – | **no**, on 3 of 20 runs |",
		"| at most 128 | 100 | – | – | yes, on 1 of 3 runs, at a depth of 1,000, not 1,000,000 |",
		"| at most 1.1 | 1.2 | 1.2 (RabbitMQ) | 1 | **no**,",
		"- raftmq: v1\n",
	)
	if strings.Contains(page, "| W3") || strings.Contains(page, "SIGSTOP") {
		t.Errorf("there are rows for what was not measured:\n%s", page)
	}
}

func TestAMQPHasATargetOfItsOwn(t *testing.T) {
	peers := slices.Concat(steadyRuns(raftmq, "W3", 1, 900), steadyRuns(natsSync, "W3", 1, 100, 100, 100), steadyRuns(rabbitmq, "W3", 1, 200, 200, 200))
	for rate, want := range map[int]string{200: "| 200 | 200 (RabbitMQ) | 1 | yes |", 150: "| 150 | 200 (RabbitMQ) | 0.75 | **no** |"} {
		page := table(slices.Concat(peers, steadyRuns(raftmqAMQP, "W3", 1, rate, rate, rate)))
		wantLines(t, page, "| over AMQP, at least the best peer "+want, "| at least 3.5 × the best peer | 900 |")
	}
}

func TestChart(t *testing.T) {
	var svg struct {
		Panels []struct {
			Bars []struct {
				Class string  `xml:"class,attr"`
				Width float64 `xml:"width,attr"`
			} `xml:"rect"`
		} `xml:"g"`
	}
	if err := xml.Unmarshal([]byte(chart(exampleRecords())), &svg); err != nil {
		t.Fatal(err)
	}
	// The first group is the title, and the second is W1's rate, whose highest value is 5,000.
	bars := svg.Panels[1].Bars
	for i, median := range []float64{1100, 1000, 600, 3000} {
		if want := barWidth * median / 5000; figure(bars[i].Width) != figure(want) {
			t.Errorf("bar %d is %v wide, want %v", i, bars[i].Width, want)
		}
	}
	if bars[0].Class != "own" || bars[1].Class != "synced" || bars[3].Class != "unsynced" {
		t.Errorf("the bars are %v", bars)
	}
}

func TestResultsFile(t *testing.T) {
	dir := t.TempDir()
	for _, r := range []record{fillRun(raftmq, 10, 1, 0), killTrials(raftmq, 0, 5), fillRun(raftmq, 20, 2, 0), fillRun(rabbitmq, 20, 3, 0)} {
		if err := appendRecord(dir, r); err != nil {
			t.Fatal(err)
		}
	}
	records, err := loadRecords(dir)
	if err != nil || len(records) != 3 || !slices.Equal(fillRate.of(records, raftmq), samples{2}) {
		t.Errorf("got %v, %v; want all but the fill of another depth", records, err)
	}

	for _, line := range []string{`{"system":"raftmq"`, `{"system":"raftmq"}`, `{"system":"other","steady":{}}`} {
		if err := os.WriteFile(filepath.Join(dir, resultsFile), []byte("\n"+line), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := loadRecords(dir); err == nil || !strings.Contains(err.Error(), resultsFile+":2:") {
			t.Errorf("%s: got %v, want an error that gives the line", line, err)
		}
	}
}
