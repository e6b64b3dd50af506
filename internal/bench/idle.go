package bench

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/mq"
)

// idleWorkload measures nodes that have nothing to do.
const idleWorkload = "idle"

const (
	idleConsumers = 8
	// idleSettling lets the nodes write down what the last command committed.
	idleSettling = 2 * time.Second
)

type idleResult struct {
	Workload    string     `json:"workload"`
	Connections int        `json:"connections"`
	Seconds     float64    `json:"seconds"`
	Nodes       []idleNode `json:"nodes"`
}

type idleNode struct {
	Leader       bool    `json:"leader"`
	CPUPercent   float64 `json:"cpu_percent"` // of one core
	WrittenBytes int64   `json:"written_bytes"`
	ChangedFiles int     `json:"changed_files"`
}

func (r idleResult) String() string {
	nodes := make([]string, len(r.Nodes))
	for i, node := range r.Nodes {
		role := "follower"
		if node.Leader {
			role = "leader"
		}
		nodes[i] = fmt.Sprintf("%s %.2f%% of a core, %d bytes written, %d files changed", role, node.CPUPercent, node.WrittenBytes, node.ChangedFiles)
	}
	return fmt.Sprintf("%s  %d connections: %s  (%.1f s)", r.Workload, r.Connections, strings.Join(nodes, "; "), r.Seconds)
}

func (r *rig) idle(ctx context.Context) error {
	if err := r.rest(ctx); err != nil {
		return err
	}
	queues, err := r.open(ctx, r.Servers, idleConsumers, mq.InputShared)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	waiting, stop := context.WithCancel(ctx)
	for _, queue := range queues {
		group.Go(func() error { return consume(waiting, queue, new(atomic.Int64)) })
	}
	group.Go(func() error {
		defer stop()
		return r.rest(ctx)
	})
	return group.Wait()
}

// rest reports what the nodes use while nothing is asked of them.
func (r *rig) rest(ctx context.Context) error {
	leader, err := r.nodes.Settle(ctx)
	if err != nil {
		return err
	}
	if err := sleep(ctx, idleSettling); err != nil {
		return err
	}
	files := make([]fileList, r.nodes.Len())
	for i := range files {
		if files[i], err = listFiles(r.nodes.DataDir(i)); err != nil {
			return err
		}
	}
	before, err := r.usage(ctx)
	if err != nil {
		return err
	}
	start := time.Now()
	if err := sleep(ctx, r.Duration); err != nil {
		return err
	}
	result := idleResult{Workload: idleWorkload, Connections: len(r.conns), Seconds: time.Since(start).Seconds()}
	after, err := r.usage(ctx)
	if err != nil {
		return err
	}
	for i := range after {
		now, err := listFiles(r.nodes.DataDir(i))
		if err != nil {
			return err
		}
		result.Nodes = append(result.Nodes, idleNode{
			Leader: i == leader, CPUPercent: 100 * (after[i].CPU - before[i].CPU).Seconds() / result.Seconds,
			WrittenBytes: after[i].WrittenBytes - before[i].WrittenBytes, ChangedFiles: now.changedSince(files[i]),
		})
	}
	return r.report(result)
}
