package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"raftmq/client"
	"raftmq/internal/mqsc"
)

// runWhole is --plan and --atomic.
func (o *mqscOptions) runWhole(ctx context.Context, conn *client.Conn, input *mqsc.Reader, report *scriptReport) error {
	if o.plan {
		return cmp.Or(runPlan(ctx, conn, input, report), report.err)
	}
	switch err := runAtomic(ctx, conn, input, report); {
	case err != nil:
		return err
	case report.firstFailure != "":
		report.text("None of the script was applied.\n")
		return report.unwritten("none of the script was applied")
	}
	report.text(report.tally.Summary())
	return report.unwritten("the whole script was applied")
}

// readWhole reads a script that is to be sent as one. Unlike a read, it ends with ctx.
func readWhole(ctx context.Context, input *mqsc.Reader) (*mqsc.Whole, error) {
	var script *mqsc.Whole
	done := make(chan error, 1)
	go func() {
		var err error
		script, err = input.ReadWhole()
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("%w; no command was run", err)
		}
		return script, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("%w; no command was run", context.Cause(ctx))
	}
}

// runAtomic reports every command if all were applied, and otherwise only the one
// that stopped them.
func runAtomic(ctx context.Context, conn *client.Conn, input *mqsc.Reader, report *scriptReport) error {
	script, err := readWhole(ctx, input)
	if err != nil {
		return err
	}
	stoppedBy := func(command *mqsc.Command, err error) error {
		last := slices.IndexFunc(script.Lines, func(line mqsc.Line) bool { return line.Command == command })
		for _, line := range script.Lines[:last+1] {
			if line.Number >= command.Line {
				report.line(line)
			}
		}
		report.outcome(command, nil, err)
		return nil
	}
	if len(script.Broken) > 0 {
		return stoppedBy(script.Broken[0], unsent{script.Broken[0].Refusal})
	}
	answering, cancel := withGrace(ctx)
	defer cancel()
	results, err := conn.ApplyMQSC(answering, script.Texts())
	if refused, ok := errors.AsType[*client.ScriptError](err); ok {
		return stoppedBy(script.Commands[refused.Index], refused.Err)
	} else if err != nil {
		return err
	}
	for _, line := range script.Lines {
		if report.line(line); line.Command != nil {
			report.outcome(line.Command, &results[0], nil)
			results = results[1:]
		}
	}
	return nil
}
