package check

import (
	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

func checkQueue(r *Result, round *history.Round, ops []history.Op) {
	for _, name := range []string{"QUEUE.SOLE", "QUEUE.SHARED"} {
		l := newLedger(ops, name, name)
		l.check(r)
		l.checkOrder(r)
	}
	checkCauses(r, round, ops, mq.NoMessageAvailable)
}
