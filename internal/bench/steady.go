package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/client"
	"raftmq/mq"
)

const (
	bodyBytes = 1 << 10
	warmUp    = time.Second
	prefetch  = 256
)

// load is the clients of a steady workload. A producer keeps window puts in flight.
type load struct{ producers, window, consumers int }

var loads = map[string]load{
	"W1": {producers: 1, window: 1},
	"W2": {producers: 64, window: 1, consumers: 4},
	"W3": {producers: 4, window: 256, consumers: 4},
}

type steadyResult struct {
	Workload  string  `json:"workload"`
	Producers int     `json:"producers"`
	Window    int     `json:"window"`
	Consumers int     `json:"consumers"`
	Size      int     `json:"size"`
	Puts      int     `json:"puts_per_second"`
	Messages  int     `json:"messages_per_second,omitzero"` // end to end
	P50       float64 `json:"put_p50_ms"`
	P99       float64 `json:"put_p99_ms"`
}

func (r steadyResult) String() string {
	rate := fmt.Sprintf("%d puts/s", r.Puts)
	if r.Consumers > 0 {
		rate = fmt.Sprintf("%d messages/s end to end, %s", r.Messages, rate)
	}
	return fmt.Sprintf("%s  %s; put p50 %.2f ms, p99 %.2f ms  (producers %d, in flight %d each, consumers %d, %d bytes)",
		r.Workload, rate, r.P50, r.P99, r.Producers, r.Window, r.Consumers, r.Size)
}

// steady has its consumers on the cluster at target.
func (r *rig) steady(ctx context.Context, name, target string) (steadyResult, error) {
	defer r.disconnect()
	load, size := loads[name], cmp.Or(r.Size, bodyBytes)
	producers, err := r.open(ctx, r.Servers, load.producers, mq.Output)
	if err != nil {
		return steadyResult{}, err
	}
	consumers, err := r.open(ctx, target, load.consumers, mq.InputShared)
	if err != nil {
		return steadyResult{}, err
	}

	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	defer stop()
	var measuring atomic.Bool
	var received atomic.Int64
	for _, queue := range consumers {
		group.Go(func() error { return consume(running, queue, &received) })
	}
	latencies := make([][]time.Duration, len(producers))
	body := randomBodies(size)
	for i, queue := range producers {
		next := func() ([]byte, bool) { return body(), running.Err() == nil }
		group.Go(func() error {
			return produce(ctx, queue, load.window, next, func(latency time.Duration) {
				if measuring.Load() {
					latencies[i] = append(latencies[i], latency)
				}
			})
		})
	}

	warmErr := sleep(ctx, warmUp)
	start, before := time.Now(), received.Load()
	measuring.Store(true)
	sleepErr := sleep(ctx, r.Duration)
	measuring.Store(false)
	elapsed, delivered := time.Since(start), received.Load()-before
	stop()
	if err := cmp.Or(group.Wait(), warmErr, sleepErr); err != nil {
		return steadyResult{}, err
	}

	all := slices.Concat(latencies...)
	if len(all) == 0 {
		return steadyResult{}, errors.New("no put was answered in that time")
	}
	return steadyResult{
		Workload: name, Producers: load.producers, Window: load.window, Consumers: load.consumers, Size: size,
		Puts: perSecond(len(all), elapsed), Messages: perSecond(int(delivered), elapsed),
		P50: milliseconds(percentile(all, 0.5)), P99: milliseconds(percentile(all, 0.99)),
	}, nil
}

// produce keeps window puts in flight while next has bodies, and calls stored
// for each in order. It returns when all are answered.
func produce(ctx context.Context, queue *client.Queue, window int, next func() ([]byte, bool), stored func(latency time.Duration)) error {
	type flight struct {
		put   *client.PendingPut
		start time.Time
	}
	flights := make(chan flight, window)
	message := mq.Message{Persistence: mq.Persistent}
	for more := true; ; {
		for more && len(flights) < window {
			if message.Body, more = next(); more {
				start := time.Now()
				flights <- flight{queue.PutAsync(ctx, &message), start}
			}
		}
		if len(flights) == 0 {
			return nil
		}
		oldest := <-flights
		if _, err := oldest.put.Wait(ctx); err != nil {
			return err
		}
		stored(time.Since(oldest.start))
	}
}

// consume acknowledges and counts messages until ctx ends.
func consume(ctx context.Context, queue *client.Queue, received *atomic.Int64) error {
	for delivery, err := range queue.Consume(ctx, client.Prefetch(prefetch)) {
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		delivery.Ack()
		received.Add(1)
	}
	return nil
}
