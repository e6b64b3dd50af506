// Package bench measures a cluster through the Go client, under six fixed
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

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

// These keep a slip of the keyboard from filling the disk or the driver's memory.
const (
	maxDuration  = 5 * time.Minute
	maxTrials    = 100
	maxBodyBytes = 1 << 20
	maxFillBytes = 64 << 30
	maxMessages  = 100_000_000
)

// Workloads lists the names that Run accepts.
var Workloads = []string{"W1", "W2", "W3", "W4", "W5", ChannelWorkload}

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
	Duration time.Duration // the measured part of W1 to W3, and of each part of channel
	Trials   int           // of W4
	Freeze   bool          // W4 sends SIGSTOP, not SIGKILL
	Messages int           // of W5, and the most that channel drains
}

// Result is one workload's figures: a line of text, and a JSON object.
type Result interface {
	fmt.Stringer
}

func (o Options) check() error {
	for _, name := range o.Workloads {
		if !slices.Contains(Workloads, name) {
			return fmt.Errorf("there is no workload %q: give W1, W2, W3, W4, W5 or channel", name)
		}
		if _, steady := loads[name]; !steady && o.Servers != "" {
			return fmt.Errorf("%s starts or stops nodes, so it needs a cluster of its own: leave out --server", name)
		}
	}
	switch {
	case o.Duration <= 0 || o.Duration > maxDuration:
		return fmt.Errorf("the duration must be above 0 and at most %v", maxDuration)
	case o.Trials < 1 || o.Trials > maxTrials:
		return fmt.Errorf("the number of trials must be from 1 to %d", maxTrials)
	case o.Size < 0 || o.Size > maxBodyBytes:
		return fmt.Errorf("the size must be from 1 to %d bytes", maxBodyBytes)
	case o.Messages < 1 || o.Messages > maxMessages:
		return fmt.Errorf("the number of messages must be from 1 to %d", maxMessages)
	case slices.Contains(o.Workloads, "W5") && int64(o.Messages)*int64(cmp.Or(o.Size, deepBodyBytes)) > maxFillBytes:
		return fmt.Errorf("W5 may put at most %d GiB", maxFillBytes>>30)
	}
	return nil
}

// Run runs the workloads one after another, and reports each as it ends.
func Run(ctx context.Context, opts Options, report func(Result) error) error {
	if err := opts.check(); err != nil {
		return err
	}
	for _, name := range opts.Workloads {
		result, err := runOne(ctx, opts, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, cmp.Or(context.Cause(ctx), err))
		}
		if err := report(result); err != nil {
			return err
		}
	}
	return nil
}

// rig is one workload's cluster and queue.
type rig struct {
	Options
	nodes *localcluster.Cluster // nil when the cluster is the user's
	queue string
	conns []*client.Conn
}

const defineQueue = "DEFINE QLOCAL(%s) MAXDEPTH(999999999) DEFPSIST(YES)"

func runOne(ctx context.Context, opts Options, name string) (_ Result, err error) {
	r := &rig{Options: opts, queue: fmt.Sprintf("BENCH.%s.%08X", strings.ToUpper(name), rand.Uint32())}
	if r.Servers == "" {
		if r.nodes, err = localcluster.Start(ctx, localcluster.Options{Executable: opts.Executable}); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, r.nodes.Close()) }()
		r.Servers = r.nodes.Servers()
	}
	if err := r.mqsc(ctx, defineQueue); err != nil {
		return nil, err
	}
	defer func() {
		r.disconnect()
		if r.nodes == nil {
			err = errors.Join(err, r.mqsc(context.WithoutCancel(ctx), "DELETE QLOCAL(%s) PURGE"))
		}
	}()

	switch name {
	case "W4":
		return r.failovers(ctx)
	case "W5":
		return r.deepQueue(ctx)
	case ChannelWorkload:
		return r.channel(ctx)
	}
	return r.steady(ctx, name, r.Servers)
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
	for _, conn := range r.conns {
		conn.Close()
	}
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
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// percentile sorts samples, which must not be empty.
func percentile(samples []time.Duration, fraction float64) time.Duration {
	slices.Sort(samples)
	return samples[int(fraction*float64(len(samples)-1)+0.5)]
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func perSecond(count int, d time.Duration) int { return int(float64(count) / d.Seconds()) }
