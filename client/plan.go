package client

import (
	"context"

	"raftmq/commands"
	"raftmq/mq"
)

// PlannedCommand is what a command would do. It is zero for a DISPLAY or PING.
type PlannedCommand struct {
	Changes []mq.Change
	Err     *CommandError // why it would be refused, if it would
}

// PlanMQSC says what each command of a script would do if it were run now, going on
// after a failure. It changes nothing. The limits are those of ApplyMQSC, and a
// user who may not run the first command gets a *ScriptError.
func (c *Conn) PlanMQSC(ctx context.Context, script []string) ([]PlannedCommand, error) {
	var outcome *commands.ScriptResult
	err := c.withScript(ctx, func() (err error) {
		if _, err = c.stage(ctx, script); err != nil {
			return err
		}
		defer c.discardScript()
		outcome, err = c.askOfScript(ctx, &commands.PlanScript{Count: len(script)})
		return err
	})
	if err != nil {
		return nil, err
	}
	plan := make([]PlannedCommand, len(script))
	for _, step := range outcome.Steps {
		if plan[step.Position].Changes = step.Changes; step.Refusal != nil {
			plan[step.Position].Err = scriptError(step).Err
		}
	}
	return plan, nil
}
