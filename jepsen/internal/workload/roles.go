package workload

import (
	"context"
	"errors"
	"iter"
	"time"

	"raftmq/client"
	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	// idleWait is how long a taker waits before it looks whether it is to stop.
	idleWait = 200 * time.Millisecond
	// confirmEvery is the mean number of receipts between two Confirms.
	confirmEvery = 32
	// roomy is the MAXDEPTH of a queue that is never to fill.
	roomy = "MAXDEPTH(100000000)"
)

// part is what one connection does in a role, for Env.Play and Env.Once.
type part = func(context.Context, *Client) error

// sender is an open queue or topic. putAsync is nil for put-one.
type sender struct {
	put      func(context.Context, *mq.Message, ...client.PutOption) (mq.ID, error)
	putAsync func(context.Context, *mq.Message, ...client.PutOption) *client.PendingPut
}

// sink is where a producer sends, and the Kind and Object of its ops.
type sink struct {
	kind   history.Kind
	object string
	open   func(context.Context, *Client) (sender, error)
}

func toQueue(name string) sink {
	return sink{history.Put, name, func(ctx context.Context, c *Client) (sender, error) {
		q, err := c.openQueue(ctx, name, mq.Output)
		return sender{q.Put, q.PutAsync}, err
	}}
}

// toName puts without a handle, and so suits only a waiting producer.
func toName(name string) sink {
	return sink{history.Put, name, func(_ context.Context, c *Client) (sender, error) {
		return sender{put: func(ctx context.Context, msg *mq.Message, opts ...client.PutOption) (mq.ID, error) {
			return c.Put(ctx, name, msg, opts...)
		}}, nil
	}}
}

// taker is an open queue or subscription.
type taker interface {
	Get(context.Context, ...client.GetOption) (*mq.Message, error)
	Consume(context.Context, ...client.GetOption) iter.Seq2[*client.Delivery, error]
}

// source is where messages are taken from, and the Object of those ops.
type source struct {
	object string
	open   func(context.Context, *Client) (taker, error)
}

func fromQueue(name string) source {
	return source{name, func(ctx context.Context, c *Client) (taker, error) {
		return c.openQueue(ctx, name, mq.Input)
	}}
}

// openQueue is Open with a failure on record.
func (c *Client) openQueue(ctx context.Context, name string, opts mq.OpenOptions, more ...client.OpenOption) (*client.Queue, error) {
	op := c.Start(history.Open, name)
	q, err := c.Open(ctx, name, opts, more...)
	if err != nil {
		c.End(op, err)
	}
	return q, err
}

// doneFor reports whether a call's error is the end of its connection, and not
// a refusal that the role can go on from.
func doneFor(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, mq.CallInterrupted) ||
		errors.Is(err, mq.ConnectionBroken) || errors.Is(err, mq.ConnectionError))
}

// waitingProducer sends one message at a time, with pauses of pace on average.
func waitingProducer(to sink, pace time.Duration) part {
	return func(ctx context.Context, c *Client) error {
		s, err := to.open(ctx, c)
		if err != nil {
			return err
		}
		for c.Pause(ctx, pace) {
			op := c.Start(to.kind, to.object)
			op.Value = c.NextValue()
			id, err := s.put(ctx, message(op.Value))
			if c.Sent(op, id, err); doneFor(ctx, err) {
				return err
			}
		}
		return nil
	}
}

// pipelinedProducer sends bursts of 1 to burst messages, and waits only at the
// end of each. It pauses for pace on average between them.
func pipelinedProducer(to sink, burst int, pace time.Duration) part {
	return func(ctx context.Context, c *Client) error {
		s, err := to.open(ctx, c)
		if err != nil {
			return err
		}
		for err == nil && c.Pause(ctx, pace) {
			ops := make([]history.Op, 1+c.Random.IntN(burst))
			pending := make([]*client.PendingPut, len(ops))
			for i := range ops {
				ops[i] = c.Start(to.kind, to.object)
				ops[i].Value = c.NextValue()
				pending[i] = s.putAsync(ctx, message(ops[i].Value))
			}
			for i, op := range ops {
				id, refusal := pending[i].Wait(ctx)
				if c.Sent(op, id, refusal); doneFor(ctx, refusal) {
					err = refusal
				}
			}
		}
		return err
	}
}

// getter gets one message at a time, with pauses of pace on average.
func getter(from source, pace time.Duration) part {
	return func(ctx context.Context, c *Client) error {
		t, err := from.open(ctx, c)
		if err != nil {
			return err
		}
		for c.Pause(ctx, pace) {
			op := c.Start(history.Get, from.object)
			msg, err := t.Get(ctx, client.Wait(idleWait))
			if c.Received(op, msg, err); doneFor(ctx, err) {
				return err
			}
			if err := c.confirmNowAndThen(ctx); err != nil {
				return err
			}
		}
		return c.Confirm(ctx)
	}
}

// consumer acknowledges each delivery, and pauses for pace on average after it.
// After stay deliveries on average it leaves its loop, and so gives back what it
// has prefetched; then it begins another.
func consumer(from source, prefetch, stay int, pace time.Duration) part {
	return func(ctx context.Context, c *Client) error {
		t, err := from.open(ctx, c)
		if err != nil {
			return err
		}
		goOn := func() bool { return c.Pause(ctx, pace) && c.Random.IntN(stay) > 0 }
		for c.Pause(ctx, replayPause) {
			if err := c.consume(ctx, from.object, t, goOn, client.Prefetch(prefetch), client.Wait(idleWait)); doneFor(ctx, err) {
				return err
			}
		}
		return nil
	}
}

// drain takes all that is there, for a Finish.
func drain(from source) part {
	return func(ctx context.Context, c *Client) error {
		t, err := from.open(ctx, c)
		if err != nil {
			return err
		}
		for {
			// A leader that finds a body damaged has it repaired.
			err := c.consume(ctx, from.object, t, func() bool { return true }, client.Wait(0))
			if !errors.Is(err, mq.ObjectDamaged) || ctx.Err() != nil {
				return err
			}
			c.Pause(ctx, idleWait)
		}
	}
}

// drainQueues drains each queue in turn.
func (e *Env) drainQueues(ctx context.Context, site Site, names ...string) error {
	for _, name := range names {
		if err := e.Once(ctx, site, "drain", drain(fromQueue(name))); err != nil {
			return err
		}
	}
	return nil
}

// consume runs one Consume loop for as long as goOn says, and confirms it.
func (c *Client) consume(ctx context.Context, object string, t taker, goOn func() bool, opts ...client.GetOption) error {
	var failure error
	op := c.Start(history.Deliver, object)
	for d, err := range t.Consume(ctx, opts...) {
		if failure = err; err != nil {
			c.End(op, err)
			break
		}
		c.Received(op, d.Message, nil)
		d.Ack()
		if failure = c.confirmNowAndThen(ctx); failure != nil {
			break
		}
		if !goOn() {
			if ctx.Err() == nil { // a killed client gives nothing back
				c.End(c.Start(history.Leave, object), nil)
			}
			break
		}
		op = c.Start(history.Deliver, object)
	}
	if doneFor(ctx, failure) {
		return failure
	}
	return errors.Join(failure, c.Confirm(ctx))
}

func (c *Client) confirmNowAndThen(ctx context.Context) error {
	if c.Random.IntN(confirmEvery) > 0 {
		return nil
	}
	return c.Confirm(ctx)
}

// exhaust takes all that is there, for good. It then records a get that found
// nothing, which spans the whole of that.
func (c *Client) exhaust(ctx context.Context, object string, t taker) error {
	op := c.Start(history.Get, object)
	err := drain(source{object, func(context.Context, *Client) (taker, error) { return t, nil }})(ctx, c)
	if err == nil {
		c.End(op, &mq.Error{Reason: mq.NoMessageAvailable})
	}
	return err
}

// pick chooses at random.
func pick[T any](c *Client, choices ...T) T { return choices[c.Random.IntN(len(choices))] }
