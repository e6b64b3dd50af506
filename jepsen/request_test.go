package main

import (
	"bytes"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

func TestRequesterGetsItsReplyAcrossALeaderKill(t *testing.T) {
	t.Parallel()
	const rounds = 3
	l := newLab(t)
	requester := l.command("request", "Q", "--wait", testLimit.String())
	var replies bytes.Buffer
	requester.Stdin, requester.Stdout = strings.NewReader(numbers(1, rounds)), &replies
	l.must(requester.Start())

	server := l.connect()
	requests, err := server.Open(l.ctx, "Q", mq.Input)
	l.must(err)
	replyQueues := map[string]bool{}
	for range rounds {
		request, err := requests.Get(l.ctx, client.WaitForever())
		l.must(err)
		replyQueues[request.ReplyToQ] = true
		leader := l.settledLeader()
		l.nodes.Kill(leader)
		l.must(server.Reply(l.ctx, request, mq.Text(string(request.Body))))
		l.must(l.nodes.Restart(leader))
	}
	l.succeeded(requester, requester.Wait())
	if count := l.counted("the replies", replies.String()); count != rounds || len(replyQueues) != 1 {
		t.Fatalf("%d replies came through the queues %v, want %d through one", count, replyQueues, rounds)
	}
	if repeated := l.run("", "get", "Q"); repeated != "" {
		t.Fatalf("requests were sent twice: %q", repeated)
	}
}
