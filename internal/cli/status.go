package cli

import (
	"cmp"
	"context"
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
	"raftmq/mq"
)

const statusTimeout = 3 * time.Second

type statusOptions struct {
	clientFlags
	wait   time.Duration
	inSync bool
	json   bool
}

func statusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a line for each node; succeed when there is a leader",
		Example: `  raftmq status
  raftmq status --server host1:1414,host2:1414 --wait 10s --json
  raftmq status --wait 30s --in-sync`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.registerServer(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.qmgr, "qmgr", "", "fail unless the cluster has a queue manager of this `name`")
	flags.DurationVar(&o.wait, "wait", 0, "wait this long for a leader, such as 10s")
	flags.BoolVar(&o.inSync, "in-sync", false, "fail, or go on waiting, unless every member votes and is in sync")
	flags.Var(newTimeoutValue(&o.timeout, statusTimeout), "timeout", "how long a node has to answer")
	flags.BoolVar(&o.json, "json", false, "print a JSON object for each node")
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command) error {
	var status cluster.Status
	err := persist(cmd, o.wait, func() (err error) {
		if status, err = o.askStatus(cmd.Context(), o.timeout); err != nil {
			return err
		}
		return o.judge(status)
	})
	return errors.Join(o.print(status.Members), err)
}

// askStatus prefers the answer of a node that finds a leader.
func (o *clientFlags) askStatus(ctx context.Context, timeout time.Duration) (cluster.Status, error) {
	seen, err := o.survey(ctx, timeout, func(v view) bool { return v.Leader != "" })
	return seen.Status, err
}

// needLeader says why the cluster has no leader, if it has none.
func needLeader(status cluster.Status) error {
	if status.Leader != "" {
		return nil
	}
	var silent []string
	for _, member := range status.Members {
		if member.Role == "unreachable" {
			silent = append(silent, member.Name)
		}
	}
	detail := "the cluster has no leader yet"
	if total := len(status.Members); total-len(silent) <= total/2 {
		detail = fmt.Sprintf("the cluster has no leader, for want of a quorum: it needs %d of its %d nodes, and cannot reach %s",
			total/2+1, total, strings.Join(silent, ", "))
	}
	return &mq.Error{Reason: mq.QueueManagerNotAvailable, Detail: detail}
}

func (o *statusOptions) judge(status cluster.Status) error {
	if err := needLeader(status); err != nil {
		return err
	}
	if o.qmgr != "" && !slices.Contains(status.QueueManagers, o.qmgr) {
		return &mq.Error{Reason: mq.QueueManagerNameError, Detail: fmt.Sprintf(
			"there is no queue manager %s; this cluster has %s", o.qmgr, strings.Join(status.QueueManagers, ", "))}
	}
	if o.inSync {
		return needSync(status.Members)
	}
	return nil
}

// needSync says which members lag, if any do.
func needSync(members []cluster.MemberStatus) error {
	var behind []string
	for _, m := range members {
		if !m.InSync {
			behind = append(behind, fmt.Sprintf("%s (%s)", printable(m.Name), printable(m.Role)))
		}
	}
	if len(behind) > 0 {
		return fmt.Errorf("not in sync: %s", strings.Join(behind, ", "))
	}
	return nil
}

func printMembersJSON(members []cluster.MemberStatus) error {
	for _, member := range members {
		if err := jsonLines(os.Stdout).Encode(member); err != nil {
			return err
		}
	}
	return nil
}

func (o *statusOptions) print(members []cluster.MemberStatus) error {
	if o.json || len(members) == 0 {
		return printMembersJSON(members)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tADDRESS\tTERM\tAPPLIED\tIN SYNC\tPID\tHISTORY SINCE\tDISK")
	for _, m := range members {
		row := fmt.Sprintf("%s\t%d\t%d\t%s\t%d\t%s\t%s", printable(m.ClientAddress), m.Term, m.Applied, yesOrNo(m.InSync), m.PID,
			historySince(m.History), humanize.IBytes(uint64(m.History.DiskBytes)))
		if m.Role == "unreachable" {
			row = "-\t-\t-\tno\t-\t-\t-"
		}
		if notes := remarks(m); len(notes) > 0 {
			row += "\t" + printable(strings.Join(notes, "; "))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable(m.Name), printable(m.Role), row)
	}
	return table.Flush()
}

func historySince(history cluster.HistoryStatus) string {
	if history.Since.IsZero() {
		return fmt.Sprintf("entry %d", history.FirstIndex)
	}
	return fmt.Sprintf("entry %d, %s", history.FirstIndex, history.Since.Local().Format("2006-01-02 15:04"))
}

// remarks lists what an operator should know about a member.
func remarks(m cluster.MemberStatus) (notes []string) {
	if m.Problem != "" {
		notes = append(notes, m.Problem)
	}
	if !m.Voter && m.Role == "follower" {
		notes = append(notes, "has no vote until it has caught up")
	}
	if m.Pressure != "" {
		notes = append(notes, "puts are refused: "+m.Pressure)
	}
	if m.History.Damaged > 0 {
		notes = append(notes, fmt.Sprintf("damaged places not yet repaired: %d", m.History.Damaged))
	}
	if m.History.Repairs > 0 {
		notes = append(notes, fmt.Sprintf("repairs since it started: %d", m.History.Repairs))
	}
	return notes
}

func orDash(text string) string { return cmp.Or(printable(text), "-") }

func yesOrNo(truth bool) string {
	if truth {
		return "yes"
	}
	return "no"
}
