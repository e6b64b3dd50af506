package main

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"raftmq/internal/bench"
)

const (
	nodeCount = 3
	// A cluster that is not ready is asked again this often, for so long.
	pollInterval = 50 * time.Millisecond
	readyLimit   = 2 * time.Minute
)

// The systems' names, in flags and in the results file.
const (
	raftmq      = "raftmq"
	raftmqAMQP  = "raftmq-amqp"
	natsSync    = "nats-sync"
	rabbitmq    = "rabbitmq"
	natsDefault = "nats-default"
)

// system is a broker in one configuration.
type system struct {
	name, title string
	synced      bool // it acknowledges a put only once a majority has synced it
	// find locates the server, or builds it in the scratch folder.
	find func(ctx context.Context, o options, scratch string) (installation, error)
}

var systems = []system{
	{raftmq, "raftmq", true, findRaftmq},
	{raftmqAMQP, "raftmq, AMQP", true, findRaftmqAMQP},
	{natsSync, "NATS, synced", true, findNATS("sync_interval: always")},
	{rabbitmq, "RabbitMQ", true, findRabbitMQ},
	{natsDefault, "NATS, unsynced", false, findNATS("")},
}

// own reports whether the system is raftmq, by whichever protocol.
func (s system) own() bool { return s.name == raftmq || s.name == raftmqAMQP }

func systemNames() (names []string) {
	for _, s := range systems {
		names = append(names, s.name)
	}
	return names
}

// installation is a system's server on this machine.
type installation struct {
	version string
	// start runs three fresh nodes in an empty folder.
	start func(ctx context.Context, dir string) (cluster, error)
}

// cluster is a system's running nodes. Close kills them.
type cluster interface {
	bench.Nodes
	io.Closer
	newQueue(ctx context.Context, name string) (bench.Queue, error)
}

// clientVersion names a client library that is built into this program.
func clientVersion(module string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			if dependency.Path == module {
				return module + " " + dependency.Version
			}
		}
	}
	return module
}

// retry calls try until it succeeds, and gives up at once if a server has failed.
func (s *servers) retry(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, readyLimit)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		if err := s.failure(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", err, context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}

// finished is a put whose outcome is known already.
type finished struct{ err error }

func (f finished) Wait(context.Context) error { return f.err }
