package workload

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"raftmq/client"
	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	linearPrefix   = "LINEARIZABLE."
	linearMaxDepth = 3
	linearClients  = 3
	// linearTurns is the most calls that those clients make on one queue.
	linearTurns = 48
	linearPace  = 25 * time.Millisecond
)

func linearizable() Workload {
	return Workload{
		Name:  "linearizable",
		Setup: func(context.Context, *Env) error { return nil },
		Run: func(ctx context.Context, e *Env) {
			queues := new(shortQueues)
			for i := range linearClients {
				e.Play(ctx, Near, fmt.Sprint("client ", i+1), queues.use)
			}
			e.Play(ctx, Near, "observer", queues.observe)
		},
		Finish: func(ctx context.Context, e *Env) error {
			return e.Once(ctx, Near, "census", func(ctx context.Context, c *Client) error {
				return displayDepths(ctx, c, linearPrefix+"*")
			})
		},
	}
}

// shortQueues moves the clients from one queue to the next, so that each has a
// history short enough to search through.
type shortQueues struct {
	mu      sync.Mutex
	number  int
	turns   int    // taken on that queue
	defined string // the last queue that a client found to exist
}

// turn names the queue for one call. A new connection begins a new queue, so that
// a history has the calls in doubt of at most one connection for each role.
func (s *shortQueues) turn(newConnection bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turns++; newConnection || s.turns > linearTurns {
		s.number, s.turns = s.number+1, 1
	}
	return linearPrefix + strconv.Itoa(s.number)
}

func (s *shortQueues) use(ctx context.Context, c *Client) error {
	var q *client.Queue
	// Pauses end on a shared beat, so that calls overlap.
	for c.Pause(ctx, linearPace/2) {
		time.Sleep(linearPace - c.Recorder.Now()%linearPace)
		var err error
		if name := s.turn(q == nil); q == nil || q.Name() != name {
			if q, err = s.moveOn(ctx, c, q, name); err != nil {
				return err
			}
		}
		err = callAtRandom(ctx, c, q)
		if err != nil && !errors.Is(err, mq.QueueFull) && !errors.Is(err, mq.NoMessageAvailable) {
			return err
		}
	}
	return c.Confirm(ctx)
}

func (s *shortQueues) moveOn(ctx context.Context, c *Client, old *client.Queue, name string) (*client.Queue, error) {
	if old != nil {
		if err := old.Close(ctx); err != nil {
			return nil, err
		}
	}
	op := c.Start(history.Open, name)
	_, err := c.MQSC(ctx, fmt.Sprintf("DEFINE QLOCAL(%s) MAXDEPTH(%d)", name, linearMaxDepth))
	if err != nil && !errors.Is(err, mq.AlreadyDefined) {
		c.End(op, err)
		return nil, err
	}
	s.mu.Lock()
	s.defined = name
	s.mu.Unlock()
	return c.openQueue(ctx, name, mq.Input|mq.Output|mq.Inquire)
}

func callAtRandom(ctx context.Context, c *Client, q *client.Queue) error {
	switch c.Random.IntN(5) {
	case 0, 1:
		op := c.Start(history.Put, q.Name())
		op.Value = c.NextValue()
		id, err := q.Put(ctx, message(op.Value))
		c.Sent(op, id, err)
		return err
	case 2, 3:
		op := c.Start(history.Get, q.Name())
		msg, err := q.Get(ctx)
		c.Received(op, msg, err)
		return err
	default:
		op := c.Start(history.Inquire, q.Name())
		object, err := q.Inquire(ctx)
		if err == nil {
			op.Number, err = currentDepth(object)
		}
		c.End(op, err)
		return err
	}
}

// observe only reads, and needs no handle. So nothing but a read can hold it up
// at a deposed leader, and if that leader answered, the answer would be stale.
func (s *shortQueues) observe(ctx context.Context, c *Client) error {
	for c.Pause(ctx, linearPace) {
		s.mu.Lock()
		name := s.defined
		s.mu.Unlock()
		if name == "" {
			continue
		}
		if err := displayDepths(ctx, c, name); err != nil {
			return err
		}
	}
	return nil
}

// displayDepths records an inquiry of each queue that a pattern matches.
func displayDepths(ctx context.Context, c *Client, pattern string) error {
	op := c.Start(history.Inquire, pattern)
	result, err := c.MQSC(ctx, "DISPLAY QLOCAL("+pattern+") CURDEPTH")
	if err != nil {
		c.End(op, err)
		return err
	}
	for _, object := range result.Objects {
		op.Object = object.Get("QUEUE")
		op.Number, err = currentDepth(object)
		c.End(op, err)
	}
	return nil
}

func currentDepth(queue mq.Object) (int64, error) {
	return strconv.ParseInt(queue.Get("CURDEPTH"), 10, 64)
}
