package main

import (
	"context"
	"fmt"

	"github.com/Azure/go-amqp"

	"raftmq/internal/bench"
)

func findRaftmqAMQP(ctx context.Context, o options, scratch string) (installation, error) {
	native, err := findRaftmq(ctx, o, scratch)
	return installation{native.version + ", with " + clientVersion("github.com/Azure/go-amqp"), func(ctx context.Context, dir string) (cluster, error) {
		nodes, err := native.start(ctx, dir)
		if err != nil {
			return nil, err
		}
		return amqpCluster{nodes.(raftmqCluster)}, nil
	}}, err
}

type amqpCluster struct{ raftmqCluster }

func (c amqpCluster) newQueue(ctx context.Context, name string) (bench.Queue, error) {
	queue, err := c.raftmqCluster.newQueue(ctx, name)
	return &amqpQueue{Queue: queue, addresses: c.Addresses(), name: name}, err
}

// amqpQueue is raftmq's queue with its producers and consumers on AMQP 1.0.
type amqpQueue struct {
	bench.Queue
	addresses []string
	name      string
	conns     []*amqp.Conn
}

func (q *amqpQueue) dial(ctx context.Context, node int) (*amqp.Session, error) {
	conn, err := amqp.Dial(ctx, "amqp://"+q.addresses[node], nil)
	if err != nil {
		return nil, err
	}
	q.conns = append(q.conns, conn)
	return conn.NewSession(ctx, nil)
}

func (q *amqpQueue) Disconnect() {
	for _, conn := range q.conns {
		_ = conn.Close() // it may have broken already
	}
	q.conns = nil
}

func (q *amqpQueue) Producer(ctx context.Context, node int) (bench.Producer, error) {
	session, err := q.dial(ctx, node)
	if err != nil {
		return nil, err
	}
	sender, err := session.NewSender(ctx, q.name, nil)
	return amqpProducer{sender}, err
}

// FailoverProducer has nothing to add: its node rides out the loss of another.
func (q *amqpQueue) FailoverProducer(ctx context.Context, node int) (bench.Producer, error) {
	return q.Producer(ctx, node)
}

func (q *amqpQueue) Consumer(ctx context.Context, node int) (bench.Consumer, error) {
	session, err := q.dial(ctx, node)
	return amqpConsumer{session, q.name}, err
}

type amqpProducer struct{ sender *amqp.Sender }

func (p amqpProducer) Put(ctx context.Context, body []byte) bench.Pending {
	receipt, err := p.sender.SendWithReceipt(ctx, &amqp.Message{Header: &amqp.MessageHeader{Durable: true}, Data: [][]byte{body}}, nil)
	if err != nil {
		return finished{err}
	}
	return &amqpPut{receipt}
}

type amqpPut struct{ receipt amqp.SendReceipt }

func (p *amqpPut) Wait(ctx context.Context) error {
	state, err := p.receipt.Wait(ctx)
	if _, accepted := state.(*amqp.StateAccepted); err == nil && !accepted {
		return fmt.Errorf("a put was not accepted: %v", state)
	}
	return err
}

type amqpConsumer struct {
	session *amqp.Session
	queue   string
}

func (c amqpConsumer) Consume(ctx context.Context, accept func(body []byte) bool) error {
	receiver, err := c.session.NewReceiver(ctx, c.queue, &amqp.ReceiverOptions{Credit: bench.Prefetch})
	for err == nil && ctx.Err() == nil {
		var msg *amqp.Message
		if msg, err = receiver.Receive(ctx, nil); err != nil || !accept(msg.GetData()) {
			break
		}
		err = receiver.AcceptMessage(ctx, msg)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
