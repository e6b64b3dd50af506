package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"raftmq/commands"
	"raftmq/internal/amqpid"
	"raftmq/mq"
)

const defaultReplyModel = "SYSTEM.DEFAULT.MODEL.QUEUE"

// RequestOption changes where Request puts, or how it gets its reply.
type RequestOption interface{ applyRequest(*requestConfig) }

type requestConfig struct {
	model, qmgr string
}

type requestOption func(*requestConfig)

func (o requestOption) applyRequest(config *requestConfig) { o(config) }

// ReplyModel names the model of the queue for replies, which must have
// DEFTYPE(TEMPDYN). The default is SYSTEM.DEFAULT.MODEL.QUEUE.
func ReplyModel(name string) RequestOption {
	return requestOption(func(c *requestConfig) { c.model = name })
}

// Request puts msg to a queue as a request, and waits until ctx ends for the
// reply: the first message whose CorrelID is the request's MsgID. It does not
// change msg, and makes a MsgID if msg has none.
//
// A connection's requests share one temporary queue for each model, and any
// number may wait at once. A reply that nobody waits for is discarded.
//
// If the request was stored and no reply came, the error matches both
// mq.CallInterrupted, since it may yet be served, and mq.NoMessageAvailable.
func (c *Conn) Request(ctx context.Context, queue string, msg *mq.Message, opts ...RequestOption) (*mq.Message, error) {
	if msg == nil {
		return nil, errNilMessage()
	}
	var config requestConfig
	for _, opt := range opts {
		opt.applyRequest(&config)
	}
	request := *msg
	// The id is made here, as the reply can be there before the put has returned.
	if request.MsgID.IsZero() {
		rand.Read(request.MsgID[:])
	}
	reply := make(chan *mq.Message, 1)
	replies, err := c.expect(ctx, cmp.Or(config.model, defaultReplyModel), request.MsgID, reply)
	if err != nil {
		return nil, err
	}
	defer replies.forget(request.MsgID)

	request.Type, request.ReplyToQ, request.ReplyToQMgr = mq.Request, replies.queue.name, ""
	if _, err := c.Put(ctx, queue, &request, TargetQueueManager(config.qmgr)); err != nil {
		return nil, err
	}
	select {
	case message := <-reply:
		return message, nil
	case <-replies.ended:
		err = replies.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if len(reply) > 0 {
		return <-reply, nil
	}
	return nil, &mq.Error{Reason: mq.CallInterrupted, Cause: errors.Join(mq.NoMessageAvailable, err),
		Detail: "the request was put to " + queue + ", and no reply came: " + err.Error()}
}

// replyQueue is a temporary queue that a goroutine keeps empty, for as long as
// the connection lasts.
type replyQueue struct {
	conn  *Conn
	model string

	opened chan struct{} // closed once queue is set
	queue  *Queue
	ended  chan struct{} // closed once err is set
	err    error

	waiting map[mq.ID]chan<- *mq.Message // by the request's MsgID; guarded by conn.mu
}

// expect has the reply to id sent on the channel, and returns its open queue.
func (c *Conn) expect(ctx context.Context, model string, id mq.ID, reply chan<- *mq.Message) (*replyQueue, error) {
	c.mu.Lock()
	r := c.replies[model]
	if r == nil {
		r = &replyQueue{conn: c, model: model, opened: make(chan struct{}), ended: make(chan struct{}), waiting: map[mq.ID]chan<- *mq.Message{}}
		c.replies[model] = r
		go r.run()
	}
	c.mu.Unlock()

	select {
	case <-r.opened:
	case <-r.ended:
	case <-ctx.Done():
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return nil, c.gaveUp(ctx)
	case r.err != nil:
		return nil, r.err
	case r.waiting[id] != nil:
		return nil, commands.Refusef(mq.DescriptorError, "another request with MsgID %v is waiting for its reply", id).Err()
	}
	r.waiting[id] = reply
	return r, nil
}

func (r *replyQueue) forget(id mq.ID) {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	delete(r.waiting, id)
}

// run belongs to no one request, so only the connection's end interrupts it.
// After a failure, the next request starts afresh.
func (r *replyQueue) run() {
	c := r.conn
	queue, err := c.Open(context.Background(), r.model, mq.Input)
	if err == nil {
		err = r.serve(queue)
		var opts []CloseOption
		if queue.dynamic == Permanent {
			opts = append(opts, Delete())
		}
		_ = queue.Close(context.Background(), opts...) // err says what went wrong
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.replies, r.model)
	r.err = cmp.Or(c.usable(), err)
	close(r.ended)
}

func (r *replyQueue) serve(queue *Queue) error {
	// Others may own a lasting queue's messages, and these would be discarded.
	if queue.dynamic != Temporary {
		return commands.Refusef(mq.QueueTypeError, "replies need a model queue with DEFTYPE(TEMPDYN), and %s is not one", r.model).Err()
	}
	r.queue = queue
	close(r.opened)
	for d, err := range queue.Consume(context.Background()) {
		if err != nil {
			return err
		}
		r.dispatch(d)
	}
	return &mq.Error{Reason: mq.UnexpectedError, Detail: "the consumer of " + queue.name + " has ended"}
}

func (r *replyQueue) dispatch(d *Delivery) {
	c := r.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	// The queue goes with a closing connection, whose Close must not fail for this.
	if c.usable() == nil {
		c.settle(d, settlement{as: commands.Accept}, nil)
	}
	select {
	case r.waiting[d.CorrelID] <- d.Message:
	default: // nobody waits, or has been given a reply already
	}
}

// Reply puts reply to the request's ReplyToQ at its ReplyToQMgr, with the
// request's MsgID as its CorrelID and, unless it sets its own, the request's
// priority and persistence. It does not change reply.
//
// If the requester has gone, and its temporary queue with it, the error is
// mq.QueueDeleted. A reply that has to cross a channel is dead-lettered at the
// far end instead.
func (c *Conn) Reply(ctx context.Context, request, reply *mq.Message, opts ...PutOption) error {
	return c.reply(ctx, nil, request, reply, opts)
}

// Reply is Conn.Reply, but the requester gets nothing until the commit. After
// mq.QueueDeleted, as after any refusal, the Tx can still commit.
func (tx *Tx) Reply(ctx context.Context, request, reply *mq.Message, opts ...PutOption) error {
	return tx.conn.reply(ctx, tx, request, reply, opts)
}

func (c *Conn) reply(ctx context.Context, tx *Tx, request, reply *mq.Message, opts []PutOption) error {
	switch {
	case request == nil || reply == nil:
		return errNilMessage()
	case request.ReplyToQ == "":
		return commands.Refusef(mq.MissingReplyToQueue, "message %v has no ReplyToQ, so it cannot be replied to", request.MsgID).Err()
	}
	msg := *reply
	msg.CorrelID, msg.Properties = request.MsgID, amqpid.ForReply(request, msg.Properties)
	msg.Type = cmp.Or(msg.Type, mq.Reply)
	msg.Priority = cmp.Or(msg.Priority, request.Priority)
	msg.Persistence = cmp.Or(msg.Persistence, request.Persistence)
	_, err := c.putNow(ctx, destination{name: request.ReplyToQ, qmgr: request.ReplyToQMgr, isReply: true, tx: tx}, &msg, opts)
	return err
}
