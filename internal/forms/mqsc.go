package forms

import (
	"encoding/json"
	"strings"

	"raftmq/client"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// Outcome is what became of one MQSC command.
type Outcome struct {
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

// Object has each attribute under its keyword in lower case.
func Object(object mq.Object) map[string]any {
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

// Success returns the outcome of a command that ran.
func Success(command *mqsc.Command, result *client.Result) Outcome {
	outcome := Outcome{Line: command.Line, Command: mqsc.Redact(command.Text), OK: true, Message: result.Headline, Note: result.Note}
	for _, object := range result.Objects {
		outcome.Objects = append(outcome.Objects, Object(object))
	}
	return outcome
}

// Failure returns the outcome of a command that failed, and runmqsc's lines for it.
func Failure(command *mqsc.Command, failed *client.CommandError) (outcome Outcome, text string) {
	start, end := failed.TokenStart, failed.TokenEnd
	if start < 0 || start > end || end > len(command.Text) {
		start, end = 0, 0
	}
	reason, shown := failed.Err.Reason, mqsc.Redact(command.Text)
	text = mqsc.Printable(failed.Headline) + "\n"
	switch {
	case reason != mq.SyntaxError:
	case end > 0:
		text += mqsc.Printable(shown[:end]) + "\n"
	default:
		text += mqsc.Excerpt(shown) + "\n"
	}
	return Outcome{
		Line: command.LineOf(start), Command: shown, Message: failed.Headline, Token: shown[start:end],
		Reason: int32(reason), ReasonName: reason.Name(), Cause: failed.Err.Detail,
	}, text
}

// Blocks returns runmqsc's lines for each object, or the headline alone if there are none.
func Blocks(headline string, objects []mq.Object) (blocks []string) {
	line := mqsc.Printable(headline) + "\n"
	if len(objects) == 0 && headline != "" {
		return []string{line}
	}
	for _, object := range objects {
		blocks = append(blocks, line+mqsc.Columns(object))
	}
	return blocks
}

// Notes returns the lines that follow a command's report, one for each of its notes.
func Notes(notes string) string {
	var text strings.Builder
	for note := range strings.Lines(notes) {
		text.WriteString("   Note: " + mqsc.Printable(strings.TrimSuffix(note, "\n")) + "\n")
	}
	return text.String()
}
