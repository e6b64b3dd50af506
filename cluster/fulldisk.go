package cluster

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/internal/chans"
	"raftmq/internal/journal"
)

const (
	// fullDiskRest is how long a node that found its disk full leaves elections
	// to the others. It would win one only to step down again.
	fullDiskRest = 4 * raftTimeout
	// roomPoll is how often a term that must be stored is tried again.
	roomPoll = 100 * time.Millisecond
)

var errDiskFull = errors.New("its disk is full, so it takes no entries until there is room")

// fullDisk knows whether the last append found the disk full.
type fullDisk struct {
	refusedAt atomic.Pointer[time.Time] // nil if it did not
}

func (r *fullDisk) note(err error, log hclog.Logger) {
	if errors.Is(err, journal.ErrNoSpace) {
		if r.refusedAt.Swap(new(time.Now())) == nil {
			log.Error("the disk is full; this node takes no entries until there is room", "error", err)
		}
	} else if err == nil && r.full() {
		r.refusedAt.Store(nil)
		log.Info("the disk has room again")
	}
}

func (r *fullDisk) full() bool { return r.refusedAt.Load() != nil }

func (r *fullDisk) justRefused() bool {
	at := r.refusedAt.Load()
	return at != nil && time.Since(*at) < fullDiskRest
}

func (n *Node) shortOfDisk() bool { return n.seams.diskLow(n) || n.fullDisk.full() }

// patientStore waits for room to store a term, where Raft would panic.
type patientStore struct {
	*stableStore
	ctx context.Context
}

func (s patientStore) SetUint64(key []byte, value uint64) error {
	for {
		err := s.stableStore.SetUint64(key, value)
		// Bolt flattens some of its errors to text.
		if err == nil || !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
			return err
		}
		if !chans.Sleep(s.ctx, roomPoll) {
			return nil // this Raft is being shut down, and Set takes no vote from it
		}
	}
}

func (s patientStore) Set(key, value []byte) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	return s.stableStore.Set(key, value)
}
