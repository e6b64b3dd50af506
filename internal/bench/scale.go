package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"raftmq/client"
	"raftmq/mq"
)

// scaleWorkload grows two clusters, one to ten times the other's size, and
// measures the same operations on each by turns.
const scaleWorkload = "scale"

const (
	scaleFactor    = 10
	scaleBodyBytes = 100
	// warmingBytes is more than a node's bounded caches hold. They are filled first,
	// so that they do not pass for the memory of what is grown.
	warmingBytes     = 48 << 20
	warmingBodyBytes = 64 << 10
)

// dimension is one way in which a cluster can be large.
type dimension struct {
	name       string
	full       int
	operation  string
	operations int // in a turn
	grow       func(*specimen, context.Context) error
	operate    func(s *specimen, ctx context.Context, operations int) error
}

var dimensions = []dimension{
	{"messages", 10_000_000, "a put and a get", 100_000, (*specimen).growMessages, (*specimen).useMessages},
	{"queues", 100_000, "an open, put, get and close of any queue", 20_000, (*specimen).growQueues, (*specimen).useQueues},
	{"connections", 10_000, "a put-one by each connection in turn", 40_000, (*specimen).growConnections, (*specimen).useConnections},
}

// scaleResult has the CPU of all the nodes, and the heap of the one that grew most.
type scaleResult struct {
	Workload   string       `json:"workload"`
	Dimension  string       `json:"dimension"`
	Operation  string       `json:"operation"`
	Operations int          `json:"operations_per_turn"`
	Turns      int          `json:"turns"`
	Small      scaleFigures `json:"small"`
	Large      scaleFigures `json:"large"`
	// These are the large cluster's figures over the small one's.
	CPURatio    spread  `json:"cpu_ratio"`
	RateRatio   spread  `json:"rate_ratio"`
	GrowthRatio float64 `json:"growth_cpu_ratio"`
	HeapRatio   float64 `json:"heap_ratio"` // for each item, so 1 is linear
}

type scaleFigures struct {
	Size int    `json:"size"`
	CPU  spread `json:"cpu_us"`
	Rate spread `json:"per_second"`
	// Growth is the CPU of adding an item. It includes the checkpoints, which a median of turns can miss.
	Growth float64 `json:"growth_cpu_us"`
	Heap   float64 `json:"heap_bytes_each"`
}

func (r scaleResult) String() string {
	return fmt.Sprintf("%s  %d %s against %d: %s takes %.1f against %.1f µs of CPU, %s ×, at %s × the rate; "+
		"adding one %.1f against %.1f µs, %.2f ×; heap %.0f against %.0f bytes each, %.2f ×  (%d turns of %d)",
		r.Workload, r.Large.Size, r.Dimension, r.Small.Size, r.Operation, r.Large.CPU.Median, r.Small.CPU.Median, r.CPURatio.text(2), r.RateRatio.text(2),
		r.Large.Growth, r.Small.Growth, r.GrowthRatio, r.Large.Heap, r.Small.Heap, r.HeapRatio, r.Turns, r.Operations)
}

// specimen is a cluster of one size.
type specimen struct {
	*rig
	figures scaleFigures
	clients []*client.Conn // do the operations
	message func() *mq.Message
}

func (r *rig) scale(ctx context.Context) error {
	// Each dimension has fresh clusters, so that none inherits another's state.
	if err := r.nodes.StopAll(); err != nil {
		return err
	}
	for _, d := range dimensions {
		result, err := r.compareSizes(ctx, d)
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		if err := r.report(result); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) compareSizes(ctx context.Context, d dimension) (_ Result, err error) {
	tenth, operations := r.shrunk(d.full/scaleFactor), r.shrunk(d.operations)
	var specimens []*specimen
	for _, size := range []int{tenth, tenth * scaleFactor} {
		s := &specimen{rig: &rig{Options: r.Options, queue: r.queue}, figures: scaleFigures{Size: size}, message: randomMessages(scaleBodyBytes)}
		if err := s.startNodes(ctx); err != nil {
			return nil, err
		}
		defer func() {
			s.disconnect()
			err = errors.Join(err, s.nodes.Close())
		}()
		if err := s.growAlong(ctx, d); err != nil {
			return nil, err
		}
		specimens = append(specimens, s)
	}
	costs, err := byTurns(r.Turns, specimens, func(s *specimen) (cost, error) {
		return s.costOf(ctx, operations, func() error { return d.operate(s, ctx, operations) })
	})
	if err != nil {
		return nil, err
	}
	for i, s := range specimens {
		s.figures.CPU, s.figures.Rate = spreadOf(costs[i], cost.microseconds), spreadOf(costs[i], cost.rate)
	}
	small, large := specimens[0].figures, specimens[1].figures
	return scaleResult{
		Workload: scaleWorkload, Dimension: d.name, Operation: d.operation, Operations: operations, Turns: r.Turns, Small: small, Large: large,
		CPURatio: ratioOf(costs[1], costs[0], cost.microseconds), RateRatio: ratioOf(costs[1], costs[0], cost.rate),
		GrowthRatio: ratio(large.Growth, small.Growth), HeapRatio: ratio(large.Heap, small.Heap),
	}, nil
}

// growAlong brings a fresh cluster to its size, and notes what that took.
func (s *specimen) growAlong(ctx context.Context, d dimension) error {
	if err := s.warm(ctx); err != nil {
		return err
	}
	before, err := s.heaps(ctx)
	if err != nil {
		return err
	}
	spent, err := s.costOf(ctx, s.figures.Size, func() error { return d.grow(s, ctx) })
	if err != nil {
		return err
	}
	s.figures.Growth = spent.microseconds()
	after, err := s.heaps(ctx)
	for i := range after {
		s.figures.Heap = max(s.figures.Heap, float64(after[i]-before[i])/float64(s.figures.Size))
	}
	return err
}

func (s *specimen) warm(ctx context.Context) (err error) {
	if err := s.mqsc(ctx, defineQueue); err != nil {
		return err
	}
	if s.clients, err = s.dial(ctx, loads["W3"].producers); err != nil {
		return err
	}
	count := s.shrunk(warmingBytes / warmingBodyBytes)
	if err := putAll(ctx, s.clients, s.queue, 1, count, randomMessages(warmingBodyBytes)); err != nil {
		return err
	}
	return clearOf(ctx, s.clients[0], s.queue, count)
}

func (s *specimen) growMessages(ctx context.Context) error {
	return putAll(ctx, s.clients, s.queue, loads["W3"].window, s.figures.Size, s.message)
}

// useMessages puts to the back of the queue, and gets as many from its front.
func (s *specimen) useMessages(ctx context.Context, operations int) error {
	if err := putAll(ctx, s.clients, s.queue, loads["W3"].window, operations, s.message); err != nil {
		return err
	}
	if err := share(ctx, len(s.clients), len(s.clients), func(ctx context.Context, _, i int) error {
		each := (operations + i) / len(s.clients)
		if each == 0 {
			return nil
		}
		return onEach(ctx, s.clients[i:i+1], s.queue, mq.InputShared, func(ctx context.Context, _ *client.Conn, queue *client.Queue) error {
			return acknowledge(ctx, queue, each)
		})
	}); err != nil {
		return err
	}
	return requireDepth(ctx, s.clients[0], s.queue, s.figures.Size)
}

func numberedQueue(i int) string { return fmt.Sprint("BENCH.SCALE.Q", i) }

// onClients shares operations among many callers on each client.
func (s *specimen) onClients(ctx context.Context, operations int, operation func(ctx context.Context, conn *client.Conn, i int) error) error {
	return share(ctx, len(s.clients)*waitingCallers, operations, func(ctx context.Context, worker, i int) error {
		return operation(ctx, s.clients[worker%len(s.clients)], i)
	})
}

func (s *specimen) growQueues(ctx context.Context) error {
	return s.onClients(ctx, s.figures.Size, func(ctx context.Context, conn *client.Conn, i int) error {
		_, err := conn.MQSC(ctx, fmt.Sprintf(defineQueue, numberedQueue(i)))
		return err
	})
}

func (s *specimen) useQueues(ctx context.Context, operations int) error {
	return s.onClients(ctx, operations, func(ctx context.Context, conn *client.Conn, _ int) error {
		queue, err := conn.Open(ctx, numberedQueue(rand.IntN(s.figures.Size)), mq.Output|mq.InputShared)
		if err != nil {
			return err
		}
		if _, err := queue.Put(ctx, s.message()); err != nil {
			return err
		}
		if _, err := queue.Get(ctx); err != nil {
			return err
		}
		return queue.Close(ctx)
	})
}

func (s *specimen) growConnections(ctx context.Context) (err error) {
	if s.clients, err = s.dial(ctx, s.figures.Size); err != nil {
		return fmt.Errorf("%d of %d were made, and each takes one of the open files that `ulimit -Hn` allows: %w", len(s.clients), s.figures.Size, err)
	}
	return nil
}

// useConnections has as many calls in flight at either size, so that they are batched alike.
func (s *specimen) useConnections(ctx context.Context, operations int) error {
	if err := share(ctx, waitingCallers, operations, func(ctx context.Context, _, i int) error {
		_, err := s.clients[i%len(s.clients)].Put(ctx, s.queue, s.message())
		return err
	}); err != nil {
		return err
	}
	return clearOf(ctx, s.clients[0], s.queue, operations)
}
