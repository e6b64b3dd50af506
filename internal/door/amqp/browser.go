package amqp

import (
	"context"
	"iter"
	"sync"

	"raftmq/client"
	"raftmq/internal/chans"
	"raftmq/mq"
)

// browser feeds a link one pass over a queue, which begins with the first credit. Its
// deliveries hold nothing, and must not be settled.
type browser struct {
	start  func()
	cancel context.CancelFunc
	ready  chan struct{}
	found  chan browsed // closed at the end of the queue
	credit int
	drain  bool
}

type browsed struct {
	msg *mq.Message
	err error
}

func (c *connection) newBrowser(queue *client.Queue, opts ...client.GetOption) *browser {
	ctx, cancel := context.WithCancel(c.ctx)
	b := &browser{cancel: cancel, ready: make(chan struct{}, 1), found: make(chan browsed, 1)}
	b.start = sync.OnceFunc(func() { c.tasks.Go(func() { b.run(ctx, queue.Browse(ctx, opts...)) }) })
	return b
}

func (b *browser) run(ctx context.Context, messages iter.Seq2[*mq.Message, error]) {
	for msg, err := range messages {
		select {
		case b.found <- browsed{msg, err}:
			chans.Nudge(b.ready)
		case <-ctx.Done():
			return
		}
	}
	close(b.found)
	chans.Nudge(b.ready)
}

func (b *browser) Ready() <-chan struct{} { return b.ready }
func (b *browser) SetCredit(n int)        { b.credit, b.drain = n, false }
func (b *browser) Drain(n int)            { b.credit, b.drain = n, true }
func (b *browser) Close()                 { b.cancel() }

func (b *browser) Next() (*client.Delivery, error) {
	if b.credit == 0 {
		return nil, nil
	}
	b.start()
	select {
	case next, more := <-b.found:
		if next.msg != nil {
			b.credit--
			return &client.Delivery{Message: next.msg}, nil
		}
		if !more && b.drain {
			return nil, mq.NoMessageAvailable
		}
		return nil, next.err
	default:
		return nil, nil
	}
}
