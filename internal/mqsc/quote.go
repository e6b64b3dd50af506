package mqsc

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// Quote writes text so that a script reads it back exactly. Text that would break
// a line or drive a terminal is written as X'hex'.
func Quote(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }) {
		return fmt.Sprintf("X'%X'", text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func startsHex(text string) bool {
	return strings.HasPrefix(text, "X'") || strings.HasPrefix(text, "x'")
}

// hexText reads X'hex', which is quoted text given by its UTF-8 bytes.
func (l *lexer) hexText(rest string) (token, *commands.Refusal) {
	start := l.position
	l.position++
	quoted, refusal := l.quoted(rest[1:])
	if refusal != nil {
		return token{}, refusal
	}
	at := span{start, quoted.end}
	text, err := hex.DecodeString(quoted.text)
	if err != nil || !utf8.Valid(text) {
		return token{}, syntaxError(at, "%s is not UTF-8 text in hex: give two digits for each byte, or leave out the X", l.written(at))
	}
	return token{at, quotedToken, string(text)}, nil
}

// Setting writes the parameter that gives an attribute that value.
func Setting(def *attr.Def, v attr.Value) string {
	value := v.Text
	switch {
	case def.Kind == attr.Flag:
		return value
	case def.Numeric() && value == "":
		value = strconv.FormatInt(v.Int, 10)
	case def.Kind == attr.List:
		items := strings.Split(value, ",")
		for i, item := range items {
			items[i] = Quote(item)
		}
		value = strings.Join(items, ",")
	case def.Textual() || def.Kind == attr.Name || value == "":
		value = Quote(value)
	}
	return def.Keyword + "(" + value + ")"
}

// ViewParameter writes the parameter, such as CHLTYPE(SDR), that picks t among the
// types with its keyword. It is blank if there are no others.
func ViewParameter(t attr.Type) string {
	if t.View() == "" {
		return ""
	}
	return viewKeyword(t) + "(" + t.View() + ")"
}
