package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/internal/wire"
	"raftmq/mq"
)

const deepBodyBytes = 2 << 10

// deepResult has the heap and disk of the node that uses most.
type deepResult struct {
	Workload       string  `json:"workload"`
	Messages       int     `json:"messages"`
	Size           int     `json:"size"`
	Fill           int     `json:"fill_per_second"`
	HeapBytes      int64   `json:"heap_bytes"`
	HeapPerMessage int64   `json:"heap_bytes_per_message"` // the growth in the fill, bounded caches included
	DiskBytes      int64   `json:"disk_bytes"`
	Restart        float64 `json:"restart_ms"` // from starting the nodes to the first delivery
	// ResidentBytes is each node's resident memory after the fill.
	ResidentBytes []int64 `json:"resident_bytes"`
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
	resident := make([]string, len(r.ResidentBytes))
	for i, bytes := range r.ResidentBytes {
		resident[i] = strconv.FormatInt(bytes>>20, 10)
	}
	return fmt.Sprintf("%s  fill %d messages/s; a node's heap %d MiB, %d bytes a message; its disk %d MiB; resident %s MiB; restart to first delivery %.2f s; "+
		"deep puts %d/s and gets %d/s, %.0f%% and %.0f%% of an empty queue's; a wiped node votes after %.2f s, under %d puts/s  (%d messages of %d bytes)",
		r.Workload, r.Fill, r.HeapBytes>>20, r.HeapPerMessage, r.DiskBytes>>20, strings.Join(resident, ", "), r.Restart/1000,
		r.Deep.Puts, r.Deep.Gets, 100*r.PutRatio, 100*r.GetRatio, r.CatchUp/1000, r.CatchUpLoad, r.Messages, r.Size)
}

func (r *rig) deepQueue(ctx context.Context) (Result, error) {
	result := deepResult{Workload: "W5", Messages: r.Messages, Size: cmp.Or(r.Size, deepBodyBytes)}
	err := r.fillAndRestart(ctx, &result)
	if err != nil {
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

func (r *rig) fillAndRestart(ctx context.Context, result *deepResult) error {
	before, err := r.heaps(ctx)
	if err != nil {
		return err
	}
	filled, err := r.fill(ctx, r.Messages, result.Size)
	if err != nil {
		return err
	}
	result.Fill = perSecond(r.Messages, filled)
	// This comes before the heaps, whose measuring collects garbage.
	if result.ResidentBytes, err = r.resident(ctx); err != nil {
		return err
	}
	after, err := r.heaps(ctx)
	if err != nil {
		return err
	}
	if err := r.nodes.StopAll(); err != nil {
		return err
	}
	for i := range r.nodes.Len() {
		disk, err := folderBytes(r.nodes.DataDir(i))
		if err != nil {
			return err
		}
		result.DiskBytes = max(result.DiskBytes, disk)
		result.HeapBytes = max(result.HeapBytes, after[i])
		result.HeapPerMessage = max(result.HeapPerMessage, (after[i]-before[i])/int64(r.Messages))
	}
	restarted, err := r.restart(ctx)
	result.Restart = milliseconds(restarted)
	return err
}

func (r *rig) fill(ctx context.Context, count, size int) (time.Duration, error) {
	defer r.disconnect()
	load := loads["W3"]
	queues, err := r.open(ctx, r.Servers, load.producers, mq.Output)
	if err != nil {
		return 0, err
	}
	var claimed atomic.Int64
	body := randomBodies(size)
	next := func() ([]byte, bool) { return body(), claimed.Add(1) <= int64(count) }

	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for _, queue := range queues {
		group.Go(func() error { return produce(ctx, queue, load.window, next, func(time.Duration) {}) })
	}
	err = group.Wait()
	return time.Since(start), err
}

// restart returns the time to the first delivery, and checks that the queue is whole.
func (r *rig) restart(ctx context.Context) (time.Duration, error) {
	defer r.disconnect()
	start := time.Now()
	for i := range r.nodes.Len() {
		if err := r.nodes.Restart(i); err != nil {
			return 0, err
		}
	}
	if _, err := r.nodes.Leader(ctx); err != nil {
		return 0, err
	}
	queues, err := r.open(ctx, r.Servers, 1, mq.Input|mq.Inquire)
	if err != nil {
		return 0, err
	}
	object, err := queues[0].Inquire(ctx)
	if err != nil {
		return 0, err
	}
	if depth := object.Get("CURDEPTH"); depth != strconv.Itoa(r.Messages) {
		return 0, fmt.Errorf("%d puts were acknowledged, and after the restart CURDEPTH is %s", r.Messages, depth)
	}
	_, err = queues[0].Get(ctx)
	return time.Since(start), err
}

// heaps returns each node's live heap, once all have applied the same entries.
func (r *rig) heaps(ctx context.Context) ([]int64, error) {
	if _, err := r.nodes.Settle(ctx); err != nil {
		return nil, err
	}
	heaps := make([]int64, r.nodes.Len())
	for i, address := range r.nodes.Addresses() {
		var answer wire.Heap
		err := wire.Call(ctx, address, wire.CallHeap, nil, func(item json.RawMessage) error { return json.Unmarshal(item, &answer) })
		if err != nil {
			return nil, err
		}
		heaps[i] = int64(answer.Bytes)
	}
	return heaps, nil
}

// resident asks ps, which is the one way that Linux and macOS share.
func (r *rig) resident(ctx context.Context) ([]int64, error) {
	if _, err := r.nodes.Settle(ctx); err != nil {
		return nil, err
	}
	sizes := make([]int64, r.nodes.Len())
	for i := range sizes {
		output, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(r.nodes.PID(i))).Output()
		if err == nil {
			sizes[i], err = strconv.ParseInt(strings.TrimSpace(string(output)), 10, 64)
		}
		if err != nil {
			return nil, fmt.Errorf("asking ps for a node's resident memory: %w", err)
		}
		sizes[i] <<= 10
	}
	return sizes, nil
}

func folderBytes(dir string) (total int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	})
	return total, err
}
