package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"raftmq/cluster"
	"raftmq/internal/audit"
	"raftmq/internal/wire"
	"raftmq/mq"
)

type auditVerifyOptions struct {
	auditSource
	audit.VerifyOptions
}

// verdict is what one node, or a folder, said.
type verdict struct {
	Node string `json:"node,omitempty"`
	*audit.Report
	Error string `json:"error,omitempty"`

	unreachable bool
}

func auditVerifyCommand() *cobra.Command {
	var o auditVerifyOptions
	cmd := o.command(o.run, &cobra.Command{
		Use:   "verify",
		Short: "Check the checksums, the hash chain and the checkpoints, and compare the nodes",
		Long: `Check each record's checksums and the hash chain, and replay the log against each
checkpoint. Every node that can be reached does so, also against the state that it is
running with, and they are compared at one index.

Write the chain's head down, out of the nodes' reach. --head later shows whether the
history up to it has been rewritten, even on all nodes alike.`,
		Example: `  raftmq audit verify
  raftmq audit verify --head "$(cat last-head)"
  raftmq audit verify --repair
  raftmq audit verify --data ./backup --json`,
		Args: exactArgs(),
	})
	cmd.Flags().StringVar(&o.Head, "head", "", "also check that the chain passes through this earlier `INDEX:HASH`")
	cmd.Flags().Uint64Var(&o.At, "at", 0, "also print the chain and the state at this log `index`, and compare the nodes there")
	cmd.Flags().BoolVar(&o.Repair, "repair", false, "first have each node scrub its disk, and repair damage from its peers")
	cmd.MarkFlagsMutuallyExclusive("data", "repair")
	return cmd
}

func (o *auditVerifyOptions) run(ctx context.Context, _ []string) error {
	if _, err := audit.ParseHead(o.Head); err != nil && o.Head != "" {
		return err
	}
	if o.data != "" {
		return askAudit(ctx, &o.auditSource, wire.CallAuditVerify, audit.Source.Verify, o.VerifyOptions, func(report audit.Report) error {
			if report.Compared.Index != o.At {
				fmt.Fprintf(os.Stderr, "%s: entry %d is outside the history in %s\n", o.cmd.CommandPath(), o.At, o.data)
			}
			return o.show(verdict{Report: &report})
		})
	}
	seen, err := o.findNode(ctx)
	if err != nil {
		return err
	}
	if len(seen.Members) == 1 {
		seen.Members[0].ClientAddress = seen.address
	}
	o.At = cmp.Or(o.At, commonIndex(seen.Members))
	verdicts := make([]verdict, len(seen.Members))
	var asking sync.WaitGroup
	for i, member := range seen.Members {
		asking.Go(func() { verdicts[i] = o.ask(ctx, member) })
	}
	asking.Wait()
	if o.progress.clear(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return o.conclude(verdicts)
}

// commonIndex is one that all have applied; or all that are in sync, if any is.
func commonIndex(members []cluster.MemberStatus) (index uint64) {
	anyInSync := slices.ContainsFunc(members, func(m cluster.MemberStatus) bool { return m.InSync })
	for _, m := range members {
		if m.Applied > 0 && m.InSync == anyInSync && (index == 0 || m.Applied < index) {
			index = m.Applied
		}
	}
	return index
}

func (o *auditVerifyOptions) ask(ctx context.Context, member cluster.MemberStatus) verdict {
	if member.Role == "unreachable" || member.ClientAddress == "" {
		return verdict{Node: member.Name, Error: "it cannot be reached", unreachable: true}
	}
	v := verdict{Node: member.Name}
	progress := func(p audit.Progress) error {
		o.progress.show("%s is %v", member.Name, p)
		return nil
	}
	err := o.call(ctx, member.ClientAddress, wire.CallAuditVerify, o.VerifyOptions, audit.Receiver(progress, func(report audit.Report) error {
		v.Report = &report
		return nil
	}))
	if err != nil {
		v.Report, v.Error, v.unreachable = nil, err.Error(), errors.Is(err, mq.HostNotAvailable)
	}
	return v
}

func (o *auditVerifyOptions) conclude(verdicts []verdict) error {
	var failures []error
	var compared []verdict
	verified := 0
	for _, v := range verdicts {
		if v.Report != nil || o.json {
			if err := o.show(v); err != nil {
				return err
			}
		}
		switch {
		case v.unreachable:
			fmt.Fprintf(os.Stderr, "%s: %s was not verified: %s\n", o.cmd.CommandPath(), v.Node, v.Error)
			continue
		case v.Report == nil:
			failures = append(failures, fmt.Errorf("%s: %s", v.Node, v.Error))
		case v.Compared.Index == 0:
			fmt.Fprintf(os.Stderr, "%s: %s was not compared, since entry %d is outside its history\n", o.cmd.CommandPath(), v.Node, o.At)
		default:
			compared = append(compared, v)
		}
		verified++
	}
	if verified == 0 {
		return &mq.Error{Reason: mq.HostNotAvailable, Detail: "no node could be reached at the client address that it gives"}
	}
	disagreement := compareNodes(compared)
	if disagreement == nil && len(compared) > 1 && !o.json {
		fmt.Fprintf(o.out, "%s agree on the chain and the state at entry %d.\n", nodeNames(compared), o.At)
	}
	return errors.Join(append(failures, disagreement)...)
}

// compareNodes names those that differ from a majority, or all if there is none.
func compareNodes(verdicts []verdict) error {
	groups := map[audit.Point][]verdict{}
	var most []verdict
	for _, v := range verdicts {
		if groups[v.Compared] = append(groups[v.Compared], v); len(groups[v.Compared]) > len(most) {
			most = groups[v.Compared]
		}
	}
	var differences []error
	for _, v := range verdicts {
		switch at := v.Compared; {
		case 2*len(most) <= len(verdicts):
			differences = append(differences, fmt.Errorf("the nodes disagree at entry %d, with no majority: %s has chain hash %s and state digest %s",
				at.Index, v.Node, at.ChainHead, at.Digest))
		case at.ChainHead != most[0].Compared.ChainHead:
			differences = append(differences, fmt.Errorf("%s is the odd one out: at entry %d its chain hash is %s, and that of %s is %s",
				v.Node, at.Index, at.ChainHead, nodeNames(most), most[0].Compared.ChainHead))
		case at.Digest != most[0].Compared.Digest:
			differences = append(differences, fmt.Errorf("%s is the odd one out: at entry %d its state digest is %s, and that of %s is %s",
				v.Node, at.Index, at.Digest, nodeNames(most), most[0].Compared.Digest))
		}
	}
	return errors.Join(differences...)
}

func nodeNames(verdicts []verdict) string {
	var names []string
	for _, v := range verdicts {
		names = append(names, v.Node)
	}
	return strings.Join(names, ", ")
}

func (o *auditVerifyOptions) show(v verdict) error {
	return o.print(v, func() string {
		lines := []string{fmt.Sprintf("Verified up to entry %d on %s (commands: %d, checkpoints: %d).", v.Index, cmp.Or(v.Node, o.data), v.Commands, v.Checkpoints)}
		if v.Base > 0 {
			lines = append(lines, fmt.Sprintf("base          entry %d, which keeps %d earlier bodies", v.Base, v.KeptBodies))
		}
		if o.Repair {
			lines = append(lines, fmt.Sprintf("repaired      %d", v.Repaired))
		}
		if o.Head != "" {
			lines = append(lines, "earlier head  is on the chain")
		}
		lines = append(lines, "chain head    "+v.Head, "state digest  "+v.Digest)
		if v.Live.Index != 0 {
			lines = append(lines, fmt.Sprintf("live state    is the replay's at entry %d", v.Live.Index))
		}
		if at := v.Compared; at.Index != 0 && o.cmd.Flags().Changed("at") {
			lines = append(lines, fmt.Sprintf("chain at      %d:%s", at.Index, at.ChainHead), fmt.Sprintf("digest at     %d:%s", at.Index, at.Digest))
		}
		return strings.Join(lines, "\n")
	})
}
