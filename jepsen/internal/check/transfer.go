package check

import (
	"slices"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

var accounts = []string{"TRANSFER.A", "TRANSFER.B", "TRANSFER.C", "TRANSFER.D"}

// checkTransfer has each account's ledger hold that a coin is spent once, and is
// not seen uncommitted. What is left is what lies between the accounts.
func checkTransfer(r *Result, round *history.Round, ops []history.Op) {
	var coins []*entry
	for _, name := range accounts {
		l := newLedger(ops, name, name)
		l.check(r)
		coins = append(coins, l.entries...)
	}
	checkAmounts(r, round, coins)
	checkUnits(r, ops, coins)
	checkCauses(r, round, ops, mq.NoMessageAvailable)
}

// checkAmounts holds that a coin keeps its amount, and that what is drained is what
// was minted. Only those two happen outside units of work.
func checkAmounts(r *Result, round *history.Round, coins []*entry) {
	var minted, drained int64
	for _, coin := range coins {
		if coin.send.Unit == 0 && coin.send.Outcome == history.OK {
			minted += coin.send.Number
		}
		if i := slices.IndexFunc(coin.receipts, func(op *history.Op) bool { return op.Unit == 0 }); i >= 0 {
			drained += coin.receipts[i].Number
		}
		for _, seen := range slices.Concat(coin.receipts, coin.sightings) {
			if seen.Number != coin.send.Number {
				r.violated("wrong-amount", seen.End, "%s was for %d, and %s for %d", told(coin.send), coin.send.Number, told(seen), seen.Number)
			}
		}
		r.examined("coins seen by browsing", len(coin.sightings))
	}
	if minted != drained {
		r.violated("not-conserved", round.End, "%d was minted, and the accounts held %d at the end", minted, drained)
	}
}

// checkUnits holds that a unit of work is all or nothing, whatever its client was
// told. A put took effect if its coin appeared, and a get if nobody got its coin next.
func checkUnits(r *Result, ops []history.Op, coins []*entry) {
	done, undone := map[int64]*history.Op{}, map[int64]*history.Op{}
	note := func(op *history.Op, tookEffect bool) {
		if tookEffect {
			done[op.Unit] = op
		} else {
			undone[op.Unit] = op
		}
	}
	for _, coin := range coins {
		if coin.send.Outcome == history.OK {
			note(coin.send, coin.appeared())
		}
		for i, receipt := range coin.receipts {
			note(receipt, i+1 == len(coin.receipts))
		}
	}
	judged := map[int64]bool{0: true}
	for i := range ops {
		op := &ops[i]
		if op.Kind == history.Commit && op.Outcome == history.Unknown {
			r.examined("commits in doubt", 1)
		}
		if judged[op.Unit] {
			continue
		}
		judged[op.Unit] = true
		r.examined("units of work", 1)
		if did, didNot := done[op.Unit], undone[op.Unit]; did != nil && didNot != nil {
			r.violated("partial-commit", op.End, "%s took effect, and %s did not", told(did), told(didNot))
		}
	}
}
