package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// linearMaxDepth is the MAXDEPTH of the linearizable workload's queues.
const linearMaxDepth = 3

// checkLinearizable looks, for each queue, for an order of its calls that keeps to
// the clock and that a bounded queue would have answered alike. The search has no
// time limit: the workload keeps each history short.
func checkLinearizable(r *Result, round *history.Round, ops []history.Op) {
	f := newFates(ops)
	histories := map[string][]*history.Op{}
	for i := range ops {
		op := &ops[i]
		if op.Kind == history.Put || op.Kind == history.Get || op.Kind == history.Inquire && op.Outcome == history.OK {
			histories[op.Object] = append(histories[op.Object], op)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		calls := histories[name]
		r.examined("histories", 1)
		r.examined("calls", len(calls))
		if !slices.ContainsFunc(calls, isCensus) && isCensus(&ops[len(ops)-1]) {
			r.violated("lost-queue", calls[0].End, "%s was gone at the end, after %s", name, told(calls[0]))
		}
		if !porcupine.CheckOperations(boundedQueue, stepsOf(calls, f)) {
			var text strings.Builder
			for _, op := range calls {
				text.WriteString("\n" + told(op))
			}
			r.violated("not-linearizable", calls[0].Start, "no order of the calls on %s explains their results:%s", name, &text)
		}
	}
	checkCauses(r, round, ops, mq.NoMessageAvailable, mq.QueueFull)
}

// isCensus reports whether op is the last inquiry, made once all clients had gone.
func isCensus(op *history.Op) bool { return op.Role == "census" && op.Outcome == history.OK }

// step is one atomic change or reading of the queue.
type step struct {
	op *history.Op
	// holds marks a get that may not be final, and returns the end of its hold.
	holds, returns bool
}

// stepsOf gives what is in doubt no end. The search can then put it after all
// else, which is the same as its never happening.
func stepsOf(calls []*history.Op, f *fates) []porcupine.Operation {
	var steps []porcupine.Operation
	add := func(s step, end history.Time) {
		steps = append(steps, porcupine.Operation{Input: s, Call: int64(s.op.Start), Return: int64(end)})
	}
	for _, op := range calls {
		switch {
		case op.Kind == history.Get && op.Outcome == history.OK:
			removed, _ := f.removed(op)
			add(step{op: op, holds: removed != history.OK}, op.End)
			if removed != history.OK {
				add(step{op: op, returns: true}, never)
			}
		case op.Outcome == history.OK, op.Reason == mq.QueueFull, op.Reason == mq.NoMessageAvailable:
			add(step{op: op}, op.End)
		case op.Kind == history.Get: // it may have held a message that its client never saw
			add(step{op: op, holds: true}, never)
			add(step{op: op, returns: true}, never)
		case op.Outcome == history.Unknown:
			add(step{op: op}, never)
		}
	}
	return steps
}

// slot is a message that is on the queue, or may yet return to its place there.
type slot struct {
	value  history.Value
	holder *history.Op
	// The bounds of its BackoutCount: a get that fails may or may not count.
	fewest, most int
}

// slots is the model's state, in the order of the puts. It is never changed.
type slots []slot

var boundedQueue = porcupine.Model{
	Init:  func() any { return slots(nil) },
	Equal: func(a, b any) bool { return slices.Equal(a.(slots), b.(slots)) },
	Step: func(state, input, _ any) (bool, any) {
		q, s := state.(slots), input.(step)
		switch {
		case s.returns:
			return true, q.returned(s.op)
		case s.op.Kind == history.Put:
			return q.put(s.op)
		case s.op.Kind == history.Get:
			return q.get(s)
		default:
			unreturned := slices.ContainsFunc(q, func(m slot) bool { return m.holder != nil && m.holder.Outcome != history.OK })
			return int64(q.depth()) == s.op.Number && (!unreturned || !isCensus(s.op)), q
		}
	},
}

func (q slots) depth() (n int) {
	for _, m := range q {
		if m.holder == nil {
			n++
		}
	}
	return n
}

func (q slots) heldBy(holder *history.Op) int {
	return slices.IndexFunc(q, func(m slot) bool { return m.holder == holder })
}

func (q slots) put(op *history.Op) (bool, slots) {
	if q.depth() >= linearMaxDepth {
		return op.Outcome != history.OK, q
	}
	return op.Outcome != history.Failed, append(slices.Clone(q), slot{value: op.Value})
}

func (q slots) get(s step) (bool, slots) {
	head := q.heldBy(nil)
	if head < 0 {
		return s.op.Outcome != history.OK, q
	}
	if s.op.Reason == mq.NoMessageAvailable {
		return false, q
	}
	q = slices.Clone(q)
	m := &q[head]
	if s.op.Outcome == history.OK {
		if s.op.Value != m.value || s.op.Backouts < m.fewest || s.op.Backouts > m.most {
			return false, q
		}
		m.fewest, m.most = s.op.Backouts, s.op.Backouts
	}
	if !s.holds {
		return true, slices.Delete(q, head, head+1)
	}
	m.holder = s.op
	return true, q
}

func (q slots) returned(holder *history.Op) slots {
	i := q.heldBy(holder)
	if i < 0 {
		return q
	}
	q = slices.Clone(q)
	q[i].holder = nil
	q[i].most++
	if holder.Outcome == history.OK {
		q[i].fewest++
	}
	return q
}
