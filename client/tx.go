package client

import (
	"cmp"
	"context"

	"raftmq/commands"
	"raftmq/mq"
)

// Tx is a unit of work: its puts, gets and acknowledgements, on any of the
// connection's queues, take effect together or not at all. It survives a
// failover, and a connection may have several.
//
// A call that is refused leaves the Tx usable, as long as its caller was told.
type Tx struct {
	conn *Conn
	uow  uint64

	// Guarded by conn.mu.
	open    map[*call]struct{} // calls that have no result yet
	refused []*call            // asynchronous puts that failed
	doomed  error              // why it must not commit
	used    bool
	ended   bool
}

// Source is what a Tx can get from: a *Queue or a *Subscription.
type Source interface{ source() *Queue }

// Target is where a put can go: a *Queue, a *Topic, a QueueName or a TopicString.
type Target interface{ target(*Tx) destination }

// QueueName is a queue that need not be open.
type QueueName string

// TopicString is a topic that need not be open.
type TopicString string

func (q *Queue) source() *Queue { return q }

func (q *Queue) target(tx *Tx) destination    { return destination{queue: q, tx: tx} }
func (n QueueName) target(tx *Tx) destination { return destination{name: string(n), tx: tx} }
func (s TopicString) target(tx *Tx) destination {
	return destination{name: string(s), isTopic: true, tx: tx}
}

// Begin starts a unit of work, which must end with Commit or Backout.
func (c *Conn) Begin() *Tx {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastUOW++
	return &Tx{conn: c, uow: c.lastUOW, open: map[*call]struct{}{}}
}

// Transact runs work, once, in a new unit of work, and commits that if work
// returns nil. After an error or a panic it backs out, even if ctx has ended.
func (c *Conn) Transact(ctx context.Context, work func(*Tx) error, opts ...CommitOption) error {
	tx := c.Begin()
	// Whatever Backout says, nothing commits, and work's error matters more.
	defer func() { _ = tx.Backout(ctx) }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit(ctx, opts...)
}

// Put puts a message that nobody can get until the commit. To learn its MsgID, use
// PutAsync and Wait.
func (tx *Tx) Put(ctx context.Context, to Target, msg *mq.Message, opts ...PutOption) error {
	_, err := tx.conn.putNow(ctx, to.target(tx), msg, opts)
	return err
}

// PutAsync is Put without the wait. If it fails and its Wait has not reported
// that, Commit backs out.
func (tx *Tx) PutAsync(ctx context.Context, to Target, msg *mq.Message, opts ...PutOption) *PendingPut {
	return tx.conn.startPut(ctx, to.target(tx), msg, opts, true)
}

// PutTo is Put to a queue that need not be open.
func (tx *Tx) PutTo(ctx context.Context, queue string, msg *mq.Message, opts ...PutOption) error {
	return tx.Put(ctx, QueueName(queue), msg, opts...)
}

// Get is Queue.Get, but the message is removed only by the commit. A backout
// returns it to its place, with its BackoutCount raised.
func (tx *Tx) Get(ctx context.Context, from Source, opts ...GetOption) (*mq.Message, error) {
	q := from.source()
	if q.conn != tx.conn {
		return nil, errForeign("queue")
	}
	return q.get(ctx, tx, opts)
}

// Ack settles a delivery as if the unit of work had got it. It does not wait;
// if it fails, Commit backs out. After the Tx has ended it settles nothing, and
// Flush or Close reports that.
func (tx *Tx) Ack(d *Delivery) {
	c := tx.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case tx.ended:
		c.settleErr = cmp.Or(c.settleErr, errTxEnded())
	case d.consumer.conn != c:
		tx.doom(errForeign("delivery"))
	case d.settled:
		tx.doom(&mq.Error{Reason: mq.HandleError, Detail: "the delivery was settled already"})
	default:
		c.settle(d, settlement{as: commands.Accept}, tx)
	}
}

// Commit makes the unit of work take effect, and ends it. Gets that still wait
// in it fail, and take nothing.
//
// It backs out instead, and returns mq.BackedOut with the cause, if an Ack or
// an unwaited PutAsync failed, if any call's outcome was unknown, or if ctx
// ends before the commit is sent.
func (tx *Tx) Commit(ctx context.Context, opts ...CommitOption) error {
	var once idempotency
	for _, opt := range opts {
		opt.applyCommit(&once)
	}
	once.report(false)
	c := tx.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if tx.ended {
		return errTxEnded()
	}
	tx.end()
	err := cmp.Or(tx.drain(ctx), once.check())
	if err == nil && (tx.used || once.keyed) {
		var k *call
		if k, err = c.roundTrip(ctx, &commands.Commit{UOW: tx.uow, Key: once.key}); outcomeUnknown(err) {
			return err
		}
		once.report(k.duplicate)
	}
	if err == nil {
		return nil
	}
	c.await(ctx, c.sendSoon(&commands.Backout{UOW: tx.uow}))
	backedOut := &mq.Error{Reason: mq.BackedOut, Detail: "the unit of work was backed out: " + err.Error()}
	// That doubt is over, so errors.Is must not find it.
	if !outcomeUnknown(err) {
		backedOut.Cause = err
	}
	return backedOut
}

// drain waits for the calls that are open, and returns any reason not to commit.
func (tx *Tx) drain(ctx context.Context) error {
	c := tx.conn
	c.sendBacklog()
	for k := range tx.open {
		if tx.doomed == nil && !c.await(ctx, k) {
			return c.gaveUp(ctx)
		}
	}
	for _, k := range tx.refused {
		if k.unobserved {
			tx.doom(k.err)
		}
	}
	return tx.doomed
}

// Backout undoes the unit of work, even if ctx ends first. It does nothing to a
// Tx that has ended, so it can be deferred.
func (tx *Tx) Backout(ctx context.Context) error {
	c := tx.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if tx.ended {
		return nil
	}
	if tx.end(); !tx.used {
		return nil
	}
	k := c.sendSoon(&commands.Backout{UOW: tx.uow})
	if !c.await(ctx, k) {
		return c.interrupted(ctx)
	}
	return k.err
}

// end lets no more calls in. It cancels open gets, since a commit must not
// remove a message that the application may never be given.
func (tx *Tx) end() {
	tx.ended = true
	for k := range tx.open {
		if k.kind == commands.KindGet {
			tx.conn.cancelGet(k, errTxEnded())
		}
	}
}

func errTxEnded() error {
	return &mq.Error{Reason: mq.HandleError, Detail: "the unit of work has ended"}
}

// number, join and doom accept a nil Tx, which is no unit of work.
func (tx *Tx) number() uint64 {
	if tx == nil {
		return 0
	}
	return tx.uow
}

func (tx *Tx) join(k *call) error {
	if tx == nil {
		return nil
	}
	if tx.ended {
		return errTxEnded()
	}
	k.tx, tx.used, tx.open[k] = tx, true, struct{}{}
	return nil
}

func (tx *Tx) doom(cause error) {
	if tx != nil && tx.doomed == nil {
		tx.doomed = cause
	}
}

// forgetObserved keeps a long run of reported refusals from filling the memory.
func (tx *Tx) forgetObserved() {
	for tx != nil && len(tx.refused) > 0 && !tx.refused[0].unobserved {
		tx.refused[0], tx.refused = nil, tx.refused[1:]
	}
}

func (tx *Tx) finished(k *call) {
	delete(tx.open, k)
	switch {
	case k.err == nil:
	case k.kind == commands.KindSettle:
		tx.doom(k.err)
		// The backout will not return these, as they never joined the unit of work.
		tx.conn.sendSoon(&commands.Settle{Deliveries: k.command.(*commands.Settle).Deliveries, As: commands.Fail})
	case k.unobserved:
		tx.refused = append(tx.refused, k)
	}
}
