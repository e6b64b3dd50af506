package cluster

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/fsm"
	"raftmq/internal/replay"
	"raftmq/internal/seam"
	"raftmq/snapshot"
)

// checkpointsPerHistory is how many a history that is limited by size spans.
const checkpointsPerHistory = 4

// checkpointer writes frozen states in the background, and knows which are on
// disk. At most one waits behind the one being written, so a slow disk skips
// checkpoints instead of hoarding them.
type checkpointer struct {
	dir     string
	due     func(bytes, commands, lastSize int64) bool
	encode  func(fsm.Frozen, io.Writer) error
	log     hclog.Logger
	waiting chan checkpoint

	logged      atomic.Int64 // bytes since the last checkpoint
	loggedSince atomic.Int64 // the wall time of the first of them
	commands    atomic.Int64 // in those bytes
	spacing     atomic.Int64 // the most bytes that any member's history allows between two, or 0
	lastSize    atomic.Int64
	lastTaken   atomic.Pointer[time.Time]
	unfinished  atomic.Int32

	listing sync.Mutex
	onDisk  atomic.Pointer[[]snapshot.Meta]
}

type checkpoint struct {
	state fsm.Frozen
	meta  snapshot.Meta
}

func newCheckpointer(config Config, seams seams) *checkpointer {
	c := &checkpointer{
		dir: filepath.Join(config.DataDir, replay.CheckpointDir), due: seams.checkpointDue, encode: seams.encode,
		log: config.Logger, waiting: make(chan checkpoint, 1),
	}
	c.spacing.Store(config.History.checkpointSpacing())
	c.refresh()
	return c
}

func (h History) checkpointSpacing() int64 { return h.Bytes / checkpointsPerHistory }

// reset begins at a recovered state. Neither the applier nor run may be at work.
func (c *checkpointer) reset(state *replay.State) {
	select {
	case <-c.waiting:
	default:
	}
	c.unfinished.Store(0)
	c.logged.Store(state.LoggedBytes)
	c.commands.Store(state.LoggedCommands)
	c.loggedSince.Store(state.Machine.Wall())
	c.lastSize.Store(state.CheckpointBytes)
	c.refresh()
}

// count is told of each entry applied.
func (c *checkpointer) count(bytes, commands int, wall int64) {
	if c.logged.Load() == 0 || c.loggedSince.Load() == 0 {
		c.loggedSince.Store(wall)
	}
	c.logged.Add(int64(bytes))
	c.commands.Add(int64(commands))
}

// wanted says whether enough is logged for a leader to propose a checkpoint.
func (c *checkpointer) wanted() bool {
	logged, lastSize, spacing := c.logged.Load(), c.lastSize.Load(), c.spacing.Load()
	return c.unfinished.Load() == 0 && (c.due(logged, c.commands.Load(), lastSize) || spacing > 0 && logged >= max(spacing, lastSize))
}

func (c *checkpointer) rested(d time.Duration) bool {
	last := c.lastTaken.Load()
	return last == nil || time.Since(*last) >= d
}

// take never blocks, since the applier is its only caller.
func (c *checkpointer) take(state fsm.Frozen, meta snapshot.Meta) {
	c.logged.Store(0)
	c.commands.Store(0)
	c.lastTaken.Store(new(time.Now()))
	select {
	case skipped := <-c.waiting:
		c.log.Debug("skipping a checkpoint for a newer one", "index", skipped.meta.Index)
	default:
		c.unfinished.Add(1)
	}
	c.waiting <- checkpoint{state, meta}
}

func (c *checkpointer) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case next := <-c.waiting:
			// The journal holds everything since the last, so nothing is lost.
			if err := c.write(ctx, next); err != nil && ctx.Err() == nil {
				c.log.Error("cannot write a checkpoint", "index", next.meta.Index, "error", err)
				c.logged.Add(1) // so that one is still wanted
			}
			c.unfinished.Add(-1)
		}
	}
}

func (c *checkpointer) write(ctx context.Context, next checkpoint) error {
	began := time.Now()
	meta, err := snapshot.Write(c.dir, next.meta, func(w io.Writer) error {
		return c.encode(next.state, interruptible{ctx, w})
	})
	if err != nil {
		return err
	}
	c.lastSize.Store(meta.Size)
	c.log.Debug("wrote a checkpoint", "index", meta.Index, "bytes", meta.Size, "took", time.Since(began))
	c.refresh()
	return nil
}

// refresh reads the folder again. A file that cannot be described is left to the scrub.
func (c *checkpointer) refresh() {
	c.listing.Lock()
	defer c.listing.Unlock()
	metas, _ := snapshot.List(c.dir)
	c.onDisk.Store(&metas)
}

// list returns the checkpoints on disk, oldest first.
func (c *checkpointer) list() []snapshot.Meta { return *c.onDisk.Load() }

func (c *checkpointer) find(index uint64) (snapshot.Meta, bool) {
	metas := c.list()
	if at := slices.IndexFunc(metas, func(m snapshot.Meta) bool { return m.Index == index }); at >= 0 {
		return metas[at], true
	}
	return snapshot.Meta{}, false
}

func (c *checkpointer) newest() uint64 {
	if metas := c.list(); len(metas) > 0 {
		return metas[len(metas)-1].Index
	}
	return 0
}

// files returns the index of every checkpoint file, sound or not, in order.
func (c *checkpointer) files() (indexes []uint64) {
	entries, _ := os.ReadDir(c.dir) // there is no folder before the first
	for _, entry := range entries {
		digits, _, _ := strings.Cut(entry.Name(), ".")
		if index, err := strconv.ParseUint(digits, 10, 64); err == nil && entry.Name() == filepath.Base(snapshot.Path(c.dir, index)) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

func (c *checkpointer) remove(index uint64) error {
	defer c.refresh()
	return removeIfThere(snapshot.Path(c.dir, index))
}

func (c *checkpointer) dropBefore(index uint64) error {
	defer c.refresh()
	return snapshot.DropBefore(c.dir, index)
}

// tidy removes what a crash left: half a checkpoint, or those before the base.
func (c *checkpointer) tidy(base uint64) error {
	entries, _ := os.ReadDir(c.dir)
	var err error
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tmp" {
			err = errors.Join(err, seam.Remove(filepath.Join(c.dir, entry.Name())))
		}
	}
	return errors.Join(err, c.dropBefore(base))
}

// interruptible keeps a large checkpoint from holding up a stop.
type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}
