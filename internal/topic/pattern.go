package topic

import (
	"fmt"
	"slices"
	"strings"
)

// Pattern is a subscription's topic string. The zero Pattern matches nothing.
type Pattern struct {
	steps []step
	chars bool // a step takes a character, not a level
	wild  bool

	prefix     string
	root       string
	rootLevels int
}

type stepKind uint8

const (
	literal stepKind = iota
	anyOne           // + or ?
	anyRun           // # or *
)

type step struct {
	kind stepKind
	text string // of a literal
}

// Parse reads a pattern. A level that is just + stands for one level, and one
// that is just # for any number, none included. With chars, which is
// WSCHEMA(CHAR), the wildcards are instead ? for one character and * for any
// number, and % makes the next *, ? or % literal.
func Parse(s string, chars bool) (Pattern, error) {
	if err := Check(s); err != nil {
		return Pattern{}, err
	}
	if chars {
		return parseChars(s)
	}
	return parseLevels(s), nil
}

func parseLevels(s string) Pattern {
	var p Pattern
	for level := range strings.SplitSeq(s, "/") {
		switch level {
		case "+":
			p.add(step{kind: anyOne})
		case "#":
			p.add(step{kind: anyRun})
		default:
			p.add(step{text: level})
		}
	}
	p.root, p.rootLevels = p.literalStart("/")
	p.prefix = p.root
	// "a/#" matches "a" too. Any other wild pattern needs a further level.
	if rest := p.steps[p.rootLevels:]; p.wild && p.rootLevels > 0 && (len(rest) > 1 || rest[0].kind == anyOne) {
		p.prefix += "/"
	}
	return p
}

func parseChars(s string) (Pattern, error) {
	p := Pattern{chars: true}
	for offset, position := 0, 1; offset < len(s); position++ {
		var char string
		switch char, offset = unitAt(s, offset, true); char {
		case "?":
			p.add(step{kind: anyOne})
		case "*":
			p.add(step{kind: anyRun})
		case "%":
			if char, offset = unitAt(s, offset, true); char != "*" && char != "?" && char != "%" {
				return Pattern{}, fmt.Errorf("the %% at position %d of the topic string must be followed by *, ? or %%", position)
			}
			position++
			p.add(step{text: char})
		default:
			p.add(step{text: char})
		}
	}
	p.prefix, _ = p.literalStart("")
	switch {
	case !p.wild:
		return exactly(p.prefix), nil
	case len(p.steps) > MaxCharPattern:
		return Pattern{}, fmt.Errorf("the topic string has %d characters, and with * or ? the limit is %d", len(p.steps), MaxCharPattern)
	}
	if slash := strings.LastIndexByte(p.prefix, '/'); slash >= 0 {
		p.root = p.prefix[:slash]
		p.rootLevels = countLevels(p.root)
	}
	return p, nil
}

// exactly returns the pattern that matches s alone.
func exactly(s string) Pattern {
	p := Pattern{prefix: s, root: s, rootLevels: countLevels(s)}
	for level := range strings.SplitSeq(s, "/") {
		p.add(step{text: level})
	}
	return p
}

func (p *Pattern) add(s step) {
	if s.kind == anyRun && len(p.steps) > 0 && p.steps[len(p.steps)-1].kind == anyRun {
		return // two runs are one
	}
	p.wild = p.wild || s.kind != literal
	p.steps = append(p.steps, s)
}

// literalStart joins and counts the steps before the first wildcard.
func (p Pattern) literalStart(separator string) (string, int) {
	var texts []string
	for _, s := range p.steps {
		if s.kind != literal {
			break
		}
		texts = append(texts, s.text)
	}
	return strings.Join(texts, separator), len(texts)
}

// Wild reports whether the pattern has a wildcard.
func (p Pattern) Wild() bool { return p.wild }

// Prefix returns text with which every matching topic begins.
func (p Pattern) Prefix() string { return p.prefix }

// Root returns the whole literal levels before the first wildcard, or the one
// matching topic if there is no wildcard.
func (p Pattern) Root() string { return p.root }

// RootLevels counts the levels of Root. It tells "/#", whose root is one empty
// level, from "#", which has none.
func (p Pattern) RootLevels() int { return p.rootLevels }

// Matches reports whether the pattern covers a topic, in which wildcards are
// ordinary text.
func (p Pattern) Matches(topic string) bool {
	// On a mismatch only the latest run need take more, so the work is at most
	// steps times units.
	index, afterRun, runEnd := 0, -1, 0
	for offset, end := 0, endOf(topic, p.chars); offset < end; {
		unit, next := unitAt(topic, offset, p.chars)
		switch more := index < len(p.steps); {
		case more && p.steps[index].kind == anyRun:
			index++
			afterRun, runEnd = index, offset
		case more && (p.steps[index].kind == anyOne || p.steps[index].text == unit):
			index, offset = index+1, next
		case afterRun >= 0:
			_, runEnd = unitAt(topic, runEnd, p.chars)
			index, offset = afterRun, runEnd
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p.steps[index:], func(s step) bool { return s.kind != anyRun })
}
