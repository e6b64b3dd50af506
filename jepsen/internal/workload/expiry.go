package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"raftmq/client"
	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	expiringQueue = "EXPIRY.QUEUE"
	expiringCopy  = "EXPIRY.COPY"
	// The copy's life is the longer, so it shows that it has lost the original's.
	queueLife = 3 * time.Second
	copyLife  = 5 * time.Second
)

// expiry puts messages that expire, and asks for each by its id, once on each
// queue, at an age near its limit. Such a Get has the value sought as its Number.
func expiry() Workload {
	return Workload{
		Name: "expiry",
		Setup: func(ctx context.Context, e *Env) error {
			return e.Define(ctx, Near,
				fmt.Sprintf("DEFINE QLOCAL(%s) %s CAPEXPRY(%v)", expiringCopy, roomy, copyLife),
				fmt.Sprintf("DEFINE QLOCAL(%s) %s CAPEXPRY(%v) STREAMQ(%s) STRMQOS(MUSTDUP)", expiringQueue, roomy, queueLife, expiringCopy))
		},
		Run: func(ctx context.Context, e *Env) {
			d := new(diary)
			for i := range 2 {
				e.Play(ctx, Near, fmt.Sprint("producer ", i), d.produce)
			}
			for i := range 4 {
				e.Play(ctx, Near, fmt.Sprint("seeker ", i), d.seek)
			}
		},
		Finish: func(ctx context.Context, e *Env) error { return e.Once(ctx, Near, "drain", getOldest) },
	}
}

// appointment is when to ask a queue for a message.
type appointment struct {
	at    history.Time
	queue string
	id    mq.ID
	value history.Value
}

// diary hands appointments from the producers to the seekers.
type diary struct {
	mu      sync.Mutex
	waiting []appointment // by at
}

func (d *diary) add(a appointment) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i, _ := slices.BinarySearchFunc(d.waiting, a, func(a, b appointment) int { return cmp.Compare(a.at, b.at) })
	d.waiting = slices.Insert(d.waiting, i, a)
}

// takeDue takes the latest appointment that is due, so that after an outage the
// messages near their limit do not wait behind those that are long gone.
func (d *diary) takeDue(now history.Time) (a appointment, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	due, _ := slices.BinarySearchFunc(d.waiting, now, func(a appointment, now history.Time) int { return cmp.Compare(a.at, now) })
	if due == 0 {
		return a, false
	}
	a = d.waiting[due-1]
	d.waiting = slices.Delete(d.waiting, due-1, due)
	return a, true
}

func (d *diary) produce(ctx context.Context, c *Client) error {
	age := func(life time.Duration) time.Duration {
		spread := pick(c, life/8, life/8, life)
		return life - spread + time.Duration(c.Random.Int64N(int64(2*spread)))
	}
	for c.Pause(ctx, 35*time.Millisecond) {
		op := c.Start(history.Put, expiringQueue)
		op.Value = c.NextValue()
		id, err := c.Put(ctx, expiringQueue, message(op.Value))
		if op = c.Sent(op, id, err); doneFor(ctx, err) {
			return err
		}
		if err == nil {
			d.add(appointment{op.End + age(queueLife), expiringQueue, id, op.Value})
			d.add(appointment{op.End + age(copyLife), expiringCopy, id, op.Value})
		}
	}
	return nil
}

func (d *diary) seek(ctx context.Context, c *Client) error {
	queues := map[string]*client.Queue{}
	for _, name := range []string{expiringQueue, expiringCopy} {
		q, err := c.openQueue(ctx, name, mq.Input)
		if err != nil {
			return err
		}
		queues[name] = q
	}
	for c.Running() && ctx.Err() == nil {
		a, ok := d.takeDue(c.Recorder.Now())
		if !ok {
			c.Pause(ctx, replayPause)
			continue
		}
		op := c.Start(history.Get, a.queue)
		op.Number = int64(a.value)
		msg, err := queues[a.queue].Get(ctx, client.MatchMsgID(a.id))
		if c.Received(op, msg, err); doneFor(ctx, err) {
			return err
		}
	}
	return c.Confirm(ctx)
}

// getOldest shows up a message that nobody sought and that has outlived its limit.
func getOldest(ctx context.Context, c *Client) error {
	for _, name := range []string{expiringQueue, expiringCopy} {
		q, err := c.openQueue(ctx, name, mq.Input)
		if err != nil {
			return err
		}
		op := c.Start(history.Get, name)
		msg, err := q.Get(ctx)
		if c.Received(op, msg, err); err != nil && !errors.Is(err, mq.NoMessageAvailable) && !errors.Is(err, mq.ObjectDamaged) {
			return err
		}
	}
	return c.Confirm(ctx)
}
