package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"raftmq/client"
	"raftmq/mq"
)

func amqsgetCommand() *cobra.Command {
	var s sample
	cmd := &cobra.Command{
		Use:     "amqsget QUEUE [QMGR]",
		Short:   "Take and print messages, until none has come for 15 seconds",
		Example: "  raftmq amqsget ORDERS QM1",
	}
	wait := cmd.Flags().Duration("wait", 15*time.Second, "stop when no message has come for this long")
	return s.command(cmd, 0, func(ctx context.Context, _ []string) error {
		if err := checkWait(*wait); err != nil {
			return err
		}
		return s.session(ctx, "AMQSGET0", missingQueue, func(conn *client.Conn) error { return s.get(ctx, conn, *wait) })
	})
}

func (s *sample) get(ctx context.Context, conn *client.Conn, wait time.Duration) error {
	queue, err := conn.Open(ctx, s.object, mq.Input)
	if err != nil {
		return s.openFailed("queue", "input", err)
	}
	return s.printMessages(ctx, conn, queue.Consume(ctx, client.Wait(wait)), "")
}

// printMessages removes a message only once it has been written out. It prints
// prompt before each wait.
func (s *sample) printMessages(ctx context.Context, conn *client.Conn, deliveries iter.Seq2[*client.Delivery, error], prompt string) error {
	fmt.Print(prompt)
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	var getErr, writeErr error
	for delivery, err := range deliveries {
		if getErr = err; err != nil {
			break
		}
		body := delivery.Body
		if terminal {
			body = []byte(printable(string(body)))
		}
		if _, writeErr = fmt.Printf("message <%s>\n", body); writeErr != nil {
			delivery.Return()
			break
		}
		delivery.Ack()
		fmt.Print(prompt)
	}
	settling, cancel := withGrace(ctx)
	defer cancel()
	if err := conn.Flush(settling); err != nil {
		return s.callFailed("MQGET", fmt.Errorf("%w; the last messages printed may still be on the queue", err))
	}
	if err := cmp.Or(writeErr, context.Cause(ctx)); err != nil {
		return s.exit(1, err)
	}
	if getErr != nil {
		return s.callFailed("MQGET", getErr)
	}
	fmt.Println("no more messages")
	return nil
}
