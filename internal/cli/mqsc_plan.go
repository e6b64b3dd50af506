package cli

import (
	"context"
	"errors"
	"fmt"

	"raftmq/client"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// plannedOutcome is the JSON form of a command that would succeed.
type plannedOutcome struct {
	Line     int         `json:"line"`
	Command  string      `json:"command"`
	OK       bool        `json:"ok"`
	Changes  []mq.Change `json:"changes,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`
}

// planReport adds what commands would change to a script's report.
type planReport struct {
	*scriptReport
	qmgr     string
	actions  map[mq.Action]int
	warnings int
}

func runPlan(ctx context.Context, conn *client.Conn, input *mqsc.Reader, report *scriptReport) error {
	script, err := readWhole(ctx, input)
	if err != nil {
		return err
	}
	plan, err := conn.PlanMQSC(ctx, script.Texts())
	if refused, ok := errors.AsType[*client.ScriptError](err); ok {
		return fmt.Errorf("no plan was made, because of line %d: %w", script.Commands[refused.Index].Line, refused.Err)
	} else if err != nil {
		return err
	}
	r := planReport{scriptReport: report, qmgr: conn.QueueManager(), actions: map[mq.Action]int{}}
	for _, line := range script.Lines {
		switch r.line(line); {
		case line.Command == nil:
		case line.Command.Refusal != nil:
			r.outcome(line.Command, nil, unsent{line.Command.Refusal})
		default:
			r.planned(line.Command, plan[0])
			plan = plan[1:]
		}
	}
	r.text(fmt.Sprintf("Plan: %d to create, %d to change, %d to delete, %d unchanged, %d refused. Warnings: %d. Nothing has been changed.\n",
		r.actions[mq.ActionCreate], r.actions[mq.ActionChange], r.actions[mq.ActionDelete], r.actions[mq.ActionKeep],
		r.tally.SyntaxErrors+r.tally.Failed, r.warnings))
	return nil
}

func (r *planReport) planned(command *mqsc.Command, planned client.PlannedCommand) {
	if planned.Err != nil {
		r.outcome(command, nil, planned.Err)
		return
	}
	r.tally.Read++
	outcome := plannedOutcome{Line: command.Line, Command: mqsc.Redact(command.Text), OK: true, Changes: planned.Changes}
	for _, change := range planned.Changes {
		r.actions[change.Action]++
		r.describe(change)
		for _, warning := range warningsOf(change) {
			r.text("   Warning: " + printable(warning) + "\n")
			outcome.Warnings = append(outcome.Warnings, warning)
		}
	}
	if r.warnings += len(outcome.Warnings); r.json && r.err == nil {
		r.err = jsonLines(r.out).Encode(outcome)
	}
}

var planVerbs = map[mq.Action]string{
	mq.ActionCreate: "Would create", mq.ActionChange: "Would change", mq.ActionDelete: "Would delete",
	mq.ActionKeep: "No change to", mq.ActionRun: "Would be run on",
}

func (r *planReport) describe(change mq.Change) {
	text := planVerbs[change.Action] + " " + change.Type
	if change.Name != "" {
		text += "(" + change.Name + ")"
	}
	if change.QMgr != r.qmgr {
		text += " on " + change.QMgr
	}
	if change.Hidden {
		text += ", which you may not display"
	}
	r.text(printable(text) + ".\n")
	for _, a := range change.Attributes {
		if change.Action == mq.ActionCreate {
			r.text(fmt.Sprintf("   %s: %s\n", a.Keyword, printable(planValue(a.New))))
		} else {
			r.text(fmt.Sprintf("   %s: %s -> %s\n", a.Keyword, printable(planValue(a.Old)), printable(planValue(a.New))))
		}
	}
}

func planValue(value string) string {
	if value == "" || value == " " {
		return "' '"
	}
	return value
}

func warningsOf(change mq.Change) (warnings []string) {
	for _, a := range change.Attributes {
		if a.Reset {
			warnings = append(warnings, fmt.Sprintf("REPLACE would reset %s from %s to %s; name it, or use ALTER", a.Keyword, planValue(a.Old), planValue(a.New)))
		}
	}
	for _, m := range change.Missing {
		warnings = append(warnings, fmt.Sprintf("%s(%s) has %s(%s), which would not exist", m.Type, m.Name, m.Keyword, m.Target))
	}
	if change.Messages > 0 {
		warnings = append(warnings, fmt.Sprintf("its messages would be discarded: it has %d now", change.Messages))
	}
	return warnings
}
