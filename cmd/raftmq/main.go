// Command raftmq is the broker's command line: it runs nodes, administers
// queue managers, moves messages and replays the log.
package main

import (
	"os"

	"raftmq/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
