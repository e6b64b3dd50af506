package cli

import (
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

type replyOptions struct {
	clientFlags
	selection
	messageOutput
	wait   time.Duration
	prefix string
}

func replyCommand() *cobra.Command {
	var o replyOptions
	cmd := &cobra.Command{
		Use:   "reply QUEUE",
		Short: "Answer each request with its own body, to try request",
		Long: `Print each request on a queue and answer it with its own body, until Ctrl-C.

A request is taken and answered in one unit of work. One whose requester has gone
is taken unanswered. Any other that cannot be answered, such as a message with no
ReplyToQ, is backed out and ends the command.`,
		Example: `  raftmq reply QUOTES --prefix 'you said: '`,
		Args:    exactArgs("QUEUE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(checkCount(cmd, o.count), checkWait(o.wait)); err != nil {
				return err
			}
			return o.run(cmd, args[0])
		},
	}
	o.register(cmd)
	o.registerSelection(cmd)
	o.registerOutput(cmd)
	cmd.Flags().DurationVar(&o.wait, "wait", 0, "stop when no request has come for this long, such as 5s or 0 (default: never)")
	cmd.Flags().StringVar(&o.prefix, "prefix", "", "start each reply with this `text`")
	return cmd
}

func (o *replyOptions) run(cmd *cobra.Command, name string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	surviveClosedPipe()
	conn, err := o.connect(ctx, cmd.CommandPath())
	if err != nil {
		return err
	}
	defer conn.Close() // each unit of work has ended by then
	queue, err := conn.Open(ctx, name, mq.Input)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s: serving %s\n", cmd.CommandPath(), queue.Name())

	finishing, cancel := withGrace(ctx)
	defer cancel()
	options, served := append(o.options(), waitOrForever(cmd, o.wait)), 0
	for ; o.count == 0 || served < o.count; served++ {
		var request *mq.Message
		err := conn.Transact(finishing, func(tx *client.Tx) (err error) {
			if request, err = tx.Get(ctx, queue, options...); err != nil {
				return err
			}
			return o.answer(finishing, tx, request)
		})
		switch {
		case err == nil:
		case request == nil && ctx.Err() != nil:
			return nil
		case request == nil && errors.Is(err, mq.NoMessageAvailable):
			return o.shortfall(queue.Name(), served)
		default:
			return fmt.Errorf("%w\nRequests served: %d", err, served)
		}
	}
	return nil
}

func (o *replyOptions) answer(ctx context.Context, tx *client.Tx, request *mq.Message) error {
	reply := &mq.Message{Body: append([]byte(o.prefix), request.Body...), Format: request.Format}
	if err := tx.Reply(ctx, request, reply); errors.Is(err, mq.QueueDeleted) {
		fmt.Fprintf(os.Stderr, "raftmq reply: the requester of %v has gone: %v\n", request.MsgID, err)
	} else if err != nil {
		return err
	}
	return o.style().print(request)
}
