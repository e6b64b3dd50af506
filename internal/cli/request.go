package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/mq"
)

const defaultReplyWait = 30 * time.Second

type requestOptions struct {
	clientFlags
	messageInput
	messageOutput
	wait   time.Duration
	model  string
	target string
}

func requestCommand() *cobra.Command {
	var o requestOptions
	cmd := &cobra.Command{
		Use:   "request QUEUE",
		Short: "Send each line of stdin as a request, and print its reply",
		Long: `Send each line of stdin as a request, and print its reply before sending the next.

Replies come to a temporary queue, which is the request's ReplyToQ, and must have
the request's MsgId as their CorrelId. A change of leader is only a pause.`,
		Example: `  raftmq reply QUOTES &
  echo EURUSD | raftmq request QUOTES
  raftmq request QUOTES --file query.xml --wait 5s --expiry 5s --model REPLY.MODEL`,
		Args: exactArgs("QUEUE"),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	o.register(cmd)
	o.registerInput(cmd)
	o.registerOutput(cmd)
	cmd.Flags().DurationVar(&o.wait, "wait", defaultReplyWait, "how long to wait for each reply")
	cmd.Flags().StringVar(&o.model, "model", "", "the TEMPDYN model `queue` for the replies (default SYSTEM.DEFAULT.MODEL.QUEUE)")
	registerTarget(cmd, &o.target)
	return cmd
}

// run has nothing to finish at Ctrl-C: the reply queue goes with the connection.
func (o *requestOptions) run(cmd *cobra.Command, queue string) error {
	if o.wait <= 0 {
		return fmt.Errorf("--wait %v leaves no time for a reply", o.wait)
	}
	bodies, done, err := o.read(cmd)
	if err != nil {
		return err
	}
	defer done()
	conn, err := o.connect(cmd.Context(), cmd.CommandPath())
	if err != nil {
		return err
	}
	defer conn.Close() // each request has been answered or reported by then

	style, answered := o.style(), 0
	for body, err := range bodies {
		var reply *mq.Message
		if err == nil {
			reply, err = o.ask(cmd.Context(), conn, queue, body)
		}
		if err == nil {
			err = style.print(reply)
		}
		if err != nil {
			return fmt.Errorf("%w\nThat was request %d, and no later one was sent", err, answered+1)
		}
		answered++
	}
	return nil
}

func (o *requestOptions) ask(ctx context.Context, conn *client.Conn, queue string, body []byte) (*mq.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, o.wait)
	defer cancel()
	request := o.template
	request.Body = body
	reply, err := conn.Request(ctx, queue, &request, client.ReplyModel(o.model), client.TargetQueueManager(o.target))
	if errors.Is(err, mq.NoMessageAvailable) && errors.Is(err, context.DeadlineExceeded) {
		return nil, &mq.Error{Reason: mq.NoMessageAvailable,
			Detail: fmt.Sprintf("no reply came within %v; the request was put to %s, and may still be served", o.wait, queue)}
	}
	return reply, err
}
