package check

import "raftmq/jepsen/internal/history"

// checkChannel holds that what is put on one cluster comes out of the other,
// once and in order.
func checkChannel(r *Result, round *history.Round, ops []history.Op) {
	l := newLedger(ops, "CHANNEL.OUT", "CHANNEL.IN")
	l.check(r)
	l.checkOrder(r)
	checkCauses(r, round, ops)
}
