package lobby

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// One message is logged at most quietBurst times in a quietPeriod.
const (
	quietBurst  = 5
	quietPeriod = 10 * time.Second
)

// Quiet returns a logger whose warnings a stranger cannot fill a disk with. The
// next line of a kind says how many were left out. Messages must be constants.
func Quiet(log hclog.Logger) hclog.Logger {
	return &quiet{Logger: log, periods: make(map[string]period)}
}

type quiet struct {
	hclog.Logger
	mu      sync.Mutex
	periods map[string]period
}

type period struct {
	began time.Time
	count int
}

func (q *quiet) Warn(msg string, args ...any) {
	q.mu.Lock()
	p := q.periods[msg]
	if time.Since(p.began) > quietPeriod {
		if p.count > quietBurst {
			args = append(slices.Clip(args), "left_out", p.count-quietBurst)
		}
		p = period{began: time.Now()}
	}
	p.count++
	q.periods[msg] = p
	q.mu.Unlock()
	if p.count <= quietBurst {
		q.Logger.Warn(msg, args...)
	}
}
