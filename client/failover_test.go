package client_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/internal/server"
	"raftmq/mq"
)

func TestLeaderStopsUnderPipelinedPuts(t *testing.T) {
	r := newRig(t, 3)
	q := r.open(r.connect(r.addresses()), "Q")
	var stop atomic.Bool
	var count atomic.Int64
	sent := make(chan []*client.PendingPut)
	go func() {
		var puts []*client.PendingPut
		for !stop.Load() {
			puts = append(puts, q.PutAsync(r.ctx, mq.Text(strconv.FormatInt(count.Add(1), 10))))
			if n := len(puts); n > 100 {
				<-puts[n-100].Done()
			}
		}
		sent <- puts
	}()
	for i := range 4 {
		from := count.Load()
		r.eventually("puts flow", func() bool { return count.Load() > from+500 })
		if i < 3 {
			r.restartLeader()
		}
	}
	stop.Store(true)
	puts := <-sent
	r.waitAll(puts)
	r.holds("Q", numbers(len(puts))...)
}

func TestWorkGoesOnAcrossFailovers(t *testing.T) {
	r := newRig(t, 3)
	r.mqsc("DEFINE QLOCAL(OUT)")
	conn := r.connect(r.addresses())
	q, out, want := r.open(conn, "Q"), r.open(conn, "OUT"), numbers(1000)
	r.fill(q, want...)

	waiting := make(chan string, 1)
	go func() {
		msg, err := out.Get(r.ctx, client.WaitForever())
		if err != nil {
			msg = mq.Text(err.Error())
		}
		waiting <- label(msg)
	}()
	r.ok(conn.Transact(r.ctx, func(tx *client.Tx) error {
		msg, err := tx.Get(r.ctx, q)
		r.ok(err)
		r.restartLeader()
		return tx.Put(r.ctx, out, msg)
	}))

	got := []string{<-waiting}
	for d, err := range q.Consume(r.ctx, client.Wait(0)) {
		r.ok(err)
		d.Ack()
		if got = append(got, label(d.Message)); len(got)%400 == 0 {
			r.restartLeader()
		}
	}
	r.ok(conn.Close())
	r.same(got, want)
	r.holds("Q")
	r.holds("OUT")
}

func TestThroughAFollower(t *testing.T) {
	r := newRig(t, 3)
	follower := (r.leader() + 1) % 3
	proxy := r.newProxy(follower, nil)
	conn := r.connect(proxy.address, client.WithLease(10*time.Minute))
	q, body := r.open(conn, "Q"), randomBytes(3<<20)
	_, err := q.Put(r.ctx, &mq.Message{Body: body})
	r.ok(err)
	msg, err := q.Get(r.ctx)
	if r.ok(err); !bytes.Equal(msg.Body, body) {
		t.Error("the body came back different")
	}

	r.fill(q, "held")
	_, err = conn.Begin().Get(r.ctx, q)
	r.ok(err)
	proxy.hangUp()
	r.eventually("the leader learns that the client hung up", func() bool { return len(r.contents("Q")) == 1 })
	r.holds("Q", "held*")
	proxy.heal()

	q = r.open(r.connect(r.configs[follower].Listen), "Q")
	r.restartLeader()
	r.fill(q, "after")
	r.holds("Q", "held*", "after")
}

func TestClientMovesToTheLeaderAndLeavesItWhenSilent(t *testing.T) {
	r := newRig(t, 3)
	leader := r.leader()
	direct, other := r.newProxy(leader, nil), r.newProxy((leader+1)%3, nil)
	direct.block()
	q := r.open(r.connect(direct.address+","+other.address, client.WithLease(10*time.Minute)), "Q")
	direct.heal()
	r.eventually("the client's commands go straight to the leader", func() bool {
		r.lead(leader)
		_, err := q.Inquire(r.ctx)
		r.ok(err)
		return direct.carried.Load() > 1000 // more than greetings
	})

	// Half of that lease is beyond the test's patience, so only news of a later
	// term can make the client leave this socket.
	direct.muted.Store(true)
	r.stop(leader)
	r.fill(q, "a")
	r.holds("Q", "a")
}

func TestSocketsCutAtRandomBytes(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QLOCAL(OUT)")
	random := rand.New(rand.NewPCG(3, 4))
	proxy := r.newProxy(0, func() int64 { return random.Int64N(16 << random.IntN(10)) })
	conn := r.connect(proxy.address, client.WithLease(patience))
	q, out, want := r.open(conn, "Q"), r.open(conn, "OUT"), numbers(300)
	r.fill(q, want...)

	for range 30 {
		r.ok(conn.Transact(r.ctx, func(tx *client.Tx) error {
			msg, err := tx.Get(r.ctx, q)
			r.ok(err)
			return tx.Put(r.ctx, out, msg)
		}))
	}
	var got []string
	for range 30 {
		msg, err := out.Get(r.ctx)
		r.ok(err)
		got = append(got, label(msg))
		_, err = out.Inquire(r.ctx)
		r.ok(err)
	}
	r.same(append(got, r.drain(q, client.Prefetch(20))...), want)
	r.ok(conn.Close())
	r.holds("Q")
	r.holds("OUT")
	if sockets := proxy.accepted.Load(); sockets < 20 {
		t.Errorf("only %d sockets were cut", sockets)
	}
}

func TestLongBodyAcrossCutSockets(t *testing.T) {
	r := newRig(t, 1)
	budget := int64(0)
	proxy := r.newProxy(0, func() int64 { budget += 200_000; return budget })
	q, body := r.open(r.connect(proxy.address), "Q"), randomBytes(4<<20)
	_, err := q.Put(r.ctx, &mq.Message{Body: body})
	r.ok(err)
	msg, err := q.Get(r.ctx)
	if r.ok(err); !bytes.Equal(msg.Body, body) {
		t.Error("the body came back different")
	}
	r.holds("Q")
}

func TestUnsentCallsAreWithdrawn(t *testing.T) {
	r := newRig(t, 1)
	proxy := r.newProxy(0, nil)
	q := r.open(r.connect(proxy.address), "Q")
	sockets := proxy.accepted.Load()
	proxy.block()
	r.eventually("the client has lost its socket", func() bool { return proxy.accepted.Load() > sockets })

	before := q.PutAsync(r.ctx, mq.Text("before"))
	briefly := func(call func(context.Context) error) {
		ctx, cancel := context.WithTimeout(r.ctx, 20*time.Millisecond)
		defer cancel()
		r.fails(call(ctx), context.DeadlineExceeded)
	}
	briefly(func(ctx context.Context) error {
		_, err := q.Put(ctx, &mq.Message{Body: make([]byte, 2<<20)})
		return err
	})
	briefly(func(ctx context.Context) error { _, err := q.Get(ctx); return err })
	briefly(func(ctx context.Context) error { _, err := q.Inquire(ctx); return err })
	after := q.PutAsync(r.ctx, mq.Text("after"))
	proxy.heal()
	r.waitAll([]*client.PendingPut{before, after})
	r.holds("Q", "before", "after")
}

func TestLeaseEnd(t *testing.T) {
	r := newRig(t, 1)
	proxy := r.newProxy(0, nil)
	idle := r.open(r.connect(r.addresses(), client.WithLease(2*time.Second)), "Q")
	conn := r.connect(proxy.address, client.WithLease(2*time.Second))
	q, tx := r.open(conn, "Q"), conn.Begin()
	r.fill(q, "held")
	_, err := tx.Get(r.ctx, q)
	r.ok(err)

	proxy.muted.Store(true)
	sent := q.PutAsync(r.ctx, mq.Text("sent"))
	r.eventually("the put is applied", func() bool { return len(r.contents("Q")) == 1 })
	proxy.block()
	r.eventually("the lease ends", func() bool { return len(r.contents("Q")) == 2 })
	unsent := q.PutAsync(r.ctx, mq.Text("unsent"))
	proxy.heal()

	_, err = sent.Wait(r.ctx)
	r.fails(err, mq.CallInterrupted, mq.ConnectionBroken)
	_, err = unsent.Wait(r.ctx)
	r.fails(err, mq.ConnectionBroken)
	r.fails(tx.Commit(r.ctx), mq.BackedOut, mq.ConnectionBroken)
	r.fails(conn.Close(), mq.ConnectionBroken)
	r.fill(idle, "kept alive by pings")
	r.holds("Q", "held*", "sent", "kept alive by pings")
}

func TestOutagesNameTheirCause(t *testing.T) {
	r := newRig(t, 3)
	notices := make(chan error, 16)
	conn := r.connect(r.addresses(), client.WithWaitNotice(func(cause error) { notices <- cause }))
	q := r.open(conn, "Q")
	r.stop(0)
	r.stop(1)
	put := q.PutAsync(r.ctx, mq.Text("patient"))
	r.eventually("a notice comes", func() bool { return len(notices) > 0 })
	r.fails(<-notices, mq.QueueManagerNotAvailable)

	_, err := client.Connect(r.ctx, r.addresses(), client.WithOutageLimit(time.Second))
	r.fails(err, mq.QueueManagerNotAvailable)
	ctx, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
	defer cancel()
	_, err = client.Connect(ctx, r.configs[0].Listen)
	r.fails(err, mq.HostNotAvailable, context.DeadlineExceeded)

	r.start(0)
	r.waitAll([]*client.PendingPut{put})
	r.holds("Q", "patient")
}

// The stranger is restarted until it leads in a later term than the client has seen.
func TestAnotherClusterAtAListedAddressIsPassedOver(t *testing.T) {
	r := newRig(t, 3)
	spare := freeAddresses(t, 1)[0]
	q := r.open(r.connect(r.addresses()+","+spare, client.WithLease(patience)), "Q")
	stranger := &rig{T: t, ctx: r.ctx, servers: make([]*server.Server, 1), configs: []server.Config{{Name: "x", DataDir: t.TempDir(), Listen: spare}}}
	t.Cleanup(func() { stranger.stop(0) })
	for range 8 {
		stranger.stop(0)
		stranger.start(0)
		stranger.leader()
	}
	r.restartLeader()
	r.fill(q, "kept")
	r.holds("Q", "kept")
}
