package check

import (
	"time"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// lives are the CAPEXPRY of the workload's queues.
var lives = map[string]time.Duration{"EXPIRY.QUEUE": 3 * time.Second, "EXPIRY.COPY": 5 * time.Second}

// checkExpiry holds that a message is there until its life is over, and no longer.
func checkExpiry(r *Result, round *history.Round, ops []history.Op) {
	puts := map[history.Value]*history.Op{}
	for i := range ops {
		if ops[i].Kind == history.Put && ops[i].Outcome == history.OK {
			puts[ops[i].Value] = &ops[i]
		}
	}
	clocks := newClockDoubts(round, ops)
	for i := range ops {
		get := &ops[i]
		found, sought := get.Outcome == history.OK, history.Value(get.Number)
		if found && sought != 0 && get.Value != sought {
			r.violated("wrong-message", get.End, "%s, which asked for %d by its MsgID", told(get), sought)
		}
		if found {
			sought = get.Value
		}
		put, life := puts[sought], lives[get.Object]
		if get.Kind != history.Get || put == nil || !found && get.Reason != mq.NoMessageAvailable {
			continue
		}
		early, late := clocks.slack(put.Start, get.End)
		if early > exactSlack {
			r.examined("gets across a wrong clock and a possible election", 1)
		}
		switch {
		case get.End < put.Start+life-early:
			r.examined("gets that must find", 1)
			if !found {
				r.violated("expired-early", get.End, "%s, to live for %v less at most %v, and yet %s", told(put), life, early, told(get))
			}
		case get.Start > put.End+life+late:
			r.examined("gets that must not find", 1)
			if found {
				r.violated("delivered-late", get.End, "%s, to live for %v and at most %v more, and yet %s", told(put), life, late, told(get))
			}
		}
	}
	for queue := range lives {
		l := newLedger(ops, "EXPIRY.QUEUE", queue)
		l.mayLack = func(*history.Op) bool { return true }
		l.check(r)
	}
	checkCauses(r, round, ops, mq.NoMessageAvailable)
}
