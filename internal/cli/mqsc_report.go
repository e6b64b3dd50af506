package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// unsent is a command that was refused here, and never reached a server.
type unsent struct{ *commands.Refusal }

func (u unsent) Error() string { return u.Err().Error() }
func (u unsent) Unwrap() error { return u.Err() }

// mqscOutcome is what became of one command, and its JSON form.
type mqscOutcome struct {
	Line       int              `json:"line"` // of the token at fault, or else of the command's start
	Command    string           `json:"command"`
	OK         bool             `json:"ok"`
	Message    string           `json:"message,omitempty"`
	Note       string           `json:"note,omitempty"`
	Objects    []map[string]any `json:"objects,omitempty"`
	Reason     int32            `json:"reason,omitempty"`
	ReasonName string           `json:"reason_name,omitempty"`
	Cause      string           `json:"cause,omitempty"`
	Token      string           `json:"token,omitempty"`
}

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
	if !r.json && r.err == nil {
		_, r.err = io.WriteString(r.out, text)
	}
}

func (r *scriptReport) record(outcome mqscOutcome) {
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
	if start < 0 || start > end || end > len(command.Text) {
		start, end = 0, 0
	}
	r.failure(command, err, headline, start, end)
	return refused
}

func (r *scriptReport) success(command *mqsc.Command, result *client.Result) {
	if r.json {
		outcome := mqscOutcome{Line: command.Line, Command: mqsc.Redact(command.Text), OK: true, Message: result.Headline, Note: result.Note}
		for _, object := range result.Objects {
			outcome.Objects = append(outcome.Objects, objectJSON(object))
		}
		r.record(outcome)
		return
	}
	headline := printable(result.Headline) + "\n"
	if len(result.Objects) == 0 && result.Headline != "" {
		r.text(headline)
	}
	for _, object := range result.Objects {
		r.text(headline + mqsc.Columns(object))
	}
	notes := result.Note
	if !r.live {
		notes = r.tally.Gather(notes)
	}
	for note := range strings.Lines(notes) {
		r.text("   Note: " + printable(strings.TrimSuffix(note, "\n")) + "\n")
	}
}

// failure reports a command whose bytes from start to end, if any, are wrong.
func (r *scriptReport) failure(command *mqsc.Command, err error, headline string, start, end int) {
	reason, shown := reasonOf(err), mqsc.Redact(command.Text)
	outcome := mqscOutcome{
		Line: command.LineOf(start), Command: shown, Message: headline, Token: shown[start:end],
		Reason: int32(reason), ReasonName: reason.Name(), Cause: err.Error(),
	}
	if cause, ok := errors.AsType[*mq.Error](err); ok {
		outcome.Cause = cause.Detail
	}
	text := printable(headline) + "\n"
	if reason == mq.SyntaxError {
		r.tally.SyntaxErrors++
		if end > 0 {
			text += printable(shown[:end]) + "\n"
		} else {
			text += mqsc.Excerpt(shown) + "\n"
		}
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

// objectJSON has each attribute under its keyword in lower case.
func objectJSON(object mq.Object) map[string]any {
	fields := make(map[string]any, len(object.Attributes))
	for _, a := range object.Attributes {
		if key := strings.ToLower(a.Keyword); a.Number {
			fields[key] = json.Number(a.Value)
		} else {
			fields[key] = a.Value
		}
	}
	return fields
}
