// Package inspect records what a cluster holds once a round is over. It asks as
// an operator would, through `raftmq audit`, and leaves judgement to the checkers.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"raftmq/internal/localcluster"
	"raftmq/jepsen/internal/history"
)

// restLimit is how long the nodes are asked until all are seen at one entry. A
// cluster with no client still makes entries while its last messages expire.
const restLimit = time.Minute

// Cluster inspects a cluster that is settled and idle, and stops its nodes. What
// a command complains of is part of the result: an error means that the
// inspection itself could not be done.
func Cluster(ctx context.Context, binary string, nodes *localcluster.Cluster) (history.Inspected, error) {
	audit := auditor{binary}
	found, err := audit.running(ctx, nodes.Servers())
	if err != nil {
		return found, err
	}
	if err := nodes.StopAll(); err != nil {
		return found, fmt.Errorf("stopping the nodes: %w", err)
	}
	dirs := map[string]string{}
	for i := range nodes.Len() {
		dirs[nodes.Name(i)] = nodes.DataDir(i)
	}

	var reading sync.WaitGroup
	if len(found.Replicas) > 0 {
		longest := slices.MinFunc(found.Replicas, func(a, b history.Replica) int {
			return cmp.Or(cmp.Compare(len(a.LiveError), len(b.LiveError)), cmp.Compare(a.Base, b.Base))
		})
		reading.Go(func() { found.Trail = audit.trail(ctx, dirs[longest.Name]) })
		found.Replicas = slices.Clone(found.Replicas)
		for i := range found.Replicas {
			reading.Go(func() { audit.replay(ctx, dirs[found.Replicas[i].Name], &found.Replicas[i]) })
		}
		reading.Wait()
		// Retention may have moved the base until the node stopped.
		node := slices.IndexFunc(found.Replicas, func(r history.Replica) bool { return r.Name == longest.Name })
		found.Trail.Node, found.Trail.Base = longest.Name, found.Replicas[node].Base
	}
	return found, context.Cause(ctx)
}

// verdict is a line of `audit verify --json`.
type verdict struct {
	Node     string
	Error    string
	Base     uint64
	Repaired int
	Live     history.Point
	Compared history.Point
}

// running has the nodes repair themselves, and give their live state.
func (a auditor) running(ctx context.Context, servers string) (found history.Inspected, err error) {
	repaired := map[string]int{}
	var repairedAt time.Time
	for repairedAt.IsZero() || time.Since(repairedAt) < restLimit {
		args := []string{"verify", "--server", servers}
		if repairedAt.IsZero() {
			args = append(args, "--repair")
		}
		found.Replicas = nil
		found.Complaint, err = ask(ctx, a, args, func(v *verdict) {
			repaired[v.Node] += v.Repaired
			found.Replicas = append(found.Replicas, history.Replica{Name: v.Node, Repaired: repaired[v.Node], Base: v.Base, Live: v.Live, LiveError: v.Error})
		})
		if err != nil || found.Complaint != "" || atOneEntry(found.Replicas) {
			break
		}
		repairedAt = cmp.Or(repairedAt, time.Now())
	}
	return found, err
}

func atOneEntry(replicas []history.Replica) bool {
	return !slices.ContainsFunc(replicas, func(r history.Replica) bool {
		return r.Live.Index == 0 || r.Live.Index != replicas[0].Live.Index
	})
}

// replay runs a stopped node's directory up to the entry of its live state.
func (a auditor) replay(ctx context.Context, dir string, replica *history.Replica) {
	args := []string{"verify", "--data", dir, "--at", strconv.FormatUint(replica.Live.Index, 10)}
	complaint, err := ask(ctx, a, args, func(v *verdict) { replica.Base, replica.Replayed = v.Base, v.Compared })
	replica.ReplayError = textOf(complaint, err)
}

func textOf(complaint string, err error) string {
	if err != nil {
		return err.Error()
	}
	return complaint
}
