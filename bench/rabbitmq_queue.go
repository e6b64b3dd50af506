package main

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"raftmq/internal/bench"
)

const rabbitCloseTimeout = time.Second

var errNacked = errors.New("RabbitMQ did not confirm a put")

// rabbitQueue is a quorum queue, reached through the default exchange.
type rabbitQueue struct {
	cluster rabbitCluster
	name    string
	closers []func()
}

// dial's connection also ends with ctx, since few of the client's calls heed one.
func (q *rabbitQueue) dial(ctx context.Context, node int) (*amqp.Channel, error) {
	conn, err := amqp.Dial("amqp://" + q.cluster.clientAddress(node))
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = conn.CloseDeadline(time.Now().Add(rabbitCloseTimeout)) } // it may have broken already
	unwatch := context.AfterFunc(ctx, hangUp)
	q.closers = append(q.closers, func() {
		unwatch()
		hangUp()
	})
	return conn.Channel()
}

func (q *rabbitQueue) Disconnect() {
	for _, closer := range q.closers {
		closer()
	}
	q.closers = nil
}

// ask makes a request on a connection of its own.
func (q *rabbitQueue) ask(ctx context.Context, request func(*amqp.Channel) error) error {
	asker := rabbitQueue{cluster: q.cluster}
	defer asker.Disconnect()
	channel, err := asker.dial(ctx, 0)
	if err != nil {
		return err
	}
	return request(channel)
}

// The client takes these as bare arguments.
const (
	durable      = true
	autoDelete   = false
	exclusive    = false
	noWait       = false
	noLocal      = false
	autoAck      = false
	mandatory    = false
	immediate    = false
	onlyIfUnused = false
	onlyIfEmpty  = false
	ackEarlier   = false
	wholeChannel = false
)

func (q *rabbitQueue) declare(ctx context.Context) error {
	return q.ask(ctx, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(q.name, durable, autoDelete, exclusive, noWait,
			amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum, "x-quorum-initial-group-size": nodeCount})
		return err
	})
}

func (q *rabbitQueue) Settle(ctx context.Context) (leader int, err error) {
	if err := q.cluster.awaitNodes(ctx); err != nil {
		return 0, err
	}
	err = q.cluster.retry(ctx, func() (err error) {
		leader, err = q.cluster.settledLeader(ctx, q.name)
		return err
	})
	return leader, err
}

func (q *rabbitQueue) Depth(ctx context.Context) (depth int, err error) {
	err = q.ask(ctx, func(channel *amqp.Channel) error {
		state, err := channel.QueueDeclarePassive(q.name, durable, autoDelete, exclusive, noWait, nil)
		depth = state.Messages
		return err
	})
	return depth, err
}

func (q *rabbitQueue) Delete(ctx context.Context) error {
	return q.ask(ctx, func(channel *amqp.Channel) error {
		_, err := channel.QueueDelete(q.name, onlyIfUnused, onlyIfEmpty, noWait)
		return err
	})
}

func (q *rabbitQueue) Producer(ctx context.Context, node int) (bench.Producer, error) {
	channel, err := q.dial(ctx, node)
	if err != nil {
		return nil, err
	}
	return rabbitClient{channel, q.name}, channel.Confirm(noWait)
}

func (q *rabbitQueue) FailoverProducer(ctx context.Context, node int) (bench.Producer, error) {
	producer, err := q.Producer(ctx, node)
	return rabbitResender{producer}, err
}

func (q *rabbitQueue) Consumer(ctx context.Context, node int) (bench.Consumer, error) {
	channel, err := q.dial(ctx, node)
	if err != nil {
		return nil, err
	}
	return rabbitClient{channel, q.name}, channel.Qos(bench.Prefetch, 0, wholeChannel)
}

type rabbitClient struct {
	channel *amqp.Channel
	queue   string
}

func (c rabbitClient) Put(_ context.Context, body []byte) bench.Pending {
	confirmation, err := c.channel.PublishWithDeferredConfirm("", c.queue, mandatory, immediate,
		amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
	if err != nil {
		return finished{err}
	}
	return rabbitPut{confirmation}
}

type rabbitPut struct{ confirmation *amqp.DeferredConfirmation }

func (p rabbitPut) Wait(ctx context.Context) error {
	confirmed, err := p.confirmation.WaitContext(ctx)
	if err == nil && !confirmed {
		return errNacked
	}
	return err
}

// rabbitResender sends a message again only if it is refused. It has no timeout,
// which would make repeats: the node itself resends to a new leader.
type rabbitResender struct{ producer bench.Producer }

func (r rabbitResender) Put(ctx context.Context, body []byte) bench.Pending {
	for {
		if err := r.producer.Put(ctx, body).Wait(ctx); !errors.Is(err, errNacked) || ctx.Err() != nil {
			return finished{err}
		}
	}
}

func (c rabbitClient) Consume(ctx context.Context, accept func(body []byte) bool) error {
	deliveries, err := c.channel.Consume(c.queue, "", autoAck, exclusive, noLocal, noWait, nil)
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case delivery, open := <-deliveries:
			if !open {
				return errors.New("RabbitMQ ended a consumer")
			}
			if !accept(delivery.Body) {
				return nil
			}
			if err := delivery.Ack(ackEarlier); err != nil {
				return err
			}
		}
	}
}
