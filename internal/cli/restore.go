package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"raftmq/cluster"
	"raftmq/internal/backup"
	"raftmq/internal/server"
)

// founder names the data directory from which a new cluster is to grow.
type founder struct {
	data, name string
	peers      []string
}

func (f *founder) register(cmd *cobra.Command, dataUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&f.data, "data", "", dataUsage)
	flags.StringVar(&f.name, "name", "", "the node's `name`")
	flags.StringSliceVar(&f.peers, "peers", nil, "every node's peer port in the new cluster, as `name=host:port,...` (default: a cluster of one)")
}

func (f *founder) check(cmd *cobra.Command) (peers []cluster.Peer, err error) {
	if f.data == "" || f.name == "" {
		return nil, usageError(cmd, errors.New("give --data and --name"))
	}
	for _, text := range f.peers {
		peer, err := server.ParsePeer(text)
		if err != nil {
			return nil, fmt.Errorf("--peers: %w", err)
		}
		peers = append(peers, peer)
	}
	return peers, cluster.CheckPeers(f.name, peers)
}

// advise says how to start the new cluster.
func (f *founder) advise(clusterID string) {
	serve, others := fmt.Sprintf("raftmq serve --name %s --data %s", f.name, f.data), ""
	if len(f.peers) > 0 {
		serve += " --peers " + strings.Join(f.peers, ",")
	}
	if len(f.peers) > 1 {
		others = "Start the other nodes with the same --peers, on empty data directories. Each votes once it has caught up.\n"
	}
	fmt.Fprintf(os.Stderr, `%s is now the only voter of a new cluster, %s. Start it with its --listen and:
  %s
%sChannels that were started will dial again. Give every node --no-channels if this is a copy, or until you have checked them.
`, f.name, clusterID, serve, others)
}

func restoreCommand() *cobra.Command {
	var node founder
	var at string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "restore BACKUP --data DIR --name NAME",
		Short: "Make the first node of a new cluster from a backup",
		Long: `Fill an empty data directory from BACKUP, check it by a replay, and make it the first node of
a new cluster. The other nodes start empty, and copy it. BACKUP is not changed.

WHEN is a log index, a local time such as "2026-03-01 14:30:00", or an RFC 3339 time.`,
		Example: `  raftmq restore /backups/payments --data ./n1 --name n1 --peers n1=host1:2414,n2=host2:2414,n3=host3:2414
  raftmq restore /backups/payments --data ./copy --name n1 --at '2026-03-01 14:30:00'`,
		Args: exactArgs("BACKUP"),
		RunE: func(cmd *cobra.Command, args []string) error {
			peers, err := node.check(cmd)
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if at != "" {
				// Restore meets any fault in the time or the backup too, and reports it.
				_ = warnOfEnd(ctx, cmd, args[0], at)
			}
			opts := backup.RestoreOptions{Archive: args[0], At: at, DataDir: node.data, Name: node.name, Peers: peers}
			summary, clusterID, err := backup.Restore(ctx, opts, copyProgress(cmd))
			if err != nil && ctx.Err() != nil {
				return errors.New("interrupted; nothing was restored")
			} else if err != nil {
				return err
			}
			defer node.advise(clusterID)
			if asJSON {
				return jsonLines(os.Stdout).Encode(summary)
			}
			fmt.Printf("Restored and checked %s.\n", node.data)
			return printSummary(summary)
		},
	}
	node.register(cmd, "the empty `folder` to fill")
	cmd.Flags().StringVar(&at, "at", "", "leave out all after `WHEN` (default: the end of the backup)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}
