package client

import (
	"context"
	"iter"

	"raftmq/commands"
	"raftmq/mq"
)

// Queue is an open queue. It stays open across failovers.
type Queue struct {
	conn          *Conn
	handle        uint64
	name          string
	pattern       string // of a subscription
	dynamic       Dynamic
	stopAtRefusal bool
	setsContext   bool

	stopped bool // a put failed before the broker could see it; guarded by conn.mu
}

// Dynamic says what sort of queue an Open made from a model queue.
type Dynamic uint8

// The sorts of dynamic queue.
const (
	NotDynamic = Dynamic(commands.NotDynamic) // the Open made no queue
	Temporary  = Dynamic(commands.Temporary)  // it goes when this Queue or its Conn is closed
	Permanent  = Dynamic(commands.Permanent)  // it stays until it is deleted
)

// Open opens a queue for what opts says, such as mq.Input|mq.Output. Opening a
// model queue makes a new queue: see Queue.Name and Queue.Dynamic.
func (c *Conn) Open(ctx context.Context, name string, opts mq.OpenOptions, more ...OpenOption) (*Queue, error) {
	cmd := &commands.Open{Name: name, Options: opts}
	for _, opt := range more {
		opt.applyOpen(cmd)
	}
	if !cmd.Topic.IsZero() {
		return nil, errTopicObject()
	}
	return c.open(ctx, cmd, opts)
}

// open runs a command that makes a handle.
func (c *Conn) open(ctx context.Context, cmd commands.Command, opts mq.OpenOptions) (*Queue, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k, err := c.roundTrip(ctx, cmd)
	if err != nil {
		if outcomeUnknown(err) {
			c.sendSoon(&commands.Close{Handle: k.seq}) // nobody else could
		}
		return nil, err
	}
	return &Queue{
		conn: c, handle: k.seq, name: k.answer.Name, pattern: k.answer.Pattern, dynamic: Dynamic(k.answer.Dynamic),
		stopAtRefusal: opts&mq.StopAtRefusal != 0,
		setsContext:   opts&mq.SetAllContext != 0,
	}, nil
}

// Name returns the queue's name. After opening a model, that is the new queue's.
func (q *Queue) Name() string { return q.name }

// Dynamic says whether the Open made this queue, and of which sort.
func (q *Queue) Dynamic() Dynamic { return q.dynamic }

// Close closes the queue, even if ctx ends first. Its waiting gets and its
// consumers end with mq.HandleError; deliveries can still be settled. If an
// option is refused, the queue stays open.
func (q *Queue) Close(ctx context.Context, opts ...CloseOption) error {
	cmd := &commands.Close{Handle: q.handle}
	for _, opt := range opts {
		opt.applyClose(cmd)
	}
	c := q.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.usable(); err != nil {
		return err
	}
	k := c.sendSoon(cmd)
	if !c.await(ctx, k) {
		return c.interrupted(ctx)
	}
	return k.err
}

// Inquire returns the attributes of a queue that was opened with mq.Inquire.
func (q *Queue) Inquire(ctx context.Context) (mq.Object, error) {
	k, err := q.conn.exchange(ctx, &commands.Inquire{Handle: q.handle})
	if err != nil {
		return mq.Object{}, err
	}
	if len(k.answer.Objects) == 0 {
		return mq.Object{}, &mq.Error{Reason: mq.UnexpectedError, Detail: "the reply lacks the queue's attributes"}
	}
	return k.answer.Objects[0], nil
}

// exchange locks c.mu for one round trip.
func (c *Conn) exchange(ctx context.Context, cmd commands.Command) (*call, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.roundTrip(ctx, cmd)
}

// Get removes the next message and returns it. With none, it fails with
// mq.NoMessageAvailable, at once unless it is told to Wait. If ctx ends first,
// it returns ctx's error and takes nothing.
//
// The message is gone for good a moment after Get returns. To keep it until it
// has been dealt with, use a Tx or Consume.
func (q *Queue) Get(ctx context.Context, opts ...GetOption) (*mq.Message, error) {
	return q.get(ctx, nil, opts)
}

func (q *Queue) get(ctx context.Context, tx *Tx, opts []GetOption) (*mq.Message, error) {
	config := newGetConfig(0, opts)
	cmd := &commands.Get{Handle: q.handle, UOW: tx.number(), Match: config.match, Wait: config.wait}
	if refusal := commands.Check(cmd); refusal != nil {
		return nil, refusal.Err()
	}
	c, k := q.conn, new(call)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.admit(ctx, getLane); err != nil {
		return nil, err
	}
	if err := tx.join(k); err != nil {
		return nil, err
	}
	c.send(k, cmd, nil)
	if err := c.result(ctx, k); err != nil {
		return nil, err
	}
	return &k.answer.Messages[0].Message, nil
}

// Browse yields the messages of a queue that was opened with mq.Browse, in the
// order that gets would take them, and removes none. It reads a page at a time,
// so it sees some of the changes that are made meanwhile.
//
// An error ends the sequence, except mq.ObjectDamaged, which stands for one
// message whose body cannot be read.
func (q *Queue) Browse(ctx context.Context, opts ...GetOption) iter.Seq2[*mq.Message, error] {
	config := newGetConfig(0, opts)
	return func(yield func(*mq.Message, error) bool) {
		cmd := commands.Browse{Handle: q.handle, Match: config.match, Limit: config.limit}
		for {
			k, err := q.conn.exchange(ctx, &cmd)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range k.answer.Messages {
				msg, err := &k.answer.Messages[i].Message, bodyError(k.answer, i)
				if err != nil {
					msg = nil
				}
				if !yield(msg, err) || cmd.Limit == 1 {
					return
				}
				cmd.Limit = max(cmd.Limit-1, 0)
			}
			if !k.answer.More {
				return
			}
			cmd.After = k.answer.Cursor
		}
	}
}

// Page is a part of a browse.
type Page struct {
	Messages []*mq.Message
	// Damaged has an mq.ObjectDamaged for each message whose body cannot be read.
	Damaged []error
	// Next is where the next page begins, if there is More. It is good on any
	// handle and connection.
	Next uint64
	More bool
}

// BrowsePage is Browse for a caller that cannot keep a loop going, such as a web
// page. after is zero, or an earlier page's Next. The broker bounds a page's bytes
// and work, so one can be shorter than its Limit, or empty, and still have More.
func (q *Queue) BrowsePage(ctx context.Context, after uint64, opts ...GetOption) (*Page, error) {
	config := newGetConfig(0, opts)
	k, err := q.conn.exchange(ctx, &commands.Browse{Handle: q.handle, Match: config.match, Limit: config.limit, After: after})
	if err != nil {
		return nil, err
	}
	page := &Page{Next: k.answer.Cursor, More: k.answer.More}
	for i := range k.answer.Messages {
		if err := bodyError(k.answer, i); err != nil {
			page.Damaged = append(page.Damaged, err)
		} else {
			page.Messages = append(page.Messages, &k.answer.Messages[i].Message)
		}
	}
	return page, nil
}
