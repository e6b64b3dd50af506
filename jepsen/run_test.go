package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/jepsen/internal/history"
)

// It does not run in parallel: beside the other tests' clusters, two cores leave even
// a cluster without faults unable to keep a leader.
func TestAShortRunKeepsEveryPromise(t *testing.T) {
	dir, err := os.MkdirTemp("", "raftmq-jepsen-") // it stays if the test fails
	if err != nil {
		t.Fatal(err)
	}
	var progress bytes.Buffer
	o := options{seed: 1, duration: 20 * time.Second, round: 10 * time.Second, workloads: []string{everything}, faults: []string{everything}, out: dir}
	if _, err := run(t.Context(), o, &progress); err != nil {
		t.Fatalf("%v\n%s", err, &progress)
	}

	// The saved history gives the same verdict, and another once it says otherwise.
	var again bytes.Buffer
	if _, err := recheck(dir, &again); err != nil || !strings.HasSuffix(progress.String(), again.String()) {
		t.Fatalf("the run said\n%s\nand its history says (%v)\n%s", &progress, err, &again)
	}
	path := historyPath(dir, 2)
	round, err := history.Load(path)
	if err != nil || len(round.Faults) == 0 {
		t.Fatalf("%s holds no fault (%v)", path, err)
	}
	put := round.Ops[slices.IndexFunc(round.Ops, func(op history.Op) bool {
		return op.Workload == "queue" && op.Kind == history.Put && op.Outcome == history.OK
	})]
	round.Ops = slices.DeleteFunc(round.Ops, func(op history.Op) bool { return op.Value == put.Value && op.Kind != history.Put })
	if err := round.Save(path); err != nil {
		t.Fatal(err)
	}
	violations, err := recheck(dir, io.Discard)
	if !errors.Is(err, errBroken) || !slices.ContainsFunc(violations, func(v history.Violation) bool { return v.Rule == "lost" }) {
		t.Fatalf("a history that loses %d gives %v, %+v", put.Value, err, violations)
	}
	if page, err := os.ReadFile(filepath.Join(dir, reportFile)); err != nil || !bytes.Contains(page, []byte("lost")) {
		t.Fatalf("the report does not tell of the loss (%v)", err)
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Error(err)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	used := t.TempDir()
	if err := os.WriteFile(filepath.Join(used, "notes"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"--workloads queue,bank":                 `no workload "bank"; give queue, `,
		"--workloads none":                       "needs a workload",
		"--faults flood":                         `no fault "flood"; give kill-leader, `,
		"--faults cut-channel --workloads queue": "cut-channel needs the workload channel",
		"--plant weed":                           `no plant "weed"`,
		"--nodes 4":                              "give 3 or 5",
		"--duration 0s":                          "--duration is 0s",
		"--duration 9000h":                       "--duration is 9000h",
		"--round 2h":                             "--round is 2h",
		"--out " + used:                          `it holds "notes"`,
		"check " + used:                          "is not the folder of a run",
	} {
		cmd := command()
		cmd.SetArgs(strings.Fields(args))
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestThePageListsEveryFaultAndWorkload(t *testing.T) {
	page, err := os.ReadFile("../docs/guarantees.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range append(faultNames(), workloadNames()...) {
		if !bytes.Contains(page, []byte("`"+name+"`")) {
			t.Errorf("docs/guarantees.md does not mention %s", name)
		}
	}
}
