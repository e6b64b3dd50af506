// Jepsen runs real raftmq clusters under faults, records what their clients see,
// and checks that every promise was kept. See docs/guarantees.md.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"raftmq/jepsen/internal/build"
	"raftmq/jepsen/internal/nemesis"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := command().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "jepsen:", err)
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "jepsen",
		Short: "Run raftmq under faults, and check that it kept its promises",
		Long: `Run raftmq under faults, and check that it kept its promises. A run is a series of
rounds, each on a new cluster, and stops at the first that breaks one.

` + catalogue(),
		Args:              cobra.NoArgs,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("seed") {
				o.seed = uint64(rand.Uint32())
			}
			_, err := run(cmd.Context(), o, cmd.OutOrStdout())
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Uint64Var(&o.seed, "seed", 0, "decides the order of the faults and the clients' choices (default: any)")
	flags.DurationVar(&o.duration, "duration", time.Minute, "how long the faults last in all")
	flags.DurationVar(&o.round, "round", defaultRound, "how long they last in one round, at most")
	flags.StringSliceVar(&o.workloads, "workloads", []string{everything}, "their `names`")
	flags.StringSliceVar(&o.faults, "faults", []string{everything}, "their `names`, or none")
	flags.IntVar(&o.nodes, "nodes", 0, "3 or 5 (default: 5 in every third round, else 3)")
	flags.StringVar(&o.plant, "plant", "", "build a `bug` into the nodes, to see it caught: "+strings.Join(build.Plants(), ", "))
	flags.BoolVar(&o.keepGoing, "keep-going", false, "go on after a round that breaks a promise")
	flags.StringVar(&o.out, "out", "", "an empty `folder` for the histories, logs and report (default: a new temporary one)")

	cmd.AddCommand(&cobra.Command{
		Use:   "check FOLDER",
		Short: "Check a run's saved histories again, and rewrite its report",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := recheck(args[0], cmd.OutOrStdout())
			return err
		},
	})
	return cmd
}

func catalogue() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Workloads: %s\n\nFaults:\n", strings.Join(workloadNames(), ", "))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, fault := range nemesis.All() {
		fmt.Fprintf(table, "  %s\t%s\n", fault.Name, fault.Summary)
	}
	table.Flush()
	return text.String()
}
