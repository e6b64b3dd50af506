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
)

type subOptions struct {
	clientFlags
	messageOutput
	count                   int
	wait                    time.Duration
	topic, object           string
	durable, clientID       string
	selector, destination   string
	shared, newOnly, remove bool
}

func subCommand() *cobra.Command {
	var o subOptions
	cmd := &cobra.Command{
		Use:   "sub [TOPIC]",
		Short: "Subscribe to a topic, and print a body a line",
		Long: `Subscribe to a topic, and print a body a line until Ctrl-C. In TOPIC, a level that
is # matches any number of levels, and + exactly one.

Without --durable, the subscription ends with this command. A durable one goes on
collecting until it is removed, and TOPIC may be left out to resume it. A message
is removed only once it has been written out.`,
		Example: `  raftmq sub 'finance/#'
  raftmq sub 'finance/+/eur' --durable ledger --selector 'amount > 1000' --wait 0
  raftmq sub --durable ledger --count 10 --json
  raftmq sub --durable ledger --remove`,
		Args: argsAndOptional(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.topic = optionalArg(args, 0)
			if err := cmp.Or(o.check(cmd), checkCount(cmd, o.count), checkWait(o.wait)); err != nil {
				return err
			}
			return o.run(cmd)
		},
	}
	o.register(cmd)
	o.registerOutput(cmd)
	flags := cmd.Flags()
	flags.IntVarP(&o.count, "count", "n", 0, "stop after this many messages, and fail if --wait ends first")
	flags.DurationVar(&o.wait, "wait", 0, "stop when no message has come for this long, such as 5s or 0 (default: never)")
	flags.StringVar(&o.selector, "selector", "", selectorHelp)
	flags.StringVar(&o.object, "topic-object", "", topicObjectHelp)
	flags.StringVar(&o.durable, "durable", "", "make or resume the durable subscription of this `name`")
	flags.StringVar(&o.clientID, "client-id", "", "with --durable: the subscription's name in MQSC is `ID`:NAME")
	flags.BoolVar(&o.shared, "shared", false, "with --durable: share its messages with others that say --shared")
	flags.BoolVar(&o.newOnly, "new-only", false, "do not start with the retained publications")
	flags.StringVar(&o.destination, "dest", "", "have the publications put to this `queue`, and take all that is on it")
	flags.BoolVar(&o.remove, "remove", false, "with --durable: remove the subscription, with what it has collected, and print nothing")
	for _, reading := range []string{"count", "wait", "json", "raw"} {
		cmd.MarkFlagsMutuallyExclusive("remove", reading)
	}
	return cmd
}

func (o *subOptions) check(cmd *cobra.Command) error {
	if o.durable != "" {
		return nil
	}
	for _, flag := range []string{"client-id", "shared", "remove"} {
		if cmd.Flags().Changed(flag) {
			return usageError(cmd, fmt.Errorf("--%s needs --durable NAME", flag))
		}
	}
	if o.topic == "" && o.object == "" {
		return usageError(cmd, errors.New("TOPIC is missing"))
	}
	return nil
}

func (o *subOptions) options() []client.SubscribeOption {
	options := []client.SubscribeOption{
		client.TopicObject(o.object), client.Namespace(o.clientID), client.Selector(o.selector), client.Destination(o.destination),
	}
	if o.durable != "" {
		options = append(options, client.Durable(o.durable))
	}
	if o.shared {
		options = append(options, client.Shared())
	}
	if o.newOnly {
		options = append(options, client.NewPublicationsOnly())
	}
	if o.remove || o.topic == "" && o.object == "" {
		options = append(options, client.ResumeOnly())
	}
	return options
}

func (o *subOptions) run(cmd *cobra.Command) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	surviveClosedPipe()
	conn, err := o.connect(ctx, cmd.CommandPath())
	if err != nil {
		return err
	}
	defer conn.Close() // the acknowledgements have been flushed by then
	subscription, err := conn.Subscribe(ctx, o.topic, o.options()...)
	if err != nil {
		return err
	}
	if o.remove {
		if err := subscription.Remove(ctx); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "%s: removed %s\n", cmd.CommandPath(), printable(o.durable))
		return nil
	}
	fmt.Fprintf(os.Stderr, "%s: subscribed to %s, through the queue %s\n",
		cmd.CommandPath(), printable(cmp.Or(o.topic, o.object, o.durable)), subscription.Destination())
	return o.print(ctx, conn, subscription, waitOrForever(cmd, o.wait))
}

func (o *subOptions) print(ctx context.Context, conn *client.Conn, subscription *client.Subscription, wait client.GetOption) error {
	out := printer{style: o.style(), endless: true, rest: "The rest are still on " + subscription.Destination() + "."}
	if o.durable == "" && o.destination == "" {
		out.rest = "The rest have gone with the subscription, which is not durable."
	}
	count, err := out.run(ctx, conn, subscription.Consume(ctx, client.Limit(o.count), wait))
	if err != nil || ctx.Err() != nil {
		return err
	}
	return (&selection{count: o.count}).shortfall("the subscription", count)
}
