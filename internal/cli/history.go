package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

const (
	historyVariable = "RAFTMQ_MQSC_HISTORY"
	// maxHistory is how many commands are remembered. The file is cut back to that
	// many when it has twice as many.
	maxHistory = 1000
)

// history is the commands of this prompt and of earlier ones, the oldest first.
type history struct {
	path    string // blank if there is no file
	entries []string
}

// loadHistory returns a history that works, without a file, after an error too.
func loadHistory() (*history, error) {
	h := &history{}
	path, set := os.LookupEnv(historyVariable)
	if !set {
		home, err := os.UserHomeDir()
		if err != nil {
			return h, err
		}
		path = filepath.Join(home, ".raftmq_history")
	}
	if path == "" {
		return h, nil
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return h, err
	}
	for line := range strings.Lines(string(text)) {
		h.entries = append(h.entries, printable(strings.TrimRight(line, "\r\n")))
	}
	if len(h.entries) >= 2*maxHistory {
		h.entries = h.entries[len(h.entries)-maxHistory:]
		if err := os.WriteFile(path, []byte(strings.Join(h.entries, "\n")+"\n"), 0o600); err != nil {
			return h, err
		}
	}
	h.path = path
	return h, nil
}

// keep appends to the file, so that several prompts can share it. After an error
// it leaves the file alone.
func (h *history) keep(command string) error {
	if utf8.RuneCountInString(command) >= maxLineRunes || h.Len() > 0 && h.At(0) == command {
		return nil
	}
	h.entries = append(h.entries[len(h.entries)-min(len(h.entries), maxHistory-1):], command)
	if h.path == "" {
		return nil
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.WriteString(command + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		h.path = ""
	}
	return err
}

// Add ignores the terminal's lines, which may hold secrets or part of a command.
func (h *history) Add(string) {}

func (h *history) Len() int { return len(h.entries) }

func (h *history) At(age int) string { return h.entries[len(h.entries)-1-age] }
