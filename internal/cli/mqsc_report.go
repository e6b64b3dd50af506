package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/forms"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// unsent is a command that was refused here, and never reached a server.
type unsent struct{ *commands.Refusal }

func (u unsent) Error() string { return u.Err().Error() }
func (u unsent) Unwrap() error { return u.Err() }

// scriptReport writes runmqsc's report, or JSON in its place. It buffers
// nothing, so a result shows as soon as it is known.
type scriptReport struct {
	out          io.Writer
	echo, json   bool
	file         string // the script's, if it is one
	live         bool   // someone is typing, so no note waits for the summary
	tally        mqsc.Tally
	firstFailure string // its place, reason and cause
	err          error  // of the first write that failed
}

// text writes what only the text report has.
func (r *scriptReport) text(text string) {
	if !r.json && r.err == nil && text != "" {
		_, r.err = io.WriteString(r.out, text)
	}
}

// unwritten returns any failure to write the report, with what became of the script.
func (r *scriptReport) unwritten(fate string) error {
	if r.err == nil {
		return nil
	}
	return fmt.Errorf("%w; %s", r.err, fate)
}

func (r *scriptReport) record(outcome forms.Outcome) {
	if r.err == nil {
		r.err = jsonLines(r.out).Encode(outcome)
	}
}

func (r *scriptReport) line(line mqsc.Line) {
	if r.echo {
		r.text(mqsc.Echo(line))
	}
}

// outcome reports a command. It returns whether err is a refusal of that
// command alone, after which the script can go on.
func (r *scriptReport) outcome(command *mqsc.Command, result *client.Result, err error) (refused bool) {
	r.tally.Read++
	if err == nil {
		r.success(command, result)
		return false
	}
	headline, start, end := mqsc.FailureLine(reasonOf(err)), 0, 0
	if remote, ok := errors.AsType[*client.CommandError](err); ok {
		refused, headline, start, end = true, remote.Headline, remote.TokenStart, remote.TokenEnd
	} else if local, ok := errors.AsType[unsent](err); ok {
		refused, start, end = true, local.TokenStart, local.TokenEnd
	}
	r.failure(command, err, headline, start, end)
	return refused
}

func (r *scriptReport) success(command *mqsc.Command, result *client.Result) {
	if r.json {
		r.record(forms.Success(command, result))
		return
	}
	for _, block := range forms.Blocks(result.Headline, result.Objects) {
		r.text(block)
	}
	notes := result.Note
	if !r.live {
		notes = r.tally.Gather(notes)
	}
	r.text(forms.Notes(notes))
}

// failure reports a command whose bytes from start to end, if any, are wrong.
func (r *scriptReport) failure(command *mqsc.Command, err error, headline string, start, end int) {
	reason := reasonOf(err)
	cause := &mq.Error{Reason: reason, Detail: err.Error()}
	if known, ok := errors.AsType[*mq.Error](err); ok {
		cause.Detail = known.Detail
	}
	outcome, text := forms.Failure(command, &client.CommandError{Headline: headline, TokenStart: start, TokenEnd: end, Err: cause})
	if reason == mq.SyntaxError {
		r.tally.SyntaxErrors++
	} else {
		r.tally.Failed++
	}
	place := fmt.Sprint("Line ", outcome.Line)
	if r.file != "" && r.file != "-" {
		place += " of " + printable(r.file)
	}
	if outcome.Token != "" {
		place += ", at " + mqsc.Excerpt(outcome.Token)
	}
	explanation := fmt.Sprintf("%s: %v: %s", place, reason, printable(outcome.Cause))
	r.firstFailure = cmp.Or(r.firstFailure, explanation)
	if r.json {
		r.record(outcome)
	} else {
		r.text(text + "   " + explanation + "\n")
	}
}
