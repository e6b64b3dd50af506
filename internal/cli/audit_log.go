package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"raftmq/internal/audit"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// idsValue is a flag that gathers MsgIds.
type idsValue struct{ ids *[]mq.ID }

func (idsValue) Type() string   { return "id" }
func (idsValue) String() string { return "" }

func (v idsValue) Set(text string) error {
	var id mq.ID
	err := idValue{&id}.Set(text)
	*v.ids = append(*v.ids, id)
	return err
}

// bytesValue is a flag whose text need not be UTF-8.
type bytesValue struct{ bytes *[]byte }

func (bytesValue) Type() string   { return "string" }
func (bytesValue) String() string { return "" }

func (v bytesValue) Set(text string) error {
	*v.bytes = []byte(text)
	return nil
}

// kindsValue is a flag that gathers kinds, which commas may divide.
type kindsValue struct{ kinds *[]string }

func (kindsValue) Type() string   { return "kinds" }
func (kindsValue) String() string { return "" }

func (v kindsValue) Set(text string) error {
	*v.kinds = append(*v.kinds, strings.Split(text, ",")...)
	return nil
}

func registerMessageFilter(cmd *cobra.Command, f *audit.MessageFilter) {
	flags := cmd.Flags()
	flags.Var(idsValue{&f.MsgIDs}, "msg-id", "only the message with this MsgId, and its copies; may be repeated: "+idHelp)
	flags.Var(idValue{&f.CorrelID}, "correl-id", "only messages with this CorrelId, and their copies: "+idHelp)
	flags.StringVar(&f.Selector, "selector", "", selectorHelp)
	flags.Var(bytesValue{&f.Text}, "text", "only messages whose body has this `text` in it")
}

// registerFilter calls the end of the range by the name given.
func registerFilter(cmd *cobra.Command, f *audit.Filter, end string) {
	registerMessageFilter(cmd, &f.MessageFilter)
	flags := cmd.Flags()
	flags.StringVar(&f.From, "from", "", "begin at `WHEN` (default: the start of the history)")
	flags.StringVar(&f.To, end, "", "end with the entry, day, minute or second that `WHEN` names (default: now)")
	flags.StringVar(&f.QMgr, "qmgr", "", "leave out queue managers with another `name`")
	flags.StringVar(&f.Queue, "queue", "", "only the queue or topic of this `name`; a final * stands for any ending")
	flags.StringVar(&f.User, "who", "", "only what the user of this `name` did or was given")
	flags.Var(kindsValue{&f.Kinds}, "kind", "only these kinds of command or event, such as put,define,expired")
	flags.StringVar(&f.Outcome, "outcome", "", "only this `outcome`, such as ok or refused, or this reason, such as 2053")
}

func addMsgIDs(f *audit.MessageFilter, args []string) error {
	for _, arg := range args {
		if err := (idsValue{&f.MsgIDs}).Set(arg); err != nil {
			return fmt.Errorf("%.64q is no MsgId: %w", arg, err)
		}
	}
	return nil
}

func auditLogCommand() *cobra.Command {
	var s auditSource
	var opts audit.LogOptions
	run := func(ctx context.Context, _ []string) error {
		err := askAudit(ctx, &s, wire.CallAuditLog, audit.Source.Log, opts, func(line audit.Line) error {
			if err := s.print(line, func() string { return logText(line) }); err != nil || !opts.Follow {
				return err
			}
			return s.out.Flush()
		})
		if opts.Follow && ctx.Err() != nil {
			return nil // the usual way to stop
		}
		return err
	}
	cmd := s.command(run, &cobra.Command{
		Use:   "log",
		Short: "List each command with its time, user and outcome",
		Long: `List each command with its time, user and outcome, refusals included. All the filters
that are given must hold. One on messages keeps every command about them.

` + whenHelp,
		Example: `  raftmq audit log --from '2026-03-01 14:30' --to now --json
  raftmq audit log --queue 'PAY.*' --outcome 2053
  raftmq audit log --text PAY-2026-0042 --bodies --data ./backup
  raftmq audit log --from now --follow --kind define,alter,delete`,
		Args: exactArgs(),
	})
	registerFilter(cmd, &opts.Filter, "to")
	flags := cmd.Flags()
	flags.BoolVar(&opts.All, "all", false, "include housekeeping that touched no message")
	flags.BoolVar(&opts.Bodies, "bodies", false, "print the bodies of the messages too")
	flags.BoolVarP(&opts.Follow, "follow", "f", false, "go on with new commands until Ctrl-C")
	cmd.MarkFlagsMutuallyExclusive("follow", "to")
	return cmd
}

func logText(line audit.Line) string {
	var text strings.Builder
	text.WriteString(line.String())
	for _, body := range line.Bodies {
		content := string(body.Base64)
		if body.Text != nil {
			content = *body.Text
		}
		if text.WriteString("\n  body "); !body.MsgID.IsZero() {
			text.WriteString("msgid=" + body.MsgID.String() + " ")
		}
		text.WriteString(strconv.Quote(content))
	}
	if line.BodiesLeftOut > 0 {
		fmt.Fprintf(&text, "\n  and %d more bodies, which a narrower filter shows", line.BodiesLeftOut)
	}
	if line.BodiesWithheld {
		text.WriteString("\n  a body that you may not read is left out")
	}
	return text.String()
}

func auditTraceCommand() *cobra.Command {
	var s auditSource
	var opts audit.TraceOptions
	run := func(ctx context.Context, args []string) error {
		if err := addMsgIDs(&opts.MessageFilter, args); err != nil {
			return err
		}
		if opts.Everything() {
			return usageError(s.cmd, errors.New("give a MSGID, --correl-id, --selector or --text"))
		}
		return askAudit(ctx, &s, wire.CallAuditTrace, audit.Source.Trace, opts, func(line audit.TraceLine) error {
			return s.print(line, func() string { return traceText(line) })
		})
	}
	cmd := s.command(run, &cobra.Command{
		Use:   "trace [MSGID...]",
		Short: "Show all that became of a message and its copies, and where they are now",
		Long: `Show each step of a message and of its copies, with its index, time, user and
application, and then where each copy is now. Finding none is a failure (2033).

` + whenHelp,
		Example: `  raftmq audit trace --text PAY-2026-0042
  raftmq audit trace --correl-id order-17 --from 2026-03-01 --json`,
	})
	registerMessageFilter(cmd, &opts.MessageFilter)
	cmd.Flags().StringVar(&opts.From, "from", "", "save time by looking at nothing before `WHEN`")
	return cmd
}

func traceText(line audit.TraceLine) string {
	switch line.Type {
	case audit.TraceNote:
		return "note: " + line.Note
	case audit.TraceNow:
		return fmt.Sprintf("now: %v (as of %d.%d, %s)", line.Event, line.Index, line.Position, auditTime(line.Time))
	}
	return fmt.Sprintf("%d.%d %s %v", line.Index, line.Position, auditTime(line.Time), line.Event)
}
