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

// SteadyResult is the figures of W1, W2 or W3.
type SteadyResult struct {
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

func (r SteadyResult) String() string {
	rate := fmt.Sprintf("%d puts/s", r.Puts)
	if r.Consumers > 0 {
		rate = fmt.Sprintf("%d messages/s end to end, %s", r.Messages, rate)
	}
	return fmt.Sprintf("%s  %s; put p50 %.2f ms, p99 %.2f ms  (producers %d, in flight %d each, consumers %d, %d bytes)",
		r.Workload, rate, r.P50, r.P99, r.Producers, r.Window, r.Consumers, r.Size)
}

// steady has its consumers on the cluster at target.
func (r *rig) steady(ctx context.Context, name, target string) (SteadyResult, error) {
	return Steady(ctx, rigQueue{r, target}, name, r.Size, r.Duration)
}

// Steady runs W1, W2 or W3 with every client at the leader. A size of zero is 1 KiB.
func Steady(ctx context.Context, queue Queue, name string, size int, duration time.Duration) (SteadyResult, error) {
	defer queue.Disconnect()
	load, size := loads[name], cmp.Or(size, bodyBytes)
	leader, err := queue.Settle(ctx)
	if err != nil {
		return SteadyResult{}, err
	}
	producers, err := connect(ctx, load.producers, leader, queue.Producer)
	if err != nil {
		return SteadyResult{}, err
	}
	consumers, err := connect(ctx, load.consumers, leader, queue.Consumer)
	if err != nil {
		return SteadyResult{}, err
	}

	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	defer stop()
	var measuring atomic.Bool
	var received atomic.Int64
	for _, consumer := range consumers {
		group.Go(func() error { return consumer.Consume(running, countInto(&received)) })
	}
	latencies := make([][]time.Duration, len(producers))
	body := randomBodies(size)
	for i, producer := range producers {
		next := func() ([]byte, bool) { return body(), running.Err() == nil }
		group.Go(func() error {
			return pipeline(ctx, producer, load.window, next, func(latency time.Duration) {
				if measuring.Load() {
					latencies[i] = append(latencies[i], latency)
				}
			})
		})
	}

	warmErr := sleep(ctx, warmUp)
	start, before := time.Now(), received.Load()
	measuring.Store(true)
	sleepErr := sleep(ctx, duration)
	measuring.Store(false)
	elapsed, delivered := time.Since(start), received.Load()-before
	stop()
	if err := cmp.Or(group.Wait(), warmErr, sleepErr); err != nil {
		return SteadyResult{}, err
	}

	all := slices.Concat(latencies...)
	if len(all) == 0 {
		return SteadyResult{}, errors.New("no put was answered in that time")
	}
	return SteadyResult{
		Workload: name, Producers: load.producers, Window: load.window, Consumers: load.consumers, Size: size,
		Puts: perSecond(len(all), elapsed), Messages: perSecond(int(delivered), elapsed),
		P50: milliseconds(percentile(all, 0.5)), P99: milliseconds(percentile(all, 0.99)),
	}, nil
}

// pipeline keeps window puts in flight while next has bodies, and calls stored
// for each in order. It returns when all are answered.
func pipeline(ctx context.Context, producer Producer, window int, next func() ([]byte, bool), stored func(latency time.Duration)) error {
	type flight struct {
		put   Pending
		start time.Time
	}
	flights := make(chan flight, window)
	for more := true; ; {
		for more && len(flights) < window {
			var body []byte
			if body, more = next(); more {
				start := time.Now()
				flights <- flight{producer.Put(ctx, body), start}
			}
		}
		if len(flights) == 0 {
			return nil
		}
		oldest := <-flights
		if err := oldest.put.Wait(ctx); err != nil {
			return err
		}
		stored(time.Since(oldest.start))
	}
}

// produce is pipeline on an open queue of raftmq.
func produce(ctx context.Context, queue *client.Queue, window int, next func() ([]byte, bool), stored func(latency time.Duration)) error {
	return pipeline(ctx, newProducer(queue), window, next, stored)
}

// consume acknowledges and counts messages until ctx ends.
func consume(ctx context.Context, queue *client.Queue, received *atomic.Int64) error {
	return queueConsumer{queue}.Consume(ctx, countInto(received))
}

func countInto(received *atomic.Int64) func([]byte) bool {
	return func([]byte) bool {
		received.Add(1)
		return true
	}
}
