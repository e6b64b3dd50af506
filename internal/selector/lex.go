package selector

import (
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken     tokenKind = iota
	symbolToken            // an operator, punctuation, or a keyword in upper case
	nameToken              // of a property or a header field
	literalToken           // a string or byte string
	numberToken            // its value depends on the sign before it
)

type token struct {
	kind       tokenKind
	text       string
	value      value // of a literalToken
	start, end int   // offsets in the selector
}

var (
	keywords = []string{"AND", "BETWEEN", "ESCAPE", "FALSE", "IN", "IS", "LIKE", "NOT", "NULL", "OR", "TRUE"}
	// Longer symbols come before their prefixes.
	symbols = []string{"<>", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "(", ")", ","}

	exactSyntax       = regexp.MustCompile(`^(0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*)[lL]?$`)
	approximateSyntax = regexp.MustCompile(`^(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?[fFdD]?|[0-9]+([eE][-+]?[0-9]+[fFdD]?|[fFdD]))$`)
)

// lex splits a selector into tokens, of which the last is an endToken.
func lex(text string) ([]token, *Error) {
	for offset, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[offset:], string(utf8.RuneError)) {
			return nil, errorAt(text, offset, "the selector is not valid UTF-8")
		}
	}
	var tokens []token
	for offset := 0; ; {
		offset = len(text) - len(strings.TrimLeft(text[offset:], " \t\r\n\f"))
		if offset == len(text) {
			return append(tokens, token{start: offset, end: offset}), nil
		}
		next, size, problem := firstToken(text[offset:])
		if problem != "" {
			return nil, errorAt(text, offset, "%s", problem)
		}
		next.start, next.end = offset, offset+size
		tokens, offset = append(tokens, next), next.end
	}
}

func firstToken(s string) (_ token, size int, problem string) {
	switch {
	case s[0] == '\'':
		text, size := quoted(s)
		if size == 0 {
			return token{}, 0, "the string " + excerpt(s) + " has no closing '"
		}
		return token{kind: literalToken, value: stringOf(text)}, size, ""
	case s[0] == '"':
		name, size := quoted(s)
		if name == "" {
			return token{}, 0, "found " + excerpt(s) + `, expected a name and a closing "`
		}
		return token{kind: nameToken, text: name}, size, ""
	case strings.HasPrefix(s, `0x"`), strings.HasPrefix(s, `0X"`):
		digits, size := quoted(s[2:])
		raw, err := hex.DecodeString(digits)
		if size == 0 || err != nil {
			return token{}, 0, "found " + excerpt(s) + `, expected pairs of hex digits and a closing "`
		}
		return token{kind: literalToken, value: bytesOf(string(raw))}, 2 + size, ""
	case isDigit(s[0]), s[0] == '.' && len(s) > 1 && isDigit(s[1]):
		size := numberSize(s)
		return token{kind: numberToken, text: s[:size]}, size, ""
	case startsWithSign(s):
		sign, _ := utf8.DecodeRuneInString(s)
		return token{}, 0, fmt.Sprintf("found %q (%U), expected plain ASCII for quotes, spaces and operators; a name that has it goes in double quotes", string(sign), sign)
	case isLetter(s[0]):
		word := s[:wordSize(s)]
		// Equal lengths keep out the non-ASCII letters that fold to ASCII.
		if i := slices.IndexFunc(keywords, func(k string) bool { return len(k) == len(word) && strings.EqualFold(k, word) }); i >= 0 {
			return token{kind: symbolToken, text: keywords[i]}, len(word), ""
		}
		return token{kind: nameToken, text: word}, len(word), ""
	case strings.HasPrefix(s, "!="):
		return token{}, 0, `found "!=", expected <> for "not equal"`
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(s, symbol) {
			return token{kind: symbolToken, text: symbol}, len(symbol), ""
		}
	}
	return token{}, 0, "found " + excerpt(s[:1]) + ", expected a name, a value or an operator"
}

// quoted reads text between two of s[0], which is doubled to stand for itself.
// The size is zero if it is not closed.
func quoted(s string) (text string, size int) {
	quote := s[:1]
	for i := 1; i < len(s); i++ {
		if s[i] != s[0] {
			continue
		}
		if i++; !strings.HasPrefix(s[i:], quote) {
			return strings.ReplaceAll(s[1:i-1], quote+quote, quote), i
		}
	}
	return "", 0
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// signs are the ranges of quotes, spaces and operators that come with pasted text.
// Read as letters, they would make a selector that matches nothing. The list is fixed:
// Unicode's tables grow with Go's releases, and every replica must read a selector alike.
var signs = [][2]rune{
	{0x80, 0xBF}, {0xD7, 0xD7}, {0xF7, 0xF7}, {0x2000, 0x2BFF}, {0x3000, 0x3003}, {0x300C, 0x300F}, {0x301D, 0x301F},
	{0xFEFF, 0xFEFF}, {0xFF01, 0xFF0F}, {0xFF1C, 0xFF1E}, {0xFF40, 0xFF40}, {0xFF62, 0xFF63},
}

func startsWithSign(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return r >= utf8.RuneSelf && slices.ContainsFunc(signs, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
}

// isLetter takes all that is not ASCII for letters, so look for signs first.
func isLetter(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || b == '_' || b == '$' || b >= utf8.RuneSelf
}

func wordSize(s string) int {
	size := 0
	for size < len(s) && !startsWithSign(s[size:]) && (isLetter(s[size]) || isDigit(s[size]) || s[size] == '.') {
		size++
	}
	return size
}

// numberSize takes in letters too, so that 12abc is one bad number.
func numberSize(s string) int {
	size := wordSize(s)
	exponent := (s[size-1] == 'e' || s[size-1] == 'E') && !strings.ContainsAny(s[:size], "xX")
	if exponent && size < len(s) && (s[size] == '+' || s[size] == '-') {
		size += 1 + wordSize(s[size+1:])
	}
	return size
}

// numberOf reads a number in Java's syntax, as JMS does. What it expected is
// blank if the number is good.
func numberOf(sign, digits string) (_ value, expected string) {
	switch {
	case exactSyntax.MatchString(digits):
		n, err := strconv.ParseInt(sign+strings.TrimRight(digits, "lL"), 0, 64)
		if err != nil {
			return null, "a whole number that fits in 64 bits"
		}
		return exactOf(n), ""
	case approximateSyntax.MatchString(digits):
		bits := 64
		if strings.ContainsAny(digits, "fF") {
			bits = 32
		}
		f, err := strconv.ParseFloat(sign+strings.TrimRight(digits, "fFdD"), bits)
		if err != nil || math.IsInf(f, 0) {
			return null, "a number within the range of floating point"
		}
		return approximateOf(f), ""
	}
	return null, "a number such as 57, 0x39, 071 (octal), 5.7 or 57E-1"
}

// maxExcerpt is how many characters of a selector an error repeats.
const maxExcerpt = 40

func excerpt(s string) string {
	if runes := []rune(s); len(runes) > maxExcerpt {
		s = string(runes[:maxExcerpt]) + "..."
	}
	return strconv.Quote(s)
}
