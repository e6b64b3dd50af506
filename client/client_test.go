package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/mq"
)

func TestPutGetBrowseInquire(t *testing.T) {
	r := newRig(t, 1)
	conn := r.connect(r.addresses(), client.WithUser("ann"), client.WithApplication("till"))
	q := r.open(conn, "Q")
	r.same([]string{conn.QueueManager(), q.Name()}, []string{"QM1", "Q"})

	_, err := q.Get(r.ctx)
	r.fails(err, mq.NoMessageAvailable)
	_, err = q.Get(r.ctx, client.Wait(10*time.Millisecond))
	r.fails(err, mq.NoMessageAvailable)

	r.fill(q, "first", "")
	id, err := q.Put(r.ctx, &mq.Message{Body: []byte("by id"), Properties: mq.Properties{"n": mq.ValueOf(7)}})
	r.ok(err)
	_, err = conn.Put(r.ctx, "Q", &mq.Message{Body: []byte("reply"), CorrelID: id})
	r.ok(err)
	r.holds("Q", "first", "", "by id", "reply")

	msg, err := q.Get(r.ctx, client.MatchCorrelID(id))
	r.ok(err)
	r.same([]string{label(msg), msg.UserIdentifier, msg.PutApplName}, []string{"reply", "ann", "till"})
	msg, err = q.Get(r.ctx, client.MatchMsgID(id))
	r.ok(err)
	r.same([]string{label(msg), msg.Properties["n"].String()}, []string{"by id", "7"})

	object, err := q.Inquire(r.ctx)
	r.ok(err)
	r.same([]string{object.Get("MAXDEPTH")}, []string{"999999"})
	r.ok(q.Close(r.ctx))
	_, err = q.Get(r.ctx)
	r.fails(err, mq.HandleError)

	r.ok(conn.Close())
	r.ok(conn.Close())
	_, err = conn.Put(r.ctx, "Q", mq.Text("late"))
	r.fails(err, mq.ConnectionError)
	r.holds("Q", "first", "")
}

func TestBrowseReadsPagesUpToItsLimit(t *testing.T) {
	r := newRig(t, 1)
	q := r.open(r.admin, "Q")
	r.fill(q, numbers(3*commands.MaxPage)...)
	r.holds("Q", numbers(3*commands.MaxPage)...)
	for _, limit := range []int{1, commands.MaxPage, commands.MaxPage + 1} {
		var got []string
		for msg, err := range q.Browse(r.ctx, client.Limit(limit)) {
			r.ok(err)
			got = append(got, label(msg))
		}
		r.same(got, numbers(limit))
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	r := newRig(t, 1)
	connect := func(servers string, opts ...client.ConnectOption) error {
		_, err := client.Connect(r.ctx, servers, opts...)
		return err
	}
	put := func(queue string, msg *mq.Message) error {
		_, err := r.admin.Put(r.ctx, queue, msg)
		return err
	}
	for _, test := range []struct {
		err    error
		reason mq.Reason
		says   string
	}{
		{connect("nowhere"), mq.HostNotAvailable, "host:port"},
		{connect(r.addresses(), client.WithQueueManager("QM9")), mq.QueueManagerNameError, "QM9"},
		{connect(r.addresses(), client.WithLease(time.Millisecond)), mq.OptionsError, "lease"},
		{put("NONE", mq.Text("x")), mq.UnknownObjectName, "NONE is not defined"},
		{put("a b", mq.Text("x")), mq.ObjectNameError, "a b"},
		{put("Q", nil), mq.DescriptorError, "nil"},
		{put("Q", &mq.Message{Priority: mq.PriorityOf(10)}), mq.PriorityError, "priority 10"},
		{put("Q", &mq.Message{Body: make([]byte, 5<<20)}), mq.MessageTooBigForQueueManager, "MAXMSGL"},
		{put("Q", &mq.Message{Body: make([]byte, mq.MaxMessageBytes+1)}), mq.MessageTooBigForQueueManager, "no MAXMSGL allows"},
	} {
		if r.fails(test.err, test.reason); !strings.Contains(test.err.Error(), test.says) {
			t.Errorf("%q does not say %q", test.err, test.says)
		}
	}
	r.ok(put("Q", mq.Text("fine")))
	r.holds("Q", "fine")
}

func TestMQSC(t *testing.T) {
	r := newRig(t, 1)
	const queues = commands.MaxPage + 10
	for i := range queues {
		r.admin.MQSCAsync(r.ctx, fmt.Sprintf("DEFINE QLOCAL(P.%03d)", i))
	}
	display := r.admin.MQSCAsync(r.ctx, "DISPLAY QLOCAL(P.*)")
	r.same([]string{r.mqsc("DEFINE QLOCAL(P.LATER)").Headline}, []string{"AMQ8006I: IBM MQ queue created."})
	result, err := display.Wait(r.ctx)
	if r.ok(err); len(result.Objects) != queues {
		t.Errorf("DISPLAY found %d queues, want %d", len(result.Objects), queues)
	}

	for _, test := range []struct{ command, headline, token string }{
		{"DISPLAY QLOCAL(NONE)", "AMQ8147E", ""},
		{"DEFINE QLOCAL(X) STRMQOS(ALWAYS)", "AMQ8", "ALWAYS"},
		{"DISPLAY NONSENSE(X)", "AMQ8405I", "NONSENSE"},
		{strings.Repeat("x", 2<<20), "AMQ8405I", ""},
	} {
		_, err := r.admin.MQSC(r.ctx, test.command)
		refusal, ok := errors.AsType[*client.CommandError](err)
		if !ok || !strings.HasPrefix(refusal.Headline, test.headline) ||
			!strings.Contains(test.command[refusal.TokenStart:refusal.TokenEnd], test.token) {
			t.Errorf("%.40s: got %#v", test.command, err)
		}
	}
	r.mqsc("DELETE QLOCAL(P.LATER)")
}

func TestLargeBodies(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("ALTER QMGR MAXMSGL(104857600)")
	r.mqsc("ALTER QLOCAL(Q) MAXMSGL(104857600)")
	q := r.open(r.admin, "Q")
	for _, size := range []int{4096, 4097, commands.MaxBodyBytes, commands.MaxBodyBytes + 1, 2 * commands.MaxBodyBytes, 20 << 20} {
		body := randomBytes(size)
		msg := &mq.Message{Body: bytes.Clone(body)}
		put := q.PutAsync(r.ctx, msg)
		clear(msg.Body)
		<-put.Done()
		got, err := q.Get(r.ctx)
		if r.ok(err); !bytes.Equal(got.Body, body) {
			t.Errorf("a body of %d bytes came back different, with %d", size, len(got.Body))
		}
	}
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

func TestStopAtRefusalLeavesNoGap(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("ALTER QLOCAL(Q) MAXMSGL(10)")
	for reason, bad := range map[mq.Reason]*mq.Message{
		mq.MessageTooBigForQueue: mq.Text("refused by the broker"),
		mq.PriorityError:         {Priority: mq.PriorityOf(-1)}, // and this by the client
	} {
		q, err := r.admin.Open(r.ctx, "Q", mq.Output|mq.StopAtRefusal)
		r.ok(err)
		q.PutAsync(r.ctx, mq.Text("before"))
		refused, after := q.PutAsync(r.ctx, bad), q.PutAsync(r.ctx, mq.Text("after"))
		_, err = refused.Wait(r.ctx)
		r.fails(err, reason)
		_, err = after.Wait(r.ctx)
		r.fails(err, mq.BackedOut)
	}
	r.holds("Q", "before", "before")
}

func TestCancelledGetsLoseNothing(t *testing.T) {
	r := newRig(t, 1)
	conn := r.connect(r.addresses())
	q, want := r.open(conn, "Q"), numbers(300)
	r.fill(q, want...)
	random := rand.New(rand.NewPCG(1, 2))
	var got []string
	for limit := time.Microsecond; len(got) < len(want); {
		ctx, cancel := context.WithTimeout(r.ctx, time.Duration(random.Int64N(int64(limit))))
		msg, err := q.Get(ctx, client.WaitForever())
		// The limit settles where about half of the gets are cancelled.
		if cancel(); err == nil {
			got, limit = append(got, label(msg)), limit*9/10
		} else {
			r.fails(err, context.DeadlineExceeded)
			r.ok(r.ctx.Err())
			limit = limit * 10 / 9
		}
	}
	r.same(got, want)
	r.ok(conn.Close())
	r.holds("Q")
}

func TestWaitingGetsBlockNoOtherCall(t *testing.T) {
	r := newRig(t, 1)
	q := r.open(r.admin, "Q")
	const getters = commands.MaxInFlight / 3
	var group sync.WaitGroup
	for range getters {
		group.Go(func() {
			if _, err := q.Get(r.ctx, client.WaitForever()); err != nil {
				t.Error(err)
			}
		})
	}
	r.fill(q, numbers(getters)...)
	group.Wait()
	r.holds("Q")
}

func TestCloseEndsWaitsAndSendsWhatIsQueued(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QLOCAL(EMPTY)")
	conn := r.connect(r.addresses())
	q, empty := r.open(conn, "Q"), r.open(conn, "EMPTY")
	ended := make(chan error)
	go func() {
		_, err := empty.Get(r.ctx, client.WaitForever())
		ended <- err
	}()
	go func() {
		for _, err := range empty.Consume(r.ctx) {
			ended <- err
		}
	}()
	r.ok(conn.Begin().Put(r.ctx, q, mq.Text("uncommitted")))
	want := numbers(2 * commands.MaxInFlight)
	for _, body := range want {
		q.PutAsync(r.ctx, mq.Text(body))
	}
	r.ok(conn.Close())
	r.fails(<-ended, mq.ConnectionError)
	r.fails(<-ended, mq.ConnectionError)
	r.holds("Q", want...)
}
