package client_test

import (
	"fmt"
	"net"
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

func TestCreateAndDeleteQueueManagers(t *testing.T) {
	r := newRig(t, 1)
	r.ok(r.admin.CreateQueueManager(r.ctx, "QM2"))
	r.fails(r.admin.CreateQueueManager(r.ctx, "QM2"), mq.AlreadyDefined)
	r.fails(r.admin.CreateQueueManager(r.ctx, "QM 3"), mq.ObjectNameError)
	second := r.connect(r.addresses(), client.WithQueueManager("QM2"))
	r.fails(errorOf(second.Put(r.ctx, "Q", mq.Text("x"))), mq.UnknownObjectName) // Q is QM1's

	r.fails(second.DeleteQueueManager(r.ctx, "QM2", client.Force()), mq.ObjectOpen)
	r.fails(r.admin.DeleteQueueManager(r.ctx, "QM2"), mq.ObjectOpen)
	r.ok(r.admin.DeleteQueueManager(r.ctx, "QM2", client.Force()))
	r.fails(errorOf(second.MQSC(r.ctx, "DISPLAY QMGR")), mq.ConnectionBroken)
	r.fails(r.admin.DeleteQueueManager(r.ctx, "QM2"), mq.QueueManagerNameError)
}

func TestTargetQueueManager(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QLOCAL(FAR) USAGE(XMITQ)")
	far := client.TargetQueueManager("FAR")
	queue, err := r.admin.Open(r.ctx, "OPENED", mq.Output, far)
	r.ok(err)
	r.fill(queue, "1")
	r.ok(errorOf(r.admin.Put(r.ctx, "PUT", mq.Text("2"), far)))
	r.ok(r.admin.Transact(r.ctx, func(tx *client.Tx) error { return tx.PutTo(r.ctx, "PUT.TO", mq.Text("3"), far) }))
	r.ok(r.admin.Reply(r.ctx, &mq.Message{ReplyToQ: "REPLY", ReplyToQMgr: "FAR"}, mq.Text("4")))
	var bound []string
	for msg, err := range r.open(r.admin, "FAR").Browse(r.ctx) {
		r.ok(err)
		bound = append(bound, msg.Transmission.Queue+"@"+msg.Transmission.QueueManager)
	}
	r.same(bound, []string{"OPENED@FAR", "PUT@FAR", "PUT.TO@FAR", "REPLY@FAR"})

	r.ok(errorOf(r.admin.Put(r.ctx, "Q", mq.Text("home"), client.TargetQueueManager("QM1"))))
	r.fails(errorOf(r.admin.Put(r.ctx, "Q", mq.Text("x"), client.TargetQueueManager("NOWHERE"))), mq.UnknownRemoteQueueManager)
	r.fails(errorOf(r.open(r.admin, "Q").Put(r.ctx, mq.Text("x"), far)), mq.OptionsError)
	r.fails(errorOf(r.admin.Publish(r.ctx, "news", mq.Text("x"), far)), mq.OptionsError)
	r.fails(errorOf(r.admin.OpenTopic(r.ctx, "news", mq.Output, far)), mq.OptionsError)
	r.fails(r.admin.Reply(r.ctx, &mq.Message{ReplyToQ: "Q"}, mq.Text("x"), far), mq.OptionsError)
	r.holds("Q", "home")
}

func TestRequestAndReplyAcrossQueueManagers(t *testing.T) {
	r := newRig(t, 1)
	r.ok(r.admin.CreateQueueManager(r.ctx, "QM2"))
	host, port, err := net.SplitHostPort(r.addresses())
	r.ok(err)
	for from, to := range map[string]string{"QM1": "QM2", "QM2": "QM1"} {
		r.mqsc(fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(RCVR) CMDSCOPE(%[1]s)", to))
		r.mqsc(fmt.Sprintf("DEFINE QLOCAL(%s) USAGE(XMITQ) CMDSCOPE(%s)", to, from))
		r.mqsc(fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(SDR) XMITQ(%[1]s) CONNAME('%s(%s)') CMDSCOPE(%s)", to, host, port, from))
		r.mqsc(fmt.Sprintf("START CHANNEL(TO.%s) CMDSCOPE(%s)", to, from))
	}
	requester, replies := r.connect(r.addresses(), client.WithQueueManager("QM2")), make(chan string, 1)
	go func() {
		if reply, err := requester.Request(r.ctx, "Q", mq.Text("ping"), client.TargetQueueManager("QM1")); err != nil {
			replies <- err.Error()
		} else {
			replies <- string(reply.Body)
		}
	}()
	request := r.await(r.open(r.admin, "Q"))
	r.ok(r.admin.Reply(r.ctx, request, mq.Text("pong")))
	r.same([]string{request.ReplyToQMgr, <-replies}, []string{"QM2", "pong"})
}
