package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"raftmq/internal/audit"
	"raftmq/internal/forms"
	"raftmq/internal/mqsc"
	"raftmq/internal/wire"
)

type auditAtOptions struct {
	auditSource
	selection
	queue string
}

func auditAtCommand() *cobra.Command {
	var o auditAtOptions
	cmd := o.command(o.run, &cobra.Command{
		Use:   "at WHEN ('DISPLAY ...' | --browse QUEUE)",
		Short: "Answer a DISPLAY or a browse as it would have been answered in the past",
		Long:  "Answer a DISPLAY or a browse as it would have been answered in the past.\n\n" + whenHelp,
		Example: `  raftmq audit at 120 'DISPLAY QLOCAL(*) CURDEPTH'
  raftmq audit at '2026-03-01 14:30:00' --browse ORDERS --selector 'amount > 100' --data ./n1`,
		Args: argsAndOptional(1, "WHEN"),
	})
	o.registerSelection(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.qmgr, "qmgr", "", "queue manager's `name` (default: the cluster's first)")
	flags.StringVar(&o.queue, "browse", "", "print the messages that were on this `queue`")
	flags.BoolVar(&o.raw, "raw", false, "print the bodies untouched, with no newline after them")
	cmd.MarkFlagsMutuallyExclusive("json", "raw")
	return cmd
}

func (o *auditAtOptions) run(ctx context.Context, args []string) error {
	switch browsing := o.queue != ""; {
	case browsing == (len(args) == 2):
		return usageError(o.cmd, errors.New("give either a DISPLAY command or --browse QUEUE"))
	case browsing:
		return o.browse(ctx, args[0])
	case o.selection != selection{} || o.raw:
		return usageError(o.cmd, errors.New("the flags that choose and print messages need --browse QUEUE"))
	}
	request := audit.AtRequest{When: args[0], QMgr: o.qmgr, Command: args[1]}
	return askAudit(ctx, &o.auditSource, wire.CallAuditAt, audit.Source.At, request, func(moment audit.Moment) error {
		if err := o.warnOfEnd(ctx, request.When); err != nil {
			return err
		}
		return showMoment(moment, o.json)
	})
}

func (o *auditAtOptions) browse(ctx context.Context, when string) error {
	if err := checkCount(o.cmd, o.count); err != nil {
		return err
	}
	request := audit.BrowseRequest{
		When: when, QMgr: o.qmgr, Queue: o.queue, Selector: o.selector, MsgID: o.msgID, CorrelID: o.correlID, Limit: o.count,
	}
	var text bytes.Buffer
	style, count := o.style(), 0
	err := askAudit(ctx, &o.auditSource, wire.CallAuditBrowse, audit.Source.Browse, request, func(item audit.Browsed) error {
		if item.Moment != nil {
			return cmp.Or(o.warnOfEnd(ctx, when), announceMoment(*item.Moment, o.json))
		}
		count++
		if err := style.write(&text, &item.Message.Message); err != nil {
			return err
		}
		_, err := text.WriteTo(o.out)
		return err
	})
	return cmp.Or(err, o.shortfall(o.queue, count))
}

func (o *auditAtOptions) warnOfEnd(ctx context.Context, when string) error {
	if o.data == "" {
		return nil // a node's history goes up to the present
	}
	return warnOfEnd(ctx, o.cmd, o.data, when)
}

// announceMoment says which moment is meant, or returns the refusal that it gave.
func announceMoment(moment audit.Moment, quiet bool) error {
	place := fmt.Sprintf("entry %d, %s", moment.Index, auditTime(moment.Time))
	if refusal := moment.Reply.Refusal; refusal != nil {
		return fmt.Errorf("as of %s: %w", place, refusal.Err())
	}
	if !quiet {
		fmt.Fprintf(os.Stderr, "As of %s:\n", place)
	}
	return nil
}

func showMoment(moment audit.Moment, asJSON bool) error {
	if err := announceMoment(moment, asJSON); err != nil {
		return err
	}
	for _, object := range moment.Reply.Objects {
		var err error
		if asJSON {
			err = jsonLines(os.Stdout).Encode(struct {
				Index  uint64         `json:"index"`
				Time   time.Time      `json:"time"`
				Object map[string]any `json:"object"`
			}{moment.Index, moment.Time, forms.Object(object)})
		} else {
			_, err = fmt.Print(mqsc.Headline(&moment.Reply), "\n", mqsc.Columns(object))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
