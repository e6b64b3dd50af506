package bench

import (
	"context"
	"encoding/json"
	"time"

	"raftmq/internal/wire"
)

// usage asks each node what it has used so far.
func (r *rig) usage(ctx context.Context) ([]wire.Usage, error) {
	used := make([]wire.Usage, r.nodes.Len())
	for i, address := range r.nodes.Addresses() {
		err := (wire.Dialer{}).Call(ctx, address, wire.CallUsage, nil, func(item json.RawMessage) error { return json.Unmarshal(item, &used[i]) })
		if err != nil {
			return nil, err
		}
	}
	return used, nil
}

// settledUsage first lets the followers do their share of what has been committed.
func (r *rig) settledUsage(ctx context.Context) ([]wire.Usage, error) {
	if _, err := r.nodes.Settle(ctx); err != nil {
		return nil, err
	}
	return r.usage(ctx)
}

// cost is what some operations took.
type cost struct {
	operations int
	cpu        time.Duration // of all the nodes together
	elapsed    time.Duration
}

func (c cost) microseconds() float64 {
	return float64(c.cpu) / float64(time.Microsecond) / float64(c.operations)
}

func (c cost) rate() float64 { return float64(c.operations) / c.elapsed.Seconds() }

// costOf measures work, which does so many operations.
func (r *rig) costOf(ctx context.Context, operations int, work func() error) (cost, error) {
	before, err := r.settledUsage(ctx)
	if err != nil {
		return cost{}, err
	}
	start := time.Now()
	if err := work(); err != nil {
		return cost{}, err
	}
	spent := cost{operations: operations, elapsed: time.Since(start)}
	after, err := r.settledUsage(ctx)
	for i := range after {
		spent.cpu += after[i].CPU - before[i].CPU
	}
	return spent, err
}
