package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/internal/bench"
	"raftmq/internal/wire"
)

func benchCommand() *cobra.Command {
	var opts bench.Options
	var cluster clientFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure throughput, latency, failover, scale and costs",
		Long: `Measure a fresh cluster of three child processes, in a temporary folder, for each workload.
Bodies are random and persistent, and each client has its own connection.

  W1  1 producer that waits for each put
  W2  64 such producers, and 4 consumers
  W3  4 producers with 256 puts in flight each, and 4 consumers
  W4  1 producer on a follower while the leader is killed: the longest gap between puts
  W5  W3's producers fill a queue, all nodes restart, puts and gets are compared with an
      empty queue's, and a wiped node catches up under load. It runs only when named,
      since by default it writes over 3 GiB on each node.

  channel  W3 on one cluster, beside a channel to a second cluster: how fast that drains a full
      transmission queue, and W3 with its consumers at the far end. It runs only when named.

These also run only when named. Cases that are compared take turns, and a figure is the
median of the turns, with its range.

  streaming  the nodes' CPU for a put, an open and close, and a put-one, with and without a STREAMQ
  fanout     the bytes written for a 64 KiB publication to 100 subscriptions, and to one
  scale      CPU and memory at 10,000,000 messages, 100,000 queues and 10,000 connections,
             and at a tenth of each. It writes about 3 GiB on each node.
  crowd      how long 10,000 connections take to find a new leader, and put a message each
  stalls     another client's longest wait during heavy work on a million messages, a 100 MiB
             message, stalled consumers and a flood
  idle       each node's CPU and disk writes, with no client and with idle ones
  request    request and reply under syncpoint, for 1 requester and for 64
  elections  W3 for up to an hour, and how often the term changed

With --server, W1 to W3 run on that cluster, each on a queue that is deleted afterwards.
$` + serverVariable + ` and $` + ibmServerVariable + ` are ignored, so that no cluster is put under load by accident.`,
		Example: `  raftmq bench
  raftmq bench --workloads W4 --trials 9 --stop
  raftmq bench --workloads W5 --messages 100000 --json
  raftmq bench --workloads scale,stalls --shrink 10
  raftmq bench --workloads elections --duration 10m`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			given := target{Dialer: wire.Dialer{Login: wire.Login{User: systemUser()}}} // a fresh cluster has no users
			if cluster.server != "" {
				var err error
				if given, err = cluster.target(); err != nil {
					return err
				}
				if opts.Servers = strings.Join(given.addresses, ","); !cmd.Flags().Changed("workloads") {
					opts.Workloads = bench.Workloads[:3]
				}
			}
			opts.Connect = func(ctx context.Context, servers string) (*client.Conn, error) {
				return cluster.connectTo(ctx, target{given.Dialer, strings.Split(servers, ",")}, cmd.CommandPath())
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			surviveClosedPipe()
			return bench.Run(ctx, opts, func(result bench.Result) error {
				if asJSON {
					return jsonLines(os.Stdout).Encode(result)
				}
				_, err := fmt.Println(result)
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&opts.Workloads, "workloads", bench.Workloads[:4], "`names` of the workloads to run")
	flags.DurationVar(&opts.Duration, "duration", 6*time.Second, "how long W1 to W3, elections, and each part of channel, idle and request are measured")
	flags.IntVar(&opts.Size, "size", 0, "`bytes` in a body (default 1024, and 2048 in W5)")
	flags.IntVar(&opts.Trials, "trials", 5, "how many leaders W4 kills")
	flags.BoolVar(&opts.Freeze, "stop", false, "W4 sends SIGSTOP, not SIGKILL")
	flags.IntVar(&opts.Messages, "messages", 1_000_000, "how many messages W5 puts, and the most that channel drains")
	flags.IntVar(&opts.Turns, "turns", 0, "how often each case is measured (default 15 in streaming, 5 in fanout and scale, 3 in crowd, stalls and request)")
	flags.IntVar(&opts.Shrink, "shrink", 1, "divide the sizes in streaming, fanout, scale, crowd and stalls by this `factor`")
	flags.BoolVar(&asJSON, "json", false, "print each line as a JSON object")
	flags.StringVar(&cluster.server, "server", "", "use this running cluster, as `host:port,...`")
	cluster.registerLogin(cmd)
	cluster.registerConnection(cmd)
	return cmd
}
