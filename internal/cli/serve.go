package cli

import (
	"github.com/spf13/cobra"

	"raftmq/internal/server"
)

func serveCommand() *cobra.Command {
	cmd := server.Command("serve")
	cmd.Example = `  raftmq serve --data ./data
  raftmq serve --name n1 --data ./n1 --listen 127.0.0.1:1414 \
      --peers n1=127.0.0.1:2414,n2=127.0.0.1:2415,n3=127.0.0.1:2416
  raftmq serve --name n1 --data ./n1 --listen host1:1414 --tls certs/n1 \
      --peers n1=host1:2414,n2=host2:2414,n3=host3:2414`
	return cmd
}
