package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"raftmq/internal/bench"
	"raftmq/internal/localcluster"
)

func findRaftmq(ctx context.Context, o options, scratch string) (_ installation, err error) {
	program, version := o.raftmq, "the program that --raftmq named"
	if program == "" {
		program = filepath.Join(scratch, "raftmq")
		if version, err = buildRaftmq(ctx, program); err != nil {
			return installation{}, fmt.Errorf("building raftmq: %w; run this in the bench folder of a checkout, or give --raftmq", err)
		}
	} else if program, err = exec.LookPath(program); err != nil {
		return installation{}, fmt.Errorf("--raftmq: %w", err)
	}
	return installation{version, func(ctx context.Context, dir string) (cluster, error) {
		nodes, err := localcluster.Start(ctx, localcluster.Options{Executable: program, Nodes: nodeCount, Dir: dir})
		return raftmqCluster{nodes}, err
	}}, nil
}

// buildRaftmq builds in the main module, so that the program is the one that ships.
func buildRaftmq(ctx context.Context, program string) (version string, err error) {
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "raftmq"))
	if err != nil {
		return "", err
	}
	if _, err := output(exec.CommandContext(ctx, "go", "build", "-C", root, "-o", program, "./cmd/raftmq")); err != nil {
		return "", err
	}
	if commit, err := output(exec.CommandContext(ctx, "git", "-C", root, "describe", "--always", "--dirty")); err == nil {
		return "commit " + commit, nil
	}
	return "built from source", nil
}

// output runs a command, and quotes what it said if it fails.
func output(cmd *exec.Cmd) (string, error) {
	var complaint strings.Builder
	cmd.Stderr = &complaint
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSpace(string(text)), nil
}

type raftmqCluster struct{ *localcluster.Cluster }

func (c raftmqCluster) newQueue(ctx context.Context, name string) (bench.Queue, error) {
	return bench.NewQueue(ctx, c.Cluster, name)
}

func (c raftmqCluster) Close() error {
	for node := range c.Len() {
		c.Kill(node)
	}
	return c.Cluster.Close()
}
