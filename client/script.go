package client

import (
	"context"
	"errors"
	"fmt"

	"raftmq/commands"
)

// ScriptError is a command of a script that was refused.
type ScriptError struct {
	Index int // in the script, from 0
	Err   *CommandError
}

func (e *ScriptError) Error() string { return fmt.Sprintf("command %d: %v", e.Index+1, e.Err) }

// Unwrap returns the *CommandError.
func (e *ScriptError) Unwrap() error { return e.Err }

// ApplyMQSC runs a script as one command: all of it or none, also across a
// failover. Each command sees those before it. It returns a result for each, or a
// *ScriptError for the first that is refused. A script may have 50,000 commands
// and 32 MiB, and no DISPLAY, PING or STOP CONN.
func (c *Conn) ApplyMQSC(ctx context.Context, script []string) (results []Result, err error) {
	err = c.withScript(ctx, func() error {
		if results, err = c.stage(ctx, script); err != nil {
			return err
		}
		k, err := c.roundTrip(ctx, &commands.RunScript{Count: len(script)})
		if k.answer != nil && k.answer.Script != nil && len(k.answer.Script.Steps) > 0 {
			return scriptError(k.answer.Script.Steps[0])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// OnceResult is the outcome of ApplyMQSCOnce.
type OnceResult struct {
	Ran bool // by this call
	// Superseded says that another holder has brought another version since.
	// Failed and Failures are then zero.
	Superseded bool
	Failed     int            // commands, when this version was run
	Failures   []*ScriptError // the first hundred of those
}

// ScriptVersion says which script is offered to ApplyMQSCOnce, and by whom.
type ScriptVersion struct {
	Name    string // the same in all the script's versions
	Version string // changes whenever the script does, as a digest of its text would
	Holder  string // the instance that offers it; the same after a restart
}

// ApplyMQSCOnce runs a version of a named script unless it is the last that the
// cluster ran, or the one that this holder had before. So every instance of an
// application may offer its definitions at each start, and one that lags does not
// undo another's change. The script is run as one command, which goes on after a
// failure and passes over DISPLAY and PING. Only an administrator may call it.
func (c *Conn) ApplyMQSCOnce(ctx context.Context, v ScriptVersion, script []string) (*OnceResult, error) {
	var outcome *commands.ScriptResult
	err := c.withScript(ctx, func() (err error) {
		offer := commands.OfferScript{Name: v.Name, Version: v.Version, Holder: v.Holder}
		if outcome, err = c.askOfScript(ctx, new(offer)); err != nil || outcome.Status != commands.ScriptWanted {
			return err
		}
		if _, err = c.stage(ctx, script); err != nil {
			return err
		}
		offer.Staged, offer.Count = true, len(script)
		outcome, err = c.askOfScript(ctx, &offer)
		return err
	})
	if err != nil {
		return nil, err
	}
	result := &OnceResult{Ran: outcome.Status == commands.ScriptRun, Superseded: outcome.Status == commands.ScriptSuperseded, Failed: outcome.Failed}
	for _, step := range outcome.Steps {
		result.Failures = append(result.Failures, scriptError(step))
	}
	return result, nil
}

// withScript runs use with c.mu held. A connection has one script at a time.
func (c *Conn) withScript(ctx context.Context, use func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.scriptEnded != nil {
		if c.sleep(ctx, c.scriptEnded); ctx.Err() != nil {
			return c.gaveUp(ctx)
		}
	}
	c.scriptEnded = make(chan struct{})
	defer func() {
		close(c.scriptEnded)
		c.scriptEnded = nil
	}()
	return use()
}

// stage sends a script, and returns the results that its commands will have if
// they succeed. After an error nothing has been run.
func (c *Conn) stage(ctx context.Context, script []string) (_ []Result, err error) {
	bytes := 0
	for i, text := range script {
		if refusal := commands.Check(&commands.MQSC{Text: text}); refusal != nil {
			return nil, &ScriptError{i, &CommandError{Headline: tooLongHeadline, Err: refusal.Err()}}
		}
		bytes += len(text)
	}
	if refusal := commands.CheckScript(len(script), bytes); refusal != nil {
		return nil, refusal.Err()
	}
	defer func() {
		if err != nil {
			c.discardScript()
		}
	}()
	calls := make([]call, len(script))
	for i, text := range script {
		if err := c.start(ctx, &calls[i], &commands.Stage{Position: i, Text: text}); err != nil {
			return nil, err
		}
		if i == 0 && (!c.await(ctx, &calls[0]) || calls[0].err != nil) {
			break // the user may have no script at all
		}
	}
	results := make([]Result, len(script))
	for i := range calls {
		if !c.await(ctx, &calls[i]) {
			return nil, c.gaveUp(ctx)
		}
		result, err := (&PendingMQSC{call: &calls[i]}).outcome(calls[i].err)
		if refused, ok := errors.AsType[*CommandError](err); ok {
			return nil, &ScriptError{i, refused}
		} else if err != nil {
			return nil, err
		}
		results[i] = *result
	}
	return results, nil
}

// discardScript frees the cluster's memory of it, and waits for nothing.
func (c *Conn) discardScript() {
	if c.usable() == nil {
		c.send(new(call), &commands.RunScript{Discard: true}, nil)
	}
}

func (c *Conn) askOfScript(ctx context.Context, cmd commands.Command) (*commands.ScriptResult, error) {
	k, err := c.roundTrip(ctx, cmd)
	switch {
	case err != nil:
		return nil, err
	case k.answer.Script == nil:
		return nil, fmt.Errorf("the answer to %v says nothing of the script", cmd.Kind())
	}
	return k.answer.Script, nil
}

func scriptError(step commands.ScriptStep) *ScriptError {
	r := step.Refusal
	return &ScriptError{step.Position, &CommandError{Headline: step.Headline, TokenStart: r.TokenStart, TokenEnd: r.TokenEnd, Err: r.Err()}}
}
