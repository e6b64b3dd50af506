package history

import (
	"fmt"
	"sync"
	"time"
)

// Recorder builds a Round, and is its clock. It is safe for concurrent use.
type Recorder struct {
	mu    sync.Mutex
	began time.Time
	round Round
}

// NewRecorder starts a round's clock.
func NewRecorder(plan Plan) *Recorder {
	plan.Began = time.Now()
	return &Recorder{began: plan.Began, round: Round{Plan: plan}}
}

// Now reads the round's clock.
func (r *Recorder) Now() Time { return time.Since(r.began) }

// Op adds an op that ends now, and returns it so.
func (r *Recorder) Op(op Op) Op {
	r.Edit(func(round *Round) {
		op.End = r.Now()
		round.Ops = append(round.Ops, op)
	})
	return op
}

// Incidentf adds an incident that happens now.
func (r *Recorder) Incidentf(format string, args ...any) {
	r.Edit(func(round *Round) {
		round.Incidents = append(round.Incidents, Incident{At: r.Now(), Text: fmt.Sprintf(format, args...)})
	})
}

// Edit gives a function the round to itself.
func (r *Recorder) Edit(edit func(*Round)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.round)
}

// Round returns the record, once nothing adds to it any more.
func (r *Recorder) Round() *Round { return &r.round }
