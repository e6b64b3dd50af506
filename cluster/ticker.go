package cluster

import (
	"sync"
	"time"
)

// ticker gets an entry proposed when the state machine has something due, and
// never otherwise, so an idle cluster writes nothing.
type ticker struct {
	clock   *leaderClock
	batcher *batcher

	mu      sync.Mutex
	timer   *time.Timer
	armed   bool
	due     int64
	applied int64 // the state clock of the last entry applied
}

func newTicker(clock *leaderClock, b *batcher) *ticker {
	t := &ticker{clock: clock, batcher: b}
	t.timer = time.AfterFunc(time.Hour, t.fire)
	t.timer.Stop()
	return t
}

// set is called after every entry, with what is due next, if anything.
func (t *ticker) set(due int64, ok bool, applied int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ok && (!t.armed || due != t.due) {
		t.timer.Reset(t.clock.until(due))
	}
	t.armed, t.due, t.applied = ok, due, applied
}

func (t *ticker) fire() {
	t.mu.Lock()
	// If the time has moved later since the timer fired, it has been set again.
	ripe := t.armed && t.clock.until(t.due) <= 0
	if ripe {
		t.armed = false
	}
	due, applied := t.due, t.applied
	t.mu.Unlock()
	if ripe {
		t.batcher.tick(due, applied)
	}
}

func (t *ticker) stop() { t.timer.Stop() }
