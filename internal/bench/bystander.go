package bench

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/client"
	"raftmq/mq"
)

const (
	// aftermath is how long the bystander goes on after an event, for what that left
	// the nodes to do.
	aftermath = 100 * time.Millisecond
	// memoryPoll is how often the nodes are asked for their memory.
	memoryPoll = 50 * time.Millisecond
)

// bystander is a client with a queue of its own, which it puts to and gets from
// without a pause.
type bystander struct {
	rig     *rig
	queue   *client.Queue
	message func() *mq.Message
}

// observation is what a bystander saw of one event. The memory is that of the
// node that had most.
type observation struct {
	waits
	memoryBefore, memoryPeak int64
}

// watch runs an event, and times each of the bystander's calls meanwhile.
func (b *bystander) watch(ctx context.Context, event func(context.Context) error) (seen observation, err error) {
	if seen.memoryBefore, err = b.rig.mostMemory(ctx); err != nil {
		return seen, err
	}
	seen.memoryPeak = seen.memoryBefore
	group, ctx := errgroup.WithContext(ctx)
	watching, stop := context.WithCancel(ctx)
	group.Go(func() error {
		defer stop()
		if err := event(ctx); err != nil {
			return err
		}
		return sleep(ctx, aftermath)
	})
	group.Go(func() error {
		for sleep(watching, memoryPoll) == nil {
			memory, err := b.rig.mostMemory(ctx)
			if err != nil {
				return err
			}
			seen.memoryPeak = max(seen.memoryPeak, memory)
		}
		return nil
	})
	group.Go(func() error {
		for start := time.Now(); len(seen.each) == 0 || watching.Err() == nil; seen.elapsed = time.Since(start) {
			if err := b.putAndGet(ctx, &seen.waits); err != nil {
				return err
			}
		}
		return nil
	})
	err = group.Wait()
	return seen, err
}

func (b *bystander) putAndGet(ctx context.Context, w *waits) error {
	start := time.Now()
	if _, err := b.queue.Put(ctx, b.message()); err != nil {
		return err
	}
	stored := time.Now()
	_, err := b.queue.Get(ctx)
	w.each = append(w.each, stored.Sub(start), time.Since(stored))
	return err
}

func (r *rig) mostMemory(ctx context.Context) (most int64, err error) {
	used, err := r.usage(ctx)
	for _, node := range used {
		most = max(most, node.MemoryBytes)
	}
	return most, err
}
