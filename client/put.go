package client

import (
	"bytes"
	"cmp"
	"context"

	"raftmq/commands"
	"raftmq/mq"
)

// Put stores a message, and returns its MsgID once it is synced on a majority
// of the nodes. It does not change msg.
func (q *Queue) Put(ctx context.Context, msg *mq.Message, opts ...PutOption) (mq.ID, error) {
	return q.conn.putNow(ctx, destination{queue: q}, msg, opts)
}

// PutAsync starts a Put without waiting for its outcome. Puts take effect in
// the order of their calls, and msg may be reused at once. It blocks only while
// too much is unanswered, and ctx bounds only that wait.
//
// One put can be refused while later ones are stored, unless the queue was
// opened with mq.StopAtRefusal.
func (q *Queue) PutAsync(ctx context.Context, msg *mq.Message, opts ...PutOption) *PendingPut {
	return q.conn.startPut(ctx, destination{queue: q}, msg, opts, true)
}

// Put opens a queue, puts one message and closes it, all in one command.
func (c *Conn) Put(ctx context.Context, queue string, msg *mq.Message, opts ...PutOption) (mq.ID, error) {
	return c.putNow(ctx, destination{name: queue}, msg, opts)
}

// PutAsync is Queue.PutAsync to any Target.
func (c *Conn) PutAsync(ctx context.Context, to Target, msg *mq.Message, opts ...PutOption) *PendingPut {
	return c.startPut(ctx, to.target(nil), msg, opts, true)
}

// PendingPut is a put whose outcome may not have come yet.
type PendingPut struct {
	conn        *Conn
	call        call
	idempotency idempotency
}

// Done returns a channel that is closed once Wait would not block.
func (p *PendingPut) Done() <-chan struct{} {
	p.conn.mu.Lock()
	defer p.conn.mu.Unlock()
	return p.call.doneChannel()
}

// Wait returns the put's outcome. If ctx ends first, the error is
// mq.CallInterrupted; the put goes on, and Wait may be called again.
func (p *PendingPut) Wait(ctx context.Context) (mq.ID, error) {
	c, k := p.conn, &p.call
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.await(ctx, k) {
		err := c.interrupted(ctx)
		k.tx.doom(err)
		return mq.ID{}, err
	}
	k.unobserved = false
	k.tx.forgetObserved()
	p.idempotency.report(k.duplicate)
	return k.msgID, k.err
}

// destination is where a put goes: to a handle, or else to the name of a queue
// or a topic.
type destination struct {
	queue   *Queue
	name    string
	isTopic bool   // name is a topic string
	qmgr    string // of a reply, which no option may change
	isReply bool
	tx      *Tx
}

func (c *Conn) putNow(ctx context.Context, to destination, msg *mq.Message, opts []PutOption) (mq.ID, error) {
	p := c.startPut(ctx, to, msg, opts, false)
	k := &p.call
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.result(ctx, k)
	if outcomeUnknown(err) {
		to.tx.doom(err)
	} else if err != nil {
		to.stop(c)
	}
	p.idempotency.report(k.duplicate)
	return k.msgID, err
}

// startPut locks c.mu itself, after it has copied a long body.
func (c *Conn) startPut(ctx context.Context, to destination, msg *mq.Message, opts []PutOption, async bool) *PendingPut {
	var body []byte
	config := newPutConfig(opts)
	err := c.checkPut(to, msg, &config)
	if err == nil {
		if body = msg.Body; len(body) > maxInlineBody {
			body = bytes.Clone(body)
		}
	}
	p := &PendingPut{conn: c, call: call{kind: commands.KindPut, unobserved: async}, idempotency: config.idempotency}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		err = c.admit(ctx, mainLane)
	}
	if ended := to.tx.join(&p.call); ended != nil {
		err = ended
	}
	if err == nil {
		err = c.sendPut(&p.call, to, msg, body, &config)
	}
	if err != nil {
		to.stop(c)
		c.finish(&p.call, err)
	}
	return p
}

func (c *Conn) checkPut(to destination, msg *mq.Message, config *putConfig) error {
	switch {
	case to.queue != nil && to.queue.conn != c:
		return errForeign("queue")
	case msg == nil:
		return errNilMessage()
	case len(msg.Body) > mq.MaxMessageBytes:
		return commands.Refusef(mq.MessageTooBigForQueueManager, "the message has %d bytes, and no MAXMSGL allows more than %d",
			len(msg.Body), mq.MaxMessageBytes).Err()
	case to.isTopic && to.name == "" && config.topicObject == "":
		return errNoTopic()
	case !to.isTopic && config.topicObject != "":
		return errTopicObject()
	case config.qmgr != "" && (to.isTopic || to.isReply || to.queue != nil):
		return errTargetQueueManager()
	case to.tx != nil && config.keyed:
		return &mq.Error{Reason: mq.OptionsError, Detail: "in a unit of work, give the idempotency key to the commit"}
	}
	return config.check()
}

func (c *Conn) sendPut(k *call, to destination, msg *mq.Message, body []byte, config *putConfig) error {
	c.put = commands.Put{UOW: to.tx.number(), Chunks: chunksOf(len(body)), Message: *msg, Retain: config.retain, Key: config.key}
	c.put.Message.Body = nil
	if to.isTopic {
		c.put.Topic = commands.Topic{Object: config.topicObject, String: to.name}
	} else {
		c.put.Queue, c.put.QMgr = to.name, cmp.Or(to.qmgr, config.qmgr)
	}
	if q := to.queue; q != nil {
		if q.stopped {
			return (&commands.Refusal{Reason: mq.BackedOut, Object: q.name}).Err()
		}
		c.put.Handle, c.put.SetContext, k.queue = q.handle, q.setsContext, q
	}
	if refusal := commands.Check(&c.put); refusal != nil {
		return refusal.Err()
	}
	c.send(k, &c.put, body)
	return nil
}

// stop does for a put that failed here what the broker does for one that it
// refuses.
func (to destination) stop(c *Conn) {
	if q := to.queue; q != nil && q.conn == c && q.stopAtRefusal {
		q.stopped = true
	}
}

func errForeign(what string) error {
	return &mq.Error{Reason: mq.HandleError, Detail: "the " + what + " belongs to another connection"}
}

func errNilMessage() error {
	return &mq.Error{Reason: mq.DescriptorError, Detail: "the message is nil"}
}
