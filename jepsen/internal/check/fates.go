package check

import (
	"math"
	"sort"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// never is later than all that happens.
const never = history.Time(math.MaxInt64)

// fates tells what became of a call, from the calls that followed it. It takes
// a connection to make one call at a time, pipelined puts apart.
type fates struct {
	commits map[int64]*history.Op // by unit
	// By connection: the commands that the cluster answered, and its Confirms.
	answered, confirms map[string][]*history.Op
}

func newFates(ops []history.Op) *fates {
	f := &fates{commits: map[int64]*history.Op{}, answered: map[string][]*history.Op{}, confirms: map[string][]*history.Op{}}
	for i := range ops {
		op := &ops[i]
		if op.Kind == history.Commit {
			f.commits[op.Unit] = op
		}
		if answeredCommand(op) {
			f.answered[op.Conn] = append(f.answered[op.Conn], op)
			if op.Kind == history.Confirm {
				f.confirms[op.Conn] = append(f.confirms[op.Conn], op)
			}
		}
	}
	return f
}

// answeredCommand reports whether the cluster is known to have applied op under
// a sequence number, which also confirms the replies before it.
func answeredCommand(op *history.Op) bool {
	switch op.Kind {
	case history.Put, history.Publish, history.Get, history.Confirm:
		return op.Outcome == history.OK || op.Reason == mq.NoMessageAvailable || op.Reason == mq.QueueFull
	default:
		return false
	}
}

// firstAfter returns the first of one connection's calls to begin once op had ended.
func firstAfter(calls []*history.Op, op *history.Op) *history.Op {
	i := sort.Search(len(calls), func(i int) bool { return calls[i].Start >= op.End && calls[i] != op })
	if i == len(calls) {
		return nil
	}
	return calls[i]
}

// ofUnit says whether a unit of work committed.
func (f *fates) ofUnit(unit int64) history.Outcome {
	if commit := f.commits[unit]; commit != nil {
		return commit.Outcome
	}
	return history.Failed
}

// stored says whether a send's message reached its queue for good.
func (f *fates) stored(send *history.Op) history.Outcome {
	switch {
	case send.Unit == 0:
		return send.Outcome
	case send.Outcome == history.OK:
		return f.ofUnit(send.Unit)
	default:
		return history.Failed // it was refused, or left its unit unable to commit
	}
}

// removed says whether a receipt took its message for good, and if so by when.
func (f *fates) removed(receipt *history.Op) (history.Outcome, history.Time) {
	var proof *history.Op
	switch {
	case receipt.Unit != 0:
		if outcome := f.ofUnit(receipt.Unit); outcome != history.OK {
			return outcome, never
		}
		proof = f.commits[receipt.Unit]
	case receipt.Kind == history.Get:
		proof = firstAfter(f.answered[receipt.Conn], receipt)
	default:
		proof = firstAfter(f.confirms[receipt.Conn], receipt)
	}
	if proof == nil {
		return history.Unknown, never
	}
	return history.OK, proof.End
}
