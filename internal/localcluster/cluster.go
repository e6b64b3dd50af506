// Package localcluster runs a cluster as child processes on loopback ports, for
// development, the demo, benchmarks and fault tests. A node gets the same ports
// each time it is restarted, and no child outlives its parent.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	defaultNodes = 3
	// MaxNodes is how many nodes a cluster has ports for.
	MaxNodes = 5
	// removedCause is in the last words of a node that has been removed.
	removedCause = "has been removed from cluster"
)

// Options describe a cluster. The zero value is three nodes of this program, on
// free ports, in a temporary folder.
type Options struct {
	Executable string // a raftmq binary
	Nodes      int    // 1, 3 or 5; zero is as many as Dir holds, or 3
	Dir        string // kept by Close, and good for another Start
	// Port is the first node's client port, and the others follow it. One that
	// is busy is an error, unless SkipBusyPorts is set.
	Port          int
	SkipBusyPorts bool
	QueueManagers []string
	// Args are further flags for every node's serve.
	Args []string
	// Env, if set, gives further variables for a node.
	Env func(node int) []string
	// PeerPort has a cluster of one open its peer port, so that it can grow. That
	// takes a restart, once it has formed.
	PeerPort bool
	// SkipRemoved has the cluster go on without a node that has ended because
	// `members remove` took it out. Otherwise that is a failure like any other.
	SkipRemoved bool
	// Prepare, if set, runs once the ports and folders are chosen and before
	// any node does.
	Prepare func(*Cluster) error
}

// Cluster is a set of nodes, numbered from 0. It is safe for concurrent use,
// but one node must not be restarted by two goroutines at once, and Grow and
// Shrink must not run beside a call that takes a node's number or waits.
type Cluster struct {
	opts      Options
	temporary bool
	growing   bool // a cluster of one has its peer port
	ports     *block

	mu        sync.Mutex
	addresses []string
	processes []*process
}

// Start runs the nodes, and returns once they have a leader and are in sync.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if opts.Nodes != 0 && !validSize(opts.Nodes) {
		return nil, fmt.Errorf("a cluster has 1, 3 or 5 nodes, not %d", opts.Nodes)
	}
	c := &Cluster{opts: opts}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.opts.Executable == "" {
		if c.opts.Executable, err = os.Executable(); err != nil {
			return err
		}
	}
	if c.opts.Dir == "" {
		if c.opts.Dir, err = os.MkdirTemp("", "raftmq-"); err != nil {
			return err
		}
		c.temporary = true
	}
	if c.ports, c.opts.Nodes, err = claim(c.opts.Dir, c.opts.Nodes); err != nil {
		return err
	}
	if c.addresses, err = clientAddresses(c.opts, c.ports); err != nil {
		return err
	}
	if c.opts.Prepare != nil {
		if err := c.opts.Prepare(c); err != nil {
			return err
		}
	}
	for i := range c.opts.Nodes {
		p, err := c.spawn(i)
		if err != nil {
			return err
		}
		c.processes = append(c.processes, p)
	}
	if _, err = c.Settle(ctx); err != nil || !c.opts.PeerPort {
		return err
	}
	c.growing = true
	if err := errors.Join(c.StopAll(), c.Restart(0)); err != nil {
		return err
	}
	_, err = c.Settle(ctx)
	return err
}

func (c *Cluster) spawn(i int) (*process, error) {
	args := []string{"serve", "--exit-with-stdin", "--name", c.Name(i), "--data", c.DataDir(i), "--listen", c.Addresses()[i]}
	if c.Len() > 1 || c.growing {
		args = append(args, "--peers", c.Peers())
	}
	for _, name := range c.opts.QueueManagers {
		args = append(args, "--qmgr", name)
	}
	var env []string
	if c.opts.Env != nil {
		env = c.opts.Env(i)
	}
	return spawn(c.opts.Executable, append(args, c.opts.Args...), env, c.LogFile(i))
}

func (c *Cluster) process(i int) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.processes[i]
}

// Len returns the number of nodes.
func (c *Cluster) Len() int { return len(c.Addresses()) }

// Dir returns the folder that holds the nodes' data directories and logs.
func (c *Cluster) Dir() string { return c.opts.Dir }

// Addresses returns each node's client address.
func (c *Cluster) Addresses() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.addresses)
}

// Servers returns the client addresses as --server takes them.
func (c *Cluster) Servers() string { return strings.Join(c.Addresses(), ",") }

// PeerAddress returns the address of a node's peer port.
func (c *Cluster) PeerAddress(i int) string { return c.ports.peerAddress(i) }

// Peer returns a node's name and peer address, as `members add` takes them.
func (c *Cluster) Peer(i int) string { return c.Name(i) + "=" + c.PeerAddress(i) }

// Peers returns all the nodes as --peers takes them.
func (c *Cluster) Peers() string {
	peers := make([]string, c.Len())
	for i := range peers {
		peers[i] = c.Peer(i)
	}
	return strings.Join(peers, ",")
}

// ConnectionName returns addresses as a channel's CONNAME takes them.
func ConnectionName(addresses []string) string {
	names := make([]string, len(addresses))
	for i, address := range addresses {
		colon := strings.LastIndexByte(address, ':')
		names[i] = address[:colon] + "(" + address[colon+1:] + ")"
	}
	return strings.Join(names, ",")
}

// Name returns a node's name: n1 for node 0.
func (c *Cluster) Name(i int) string { return fmt.Sprintf("n%d", i+1) }

// DataDir returns a node's data directory.
func (c *Cluster) DataDir(i int) string { return filepath.Join(c.opts.Dir, c.Name(i)) }

// LogFile returns the file that takes a node's stderr.
func (c *Cluster) LogFile(i int) string { return c.DataDir(i) + ".log" }

// PID returns the id of a node's latest process.
func (c *Cluster) PID(i int) int { return c.process(i).cmd.Process.Pid }

// Exited returns a channel that is closed once a node's latest process has ended.
func (c *Cluster) Exited(i int) <-chan struct{} { return c.process(i).exited }

// Running reports whether a node's latest process has yet to end.
func (c *Cluster) Running(i int) bool { return c.process(i).running() }

// Failure returns the cause if a node has ended itself with an error.
func (c *Cluster) Failure(i int) error { return c.named(i, c.process(i).failure()) }

// Removed reports whether a node has ended because it is no longer a member.
func (c *Cluster) Removed(i int) bool {
	err := c.process(i).failure()
	return err != nil && strings.Contains(err.Error(), removedCause)
}

func (c *Cluster) skips(i int) bool { return c.opts.SkipRemoved && c.Removed(i) }

// Kill sends a node SIGKILL, and waits until it is gone.
func (c *Cluster) Kill(i int) { c.process(i).kill() }

// Freeze sends a node SIGSTOP: its sockets stay open, and it says nothing.
func (c *Cluster) Freeze(i int) error { return c.named(i, c.process(i).freeze()) }

// Thaw lets a frozen node go on.
func (c *Cluster) Thaw(i int) error { return c.named(i, c.process(i).thaw()) }

// Stop shuts a node down cleanly, and waits until it is gone.
func (c *Cluster) Stop(i int) error { return c.named(i, c.process(i).stop()) }

// Restart starts a node again, killing it first if it still runs. It does not
// wait for the node to join.
func (c *Cluster) Restart(i int) error {
	c.Kill(i)
	p, err := c.spawn(i)
	if err != nil {
		return c.named(i, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes[i] = p
	return nil
}

// StopAll shuts all the nodes down cleanly, at the same time.
func (c *Cluster) StopAll() error {
	errs := make([]error, len(c.processes))
	var stopping sync.WaitGroup
	for i := range errs {
		stopping.Go(func() { errs[i] = c.Stop(i) })
	}
	stopping.Wait()
	return errors.Join(errs...)
}

// Close ends the nodes, and removes the folder if it is a temporary one.
func (c *Cluster) Close() error {
	if c.ports != nil {
		defer c.ports.guard.Close()
	}
	if !c.temporary {
		return c.StopAll()
	}
	for i := range len(c.processes) {
		c.Kill(i)
	}
	return os.RemoveAll(c.opts.Dir)
}

func (c *Cluster) named(i int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("node %s: %w", c.Name(i), err)
}
