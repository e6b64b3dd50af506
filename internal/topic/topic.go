// Package topic checks topic strings and matches them against subscriptions'
// patterns. It runs inside the state machine, so it is pure, and its work is
// bounded by the limits below.
//
// A topic string is levels with a slash between them. Empty levels count: "a",
// "/a" and "a/" all differ.
package topic

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"
)

const (
	// MaxBytes is IBM's limit on a topic string.
	MaxBytes = 10240
	// MaxLevels bounds the ancestors that a publication inherits from, and the
	// steps of a match.
	MaxLevels = 128
	// MaxCharPattern is the most characters in a WSCHEMA(CHAR) pattern that has
	// a wildcard. Each is a step of a match and a node of a Tree.
	MaxCharPattern = 1024
)

// Check says why s cannot be a topic string.
func Check(s string) error {
	switch {
	case s == "":
		return errors.New("the topic string is empty")
	case len(s) > MaxBytes:
		return fmt.Errorf("the topic string has %d bytes, and the limit is %d", len(s), MaxBytes)
	case !utf8.ValidString(s):
		return errors.New("the topic string is not valid UTF-8")
	case countLevels(s) > MaxLevels:
		return fmt.Errorf("the topic string has %d levels, and the limit is %d", countLevels(s), MaxLevels)
	}
	return nil
}

func countLevels(s string) int { return strings.Count(s, "/") + 1 }

// Ancestors yields s, then each shorter prefix of whole levels. The last is
// the first level, which for "/a" is "".
func Ancestors(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(s); end >= 0; end = strings.LastIndexByte(s[:end], '/') {
			if !yield(s[:end]) {
				return
			}
		}
	}
}

// unitAt returns the character or the level that begins at offset, and where
// the next one begins.
func unitAt(s string, offset int, chars bool) (unit string, next int) {
	if chars {
		_, size := utf8.DecodeRuneInString(s[offset:])
		return s[offset : offset+size], offset + size
	}
	level, _, _ := strings.Cut(s[offset:], "/")
	return level, offset + len(level) + 1
}

// endOf returns the offset that follows the last unit. For levels it is past
// the text, as if a slash ended it, since the last level may be empty.
func endOf(s string, chars bool) int {
	if chars {
		return len(s)
	}
	return len(s) + 1
}
