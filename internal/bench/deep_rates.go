package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/client"
	"raftmq/mq"
)

const (
	// A burst is this share of the deep queue, so that the empty one stays shallow.
	burstShare  = 10
	burstRounds = 6
	// The load on a catching-up node is paced, since it competes with that node
	// for the same machine: so many puts, and as many gets, each tick.
	pacedMessages = 200
	paceInterval  = 20 * time.Millisecond
)

type rates struct {
	Puts int `json:"puts_per_second"`
	Gets int `json:"gets_per_second"`
}

// besideAnEmptyQueue times bursts of puts and of gets, by turns on the deep queue
// and on a second cluster's empty one. It takes totals, since a median would hide
// the checkpoints. On the deep queue the gets take the oldest, from disk.
func (r *rig) besideAnEmptyQueue(ctx context.Context, size int) (empty, deep rates, err error) {
	other := &rig{Options: r.Options, queue: r.queue}
	if err := other.startNodes(ctx); err != nil {
		return empty, deep, err
	}
	defer func() { err = errors.Join(err, other.nodes.Close()) }()
	if err := other.mqsc(ctx, defineQueue); err != nil {
		return empty, deep, err
	}

	each := max(r.Messages/burstShare/loads["W3"].consumers, 1)
	var onEmpty, onDeep bursts
	for range burstRounds {
		if err := errors.Join(onEmpty.add(ctx, other, each, size), onDeep.add(ctx, r, each, size)); err != nil {
			return empty, deep, err
		}
	}
	return onEmpty.rates(), onDeep.rates(), nil
}

type bursts struct {
	messages         int
	putting, getting time.Duration
}

// add puts so many messages for each consumer, and then gets as many.
func (b *bursts) add(ctx context.Context, r *rig, each, size int) error {
	if _, err := r.nodes.Settle(ctx); err != nil {
		return err
	}
	consumers := loads["W3"].consumers
	putting, err := r.fill(ctx, each*consumers, size)
	if err != nil {
		return err
	}
	getting, err := r.take(ctx, consumers, each)
	*b = bursts{b.messages + each*consumers, b.putting + putting, b.getting + getting}
	return err
}

func (b *bursts) rates() rates {
	return rates{perSecond(b.messages, b.putting), perSecond(b.messages, b.getting)}
}

// take times consumers that get so many messages each, until that is committed.
func (r *rig) take(ctx context.Context, consumers, each int) (time.Duration, error) {
	defer r.disconnect()
	queues, err := r.open(ctx, r.Servers, consumers, mq.InputShared)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for i, queue := range queues {
		group.Go(func() error { return errors.Join(acknowledge(ctx, queue, each), r.conns[i].Flush(ctx)) })
	}
	err = group.Wait()
	return time.Since(start), err
}

func acknowledge(ctx context.Context, queue *client.Queue, count int) error {
	for delivery, err := range queue.Consume(ctx, client.Prefetch(prefetch), client.Limit(count)) {
		if err != nil {
			return err
		}
		delivery.Ack()
	}
	return nil
}

// catchUp wipes a follower under load. It returns the time from its restart to
// its vote, and the puts that were stored meanwhile.
func (r *rig) catchUp(ctx context.Context, size int) (took time.Duration, puts int, err error) {
	defer r.disconnect()
	leader, err := r.nodes.Settle(ctx)
	if err != nil {
		return 0, 0, err
	}
	queues, err := r.open(ctx, r.nodes.Addresses()[leader], 1, mq.Output|mq.InputShared)
	if err != nil {
		return 0, 0, err
	}
	wiped := (leader + 1) % r.nodes.Len()
	if err := r.nodes.Wipe(wiped); err != nil {
		return 0, 0, err
	}

	var done atomic.Bool
	var stored atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return pace(ctx, queues[0], size, &done, &stored) })
	group.Go(func() error {
		defer done.Store(true)
		start := time.Now()
		if err := r.nodes.Restart(wiped); err != nil {
			return err
		}
		err := r.awaitVote(ctx, wiped)
		took, puts = time.Since(start), int(stored.Load())
		return err
	})
	err = group.Wait()
	return took, puts, err
}

func pace(ctx context.Context, queue *client.Queue, size int, done *atomic.Bool, stored *atomic.Int64) error {
	body, ticker := randomBodies(size), time.NewTicker(paceInterval)
	defer ticker.Stop()
	for ; !done.Load(); <-ticker.C {
		left := pacedMessages
		next := func() ([]byte, bool) { left--; return body(), left >= 0 }
		if err := produce(ctx, queue, pacedMessages, next, func(time.Duration) { stored.Add(1) }); err != nil {
			return err
		}
		if err := acknowledge(ctx, queue, pacedMessages); err != nil {
			return err
		}
	}
	return nil
}

// awaitVote goes by the node's own word, since its former self may still be listed.
func (r *rig) awaitVote(ctx context.Context, node int) error {
	for start := time.Now(); time.Since(start) < maxDuration; {
		status, _ := r.nodes.Status(ctx, node) // a node that is busy is asked again
		for _, member := range status.Members {
			if member.Name == r.nodes.Name(node) && member.Voter {
				return nil
			}
		}
		if err := errors.Join(r.nodes.Failure(node), sleep(ctx, paceInterval)); err != nil {
			return err
		}
	}
	return fmt.Errorf("the wiped node had no vote after %v", maxDuration)
}
