package dump

import (
	"slices"
	"strings"
	"time"

	"raftmq/fsm"
)

// partBytes is about how much text one Part has.
const partBytes = 64 << 10

// writer lays out commands. After an error it emits nothing more.
type writer struct {
	options  Options
	emit     func(Part) error
	first    string
	text     strings.Builder
	warnings []string
	err      error
}

func (w *writer) flush() error {
	if w.err == nil {
		w.err = w.emit(Part{QMgr: w.first, Text: w.text.String(), Warnings: w.warnings})
	}
	w.text.Reset()
	w.warnings = nil
	return w.err
}

func join(words []string, separator string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), separator)
}

// line writes those of the words that are not blank.
func (w *writer) line(words ...string) {
	w.text.WriteString(join(words, " "))
	if w.text.WriteByte('\n'); w.text.Len() >= partBytes {
		_ = w.flush() // the last flush returns it
	}
}

func (w *writer) comment(text string) { w.line("*", text) }

// command writes one about an object. A parameter ends in a bracket or a letter, so
// no line ends in a + or - of the user's.
func (w *writer) command(d *fsm.Definition, parameters []string, last string) {
	altered := ""
	if w.options.Dates {
		altered = time.Unix(0, d.Altered).UTC().Format("*  ALTDATE(2006-01-02) ALTTIME(15.04.05)")
	}
	if w.options.Format == "1line" || w.options.Format == "2line" {
		if w.line(append(parameters, last)...); w.options.Format == "2line" && w.options.Dates {
			w.line(altered)
		}
		return
	}
	if w.line(join(parameters, " +\n   "), "+"); w.options.Dates {
		w.line(altered)
	}
	w.line("   " + last)
}
