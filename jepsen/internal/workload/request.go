package workload

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"raftmq/client"
	"raftmq/internal/chans"
	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	requestQueue = "REQUEST.QUEUE"
	replyModel   = "REQUEST.MODEL"
	// replyPatience is how long a requester still waits once the clients are to stop.
	replyPatience = 15 * time.Second
	// A requester hangs up after requestsPerConnection on average, and a server
	// backs out one unit of work in withdrawEvery.
	requestsPerConnection = 100
	withdrawEvery         = 16
)

// request has requesters wait on temporary queues for servers that reply under
// syncpoint. A Request has its reply's value as Number, and the Text "stored" if it
// is known to have been put. A server's Put has the request's value as Number.
func request() Workload {
	return Workload{
		Name: "request",
		Setup: func(ctx context.Context, e *Env) error {
			return e.Define(ctx, Near, "DEFINE QLOCAL("+requestQueue+") "+roomy, "DEFINE QMODEL("+replyModel+") DEFTYPE(TEMPDYN)")
		},
		Run: func(ctx context.Context, e *Env) {
			x := new(exchange)
			for i := range 2 {
				e.Play(ctx, Near, fmt.Sprint("requester ", i), x.requester(askByRequest))
				e.Play(ctx, Near, fmt.Sprint("plain requester ", i), x.requester(askByPutAndGet))
			}
			for i := range 3 {
				// Not Play, since servers must outlast the requesters.
				e.players.Go(func() {
					random := e.random(fmt.Sprint("server ", i))
					for x.wanted(e) && chans.Sleep(ctx, replayPause) {
						_ = e.connected(ctx, Near, fmt.Sprint("server ", i), random, x.serve) // its failure is on record
					}
				})
			}
		},
		Finish: func(ctx context.Context, e *Env) error {
			if err := e.Once(ctx, Near, "census", countTemporaryQueues); err != nil {
				return err
			}
			return e.drainQueues(ctx, Near, requestQueue)
		},
	}
}

// exchange lets the servers know whether anybody may still wait for them.
type exchange struct{ requesters atomic.Int64 }

func (x *exchange) wanted(e *Env) bool { return e.Running() || x.requesters.Load() > 0 }

// ask makes one request and waits for its reply, with the errors of Conn.Request.
type ask func(ctx context.Context, request *mq.Message) (*mq.Message, error)

func askByRequest(_ context.Context, c *Client) (ask, error) {
	return func(ctx context.Context, request *mq.Message) (*mq.Message, error) {
		return c.Request(ctx, requestQueue, request, client.ReplyModel(replyModel))
	}, nil
}

// askByPutAndGet takes whatever comes next for the reply, and so sees the stray
// and repeated replies that Conn.Request would discard.
func askByPutAndGet(ctx context.Context, c *Client) (ask, error) {
	replies, err := c.openQueue(ctx, replyModel, mq.Input, client.DynamicName("REQUEST.REPLY.*"))
	return func(ctx context.Context, request *mq.Message) (*mq.Message, error) {
		request.Type, request.ReplyToQ = mq.Request, replies.Name()
		if _, err := c.Put(ctx, requestQueue, request); err != nil {
			return nil, err
		}
		reply, err := replies.Get(ctx, client.WaitForever())
		if err != nil {
			return nil, &mq.Error{Reason: mq.CallInterrupted, Cause: errors.Join(mq.NoMessageAvailable, err), Detail: "no reply came: " + err.Error()}
		}
		return reply, nil
	}, err
}

func (x *exchange) requester(prepare func(context.Context, *Client) (ask, error)) part {
	return func(ctx context.Context, c *Client) error {
		x.requesters.Add(1)
		defer x.requesters.Add(-1)
		ask, err := prepare(ctx, c)
		if err != nil {
			return err
		}
		patient, giveUp := context.WithCancel(ctx)
		defer giveUp()
		go func() {
			for c.Running() && chans.Sleep(patient, idleWait) {
			}
			chans.Sleep(patient, replyPatience)
			giveUp()
		}()
		for c.Pause(ctx, 60*time.Millisecond) && c.Random.IntN(requestsPerConnection) > 0 {
			op := c.Start(history.Request, requestQueue)
			op.Value = c.NextValue()
			reply, err := ask(patient, message(op.Value))
			if err == nil {
				op.Number = int64(ValueOf(reply.Body))
			}
			if err == nil || errors.Is(err, mq.NoMessageAvailable) {
				op.Text = "stored"
			}
			if c.End(op, err); doneFor(patient, err) {
				return errors.Join(err, c.Confirm(ctx)) // which tells whether the connection lives
			}
		}
		return nil
	}
}

func (x *exchange) serve(ctx context.Context, c *Client) error {
	requests, err := c.openQueue(ctx, requestQueue, mq.Input)
	for err == nil && x.wanted(c.Env) {
		if failure := serveOne(ctx, c, requests); doneFor(ctx, failure) {
			err = failure
		} else if failure != nil && !errors.Is(failure, mq.NoMessageAvailable) {
			chans.Sleep(ctx, replayPause)
		}
	}
	return err
}

func serveOne(ctx context.Context, c *Client, requests *client.Queue) error {
	tx, unit := c.Begin(), c.NextUnit()
	start := func(kind history.Kind, object string) history.Op {
		op := c.Start(kind, object)
		op.Unit = unit
		return op
	}
	get := start(history.Get, requestQueue)
	asked, err := tx.Get(ctx, requests, client.Wait(idleWait))
	if get = c.Received(get, asked, err); err != nil {
		return errors.Join(err, tx.Backout(ctx))
	}

	put := start(history.Put, asked.ReplyToQ)
	put.Value, put.Number = c.NextValue(), int64(get.Value)
	err = tx.Reply(ctx, asked, message(put.Value))
	if c.End(put, err); err != nil && !errors.Is(err, mq.QueueDeleted) || c.Random.IntN(withdrawEvery) == 0 {
		backout := start(history.Backout, "")
		failure := tx.Backout(ctx)
		c.End(backout, failure)
		return errors.Join(err, failure)
	}

	commit := start(history.Commit, "")
	err = tx.Commit(ctx)
	c.End(commit, err)
	return err
}

// countTemporaryQueues records an Admin op whose Number is how many reply queues
// are left, and whose Object is one of them.
func countTemporaryQueues(ctx context.Context, c *Client) error {
	op := c.Start(history.Admin, "")
	op.Text = "DISPLAY QLOCAL(*) DEFTYPE"
	all, err := c.MQSC(ctx, op.Text)
	if err != nil {
		return err
	}
	for _, queue := range all.Objects {
		if queue.Get("DEFTYPE") == "TEMPDYN" {
			op.Object, op.Number = queue.Get("QUEUE"), op.Number+1
		}
	}
	c.End(op, nil)
	return nil
}
