package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"raftmq/internal/door/console"
	"raftmq/internal/localcluster"
	"raftmq/internal/server"
)

const (
	firstDevPort = 1414
	// restartDelay leaves time to look at a cluster that has lost a node.
	restartDelay = 3 * time.Second
)

func devCommand() *cobra.Command {
	opts := localcluster.Options{SkipRemoved: true}
	var scripts []string
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a local cluster until Ctrl-C",
		Long: `Run a cluster of child processes on this machine until Ctrl-C.

Kill a node to see a failover: it is started again after ` + restartDelay.String() + `.`,
		Example: `  raftmq dev
  raftmq dev --nodes 5 --data ./cluster --port 5414`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts.SkipBusyPorts = !cmd.Flags().Changed("port")
			if !cmd.Flags().Changed("nodes") {
				opts.Nodes = 0 // as many as --data holds
			} else if opts.Nodes == 0 {
				return errors.New("a cluster has 1, 3 or 5 nodes, not 0")
			}
			if err := server.CheckScripts(scripts); err != nil {
				return err
			}
			for _, path := range scripts {
				opts.Args = append(opts.Args, "--mqsc", path)
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			surviveClosedPipe()
			return runDev(ctx, opts)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&opts.Nodes, "nodes", 3, "how many nodes: 1, 3 or 5")
	flags.StringVar(&opts.Dir, "data", "", "keep the cluster in this `folder`, for the next run (default: a temporary one)")
	flags.IntVar(&opts.Port, "port", firstDevPort, "first client port, or 0 for any; without this flag, busy ports are skipped")
	flags.StringSliceVar(&opts.QueueManagers, "qmgr", nil, "`names` of a new cluster's queue managers (default QM1)")
	flags.StringSliceVar(&scripts, "mqsc", nil, "apply the script at this `path`, or a folder's *.mqsc, as 'serve --mqsc' does")
	return cmd
}

func runDev(ctx context.Context, opts localcluster.Options) (err error) {
	nodes, err := localcluster.Start(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, nodes.Close()) }()

	var servers []string
	for i, address := range nodes.Addresses() {
		if nodes.Removed(i) {
			continue
		}
		servers = append(servers, address)
		fmt.Printf("%s  %s  pid %d  data %s  log %s\n", nodes.Name(i), address, nodes.PID(i), nodes.DataDir(i), nodes.LogFile(i))
	}
	fmt.Printf("export %s=%s\n", serverVariable, strings.Join(servers, ","))
	fmt.Fprintf(os.Stderr, "The console is at http://%s%s\n", servers[0], console.Path)
	if opts.Dir == "" {
		fmt.Fprintln(os.Stderr, "The cluster is ready. Ctrl-C stops it and removes its data; --data DIR keeps it.")
	} else {
		fmt.Fprintln(os.Stderr, "The cluster is ready. Ctrl-C stops it.")
	}

	group, ctx := errgroup.WithContext(ctx)
	for i := range nodes.Len() {
		group.Go(func() error { return supervise(ctx, nodes, i) })
	}
	return group.Wait()
}

// supervise restarts a node each time it is killed. One that fails by itself
// would only fail again, so that ends the cluster, with the cause, unless it
// was removed on purpose.
func supervise(ctx context.Context, nodes *localcluster.Cluster, i int) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-nodes.Exited(i):
		}
		if nodes.Removed(i) {
			fmt.Fprintf(os.Stderr, "%s has been removed from the cluster, which goes on without it\n", nodes.Name(i))
			return nil
		}
		if err := nodes.Failure(i); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "%s (pid %d) has ended; restarting it in %v\n", nodes.Name(i), nodes.PID(i), restartDelay)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(restartDelay):
		}
		if err := nodes.Restart(i); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "%s is running again, as pid %d\n", nodes.Name(i), nodes.PID(i))
	}
}
