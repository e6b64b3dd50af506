package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"raftmq/internal/bench"
)

const natsAdvice = "install it with `go install github.com/nats-io/nats-server/v2@v2.15.3` and put it on PATH, give --nats-server, or leave NATS out of --systems"

const natsConfig = `server_name: %s
listen: %s
jetstream {
  store_dir: %q
  %s
}
cluster {
  name: bench
  listen: %s
  routes: [%s]
}
`

// findNATS takes a line for the jetstream block of the configuration.
func findNATS(setting string) func(context.Context, options, string) (installation, error) {
	return func(ctx context.Context, o options, _ string) (installation, error) {
		program, err := exec.LookPath(cmp.Or(o.natsServer, "nats-server"))
		if err == nil {
			program, err = filepath.Abs(program)
		}
		if err != nil {
			return installation{}, fmt.Errorf("found no nats-server (%w): %s", err, natsAdvice)
		}
		version, err := output(exec.CommandContext(ctx, program, "--version"))
		version = strings.Replace(version, ":", "", 1) + " with " + clientVersion("github.com/nats-io/nats.go")
		return installation{version, func(_ context.Context, dir string) (cluster, error) {
			return startNATS(program, setting, dir)
		}}, err
	}
}

type natsCluster struct{ *servers }

func startNATS(program, setting, dir string) (cluster, error) {
	s, err := newServers(dir)
	if err != nil {
		return nil, err
	}
	s.command = func(node int) *exec.Cmd { return exec.Command(program, "--config", s.configFile(node)) }
	var routes []string
	for node := range nodeCount {
		routes = append(routes, "nats://"+address(s.peerPort(node)))
	}
	err = s.startNodes(func(node int) string {
		return fmt.Sprintf(natsConfig, nodeName(node), s.clientAddress(node), s.DataDir(node), setting, address(s.peerPort(node)), strings.Join(routes, ", "))
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return natsCluster{s}, nil
}

func (c natsCluster) newQueue(ctx context.Context, name string) (bench.Queue, error) {
	q := &natsQueue{servers: c.servers, name: name}
	return q, c.retry(ctx, func() error { return q.create(ctx) })
}
