package channel_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const status = "CHSTATUS(TO.B)"

func TestChannelWithinOneCluster(t *testing.T) {
	t.Parallel()
	a := start(t, "A", "B")
	b := a.sibling("B")
	b.mqsc("DEFINE QLOCAL(Q) MAXDEPTH(100000)\nDEFINE CHANNEL(TO.B) CHLTYPE(RCVR) BATCHSZ(7)")
	a.sendTo("B", b.conname())
	a.mqsc("START CHANNEL(TO.B)")
	a.put("Q.B", 1, 10_000)
	if first := b.expect("Q", 1, 10_000)[0]; first.ReplyToQMgr != "A" || first.Transmission != nil {
		t.Errorf("the first message is %+v", first)
	}
	a.await(status, "STATUS(RUNNING)", "RQMNAME(B)", "MSGS(10000)", "XQMSGSA(0)", "INDOUBT(NO)")
}

func TestStopLeavesNothingInFlight(t *testing.T) {
	a, b := pair(t)
	const total = 20_000
	a.put("Q.B", 1, total)
	for taken := 0; taken < 3; taken++ {
		a.mqsc("START CHANNEL(TO.B)")
		b.expect("Q", taken+1, taken+1)
		a.mqsc("STOP CHANNEL(TO.B)")
		a.await(status, "STATUS(STOPPED)", "INDOUBT(NO)")
	}
	a.put("Q.B", total+1, total+1)
	a.mqsc("START CHANNEL(TO.B)\nSTOP CHANNEL(TO.B)\nSTART CHANNEL(TO.B)")
	b.expect("Q", 4, total+1)
	a.await(status, "STATUS(RUNNING)", "XQMSGSA(0)")
	b.await("QLOCAL(Q)", "CURDEPTH(0)")
}

func (q *qmgr) applied() (index uint64) {
	q.must((wire.Dialer{}).Call(q.ctx, q.node.Address(), wire.CallStatus, nil, func(item json.RawMessage) error {
		var status cluster.Status
		err := json.Unmarshal(item, &status)
		index = status.Members[0].Applied
		return err
	}))
	return index
}

// The stretch is longer than the silence after which a link is dropped.
func TestIdleChannelWritesNothing(t *testing.T) {
	a, b := pair(t)
	a.mqsc("START CHANNEL(TO.B)")
	a.put("Q.B", 1, 3)
	a.await(status, "STATUS(RUNNING)", "MSGS(3)")
	a.must(errors.Join(a.conn.Close(), b.conn.Close()))
	before := a.applied() + b.applied()
	time.Sleep(3 * time.Second)
	if written := a.applied() + b.applied() - before; written != 0 {
		t.Errorf("%d entries were written", written)
	}
}

func (q *qmgr) pingFails(want mq.Reason, says string) {
	q.Helper()
	if _, err := q.conn.MQSC(q.ctx, "PING CHANNEL(TO.B)"); !errors.Is(err, want) || !strings.Contains(err.Error(), says) {
		q.Fatalf("PING: got %v, want %v with %q", err, want, says)
	}
}

func TestPingAndRetryNameTheCause(t *testing.T) {
	a, b := pair(t)
	a.mqsc("PING CHANNEL(TO.B)")
	b.mqsc("DELETE CHANNEL(TO.B)")
	a.pingFails(mq.UnknownChannelName, "TO.B")
	a.mqsc("START CHANNEL(TO.B)")
	a.put("Q.B", 1, 2)
	a.await(status, "STATUS(RETRYING)", reason(mq.UnknownChannelName))
	b.mqsc("DEFINE CHANNEL(TO.B) CHLTYPE(RCVR)")
	b.expect("Q", 1, 2)
	a.await(status, "XQMSGSA(0)")

	b.stop()
	a.await(status, "STATUS(RETRYING)", reason(mq.HostNotAvailable), b.node.Address())
	a.put("Q.B", 3, 4)
	a.await(status, "XQMSGSA(2)", "INDOUBT(NO)")
	a.mqsc("STOP CHANNEL(TO.B)")
	a.pingFails(mq.HostNotAvailable, b.node.Address())
	a.mqsc("ALTER CHANNEL(TO.B) CHLTYPE(SDR) SHORTRTY(1) SHORTTMR(1) LONGRTY(0)\nSTART CHANNEL(TO.B)")
	a.await(status, "STATUS(STOPPED)", reason(mq.HostNotAvailable), "retries are used up")
}

func TestNoChannelsDialsNothing(t *testing.T) {
	a, b := pair(t)
	a.mqsc("START CHANNEL(TO.B)")
	a.await(status, "STATUS(RUNNING)")
	a.stop()

	config := a.config
	config.NoChannels = true
	a = startWith(t, config)
	a.put("Q.B", 1, 2)
	a.await(status, "STATUS(RETRYING)", "--no-channels", "XQMSGSA(2)")
	a.pingFails(mq.ChannelNotAvailable, "--no-channels")
	b.await("QLOCAL(Q)", "CURDEPTH(0)")
	a.stop()

	config.NoChannels = false
	startWith(t, config)
	b.expect("Q", 1, 2)
}

func TestFullTargetIsRetried(t *testing.T) {
	a, b := pair(t)
	b.mqsc("ALTER QLOCAL(Q) MAXDEPTH(70)\nALTER CHANNEL(TO.B) CHLTYPE(RCVR) MRRTY(999999) MRTMR(5)")
	a.put("Q.B", 1, 1000)
	a.mqsc("START CHANNEL(TO.B)")
	a.await(status, "STATUS(PAUSED)", reason(mq.QueueFull), "XQMSGSA(930)")
	b.expect("Q", 1, 1000)
	a.await(status, "STATUS(RUNNING)", reason(0), "XQMSGSA(0)")
}

func TestUndeliverableMessages(t *testing.T) {
	a, b := pair(t)
	b.mqsc(`ALTER QLOCAL(Q) MAXDEPTH(3)
		ALTER QMGR DEADQ(' ')
		ALTER CHANNEL(TO.B) CHLTYPE(RCVR) MRRTY(2) MRTMR(5)`)
	a.put("Q.B", 1, 8)
	a.mqsc("START CHANNEL(TO.B)")
	a.await(status, "STATUS(STOPPED)", reason(mq.QueueFull), "XQMSGSA(5)", "INDOUBT(NO)")

	b.mqsc("DEFINE QLOCAL(DEAD)\nALTER QMGR DEADQ(DEAD)")
	a.mqsc("START CHANNEL(TO.B)")
	for _, dead := range b.expect("DEAD", 4, 8) {
		if h := dead.DeadLetter; h == nil || h.Reason != mq.QueueFull || h.Queue != "Q" || dead.BackoutCount != 0 {
			t.Errorf("a dead letter has the header %+v, and %d backouts", h, dead.BackoutCount)
		}
	}
	b.expect("Q", 1, 3)
}

func TestInhibitedTransmissionQueue(t *testing.T) {
	a, b := pair(t)
	a.mqsc("START CHANNEL(TO.B)")
	a.await(status, "STATUS(RUNNING)")
	a.mqsc("ALTER QLOCAL(B) GET(DISABLED)")
	a.put("Q.B", 1, 2)
	a.await(status, "STATUS(RETRYING)", reason(mq.GetInhibited), "XQMSGSA(2)")
	a.mqsc("ALTER QLOCAL(B) GET(ENABLED)")
	b.expect("Q", 1, 2)
}

func TestRebuiltEndNeedsReset(t *testing.T) {
	for _, rebuilt := range []string{"sender", "receiver"} {
		t.Run(rebuilt, func(t *testing.T) {
			a, b := pair(t)
			a.mqsc("START CHANNEL(TO.B)")
			a.put("Q.B", 1, 5)
			b.expect("Q", 1, 5)
			a.await(status, "XQMSGSA(0)")
			if rebuilt == "sender" {
				a.stop()
				a = startSender(t, b.conname())
			} else {
				a.mqsc("STOP CHANNEL(TO.B)")
				a.await(status, "STATUS(STOPPED)")
				b = startReceiver(t)
				a.mqsc("ALTER CHANNEL(TO.B) CHLTYPE(SDR) " + b.conname())
			}
			a.mqsc("START CHANNEL(TO.B)")
			a.put("Q.B", 6, 8)
			a.await(status, "STATUS(STOPPED)", reason(mq.SequenceError), "RESET", "XQMSGSA(3)")
			a.mqsc("RESET CHANNEL(TO.B)\nSTART CHANNEL(TO.B)")
			b.expect("Q", 6, 8)
		})
	}
}

func TestRoutingLoopEndsInADeadLetter(t *testing.T) {
	a, b := pair(t)
	b.sendTo("A", a.conname())
	b.mqsc("ALTER QMGR DEFXMITQ(A)\nSTART CHANNEL(TO.A)")
	a.mqsc(`DEFINE CHANNEL(TO.A) CHLTYPE(RCVR)
		DEFINE QLOCAL(DEAD)
		ALTER QMGR DEFXMITQ(B) DEADQ(DEAD)
		DEFINE QREMOTE(LOST) RNAME(Q) RQMNAME(NOWHERE)
		START CHANNEL(TO.B)`)
	a.put("LOST", 1, 1)
	if h := a.expect("DEAD", 1, 1)[0].DeadLetter; h == nil || h.Reason != mq.TooManyHops || h.QueueManager != "NOWHERE" {
		t.Errorf("the header is %+v", h)
	}
	a.await(status, fmt.Sprintf("MSGS(%d)", commands.MaxHops/2), "XQMSGSA(0)")
}

// Together they are more than a mover has in flight.
func TestLargeMessages(t *testing.T) {
	a, b := pair(t)
	const roomy = " MAXMSGL(104857600)"
	b.mqsc("ALTER QMGR" + roomy + "\nALTER QLOCAL(Q)" + roomy + "\nALTER CHANNEL(TO.B) CHLTYPE(RCVR)" + roomy)
	a.mqsc("ALTER QMGR" + roomy + "\nALTER QLOCAL(B)" + roomy + "\nALTER CHANNEL(TO.B) CHLTYPE(SDR)" + roomy)
	random := make([]byte, 33<<20)
	rand.Read(random)
	bodies := [][]byte{random, nil, random[:512<<10], random[:512<<10+1]}
	for _, body := range bodies {
		_, err := a.conn.Put(a.ctx, "Q.B", &mq.Message{Body: body})
		a.must(err)
	}
	a.mqsc("START CHANNEL(TO.B)")
	for i, message := range b.take("Q", len(bodies)) {
		if !bytes.Equal(message.Body, bodies[i]) {
			t.Errorf("message %d has %d bytes, which are not the %d that were put", i, len(message.Body), len(bodies[i]))
		}
	}
}

// The messages wait in the mover, behind one that is refused.
func TestExpiryRunsOnTheWay(t *testing.T) {
	a, b := pair(t)
	const brief, long = 300 * time.Millisecond, time.Hour
	b.mqsc("ALTER QLOCAL(Q) PUT(DISABLED)\nALTER CHANNEL(TO.B) CHLTYPE(RCVR) MRRTY(999999) MRTMR(10)")
	a.mqsc("START CHANNEL(TO.B)")
	for _, expiry := range []time.Duration{0, brief, long} {
		_, err := a.conn.Put(a.ctx, "Q.B", &mq.Message{Body: []byte(expiry.String()), Expiry: expiry})
		a.must(err)
	}
	a.await(status, "STATUS(PAUSED)", reason(mq.PutInhibited))
	time.Sleep(2 * brief)
	b.mqsc("ALTER QLOCAL(Q) PUT(ENABLED)")
	a.await(status, "XQMSGSA(0)")
	b.await("QLOCAL(Q)", "CURDEPTH(2)")
	got := b.take("Q", 2)
	if got[0].Expiry != 0 || string(got[1].Body) != long.String() || got[1].Expiry > long-brief || got[1].Expiry < long-30*time.Second {
		t.Errorf("%s arrived with %v left, and %s with %v", got[0].Body, got[0].Expiry, got[1].Body, got[1].Expiry)
	}
}

// slowWay leads to an address, and carries requests at 128 KiB a second at most.
func slowWay(q *qmgr, target string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	q.must(err)
	q.Cleanup(func() { listener.Close() })
	go func() {
		// One socket only, so a mover that drops it gets nowhere.
		near, err := listener.Accept()
		if listener.Close(); err != nil {
			return
		}
		defer near.Close()
		far, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer far.Close()
		go func() { _, _ = io.Copy(near, far) }()
		for buffer := make([]byte, 4<<10); ; time.Sleep(time.Second / 32) {
			n, err := near.Read(buffer)
			if err == nil {
				_, err = far.Write(buffer[:n])
			}
			if err != nil {
				return
			}
		}
	}()
	return listener.Addr().String()
}

func TestSlowLinkIsKept(t *testing.T) {
	t.Parallel()
	b := startReceiver(t)
	a := startSender(t, conname(slowWay(b, b.node.Address())))
	_, err := a.conn.Put(a.ctx, "Q.B", &mq.Message{Body: make([]byte, 400<<10)})
	a.must(err)
	a.mqsc("START CHANNEL(TO.B)")
	a.await(status, "STATUS(RUNNING)", "MSGS(1)")
}

func TestStopWaitsForAsLongAsASlowReceiverAnswers(t *testing.T) {
	t.Parallel()
	b := startReceiver(t)
	a := startSender(t, conname(slowWay(b, b.node.Address()))+" BATCHSZ(1)")
	for range 128 { // twice what the link carries in finishWait
		_, err := a.conn.Put(a.ctx, "Q.B", &mq.Message{Body: make([]byte, 4<<10)})
		a.must(err)
	}
	a.mqsc("START CHANNEL(TO.B)")
	b.take("Q", 1)
	a.mqsc("STOP CHANNEL(TO.B)")
	a.await(status, "STATUS(STOPPED)", "INDOUBT(NO)")
}

func TestClusterTopic(t *testing.T) {
	t.Parallel()
	a, b, c := start(t, "A"), start(t, "B"), start(t, "C")
	a.mqsc("ALTER QMGR REPOS(NEWS)\nDEFINE CHANNEL(TO.A) CHLTYPE(CLUSRCVR) CLUSTER(NEWS) " + a.conname())
	for name, q := range map[string]*qmgr{"B": b, "C": c} {
		q.mqsc("DEFINE CHANNEL(TO." + name + ") CHLTYPE(CLUSRCVR) CLUSTER(NEWS) " + q.conname())
		q.mqsc("DEFINE CHANNEL(TO.A) CHLTYPE(CLUSSDR) CLUSTER(NEWS) " + a.conname())
	}
	b.await("CLUSQMGR(*)", "CLUSQMGR(A)", "CLUSQMGR(C)")

	// These come after the channels have started, so only gossip can tell of them.
	subscription, err := c.conn.Subscribe(c.ctx, "sport/#")
	c.must(err)
	c.mqsc("DEFINE TOPIC(SPORT) TOPICSTR('sport') CLUSTER(NEWS)\nDEFINE QLOCAL(MARK) CLUSTER(NEWS)")
	b.await("QCLUSTER(MARK)", "CLUSQMGR(C)")
	for _, text := range []string{"first", "second"} {
		_, err = b.conn.Publish(b.ctx, "sport/tennis", mq.Text(text))
		b.must(err)
		got, err := subscription.Get(c.ctx, client.WaitForever())
		if c.must(err); string(got.Body) != text || got.Topic != "sport/tennis" {
			t.Fatalf("got %q on %q, want %q", got.Body, got.Topic, text)
		}
	}
}
