package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/mq"
)

// browsePoll is how often a waiting browse looks again. Each look is an entry
// in the log, since the broker has no waiting browse.
const browsePoll = 250 * time.Millisecond

func browseCommand() *cobra.Command {
	var o readOptions
	cmd := o.command(mq.Browse, o.browse, &cobra.Command{
		Use:   "browse QUEUE",
		Short: "Print a queue's messages, and leave them there",
		Long: `Print a queue's messages in the order that get would, and leave them there.

An empty queue is no failure, unless --count or an id asked for messages that are not there (2033).`,
		Example: `  raftmq browse ORDERS
  raftmq browse ORDERS --count 10 --json`,
	})
	cmd.Flag("wait").Usage = "first wait this long for a message, or for --count of them, such as 5s"
	return cmd
}

func (o *readOptions) browse(ctx context.Context, _ *client.Conn, queue *client.Queue) (int, error) {
	if err := o.awaitMessages(ctx, queue); err != nil {
		return 0, err
	}
	out, style := bufio.NewWriterSize(os.Stdout, writeBytes), o.style()
	var text bytes.Buffer
	var failure error
	count := 0
	for message, err := range queue.Browse(ctx, o.options()...) {
		if errors.Is(err, mq.ObjectDamaged) {
			fmt.Fprintln(os.Stderr, "raftmq browse: passing over a message:", err)
			failure = err
			continue
		}
		if text.Reset(); err == nil {
			err = style.write(&text, message)
		}
		if err == nil {
			_, err = text.WriteTo(out)
		}
		if err != nil {
			failure = cmp.Or(context.Cause(ctx), err)
			break
		}
		count++
	}
	return count, cmp.Or(failure, out.Flush())
}

// awaitMessages returns when the queue has enough to show, or --wait is over.
// It leaves the queue's errors to the browse that follows.
func (o *readOptions) awaitMessages(ctx context.Context, queue *client.Queue) error {
	wanted := max(o.count, 1)
	for deadline := time.Now().Add(o.wait); time.Now().Before(deadline); {
		found := 0
		for _, err := range queue.Browse(ctx, append(o.options(), client.Limit(wanted))...) {
			if found++; err != nil || found == wanted {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(browsePoll, time.Until(deadline))):
		}
	}
	return nil
}
