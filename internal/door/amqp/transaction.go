package amqp

import (
	"cmp"
	"fmt"
	"strconv"

	"raftmq/client"
	"raftmq/internal/door/amqp/codec"
)

// transaction is a unit of work that a coordinator link has declared.
type transaction struct {
	id          string
	coordinator *producer
	tx          *client.Tx
	doomed      error // why it must not commit
	unfinished  int   // its messages that lack their last frame
	// retired is the deliveries whose outcome waits for the discharge. An acceptance that
	// the client has settled is in tx already, but one that it has not is still the
	// client's after a rollback.
	retired map[*delivery]codec.Outcome
}

type discharge struct {
	txn  *transaction
	fail bool
}

func (t *transaction) doom(cause error) { t.doomed = cmp.Or(t.doomed, cause) }

func (c *connection) transaction(id []byte) (*transaction, error) {
	if t := c.transactions[string(id)]; t != nil {
		return t, nil
	}
	return nil, codec.Errorf(codec.UnknownTransaction, "transaction %.32q has not been declared, or has ended", id)
}

// doom keeps the transaction that a state names, if any, from committing without all its work.
func (c *connection) doom(state codec.DeliveryState, cause error) {
	if state, ok := state.(*codec.TransactionalState); ok && c.transactions[string(state.TxnID)] != nil {
		c.transactions[string(state.TxnID)].doom(cause)
	}
}

// control acts on a message to a coordinator.
func (p *producer) control(a *arrival, payload []byte) error {
	c := p.conn
	control, err := codec.DecodeControl(payload)
	switch control := control.(type) {
	case *codec.Declare:
		switch {
		case control.GlobalID != nil:
			return codec.Errorf(codec.NotImplemented, "only local transactions are offered")
		case a.settled:
			return codec.Errorf(codec.IllegalState, "a declare must not be sent settled")
		case len(c.transactions) == maxTransactions:
			return codec.Errorf(codec.ResourceLimitExceeded, "a connection may have %d transactions", maxTransactions)
		}
		c.declared++
		a.declared = &transaction{id: strconv.FormatUint(c.declared, 10), coordinator: p, tx: c.mq.Begin(), retired: map[*delivery]codec.Outcome{}}
		c.transactions[a.declared.id] = a.declared
	case *codec.Discharge:
		t, err := c.transaction(control.TxnID)
		if err != nil {
			return err
		}
		if t.unfinished > 0 {
			t.doom(codec.Errorf(codec.IllegalState, "one of its messages has not arrived in full"))
		}
		if delete(c.transactions, t.id); control.Fail {
			t.restore() // now, since the next frame may give one of those deliveries a new outcome
		}
		a.txn, a.discharge = nil, &discharge{t, control.Fail}
	}
	return err
}

// retire gives a delivery its outcome within the transaction.
func (t *transaction) retire(d *delivery, outcome codec.Outcome) {
	if d.txn != nil {
		delete(d.txn.retired, d)
	}
	if _, accepted := outcome.(*codec.Accepted); accepted && d.forgotten {
		d.txn = nil
		t.tx.Ack(d.held)
	} else {
		d.txn, t.retired[d] = t, outcome
	}
}

// discharge ends a transaction whose puts have all been answered, and answers in its turn.
func (c *connection) discharge(a arrival) {
	t := a.discharge.txn
	commit := !a.discharge.fail && t.doomed == nil
	if !commit {
		t.restore()
	}
	retired := t.retired
	for d, outcome := range retired {
		d.txn = nil
		delete(d.from.session.unsettled, d.id)
		if _, accepted := outcome.(*codec.Accepted); accepted {
			t.tx.Ack(d.held)
		}
	}
	c.tasks.Go(func() {
		var err error
		if commit {
			err = t.tx.Commit(c.ctx)
		} else if err = t.tx.Backout(c.ctx); err == nil && !a.discharge.fail {
			err = fmt.Errorf("the transaction was rolled back: %w", t.doomed)
		}
		c.mu.Lock()
		defer c.unlock()
		if err != nil && c.lost() {
			return
		}
		for d, outcome := range retired {
			if err != nil {
				outcome = failed
			}
			apply(d.held, outcome) // this does nothing to those that were in tx
			d.confirm(outcome)
		}
		if err != nil {
			a.err = withCondition(codec.TransactionRollback, err)
		}
		c.answer(&a)
		if c.sendAccepted(); a.err != nil && a.settled {
			a.from.abandon(a.err)
		}
	})
}

// restore undoes the outcomes. What the client has settled returns to its queue, counted.
func (t *transaction) restore() {
	for d := range t.retired {
		if d.txn, d.rolledBack = nil, true; d.forgotten {
			d.held.Release()
		}
	}
	clear(t.retired)
}

// rollBackAll ends the transactions of a coordinator that has gone.
func (c *connection) rollBackAll(coordinator *producer) {
	for id, t := range c.transactions {
		if t.coordinator == coordinator {
			delete(c.transactions, id)
			if t.restore(); !c.closing {
				_ = t.tx.Backout(c.ctx) // it fails only with the connection, which backs out too
			}
		}
	}
}
