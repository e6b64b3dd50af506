package server

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"raftmq/cluster"
	"raftmq/internal/audit"
	"raftmq/internal/door/native"
)

const (
	// maxAudits is how many audit calls may run at once. Each replays the log into
	// a state machine of its own, which takes two cores and as much memory as the node.
	maxAudits = 2
	// maxFollowers is the same for listings that follow the log. They never end, so
	// they are counted apart.
	maxFollowers = 2
	// stallLimit is how long a caller that has stopped reading, such as a pager,
	// may keep retention waiting.
	stallLimit = time.Minute
)

// auditor answers the audit calls from the node's own directory.
type auditor struct {
	node               *cluster.Node
	dataDir            string
	running, following chan struct{}
}

func newAuditor(node *cluster.Node, dataDir string) *auditor {
	return &auditor{node: node, dataDir: dataDir, running: make(chan struct{}, maxAudits), following: make(chan struct{}, maxFollowers)}
}

func (a *auditor) bounded(call native.Handler) native.Handler {
	return within(a.running, "audits", call)
}

func auditCall[Options, Item any](a *auditor, ask func(audit.Source, context.Context, Options, func(Item) error) error) native.Call {
	return native.Call{For: native.Auditors, Serve: a.bounded(answer(a, ask)), Describe: describe[Options]}
}

// answer makes a handler of one of audit.Source's methods.
func answer[Options, Item any](a *auditor, ask func(audit.Source, context.Context, Options, func(Item) error) error) native.Handler {
	return func(ctx context.Context, r native.Request) error {
		options, err := arguments[Options](r)
		if err != nil {
			return err
		}
		out := &auditOutput{node: a.node, emit: r.Emit}
		sender := audit.Sender(out.send)
		source := audit.Source{Dir: a.dataDir, MayRead: r.MayRead, Hold: out.hold, Progress: sender.Progress, CaughtUp: func() error {
			if !out.waiting {
				return nil
			}
			defer func() { out.waiting = false }()
			return sender.Push()
		}}
		return ask(source, ctx, options, func(item Item) error { return sender.Send(item) })
	}
}

// auditOutput is the way to one caller, who pins the history only while reading.
type auditOutput struct {
	node    *cluster.Node
	emit    func(any) error
	stalled *time.Timer // gives the present pin up
	waiting bool        // items may lie in the socket's buffer
}

func (o *auditOutput) hold() (release func(), err error) {
	if err := o.node.Flush(); err != nil {
		return nil, err
	}
	release = o.node.PinHistory()
	o.stalled = time.AfterFunc(stallLimit, release)
	o.stalled.Stop()
	return release, nil
}

func (o *auditOutput) send(item any) error {
	if o.waiting = true; o.stalled != nil {
		o.stalled.Reset(stallLimit)
		defer o.stalled.Stop()
	}
	return o.emit(item)
}

func (a *auditor) log(ctx context.Context, r native.Request) error {
	call := answer(a, audit.Source.Log)
	if options, err := arguments[audit.LogOptions](r); err == nil && options.Follow {
		return within(a.following, "listings that follow the log", call)(ctx, r)
	}
	return a.bounded(call)(ctx, r)
}

// verify has the shape of a method of audit.Source.
func (a *auditor) verify(source audit.Source, ctx context.Context, options audit.VerifyOptions, emit func(audit.Report) error) error {
	// Before the scrub, so that nodes that are asked together are seen at one entry.
	var err error
	if source.Live.Index, source.Live.Digest, err = a.node.LiveDigest(); err != nil {
		return err
	}
	var scrubbed cluster.ScrubReport
	if options.Repair {
		if scrubbed, err = a.scrub(ctx, source.Progress); err != nil {
			return fmt.Errorf("the repair did not finish: %w", err)
		}
		if len(scrubbed.Problems) > 0 {
			return fmt.Errorf("%d places were repaired, but damage remains: %s", scrubbed.Repaired, strings.Join(scrubbed.Problems, "; "))
		}
	}
	return source.Verify(ctx, options, func(report audit.Report) error {
		report.Repaired = scrubbed.Repaired
		return emit(report)
	})
}

// scrub gives a sign of life every second, since a scrub does not say how far it is.
func (a *auditor) scrub(ctx context.Context, progress func(audit.Progress) error) (report cluster.ScrubReport, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		report, err = a.node.Scrub(ctx)
	}()
	var unsent error // the caller has gone, which also ends ctx
	for {
		select {
		case <-done:
			return report, cmp.Or(err, unsent)
		case <-time.After(time.Second):
			unsent = progress(audit.Progress{Scrubbing: true})
		}
	}
}
