package cli

import (
	"os"

	"github.com/spf13/cobra"

	"raftmq/internal/demo"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Take the tour: streaming queues, a killed leader, the replay, a durable subscription",
		Long: `Start three nodes, show streaming queues at work, kill the leader under load, count
what was lost or repeated, replay the log, take a durable subscription through a restart
of all nodes, and clean up. It fails if any promise is broken.`,
		Example: `  raftmq demo`,
		Args:    exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			surviveClosedPipe()
			return demo.Run(ctx, os.Stdout)
		},
	}
}
