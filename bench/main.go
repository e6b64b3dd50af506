// Command bench compares raftmq with NATS JetStream and RabbitMQ. It runs each
// in turn as three nodes on loopback, under the workloads of raftmq bench, and
// writes a table and a chart.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// These keep a slip of the keyboard from taking days, or filling the disk.
const (
	maxRuns     = 25
	maxDuration = time.Minute
	maxTrials   = 100
	maxMessages = 10_000_000
)

var (
	steadyWorkloads = []string{"W1", "W2", "W3"}
	allWorkloads    = []string{"W1", "W2", "W3", "W4", "W5"}
)

type options struct {
	systems, workloads []string
	runs               int
	duration           time.Duration
	messages           int
	trials, slowTrials int
	out, data          string
	reportOnly         bool
	// Where the servers are. Each is found, or built, if it is blank.
	raftmq, natsServer, rabbitmq string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Compare raftmq with NATS JetStream and RabbitMQ",
		Long: `Run each system in turn, as three fresh nodes on loopback, under the workloads of 'raftmq bench'.
Each measurement is appended to ` + resultsFile + `, and ` + tableFile + ` and ` + chartFile + `
are written from all that is in that file, so that several invocations add up.`,
		Example: `  go run . --workloads W1,W2,W3
  go run . --workloads W5 --runs 1 --systems raftmq,nats-sync`,
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for i, name := range o.workloads {
				o.workloads[i] = strings.ToUpper(name)
			}
			if err := o.check(); err != nil {
				return err
			}
			if o.reportOnly {
				return writeReport(o.out, cmd.OutOrStdout())
			}
			return compare(cmd.Context(), o, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&o.systems, "systems", systemNames(), "`names` of the systems to run")
	flags.StringSliceVar(&o.workloads, "workloads", slices.Clone(allWorkloads), "`names` of the workloads to run")
	flags.IntVar(&o.runs, "runs", 3, "how many times each system runs W1 to W3, and W5")
	flags.DurationVar(&o.duration, "duration", 4*time.Second, "how long W1 to W3 are measured, after 1 s of warm-up")
	flags.IntVar(&o.trials, "trials", targetTrials, "how many of raftmq's leaders W4 kills")
	flags.IntVar(&o.slowTrials, "slow-trials", 3, "how many of a peer's leaders W4 kills, and how many of each system's it freezes")
	flags.IntVar(&o.messages, "messages", targetMessages, "how many messages of 2 KiB W5 puts")
	flags.StringVar(&o.out, "out", "results", "the `folder` for the results, the table and the chart")
	flags.StringVar(&o.data, "data", os.TempDir(), "a `folder` on the disk to measure, for the nodes' data")
	flags.BoolVar(&o.reportOnly, "report-only", false, "measure nothing, and write the table and the chart again")
	flags.StringVar(&o.raftmq, "raftmq", "", "the raftmq `program` (default: built from this checkout)")
	flags.StringVar(&o.natsServer, "nats-server", "", "the nats-server `program` (default: the one on PATH)")
	flags.StringVar(&o.rabbitmq, "rabbitmq", "", "the `prefix` that RabbitMQ is installed under (default: that of the rabbitmq-server on PATH)")
	return cmd
}

func (o options) check() error {
	if o.duration <= 0 || o.duration > maxDuration {
		return fmt.Errorf("--duration must be above 0 and at most %v", maxDuration)
	}
	return errors.Join(
		checkNames("--systems", o.systems, systemNames()),
		checkNames("--workloads", o.workloads, allWorkloads),
		checkCount("--runs", o.runs, maxRuns),
		checkCount("--trials", o.trials, maxTrials),
		checkCount("--slow-trials", o.slowTrials, maxTrials),
		checkCount("--messages", o.messages, maxMessages),
	)
}

func checkNames(flag string, given, known []string) error {
	unknown := func(name string) bool { return !slices.Contains(known, name) }
	if len(given) == 0 || slices.ContainsFunc(given, unknown) {
		return fmt.Errorf("%s is %q: give some of %s", flag, strings.Join(given, ","), strings.Join(known, ","))
	}
	return nil
}

func checkCount(flag string, count, most int) error {
	if count < 1 || count > most {
		return fmt.Errorf("%s must be from 1 to %d", flag, most)
	}
	return nil
}
