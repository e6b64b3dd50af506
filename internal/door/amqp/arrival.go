package amqp

import (
	"cmp"

	"raftmq/client"
	"raftmq/internal/door/amqp/codec"
)

// arrival is a whole message that has not been answered. Answers keep the order of the
// arrivals, so a discharge knows what became of its transaction's puts.
type arrival struct {
	from    *producer
	id      uint32
	settled bool
	txn     *transaction // that it is part of

	// One of these says what became of it.
	put       *client.PendingPut
	err       error
	declared  *transaction
	discharge *discharge
}

// acceptedRun is consecutive deliveries that one disposition can accept.
type acceptedRun struct {
	session     *session // nil for none
	txn         *transaction
	first, last uint32
}

// answerArrivals answers as far as outcomes are known. It returns what to wait on for
// the next, or nil if there is none.
func (c *connection) answerArrivals() (oldest <-chan struct{}) {
	var unheard []*producer
	for len(c.arrivals) > 0 && oldest == nil {
		a := c.arrivals[0]
		if a.put != nil {
			select {
			case <-a.put.Done():
				_, a.err = a.put.Wait(c.ctx)
			default:
				oldest = a.put.Done()
				continue
			}
		}
		c.arrivals[0], c.arrivals = arrival{}, c.arrivals[1:]
		if a.err != nil && a.txn != nil {
			a.txn.doom(a.err) // JMS does not wait for the outcome, so only the commit can tell it
		} else if a.err != nil && a.settled {
			a.from.unheard, unheard = cmp.Or(a.from.unheard, a.err), append(unheard, a.from)
		}
		if a.discharge != nil {
			c.discharge(a)
		} else {
			c.answer(&a)
		}
	}
	c.sendAccepted()
	for _, p := range unheard {
		p.abandon(p.unheard)
	}
	if len(unheard) > 0 {
		return c.answerArrivals() // ending a link may have answered the oldest
	}
	return oldest
}

// awaitArrivals answers them all.
func (c *connection) awaitArrivals() {
	for oldest := c.answerArrivals(); oldest != nil; oldest = c.answerArrivals() {
		select {
		case <-oldest:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *connection) answer(a *arrival) {
	p, run := a.from, &c.accepted
	p.unanswered--
	p.replenish()
	switch {
	case a.settled || p.ended || a.err != nil && c.lost():
	case a.err != nil:
		c.sendAccepted()
		p.session.settleArrivals(a.id, a.id, a.txn, &codec.Rejected{Error: c.describe(a.err)})
	case a.declared != nil:
		c.sendAccepted()
		p.session.settleArrivals(a.id, a.id, nil, &codec.Declared{TxnID: []byte(a.declared.id)})
	case run.session == p.session && run.txn == a.txn && a.id == run.last+1 && a.id != 0:
		run.last = a.id
	default:
		c.sendAccepted()
		*run = acceptedRun{p.session, a.txn, a.id, a.id}
	}
}

func (c *connection) sendAccepted() {
	if run := c.accepted; run.session != nil {
		run.session.settleArrivals(run.first, run.last, run.txn, new(codec.Accepted))
		c.accepted = acceptedRun{}
	}
}

func (s *session) settleArrivals(first, last uint32, txn *transaction, outcome codec.Outcome) {
	var state codec.DeliveryState = outcome
	if txn != nil {
		state = &codec.TransactionalState{TxnID: []byte(txn.id), Outcome: outcome}
	}
	s.send(&codec.Disposition{Role: codec.Receiver, First: first, Last: codec.Some(last), Settled: true, State: state})
}
