// Package bench measures a cluster through the Go client, under fixed
// workloads. Every run is bounded, and removes what it made.
package bench

import (
	"cmp"
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/client"
	"raftmq/internal/chans"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

// These keep a slip of the keyboard from filling the disk or the driver's memory.
const (
	maxDuration  = 5 * time.Minute
	maxSoak      = time.Hour // elections' duration, since its history is bounded
	maxTrials    = 100
	maxTurns     = 25
	maxShrink    = 10_000
	maxBodyBytes = 1 << 20
	maxFillBytes = 64 << 30
	maxMessages  = 100_000_000
)

// workload runs on a fresh cluster, and reports each figure as it has it.
type workload struct {
	name string
	run  func(*rig, context.Context) error
	// history bounds each node's log, in bytes. Zero leaves the default.
	history int
	// turns is how often each case is measured, unless Options say.
	turns int
}

var workloads = []workload{
	{name: "W1", run: steadily("W1")},
	{name: "W2", run: steadily("W2")},
	{name: "W3", run: steadily("W3")},
	{name: "W4", run: once((*rig).failovers)},
	{name: "W5", run: once((*rig).deepQueue)},
	{name: channelWorkload, run: once((*rig).channel)},
	{name: streamingWorkload, run: (*rig).streaming, history: 512 << 20, turns: 15},
	{name: fanoutWorkload, run: (*rig).fanout, turns: 5},
	{name: scaleWorkload, run: (*rig).scale, turns: 5},
	{name: crowdWorkload, run: once((*rig).crowd), turns: 3},
	{name: stallsWorkload, run: (*rig).stalls, history: 512 << 20, turns: 3},
	{name: idleWorkload, run: (*rig).idle},
	{name: requestWorkload, run: (*rig).requests, history: 512 << 20, turns: 3},
	{name: electionsWorkload, run: once((*rig).elections), history: 512 << 20},
}

func once(measure func(*rig, context.Context) (Result, error)) func(*rig, context.Context) error {
	return func(r *rig, ctx context.Context) error {
		result, err := measure(r, ctx)
		if err != nil {
			return err
		}
		return r.report(result)
	}
}

func steadily(name string) func(*rig, context.Context) error {
	return once(func(r *rig, ctx context.Context) (Result, error) { return r.steady(ctx, name, r.Servers) })
}

// Workloads lists the names that Run accepts, in any case.
var Workloads = func() (names []string) {
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}()

// Options describe a run.
type Options struct {
	Workloads []string
	// Servers is a running cluster to use, for W1 to W3 only. Without it each
	// workload gets three fresh nodes of Executable, or of this program.
	Servers    string
	Executable string
	// Connect makes one client's connection.
	Connect func(ctx context.Context, servers string) (*client.Conn, error)

	Size     int           // of a body; zero is 1 KiB, and 2 KiB in W5
	Duration time.Duration // the measured part of W1 to W3 and elections, and of each part of other timed workloads
	Trials   int           // of W4
	Freeze   bool          // W4 sends SIGSTOP, not SIGKILL
	Messages int           // of W5, and the most that channel drains
	Turns    int           // how often each case of a comparison is measured; zero is the workload's own number
	Shrink   int           // divides the sizes in streaming, fanout, scale, crowd and stalls; zero is 1
}

// Result is some of a workload's figures: a line of text, and a JSON object.
type Result interface {
	fmt.Stringer
}

// chosen returns the workloads that are named, if the options suit them.
func (o Options) chosen() (chosen []workload, err error) {
	for _, name := range o.Workloads {
		at := slices.IndexFunc(workloads, func(w workload) bool { return strings.EqualFold(w.name, name) })
		if at < 0 {
			return nil, fmt.Errorf("there is no workload %q: give any of %s", name, strings.Join(Workloads, ", "))
		}
		if err := o.check(workloads[at].name); err != nil {
			return nil, err
		}
		chosen = append(chosen, workloads[at])
	}
	return chosen, nil
}

func (o Options) check(name string) error {
	longest := maxDuration
	if name == electionsWorkload {
		longest = maxSoak
	}
	switch _, steady := loads[name]; {
	case !steady && o.Servers != "":
		return fmt.Errorf("%s needs a cluster of its own: leave out --server", name)
	case o.Duration <= 0 || o.Duration > longest:
		return fmt.Errorf("the duration of %s must be above 0 and at most %v", name, longest)
	case o.Turns < 0 || o.Turns > maxTurns:
		return fmt.Errorf("the number of turns must be from 1 to %d", maxTurns)
	case o.Shrink < 0 || o.Shrink > maxShrink:
		return fmt.Errorf("sizes can shrink by a factor from 1 to %d", maxShrink)
	case o.Trials < 1 || o.Trials > maxTrials:
		return fmt.Errorf("the number of trials must be from 1 to %d", maxTrials)
	case o.Size < 0 || o.Size > maxBodyBytes:
		return fmt.Errorf("the size must be from 1 to %d bytes", maxBodyBytes)
	case o.Messages < 1 || o.Messages > maxMessages:
		return fmt.Errorf("the number of messages must be from 1 to %d", maxMessages)
	case name == "W5" && int64(o.Messages)*int64(cmp.Or(o.Size, deepBodyBytes)) > maxFillBytes:
		return fmt.Errorf("W5 may put at most %d GiB", maxFillBytes>>30)
	}
	return nil
}

// shrunk returns what is left of a workload's full size.
func (o Options) shrunk(full int) int { return max(full/max(o.Shrink, 1), 1) }

// Run runs the workloads one after another, and reports each result as it comes.
func Run(ctx context.Context, opts Options, report func(Result) error) error {
	chosen, err := opts.chosen()
	if err != nil {
		return err
	}
	for _, w := range chosen {
		if err := w.runWith(ctx, opts, report); err != nil {
			return fmt.Errorf("%s: %w", w.name, cmp.Or(context.Cause(ctx), err))
		}
	}
	return nil
}

// rig is one workload's cluster and queue.
type rig struct {
	Options
	nodes  *localcluster.Cluster // nil when the cluster is the user's
	queue  string
	conns  []*client.Conn
	report func(Result) error
}

const (
	defineQueue = "DEFINE QLOCAL(%s) MAXDEPTH(999999999) DEFPSIST(YES)"
	clearQueue  = "CLEAR QLOCAL(%s)"
)

func (w workload) runWith(ctx context.Context, opts Options, report func(Result) error) (err error) {
	opts.Turns = cmp.Or(opts.Turns, w.turns)
	r := &rig{Options: opts, queue: fmt.Sprintf("BENCH.%s.%08X", strings.ToUpper(w.name), rand.Uint32()), report: report}
	if r.Servers == "" {
		var args []string
		if w.history > 0 {
			args = []string{"--history", fmt.Sprintf("%dMiB", opts.shrunk(w.history>>20))}
		}
		if err := r.startNodes(ctx, args...); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, r.nodes.Close()) }()
	}
	if err := r.mqsc(ctx, defineQueue); err != nil {
		return err
	}
	defer func() {
		r.disconnect()
		if r.nodes == nil {
			err = errors.Join(err, r.mqsc(context.WithoutCancel(ctx), "DELETE QLOCAL(%s) PURGE"))
		}
	}()
	return w.run(r, ctx)
}

// startNodes gives the rig a fresh cluster, with further flags for each node.
func (r *rig) startNodes(ctx context.Context, args ...string) (err error) {
	if r.nodes, err = localcluster.Start(ctx, localcluster.Options{Executable: r.Executable, Args: args}); err == nil {
		r.Servers = r.nodes.Servers()
	}
	return err
}

// mqsc runs a command in which %s stands for the queue.
func (r *rig) mqsc(ctx context.Context, format string) error {
	return r.script(ctx, r.Servers, fmt.Sprintf(format, r.queue))
}

// script runs commands until one is refused.
func (r *rig) script(ctx context.Context, servers string, commands ...string) error {
	conn, err := r.Connect(ctx, servers)
	if err != nil {
		return err
	}
	for _, command := range commands {
		if _, err = conn.MQSC(ctx, command); err != nil {
			break
		}
	}
	return errors.Join(err, conn.Close())
}

// open opens the queue for each of some clients, on connections of their own.
func (r *rig) open(ctx context.Context, servers string, clients int, options mq.OpenOptions) ([]*client.Queue, error) {
	queues := make([]*client.Queue, clients)
	for i := range queues {
		conn, err := r.Connect(ctx, servers)
		if err != nil {
			return nil, err
		}
		r.conns = append(r.conns, conn)
		if queues[i], err = conn.Open(ctx, r.queue, options); err != nil {
			return nil, err
		}
	}
	return queues, nil
}

// disconnect ignores errors: by then the figures are taken, or the run has failed.
func (r *rig) disconnect() {
	var closing errgroup.Group
	closing.SetLimit(connectingAtOnce)
	for _, conn := range r.conns {
		closing.Go(conn.Close)
	}
	_ = closing.Wait()
	r.conns = nil
}

// randomBodies returns a source of bodies that is safe for concurrent use. They
// are slices of one pool, so that making them costs the driver nothing.
func randomBodies(size int) func() []byte {
	pool := make([]byte, size+4<<20)
	crand.Read(pool)
	return func() []byte { return pool[rand.IntN(len(pool)-size):][:size] }
}

func sleep(ctx context.Context, d time.Duration) error {
	if !chans.Sleep(ctx, d) {
		return context.Cause(ctx)
	}
	return nil
}

// percentile sorts samples, which must not be empty.
func percentile(samples []time.Duration, fraction float64) time.Duration {
	slices.Sort(samples)
	return samples[int(fraction*float64(len(samples)-1)+0.5)]
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func perSecond(count int, d time.Duration) int { return int(float64(count) / d.Seconds()) }
