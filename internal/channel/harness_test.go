package channel_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/internal/server"
	"raftmq/mq"
)

// patience ends a test that hangs.
const patience = 3 * time.Minute

// qmgr is a connection to a queue manager of a cluster of one node.
type qmgr struct {
	*testing.T
	ctx    context.Context
	config server.Config
	login  []client.ConnectOption
	node   *server.Server
	conn   *client.Conn
}

func start(t *testing.T, names ...string) *qmgr {
	return startWith(t, server.Config{DataDir: t.TempDir(), QueueManagers: names})
}

func startWith(t *testing.T, config server.Config, login ...client.ConnectOption) *qmgr {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	// A reserved port, since channels go on dialling a node that has stopped.
	ports, guard, err := localcluster.ReservePorts()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { guard.Close() })
	config.Name, config.Listen = "n1", fmt.Sprint("127.0.0.1:", ports[0])
	q := &qmgr{T: t, ctx: ctx, config: config, login: login}
	q.node, err = server.Start(config)
	q.must(err)
	t.Cleanup(func() { q.must(q.node.Stop()) })
	return q.sibling(config.QueueManagers[0])
}

// sibling connects to a queue manager of the same cluster.
func (q *qmgr) sibling(name string) *qmgr {
	other := *q
	var err error
	other.conn, err = client.Connect(q.ctx, q.node.Address(), append(q.login, client.WithQueueManager(name))...)
	q.must(err)
	q.Cleanup(func() { other.conn.Close() })
	return &other
}

func (q *qmgr) stop() { q.must(errors.Join(q.conn.Close(), q.node.Stop())) }

func (q *qmgr) must(err error) {
	q.Helper()
	if err != nil {
		q.Fatal(err)
	}
}

func conname(address string) string {
	return "CONNAME('" + localcluster.ConnectionName([]string{address}) + "')"
}

func (q *qmgr) conname() string { return conname(q.node.Address()) }

// mqsc runs a command for each line.
func (q *qmgr) mqsc(script string) {
	q.Helper()
	for line := range strings.Lines(script) {
		if _, err := q.conn.MQSC(q.ctx, strings.TrimSpace(line)); err != nil {
			q.Fatalf("%s: %v", strings.TrimSpace(line), err)
		}
	}
}

// sendTo defines the way to another queue manager's Q, with a channel TO.<name>
// that is not started.
func (q *qmgr) sendTo(name, conname string) {
	q.Helper()
	q.mqsc(fmt.Sprintf(`DEFINE QLOCAL(%[1]s) USAGE(XMITQ) MAXDEPTH(100000)
		DEFINE QREMOTE(Q.%[1]s) RNAME(Q) RQMNAME(%[1]s)
		DEFINE CHANNEL(TO.%[1]s) CHLTYPE(SDR) XMITQ(%[1]s) %s`, name, conname))
}

func startSender(t *testing.T, conname string) *qmgr {
	a := start(t, "A")
	a.sendTo("B", conname)
	return a
}

func startReceiver(t *testing.T) *qmgr {
	b := start(t, "B")
	b.mqsc(`DEFINE QLOCAL(Q) MAXDEPTH(100000)
		DEFINE CHANNEL(TO.B) CHLTYPE(RCVR)`)
	return b
}

// pair makes two clusters, in which A's Q.B leads to B's Q.
func pair(t *testing.T) (a, b *qmgr) {
	t.Parallel()
	b = startReceiver(t)
	return startSender(t, b.conname()), b
}

// await waits until a DISPLAY shows all that is wanted, such as "STATUS(RUNNING)".
func (q *qmgr) await(display string, wants ...string) {
	q.Helper()
	var shown string
	for ; q.ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		result, err := q.conn.MQSC(q.ctx, "DISPLAY "+display+" ALL")
		if err != nil {
			if q.ctx.Err() == nil {
				shown = err.Error()
			}
			continue
		}
		shown = ""
		for _, object := range result.Objects {
			for _, a := range object.Attributes {
				shown += a.Keyword + "(" + a.Value + ") "
			}
		}
		found := 0
		for _, want := range wants {
			if strings.Contains(shown, want) {
				found++
			}
		}
		if found == len(wants) {
			return
		}
	}
	q.Fatalf("%s never showed %q, but %s", display, wants, shown)
}

func reason(r mq.Reason) string { return fmt.Sprintf("REASON(%d)", r) }

// put puts the messages numbered from first to last.
func (q *qmgr) put(name string, first, last int) {
	q.Helper()
	queue, err := q.conn.Open(q.ctx, name, mq.Output|mq.StopAtRefusal)
	q.must(err)
	var pending *client.PendingPut
	for n := first; n <= last; n++ {
		pending = queue.PutAsync(q.ctx, mq.Text(strconv.Itoa(n)))
	}
	_, err = pending.Wait(q.ctx)
	q.must(errors.Join(err, queue.Close(q.ctx)))
}

func (q *qmgr) take(name string, count int) (messages []mq.Message) {
	q.Helper()
	queue, err := q.conn.Open(q.ctx, name, mq.Input)
	q.must(err)
	for delivery, err := range queue.Consume(q.ctx, client.Limit(count)) {
		q.must(err)
		messages = append(messages, *delivery.Message)
		delivery.Ack()
	}
	q.must(queue.Close(q.ctx))
	return messages
}

// expect takes the messages numbered from first to last.
func (q *qmgr) expect(name string, first, last int) []mq.Message {
	q.Helper()
	messages := q.take(name, last-first+1)
	for i, message := range messages {
		if string(message.Body) != strconv.Itoa(first+i) {
			q.Fatalf("%s held %q in place of %d", name, message.Body, first+i)
		}
	}
	return messages
}
