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
