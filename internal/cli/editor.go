package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	// maxLineRunes is where term.Terminal starts to ignore keys.
	maxLineRunes = 4096
	// maxKeysAhead is how much can be typed or pasted while a command runs, with
	// Ctrl-C still heard after it.
	maxKeysAhead = 1 << 20

	ctrlC        = 3
	defaultWidth = 80
)

var (
	errLineDropped = errors.New("the line was dropped by Ctrl-C")
	errLineFull    = fmt.Errorf("a line must have fewer than %d characters", maxLineRunes)
)

// lineEditor reads lines from the terminal, which is in raw mode until close.
type lineEditor struct {
	ctx      context.Context
	terminal *term.Terminal
	cooked   *term.State
	history  term.History
	complete func(before string) string
	width    int

	keys      chan byte
	dropped   bool
	interrupt atomic.Pointer[context.CancelFunc] // of the work in progress
}

// openEditor takes over stdin. At Tab, complete replaces the text before the cursor.
func openEditor(ctx context.Context, history term.History, complete func(before string) string) (*lineEditor, error) {
	cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	e := &lineEditor{ctx: ctx, cooked: cooked, history: history, complete: complete, width: defaultWidth, keys: make(chan byte, maxKeysAhead)}
	e.reset()
	e.terminal.SetBracketedPasteMode(true) // so that a pasted tab is a blank
	go e.listen()
	return e, nil
}

func (e *lineEditor) reset() {
	e.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{e, os.Stdout}, "")
	e.terminal.History = e.history
	e.terminal.AutoCompleteCallback = func(line string, cursor int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		before := e.complete(line[:cursor])
		return before + line[cursor:], len(before), true
	}
}

func (e *lineEditor) close() {
	e.terminal.SetBracketedPasteMode(false)
	_ = term.Restore(int(os.Stdin.Fd()), e.cooked) // it fails only if the terminal has gone
}

// listen reads all the time, since in raw mode Ctrl-C is a key and no signal.
func (e *lineEditor) listen() {
	defer close(e.keys)
	for in := bufio.NewReader(os.Stdin); ; {
		key, err := in.ReadByte()
		if err != nil {
			return
		}
		if cancel := e.interrupt.Load(); key == ctrlC && cancel != nil {
			(*cancel)()
		} else {
			e.keys <- key
		}
	}
}

// Read gives the terminal one key. Ctrl-C ends the line, where term.Terminal would
// take it for the end of the input.
func (e *lineEditor) Read(into []byte) (int, error) {
	if len(into) == 0 {
		return 0, io.ErrShortBuffer
	}
	select {
	case <-e.ctx.Done():
		return 0, context.Cause(e.ctx)
	case key, open := <-e.keys:
		if !open {
			return 0, io.EOF
		}
		if into[0] = key; key == ctrlC {
			into[0], e.dropped = '\r', true
		}
		return 1, nil
	}
}

// Write shows text above the line that is being edited.
func (e *lineEditor) Write(text []byte) (int, error) { return e.terminal.Write(text) }

func (e *lineEditor) readLine(label string) (string, error) {
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		if err := e.terminal.SetSize(width, height); err != nil {
			return "", err
		}
		e.width = width
	}
	e.terminal.SetPrompt(label)
	e.dropped = false
	line, err := e.terminal.ReadLine()
	switch {
	case err != nil && !errors.Is(err, term.ErrPasteIndicator):
		fmt.Print("\r\n")
		e.reset()
		return "", err
	case e.dropped:
		fmt.Print("^C\r\n")
		return "", errLineDropped
	case utf8.RuneCountInString(line) >= maxLineRunes:
		return "", errLineFull
	}
	return line, nil
}

// untilInterrupt returns a context that ends at Ctrl-C. In that case done discards
// what was typed ahead, so that the rest of a pasted script is not run.
func (e *lineEditor) untilInterrupt() (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(e.ctx)
	e.interrupt.Store(&cancel)
	return ctx, func() {
		if e.interrupt.Store(nil); ctx.Err() != nil {
			for len(e.keys) > 0 {
				<-e.keys
			}
			e.reset()
		}
		cancel()
	}
}
