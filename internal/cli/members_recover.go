package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"raftmq/cluster"
)

const recoveryWarning = `Entries that only the lost nodes had are lost for good: acknowledged puts may be missing, and
messages that were got may be delivered again. Entries here that were never acknowledged
take effect. If other nodes survive, recover the one whose last entry has the highest term,
and then the highest index. If a majority can still be started, do that instead.`

func membersRecoverCommand() *cobra.Command {
	var node founder
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "recover --data DIR --name NAME",
		Short: "Make a stopped survivor the start of a new cluster, after a lost quorum",
		Long: "Make a stopped node the only voter of a new cluster, when most of its own is gone for good.\n" +
			"Without --confirm it changes nothing, and says where the node's log ends.\n\n" + recoveryWarning,
		Example: `  raftmq members recover --data ./n1 --name n1
  raftmq members recover --data ./n1 --name n1 --peers n1=host1:2414,n2=host2:2414,n3=host3:2414 --confirm`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			peers, err := node.check(cmd)
			if err != nil {
				return err
			}
			index, term, err := cluster.LastEntry(node.data, node.name)
			if err != nil {
				return err
			}
			fmt.Printf("The log in %s ends at entry %d, in term %d.\n%s\n", node.data, index, term, recoveryWarning)
			if !confirmed {
				return errors.New("nothing was changed; give --confirm to accept that")
			}
			clusterID, err := cluster.Reform(node.data, node.name, peers)
			if err == nil {
				node.advise(clusterID)
			}
			return err
		},
	}
	node.register(cmd, "the survivor's data `folder`")
	cmd.Flags().BoolVar(&confirmed, "confirm", false, "accept what may be lost, and do it")
	return cmd
}
