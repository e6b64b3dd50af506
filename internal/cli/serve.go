package cli

import (
	"github.com/spf13/cobra"

	"raftmq/internal/server"
)

func serveCommand() *cobra.Command { return server.Command("raftmq serve") }
