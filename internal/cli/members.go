package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"raftmq/cluster"
	"raftmq/internal/server"
	"raftmq/internal/wire"
)

func membersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "members",
		Short: "List, add and remove nodes, move leadership, or recover from a lost quorum",
		Example: `  raftmq members list
  raftmq members add n4=host4:2414
  raftmq members transfer n2`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("give list, add, remove, transfer or recover"))
		},
	}
	cmd.AddCommand(membersListCommand(), membersAddCommand(), membersRemoveCommand(), membersTransferCommand(), membersRecoverCommand())
	return cmd
}

// membership is the cluster that a subcommand of members works on.
type membership struct {
	clientFlags
	cmd *cobra.Command
}

func (m *membership) serve(cmd *cobra.Command, run func(args []string) error) *cobra.Command {
	m.cmd = cmd
	m.registerServer(cmd)
	m.registerTimeout(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return run(args) }
	return cmd
}

// look waits for a node that knows a leader.
func (m *membership) look() (node view, err error) {
	err = persist(m.cmd, m.timeout, func() (err error) {
		if node, err = m.survey(m.cmd.Context(), statusTimeout, func(v view) bool { return v.Leader != "" }); err != nil {
			return err
		}
		return needLeader(node.Status)
	})
	return node, err
}

func (m *membership) change(ctx context.Context, address string, asked wire.MemberChange) error {
	return m.call(ctx, address, wire.CallMembers, asked, func(json.RawMessage) error { return nil })
}

func memberNamed(status cluster.Status, name string) (cluster.MemberStatus, bool) {
	i := slices.IndexFunc(status.Members, func(m cluster.MemberStatus) bool { return m.Name == name })
	if i < 0 {
		return cluster.MemberStatus{}, false
	}
	return status.Members[i], true
}

func membersListCommand() *cobra.Command {
	var m membership
	var asJSON bool
	cmd := m.serve(&cobra.Command{
		Use:     "list",
		Short:   "Show each member's addresses, its vote and the rules that its build supports",
		Example: `  raftmq members list --json`,
		Args:    exactArgs(),
	}, func([]string) error {
		var status cluster.Status
		if err := persist(m.cmd, m.timeout, func() (err error) {
			status, err = m.askStatus(m.cmd.Context(), statusTimeout)
			return err
		}); err != nil {
			return err
		}
		if asJSON {
			return printMembersJSON(status.Members)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tROLE\tVOTES\tPEER ADDRESS\tCLIENT ADDRESS\tRULES")
		for _, member := range status.Members {
			rules := "-"
			if member.Rules > 0 {
				rules = fmt.Sprintf("%d of %d", status.Rules, member.Rules)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", printable(member.Name), printable(member.Role),
				yesOrNo(member.Voter), orDash(member.PeerAddress), orDash(member.ClientAddress), rules)
		}
		return table.Flush()
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object for each member, as status does")
	return cmd
}

func membersAddCommand() *cobra.Command {
	var m membership
	return m.serve(&cobra.Command{
		Use:   "add NAME=HOST:PORT",
		Short: "Add a node, and wait until it votes",
		Long: `Add a node by its peer address. Start it first, on an empty data directory, with --peers that
list itself and a member. It copies the history and then gets a vote. Ctrl-C only ends the wait.`,
		Example: `  raftmq members add n4=host4:2414`,
		Args:    exactArgs("NAME=HOST:PORT"),
	}, func(args []string) error {
		peer, err := server.ParsePeer(args[0])
		if err != nil {
			return err
		}
		if err := m.add(peer); err != nil {
			return err
		}
		status, err := m.awaitVote(peer.Name)
		if err == nil {
			fmt.Printf("%s is a member, and votes. %s\n", peer.Name, tolerance(status.Members))
		}
		return err
	})
}

// notStarted begins the leader's refusal of a node that it cannot reach.
const notStarted = "start the node first"

// add waits for a node that is still starting. Any other refusal is final.
func (m *membership) add(peer cluster.Peer) (err error) {
	_ = persist(m.cmd, m.timeout, func() error { // err has the outcome
		var node view
		if node, err = m.look(); err == nil {
			err = m.change(m.cmd.Context(), node.address, wire.MemberChange{Change: wire.AddMember, Name: peer.Name, Address: peer.Address})
		}
		if err != nil && strings.HasPrefix(err.Error(), notStarted) {
			return err
		}
		return nil
	})
	return err
}

// awaitVote waits for as long as the member answers, since a copy may take hours.
func (m *membership) awaitVote(name string) (cluster.Status, error) {
	for said, heard := time.Now(), time.Now(); ; time.Sleep(retryPause) {
		node, err := m.look()
		if err != nil {
			return node.Status, err
		}
		member, found := memberNamed(node.Status, name)
		switch {
		case member.Voter:
			return node.Status, nil
		case found && member.Role != "unreachable":
			heard = time.Now()
		case time.Since(heard) > max(m.timeout, noticeAfter):
			return node.Status, fmt.Errorf("%s was added, but has not answered for %v and has no vote; start it again, or remove it", name, m.timeout)
		}
		if time.Since(said) >= noticeAfter {
			said = time.Now()
			leader, _ := memberNamed(node.Status, node.Leader)
			fmt.Fprintf(os.Stderr, "%s: %s has entry %d of %d, and %s on disk\n", m.cmd.CommandPath(),
				name, member.Applied, leader.Applied, humanize.IBytes(uint64(member.History.DiskBytes)))
		}
	}
}

// tolerance says how many failures the voters can bear.
func tolerance(members []cluster.MemberStatus) string {
	voters := len(slices.DeleteFunc(slices.Clone(members), func(m cluster.MemberStatus) bool { return !m.Voter }))
	text := fmt.Sprintf("Voters: %d, of which %d may fail.", voters, max(voters-1, 0)/2)
	if voters%2 == 0 {
		text += " An even number bears no more than one fewer does."
	}
	return text
}

func membersRemoveCommand() *cobra.Command {
	var m membership
	return m.serve(&cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a node, running or not",
		Long: `Remove a node. A leader hands over first, and a running node then stops by itself.
It is refused if the nodes that are left would have no quorum.`,
		Example: `  raftmq members remove n4`,
		Args:    exactArgs("NAME"),
	}, func(args []string) error {
		node, err := m.look()
		if err != nil {
			return err
		}
		// The node that goes may stop before it has answered, so another is asked.
		address := node.address
		for _, member := range node.Members {
			if member.Name != args[0] && member.InSync && m.lists(member.ClientAddress) {
				address = member.ClientAddress
			}
		}
		if err := m.change(m.cmd.Context(), address, wire.MemberChange{Change: wire.RemoveMember, Name: args[0]}); err != nil {
			return err
		}
		left := slices.DeleteFunc(node.Members, func(member cluster.MemberStatus) bool { return member.Name == args[0] })
		fmt.Printf("%s is no longer a member. %s\n", args[0], tolerance(left))
		return nil
	})
}

func membersTransferCommand() *cobra.Command {
	var m membership
	return m.serve(&cobra.Command{
		Use:     "transfer [NAME]",
		Short:   "Hand leadership to that node, or to the follower that is furthest along",
		Example: `  raftmq members transfer n2`,
		Args:    argsAndOptional(1),
	}, func(args []string) error {
		if slices.Contains(args, "") {
			return usageError(m.cmd, errors.New("NAME cannot be blank"))
		}
		node, err := m.look()
		if err != nil {
			return err
		}
		if err := m.change(m.cmd.Context(), node.address, wire.MemberChange{Change: wire.TransferLeadership, Name: optionalArg(args, 0)}); err != nil {
			return err
		}
		if node, err = m.look(); err == nil {
			fmt.Printf("%s leads.\n", printable(node.Leader))
		}
		return err
	})
}
