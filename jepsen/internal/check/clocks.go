package check

import (
	"slices"
	"time"

	"raftmq/jepsen/internal/history"
)

const (
	// exactSlack is for a leader that is descheduled between reading two clocks.
	exactSlack = 100 * time.Millisecond
	// toleratedStep is between two leaders whose clocks pass for sound, one a
	// second behind and the other a second ahead.
	toleratedStep = 2 * time.Second
	// clockCorrection is how long a leader may take to put its wall time right.
	clockCorrection = 6 * time.Second
	// leastSilence is the shortest time without an answer that counts as an outage.
	leastSilence = 400 * time.Millisecond
)

// period is a stretch of a round.
type period struct{ from, to history.Time }

func (p period) overlap(q period) time.Duration { return max(0, min(p.to, q.to)-max(p.from, q.from)) }

// clockDoubts knows when the state clock may have left true time. It follows the
// leader's monotonic clock, so that takes both a wrong clock and an election.
type clockDoubts struct {
	wrong     []period // a wrong clock, or a stamp that was made by one
	silences  []period // disjoint; each outage lies within one
	elections []period // the silences, and the faults that may change the leader
}

func newClockDoubts(round *history.Round, ops []history.Op) *clockDoubts {
	d := &clockDoubts{silences: silencesOf(ops)}
	d.elections = slices.Clone(d.silences)
	for _, f := range round.Faults {
		switch f.Family {
		case "client":
		case "clock":
			wrong := period{f.Start, f.End + clockCorrection}
			for _, silence := range d.silences {
				if wrong.overlap(silence) > 0 { // nobody could correct it meanwhile
					wrong = period{min(wrong.from, silence.from), max(wrong.to, silence.to)}
				}
			}
			d.wrong = append(d.wrong, wrong)
		default:
			d.elections = append(d.elections, period{f.Start, f.End + time.Second})
		}
	}
	return d
}

// silencesOf finds the long periods that hold no whole call which was answered.
func silencesOf(ops []history.Op) []period {
	var silences []period
	var led history.Time // there was a leader after this
	for i := range ops {
		op := &ops[i]
		if !answeredCommand(op) {
			continue
		}
		switch last := len(silences) - 1; {
		case op.End-led < leastSilence:
		case last >= 0 && silences[last].to >= led:
			silences[last].to = op.End
		default:
			silences = append(silences, period{led, op.End})
		}
		led = max(led, op.Start)
	}
	return silences
}

// slack is how much the state clock may have gained and lost between two times.
// A clock that is far out can lose the time without a leader, but gain none.
func (d *clockDoubts) slack(from, to history.Time) (gained, lost time.Duration) {
	gained, lost = exactSlack, exactSlack
	for _, wrong := range d.wrong {
		both := period{max(from, wrong.from), min(to, wrong.to)}
		if both.from >= both.to || !slices.ContainsFunc(d.elections, func(p period) bool { return p.overlap(both) > 0 }) {
			continue
		}
		gained, lost = gained+toleratedStep, lost+toleratedStep
		for _, silence := range d.silences {
			lost += silence.overlap(both)
		}
	}
	return gained, lost
}
