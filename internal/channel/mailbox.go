package channel

import (
	"context"
	"sync"

	"raftmq/commands"
	"raftmq/internal/chans"
)

// mailbox passes items to one goroutine, and never makes the giver wait. Those
// who fill one are bounded by a consumer's credit.
type mailbox[T any] struct {
	ready chan struct{} // there may be news

	mu    sync.Mutex
	items []T
	err   error

	taken []T // the taker's own
	place int // in taken
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{ready: make(chan struct{}, 1)} }

func (b *mailbox[T]) put(items ...T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = append(b.items, items...)
	chans.Nudge(b.ready)
}

// close gives the reason why nothing more will come. The first one counts.
func (b *mailbox[T]) close(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = err
	}
	chans.Nudge(b.ready)
}

// next returns an item that is valid until the next call. With none left it
// returns nil, and the reason if the mailbox is closed.
func (b *mailbox[T]) next() (*T, error) {
	if b.place == len(b.taken) {
		clear(b.taken)
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.taken, b.items, b.place = b.items, b.taken[:0], 0; len(b.taken) == 0 {
			return nil, b.err
		}
	}
	b.place++
	return &b.taken[b.place-1], nil
}

// await is next for a caller with nothing else to do.
func (b *mailbox[T]) await(ctx context.Context) (*T, error) {
	for {
		if item, err := b.next(); item != nil || err != nil {
			return item, err
		}
		select {
		case <-b.ready:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// refusalIn returns a reply's refusal as an *mq.Error, if it has one.
func refusalIn(reply *commands.Reply) error {
	if reply.Refusal == nil {
		return nil
	}
	return reply.Refusal.Err()
}
