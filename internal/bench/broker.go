package bench

import "context"

// The workloads W1 to W5 know a broker only by these interfaces, so that the
// comparison with other brokers runs the same code on each.

// Prefetch is how many messages a consumer may be sent ahead.
const Prefetch = prefetch

// Queue is a durable queue with a replica on every node of a cluster.
type Queue interface {
	// Settle waits until every replica is in sync, and returns the leader's node.
	Settle(ctx context.Context) (int, error)
	// Producer and Consumer each make a connection, by way of the node.
	Producer(ctx context.Context, node int) (Producer, error)
	Consumer(ctx context.Context, node int) (Consumer, error)
	// FailoverProducer is a Producer for one put at a time, which does whatever
	// the broker asks of an application to have it stored when the leader is lost.
	FailoverProducer(ctx context.Context, node int) (Producer, error)
	// Disconnect ends those connections.
	Disconnect()
	// Depth counts the messages that wait.
	Depth(ctx context.Context) (int, error)
	// Delete removes the queue with its messages.
	Delete(ctx context.Context) error
}

// Producer puts persistent messages.
type Producer interface {
	// Put does not wait for the broker. Nobody changes body afterwards.
	Put(ctx context.Context, body []byte) Pending
}

// Pending is a put in flight.
type Pending interface {
	// Wait returns nil once the broker has acknowledged the put.
	Wait(ctx context.Context) error
}

// Consumer receives messages.
type Consumer interface {
	// Consume acknowledges, singly, each message that accept returns true for.
	// It returns nil when ctx ends, or at the first message that is not accepted.
	Consume(ctx context.Context, accept func(body []byte) bool) error
}

// Nodes are the processes of a cluster, as localcluster.Cluster describes them.
type Nodes interface {
	Len() int
	PID(node int) int
	DataDir(node int) string
	Kill(node int)
	Freeze(node int) error
	Restart(node int) error
	StopAll() error
}

// connect makes so many clients by way of one node.
func connect[Client any](ctx context.Context, clients, node int, dial func(context.Context, int) (Client, error)) (_ []Client, err error) {
	made := make([]Client, clients)
	for i := range made {
		if made[i], err = dial(ctx, node); err != nil {
			return nil, err
		}
	}
	return made, nil
}
