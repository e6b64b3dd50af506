package cli

import (
	"bytes"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"raftmq/internal/forms"
	"raftmq/mq"
)

// messageStyle is a way to write out a message.
type messageStyle int

const (
	styleLine     messageStyle = iota // the body and a newline
	styleTerminal                     // the same, with control characters escaped
	styleRaw                          // the body alone
	styleJSON
)

// messageOutput is the flags that choose a style.
type messageOutput struct {
	json, raw bool
}

func (o *messageOutput) registerOutput(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print a JSON object a line, with the descriptor and properties")
	cmd.Flags().BoolVar(&o.raw, "raw", false, "print the bodies untouched, with no newline after them")
	cmd.MarkFlagsMutuallyExclusive("json", "raw")
}

func (o *messageOutput) style() messageStyle {
	switch {
	case o.json:
		return styleJSON
	case o.raw:
		return styleRaw
	case term.IsTerminal(int(os.Stdout.Fd())):
		return styleTerminal
	}
	return styleLine
}

// print writes one message to stdout.
func (s messageStyle) print(m *mq.Message) error {
	var text bytes.Buffer
	if err := s.write(&text, m); err != nil {
		return err
	}
	_, err := text.WriteTo(os.Stdout)
	return err
}

func (s messageStyle) write(out *bytes.Buffer, m *mq.Message) error {
	switch s {
	case styleJSON:
		return jsonLines(out).Encode(forms.MessageOf(m))
	case styleTerminal:
		out.WriteString(printable(string(m.Body)))
	default:
		out.Write(m.Body)
	}
	if s != styleRaw {
		out.WriteByte('\n')
	}
	return nil
}
