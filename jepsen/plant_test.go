package main

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"raftmq/jepsen/internal/build"
	"raftmq/jepsen/internal/history"
)

// A plant does harm only if a fault falls at a fitting moment, as it does in most
// rounds. Each try has a new cluster and a new seed.
const plantTries = 8

// catches says how each plant shows.
var catches = map[string]struct {
	workload, fault string
	duration        time.Duration
	checker, rule   string
}{
	"skip-sync":   {"mustdup", "power-loss", 2 * time.Second, "mustdup", "lost"},
	"skip-dedup":  {"queue", "cut-clients", 3 * time.Second, "queue", "repeated"},
	"half-pair":   {"mustdup", nothing, time.Second, "mustdup", "half-pair"},
	"reuse-vote":  {"mustdup", "amnesia", 2 * time.Second, "mustdup", "lost"},
	"local-clock": {"queue", nothing, time.Second, "replicas", "verify failed"},
}

// It runs alone, since a run names its plant in this process's environment.
func TestEveryPlantIsCaught(t *testing.T) {
	for _, plant := range build.Plants() {
		t.Run(plant, func(t *testing.T) {
			want, known := catches[plant]
			if !known {
				t.Fatal("nothing says how this plant is caught")
			}
			if os.Getenv("RAFTMQ_TEST_PLANTS") != "1" {
				t.Skip("this compiles the broker again, with bugs: set RAFTMQ_TEST_PLANTS=1, as .ci/run does")
			}
			for try := range uint64(plantTries) {
				var progress bytes.Buffer
				violations, err := run(t.Context(), options{
					seed: try + 1, duration: want.duration, nodes: 3, plant: plant, out: t.TempDir(),
					workloads: []string{want.workload}, faults: []string{want.fault},
				}, &progress)
				if err != nil && !errors.Is(err, errBroken) {
					t.Fatalf("%v\n%s", err, &progress)
				}
				if slices.ContainsFunc(violations, func(v history.Violation) bool { return v.Checker == want.checker && v.Rule == want.rule }) {
					return
				}
				t.Logf("not caught by:\n%s", &progress)
			}
			t.Errorf("the checker %s never said %q in %d rounds", want.checker, want.rule, plantTries)
		})
	}
}
