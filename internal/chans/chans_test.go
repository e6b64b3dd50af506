package chans

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestLoopsThatStartApartWakeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer func(was time.Time) { firstBeat = was }(firstBeat)
		firstBeat = time.Now()
		for _, step := range []struct{ work, period, wakes time.Duration }{
			{work: 30, period: 100, wakes: 100},
			{work: 0, period: 100, wakes: 200},
			{work: 99, period: 200, wakes: 400},
			{work: 250, period: 100, wakes: 700},
		} {
			time.Sleep(step.work)
			time.Sleep(UntilBeat(step.period))
			if got := time.Since(firstBeat); got != step.wakes {
				t.Errorf("%+v: woke at %d", step, got)
			}
		}
	})
}
