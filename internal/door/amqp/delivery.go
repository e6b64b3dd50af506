package amqp

import (
	"iter"

	"raftmq/client"
	"raftmq/internal/door/amqp/codec"
)

// failed is the default outcome of a source that names none: the client may have acted
// on the message, so its return is counted.
var failed = &codec.Modified{DeliveryFailed: true}

var errNotHeld = codec.Errorf(codec.IllegalState, "one of its deliveries had another outcome already, or had gone back with its link")

// delivery is a message that the client has been sent, and that has no final outcome.
type delivery struct {
	from *consumer
	id   uint32
	held *client.Delivery

	txn        *transaction  // that has its outcome
	forgotten  bool          // the client has settled it, or its link has ended
	rolledBack bool          // so even a release counts, or BOTHRESH could never stop it
	outcome    codec.Outcome // while it is unconfirmed
}

// bare keeps only what the door acts on. An outcome may be kept and echoed for each of
// thousands of deliveries, and its error or annotations may be megabytes.
func bare(outcome codec.Outcome) codec.Outcome {
	switch outcome := outcome.(type) {
	case nil, *codec.Accepted, *codec.Released:
		return outcome
	case *codec.Rejected:
		return new(codec.Rejected)
	case *codec.Modified:
		return &codec.Modified{DeliveryFailed: outcome.DeliveryFailed, UndeliverableHere: outcome.UndeliverableHere}
	default:
		return new(codec.Released)
	}
}

func apply(held *client.Delivery, outcome codec.Outcome) {
	switch outcome := outcome.(type) {
	case *codec.Accepted:
		held.Ack()
	case *codec.Rejected:
		held.Reject()
	case *codec.Modified:
		var opts []client.ReturnOption
		if outcome.UndeliverableHere {
			opts = append(opts, client.NotHere())
		}
		if outcome.DeliveryFailed {
			held.Release(opts...)
		} else {
			held.Return(opts...)
		}
	default:
		held.Return()
	}
}

func (s *session) disposition(disposition *codec.Disposition) {
	if disposition.Role != codec.Receiver {
		return // the door settles an arrival as it answers it
	}
	first := disposition.First
	span := disposition.Last.Or(first) - first
	missing := uint64(span) + 1
	for d := range s.within(first, span) {
		d.update(disposition.State, disposition.Settled)
		missing--
	}
	if missing > 0 {
		// Such as one that went back to its queue with its link: a commit would leave it there.
		s.conn.doom(disposition.State, errNotHeld)
	}
}

// within yields the unsettled deliveries from first to first+span, however wide that is.
func (s *session) within(first, span uint32) iter.Seq[*delivery] {
	return func(yield func(*delivery) bool) {
		if uint64(span) < uint64(len(s.unsettled)) {
			for i := range span + 1 {
				if d := s.unsettled[first+i]; d != nil && !yield(d) {
					return
				}
			}
			return
		}
		for id, d := range s.unsettled {
			if id-first <= span && !yield(d) {
				return
			}
		}
	}
}

// update takes what the client says of the delivery.
func (d *delivery) update(state codec.DeliveryState, settled bool) {
	c, txn := d.from.conn, d.txn
	outcome, _ := state.(codec.Outcome)
	if txn != nil {
		outcome = txn.retired[d] // only a rollback can change it
		if state, ok := state.(*codec.TransactionalState); ok && string(state.TxnID) != txn.id {
			c.doom(state, errNotHeld)
		}
	} else if state, ok := state.(*codec.TransactionalState); ok && state.Outcome != nil {
		var err error
		if txn, err = c.transaction(state.TxnID); err != nil {
			d.from.abandon(err)
			return
		}
		outcome = state.Outcome
	}
	if outcome == nil && !settled {
		return
	}
	if outcome = bare(outcome); outcome == nil {
		outcome = d.from.defaultOutcome
	}
	if d.forgotten = settled; settled || txn == nil {
		delete(d.from.session.unsettled, d.id)
	}
	if txn != nil {
		txn.retire(d, outcome)
		return
	}
	if _, released := outcome.(*codec.Released); released && d.rolledBack {
		outcome = failed
	}
	if apply(d.held, outcome); !settled {
		d.outcome, c.unconfirmed = outcome, append(c.unconfirmed, d)
		c.confirmSoon()
	}
}

// confirmSoon settles for a client that settles second, once its outcomes are committed.
func (c *connection) confirmSoon() {
	if c.confirming || c.closing || len(c.unconfirmed) == 0 {
		return
	}
	batch := c.unconfirmed
	c.unconfirmed, c.confirming = nil, true
	c.tasks.Go(func() {
		err := c.mq.Flush(c.ctx)
		c.mu.Lock()
		defer c.unlock()
		if err != nil && c.lost() {
			return
		}
		// Any other error is that of a transaction's acceptance, which its commit reports.
		for _, d := range batch {
			d.confirm(d.outcome)
		}
		c.confirming = false
		c.confirmSoon()
	})
}

// confirm settles the delivery for a client that has not.
func (d *delivery) confirm(outcome codec.Outcome) {
	if !d.forgotten && !d.from.ended {
		d.from.session.send(&codec.Disposition{Role: codec.Sender, First: d.id, Settled: true, State: outcome})
	}
}
