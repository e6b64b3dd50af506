package client_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/mq"
)

func (r *rig) drain(q *client.Queue, opts ...client.GetOption) (labels []string) {
	r.Helper()
	for d, err := range q.Consume(r.ctx, append(opts, client.Wait(0))...) {
		r.ok(err)
		labels = append(labels, label(d.Message))
		d.Ack()
	}
	return labels
}

func TestSettlements(t *testing.T) {
	r := newRig(t, 1)
	q := r.open(r.admin, "Q")
	r.fill(q, "ack", "release", "return", "prefetched")
	var held []*client.Delivery
	for d, err := range q.Consume(r.ctx) {
		if r.ok(err); len(held) == 0 {
			r.eventually("the rest are prefetched", func() bool { return d.Buffered() == 3 })
		}
		if held = append(held, d); len(held) == 3 {
			break
		}
	}
	held[0].Ack()
	held[0].Release()
	held[1].Release()
	held[2].Return()
	r.ok(r.admin.Flush(r.ctx))
	r.holds("Q", "release*", "return", "prefetched")
}

func TestConsumeKeepsItsLimitAndPrefetch(t *testing.T) {
	r := newRig(t, 1)
	q, all := r.open(r.admin, "Q"), numbers(1000)
	r.fill(q, all...)
	for d, err := range q.Consume(r.ctx, client.Limit(3)) {
		r.ok(err)
		r.holds("Q", all[3:]...)
		d.Ack()
	}
	r.same(r.drain(q, client.Prefetch(1), client.Limit(7)), all[3:10])
	r.same(r.drain(q, client.Prefetch(10), client.Limit(33)), all[10:43])
	r.same(r.drain(q), all[43:])
	r.holds("Q")
}

func TestConsumeGivesCreditForEveryByte(t *testing.T) {
	r := newRig(t, 1)
	q := r.open(r.admin, "Q")
	var puts []*client.PendingPut
	for range 10 {
		puts = append(puts, q.PutAsync(r.ctx, &mq.Message{Body: make([]byte, 2<<20)}))
	}
	for range 300 {
		puts = append(puts, q.PutAsync(r.ctx, &mq.Message{Properties: mq.Properties{"p": mq.ValueOf(strings.Repeat("x", 60_000))}}))
	}
	r.waitAll(puts)
	if got := len(r.drain(q)); got != len(puts) {
		t.Errorf("got %d messages, want %d", got, len(puts))
	}
}

func TestSettlementsThatCannotCoalesceOutnumberTheWindow(t *testing.T) {
	r := newRig(t, 1)
	q, all := r.open(r.admin, "Q"), numbers(commands.MaxInFlight+100)
	r.fill(q, all...)
	var held []*client.Delivery
	for d, err := range q.Consume(r.ctx, client.Wait(0)) {
		r.ok(err)
		held = append(held, d)
	}
	var want []string
	for i := 0; i < len(held); i += 2 {
		held[i].Ack()
		held[i+1].Return()
		want = append(want, all[i+1])
	}
	r.holds("Q", want...)
}

func TestExpiredPrefetchIsNotYielded(t *testing.T) {
	r := newRig(t, 1)
	q := r.open(r.admin, "Q")
	r.fill(q, "first")
	var got []string
	for d, err := range q.Consume(r.ctx, client.Limit(2)) {
		r.ok(err)
		d.Ack()
		if got = append(got, label(d.Message)); len(got) == 1 {
			const life = 50 * time.Millisecond
			_, err := q.Put(r.ctx, &mq.Message{Body: []byte("brief"), Expiry: life})
			r.ok(err)
			r.fill(q, "last") // its answer follows the delivery
			time.Sleep(life)
		}
	}
	r.same(got, []string{"first", "last"})
	r.holds("Q")
}

func TestConsumeEndsWithTheCause(t *testing.T) {
	r := newRig(t, 1)
	q := r.open(r.admin, "Q")
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	last := func(ctx context.Context, each func()) (err error) {
		for d, e := range q.Consume(ctx) {
			if err = e; e == nil {
				d.Ack()
				each()
			}
		}
		return err
	}
	r.fill(q, "a", "b")
	r.fails(last(ctx, cancel), context.Canceled)
	r.holds("Q", "b")
	r.fails(last(r.ctx, func() { r.mqsc("ALTER QLOCAL(Q) GET(DISABLED)") }), mq.GetInhibited)
	r.fails(last(r.ctx, nil), mq.GetInhibited)
}
