// Package chans has the selects that background loops share.
package chans

import (
	"context"
	"time"
)

// Sleep reports whether d passed before the context ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

var firstBeat = time.Now()

// UntilBeat returns the time until the next multiple of period, on a clock that
// the whole process shares. Loops that sleep by it wake together, and waking is
// most of what an idle node spends.
func UntilBeat(period time.Duration) time.Duration {
	return period - time.Since(firstBeat)%period
}

// Nudge signals a channel of capacity one without blocking.
func Nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
