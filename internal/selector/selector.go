// Package selector parses message selectors, which are JMS's subset of SQL92
// conditions, and evaluates them against a message's header and properties.
//
// It runs inside the state machine. So evaluation is pure, gives the same
// result on every CPU, never panics, and does work that the lengths of the
// selector and of the properties bound. Nothing that changes while a message
// waits on its queue can be selected, so a rejection stands until the message
// is delivered and backed out.
package selector

import (
	"fmt"
	"unicode/utf8"

	"raftmq/mq"
)

const (
	// MaxBytes is IBM's limit on a selector.
	MaxBytes = 10240
	// MaxDepth bounds the nesting of parentheses, NOT and signs, and so the
	// stack that parsing and evaluation need. Chains and lists are not depth.
	MaxDepth = 64
)

// Selector is a parsed condition. It is safe for concurrent use.
type Selector struct {
	condition evaluator
}

// Error says where a selector is wrong, and how.
type Error struct {
	Position int // in characters, from 1
	Problem  string
}

func (e *Error) Error() string { return fmt.Sprintf("at position %d: %s", e.Position, e.Problem) }

func errorAt(text string, offset int, format string, args ...any) *Error {
	return &Error{utf8.RuneCountInString(text[:offset]) + 1, fmt.Sprintf(format, args...)}
}

// Parse reads a selector. A blank one selects every message.
func Parse(text string) (*Selector, *Error) {
	if len(text) > MaxBytes {
		return nil, errorAt(text, MaxBytes, "the selector has %d bytes, and the limit is %d", len(text), MaxBytes)
	}
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	if tokens[0].kind == endToken {
		return &Selector{constant(boolOf(true))}, nil
	}
	p := parser{text: text, tokens: tokens}
	condition := p.selector()
	if p.err != nil {
		return nil, p.err
	}
	return &Selector{condition}, nil
}

// Matches reports whether the condition is TRUE of a message, as opposed to
// FALSE or unknown. It never reads the body.
func (s *Selector) Matches(m *mq.Message) bool { return s.condition(m).is(true) }
