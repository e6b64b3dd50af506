package localcluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"raftmq/cluster"
	"raftmq/internal/bindings"
	"raftmq/internal/wire"
)

const (
	pollInterval = 20 * time.Millisecond
	// askTimeout passes over a node that is frozen or still replaying its log.
	askTimeout = 2 * time.Second
	// awaitLimit leaves time for a restart that replays gigabytes.
	awaitLimit = 2 * time.Minute
)

// Leader waits until a running node says that it leads, and returns its number.
func (c *Cluster) Leader(ctx context.Context) (int, error) {
	return c.await(ctx, func(cluster.Status) error { return nil })
}

// Settle is like Leader, but also waits until every node is in sync, so that
// the cluster can lose any one of them.
func (c *Cluster) Settle(ctx context.Context) (int, error) {
	return c.await(ctx, func(status cluster.Status) error {
		want := c.Len()
		for i := range c.Len() {
			if c.skips(i) {
				want--
			}
		}
		if len(status.Members) != want {
			return fmt.Errorf("the cluster has %d members, not %d", len(status.Members), want)
		}
		for _, member := range status.Members {
			if !member.InSync {
				return fmt.Errorf("%s (%s) is not in sync", member.Name, member.Role)
			}
		}
		return nil
	})
}

// Status returns the cluster as one node sees it.
func (c *Cluster) Status(ctx context.Context, i int) (cluster.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var status cluster.Status
	err := (wire.Dialer{}).Call(ctx, c.adminAddress(i), wire.CallStatus, nil, func(item json.RawMessage) error {
		return json.Unmarshal(item, &status)
	})
	return status, c.named(i, err)
}

// adminAddress needs no login, whatever users and certificates the cluster has. A
// node whose disk cannot hold the socket has only its client port.
func (c *Cluster) adminAddress(i int) string {
	if _, err := os.Stat(filepath.Join(c.DataDir(i), bindings.File)); err != nil {
		return c.Addresses()[i]
	}
	return bindings.Scheme + c.DataDir(i)
}

// await polls until ready accepts the leader's own view of the cluster.
func (c *Cluster) await(ctx context.Context, ready func(cluster.Status) error) (int, error) {
	deadline := time.Now().Add(awaitLimit)
	for {
		lacking := errors.New("no node leads")
		for i := range c.Len() {
			if err := c.Failure(i); err != nil && !c.skips(i) {
				return 0, err
			}
			if !c.process(i).running() {
				continue
			}
			if status, err := c.Status(ctx, i); err == nil && status.Leader == c.Name(i) {
				if lacking = ready(status); lacking == nil {
					return i, nil
				}
			}
		}
		if time.Now().After(deadline) {
			return 0, fmt.Errorf("after %v, %w", awaitLimit, lacking)
		}
		select {
		case <-ctx.Done():
			return 0, fmt.Errorf("%w: %w", lacking, context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}
