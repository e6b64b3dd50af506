package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"raftmq/internal/bench"
)

// A measurement that hangs is given up after baseLimit, and so much more for each of its parts.
const (
	baseLimit    = 2 * time.Minute
	trialLimit   = time.Minute
	messageLimit = time.Millisecond
)

// contender is a system that was chosen and found.
type contender struct {
	system
	installation
}

// comparison is one invocation's measuring.
type comparison struct {
	options
	contenders []contender
	scratch    string
	machine    string
	progress   io.Writer
	saved      int
	failures   []error
}

// compare goes on past a system that fails, and reports that at the end.
func compare(ctx context.Context, o options, progress io.Writer) (err error) {
	c := &comparison{options: o, machine: describeMachine(), progress: progress}
	if _, err := loadRecords(o.out); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if c.data, err = filepath.Abs(c.data); err != nil {
		return err
	}
	if c.scratch, err = os.MkdirTemp(c.data, "raftmq-compare-"); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(c.scratch)) }()
	if err := c.findContenders(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}

	if slices.ContainsFunc(steadyWorkloads, c.chose) {
		c.inTurn(ctx, c.runs, c.steady)
	}
	if c.chose("W4") {
		c.inTurn(ctx, 1, c.failovers) // its trials are its runs
	}
	if c.chose("W5") {
		c.inTurn(ctx, c.runs, c.deepQueue)
	}
	if c.saved > 0 {
		err = writeReport(o.out, progress)
	}
	return errors.Join(append(c.failures, context.Cause(ctx), err)...)
}

func (c *comparison) chose(workload string) bool { return slices.Contains(c.workloads, workload) }

// findContenders names every server that is missing, before any time is spent.
func (c *comparison) findContenders(ctx context.Context) error {
	var missing []error
	for _, s := range systems {
		if !slices.Contains(c.systems, s.name) {
			continue
		}
		found, err := s.find(ctx, c.options, c.scratch)
		if err != nil {
			missing = append(missing, fmt.Errorf("%s: %w", s.name, err))
		}
		c.contenders = append(c.contenders, contender{s, found})
	}
	return errors.Join(missing...)
}

// stage is what is measured on one fresh cluster.
type stage func(ctx context.Context, who contender, nodes cluster) error

// inTurn interleaves the systems, and has another go first in each run, so that
// a change in the machine's speed falls on all alike.
func (c *comparison) inTurn(ctx context.Context, runs int, measure stage) {
	for run := range runs {
		for i := range c.contenders {
			who := c.contenders[(run+i)%len(c.contenders)]
			err := c.onFreshCluster(ctx, who, measure)
			if ctx.Err() != nil {
				return
			}
			if err != nil {
				fmt.Fprintf(c.progress, "%-12s  failed: %v\n", who.name, err)
				c.failures = append(c.failures, fmt.Errorf("%s: %w", who.name, err))
			}
		}
	}
}

func (c *comparison) onFreshCluster(ctx context.Context, who contender, measure stage) (err error) {
	dir, err := os.MkdirTemp(c.scratch, who.name+"-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	nodes, err := who.start(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, nodes.Close()) }()
	return measure(ctx, who, nodes)
}

// onFreshQueue takes one measurement, and saves it.
func (c *comparison) onFreshQueue(ctx context.Context, who contender, nodes cluster, name string, allowed time.Duration,
	measure func(context.Context, bench.Queue) (record, error),
) (bench.Queue, error) {
	allowed += baseLimit
	ctx, cancel := context.WithTimeoutCause(ctx, allowed, fmt.Errorf("not done after %v", allowed))
	defer cancel()
	queue, err := nodes.newQueue(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("making the queue for %s: %w", name, err)
	}
	syscall.Sync() // what an earlier measurement left unsynced must not slow this one
	r, err := measure(ctx, queue)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, errors.Join(err, context.Cause(ctx)))
	}
	r.Time, r.System, r.Version, r.Machine = time.Now().UTC().Truncate(time.Second), who.name, who.version, c.machine
	fmt.Fprintf(c.progress, "%-12s  %v\n", who.name, r.result())
	if err := appendRecord(c.out, r); err != nil {
		return nil, err
	}
	c.saved++
	return queue, nil
}

func (c *comparison) steady(ctx context.Context, who contender, nodes cluster) error {
	var previous bench.Queue
	for _, name := range steadyWorkloads {
		if !c.chose(name) {
			continue
		}
		if previous != nil {
			if err := deleteQueue(ctx, previous); err != nil {
				return err
			}
		}
		queue, err := c.onFreshQueue(ctx, who, nodes, name, c.duration, func(ctx context.Context, queue bench.Queue) (record, error) {
			result, err := bench.Steady(ctx, queue, name, 0, c.duration)
			return record{Steady: &result, Seconds: c.duration.Seconds()}, err
		})
		if err != nil {
			return err
		}
		previous = queue
	}
	return nil
}

func deleteQueue(ctx context.Context, queue bench.Queue) error {
	ctx, cancel := context.WithTimeout(ctx, baseLimit)
	defer cancel()
	return queue.Delete(ctx)
}

func (c *comparison) failovers(ctx context.Context, who contender, nodes cluster) error {
	for _, signal := range []string{bench.SignalKill, bench.SignalStop} {
		trials := c.slowTrials
		if who.own() && signal == bench.SignalKill {
			trials = c.trials
		}
		var result bench.FailoverResult
		_, err := c.onFreshQueue(ctx, who, nodes, signal, time.Duration(trials)*trialLimit, func(ctx context.Context, queue bench.Queue) (_ record, err error) {
			result, err = bench.Failovers(ctx, nodes, queue, signal, 0, trials)
			return record{Failover: &result}, err
		})
		if who.own() {
			err = cmp.Or(err, result.Err()) // a peer's losses are a figure, but raftmq's are a fault
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) deepQueue(ctx context.Context, who contender, nodes cluster) error {
	_, err := c.onFreshQueue(ctx, who, nodes, "W5", time.Duration(c.messages)*messageLimit, func(ctx context.Context, queue bench.Queue) (record, error) {
		result, err := bench.FillAndRestart(ctx, nodes, queue, c.messages, 0)
		return record{Fill: &result}, err
	})
	return err
}
