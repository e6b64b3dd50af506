package cli

import (
	"iter"
	"os"

	"github.com/spf13/cobra"

	"raftmq/commands"
	"raftmq/mq"
)

// messageInput is the flags that say where messages come from, and what their
// descriptor is.
type messageInput struct {
	template   mq.Message
	priority   int
	persistent bool
	file       string
}

func (o *messageInput) registerInput(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&o.file, "file", "f", "", "send this file's bytes, untouched, as one message; a `path` of - is stdin")
	flags.IntVar(&o.priority, "priority", 0, "from 0 to 9, the most urgent (default: DEFPRTY)")
	flags.DurationVar(&o.template.Expiry, "expiry", 0, "how long each message may live, such as 90s or 24h (default: for ever)")
	flags.BoolVar(&o.persistent, "persistent", false, "or --persistent=false (default: DEFPSIST)")
	flags.Var(idValue{&o.template.CorrelID}, "correl-id", "CorrelId: "+idHelp)
	flags.Var(idValue{&o.template.MsgID}, "msg-id", "MsgId: "+idHelp+" (default: a new one for each message)")
	flags.Var(propertyValue{&o.template.Properties}, "property", "a property, and may be repeated; TYPE is "+propertyTypes)
}

// read completes and checks the template, and returns the bodies. Call done
// when they are no longer wanted.
func (o *messageInput) read(cmd *cobra.Command) (bodies iter.Seq2[[]byte, error], done func(), err error) {
	flags := cmd.Flags()
	if flags.Changed("priority") {
		o.template.Priority = mq.PriorityOf(o.priority)
	}
	if o.persistent {
		o.template.Persistence = mq.Persistent
	} else if flags.Changed("persistent") {
		o.template.Persistence = mq.NotPersistent
	}
	// As if through a handle, so that only the descriptor is judged.
	if refusal := commands.Check(&commands.Put{Handle: 1, Message: o.template}); refusal != nil {
		return nil, nil, refusal.Err()
	}
	switch {
	case !flags.Changed("file"):
		o.template.Format = mq.FormatString
		return messageLines(os.Stdin, mq.MaxMessageBytes), func() {}, nil
	case o.file == "-":
		return wholeMessage(os.Stdin, mq.MaxMessageBytes), func() {}, nil
	}
	file, err := os.Open(o.file)
	if err != nil {
		return nil, nil, err
	}
	return wholeMessage(file, mq.MaxMessageBytes), func() { file.Close() }, nil
}
