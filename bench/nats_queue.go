package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"raftmq/internal/bench"
)

const (
	// natsDurable is the one JetStream consumer, which all the clients share.
	natsDurable = "workers"
	// NATS drops a request that no leader hears. So one is given up soon and made
	// again, since waiting out the client's 5 s would count as NATS's own pause.
	natsAskTimeout     = 500 * time.Millisecond
	natsPublishTimeout = 100 * time.Millisecond
	natsResendDelay    = 5 * time.Millisecond
)

// natsQueue is a work-queue stream on file, whose subject is its name.
type natsQueue struct {
	servers *servers
	name    string
	conns   []*nats.Conn
}

func (q *natsQueue) dial(node int) (jetstream.JetStream, error) {
	// A client that moved to another node would no longer be where the workload put it.
	conn, err := nats.Connect(q.servers.clientAddress(node), nats.NoReconnect())
	if err != nil {
		return nil, err
	}
	q.conns = append(q.conns, conn)
	return jetstream.New(conn)
}

func (q *natsQueue) Disconnect() {
	for _, conn := range q.conns {
		conn.Close()
	}
	q.conns = nil
}

// ask makes requests of JetStream on a connection of their own.
func (q *natsQueue) ask(ctx context.Context, node int, requests func(context.Context, jetstream.JetStream) error) error {
	asker := natsQueue{servers: q.servers}
	defer asker.Disconnect()
	js, err := asker.dial(node)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, natsAskTimeout)
	defer cancel()
	return requests(ctx, js)
}

func (q *natsQueue) create(ctx context.Context) error {
	return q.ask(ctx, 0, func(ctx context.Context, js jetstream.JetStream) error {
		stream, err := js.CreateStream(ctx, jetstream.StreamConfig{
			Name: q.name, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage, Replicas: nodeCount,
		})
		if err != nil {
			return err
		}
		// Each client's prefetch is the only limit: the default of 1,000 for all is less than four of those.
		_, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: natsDurable, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: -1,
		})
		return err
	})
}

func (q *natsQueue) Settle(ctx context.Context) (leader int, err error) {
	settled := func(ctx context.Context, js jetstream.JetStream) error {
		stream, err := js.Stream(ctx, q.name)
		if err != nil {
			return err
		}
		consumer, err := stream.Consumer(ctx, natsDurable)
		if err != nil {
			return err
		}
		if _, err := settledLeader(consumer.CachedInfo().Cluster); err != nil {
			return err
		}
		leader, err = settledLeader(stream.CachedInfo().Cluster)
		return err
	}
	err = q.servers.retry(ctx, func() error {
		// A leader goes on calling a replica current for a while after it died, so each node must answer.
		for node := range nodeCount {
			if err := q.ask(ctx, node, settled); err != nil {
				return err
			}
		}
		return nil
	})
	return leader, err
}

func natsLeader(group *jetstream.ClusterInfo) (int, error) {
	if group == nil || group.Leader == "" {
		return 0, errors.New("no node leads")
	}
	return nodeNamed(group.Leader)
}

func settledLeader(group *jetstream.ClusterInfo) (int, error) {
	leader, err := natsLeader(group)
	if err != nil {
		return 0, err
	}
	if len(group.Replicas) != nodeCount-1 {
		return 0, fmt.Errorf("the leader has %d followers", len(group.Replicas))
	}
	for _, replica := range group.Replicas {
		if !replica.Current || replica.Offline || replica.Lag > 0 {
			return 0, fmt.Errorf("%s is not in sync", replica.Name)
		}
	}
	return leader, nil
}

func (q *natsQueue) Depth(ctx context.Context) (depth int, err error) {
	err = q.ask(ctx, 0, func(ctx context.Context, js jetstream.JetStream) error {
		stream, err := js.Stream(ctx, q.name)
		if err == nil {
			depth = int(stream.CachedInfo().State.Msgs)
		}
		return err
	})
	return depth, err
}

func (q *natsQueue) Delete(ctx context.Context) error {
	return q.servers.retry(ctx, func() error {
		err := q.ask(ctx, 0, func(ctx context.Context, js jetstream.JetStream) error { return js.DeleteStream(ctx, q.name) })
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil // an earlier try did it
		}
		return err
	})
}

func (q *natsQueue) Producer(_ context.Context, node int) (bench.Producer, error) {
	js, err := q.dial(node)
	return natsProducer{js, q.name}, err
}

type natsProducer struct {
	js      jetstream.JetStream
	subject string
}

func (p natsProducer) Put(_ context.Context, body []byte) bench.Pending {
	future, err := p.js.PublishAsync(p.subject, body)
	if err != nil {
		return finished{err}
	}
	return natsPut{future}
}

type natsPut struct{ future jetstream.PubAckFuture }

func (p natsPut) Wait(ctx context.Context) error {
	select {
	case <-p.future.Ok():
		return nil
	case err := <-p.future.Err():
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (q *natsQueue) FailoverProducer(_ context.Context, node int) (bench.Producer, error) {
	js, err := q.dial(node)
	return natsResender{js, q.name}, err
}

// natsResender sends a message until it is acknowledged, under one id, by which the stream drops repeats.
type natsResender natsProducer

func (p natsResender) Put(ctx context.Context, body []byte) bench.Pending {
	id := jetstream.WithMsgID(nuid.Next())
	for ; ; time.Sleep(natsResendDelay) {
		attempt, cancel := context.WithTimeout(ctx, natsPublishTimeout)
		_, err := p.js.Publish(attempt, p.subject, body, id, jetstream.WithRetryAttempts(0))
		cancel()
		if err == nil || ctx.Err() != nil || p.js.Conn().IsClosed() {
			return finished{err}
		}
	}
}

// Consumer goes on to the node that leads the JetStream consumer. That is the
// one that delivers, and it need not lead the stream.
func (q *natsQueue) Consumer(ctx context.Context, node int) (bench.Consumer, error) {
	err := q.ask(ctx, node, func(ctx context.Context, js jetstream.JetStream) error {
		consumer, err := js.Consumer(ctx, q.name, natsDurable)
		if err == nil {
			node, err = natsLeader(consumer.CachedInfo().Cluster)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	js, err := q.dial(node)
	if err != nil {
		return nil, err
	}
	consumer, err := js.Consumer(ctx, q.name, natsDurable)
	return natsConsumer{consumer}, err
}

type natsConsumer struct{ consumer jetstream.Consumer }

func (c natsConsumer) Consume(ctx context.Context, accept func(body []byte) bool) error {
	messages, err := c.consumer.Messages(jetstream.PullMaxMessages(bench.Prefetch))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		message, err := messages.Next()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil || !accept(message.Data()) {
			return err
		}
		if err := message.Ack(); err != nil {
			return err
		}
	}
}
