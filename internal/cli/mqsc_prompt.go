package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"raftmq/client"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

const (
	// listTimeout is how long Tab waits for the names of objects.
	listTimeout = 2 * time.Second
	// maxListed is how many candidates Tab shows.
	maxListed = 200
)

// wantsPrompt reports whether a person is typing commands to be run one by one.
func wantsPrompt(cmd *cobra.Command) bool {
	return !slices.ContainsFunc([]string{"file", "json", "check", "plan", "atomic"}, cmd.Flags().Changed) &&
		term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb"
}

// mqscPrompt runs commands as they are typed.
type mqscPrompt struct {
	conn    *client.Conn
	editor  *lineEditor
	history *history
	report  *scriptReport
	begun   string // the command so far, after a line that ended with + or -
}

func (o *mqscOptions) prompt(ctx context.Context, program string) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	conn, err := o.connect(ctx, program)
	if err != nil {
		return err
	}
	defer conn.Close() // each command has been answered or reported by then
	fmt.Printf("Starting MQSC for queue manager %s. Tab completes, HELP explains, and END leaves.\n", conn.QueueManager())

	p := &mqscPrompt{conn: conn}
	if p.history, err = loadHistory(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: the history will not be kept: %v\n", program, err)
	}
	if p.editor, err = openEditor(ctx, p.history, p.complete); err != nil {
		return err
	}
	defer p.editor.close()
	p.report = &scriptReport{out: p.editor, live: true}
	for p.report.err == nil {
		command, err := p.read()
		if errors.Is(err, io.EOF) {
			p.report.text(p.report.tally.Summary())
			return nil
		} else if err != nil {
			return err
		}
		if err := p.run(command); err != nil {
			return err
		}
	}
	return p.report.err
}

// read returns the next whole command, or io.EOF after END or Ctrl-D.
func (p *mqscPrompt) read() (*mqsc.Command, error) {
	var lines []string
	for {
		label := p.conn.QueueManager() + "> "
		if len(lines) == 0 {
			p.begun = ""
		} else {
			label = strings.Repeat(" ", len(label)-2) + "+ "
		}
		line, err := p.editor.readLine(label)
		switch {
		case errors.Is(err, errLineDropped):
			lines = nil
			continue
		case errors.Is(err, errLineFull):
			p.report.text(fmt.Sprintf("The command was not run: %v. End a line with + to go on in the next.\n", err))
			lines = nil
			continue
		case err != nil:
			return nil, err
		}
		lines = append(lines, line)
		command, whole, err := joinLines(lines)
		switch {
		case err != nil || whole:
			return command, err
		case command == nil:
			lines = nil
		default:
			p.begun = command.Text
		}
	}
}

// joinLines reads lines as a script of one command. That is nil if they are only
// comments, and the error is io.EOF if it is END.
func joinLines(lines []string) (command *mqsc.Command, whole bool, err error) {
	script := mqsc.NewReader(strings.NewReader(strings.Join(lines, "\n") + "\n"))
	for begun := false; ; {
		line, err := script.Next()
		switch {
		case errors.Is(err, io.EOF) && !begun:
			return nil, false, nil
		case err != nil:
			return nil, false, err
		case line.Command != nil:
			return line.Command, line.Number <= len(lines), nil
		}
		begun = begun || line.Ordinal != 0
	}
}

// run returns an error only if no later command can be run.
func (p *mqscPrompt) run(command *mqsc.Command) error {
	if err := p.history.keep(mqsc.Redact(command.Text)); err != nil {
		p.report.text(fmt.Sprintf("The history will not be kept: %v\n", err))
	}
	if command.Refusal != nil {
		p.report.outcome(command, nil, unsent{command.Refusal})
		return nil
	}
	if answer, asked := mqsc.Help(command.Text); asked {
		p.report.text(answer)
		return nil
	}
	ctx, done := p.editor.untilInterrupt()
	defer done()
	result, err := p.conn.MQSC(ctx, command.Text)
	if refused := p.report.outcome(command, result, err); refused || ctx.Err() != nil {
		return nil
	}
	return err
}

func (p *mqscPrompt) list(command string) []mq.Object {
	ctx, cancel := context.WithTimeout(p.editor.ctx, listTimeout)
	defer cancel()
	result, err := p.conn.MQSC(ctx, command)
	if err != nil {
		return nil
	}
	return result.Objects
}

// complete extends the text before the cursor as far as all candidates agree, or
// else lists them.
func (p *mqscPrompt) complete(before string) string {
	found := mqsc.Complete(p.begun+before, p.list)
	start, candidates := found.Start-len(p.begun), found.Candidates
	if start < 0 || len(candidates) == 0 {
		return before
	}
	shared, last := candidates[0], candidates[len(candidates)-1]
	for !strings.HasPrefix(last, shared) || !utf8.ValidString(shared) {
		shared = shared[:len(shared)-1]
	}
	if len(shared) > len(before)-start {
		return before[:start] + shared
	}
	p.report.text(candidateColumns(candidates, p.editor.width))
	return before
}

func candidateColumns(candidates []string, width int) string {
	var words []string
	cell := 0
	for _, candidate := range candidates[:min(len(candidates), maxListed)] {
		word := strings.TrimRight(candidate, "() ")
		words, cell = append(words, word), max(cell, utf8.RuneCountInString(word)+2)
	}
	var text strings.Builder
	for row := range slices.Chunk(words, max(width/cell, 1)) {
		for _, word := range row[:len(row)-1] {
			fmt.Fprintf(&text, "%-*s", cell, word)
		}
		text.WriteString(row[len(row)-1] + "\n")
	}
	if more := len(candidates) - len(words); more > 0 {
		fmt.Fprintf(&text, "and %d more\n", more)
	}
	return text.String()
}
