package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"raftmq/internal/audit"
	"raftmq/internal/dump"
	"raftmq/internal/wire"
)

type dumpOptions struct {
	auditSource
	dump dump.Options
	at   string
	// header, if set, gives the text that comes first.
	header func(qmgr string) string
}

func dumpCommand() *cobra.Command {
	var o dumpOptions
	cmd := o.complete(func(ctx context.Context, _ []string) error {
		o.dump.EveryQMgr, o.dump.System = o.dump.QMgr == "", o.dump.Defaults
		return o.run(ctx)
	}, &cobra.Command{
		Use:   "dump",
		Short: "Write the configuration as MQSC that rebuilds it",
		Long: `Write the configuration as MQSC that rebuilds it in a new cluster. The same
configuration always gives the same bytes. Users and messages are not part of it.

` + whenHelp,
		Example: `  raftmq dump > config.mqsc
  raftmq dump --at '2026-03-01 14:30:00' | diff - config.mqsc
  raftmq dump --qmgr QM2 --type queue --name 'APP.*' --format 1line`,
		Args: exactArgs(),
	})
	flags := cmd.Flags()
	flags.StringVar(&o.dump.QMgr, "qmgr", "", "only the queue manager of this `name` (default: all of them)")
	flags.BoolVar(&o.dump.Defaults, "all", false, "also write default values, and SYSTEM objects that are unchanged")
	o.registerChoice("", "", "", "")
	return cmd
}

// complete adds the flags that say which state is meant.
func (o *dumpOptions) complete(run func(context.Context, []string) error, cmd *cobra.Command) *cobra.Command {
	o.textOnly = true
	o.command(run, cmd).Flags().StringVar(&o.at, "at", "", "the configuration as it was at this `WHEN`; it needs the authority AUDIT")
	return cmd
}

// registerChoice takes the short form of each flag.
func (o *dumpOptions) registerChoice(name, typ, only, format string) {
	flags := o.cmd.Flags()
	flags.StringVarP(&o.dump.Name, "name", name, "*", "only objects and profiles of this `name`, which may end in *")
	flags.StringVarP(&o.dump.Type, "type", typ, "all", "only this `type`: "+strings.Join(dump.Types(), ", "))
	flags.StringVarP(&o.dump.Only, "only", only, "all", "only this `kind` of definition: "+strings.Join(dump.Kinds, ", "))
	flags.StringVarP(&o.dump.Format, "format", format, dump.Formats[0], "the `layout`: "+strings.Join(dump.Formats, ", "))
}

func (o *dumpOptions) run(ctx context.Context) error {
	for _, word := range []*string{&o.dump.Type, &o.dump.Only, &o.dump.Format} {
		*word = strings.ToLower(*word)
	}
	if err := o.dump.Check(); err != nil {
		return usageError(o.cmd, err)
	}
	if o.at == "" && o.data == "" {
		return askAudit(ctx, &o.auditSource, wire.CallDump, nil, o.dump, o.write)
	}
	request := audit.DumpRequest{When: cmp.Or(o.at, "now"), Options: o.dump}
	if err := askAudit(ctx, &o.auditSource, wire.CallAuditDump, audit.Source.Dump, request, o.write); err != nil || o.data == "" {
		return err
	}
	return warnOfEnd(ctx, o.cmd, o.data, request.When)
}

func (o *dumpOptions) write(part dump.Part) error {
	for _, warning := range part.Warnings {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", programName(o.cmd), printable(warning))
	}
	if o.header != nil {
		part.Text, o.header = o.header(part.QMgr)+part.Text, nil
	}
	_, err := o.out.WriteString(part.Text)
	return err
}
