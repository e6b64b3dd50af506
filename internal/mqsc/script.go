package mqsc

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"raftmq/commands"
	"raftmq/mq"
)

const blanks = " \t\f"

// Line is one line of a script.
type Line struct {
	Number int    // from 1
	Text   string // without its line ending or any secret; cut if it is longer than any command
	// Ordinal counts the commands, END too. It is 0 unless one begins here.
	Ordinal int
	// Command is set on the line that completes one.
	Command *Command
}

// Command is the text of one command, with its continuation lines joined.
type Command struct {
	Text string
	Line int // where it begins
	// Refusal says why the command must not be run: Text is only part of it.
	Refusal *commands.Refusal

	pieces []piece
}

// piece says which line the text from offset on came from.
type piece struct{ offset, line int }

// LineOf returns the number of the line that holds a byte of Text.
func (c *Command) LineOf(offset int) int {
	for _, p := range slices.Backward(c.pieces) {
		if p.offset <= offset {
			return p.line
		}
	}
	return c.Line
}

// Reader splits a script into commands. It reads no further than the line that
// it returns, so it suits a terminal, and its memory is bounded by
// commands.MaxMQSCBytes whatever the input.
type Reader struct {
	in       *bufio.Reader
	afterCR  bool
	finished bool
	lines    int
	ordinal  int

	open    *Command // has begun, and is not complete
	text    []byte   // of open
	quoted  bool     // open's text ends inside quotes
	trim    bool     // open's last line ended with +
	secrets redactor // has seen open's text
}

// NewReader reads a script in UTF-8, or in UTF-16 with a byte order mark.
func NewReader(in io.Reader) *Reader {
	return &Reader{in: bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))}
}

// Next returns the next line, or io.EOF after END or the end of the input. If
// the input ends inside a command, a last empty line brings that command,
// refused.
func (r *Reader) Next() (Line, error) {
	if r.finished {
		return Line{}, io.EOF
	}
	raw, err := r.readLine()
	if err != nil {
		r.finished = true
		if !errors.Is(err, io.EOF) || r.open == nil {
			return Line{}, err
		}
		r.open.Refusal = commands.Refusef(mq.SyntaxError,
			"the script ends inside this command, so it was not run: add the rest, or remove the last + or -")
		return Line{Number: r.lines + 1, Command: r.complete()}, nil
	}
	r.lines++
	line := Line{Number: r.lines, Text: string(raw.text)}
	content := strings.TrimLeft(line.Text, blanks)
	if raw.last == 0 && content == "" || strings.HasPrefix(line.Text, "*") {
		line.Text = redactComment(line.Text)
		return line, nil
	}
	continues := !raw.terminated && (raw.last == '+' || raw.last == '-')
	if r.open == nil {
		if strings.Trim(content, blanks+";") == "" && !raw.cut {
			return line, nil
		}
		r.ordinal++
		line.Ordinal, r.open = r.ordinal, &Command{Line: r.lines}
		// A rule of dashes after # must not swallow the command below it.
		continues = continues && falseComment(content) == ""
	}
	line.Text = r.join(raw, continues)
	if continues {
		return line, nil
	}
	if command := r.complete(); command.Refusal == nil && isEnd(command.Text) {
		r.finished = true
	} else {
		line.Command = command
	}
	return line, nil
}

func isEnd(text string) bool {
	word := fold(strings.Trim(text, separators+";"))
	return word == "END" || word == "EXIT" || word == "QUIT"
}

// join adds a line to the open command, and returns it without its secrets.
func (r *Reader) join(raw rawLine, continues bool) string {
	text := strings.TrimRight(string(raw.text), blanks)
	end := len(text)
	if r.trim || len(r.text) == 0 {
		text = strings.TrimLeft(text, blanks)
	}
	start := end - len(text)
	if continues && !raw.cut {
		text = text[:len(text)-1]
	}
	shown := string(raw.text[:start]) + r.secrets.redact(text) + string(raw.text[start+len(text):])
	if raw.cut {
		r.secrets.state = lost // a secret may begin in what was not kept
	}
	r.quoted, r.trim = raw.quoted, raw.last == '+'
	if room := commands.MaxMQSCBytes - len(r.text); raw.cut || len(text) > room {
		text = text[:min(len(text), room)]
		r.open.Refusal = commands.Refusef(mq.SyntaxError, "the command is longer than the limit of %d bytes", commands.MaxMQSCBytes)
	}
	if text != "" {
		r.open.pieces = append(r.open.pieces, piece{len(r.text), r.lines})
		r.text = append(r.text, text...)
	}
	return shown
}

func (r *Reader) complete() *Command {
	command := r.open
	command.Text = string(r.text)
	r.open, r.text, r.quoted, r.trim, r.secrets = nil, r.text[:0], false, false, redactor{}
	return command
}

// rawLine is the start of a line, and what all of it means for the next one.
type rawLine struct {
	text       []byte
	cut        bool // more than blanks is missing from text
	last       byte // the last that is not a blank
	quoted     bool // the line ends inside quotes
	terminated bool // it has a ; outside quotes
}

func (l *rawLine) add(b byte) {
	blank := strings.IndexByte(blanks, b) >= 0
	if len(l.text) < commands.MaxMQSCBytes {
		l.text = append(l.text, b)
	} else if !blank {
		l.cut = true
	}
	if !blank {
		l.last = b
	}
	l.quoted = l.quoted != (b == '\'')
	l.terminated = l.terminated || b == ';' && !l.quoted
}

// readLine reads up to LF, CRLF, CR or the end of the input.
func (r *Reader) readLine() (rawLine, error) {
	line := rawLine{quoted: r.quoted}
	for {
		b, err := r.in.ReadByte()
		if errors.Is(err, io.EOF) && len(line.text) > 0 {
			return line, nil // the transformer repeats its error at the next read
		} else if err != nil {
			return rawLine{}, err
		}
		afterCR := r.afterCR
		r.afterCR = b == '\r'
		switch {
		case b == '\n' && afterCR:
		case b == '\n' || b == '\r':
			return line, nil
		default:
			line.add(b)
		}
	}
}
