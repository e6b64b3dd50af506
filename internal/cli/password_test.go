package cli

import (
	"io"
	"strings"
	"testing"

	"raftmq/commands"
)

func TestPasswordLine(t *testing.T) {
	longest := strings.Repeat("x", commands.MaxPasswordBytes)
	for _, c := range []struct{ input, password, rest, problem string }{
		{input: "secret", password: "secret"},
		{input: " two words \nnext\n", password: " two words ", rest: "next\n"},
		{input: byteOrderMark + "secret\r\nnext", password: "secret", rest: "next"},
		{input: byteOrderMark + longest + "\r\nnext", password: longest, rest: "next"},
		{input: longest + "x\n", problem: "1024 bytes at most"},
		{input: byteOrderMark + longest + "\r\r\n", problem: "1024 bytes at most"},
		{input: "\xff\xfes\x00e\x00", problem: "UTF-16"},
	} {
		in := strings.NewReader(c.input)
		password, err := passwordLine(in)
		if c.problem != "" {
			if err == nil || !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%.20q: got %v, want %q", c.input, err, c.problem)
			}
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		if rest, _ := io.ReadAll(in); password != c.password || string(rest) != c.rest {
			t.Errorf("%.20q gave %.20q, and left %q", c.input, password, rest)
		}
	}
}

func FuzzPasswordLine(f *testing.F) {
	f.Add(byteOrderMark + "secret\r\nnext")
	f.Fuzz(func(t *testing.T, input string) {
		line, _, _ := strings.Cut(input, "\n")
		want := strings.TrimSuffix(strings.TrimPrefix(line, byteOrderMark), "\r")
		usable := len(want) <= commands.MaxPasswordBytes && !strings.Contains(want, "\x00")
		if got, err := passwordLine(strings.NewReader(input)); (err == nil) != usable || usable && got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}
