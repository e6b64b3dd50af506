package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/cluster"
	"raftmq/mq"
)

func qmgrCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "qmgr",
		Short: "Create, delete and list the cluster's queue managers",
		Example: `  raftmq qmgr create QM2
  raftmq qmgr list`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("create, delete or list is missing"))
		},
	}
	cmd.AddCommand(qmgrCreateCommand(), qmgrDeleteCommand(), qmgrListCommand())
	return cmd
}

func qmgrCreateCommand() *cobra.Command {
	var o clientFlags
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Add a queue manager",
		Long: `Add a queue manager, which can be used at once. It has the SYSTEM objects, the
shared queues, and a copy of each GROUP definition. The name's case is kept.`,
		Example: "  raftmq qmgr create QM2",
		Args:    exactArgs("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.change(cmd, args[0], "created", func(conn *client.Conn) error { return conn.CreateQueueManager(cmd.Context(), args[0]) })
		},
	}
	o.registerServer(cmd)
	o.registerTimeout(cmd)
	return cmd
}

func qmgrDeleteCommand() *cobra.Command {
	var o clientFlags
	var force bool
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Remove a queue manager, with its objects",
		Long: `Remove a queue manager, with its objects. Without --force it must have no
connections and no messages. Shared queues stay, and so does the last queue manager.`,
		Example: "  raftmq qmgr delete QM2\n  raftmq qmgr delete QM2 --force",
		Args:    exactArgs("NAME"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			name := args[0]
			if o.qmgr, err = o.otherThan(cmd, name); err != nil {
				return err
			}
			var opts []client.DeleteQueueManagerOption
			if force {
				opts = append(opts, client.Force())
			}
			return o.change(cmd, name, "deleted", func(conn *client.Conn) error { return conn.DeleteQueueManager(cmd.Context(), name, opts...) })
		},
	}
	o.registerServer(cmd)
	o.registerTimeout(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "end its connections, and discard its messages")
	return cmd
}

func qmgrListCommand() *cobra.Command {
	var o clientFlags
	var json bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Print each queue manager's name; the first is the default",
		Example: "  raftmq qmgr list\n  raftmq qmgr list --json",
		Args:    exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			names, err := o.queueManagers(cmd)
			for i := 0; i < len(names) && err == nil; i++ {
				if json {
					err = jsonLines(os.Stdout).Encode(queueManagerJSON{names[i], i == 0})
				} else {
					_, err = fmt.Println(printable(names[i]))
				}
			}
			return err
		},
	}
	o.registerServer(cmd)
	o.registerTimeout(cmd)
	cmd.Flags().BoolVar(&json, "json", false, "print a JSON object for each, with name and default")
	return cmd
}

type queueManagerJSON struct {
	Name    string `json:"name"`
	Default bool   `json:"default"`
}

// change does something to the queue manager name, and says that it is done.
func (o *clientFlags) change(cmd *cobra.Command, name, done string, do func(*client.Conn) error) error {
	conn, err := o.connect(cmd.Context(), cmd.CommandPath())
	if err != nil {
		return err
	}
	defer conn.Close() // the one call has been answered or reported by then
	if err := do(conn); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Queue manager %s %s.\n", name, done)
	return nil
}

// queueManagers returns their names as the leader has them, the default first.
func (o *clientFlags) queueManagers(cmd *cobra.Command) ([]string, error) {
	timeout := o.patience()
	var status cluster.Status
	err := persist(cmd, timeout, func() (err error) {
		if status, err = o.askStatus(cmd.Context(), min(timeout, statusTimeout)); err != nil {
			return err
		}
		if err := needLeader(status); err != nil || len(status.QueueManagers) > 0 {
			return err
		}
		return &mq.Error{Reason: mq.QueueManagerNotAvailable, Detail: "the cluster is still starting"}
	})
	return status.QueueManagers, err
}

// otherThan picks a queue manager through which name can be deleted.
func (o *clientFlags) otherThan(cmd *cobra.Command, name string) (string, error) {
	names, err := o.queueManagers(cmd)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(names, func(other string) bool { return other != name }); i >= 0 {
		return names[i], nil
	}
	return "", &mq.Error{Reason: mq.ObjectOpen, Detail: name + " is the cluster's only queue manager: create another first"}
}
