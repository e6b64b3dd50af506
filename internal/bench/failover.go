package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"raftmq/mq"
)

type failoverResult struct {
	Workload string    `json:"workload"`
	Signal   string    `json:"signal"`
	Median   float64   `json:"median_gap_ms"`
	Worst    float64   `json:"worst_gap_ms"`
	Gaps     []float64 `json:"gaps_ms"` // the longest of each trial
	Tally
}

func (r failoverResult) String() string {
	return fmt.Sprintf("%s  longest gap after %s of the leader: median %.0f ms, worst %.0f ms  (trials %d; %v)",
		r.Workload, r.Signal, r.Median, r.Worst, len(r.Gaps), r.Tally)
}

func (r *rig) failovers(ctx context.Context) (Result, error) {
	result := failoverResult{Workload: "W4", Signal: "SIGKILL"}
	if r.Freeze {
		result.Signal = "SIGSTOP"
	}
	sequence := &Sequence{Size: cmp.Or(r.Size, bodyBytes), Window: 1}
	var gaps []time.Duration
	for range r.Trials {
		gap, err := r.failover(ctx, sequence)
		if err != nil {
			return nil, err
		}
		gaps = append(gaps, gap)
		result.Gaps = append(result.Gaps, milliseconds(gap))
	}
	result.Median, result.Worst = milliseconds(percentile(gaps, 0.5)), milliseconds(percentile(gaps, 1))

	queues, err := r.open(ctx, r.Servers, 1, mq.Input)
	if err != nil {
		return nil, err
	}
	if result.Tally, err = sequence.Drain(ctx, queues[0]); err != nil {
		return nil, err
	}
	return result, result.Err()
}

// failover is one trial, with a producer that knows only a follower's address.
func (r *rig) failover(ctx context.Context, sequence *Sequence) (time.Duration, error) {
	leader, err := r.nodes.Settle(ctx)
	if err != nil {
		return 0, err
	}
	defer r.disconnect()
	queues, err := r.open(ctx, r.nodes.Addresses()[(leader+1)%r.nodes.Len()], 1, mq.Output)
	if err != nil {
		return 0, err
	}
	gap, err := sequence.Across(ctx, queues[0], func() error {
		if r.Freeze {
			return r.nodes.Freeze(leader)
		}
		r.nodes.Kill(leader)
		return nil
	})
	return gap, cmp.Or(err, r.nodes.Restart(leader))
}
