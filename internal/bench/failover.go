package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// The signals that W4 sends to a leader.
const (
	SignalKill = "SIGKILL"
	SignalStop = "SIGSTOP"
)

// FailoverResult is the figures of W4.
type FailoverResult struct {
	Workload string    `json:"workload"`
	Signal   string    `json:"signal"`
	Median   float64   `json:"median_gap_ms"`
	Worst    float64   `json:"worst_gap_ms"`
	Gaps     []float64 `json:"gaps_ms"` // the longest of each trial
	Tally
}

func (r FailoverResult) String() string {
	return fmt.Sprintf("%s  longest gap after %s of the leader: median %.0f ms, worst %.0f ms  (trials %d; %v)",
		r.Workload, r.Signal, r.Median, r.Worst, len(r.Gaps), r.Tally)
}

func (r *rig) failovers(ctx context.Context) (Result, error) {
	signal := SignalKill
	if r.Freeze {
		signal = SignalStop
	}
	result, err := Failovers(ctx, r.nodes, rigQueue{rig: r}, signal, r.Size, r.Trials)
	return result, cmp.Or(err, result.Err())
}

// Failovers runs W4 on an empty queue. What was lost or repeated is in the
// result, and is no error. A size of zero is 1 KiB.
func Failovers(ctx context.Context, nodes Nodes, queue Queue, signal string, size, trials int) (result FailoverResult, err error) {
	result = FailoverResult{Workload: "W4", Signal: signal}
	sequence := &Sequence{Size: cmp.Or(size, bodyBytes), Window: 1}
	gaps := make([]time.Duration, trials)
	for i := range gaps {
		if gaps[i], err = failover(ctx, nodes, queue, signal, sequence); err != nil {
			return result, err
		}
		result.Gaps = append(result.Gaps, milliseconds(gaps[i]))
	}
	slices.Sort(gaps)
	result.Median, result.Worst = milliseconds((gaps[(trials-1)/2]+gaps[trials/2])/2), milliseconds(gaps[trials-1])
	result.Tally, err = sequence.readBack(ctx, queue)
	return result, err
}

// failover is one trial, with a producer that knows only a follower's address.
func failover(ctx context.Context, nodes Nodes, queue Queue, signal string, sequence *Sequence) (time.Duration, error) {
	leader, err := queue.Settle(ctx)
	if err != nil {
		return 0, err
	}
	defer queue.Disconnect()
	producer, err := queue.FailoverProducer(ctx, (leader+1)%nodes.Len())
	if err != nil {
		return 0, err
	}
	gap, err := sequence.across(ctx, producer, func() error {
		if signal == SignalStop {
			return nodes.Freeze(leader)
		}
		nodes.Kill(leader)
		return nil
	})
	return gap, cmp.Or(err, nodes.Restart(leader))
}
