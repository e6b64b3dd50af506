package client

import (
	"context"

	"raftmq/commands"
	"raftmq/mq"
)

// Move takes messages off one queue and puts them to another, in order. Each
// keeps its ids, context and expiry, and loses its dead-letter header and
// BackoutCount. What arrives after Move has begun is left.
//
// It works in batches, each all or nothing, so a message is always on exactly
// one of the queues. It returns how many were moved, also with an error; after
// mq.CallInterrupted, one more batch may have been.
func (c *Conn) Move(ctx context.Context, from, to string, opts ...GetOption) (int, error) {
	if to == "" {
		return 0, &mq.Error{Reason: mq.ObjectNameError, Detail: "the queue to move to has no name"}
	}
	return c.move(ctx, from, to, opts)
}

// MoveBack is Move to where each message's dead-letter header says that it was
// bound. A message with none is refused, with mq.DeadLetterHeaderError.
func (c *Conn) MoveBack(ctx context.Context, from string, opts ...GetOption) (int, error) {
	return c.move(ctx, from, "", opts)
}

func (c *Conn) move(ctx context.Context, from, to string, opts []GetOption) (moved int, err error) {
	config := newGetConfig(0, opts)
	cmd := commands.Move{From: from, To: to, Match: config.match, Limit: config.limit}
	for {
		k, err := c.exchange(ctx, &cmd)
		if err != nil {
			return moved, err
		}
		moved += k.answer.Count
		if !k.answer.More || config.limit > 0 && moved >= config.limit {
			return moved, nil
		}
		cmd.After, cmd.Horizon, cmd.Limit = k.answer.Cursor, k.answer.Horizon, max(config.limit-moved, 0)
	}
}
