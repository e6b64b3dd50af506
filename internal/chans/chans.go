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

// Nudge signals a channel of capacity one without blocking.
func Nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
