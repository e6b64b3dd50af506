package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/mq"
)

// IBM's MQPMO_* and MQSO_* values. The inert ones ask for what is done anyway.
const (
	publishRetain = 0x200000
	// NO_SYNCPOINT, NEW_MSG_ID and FAIL_IF_QUIESCING.
	inertPublishOptions = 0x4 | 0x40 | 0x2000

	subscribeNewOnly      = 0x1000
	subscribeWildcardChar = 0x100000
	// CREATE, MANAGED, FAIL_IF_QUIESCING and WILDCARD_TOPIC.
	inertSubscribeOptions = 0x2 | 0x20 | 0x2000 | 0x200000
)

func amqspubCommand() *cobra.Command {
	var s sample
	cmd := &cobra.Command{
		Use:   "amqspub TOPIC [QMGR [PUT_OPTIONS]]",
		Short: "Publish each line of stdin, up to an empty line or the first failure",
		Long: `Publish each line of stdin, up to an empty line or the first failure.

PUT_OPTIONS is a sum of 2097152 (MQPMO_RETAIN) and of 4, 64 and 8192, which change nothing.`,
		Example: "  echo 1.08 | raftmq amqspub finance/rates/eur QM1",
	}
	return s.command(cmd, 1, func(ctx context.Context, extras []string) error {
		return s.session(ctx, "AMQSPUBA", missingTopic, func(conn *client.Conn) error { return s.publish(ctx, conn, extras) })
	})
}

func (s *sample) publish(ctx context.Context, conn *client.Conn, extras []string) error {
	fmt.Println("target topic is " + printable(s.object))
	options, err := sampleOptions("publish", extras, publishRetain|inertPublishOptions)
	if err != nil {
		return s.callFailed("MQPUT", err)
	}
	topic, err := conn.OpenTopic(ctx, s.object, mq.Output|mq.StopAtRefusal)
	if err != nil {
		return s.openFailed("topic", "publish", err)
	}
	put := putFunc(topic.PublishAsync)
	if options&publishRetain != 0 {
		put = put.retaining()
	}
	return s.putLines(ctx, put)
}

func amqssubCommand() *cobra.Command {
	var s sample
	cmd := &cobra.Command{
		Use:   "amqssub TOPIC [QMGR [SUBSCRIBE_OPTIONS]]",
		Short: "Subscribe and print messages, until none has come for 30 seconds",
		Long: `Subscribe and print messages, until none has come for 30 seconds. The subscription
is managed, and not durable.

SUBSCRIBE_OPTIONS is a sum of 4096 (MQSO_NEW_PUBLICATIONS_ONLY), 1048576
(MQSO_WILDCARD_CHAR), and of 2, 32, 8192 and 2097152, which change nothing.`,
		Example: "  raftmq amqssub 'finance/#' QM1",
	}
	wait := cmd.Flags().Duration("wait", 30*time.Second, "stop when no message has come for this long")
	return s.command(cmd, 1, func(ctx context.Context, extras []string) error {
		if err := checkWait(*wait); err != nil {
			return err
		}
		return s.session(ctx, "AMQSSUBA", missingTopic, func(conn *client.Conn) error {
			subscription, err := s.subscribe(ctx, conn, extras)
			if err != nil {
				defer fmt.Println("unable to subscribe to topic")
				return s.callFailed("MQSUB", err)
			}
			prompt := fmt.Sprintf("Calling MQGET : %g seconds wait time\n", wait.Seconds())
			return s.printMessages(ctx, conn, subscription.Consume(ctx, client.Wait(*wait)), prompt)
		})
	})
}

func (s *sample) subscribe(ctx context.Context, conn *client.Conn, extras []string) (*client.Subscription, error) {
	given, err := sampleOptions("subscribe", extras, subscribeNewOnly|subscribeWildcardChar|inertSubscribeOptions)
	if err != nil {
		return nil, err
	}
	var options []client.SubscribeOption
	if given&subscribeNewOnly != 0 {
		options = append(options, client.NewPublicationsOnly())
	}
	if given&subscribeWildcardChar != 0 {
		options = append(options, client.CharWildcards())
	}
	return conn.Subscribe(ctx, s.object, options...)
}
