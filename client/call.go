package client

import (
	"context"
	"errors"

	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// call is a command that expects an answer. Conn.mu guards it until it is done.
type call struct {
	kind       commands.Kind
	read       bool
	lane       lane
	done       bool   // the caller has its result, though a cancelled get still awaits its answer
	unobserved bool   // a PutAsync whose result nobody has been given
	first, seq uint64 // first is below seq for a put in chunks
	bytes      int
	tx         *Tx
	queue      *Queue           // of a put
	command    commands.Command // of a call that goes through the backlog

	ready     chan struct{} // made for the first waiter; closed when done
	err       error
	msgID     mq.ID          // of a put
	duplicate bool           // of a put or commit
	answer    *wire.Incoming // of anything else
}

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func (k *call) doneChannel() <-chan struct{} {
	switch {
	case k.done:
		return alreadyDone
	case k.ready == nil:
		k.ready = make(chan struct{})
	}
	return k.ready
}

// finish gives k its result, unless it has one.
func (c *Conn) finish(k *call, err error) {
	if k.done {
		return
	}
	k.done, k.err = true, err
	if err != nil && k.queue != nil && k.queue.stopAtRefusal {
		k.queue.stopped = true // the broker would refuse the rest, and log each
	}
	if k.ready != nil {
		close(k.ready)
	}
	switch {
	case k.tx != nil:
		k.tx.finished(k)
	case err == nil:
	case k.kind == commands.KindSettle:
		c.settlementFailed(k)
	case k.kind == commands.KindConsume:
		if consumer := c.consumers[k.seq]; consumer != nil {
			consumer.endWith(err)
		}
	}
}

// await waits for k, with c.mu released meanwhile, and reports whether it is
// done. A result that is there wins over a context that has ended.
func (c *Conn) await(ctx context.Context, k *call) bool {
	if !k.done {
		c.sleep(ctx, k.doneChannel())
	}
	return k.done
}

// sleep releases c.mu until there is a signal or ctx ends.
func (c *Conn) sleep(ctx context.Context, signal <-chan struct{}) {
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-signal:
	case <-ctx.Done():
	}
}

// result waits for k's outcome. If ctx ends first, it takes k back when that
// is still possible, and otherwise says that the outcome is unknown.
func (c *Conn) result(ctx context.Context, k *call) error {
	switch {
	case c.await(ctx, k):
	case k.read || k.first > c.written:
		c.withdraw(k)
		c.finish(k, c.gaveUp(ctx))
	case k.kind == commands.KindGet:
		c.cancelGet(k, c.gaveUp(ctx))
	default:
		return c.interrupted(ctx)
	}
	return k.err
}

// roundTrip sends a command that has no body, and waits for its outcome.
func (c *Conn) roundTrip(ctx context.Context, cmd commands.Command) (*call, error) {
	k := new(call)
	if err := c.start(ctx, k, cmd); err != nil {
		return k, err
	}
	return k, c.result(ctx, k)
}

// start sends a command that has no body, once the window has room for it.
func (c *Conn) start(ctx context.Context, k *call, cmd commands.Command) error {
	if refusal := commands.Check(cmd); refusal != nil {
		return refusal.Err()
	}
	if err := c.admit(ctx, laneOf(cmd.Kind())); err != nil {
		return err
	}
	c.send(k, cmd, nil)
	return nil
}

// cancelGet fails a get that has no result yet, and makes sure that it takes
// nothing. Its answer has not been counted as received, so no command before
// this Cancel confirms it.
func (c *Conn) cancelGet(k *call, err error) {
	if !k.done {
		c.send(new(call), &commands.Cancel{Seq: k.seq}, nil)
		c.finish(k, err)
	}
}

// gaveUp is the error of a call that ctx ended, and that had no effect.
func (c *Conn) gaveUp(ctx context.Context) error {
	if c.outage == nil {
		return ctx.Err()
	}
	return &mq.Error{Reason: c.outage.cause.Reason, Detail: c.outage.cause.Detail, Cause: ctx.Err()}
}

// interrupted is the error of a call that ctx ended, and that goes on without
// its caller.
func (c *Conn) interrupted(ctx context.Context) error {
	detail := "the call may still take effect: " + ctx.Err().Error()
	if c.outage != nil {
		detail += "; " + c.outage.cause.Detail
	}
	return &mq.Error{Reason: mq.CallInterrupted, Detail: detail, Cause: ctx.Err()}
}

func outcomeUnknown(err error) bool { return errors.Is(err, mq.CallInterrupted) }
