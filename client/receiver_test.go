package client_test

import (
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

func (r *rig) nextOf(receiver *client.Receiver) (*client.Delivery, error) {
	r.Helper()
	for {
		if d, err := receiver.Next(); d != nil || err != nil {
			return d, err
		}
		select {
		case <-receiver.Ready():
		case <-r.ctx.Done():
			r.Fatal("the receiver has had nothing")
		}
	}
}

func TestAReceiverKeepsToItsCreditAcrossAFailover(t *testing.T) {
	r := newRig(t, 3)
	q := r.open(r.admin, "Q")
	r.fill(q, "1", "2", "3")
	receiver, err := q.Receive(r.ctx)
	r.ok(err)
	take := func(want string) {
		t.Helper()
		d, err := r.nextOf(receiver)
		r.ok(err)
		r.same([]string{string(d.Body)}, []string{want})
		d.Ack()
	}

	receiver.SetCredit(3)
	take("1")
	receiver.SetCredit(0)
	r.ok(r.admin.Flush(r.ctx))
	r.holds("Q", "2", "3")

	receiver.Drain(5)
	r.restartLeader()
	take("2")
	take("3")
	_, err = r.nextOf(receiver)
	r.fails(err, mq.NoMessageAvailable)
	r.fill(q, "4")
	r.holds("Q", "4")
}

// Past its limit the connection would lose the consumer, so a Receiver waits instead.
func TestAReceiverPausesWhileTheConnectionHoldsAllThatItMay(t *testing.T) {
	const limit = 60_000
	r := newRig(t, 1)
	q := r.open(r.admin, "Q")
	for range limit + 1 {
		q.PutAsync(r.ctx, mq.Text(""))
	}
	receiver, err := q.Receive(r.ctx)
	r.ok(err)
	receiver.Drain(2 * limit)
	var held []*client.Delivery
	for d, err := r.nextOf(receiver); err == nil; d, err = r.nextOf(receiver) {
		held = append(held, d)
	}
	if len(held) != limit {
		t.Fatalf("it was given %d messages", len(held))
	}
	receiver.SetCredit(1)
	held[0].Ack()
	_, err = r.nextOf(receiver)
	r.ok(err)
}

func TestReceiversShareALimitOnWhatTheyFetchAhead(t *testing.T) {
	const fit, extra = 32, 3 // messages of 4 MiB
	r := newRig(t, 1)
	var receivers []*client.Receiver
	for range fit + extra {
		sub, err := r.admin.Subscribe(r.ctx, "T")
		r.ok(err)
		receiver, err := sub.Receive(r.ctx)
		r.ok(err)
		receivers = append(receivers, receiver)
	}
	sizes := []int{4 << 20, 1}
	for _, size := range sizes {
		_, err := r.admin.Publish(r.ctx, "T", &mq.Message{Body: make([]byte, size)})
		r.ok(err)
	}
	for i, receiver := range receivers {
		if i%2 == 0 {
			receiver.Drain(3)
		} else {
			receiver.SetCredit(3)
		}
	}
	r.ok(r.admin.Flush(r.ctx))
	if d, err := receivers[0].Next(); d != nil || err != nil {
		t.Fatalf("the idlest receiver still has its message, or the error %v", err)
	}
	// Each goes on while the others stay idle, with nothing skipped or counted.
	for i := range receivers {
		for _, size := range sizes {
			d, err := r.nextOf(receivers[i])
			if r.ok(err); len(d.Body) != size || d.BackoutCount != 0 {
				t.Fatalf("receiver %d got %d bytes after %d backouts, want %d", i, len(d.Body), d.BackoutCount, size)
			}
			d.Ack()
		}
		if i%2 == 0 {
			_, err := r.nextOf(receivers[i])
			r.fails(err, mq.NoMessageAvailable)
		}
	}
}
