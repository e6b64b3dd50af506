package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"raftmq/client"
	"raftmq/mq"
)

const (
	// maxUnanswered bounds the puts that are sent and not yet accounted for.
	maxUnanswered = 4096
	// interruptGrace is how long an interrupted command waits to learn what
	// became of the calls that it has made.
	interruptGrace = 2 * time.Second
)

// putFunc starts a put to an open queue or topic.
type putFunc func(context.Context, *mq.Message, ...client.PutOption) *client.PendingPut

// retaining returns a putFunc whose publications are retained.
func (put putFunc) retaining() putFunc {
	return func(ctx context.Context, message *mq.Message, opts ...client.PutOption) *client.PendingPut {
		return put(ctx, message, append(opts, client.Retain())...)
	}
}

// sentPut is a line on its way.
type sentPut struct {
	*client.PendingPut
	duplicate *bool // set by Wait; nil without a key
}

// pipeline puts bodies in order, without waiting for each answer, through a
// handle that stops at a refusal.
type pipeline struct {
	put      putFunc
	template mq.Message
	key      string        // line N gets the idempotency key key/N, unless blank
	ids      *bufio.Writer // takes a JSON line for each stored message, unless nil
}

// run returns once each body that was sent is accounted for. After a failure it
// does not wait for more input, which may never come.
func (p pipeline) run(ctx context.Context, bodies iter.Seq2[[]byte, error]) putResult {
	answering, cancel := withGrace(ctx)
	defer cancel()
	sending, stopSending := context.WithCancelCause(ctx)
	defer stopSending(nil)

	sent := make(chan sentPut, maxUnanswered)
	var sendErr error
	go func() {
		defer close(sent)
		sendErr = p.send(sending, bodies, sent)
	}()

	var result putResult
	var outputErr error
	line := 0
	for put := range sent {
		line++
		id, err := put.Wait(answering)
		switch {
		case err == nil && result.err == nil:
			result.stored = line
			duplicate := put.duplicate != nil && *put.duplicate
			if duplicate {
				result.duplicates++
			}
			outputErr = p.print(line, id, duplicate, len(sent) == 0)
		case err == nil || errors.Is(err, mq.CallInterrupted):
			// Even a put that succeeded is not in the stored run if an earlier one is in doubt.
			result.unknown = line - result.stored
		}
		if result.err == nil {
			result.err = err
		}
		if failure := cmp.Or(err, outputErr); failure != nil {
			stopSending(failure)
		}
	}
	if p.ids != nil {
		outputErr = p.ids.Flush()
	}
	if errors.Is(result.err, context.Canceled) && result.unknown == 0 {
		result.err = cmp.Or(context.Cause(ctx), outputErr, result.err) // what cancelled it
	}
	result.err = cmp.Or(result.err, sendErr, outputErr)
	return result
}

// send reads in a goroutine of its own, since a read cannot be interrupted.
func (p pipeline) send(ctx context.Context, bodies iter.Seq2[[]byte, error], sent chan<- sentPut) error {
	read := make(chan []byte, 1)
	var readErr error
	go func() {
		defer close(read)
		for body, err := range bodies {
			if readErr = err; err != nil {
				return
			}
			select {
			case read <- body:
			case <-ctx.Done():
				readErr = context.Cause(ctx)
				return
			}
		}
	}()

	message := p.template
	for line := 1; ctx.Err() == nil; line++ {
		select {
		case <-ctx.Done():
		case body, more := <-read:
			if !more {
				return readErr
			}
			message.Body = body
			sent <- p.start(ctx, line, &message)
		}
	}
	return context.Cause(ctx)
}

func (p pipeline) start(ctx context.Context, line int, message *mq.Message) sentPut {
	if p.key == "" {
		return sentPut{PendingPut: p.put(ctx, message)}
	}
	duplicate := new(bool)
	key := client.IdempotencyKey(p.key + "/" + strconv.Itoa(line))
	return sentPut{p.put(ctx, message, key, client.ReportDuplicate(duplicate)), duplicate}
}

// print's error stays with the writer, so a later call returns it too.
func (p pipeline) print(line int, id mq.ID, duplicate, flush bool) error {
	if p.ids == nil {
		return nil
	}
	mark := ""
	if duplicate {
		mark = `,"duplicate":true`
	}
	if _, err := fmt.Fprintf(p.ids, `{"line":%d,"msg_id":"%v"%s}`+"\n", line, id, mark); err != nil || !flush {
		return err
	}
	return p.ids.Flush()
}

// withGrace returns a context that ends interruptGrace after its parent.
func withGrace(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(interruptGrace, cancel) })
	return ctx, func() { stop(); cancel() }
}
