package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// electionsWorkload keeps up W3 with no fault, so any election is a needless one.
const electionsWorkload = "elections"

// electionsStretch is the longest run of W3 between two looks at the term. Each
// has a rate of its own, and the driver keeps only one's latencies.
const electionsStretch = time.Minute

type electionsResult struct {
	Workload    string  `json:"workload"`
	Seconds     float64 `json:"seconds"`
	Size        int     `json:"size"`
	Stretches   int     `json:"stretches"`
	Messages    spread  `json:"messages_per_second"`
	P99         spread  `json:"put_p99_ms"`
	TermChanges uint64  `json:"term_changes"`
	DiskBytes   int64   `json:"disk_bytes"` // the most that a node had after any stretch
}

func (r electionsResult) String() string {
	return fmt.Sprintf("%s  the term changed %d times in %.0f s of W3; %s messages/s; put p99 %s ms; a node's disk %d MiB  (%d stretches, %d bytes)",
		r.Workload, r.TermChanges, r.Seconds, r.Messages.text(0), r.P99.text(1), r.DiskBytes>>20, r.Stretches, r.Size)
}

func (r *rig) elections(ctx context.Context) (Result, error) {
	first, _, err := r.termAndDisk(ctx)
	if err != nil {
		return nil, err
	}
	result := electionsResult{
		Workload: electionsWorkload, Seconds: r.Duration.Seconds(), Size: cmp.Or(r.Size, bodyBytes),
		Stretches: int((r.Duration + electionsStretch - 1) / electionsStretch),
	}
	r.Duration /= time.Duration(result.Stretches)
	var rates, tails []float64
	for range result.Stretches {
		stretch, err := r.steady(ctx, "W3", r.Servers)
		if err != nil {
			return nil, err
		}
		term, disk, err := r.termAndDisk(ctx)
		if err != nil {
			return nil, err
		}
		rates, tails = append(rates, float64(stretch.Messages)), append(tails, stretch.P99)
		result.TermChanges, result.DiskBytes = term-first, max(result.DiskBytes, disk)
	}
	result.Messages, result.P99 = summarise(rates), summarise(tails)
	return result, nil
}

// termAndDisk returns the most that any member has of each.
func (r *rig) termAndDisk(ctx context.Context) (term uint64, diskBytes int64, err error) {
	leader, err := r.nodes.Settle(ctx)
	if err != nil {
		return 0, 0, err
	}
	status, err := r.nodes.Status(ctx, leader)
	for _, member := range status.Members {
		term, diskBytes = max(term, member.Term), max(diskBytes, member.History.DiskBytes)
	}
	return term, diskBytes, err
}
