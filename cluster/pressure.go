package cluster

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"raftmq/internal/chans"
	"raftmq/internal/seam"
)

const (
	// defaultMinFree leaves room for a checkpoint and for hours of gets. A small
	// file system keeps a quarter free instead.
	defaultMinFree = 256 << 20

	// Room is measured often when little is left, so that a fast producer cannot
	// use up the margin between two looks.
	calmGauging  = 200 * time.Millisecond
	closeGauging = 20 * time.Millisecond
	// recountInterval is how often a node that is short of memory collects garbage,
	// which is the only way to see that it no longer is.
	recountInterval = 2 * time.Second
)

// Pressure says why puts must be refused for now, or "" if they need not. The
// leader answers for every member that is up, since each must store each message.
func (n *Node) Pressure() string {
	if cause := cmp.Or(n.ownPressure.Load(), n.peerPressure.Load()); cause != nil {
		return *cause
	}
	return ""
}

// diskLow reports whether history should make room. That begins before puts are
// refused.
func (n *Node) diskLow() bool { return n.diskTight.Load() }

// room is what a node has left, and the least that it wants.
type room struct {
	diskFree, minFree uint64
	heap, maxHeap     uint64
}

// pressure says what is short. Once something is, it takes a margin to clear, so
// that puts are not let in and shut out by turns.
func (r room) pressure(node string, was bool) string {
	margin := func(limit uint64) uint64 {
		if was {
			return limit / 8
		}
		return 0
	}
	switch {
	case r.diskFree < r.minFree+margin(r.minFree):
		return fmt.Sprintf("node %s is low on disk, and keeps %s free (--min-free)", node, humanize.IBytes(r.minFree))
	case r.maxHeap > 0 && r.heap > r.maxHeap-margin(r.maxHeap):
		return fmt.Sprintf("node %s is low on memory, and keeps what it holds under %s (half of --memory-limit)", node, humanize.IBytes(r.maxHeap))
	default:
		return ""
	}
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// gauge watches this node's disk and memory.
func (n *Node) gauge(ctx context.Context) {
	// Zero, which is no limit, if the system will not say.
	machine, _ := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	// The collector lets the heap grow to twice what is live.
	r := room{maxHeap: cmp.Or(uint64(n.config.MemoryLimit), machine) / 2}
	recounted := time.Now()
	for pause := time.Duration(0); chans.Sleep(ctx, pause); {
		free, total, err := seam.DiskSpace(n.config.DataDir)
		if err != nil {
			n.log.Warn("cannot tell how much of the disk is free", "error", err)
			pause = time.Minute
			continue
		}
		if r.maxHeap > 0 && r.heap > r.maxHeap/2 && n.ownPressure.Load() != nil && time.Since(recounted) > recountInterval {
			runtime.GC()
			recounted = time.Now()
		}
		r.diskFree, r.minFree, r.heap = free, cmp.Or(uint64(n.config.MinFree), min(total/4, defaultMinFree)), liveHeap()
		n.room.Store(new(r))
		n.diskTight.Store(r.diskFree < r.minFree+r.minFree/2)
		n.setPressure(r.pressure(n.config.Name, n.ownPressure.Load() != nil))
		if pause = chans.UntilBeat(calmGauging); r.diskFree < r.minFree+defaultMinFree {
			pause = closeGauging
		}
	}
}

func (n *Node) setPressure(cause string) {
	var now *string
	if cause != "" {
		now = &cause
	}
	switch was := n.ownPressure.Swap(now); {
	case (was == nil) == (now == nil):
		return
	case now != nil:
		n.log.Warn("puts are refused until there is room", "cause", cause)
	default:
		n.log.Info("there is room again")
	}
	// If this is lost, the leader's next review makes up for it.
	if leader, ok := n.leader.other(); ok {
		n.tasks.Go(func() { _ = n.forward(n.serving, leader, change{Kind: lookAround}) })
	}
}
