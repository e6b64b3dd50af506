package interop

import (
	"errors"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"raftmq/client"
	"raftmq/mq"
)

// peer is a go-amqp connection with one session. Whatever fails ends the test.
type peer struct {
	t       *testing.T
	conn    *amqp.Conn
	session *amqp.Session
}

func dial(t *testing.T, node int, opts *amqp.ConnOptions) peer {
	t.Helper()
	return dialURL(t, "amqp://"+address(node), opts)
}

func dialURL(t *testing.T, url string, opts *amqp.ConnOptions) peer {
	t.Helper()
	conn, err := amqp.Dial(patient(t), url, opts)
	ok(t, err)
	return newPeer(t, conn)
}

func newPeer(t *testing.T, conn *amqp.Conn) peer {
	t.Helper()
	t.Cleanup(func() { conn.Close() })
	session, err := conn.NewSession(patient(t), nil)
	ok(t, err)
	return peer{t, conn, session}
}

func (p peer) sender(target string) *amqp.Sender {
	p.t.Helper()
	sender, err := p.session.NewSender(patient(p.t), target, nil)
	ok(p.t, err)
	return sender
}

func (p peer) receiver(source string, opts *amqp.ReceiverOptions) *amqp.Receiver {
	p.t.Helper()
	receiver, err := p.session.NewReceiver(patient(p.t), source, opts)
	ok(p.t, err)
	return receiver
}

func (p peer) send(target string, messages ...*amqp.Message) {
	p.t.Helper()
	sender := p.sender(target)
	for _, msg := range messages {
		ok(p.t, sender.Send(patient(p.t), msg, nil))
	}
	ok(p.t, sender.Close(patient(p.t)))
}

func (p peer) close() {
	p.t.Helper()
	ok(p.t, p.conn.Close())
}

func text(body string) *amqp.Message { return &amqp.Message{Value: body} }

// receive leaves the delivery unsettled.
func receive(t *testing.T, from *amqp.Receiver) *amqp.Message {
	t.Helper()
	msg, err := from.Receive(patient(t), nil)
	ok(t, err)
	return msg
}

func take(t *testing.T, from *amqp.Receiver) *amqp.Message {
	t.Helper()
	msg := receive(t, from)
	ok(t, from.AcceptMessage(patient(t), msg))
	return msg
}

// refused checks an error's condition, and what its description mentions.
func refused(t *testing.T, err error, condition amqp.ErrCond, mentions ...string) {
	t.Helper()
	refusal, is := errors.AsType[*amqp.Error](err)
	if !is || refusal.Condition != condition {
		t.Fatalf("got %v, want %s", err, condition)
	}
	for _, words := range mentions {
		if !strings.Contains(refusal.Description, words) {
			t.Fatalf("%q does not mention %q", refusal.Description, words)
		}
	}
}

func TestGoAMQPSendsAndReceives(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	dial(t, 0, nil).send(queue, text("a"), text("b"), text("c"))
	consumer := dial(t, 1, nil)
	input := consumer.receiver(queue, nil)
	for _, want := range []any{"a", "b", "c"} {
		equal(t, "the body", take(t, input).Value, want)
	}
	consumer.close()
	holds(t, queue)
}

func TestGoAMQPBrowses(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	put(t, queue, "a", "b")
	p := dial(t, 1, nil)
	browser := p.receiver(queue, &amqp.ReceiverOptions{SourceDistributionMode: amqp.SourceDistributionModeCopy})
	for _, want := range []any{"a", "b"} {
		equal(t, "the body", take(t, browser).Value, want)
	}
	p.close()
	holds(t, queue, "a", "b")
}

func TestGoAMQPSelects(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	p := dial(t, 2, nil)
	p.send(queue,
		&amqp.Message{Value: "small", ApplicationProperties: map[string]any{"amount": 5}},
		&amqp.Message{Value: "large", ApplicationProperties: map[string]any{"amount": uint32(500)}})
	input := p.receiver(queue, &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{amqp.NewSelectorFilter("amount > 100")}})
	equal(t, "the body", take(t, input).Value, "large")
	p.close()
	holds(t, queue, "small")
}

func TestGoAMQPRequestsAndReplies(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	requester, server := dial(t, 0, nil), dial(t, 1, nil)
	replies := requester.receiver("", &amqp.ReceiverOptions{DynamicAddress: true})
	requester.send(queue, &amqp.Message{Value: "ping", Properties: &amqp.MessageProperties{MessageID: uint64(7), ReplyTo: new(replies.Address())}})

	request := take(t, server.receiver(queue, nil))
	server.send(*request.Properties.ReplyTo, &amqp.Message{Value: "pong", Properties: &amqp.MessageProperties{CorrelationID: request.Properties.MessageID}})

	reply := take(t, replies)
	equal(t, "the reply", []any{reply.Value, reply.Properties.CorrelationID}, []any{"pong", uint64(7)})
}

func TestGoAMQPAnswersTheGoClient(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	var reply *mq.Message
	answered := make(chan error, 1)
	go func() {
		var err error
		reply, err = admin.Request(patient(t), queue, mq.Text("ping"))
		answered <- err
	}()

	server := dial(t, 2, nil)
	request := take(t, server.receiver(queue, nil))
	server.send(*request.Properties.ReplyTo, &amqp.Message{Value: "pong", Properties: &amqp.MessageProperties{CorrelationID: request.Properties.MessageID}})

	ok(t, <-answered)
	equal(t, "the reply", string(reply.Body), "pong")
}

func TestGoAMQPResumesADurableSubscription(t *testing.T) {
	t.Parallel()
	name := newName()
	topic := "topic://" + name + "/news"
	subscribe := func(p peer) *amqp.Receiver {
		return p.receiver(topic, &amqp.ReceiverOptions{
			Name: "audit", SourceDurability: amqp.DurabilityUnsettledState, SourceExpiryPolicy: amqp.ExpiryPolicyNever,
		})
	}
	// go-amqp does not wait for the answer to its close.
	leave := func(p peer) {
		p.close()
		eventually(t, "the subscription is free", func() bool {
			status := mqsc(t, "DISPLAY SBSTATUS('%s:audit') ACTCONN", name).Objects[0]
			return strings.Trim(status.Get("ACTCONN"), "0") == ""
		})
	}
	first := dial(t, 0, &amqp.ConnOptions{ContainerID: name})
	subscribe(first)
	leave(first)

	dial(t, 1, nil).send(topic, text("while away"))

	second := dial(t, 2, &amqp.ConnOptions{ContainerID: name})
	equal(t, "the body", take(t, subscribe(second)).Value, "while away")
	leave(second)

	// The Go client knows it by the same client id and name.
	ok(t, admin.Unsubscribe(patient(t), "audit", client.Namespace(name)))
}

func TestAMQPPutToMustDupWithAFullStreamQueue(t *testing.T) {
	t.Parallel()
	copies := newQueue(t, "MAXDEPTH(1)")
	queue := newQueue(t, "STRMQOS(MUSTDUP) STREAMQ("+copies+")")
	output := dial(t, 1, nil).sender(queue)
	ok(t, output.Send(patient(t), text("fits"), nil))

	refused(t, output.Send(patient(t), text("does not fit"), nil), amqp.ErrCondResourceLimitExceeded, "2053", copies)
	holds(t, queue, "fits")
	holds(t, copies, "fits")

	mqsc(t, "CLEAR QLOCAL(%s)", copies)
	ok(t, output.Send(patient(t), text("the link goes on"), nil))
	holds(t, queue, "fits", "the link goes on")
	holds(t, copies, "the link goes on")
}

func TestAMQPReachesEveryTypeOfQueue(t *testing.T) {
	t.Parallel()
	local, transmission, name := newQueue(t, ""), newQueue(t, "USAGE(XMITQ)"), newName()
	mqsc(t, "DEFINE QALIAS(%s.ALIAS) TARGET(%s)", name, local)
	mqsc(t, "DEFINE QREMOTE(%s.REMOTE) RNAME(FAR) RQMNAME(QM9) XMITQ(%s)", name, transmission)
	mqsc(t, "DEFINE QMODEL(%s.MODEL) DESCR(%[1]s)", name)
	p := dial(t, 0, nil)

	p.send(name+".ALIAS", text("by alias"))
	equal(t, "the body", take(t, p.receiver(name+".ALIAS", nil)).Value, "by alias")

	p.send(name+".REMOTE", text("far away"))
	equal(t, "where it is bound", *stored(t, transmission)[0].Transmission, mq.Transmission{Queue: "FAR", QueueManager: "QM9"})

	input := p.receiver(name+".MODEL", nil)
	put(t, mqsc(t, "DISPLAY QLOCAL(*) WHERE(DESCR EQ %s)", name).Objects[0].Get("QUEUE"), "dynamic")
	equal(t, "the body", take(t, input).Value, "dynamic")
}
