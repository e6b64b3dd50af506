package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/internal/journal"
	"raftmq/internal/wire"
)

const (
	deepBodyBytes = 2 << 10
	// A restarted cluster is tried this often, each time for so long, until it delivers.
	restartPoll    = 20 * time.Millisecond
	restartAttempt = 10 * time.Second
	// requeueLimit is how long a broker has to count again what a closed consumer held.
	requeueLimit = 30 * time.Second
)

// FillResult is the figures of W5 that any broker has. The heap, which only
// raftmq tells, and the disk are those of the node that uses most.
type FillResult struct {
	Workload       string  `json:"workload"`
	Messages       int     `json:"messages"`
	Size           int     `json:"size"`
	Fill           int     `json:"fill_per_second"`
	HeapBytes      int64   `json:"heap_bytes,omitzero"`
	HeapPerMessage int64   `json:"heap_bytes_per_message,omitzero"` // the growth in the fill, bounded caches included
	CacheBytes     int64   `json:"journal_cache_bytes,omitzero"`    // the most of the heap that the journal's cache can be
	DiskBytes      int64   `json:"disk_bytes"`
	Restart        float64 `json:"restart_ms"` // from starting the nodes to the first delivery
	// ResidentBytes is each node's resident memory after the fill.
	ResidentBytes []int64 `json:"resident_bytes"`
}

func (r FillResult) String() string {
	resident := make([]string, len(r.ResidentBytes))
	for i, bytes := range r.ResidentBytes {
		resident[i] = strconv.FormatInt(bytes>>20, 10)
	}
	memory := "a node's"
	if r.HeapBytes > 0 {
		memory = fmt.Sprintf("a node's heap %d MiB, %d bytes a message; its", r.HeapBytes>>20, r.HeapPerMessage)
	}
	return fmt.Sprintf("%s  fill %d messages/s; %s disk %d MiB; resident %s MiB; restart to first delivery %.2f s",
		r.Workload, r.Fill, memory, r.DiskBytes>>20, strings.Join(resident, ", "), r.Restart/1000)
}

type deepResult struct {
	FillResult
	// Empty and Deep are the rates of bursts on an empty queue, and on the full one.
	Empty    rates   `json:"empty"`
	Deep     rates   `json:"deep"`
	PutRatio float64 `json:"deep_put_ratio"`
	GetRatio float64 `json:"deep_get_ratio"`
	CatchUp  float64 `json:"catch_up_ms"` // from starting a wiped node to its vote
	// CatchUpLoad is the rate of the puts, and as many gets, that went on meanwhile.
	CatchUpLoad int `json:"catch_up_puts_per_second"`
}

func (r deepResult) String() string {
	return fmt.Sprintf("%v; deep puts %d/s and gets %d/s, %.0f%% and %.0f%% of an empty queue's; a wiped node votes after %.2f s, under %d puts/s  (%d messages of %d bytes)",
		r.FillResult, r.Deep.Puts, r.Deep.Gets, 100*r.PutRatio, 100*r.GetRatio, r.CatchUp/1000, r.CatchUpLoad, r.Messages, r.Size)
}

func (r *rig) deepQueue(ctx context.Context) (_ Result, err error) {
	var result deepResult
	if result.FillResult, err = FillAndRestart(ctx, r.nodes, rigQueue{rig: r}, r.Messages, r.Size); err != nil {
		return nil, err
	}
	if result.Empty, result.Deep, err = r.besideAnEmptyQueue(ctx, result.Size); err != nil {
		return nil, err
	}
	result.PutRatio = float64(result.Deep.Puts) / float64(result.Empty.Puts)
	result.GetRatio = float64(result.Deep.Gets) / float64(result.Empty.Gets)
	took, puts, err := r.catchUp(ctx, result.Size)
	result.CatchUp, result.CatchUpLoad = milliseconds(took), perSecond(puts, took)
	return result, err
}

// FillAndRestart runs W5 on an empty queue. A size of zero is 2 KiB.
func FillAndRestart(ctx context.Context, nodes Nodes, queue Queue, messages, size int) (FillResult, error) {
	result := FillResult{Workload: "W5", Messages: messages, Size: cmp.Or(size, deepBodyBytes)}
	heaps := func(context.Context) ([]int64, error) { return nil, nil }
	if own, ok := queue.(rigQueue); ok {
		heaps, result.CacheBytes = own.heaps, journal.DefaultCacheBytes
	}
	before, err := heaps(ctx)
	if err != nil {
		return result, err
	}
	filled, err := fillQueue(ctx, queue, messages, result.Size)
	if err != nil {
		return result, err
	}
	result.Fill = perSecond(messages, filled)
	leader, err := queue.Settle(ctx)
	if err != nil {
		return result, err
	}
	// This comes before the heaps, whose measuring collects garbage.
	if result.ResidentBytes, err = residentBytes(ctx, nodes); err != nil {
		return result, err
	}
	after, err := heaps(ctx)
	if err != nil {
		return result, err
	}
	for i := range after {
		result.HeapBytes = max(result.HeapBytes, after[i])
		result.HeapPerMessage = max(result.HeapPerMessage, (after[i]-before[i])/int64(messages))
	}

	if err := nodes.StopAll(); err != nil {
		return result, err
	}
	for i := range nodes.Len() {
		files, err := listFiles(nodes.DataDir(i))
		if err != nil {
			return result, err
		}
		result.DiskBytes = max(result.DiskBytes, files.bytes())
	}
	restarted, err := restartAll(ctx, nodes, queue, leader)
	if err != nil {
		return result, err
	}
	result.Restart = milliseconds(restarted)
	return result, awaitWhole(ctx, queue, messages)
}

func (r *rig) fill(ctx context.Context, count, size int) (time.Duration, error) {
	return fillQueue(ctx, rigQueue{rig: r}, count, size)
}

func fillQueue(ctx context.Context, queue Queue, count, size int) (time.Duration, error) {
	defer queue.Disconnect()
	leader, err := queue.Settle(ctx)
	if err != nil {
		return 0, err
	}
	load := loads["W3"]
	producers, err := connect(ctx, load.producers, leader, queue.Producer)
	if err != nil {
		return 0, err
	}
	var claimed atomic.Int64
	body := randomBodies(size)
	next := func() ([]byte, bool) { return body(), claimed.Add(1) <= int64(count) }

	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for _, producer := range producers {
		group.Go(func() error { return pipeline(ctx, producer, load.window, next, func(time.Duration) {}) })
	}
	err = group.Wait()
	return time.Since(start), err
}

// restartAll starts the stopped nodes, and returns the time to the first delivery by way of one.
func restartAll(ctx context.Context, nodes Nodes, queue Queue, node int) (time.Duration, error) {
	start := time.Now()
	for i := range nodes.Len() {
		if err := nodes.Restart(i); err != nil {
			return 0, err
		}
	}
	for {
		delivered, err := firstDelivery(ctx, queue, node)
		if err == nil {
			return delivered.Sub(start), nil
		}
		if time.Since(start) > maxDuration || sleep(ctx, restartPoll) != nil {
			return 0, fmt.Errorf("nothing was delivered after the restart: %w", err)
		}
	}
}

// firstDelivery leaves the message on the queue.
func firstDelivery(ctx context.Context, queue Queue, node int) (delivered time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, restartAttempt)
	defer cancel()
	defer queue.Disconnect()
	consumer, err := queue.Consumer(ctx, node)
	if err != nil {
		return delivered, err
	}
	err = consumer.Consume(ctx, func([]byte) bool {
		delivered = time.Now()
		return false
	})
	if delivered.IsZero() {
		return delivered, cmp.Or(err, context.Cause(ctx))
	}
	return delivered, nil
}

// awaitWhole checks that the queue holds as many messages as were acknowledged.
func awaitWhole(ctx context.Context, queue Queue, messages int) error {
	for start := time.Now(); ; {
		depth, err := queue.Depth(ctx)
		if err == nil && depth == messages {
			return nil
		}
		if time.Since(start) > requeueLimit || sleep(ctx, restartPoll) != nil {
			return cmp.Or(err, fmt.Errorf("%d puts were acknowledged, and after the restart the queue holds %d", messages, depth))
		}
	}
}

// heaps returns each node's live heap, once all have applied the same entries.
func (r *rig) heaps(ctx context.Context) ([]int64, error) {
	if _, err := r.nodes.Settle(ctx); err != nil {
		return nil, err
	}
	heaps := make([]int64, r.nodes.Len())
	for i, address := range r.nodes.Addresses() {
		var answer wire.Heap
		err := (wire.Dialer{}).Call(ctx, address, wire.CallHeap, nil, func(item json.RawMessage) error { return json.Unmarshal(item, &answer) })
		if err != nil {
			return nil, err
		}
		heaps[i] = int64(answer.Bytes)
	}
	return heaps, nil
}

// residentBytes returns the memory that each node's process holds.
func residentBytes(ctx context.Context, nodes Nodes) ([]int64, error) {
	sizes := make([]int64, nodes.Len())
	for i := range sizes {
		var err error
		if sizes[i], err = resident(ctx, nodes.PID(i)); err != nil {
			return nil, fmt.Errorf("reading a node's resident memory: %w", err)
		}
	}
	return sizes, nil
}
