package nemesis

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"raftmq/internal/chans"
	"raftmq/internal/seam/control"
)

const (
	year = 365 * 24 * time.Hour
	// leastShift is what a sound clock may be out by.
	leastShift = 100 * time.Millisecond
	// longestJumpPause lets an election pass under one wrong time.
	longestJumpPause = time.Second
)

// anyShift is as likely in one order of magnitude as in another, either way.
func anyShift(random *rand.Rand, greatest time.Duration) time.Duration {
	shift := time.Duration(float64(leastShift) * math.Pow(float64(greatest)/float64(leastShift), random.Float64()))
	if random.IntN(3) == 0 {
		return -shift
	}
	return shift
}

// shiftClock sets a minority's wall clock wrong. One that jumps starts as far
// ahead as it can be.
func (b *blow) shiftClock(greatest time.Duration, jumps bool) {
	nodes, shift := b.minority(), greatest
	if !jumps {
		shift = anyShift(b.random, greatest).Round(time.Millisecond)
	}
	b.Detail = fmt.Sprintf("%s, by %v", b.site.ends(nodes), shift)
	shiftBy := func(shift time.Duration) {
		b.set(b.site, nodes, func(s *control.Settings) { s.ClockOffset = shift })
	}
	shiftBy(shift)
	if jumps {
		b.Detail += " and then about"
		b.repeat(func(ctx context.Context, random *rand.Rand) {
			if chans.Sleep(ctx, time.Duration(random.Int64N(int64(longestJumpPause)))) {
				shiftBy(anyShift(random, greatest))
			}
		})
	}
	b.onHeal(func() { shiftBy(0) })
}
