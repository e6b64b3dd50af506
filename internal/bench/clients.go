package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/client"
	"raftmq/mq"
)

// connectingAtOnce lets connects and closes share syncs, and stays within a listener's backlog.
const connectingAtOnce = 64

// dial makes so many connections, which last until disconnect.
func (r *rig) dial(ctx context.Context, count int) ([]*client.Conn, error) {
	conns := make([]*client.Conn, count)
	err := share(ctx, connectingAtOnce, count, func(ctx context.Context, _, i int) (err error) {
		conns[i], err = r.Connect(ctx, r.Servers)
		return err
	})
	conns = slices.DeleteFunc(conns, func(conn *client.Conn) bool { return conn == nil })
	r.conns = append(r.conns, conns...)
	return conns, err
}

// share has some workers do the operations numbered from 0 to count, until one fails.
func share(ctx context.Context, workers, count int, operation func(ctx context.Context, worker, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var claimed atomic.Int64
	for worker := range workers {
		group.Go(func() error {
			for i := int(claimed.Add(1)); i <= count; i = int(claimed.Add(1)) {
				if err := operation(ctx, worker, i-1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// putAll has each connection keep window puts in flight to a queue, until they
// have put count messages between them.
func putAll(ctx context.Context, conns []*client.Conn, name string, window, count int, message func() *mq.Message) error {
	var claimed atomic.Int64
	return onEach(ctx, conns, name, mq.Output, func(ctx context.Context, _ *client.Conn, queue *client.Queue) error {
		producer := &queueProducer{queue: queue}
		next := func() ([]byte, bool) {
			producer.message = *message()
			return producer.message.Body, claimed.Add(1) <= int64(count)
		}
		return pipeline(ctx, producer, window, next, func(time.Duration) {})
	})
}

// onEach has all the connections at once open a queue, work on it and close it.
func onEach(ctx context.Context, conns []*client.Conn, name string, options mq.OpenOptions, work func(context.Context, *client.Conn, *client.Queue) error) error {
	return share(ctx, len(conns), len(conns), func(ctx context.Context, _, i int) error {
		queue, err := conns[i].Open(ctx, name, options)
		if err != nil {
			return err
		}
		if err := work(ctx, conns[i], queue); err != nil {
			return err
		}
		return queue.Close(ctx)
	})
}

// randomMessages is randomBodies for whole messages.
func randomMessages(size int) func() *mq.Message {
	body := randomBodies(size)
	return func() *mq.Message { return &mq.Message{Persistence: mq.Persistent, Body: body()} }
}

func depthOf(ctx context.Context, conn *client.Conn, name string) (int, error) {
	shown, err := conn.MQSC(ctx, "DISPLAY QLOCAL("+name+") CURDEPTH")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(shown.Objects[0].Get("CURDEPTH"))
}

// requireDepth keeps a figure from being taken of work that was not done.
func requireDepth(ctx context.Context, conn *client.Conn, name string, want int) error {
	depth, err := depthOf(ctx, conn, name)
	if err == nil && depth != want {
		return fmt.Errorf("%s should hold %d messages, and holds %d", name, want, depth)
	}
	return err
}

// clearOf empties a queue, which must hold so many messages.
func clearOf(ctx context.Context, conn *client.Conn, name string, messages int) error {
	if err := requireDepth(ctx, conn, name, messages); err != nil {
		return err
	}
	_, err := conn.MQSC(ctx, fmt.Sprintf(clearQueue, name))
	return err
}
