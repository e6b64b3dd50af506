package check

import (
	"slices"
	"sort"
	"strings"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// settingRefusals are the reasons for which the settings may refuse a put.
var settingRefusals = []mq.Reason{mq.PutInhibited, mq.QueueFull, mq.UnknownObjectName, mq.UnknownAliasBaseQueue, mq.ObjectChanged}

// epoch is the time between two changes. One administrator makes them in turn,
// and goes on after one that is in doubt only when that can no longer happen.
type epoch struct {
	period               // from the Start of its change to when the next was surely over
	change   *history.Op // nil for the first
	possible []settings  // more than one after a change in doubt
	// retargeted is the latest that the alias may have been retargeted so far.
	retargeted history.Time
	// For each queue, the Start of the next change that may have discarded its
	// messages, and of the next that surely did.
	mayDiscard, discarded [len(adminQueues)]history.Time
}

// administered is what a put is judged by.
type administered struct {
	epochs            []epoch
	sweeps            [len(adminQueues)][]history.Time // the Starts of those that emptied each queue
	originals, copies *ledger
}

// checkAdmin holds that each put does what the settings of some moment during it
// say, and that only a later CLEAR or purge makes a message vanish.
func checkAdmin(r *Result, round *history.Round, ops []history.Op) {
	all := func(*history.Op) bool { return true }
	a := administered{
		epochs:    readEpochs(r, ops),
		originals: newLedgerOf(ops, "ADMIN.A or ADMIN.B", all, func(take *history.Op) bool { return take.Object != adminCopy }),
		copies:    newLedgerOf(ops, adminCopy, all, func(take *history.Op) bool { return take.Object == adminCopy }),
	}
	a.originals.mayLack, a.copies.mayLack = all, all
	a.originals.check(r)
	a.copies.check(r)
	a.copies.checkOrder(r)
	for _, take := range a.originals.takes {
		if queue := slices.Index(adminQueues[:], take.Object); queue >= 0 && take.Reason == mq.NoMessageAvailable {
			a.sweeps[queue] = append(a.sweeps[queue], take.Start)
		}
	}
	reached := map[string]int{} // a connection's puts never go back to an earlier epoch
	for _, e := range a.originals.entries {
		reached[e.send.Conn] = a.checkPut(r, e, reached[e.send.Conn])
	}
	// The administrator's own refusals: the object is open, exists or has messages.
	expected := append([]mq.Reason{mq.NoMessageAvailable, mq.ObjectOpen, mq.AlreadyDefined, mq.QueueNotEmpty}, settingRefusals...)
	checkCauses(r, round, ops, expected...)
}

func readEpochs(r *Result, ops []history.Op) []epoch {
	epochs := []epoch{{period: period{0, never}, possible: []settings{{}}}}
	for i := range ops {
		change := &ops[i]
		if change.Kind != history.Admin || change.Outcome == history.Failed {
			continue
		}
		r.examined("changes", 1)
		last := &epochs[len(epochs)-1]
		next := epoch{period: period{change.Start, never}, change: change, retargeted: last.retargeted}
		if change.Outcome == history.Unknown {
			next.possible = slices.Clone(last.possible)
		}
		for _, before := range last.possible {
			if after, ok := before.after(change); ok && !slices.Contains(next.possible, after) {
				next.possible = append(next.possible, after)
			}
		}
		if len(next.possible) == 0 {
			r.violated("impossible-change", change.End, "%s should have been refused: %s", change.Text, told(change))
			after, _ := last.possible[0].after(change)
			next.possible = []settings{after}
		}
		last.to = overBy(change, ops[i+1:])
		if strings.Contains(change.Text, "TARGET(") {
			next.retargeted = last.to
		}
		epochs = append(epochs, next)
	}

	mayDiscard, discarded := [...]history.Time{never, never}, [...]history.Time{never, never}
	for i := len(epochs) - 1; i >= 0; i-- {
		e := &epochs[i]
		e.mayDiscard, e.discarded = mayDiscard, discarded
		if e.change != nil && discards(e.change) {
			queue := slices.Index(adminQueues[:], e.change.Object)
			if mayDiscard[queue] = e.change.Start; e.change.Outcome == history.OK {
				discarded[queue] = e.change.Start
			}
		}
	}
	return epochs
}

// overBy returns when a change had happened, if it ever did.
func overBy(change *history.Op, later []history.Op) history.Time {
	if change.Outcome == history.OK {
		return change.End
	}
	for i := range later {
		if later[i].Role == change.Role && later[i].Conn != change.Conn {
			return later[i].Start
		}
	}
	return never
}

// checkPut returns the first epoch, from the given one on, that a put fits.
func (a *administered) checkPut(r *Result, e *entry, earliest int) int {
	put, copied := e.send, a.copies.byValue[e.send.Value].appeared()
	end := put.End
	switch {
	case put.Outcome == history.Unknown && (e.appeared() || copied):
		end = never
	case put.Outcome != history.OK && !slices.Contains(settingRefusals, put.Reason):
		return earliest
	}
	r.examined("puts against the settings", 1)
	if put.Outcome == history.OK && !e.appeared() {
		r.examined("messages discarded", 1)
	}

	rule, text := "wrong-outcome", "no settings during it give that outcome"
	first := max(earliest, sort.Search(len(a.epochs), func(i int) bool { return a.epochs[i].to >= put.Start }))
	for i := first; i < len(a.epochs) && a.epochs[i].from <= end; i++ {
		epoch := &a.epochs[i]
		if put.Reason == mq.ObjectChanged && put.Object == adminAlias && put.Number != 0 && epoch.retargeted >= history.Time(put.Number) {
			return i
		}
		for _, s := range epoch.possible {
			queue, refusals := s.route(put.Object)
			switch {
			case put.Outcome == history.Failed && slices.Contains(refusals, put.Reason):
				return i
			case put.Outcome == history.Failed || len(refusals) > 0:
			case e.appeared() && e.receipts[0].Object != adminQueues[queue]:
				rule, text = "misrouted", "it came out of "+e.receipts[0].Object
			case copied && !s.queues[queue].streams:
				rule, text = "wrongly-streamed", "it was copied while its queue had no STREAMQ"
			case !copied && s.queues[queue].streams:
				rule, text = "not-streamed", "it was not copied while its queue had a STREAMQ"
			case e.appeared() && e.receipts[len(e.receipts)-1].End > epoch.discarded[queue]:
				rule, text = "survived", "it outlived a CLEAR or purge of "+adminQueues[queue]
			case !e.appeared() && epoch.mayDiscard[queue] >= a.sweptAfter(queue, end):
				rule, text = "lost", "it never came out, and no CLEAR or purge could have taken it"
			default:
				return i
			}
		}
	}
	r.violated(rule, put.End, "%s, but %s", told(put), text)
	return earliest
}

// sweptAfter returns the Start of the first sweep that must have found a message
// which was stored by a time.
func (a *administered) sweptAfter(queue int, stored history.Time) history.Time {
	sweeps := a.sweeps[queue]
	if i, _ := slices.BinarySearch(sweeps, stored); i < len(sweeps) {
		return sweeps[i]
	}
	return never
}
