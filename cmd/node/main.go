// Command node runs one member of a raftmq cluster, as "raftmq serve" does. It
// ships as raftmq-node.
package main

import (
	"fmt"
	"os"

	"raftmq/internal/server"
)

func main() {
	cmd := server.Command("raftmq-node")
	if err := cmd.Execute(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", cmd.Name(), err)
		os.Exit(1)
	}
}
