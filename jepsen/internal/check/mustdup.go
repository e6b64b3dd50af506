package check

import (
	"slices"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	originals      = "MUSTDUP.ORIGINALS"
	copies         = "MUSTDUP.COPIES"
	copiesMaxDepth = 20
)

// checkMustdup holds each queue to account for every put, and then the two to
// each other, which also decides the puts that are in doubt.
func checkMustdup(r *Result, round *history.Round, ops []history.Op) {
	ofOriginals, ofCopies := newLedger(ops, originals, originals), newLedger(ops, originals, copies)
	for _, l := range []*ledger{ofOriginals, ofCopies} {
		l.check(r)
		l.checkOrder(r)
	}
	for _, original := range ofOriginals.entries {
		send := original.send
		if send.Reason == mq.QueueFull {
			r.examined("puts refused as full", 1)
		}
		switch twin := ofCopies.byValue[send.Value]; {
		case original.appeared() != twin.appeared():
			r.violated("half-pair", send.End, "%s: the original came %d times, and the copy %d", told(send), len(original.receipts), len(twin.receipts))
		case len(original.receipts) > 0 && len(twin.receipts) > 0:
			r.examined("pairs", 1)
			if a, b := original.receipts[0], twin.receipts[0]; a.MsgID != b.MsgID {
				r.violated("unlike-pair", send.End, "%s has MsgID %s, and its copy %s", told(send), a.MsgID, b.MsgID)
			}
		}
	}
	checkRoom(r, ofCopies, copiesMaxDepth)
	checkCauses(r, round, ops, mq.NoMessageAvailable, mq.QueueFull)
}

// checkRoom holds that no put is let into a full queue. Until the last put, only
// gets take from it, and none can have made room before it began.
func checkRoom(r *Result, l *ledger, maxDepth int) {
	var taken []history.Time
	for _, take := range l.takes {
		if take.Reason != mq.NoMessageAvailable {
			taken = append(taken, take.Start)
		}
	}
	slices.Sort(taken)
	stored := 0
	for _, e := range l.entries {
		if l.stored(e.send) != history.OK {
			continue
		}
		stored++
		if gone, _ := slices.BinarySearch(taken, e.send.End+1); stored-gone > maxDepth {
			r.violated("overfilled", e.send.End, "%s left %d or more on %s, whose MAXDEPTH is %d", told(e.send), stored-gone, l.destination, maxDepth)
		}
	}
}
