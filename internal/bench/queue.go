package bench

import (
	"cmp"
	"context"

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

// NewQueue defines a queue on a cluster of raftmq.
func NewQueue(ctx context.Context, nodes *localcluster.Cluster, name string) (Queue, error) {
	r := &rig{nodes: nodes, queue: name}
	r.Servers = nodes.Servers()
	r.Connect = func(ctx context.Context, servers string) (*client.Conn, error) { return client.Connect(ctx, servers) }
	return rigQueue{rig: r}, r.mqsc(ctx, defineQueue)
}

// rigQueue is a rig's queue as the workloads see any broker's.
type rigQueue struct {
	*rig
	consumersAt string // if set, the cluster that consumers connect to
}

func (q rigQueue) Settle(ctx context.Context) (int, error) {
	if q.nodes == nil {
		return 0, nil // the client finds the leader of a user's cluster by itself
	}
	return q.nodes.Settle(ctx)
}

func (q rigQueue) address(node int) string {
	if q.nodes == nil {
		return q.Servers
	}
	return q.nodes.Addresses()[node]
}

func (q rigQueue) Producer(ctx context.Context, node int) (Producer, error) {
	queues, err := q.open(ctx, q.address(node), 1, mq.Output)
	if err != nil {
		return nil, err
	}
	return newProducer(queues[0]), nil
}

// FailoverProducer has nothing to add: the client rides out a failover.
func (q rigQueue) FailoverProducer(ctx context.Context, node int) (Producer, error) {
	return q.Producer(ctx, node)
}

func (q rigQueue) Consumer(ctx context.Context, node int) (Consumer, error) {
	queues, err := q.open(ctx, cmp.Or(q.consumersAt, q.address(node)), 1, mq.InputShared)
	if err != nil {
		return nil, err
	}
	return queueConsumer{queues[0]}, nil
}

func (q rigQueue) Disconnect() { q.disconnect() }

func (q rigQueue) Depth(ctx context.Context) (int, error) {
	conn, err := q.Connect(ctx, q.Servers)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return depthOf(ctx, conn, q.queue)
}

func (q rigQueue) Delete(ctx context.Context) error { return q.mqsc(ctx, "DELETE QLOCAL(%s) PURGE") }

type queueProducer struct {
	queue   *client.Queue
	message mq.Message
}

func newProducer(queue *client.Queue) Producer {
	return &queueProducer{queue, mq.Message{Persistence: mq.Persistent}}
}

func (p *queueProducer) Put(ctx context.Context, body []byte) Pending {
	p.message.Body = body
	return queuePut{p.queue.PutAsync(ctx, &p.message)}
}

type queuePut struct{ put *client.PendingPut }

func (p queuePut) Wait(ctx context.Context) error {
	_, err := p.put.Wait(ctx)
	return err
}

type queueConsumer struct{ queue *client.Queue }

func (c queueConsumer) Consume(ctx context.Context, accept func(body []byte) bool) error {
	for delivery, err := range c.queue.Consume(ctx, client.Prefetch(prefetch)) {
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		if !accept(delivery.Body) {
			delivery.Return()
			break
		}
		delivery.Ack()
	}
	return nil
}
