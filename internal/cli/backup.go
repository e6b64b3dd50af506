package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"raftmq/internal/backup"
	"raftmq/internal/wire"
)

func backupCommand() *cobra.Command {
	var flags clientFlags
	var data string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Add what is new in a cluster's history to an archive",
		Long: `Copy a running cluster's history into DIR. The first backup brings all that the cluster
has kept, and each later one only what is new, so DIR becomes an unbroken archive that
outlives the cluster's --history. 'audit --data DIR' reads it, and 'restore' makes a cluster
from it. After Ctrl-C or a failure, the same command goes on from where it stopped.`,
		Example: `  raftmq backup /backups/payments
  raftmq backup /backups/payments --data ./n1 --json`,
		Args: exactArgs("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			source := backup.Directory(data)
			if data == "" {
				t, err := flags.target()
				if err != nil {
					return err
				}
				address, err := backupNode(cmd, &flags)
				if err != nil {
					return err
				}
				source = func(ctx context.Context, request backup.Request, w io.Writer) error {
					return t.CallBytes(ctx, address, wire.CallBackup, request, w)
				}
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			summary, err := backup.Run(ctx, args[0], source, copyProgress(cmd))
			switch {
			case err != nil && ctx.Err() != nil:
				return errors.New("interrupted; the same command goes on from here")
			case err != nil:
				return err
			case asJSON:
				return jsonLines(os.Stdout).Encode(summary)
			}
			fmt.Printf("Copied %d entries (%s). %s has the history from entry %d.\n",
				summary.Entries, humanize.IBytes(uint64(summary.Bytes)), args[0], summary.FirstIndex)
			return printSummary(summary)
		},
	}
	flags.registerServer(cmd)
	cmd.Flags().StringVar(&data, "data", "", "read this data `folder`, and ask no node")
	cmd.Flags().Var(newTimeoutValue(&flags.timeout, defaultTimeout), "timeout", "give up when no node has answered for this long")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	cmd.MarkFlagsMutuallyExclusive("data", "server")
	return cmd
}

// backupNode picks a node that is in sync, and otherwise warns.
func backupNode(cmd *cobra.Command, flags *clientFlags) (string, error) {
	var node view
	err := persist(cmd, flags.timeout, func() (err error) {
		node, err = flags.survey(cmd.Context(), min(flags.timeout, noticeAfter), view.current)
		return err
	})
	if err != nil || node.current() {
		return node.address, err
	}
	for _, m := range node.Members {
		if m.InSync && flags.lists(m.ClientAddress) {
			return m.ClientAddress, nil
		}
	}
	fmt.Fprintf(os.Stderr, "%s: the cluster has no leader or is not in sync, so %s may lack the latest entries\n", cmd.CommandPath(), node.address)
	return node.address, nil
}

// copyProgress writes a line to stderr every two seconds of a long copy.
func copyProgress(cmd *cobra.Command) func(backup.Progress) {
	said := time.Now()
	return func(p backup.Progress) {
		if time.Since(said) >= noticeAfter {
			said = time.Now()
			fmt.Fprintf(os.Stderr, "%s: %s so far, %d of %d entries\n", cmd.CommandPath(), humanize.IBytes(uint64(p.Bytes)), p.Entries, p.Total)
		}
	}
}

func printSummary(s backup.Summary) error {
	_, err := fmt.Printf("last entry    %d, %s\nchain head    %d:%s\nstate digest  %s\n",
		s.Index, s.Time.Local().Format(time.DateTime), s.Index, s.ChainHead, s.Digest)
	return err
}
