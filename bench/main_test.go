package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func run(t *testing.T, args ...string) error {
	cmd := command()
	cmd.SetArgs(args)
	cmd.SetOut(io.Discard)
	return cmd.ExecuteContext(t.Context())
}

func TestRaftmqAlone(t *testing.T) {
	out, data := t.TempDir(), t.TempDir()
	for _, workloads := range []string{"W1,w3", "W1,W4,W5"} {
		err := run(t, "--systems", raftmq, "--workloads", workloads, "--out", out, "--data", data,
			"--runs", "1", "--duration", "500ms", "--trials", "2", "--slow-trials", "1", "--messages", "500")
		if err != nil {
			t.Fatal(err)
		}
	}
	if left, err := os.ReadDir(data); err != nil || len(left) > 0 {
		t.Errorf("the data folder holds %v (%v)", left, err)
	}

	// The table must come from the results file alone.
	if err := os.Remove(filepath.Join(out, tableFile)); err != nil {
		t.Fatal(err)
	}
	if err := run(t, "--report-only", "--out", out); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(out, tableFile))
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, string(page),
		"| Runs of W1 | 2 |", "| Runs of W3 | 1 |", "| Trials of SIGKILL | 2 |", "| Trials of SIGSTOP | 1 |", "| Runs of W5 | 1 |",
		"| W4 acknowledged puts lost, in all | 0 |", "| W5 growth of the live heap", "- W5: 500 messages of 2,048 bytes")
}

func TestRaftmqOverAMQP(t *testing.T) {
	out := t.TempDir()
	err := run(t, "--systems", raftmqAMQP, "--workloads", "W3,W4,W5", "--out", out, "--data", t.TempDir(),
		"--runs", "1", "--duration", "500ms", "--trials", "1", "--slow-trials", "1", "--messages", "500")
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(out, tableFile))
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, string(page), "| Measure | raftmq, AMQP |", "| over AMQP, at least the best peer |", "| W4 acknowledged puts lost, in all | 0 |", "| Runs of W5 | 1 |")
}

func TestRefusals(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for args, want := range map[string]string{
		"--systems kafka":      "give some of raftmq,",
		"--workloads W9":       "give some of W1,",
		"--runs 0":             "--runs must be from 1",
		"--duration 2h":        "--duration must be",
		"--messages 999999999": "--messages must be",
		"--report-only":        resultsFile,
		"--systems raftmq":     "give --raftmq",
		"--systems nats-sync":  "go install github.com/nats-io/nats-server",
		"--systems rabbitmq":   "conda-forge rabbitmq-server",
	} {
		err := run(t, append(strings.Fields(args), "--out", t.TempDir(), "--data", t.TempDir())...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
