package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/mq"
)

const topicObjectHelp = "start the topic string with the TOPICSTR of this topic `object`; TOPIC may then be left out"

func pubCommand() *cobra.Command {
	var o putOptions
	var object string
	var retain bool
	open := func(ctx context.Context, conn *client.Conn, name string) (putFunc, error) {
		topic, err := conn.OpenTopic(ctx, name, mq.Output|mq.StopAtRefusal, client.TopicObject(object))
		switch {
		case err != nil:
			return nil, err
		case retain:
			return putFunc(topic.PublishAsync).retaining(), nil
		}
		return topic.PublishAsync, nil
	}
	cmd := o.command(&cobra.Command{
		Use:   "pub TOPIC",
		Short: "Publish each line of stdin",
		Long: `Publish each line of stdin, in order. A topic needs no definition, and no subscriber.

A change of leader is only a pause: every line is published once. After a refusal
no later line is published, and the error names the first line that was not.`,
		Example: `  echo 1.08 | raftmq pub finance/rates/eur --retain
  raftmq pub rates/eur --topic-object FINANCE --property source=ecb < rates.txt`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && object == "" {
				return usageError(cmd, errors.New("TOPIC is missing"))
			}
			return argsAndOptional(1)(cmd, args)
		},
	}, open)
	cmd.Flags().BoolVar(&retain, "retain", false, "keep the last line for those who subscribe later")
	cmd.Flags().StringVar(&object, "topic-object", "", topicObjectHelp)
	return cmd
}
