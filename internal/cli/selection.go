package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/mq"
)

const selectorHelp = "only messages for which this SQL92 `condition` is true, such as \"amount > 100\""

// selection is the flags that choose among a queue's messages.
type selection struct {
	count           int
	msgID, correlID mq.ID
	selector        string
}

func (s *selection) registerSelection(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&s.count, "count", "n", 0, "stop after this many messages, and fail if there are fewer")
	flags.Var(idValue{&s.msgID}, "msg-id", "only messages with this MsgId: "+idHelp)
	flags.Var(idValue{&s.correlID}, "correl-id", "only messages with this CorrelId: "+idHelp)
	flags.StringVar(&s.selector, "selector", "", selectorHelp)
}

func (s *selection) options() []client.GetOption {
	return []client.GetOption{client.Limit(s.count), client.MatchMsgID(s.msgID), client.MatchCorrelID(s.correlID), client.Selector(s.selector)}
}

// shortfall is the error for messages that were asked for and did not come.
func (s *selection) shortfall(source string, count int) error {
	switch {
	case count < s.count:
		return &mq.Error{Reason: mq.NoMessageAvailable, Detail: fmt.Sprintf("%s gave %d of the %d asked for", source, count, s.count)}
	case count == 0 && (!s.msgID.IsZero() || !s.correlID.IsZero()):
		return &mq.Error{Reason: mq.NoMessageAvailable, Detail: source + " has no message with that id"}
	}
	return nil
}

func checkCount(cmd *cobra.Command, count int) error {
	if cmd.Flags().Changed("count") && count < 1 {
		return fmt.Errorf("--count must be at least 1, not %d; leave it out for all messages", count)
	}
	return nil
}

func checkWait(wait time.Duration) error {
	if wait < 0 {
		return fmt.Errorf("--wait %v is negative", wait)
	}
	return nil
}

// waitOrForever waits as --wait says if it was given, and otherwise for ever.
func waitOrForever(cmd *cobra.Command, wait time.Duration) client.GetOption {
	if cmd.Flags().Changed("wait") {
		return client.Wait(wait)
	}
	return client.WaitForever()
}
