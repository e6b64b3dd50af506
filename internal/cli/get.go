package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/mq"
)

// writeBytes is how much output gathers before it is written, while more
// messages are ready.
const writeBytes = 64 << 10

// readOptions are what get and browse share.
type readOptions struct {
	clientFlags
	selection
	messageOutput
	wait time.Duration
}

// reader writes out a queue's messages, and returns how many there were.
type reader func(ctx context.Context, conn *client.Conn, queue *client.Queue) (int, error)

func getCommand() *cobra.Command {
	var o readOptions
	return o.command(mq.Input, o.get, &cobra.Command{
		Use:   "get QUEUE",
		Short: "Take a queue's messages, and print a body a line",
		Long: `Take all of a queue's messages, and print a body a line.

A message is removed only once it has been written out. An empty queue is no
failure, unless --count or an id asked for messages that did not come (2033).`,
		Example: `  raftmq get ORDERS
  raftmq get REPLIES --correl-id order-17 --count 1 --wait 30s --json
  raftmq get PAYMENTS --selector "amount > 1000 AND currency = 'EUR'"
  raftmq get ORDERS --count 1 --raw > invoice.pdf`,
	})
}

func (o *readOptions) command(open mq.OpenOptions, read reader, cmd *cobra.Command) *cobra.Command {
	cmd.Args = exactArgs("QUEUE")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(checkCount(cmd, o.count), checkWait(o.wait)); err != nil {
			return err
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		surviveClosedPipe()
		conn, err := o.connect(ctx, cmd.CommandPath())
		if err != nil {
			return err
		}
		defer conn.Close() // get has flushed its acknowledgements by then
		queue, err := conn.Open(ctx, args[0], open)
		if err != nil {
			return err
		}
		count, err := read(ctx, conn, queue)
		return cmp.Or(err, o.shortfall(queue.Name(), count))
	}
	o.register(cmd)
	o.registerSelection(cmd)
	o.registerOutput(cmd)
	cmd.Flags().DurationVar(&o.wait, "wait", 0, "stop only when no message has come for this long, such as 5s")
	return cmd
}

func (o *readOptions) get(ctx context.Context, conn *client.Conn, queue *client.Queue) (int, error) {
	deliveries := queue.Consume(ctx, append(o.options(), client.Wait(o.wait))...)
	return printer{style: o.style(), rest: "The rest are still on the queue."}.run(ctx, conn, deliveries)
}

// printer writes deliveries to stdout, and accounts for them after a failure.
type printer struct {
	style messageStyle
	rest  string // says what has become of the messages that were not written
	// endless means that Ctrl-C is the usual way to stop, and no failure.
	endless bool
}

func (p printer) run(ctx context.Context, conn *client.Conn, deliveries iter.Seq2[*client.Delivery, error]) (int, error) {
	out := deliveryWriter{w: os.Stdout, style: p.style}
	var getErr, writeErr error
	for delivery, err := range deliveries {
		if getErr = err; err != nil {
			break
		}
		if writeErr = out.add(delivery); writeErr != nil {
			break
		}
	}
	if ctx.Err() != nil {
		if getErr = context.Cause(ctx); p.endless {
			getErr = nil
		}
	}
	failure := cmp.Or(getErr, writeErr, out.flush())

	settling, cancel := withGrace(ctx)
	defer cancel()
	account := fmt.Sprintf("Messages written and removed: %d. %s", out.written, p.rest)
	if err := conn.Flush(settling); err != nil && out.written > 0 {
		failure = cmp.Or(failure, err)
		account = fmt.Sprintf("Messages written: %d. The last few of them may still be on the queue.", out.written)
	}
	if failure != nil {
		return out.written, fmt.Errorf("%w\n%s", failure, account)
	}
	return out.written, nil
}

// deliveryWriter acknowledges a message only when the last of its bytes has
// been written, and gives back those that could not be.
type deliveryWriter struct {
	w       io.Writer
	style   messageStyle
	buffer  bytes.Buffer
	waiting []buffered
	written int
}

type buffered struct {
	delivery *client.Delivery
	end      int // in the buffer
}

func (w *deliveryWriter) add(delivery *client.Delivery) error {
	if err := w.style.write(&w.buffer, delivery.Message); err != nil {
		delivery.Return()
		return errors.Join(err, w.flush())
	}
	w.waiting = append(w.waiting, buffered{delivery, w.buffer.Len()})
	if delivery.Buffered() > 0 && w.buffer.Len() < writeBytes {
		return nil
	}
	return w.flush()
}

func (w *deliveryWriter) flush() error {
	if len(w.waiting) == 0 {
		return nil
	}
	n, err := w.w.Write(w.buffer.Bytes())
	for _, b := range w.waiting {
		if b.end <= n {
			b.delivery.Ack()
			w.written++
		} else {
			b.delivery.Return()
		}
	}
	w.buffer.Reset()
	w.waiting = w.waiting[:0]
	return err
}
