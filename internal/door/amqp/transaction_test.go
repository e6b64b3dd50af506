package amqp_test

import (
	"testing"

	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// worker has been sent the messages 1 and 2, and has links to its output and a coordinator.
type worker struct {
	*peer
	output                string
	from, to, coordinator uint32
}

func newWorker(t *testing.T) *worker {
	r := newRig(t, "")
	r.fill("1", "2")
	w := &worker{peer: r.connect(), output: r.define("MAXDEPTH(1)")}
	w.from, w.to, w.coordinator = w.consumer(r.queue), w.producer(w.output), w.attach(codec.Attach{Coordinator: new(codec.Coordinator)}).Handle
	w.credit(w.from, 0, 2, false)
	w.receive("1", "2")
	return w
}

// declare returns the states that put and accept within a new transaction.
func (w *worker) declare() (put, accept *codec.TransactionalState) {
	id := w.put(w.coordinator, nil, codec.AppendControl(nil, new(codec.Declare))).(*codec.Declared).TxnID
	return &codec.TransactionalState{TxnID: id}, &codec.TransactionalState{TxnID: id, Outcome: accepted}
}

func discharge(state *codec.TransactionalState, fail bool) []byte {
	return codec.AppendControl(nil, &codec.Discharge{TxnID: state.TxnID, Fail: fail})
}

func TestACommitPutsAndRemovesTogether(t *testing.T) {
	w := newWorker(t)
	put, accept := w.declare()
	w.equal(w.put(w.to, put, text("out")), accept)
	w.dispose(0, 0, accept, true)
	w.dispose(1, 1, accept, false)
	w.holds(w.output)
	w.transfer(codec.Transfer{Handle: w.coordinator}, discharge(put, false))
	w.equal(next[*codec.Disposition](w.peer), &codec.Disposition{Role: codec.Sender, First: 1, Settled: true, State: accepted})
	w.equal(next[*codec.Disposition](w.peer).State, accepted)
	w.holds(w.output, "out")
	w.refused(rejection(w.put(w.coordinator, nil, discharge(put, false))), codec.UnknownTransaction, 0)
	w.refused(rejection(w.put(w.to, put, text("late"))), codec.UnknownTransaction, 0)
	w.close()
	w.holds(w.queue)
}

func TestARollbackReturnsOnlyWhatWasSettled(t *testing.T) {
	w := newWorker(t)
	put, accept := w.declare()
	w.put(w.to, put, text("out"))
	w.dispose(0, 0, accept, true)
	w.dispose(1, 1, accept, false)
	w.equal(w.put(w.coordinator, nil, discharge(put, true)), accepted)
	w.holds(w.output)
	w.holds(w.queue, "1!")
	w.dispose(1, 1, released, true)
	w.comesToHold(w.queue, "1!", "2!")
}

func TestATransactionThatLacksPartOfItsWorkCannotCommit(t *testing.T) {
	for name, spoil := range map[string]func(w *worker, put, accept *codec.TransactionalState) mq.Reason{
		"a refused put": func(w *worker, put, _ *codec.TransactionalState) mq.Reason {
			w.transfer(codec.Transfer{Handle: w.to, State: put, Settled: true}, text("too many"))
			return mq.QueueFull
		},
		"half a message": func(w *worker, put, _ *codec.TransactionalState) mq.Reason {
			w.send(&codec.Transfer{Handle: w.to, DeliveryID: codec.Some[uint32](99), State: put, More: true})
			return 0
		},
		"a message on a refused link": func(w *worker, put, _ *codec.TransactionalState) mq.Reason {
			refused := w.producer("MISSING")
			next[*codec.Detach](w.peer)
			w.transfer(codec.Transfer{Handle: refused, State: put}, text("nowhere"))
			return 0
		},
		"a delivery that has gone back": func(w *worker, _, accept *codec.TransactionalState) mq.Reason {
			w.leave(w.from, true)
			w.dispose(1, 1, accept, true)
			return 0
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorker(t)
			put, accept := w.declare()
			w.put(w.to, put, text("out"))
			w.dispose(0, 0, accept, true)
			reason := spoil(w, put, accept)
			w.refused(rejection(w.put(w.coordinator, nil, discharge(put, false))), codec.TransactionRollback, reason)
			w.close()
			w.holds(w.output)
			w.holds(w.queue, "1!", "2!")
		})
	}
}

func TestLosingTheCoordinatorRollsBack(t *testing.T) {
	w := newWorker(t)
	put, accept := w.declare()
	w.put(w.to, put, text("out"))
	w.dispose(0, 0, accept, true)
	w.leave(w.coordinator, true)
	w.holds(w.queue, "1!")
	w.equal(w.put(w.to, nil, text("there is room again")), accepted)
}
