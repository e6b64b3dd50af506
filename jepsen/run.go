package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"raftmq/jepsen/internal/build"
	"raftmq/jepsen/internal/check"
	"raftmq/jepsen/internal/history"
	"raftmq/jepsen/internal/report"
)

const (
	commandFile = "command.txt"
	reportFile  = "report.html"
)

var errBroken = errors.New("a promise was broken")

func historyPath(dir string, round int) string {
	return filepath.Join(dir, fmt.Sprintf("round-%02d", round), "history.jsonl.gz")
}

// run does the rounds, as a rule until one breaks a promise. Then it returns
// errBroken with the violations.
func run(ctx context.Context, o options, progress io.Writer) ([]history.Violation, error) {
	plans, err := o.plans()
	if err != nil {
		return nil, err
	}
	v := verdict{command: o.commandLine(), progress: progress}
	if v.dir, err = emptyFolder(o.out); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(v.dir, commandFile), []byte(v.command), 0o600); err != nil {
		return nil, err
	}
	fmt.Fprintln(progress, v.command)
	binary, err := build.Binary(ctx, v.dir, o.plant != "")
	if err != nil {
		return nil, err
	}
	defer os.Remove(binary)
	// The inspection's replays inherit it too, or they would differ for any plant.
	if err := os.Setenv(build.PlantVariable, o.plant); err != nil {
		return nil, err
	}

	for _, plan := range plans {
		path := historyPath(v.dir, plan.Number)
		r, err := startRound(ctx, plan, binary, filepath.Dir(path))
		if err != nil {
			return nil, fmt.Errorf("starting round %d: %w", plan.Number, err)
		}
		record := r.play(ctx)
		if ctx.Err() != nil {
			return nil, errors.Join(fmt.Errorf("round %d was interrupted; %s has those before it", plan.Number, v.dir), r.close(false))
		}
		earlier := len(v.violations)
		err = errors.Join(record.Save(path), v.judge(record))
		if err = errors.Join(err, r.close(len(v.violations) > earlier)); err != nil {
			return v.violations, err
		}
		if len(v.violations) > 0 && !o.keepGoing {
			break
		}
	}
	return v.announce()
}

// recheck judges the saved histories of a run.
func recheck(dir string, progress io.Writer) ([]history.Violation, error) {
	command, err := os.ReadFile(filepath.Join(dir, commandFile))
	if err != nil {
		return nil, fmt.Errorf("%s is not the folder of a run: %w", dir, err)
	}
	v := verdict{dir: dir, command: string(command), progress: progress}
	for number := 1; ; number++ {
		record, err := history.Load(historyPath(dir, number))
		if errors.Is(err, os.ErrNotExist) && number > 1 {
			return v.announce()
		}
		if err == nil {
			err = v.judge(record)
		}
		if err != nil {
			return nil, err
		}
	}
}

func emptyFolder(dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp("", "raftmq-jepsen-")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if entries, err := os.ReadDir(dir); err != nil {
		return "", err
	} else if len(entries) > 0 {
		return "", fmt.Errorf("--out %s is not empty: it holds %q", dir, entries[0].Name())
	}
	return filepath.Abs(dir)
}

// verdict gathers the rounds of a run, and keeps its report up to date.
type verdict struct {
	dir, command string
	progress     io.Writer

	rounds      []report.Round
	violations  []history.Violation
	ops, faults int
}

func (v *verdict) judge(round *history.Round) error {
	results := check.Round(round)
	fmt.Fprintf(v.progress, "round %d: %d nodes, history %s, %v, %d operations, %d faults\n",
		round.Plan.Number, round.Plan.Nodes, round.Plan.History, round.End.Round(time.Second), len(round.Ops), len(round.Faults))
	for _, result := range results {
		for _, broken := range result.Violations {
			fmt.Fprintf(v.progress, "  %s: %s, at %v: %s\n", broken.Checker, broken.Rule, broken.At.Round(time.Millisecond), broken.Text)
		}
		v.violations = append(v.violations, result.Violations...)
	}
	v.ops, v.faults = v.ops+len(round.Ops), v.faults+len(round.Faults)
	v.rounds = append(v.rounds, report.Summarize(round, results))
	return report.Write(filepath.Join(v.dir, reportFile), v.command, v.rounds)
}

func (v *verdict) announce() ([]history.Violation, error) {
	fmt.Fprintln(v.progress, "report:", filepath.Join(v.dir, reportFile))
	if len(v.violations) > 0 {
		return v.violations, errBroken
	}
	fmt.Fprintf(v.progress, "no violation in %d operations and %d faults\n", v.ops, v.faults)
	return nil, nil
}
