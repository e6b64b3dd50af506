package client_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

func TestDynamicQueues(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QMODEL(KEEP) DEFTYPE(PERMDYN)")
	temporary := r.open(r.admin, "SYSTEM.DEFAULT.MODEL.QUEUE")
	permanent, err := r.admin.Open(r.ctx, "KEEP", everything, client.DynamicName("MINE.*"))
	r.ok(err)
	if temporary.Dynamic() != client.Temporary || permanent.Dynamic() != client.Permanent || r.open(r.admin, "Q").Dynamic() != client.NotDynamic ||
		!strings.HasPrefix(temporary.Name(), "AMQ.") || !strings.HasPrefix(permanent.Name(), "MINE.") {
		t.Fatalf("got %s, of sort %d, and %s, of sort %d", temporary.Name(), temporary.Dynamic(), permanent.Name(), permanent.Dynamic())
	}
	r.fill(permanent, "1")
	r.fails(permanent.Close(r.ctx, client.Delete()), mq.QueueNotEmpty)
	r.same([]string{r.attribute(permanent.Name(), "IPPROCS")}, []string{"1"}) // a refused close leaves it open
	r.ok(permanent.Close(r.ctx, client.DeletePurge()))
	r.ok(temporary.Close(r.ctx))
	for _, q := range []*client.Queue{temporary, permanent} {
		if errorOf(r.admin.MQSC(r.ctx, "DISPLAY QLOCAL("+q.Name()+")")) == nil {
			t.Errorf("%s is still there", q.Name())
		}
	}
}

func (r *rig) await(q *client.Queue) *mq.Message {
	r.Helper()
	msg, err := q.Get(r.ctx, client.WaitForever())
	r.ok(err)
	return msg
}

func TestConcurrentRequestsShareAQueueAndGetTheirOwnReplies(t *testing.T) {
	r := newRig(t, 3)
	conn, requests, bodies := r.connect(r.addresses()), r.open(r.admin, "Q"), numbers(600)
	var requesters sync.WaitGroup
	defer requesters.Wait()
	for _, body := range bodies {
		requesters.Go(func() {
			reply, err := conn.Request(r.ctx, "Q", mq.Text(body))
			if err != nil || string(reply.Body) != "re "+body || reply.Type != mq.Reply {
				t.Errorf("request %s got %+v, %v", body, reply, err)
			}
		})
	}
	var waiting []*mq.Message
	for range bodies {
		waiting = append(waiting, r.await(requests))
	}
	r.restartLeader()
	var replies sync.WaitGroup
	for _, request := range waiting {
		replies.Go(func() {
			err := r.admin.Reply(r.ctx, request, mq.Text("re "+string(request.Body)))
			if err != nil || request.ReplyToQ != waiting[0].ReplyToQ || request.Type != mq.Request {
				t.Errorf("replying to %+v: %v", request, err)
			}
		})
	}
	replies.Wait()
	requesters.Wait()
	r.ok(conn.Close())
}

func TestLateReplies(t *testing.T) {
	r := newRig(t, 1)
	conn, requests := r.connect(r.addresses()), r.open(r.admin, "Q")
	ctx, giveUp := context.WithCancel(r.ctx)
	defer giveUp()
	result, sent := make(chan error, 1), &mq.Message{MsgID: mq.ID{1}}
	go func() { result <- errorOf(conn.Request(ctx, "Q", sent)) }()
	request := r.await(requests)
	r.fails(errorOf(conn.Request(r.ctx, "Q", sent)), mq.DescriptorError)
	r.ok(conn.Flush(r.ctx)) // so the put has been answered
	giveUp()
	r.fails(<-result, mq.CallInterrupted, mq.NoMessageAvailable, context.Canceled)

	r.ok(r.admin.Reply(r.ctx, request, mq.Text("late")))
	r.eventually("the late reply is discarded", func() bool {
		status := r.mqsc("DISPLAY QSTATUS(" + request.ReplyToQ + ") CURDEPTH UNCOM").Objects[0]
		return status.Get("CURDEPTH") == "0" && status.Get("UNCOM") == "NO"
	})

	r.ok(conn.Close())
	r.ok(r.admin.Transact(r.ctx, func(tx *client.Tx) error {
		r.fails(tx.Reply(r.ctx, request, mq.Text("later")), mq.QueueDeleted)
		return tx.Put(r.ctx, requests, mq.Text("still usable"))
	}))
	r.holds("Q", "still usable")
}

func TestRequestRefusals(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QMODEL(KEEP) DEFTYPE(PERMDYN)")
	r.fill(r.open(r.admin, "Q"), "not a reply")
	request := func(queue, model string) error {
		return errorOf(r.admin.Request(r.ctx, queue, mq.Text("x"), client.ReplyModel(model)))
	}
	r.fails(request("Q", "Q"), mq.QueueTypeError)
	r.fails(request("Q", "KEEP"), mq.QueueTypeError)
	if result, err := r.admin.MQSC(r.ctx, "DISPLAY QLOCAL(AMQ.*)"); err == nil && len(result.Objects) > 0 {
		t.Errorf("a queue was left behind: %v", result.Objects)
	}
	r.fails(request("Q", "LATER"), mq.UnknownObjectName)
	r.mqsc("DEFINE QMODEL(LATER)")
	r.mqsc("ALTER QLOCAL(Q) PUT(DISABLED)")
	r.fails(request("Q", "LATER"), mq.PutInhibited)
	r.holds("Q", "not a reply")

	r.fails(r.admin.Reply(r.ctx, mq.Text("datagram"), mq.Text("x")), mq.MissingReplyToQueue)
	r.fails(r.admin.Reply(r.ctx, &mq.Message{ReplyToQ: "Q", ReplyToQMgr: "FAR"}, mq.Text("x")), mq.UnknownRemoteQueueManager)
}

func TestCloseEndsAWaitingRequest(t *testing.T) {
	r := newRig(t, 1)
	conn, result := r.connect(r.addresses()), make(chan error, 1)
	go func() { result <- errorOf(conn.Request(r.ctx, "Q", mq.Text("x"))) }()
	r.await(r.open(r.admin, "Q"))
	r.ok(conn.Close())
	r.fails(<-result, mq.CallInterrupted, mq.ConnectionError)
	if _, err := conn.Request(r.ctx, "Q", mq.Text("x")); !errors.Is(err, mq.ConnectionError) || errors.Is(err, mq.CallInterrupted) {
		t.Errorf("on a closed connection, got %v", err)
	}
}
