package cli

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestMessageLines(t *testing.T) {
	const limit = 100_000 // more than the reader's buffer
	longest := strings.Repeat("x", limit)
	broken := errors.New("the disk has failed")
	for name, test := range map[string]struct {
		input   string
		readErr error
		want    []string
		wantErr error
	}{
		"nothing":             {input: ""},
		"empty lines":         {input: "\n\r\n", want: []string{"", ""}},
		"no final newline":    {input: "a\r\nb", want: []string{"a", "b"}},
		"a lone CR is data":   {input: "a\rb\r\r\n", want: []string{"a\rb\r"}},
		"UTF-8 mark":          {input: "\xef\xbb\xbfa\n\xef\xbb\xbfb", want: []string{"a", "\xef\xbb\xbfb"}},
		"UTF-16LE":            {input: "\xff\xfea\x00\r\x00\n\x00\x0a\x01", want: []string{"a", "Ċ"}},
		"UTF-16BE":            {input: "\xfe\xff\x00a\x00\n", want: []string{"a"}},
		"other bytes":         {input: "\xff\x00\xe9\n", want: []string{"\xff\x00\xe9"}},
		"at the limit":        {input: longest + "\r\n" + longest, want: []string{longest, longest}},
		"over the limit":      {input: "a\n" + longest + "x\nb\n", want: []string{"a"}, wantErr: errTooLong},
		"far over the limit":  {input: longest + longest + longest, wantErr: errTooLong},
		"a line is cut short": {input: "a\nb", readErr: broken, want: []string{"a"}, wantErr: broken},
	} {
		t.Run(name, func(t *testing.T) {
			var input io.Reader = strings.NewReader(test.input)
			if test.readErr != nil {
				input = io.MultiReader(input, iotest.ErrReader(test.readErr))
			}
			var got []string
			var gotErr error
			for line, err := range messageLines(input, limit) {
				if gotErr = err; err == nil {
					got = append(got, string(line))
				}
			}
			if !slices.Equal(got, test.want) || !errors.Is(gotErr, test.wantErr) {
				t.Errorf("got %.20q, %v; want %.20q, %v", got, gotErr, test.want, test.wantErr)
			}
		})
	}
}
