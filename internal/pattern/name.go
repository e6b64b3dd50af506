// Package pattern matches the patterns of authority records and channel rules.
//
// The state machine calls it, so it is pure, and no match takes longer than the
// pattern's length times the text's. An invalid pattern matches nothing. Each
// Compare is a total order that puts the more specific pattern first, and is zero
// only for equal strings.
package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxBytes bounds any pattern. It is IBM's limit on SSLPEER and CLNTUSER.
const maxBytes = 1024

// Name is a channel's, user's or queue manager's name, in which each * stands for
// any text.
type Name string

// Check says why n is not a pattern.
func (n Name) Check() error { return checkText(string(n)) }

// Match reports whether n covers name. Case matters.
func (n Name) Match(name string) bool { return n.Check() == nil && glob(string(n), name, false) }

// Compare goes from the left, where a character beats a *.
func (n Name) Compare(other Name) int {
	return compareRanks(string(n), string(other), func(rest string) rank {
		switch {
		case rest == "":
			return end
		case rest[0] == '*':
			return anyRun
		}
		return literal
	})
}

func checkText(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("it is blank: write * to match everything")
	case len(text) > maxBytes:
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(text), maxBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("it has a character that cannot be printed")
	}
	return nil
}

// glob matches text, with * for any run of bytes and, if asked, ? for any one.
// Only the latest * is ever retried: it can take whatever an earlier one could.
func glob(pattern, text string, question bool) bool {
	p, t := 0, 0
	star, taken := -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, taken = p, t
			p++
		case p < len(pattern) && (pattern[p] == text[t] || question && pattern[p] == '?'):
			p++
			t++
		case star < 0:
			return false
		default:
			taken++
			p, t = star+1, taken
		}
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}

// rank is how much one place in a pattern lets through.
type rank uint8

// The end is in the middle, because A*B is narrower than A*, and A than A* or A.**.
const (
	literal rank = iota
	anyCharacter
	end
	optionalDot // the one in A.**
	anyRun
	anyQualifiers
)

// compareRanks orders two patterns by the first place where they differ.
func compareRanks(a, b string, first func(rest string) rank) int {
	for ; ; a, b = a[1:], b[1:] {
		if order := cmp.Compare(first(a), first(b)); order != 0 || a == "" {
			return order
		}
		if a[0] != b[0] {
			return cmp.Compare(a[0], b[0])
		}
	}
}
