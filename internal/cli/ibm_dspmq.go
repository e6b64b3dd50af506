package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"raftmq/cluster"
	"raftmq/mq"
)

// dspmq's exit codes.
const (
	exitBadArgument  = 36
	exitUnavailable  = 71
	exitUnknownQMgr  = 72
	dspmqNameColumns = 58
)

var dspmqViews = []string{"status", "default", "nativeha", "all"}

type dspmqOptions struct {
	statusOptions
	views     []string
	instances bool
}

func dspmqCommand() *cobra.Command {
	var o dspmqOptions
	cmd := &cobra.Command{
		Use:     "dspmq",
		Short:   "Show the queue managers and whether they are running",
		Example: "  raftmq dspmq\n  raftmq dspmq -m QM1 -o nativeha -x",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(cmd, args); err != nil {
				return exitWith(cmd, exitBadArgument, err)
			}
			if err := o.show(cmd.Context()); errors.Is(err, mq.QueueManagerNameError) {
				fmt.Println("AMQ7048E: The queue manager name is either not valid or not known.")
				return exitWith(cmd, exitUnknownQMgr, err)
			} else if err != nil {
				return exitWith(cmd, exitUnavailable, err)
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return exitWith(cmd, exitBadArgument, usageError(cmd, err)) })
	o.registerServer(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&o.qmgr, "qmgr", "m", "", "only the queue manager of this `name`")
	flags.StringSliceVarP(&o.views, "show", "o", []string{"status"}, "the `fields` to show: "+strings.Join(dspmqViews, ", "))
	flags.BoolVarP(&o.instances, "instances", "x", false, "add a line for each node")
	flags.Var(newTimeoutValue(&o.timeout, statusTimeout), "timeout", "how long a node has to answer")
	return cmd
}

func (o *dspmqOptions) check(cmd *cobra.Command, args []string) error {
	for _, view := range o.views {
		if !slices.Contains(dspmqViews, view) {
			return fmt.Errorf("-o %q is not one of %s", view, strings.Join(dspmqViews, ", "))
		}
	}
	return exactArgs()(cmd, args)
}

func (o *dspmqOptions) show(ctx context.Context) error {
	status, err := o.askStatus(ctx, o.timeout)
	if err != nil {
		return err
	}
	_, err = fmt.Print(o.listing(status))
	return errors.Join(o.judge(status), err)
}

func (o *dspmqOptions) listing(status cluster.Status) string {
	var out strings.Builder
	for i, name := range status.QueueManagers {
		if o.qmgr != "" && o.qmgr != name {
			continue
		}
		fmt.Fprintf(&out, "%-*s%s\n", dspmqNameColumns, "QMNAME("+printable(name)+")", o.fields(status, i == 0))
		for _, member := range status.Members {
			if o.instances {
				out.WriteString(instanceLine(member))
			}
		}
	}
	return out.String()
}

// fields describes the cluster by its leader, since any node leads a client there.
func (o *dspmqOptions) fields(status cluster.Status, isDefault bool) string {
	state, leader, inSync := "Status not available", cluster.MemberStatus{}, 0
	for _, member := range status.Members {
		if member.Name == status.Leader {
			state, leader = "Running", member
		}
		if member.InSync {
			inSync++
		}
	}
	var fields []string
	add := func(view, format string, args ...any) {
		if slices.Contains(o.views, view) || slices.Contains(o.views, "all") {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
	}
	add("status", "STATUS(%s)", state)
	add("default", "DEFAULT(%s)", yesOrNo(isDefault))
	add("nativeha", "ROLE(%s) INSTANCE(%s) INSYNC(%s) QUORUM(%d/%d)",
		nativeRole(leader), printable(leader.Name), yesOrNo(leader.InSync), inSync, len(status.Members))
	return strings.Join(fields, " ")
}

func instanceLine(member cluster.MemberStatus) string {
	const kilobyte = 1 << 10
	host, _, _ := net.SplitHostPort(member.PeerAddress) // a cluster of one has no peer address
	role := nativeRole(member)
	return fmt.Sprintf(" INSTANCE(%s) ROLE(%s) REPLADDR(%s) CONNACTV(%s) INSYNC(%s) BACKLOG(%d) CONNINST(%s)\n",
		printable(member.Name), role, printable(host), yesOrNo(role != "Unknown"), yesOrNo(member.InSync),
		(member.BacklogBytes+kilobyte-1)/kilobyte, yesOrNo(member.Role != "unreachable"))
}

func nativeRole(member cluster.MemberStatus) string {
	switch member.Role {
	case "leader":
		return "Active"
	case "follower":
		return "Replica"
	default:
		return "Unknown"
	}
}
