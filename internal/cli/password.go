package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"raftmq/commands"
)

const byteOrderMark = "\uFEFF"

var errLongPassword = fmt.Errorf("a password may have %d bytes at most", commands.MaxPasswordBytes)

// readPassword takes the first line of a file. A path of - is stdin, where a terminal
// is given the prompt.
func readPassword(ctx context.Context, path, prompt string) (password string, err error) {
	switch {
	case path != "-":
		var file *os.File
		if file, err = os.Open(path); err != nil {
			return "", fmt.Errorf("reading a password: %w", err)
		}
		defer file.Close()
		password, err = passwordLine(file)
	case stdinIsTerminal():
		path = "the terminal"
		password, err = promptPassword(ctx, prompt)
	default:
		path = "stdin"
		password, err = passwordLine(os.Stdin)
	}
	if err == nil && password == "" {
		err = errors.New("the line is empty")
	}
	if err != nil {
		return "", fmt.Errorf("reading a password from %s: %w", path, err)
	}
	return password, nil
}

func stdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// passwordLine reads a byte at a time, since what follows the line is the command's input.
func passwordLine(r io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); len(line) <= len(byteOrderMark)+commands.MaxPasswordBytes+len("\r"); line = append(line, next[0]) {
		if _, err := io.ReadFull(r, next); errors.Is(err, io.EOF) || err == nil && next[0] == '\n' {
			break
		} else if err != nil {
			return "", err
		}
	}
	line = bytes.TrimSuffix(bytes.TrimPrefix(line, []byte(byteOrderMark)), []byte("\r"))
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return "", errors.New("it has a zero byte, as UTF-16 does: save it as UTF-8")
	case len(line) > commands.MaxPasswordBytes:
		return "", errLongPassword
	}
	return string(line), nil
}

// promptPassword turns the echo off, and back on even after Ctrl-C.
func promptPassword(ctx context.Context, prompt string) (string, error) {
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)

	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return string(typed), err
	case <-ctx.Done():
		return "", errors.Join(context.Cause(ctx), term.Restore(terminal, state))
	}
}
