package mqsc

import (
	"errors"
	"io"

	"raftmq/commands"
)

// Whole is a script that has been read to its end, to be sent as one.
type Whole struct {
	Lines    []Line     // but for those that are blank
	Commands []*Command // those to send
	Broken   []*Command // those that have a Refusal
}

// ReadWhole reads the rest of the script, and stops as soon as it is past the
// limits of commands.CheckScript. Comments count towards its bytes.
func (r *Reader) ReadWhole() (*Whole, error) {
	var w Whole
	for bytes := 0; ; {
		line, err := r.Next()
		if errors.Is(err, io.EOF) {
			return &w, nil
		} else if err != nil {
			return nil, err
		}
		if line.Text != "" || line.Command != nil {
			w.Lines = append(w.Lines, line)
		}
		if command := line.Command; command != nil && command.Refusal != nil {
			w.Broken = append(w.Broken, command)
		} else if command != nil {
			w.Commands = append(w.Commands, command)
		}
		bytes += len(line.Text) + 1
		if refusal := commands.CheckScript(len(w.Commands)+len(w.Broken), bytes); refusal != nil {
			return nil, refusal.Err()
		}
	}
}

// Texts returns the text of each of Commands.
func (w *Whole) Texts() []string {
	texts := make([]string, len(w.Commands))
	for i, command := range w.Commands {
		texts[i] = command.Text
	}
	return texts
}
