package client_test

import (
	"context"
	"errors"
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

func TestTransactCommitsOrBacksOut(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QLOCAL(OUT)")
	q := r.open(r.admin, "Q")
	r.fill(q, "order")
	move := func(then func(cancel func()) error) error {
		ctx, cancel := context.WithCancel(r.ctx)
		defer cancel()
		return r.admin.Transact(ctx, func(tx *client.Tx) error {
			msg, err := tx.Get(ctx, q)
			r.ok(err)
			r.ok(tx.PutTo(ctx, "OUT", mq.Text(label(msg))))
			return then(cancel)
		})
	}

	failure := errors.New("failure")
	r.fails(move(func(func()) error { return failure }), failure)
	r.holds("Q", "order*")
	r.fails(move(func(cancel func()) error { cancel(); return nil }), mq.BackedOut, context.Canceled)
	r.holds("Q", "order**")
	func() {
		defer func() { r.fails(recover().(error), failure) }()
		r.ok(move(func(cancel func()) error { cancel(); panic(failure) }))
	}()
	r.holds("OUT")
	r.ok(move(func(func()) error { return nil }))
	r.holds("Q")
	r.holds("OUT", "order***")
}

func TestCommitNeedsEveryRefusalToBeSeen(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("ALTER QLOCAL(Q) MAXMSGL(5)")
	q := r.open(r.admin, "Q")

	tx := r.admin.Begin()
	tx.PutAsync(r.ctx, q, mq.Text("lost"))
	tx.PutAsync(r.ctx, q, mq.Text("too long"))
	r.fails(tx.Commit(r.ctx), mq.BackedOut, mq.MessageTooBigForQueue)
	r.fails(tx.Put(r.ctx, q, mq.Text("late")), mq.HandleError)
	r.fails(tx.Commit(r.ctx), mq.HandleError)

	tx = r.admin.Begin()
	tx.PutAsync(r.ctx, q, mq.Text("kept"))
	_, err := tx.PutAsync(r.ctx, q, mq.Text("too long")).Wait(r.ctx)
	r.fails(err, mq.MessageTooBigForQueue)
	r.ok(tx.Commit(r.ctx))
	r.ok(tx.Backout(r.ctx))
	r.holds("Q", "kept")
	r.same([]string{r.attribute("Q", "CURDEPTH")}, []string{"1"})
}

func TestAckInUnitOfWork(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("ALTER QMGR MAXUMSGS(2)")
	q := r.open(r.admin, "Q")
	r.fill(q, "a", "b", "c")
	ack := func(n int) error {
		return r.admin.Transact(r.ctx, func(tx *client.Tx) error {
			for d, err := range q.Consume(r.ctx, client.Limit(n)) {
				r.ok(err)
				tx.Ack(d)
			}
			return nil
		})
	}
	r.fails(ack(3), mq.BackedOut, mq.SyncpointLimitReached)
	r.holds("Q", "a*", "b*", "c*")
	r.ok(ack(2))
	r.holds("Q", "c*")
}

func TestUnknownOutcomeForbidsCommit(t *testing.T) {
	r := newRig(t, 1)
	proxy := r.newProxy(0, nil)
	conn := r.connect(proxy.address)
	q, tx := r.open(conn, "Q"), conn.Begin()

	proxy.muted.Store(true)
	ctx, cancel := context.WithCancel(r.ctx)
	result := make(chan error)
	go func() { result <- tx.Put(ctx, q, mq.Text("in doubt")) }()
	r.eventually("the put is applied", func() bool { return r.attribute("Q", "CURDEPTH") == "1" })
	cancel()
	r.fails(<-result, mq.CallInterrupted, context.Canceled)
	proxy.heal()

	r.fails(tx.Commit(r.ctx), mq.BackedOut)
	r.same([]string{r.attribute("Q", "CURDEPTH")}, []string{"0"})
}

func TestCommitDoesNotRemoveWhatAGetNeverReturned(t *testing.T) {
	r := newRig(t, 1)
	proxy := r.newProxy(0, nil)
	conn := r.connect(proxy.address)
	q, tx := r.open(conn, "Q"), conn.Begin()
	r.fill(q, "a")

	proxy.muted.Store(true)
	got, committed := make(chan error), make(chan error)
	go func() {
		_, err := tx.Get(r.ctx, q)
		got <- err
	}()
	r.eventually("the get is applied", func() bool { return len(r.contents("Q")) == 0 })
	go func() { committed <- tx.Commit(r.ctx) }()
	r.fails(<-got, mq.HandleError)
	proxy.heal()
	r.ok(<-committed)
	r.holds("Q", "a")
}
