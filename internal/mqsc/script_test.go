package mqsc

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"raftmq/commands"
)

func readAll(t *testing.T, in io.Reader) (found []*Command) {
	t.Helper()
	for reader := NewReader(in); ; {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		if line.Command != nil {
			found = append(found, line.Command)
		}
	}
}

// describe gives each command as "line text", or "line refused".
func describe(found []*Command) (described []string) {
	for _, c := range found {
		text := c.Text
		if c.Refusal != nil {
			text = "refused"
		}
		described = append(described, fmt.Sprint(c.Line, " ", text))
	}
	return described
}

var scripts = []struct {
	name, text string
	want       []string
}{
	{"empty", "", nil},
	{"no final newline", "A\n\t B \t", []string{"1 A", "2 B"}},
	{"plus", "A +\n\t  B(1+  \n  2)\nC\n", []string{"1 A B(12)", "4 C"}},
	{"minus", "A('x -\n  y-\nz')\n", []string{"1 A('x   yz')"}},
	{"comments and blanks", "* don't +\nA +\n* ---\n \n B\n", []string{"2 A B"}},
	{"semicolon", "A;\n;\nB +\n;\nC; * why -\nD\n", []string{"1 A;", "3 B ;", "5 C; * why -", "6 D"}},
	{"semicolon in quotes", "A('x+\n;''; +\ny')\n", []string{"1 A('x;''; y')"}},
	{"an open quote ends with its command", "A('x\nB; +\nC\n", []string{"1 A('x", "2 B; +", "3 C"}},
	{"false comments do not continue", "# ---\nA\n  * +++\nB\n", []string{"1 # ---", "2 A", "3 * +++", "4 B"}},
	{"END", "A\n end ;\nB\n", []string{"1 A"}},
	{"EXIT", "EXIT\nB\n", nil},
	{"QUIT", "quit", nil},
	{"END inside a command", "A +\nEND\nB\n", []string{"1 A END", "3 B"}},
	{"ends inside a command", "A\nB +\n* note\n", []string{"1 A", "2 refused"}},
	{"ends at a continuation", "B -", []string{"1 refused"}},
}

func TestReader(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	forms := map[string]func(string) string{
		"LF":       func(text string) string { return text },
		"CRLF":     strings.NewReplacer("\n", "\r\n").Replace,
		"CR":       strings.NewReplacer("\n", "\r").Replace,
		"BOM":      func(text string) string { return "\ufeff" + text },
		"UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE": utf16(unicode.BigEndian),
	}
	for _, c := range scripts {
		for form, encode := range forms {
			got := describe(readAll(t, iotest.OneByteReader(strings.NewReader(encode(c.text)))))
			if !slices.Equal(got, c.want) {
				t.Errorf("%s, in %s:\n got %q\nwant %q", c.name, form, got, c.want)
			}
		}
	}
}

func TestReaderSkipsLongCommands(t *testing.T) {
	limit := strings.Repeat("x", commands.MaxMQSCBytes)
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"at the limit":    {limit + "  \nB", []string{"1 " + limit, "2 B"}},
		"one line":        {limit + "x\nB", []string{"1 refused", "2 B"}},
		"which continues": {limit + limit + " +\nrest\nB", []string{"1 refused", "3 B"}},
		"many lines":      {strings.Repeat("xxxxxxxx+\n", 9999) + "rest\nB", []string{"1 refused", "10001 B"}},
		"blanks first":    {strings.Repeat(" ", 2*len(limit)) + "A\nB", []string{"1 refused", "2 B"}},
		"a comment":       {"*" + limit + limit + "\nB", []string{"2 B"}},
	} {
		if got := describe(readAll(t, strings.NewReader(c.text))); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %.40q", name, got)
		}
	}
}

func TestLineOf(t *testing.T) {
	command := readAll(t, strings.NewReader("\n  aa +\n* note\n   bb-\n cc\n"))[0]
	for token, want := range map[string]int{"aa": 2, " bb": 2, "bb": 4, " cc": 5} {
		if got := command.LineOf(strings.Index(command.Text, token)); got != want {
			t.Errorf("%q is on line %d, want %d", token, got, want)
		}
	}
	if got := command.LineOf(len(command.Text)); got != 5 {
		t.Errorf("the end is on line %d", got)
	}
}

// A command comes with no read beyond its line, and a failed read does not
// pass for the end of a line.
func TestReaderReadsOnlyWhatItNeeds(t *testing.T) {
	broken, reads := errors.New("broken"), 0
	reader := NewReader(io.MultiReader(strings.NewReader("CLEAR QL(A)\rDELETE QL(B)"), readerFunc(func([]byte) (int, error) {
		reads++
		return 0, broken
	})))
	if line, err := reader.Next(); err != nil || line.Command.Text != "CLEAR QL(A)" || reads != 0 {
		t.Fatalf("got %+v, %v after %d more reads", line, err, reads)
	}
	if line, err := reader.Next(); !errors.Is(err, broken) || line.Command != nil {
		t.Fatalf("got %+v, %v", line, err)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func FuzzReader(f *testing.F) {
	for _, c := range scripts {
		f.Add(c.text)
	}
	f.Add("\xff\xfeA\x00+\x00\n\x00B")
	f.Fuzz(func(t *testing.T, script string) {
		found := readAll(t, strings.NewReader(script))
		if piecemeal := readAll(t, iotest.OneByteReader(strings.NewReader(script))); !slices.Equal(describe(found), describe(piecemeal)) {
			t.Fatalf("read whole: %q; byte by byte: %q", describe(found), describe(piecemeal))
		}
		last := 0
		for _, c := range found {
			if len(c.Text) > commands.MaxMQSCBytes || strings.ContainsAny(c.Text, "\r\n") {
				t.Fatalf("unfit command %.80q", c.Text)
			}
			if c.Line <= last || c.LineOf(0) < c.Line {
				t.Fatalf("the command at line %d follows one that ends at %d", c.Line, last)
			}
			last = c.LineOf(len(c.Text))
		}
	})
}
