package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/mq"
)

// maxPutKeyBytes leaves room in an idempotency key for a slash and a line's number.
const maxPutKeyBytes = commands.MaxKeyBytes - len("/9223372036854775807")

// putOptions are what put and pub share.
type putOptions struct {
	clientFlags
	messageInput
	key  string
	json bool
}

// opener opens what a command puts to.
type opener func(ctx context.Context, conn *client.Conn, name string) (putFunc, error)

func putCommand() *cobra.Command {
	var o putOptions
	var dynamicName, target string
	open := func(ctx context.Context, conn *client.Conn, name string) (putFunc, error) {
		queue, err := conn.Open(ctx, name, mq.Output|mq.StopAtRefusal, client.DynamicName(dynamicName), client.TargetQueueManager(target))
		if err != nil {
			return nil, err
		}
		if queue.Dynamic() == client.Temporary || o.key != "" {
			if err := refuseModel(ctx, name, queue); err != nil {
				return nil, err
			}
		}
		return queue.PutAsync, o.announce(queue)
	}
	cmd := o.command(&cobra.Command{
		Use:   "put QUEUE",
		Short: "Put each line of stdin as a message",
		Long: `Put each line of stdin as a message, in order. An empty line is an empty message.

A change of leader is only a pause: every line is stored once. After a refusal no
later line is stored, and the error names the first line that was not.

If QUEUE is a model with DEFTYPE(PERMDYN), the new queue's name is printed first.
With --idempotency-key a model is refused.`,
		Args: exactArgs("QUEUE"),
		Example: `  echo hello | raftmq put ORDERS
  seq 100000 | raftmq put ORDERS --persistent --json
  echo hello | raftmq put INVOICES --target-qmgr QM2
  raftmq put PAYMENTS --idempotency-key payroll-march < payroll.txt
  raftmq put ORDERS --file invoice.pdf --expiry 1h --correl-id order-17 --property pages:int=5`,
	}, open)
	cmd.Flags().StringVar(&dynamicName, "dynamic-name", "", "`name` of the queue to make from a model; a final * becomes a unique suffix (default AMQ.*)")
	registerTarget(cmd, &target)
	return cmd
}

func registerTarget(cmd *cobra.Command, target *string) {
	cmd.Flags().StringVar(target, "target-qmgr", "", "`name` of the queue manager that has QUEUE, if that is not the one connected to")
}

// refuseModel fails if opening name has made the queue, which it then deletes. A
// command that may be run again must find the same queue each time.
func refuseModel(ctx context.Context, name string, queue *client.Queue) error {
	var why string
	switch queue.Dynamic() {
	case client.NotDynamic:
		return nil
	case client.Temporary:
		why = "DEFTYPE(TEMPDYN): the queue that it makes would be deleted, with its messages, as soon as this command ends"
	case client.Permanent:
		why = "DEFTYPE(PERMDYN): each run would make another queue, so a second could not tell what the first had stored"
	}
	refusal := &mq.Error{Reason: mq.QueueTypeError, Detail: name + " is a model queue with " + why + ". Name a queue that is not a model"}
	if err := queue.Close(ctx, client.Delete()); err != nil {
		return fmt.Errorf("%w\nThe queue %s may be left behind: %w", refusal, queue.Name(), err)
	}
	return refusal
}

// announce names a queue that the open has made from a model.
func (o *putOptions) announce(queue *client.Queue) (err error) {
	switch {
	case queue.Dynamic() == client.NotDynamic:
	case o.json:
		err = jsonLines(os.Stdout).Encode(map[string]string{"queue": queue.Name()})
	default:
		_, err = fmt.Println(queue.Name())
	}
	return err
}

func (o *putOptions) command(cmd *cobra.Command, open opener) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return o.run(cmd, optionalArg(args, 0), open) }
	o.register(cmd)
	o.registerInput(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.template.ReplyToQ, "reply-to", "", "the `queue` that should get the reply")
	flags.StringVar(&o.key, "idempotency-key", "", "store each line once, however often this is run: line N gets the key `KEY`/N")
	flags.BoolVar(&o.json, "json", false, "print each line's number and msg_id once it is stored")
	return cmd
}

func (o *putOptions) run(cmd *cobra.Command, name string, open opener) error {
	if len(o.key) > maxPutKeyBytes {
		return fmt.Errorf("--idempotency-key has %d bytes, and the limit is %d", len(o.key), maxPutKeyBytes)
	}
	bodies, done, err := o.read(cmd)
	if err != nil {
		return err
	}
	defer done()

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	surviveClosedPipe()
	conn, err := o.connect(ctx, cmd.CommandPath())
	if err != nil {
		return err
	}
	// Each put has been answered or reported by then, so Close has nothing to add.
	defer conn.Close()
	p := pipeline{template: o.template, key: o.key}
	if p.put, err = open(ctx, conn, name); err != nil {
		return err
	}
	if o.json {
		p.ids = bufio.NewWriter(os.Stdout)
	}
	result := p.run(ctx, bodies)
	if result.duplicates > 0 {
		fmt.Fprintf(os.Stderr, "%s: messages that had been stored before under this key, and were not stored again: %d\n", cmd.CommandPath(), result.duplicates)
	}
	switch {
	case result.err == nil:
		return nil
	case o.file != "":
		return fmt.Errorf("%w\n%s", result.err, result.ofMessage())
	}
	return fmt.Errorf("%w\n%s", result.err, result.ofLines())
}

// putResult divides the input: the first lines are stored, the next may be, and
// the rest are not.
type putResult struct {
	stored     int
	duplicates int // of those stored: by an earlier run, under the same key
	unknown    int
	err        error
}

func (r putResult) ofMessage() string {
	switch {
	case r.stored > 0:
		return "The message is stored."
	case r.unknown > 0:
		return "The message may or may not be stored."
	}
	return "The message was not stored."
}

func (r putResult) ofLines() string {
	text := ""
	if r.stored == 1 {
		text = "Stored: line 1. "
	} else if r.stored > 1 {
		text = fmt.Sprintf("Stored: lines 1 to %d. ", r.stored)
	}
	next := r.stored + 1
	if r.unknown == 1 {
		text += fmt.Sprintf("Unknown: line %d. ", next)
	} else if r.unknown > 1 {
		text += fmt.Sprintf("Unknown: lines %d to %d. ", next, r.stored+r.unknown)
	}
	return text + fmt.Sprintf("Not stored: line %d and any after it.", next+r.unknown)
}
