package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/internal/audit"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// requeueWindow is how many puts are on their way at once.
const requeueWindow = 256

// What becomes of a chosen message.
const (
	requeued      = "requeued"
	wouldRequeue  = "would-requeue"
	requeuedOnce  = "already-requeued"
	passedOver    = "passed-over"
	cannotRequeue = "unavailable"
)

type requeuer struct {
	auditSource
	filter           audit.Filter
	to, toQMgr       string
	again            string
	dryRun, noExpiry bool

	conn    *client.Conn
	queue   *client.Queue
	bound   requeueTarget // of conn and queue
	pending []*requeueResult
	counts  map[string]int
}

// requeueTarget is a queue as a connection to QMgr names it.
type requeueTarget struct {
	QMgr   string `json:"qmgr"`
	Queue  string `json:"queue"`
	Remote string `json:"remote_qmgr,omitempty"`
}

type requeueResult struct {
	Outcome string `json:"outcome"`
	requeueTarget
	MsgID   mq.ID     `json:"msg_id"`
	Length  int       `json:"length"`
	PutTime time.Time `json:"put_time"`
	Index   uint64    `json:"origin_index,omitempty"`
	Cause   string    `json:"cause,omitempty"`

	put       *client.PendingPut
	duplicate bool
}

func auditRequeueCommand() *cobra.Command {
	r := &requeuer{auditSource: auditSource{writes: true}, counts: map[string]int{}}
	cmd := r.command(r.run, &cobra.Command{
		Use:   "requeue [MSGID...]",
		Short: "Put past messages on a queue again",
		Long: `Put the messages that the filters choose on a queue again: each once, with its
descriptor and body, and with its origin in properties. With --data they are read
from that folder, and put through --server.

The same user may run it again, as after an interruption: within the queue manager's
IDEMPTTL it puts no message on the same queue twice.

` + whenHelp,
		Example: `  raftmq audit requeue --text PAY-2026-0042 --dry-run
  raftmq audit requeue --queue ORDERS --kind cleared --from '2026-03-01 14:30'
  raftmq audit requeue --data ./backup --selector 'amount > 1000' --to REVIEW`,
	})
	registerFilter(cmd, &r.filter, "until")
	flags := cmd.Flags()
	flags.StringVar(&r.to, "to", "", "put them on this `queue` (default: the one that each was first put to)")
	flags.StringVar(&r.toQMgr, "to-qmgr", "", "put them through the queue manager of this `name` (default: each one's own)")
	flags.StringVar(&r.again, "again", "", "put them although they were requeued before; a new `label` each time")
	flags.BoolVar(&r.noExpiry, "no-expiry", false, "let them live for ever, not as long as at first")
	flags.BoolVar(&r.dryRun, "dry-run", false, "only list what would be put")
	return cmd
}

func (r *requeuer) run(ctx context.Context, args []string) error {
	if err := addMsgIDs(&r.filter.MessageFilter, args); err != nil {
		return err
	}
	if !r.filter.Narrows() {
		return usageError(r.cmd, errors.New("give a MSGID or a filter: with neither, every message that there ever was would be put again"))
	}
	surviveClosedPipe()
	options := audit.ChooseOptions{Filter: r.filter, OneQueue: r.to != "", NoBodies: r.dryRun}
	err := askAudit(ctx, &r.auditSource, wire.CallAuditChoose, audit.Source.Choose, options, func(chosen audit.Chosen) error {
		return r.requeue(ctx, &chosen)
	})
	settling, cancel := withGrace(ctx)
	defer cancel()
	if err = cmp.Or(err, r.settle(settling, 0), r.out.Flush()); r.conn != nil {
		err = cmp.Or(err, r.conn.Close())
	}
	r.progress.clear()
	switch {
	case err != nil && r.conn != nil && !mayPass(err):
		return fmt.Errorf("%w\nKnown to be requeued so far: %d", err, r.counts[requeued])
	case err != nil && r.conn != nil:
		return fmt.Errorf("%w\nKnown to be requeued so far: %d. Run the same command again to go on; it repeats none", err, r.counts[requeued])
	case err != nil:
		return err
	case r.dryRun:
		fmt.Fprintf(os.Stderr, "Would requeue: %d. Passed over: %d. Nothing was put.\n", r.counts[wouldRequeue], r.counts[passedOver])
	default:
		fmt.Fprintf(os.Stderr, "Requeued: %d. Requeued before: %d. Passed over: %d.\n", r.counts[requeued], r.counts[requeuedOnce], r.counts[passedOver])
	}
	if lost := r.counts[cannotRequeue]; lost > 0 {
		return fmt.Errorf("%d of the messages cannot be requeued from this history", lost)
	}
	return nil
}

// mayPass tells a failure that time can cure, such as an outage or a full queue,
// from a refusal of the command itself, which would only come again.
func mayPass(err error) bool {
	var reason mq.Reason
	if !errors.As(err, &reason) {
		return true
	}
	return slices.Contains([]mq.Reason{
		mq.CallInterrupted, mq.ConnectionBroken, mq.QueueManagerNotAvailable, mq.HostNotAvailable, mq.MaxConnectionsReached,
		mq.ResourceProblem, mq.BackedOut, mq.QueueFull, mq.QueueSpaceNotAvailable, mq.PutInhibited, mq.ClusterPutInhibited,
	}, reason)
}

func (r *requeuer) requeue(ctx context.Context, chosen *audit.Chosen) error {
	m := &chosen.Message.Message
	target := requeueTarget{cmp.Or(r.toQMgr, chosen.QMgr), chosen.Queue, chosen.Remote}
	if r.to != "" {
		target.Queue, target.Remote = r.to, ""
	}
	result := &requeueResult{requeueTarget: target, MsgID: m.MsgID, Length: chosen.Length, PutTime: m.PutTime.UTC(), Index: chosen.Index}
	switch {
	case chosen.Unfit != "":
		result.Outcome, result.Cause = passedOver, chosen.Unfit
	case chosen.Lost != "":
		result.Outcome, result.Cause = cannotRequeue, chosen.Lost
	case target.Queue == "":
		result.Outcome, result.Cause = passedOver, "it was published and not put to a queue; give --to"
	case r.dryRun:
		result.Outcome = wouldRequeue
	default:
		if err := r.open(ctx, target); err != nil {
			return err
		}
		if r.noExpiry {
			m.Expiry = 0
		}
		// A key for each message, not for a batch: the next run may choose more or fewer.
		key := fmt.Sprintf("requeue-%x", sha256.Sum256([]byte(chosen.Origin+" "+r.again)))
		result.put = r.queue.PutAsync(ctx, m, client.IdempotencyKey(key), client.ReportDuplicate(&result.duplicate))
	}
	r.pending = append(r.pending, result)
	return r.settle(ctx, requeueWindow)
}

func (r *requeuer) open(ctx context.Context, target requeueTarget) (err error) {
	if r.queue != nil {
		if target == r.bound {
			return nil
		}
		if err := cmp.Or(r.settle(ctx, 0), r.queue.Close(ctx)); err != nil {
			return err
		}
	}
	if r.conn == nil || target.QMgr != r.bound.QMgr {
		if r.conn != nil {
			r.conn.Close() // all its puts are settled
		}
		flags := r.clientFlags
		flags.qmgr = target.QMgr
		conn, err := flags.connect(ctx, r.cmd.CommandPath())
		if err != nil {
			return err
		}
		r.conn = conn
	}
	r.bound = target
	r.queue, err = r.conn.Open(ctx, target.Queue, mq.Output|mq.StopAtRefusal, client.TargetQueueManager(target.Remote))
	if err != nil {
		return err
	}
	return refuseModel(ctx, target.Queue, r.queue)
}

// settle reports the oldest results, until only so many are left.
func (r *requeuer) settle(ctx context.Context, left int) error {
	for ; len(r.pending) > left; r.pending = r.pending[1:] {
		result := r.pending[0]
		if result.put != nil {
			if _, err := result.put.Wait(ctx); err != nil {
				r.pending = nil
				return fmt.Errorf("message %v: %w", result.MsgID, err)
			}
			if result.Outcome = requeued; result.duplicate {
				result.Outcome = requeuedOnce
			}
		}
		r.counts[result.Outcome]++
		if err := r.print(result, result.text); err != nil {
			r.pending = nil
			return err
		}
		if done := r.counts[requeued] + r.counts[requeuedOnce]; done%requeueWindow == 0 && done > 0 {
			r.progress.show("%d messages done", done)
		}
	}
	return nil
}

func (r *requeueResult) text() string {
	text := fmt.Sprintf("%s %s qmgr=%s msgid=%v bytes=%d put=%q", r.Outcome, cmp.Or(r.Queue, "-"), cmp.Or(r.Remote, r.QMgr), r.MsgID, r.Length, auditTime(r.PutTime))
	if r.Cause != "" {
		text += ": " + r.Cause
	}
	return printable(text)
}
