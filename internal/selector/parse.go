package selector

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// class is the set of types that an expression may have, as far as its text
// shows. A selector whose types can never fit is refused, since it would
// silently select nothing.
type class uint8

const (
	conditionClass class = 1 << iota
	numberClass
	stringClass
	bytesClass

	idClass  = stringClass | bytesClass
	anyClass = conditionClass | numberClass | stringClass | bytesClass
)

var classNames = map[class]string{
	conditionClass: "a condition",
	numberClass:    "a number",
	stringClass:    "a string",
	bytesClass:     "a byte string",
	idClass:        "a string or a byte string",
}

type expression struct {
	evaluate evaluator
	class    class
	start    int // its offset in the selector
}

// The parser descends this grammar:
//
//	or        = and {OR and}
//	and       = not {AND not}
//	not       = NOT not | predicate
//	predicate = sum [comparison sum | IS [NOT] NULL | [NOT] BETWEEN sum AND sum
//	                | [NOT] IN (literal {, literal}) | [NOT] LIKE string [ESCAPE string]]
//	sum       = product {(+ | -) product}
//	product   = factor {(* | /) factor}
//	factor    = literal | name | (+ | -) factor | (or)
//
// It keeps the first error and then sees no more tokens, so every rule unwinds.
type parser struct {
	text   string
	tokens []token // those not yet taken; the endToken never is
	taken  int     // the offset after the last token taken
	depth  int
	err    *Error
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	t := p.peek()
	if t.kind != endToken {
		p.tokens, p.taken = p.tokens[1:], t.end
	}
	return t
}

func (p *parser) at(symbols ...string) bool {
	return p.peek().kind == symbolToken && slices.Contains(symbols, p.peek().text)
}

func (p *parser) accept(symbol string) bool {
	found := p.at(symbol)
	if found {
		p.take()
	}
	return found
}

func (p *parser) expect(symbol, expected string) {
	if !p.accept(symbol) {
		p.unexpected(expected)
	}
}

func (p *parser) unexpected(expected string) { p.fail(p.peek().start, p.peek().end, expected) }

// fail reports that the text between two offsets is not what was expected.
func (p *parser) fail(start, end int, expected string) {
	if p.err != nil {
		return
	}
	found := "the end of the selector"
	if start < end {
		found = excerpt(p.text[start:end])
	}
	p.err = errorAt(p.text, start, "found %s, expected %s", found, expected)
	p.tokens = p.tokens[len(p.tokens)-1:]
}

// as checks the class of the expression that was parsed last.
func (p *parser) as(wanted class, e expression) evaluator {
	if e.class&wanted == 0 {
		p.fail(e.start, p.taken, classNames[wanted])
	}
	return e.evaluate
}

// nested takes the token that opens a level, and parses what follows it.
func (p *parser) nested(rule func() expression) expression {
	if p.depth == MaxDepth {
		p.unexpected(fmt.Sprintf("no more than %d levels of nesting", MaxDepth))
		return expression{}
	}
	start := p.take().start
	p.depth++
	e := rule()
	p.depth--
	e.start = start
	return e
}

func (p *parser) selector() evaluator {
	e := p.or()
	if p.peek().kind != endToken {
		p.unexpected("an operator or the end of the selector")
	}
	return p.as(conditionClass, e)
}

func (p *parser) or() expression  { return p.junction("OR", p.and) }
func (p *parser) and() expression { return p.junction("AND", p.not) }

func (p *parser) junction(keyword string, term func() expression) expression {
	first := term()
	if !p.at(keyword) {
		return first
	}
	terms := []evaluator{p.as(conditionClass, first)}
	for p.accept(keyword) {
		terms = append(terms, p.as(conditionClass, term()))
	}
	return expression{junction(keyword == "OR", terms), conditionClass, first.start}
}

func (p *parser) not() expression {
	if !p.at("NOT") {
		return p.predicate()
	}
	return p.nested(func() expression {
		return expression{evaluate: not(p.as(conditionClass, p.not())), class: conditionClass}
	})
}

func (p *parser) predicate() expression {
	subject := p.sum()
	var test evaluator
	switch {
	case p.at("=", "<>"):
		wanted := comparisons[p.take().text]
		test = comparison(subject.evaluate, wanted, p.as(subject.class, p.sum()))
	case p.at("<", "<=", ">", ">="):
		left := p.as(numberClass, subject)
		wanted := comparisons[p.take().text]
		test = comparison(left, wanted, p.as(numberClass, p.sum()))
	case p.accept("IS"):
		test = isNull(subject.evaluate, p.accept("NOT"))
		p.expect("NULL", "NULL or NOT NULL")
	case p.at("NOT", "BETWEEN", "IN", "LIKE"):
		test = p.negatable(subject)
	default:
		return subject
	}
	return expression{test, conditionClass, subject.start}
}

func (p *parser) negatable(subject expression) evaluator {
	subjectEnd := p.taken
	require := func(wanted class) {
		if subject.class&wanted == 0 {
			p.fail(subject.start, subjectEnd, classNames[wanted])
		}
	}
	switch negated := p.accept("NOT"); {
	case p.accept("BETWEEN"):
		require(numberClass)
		low := p.as(numberClass, p.sum())
		p.expect("AND", "AND and the upper bound")
		return between(subject.evaluate, low, p.as(numberClass, p.sum()), negated)
	case p.accept("IN"):
		return in(subject.evaluate, p.list(subject.class), negated)
	case p.accept("LIKE"):
		require(stringClass)
		return like(subject.evaluate, p.pattern(), negated)
	}
	p.unexpected("BETWEEN, IN or LIKE")
	return nil
}

// list reads literals, which must all be of one class.
func (p *parser) list(wanted class) []value {
	p.expect("(", "( and a list of values")
	var members []value
	for more := true; more; more = p.accept(",") {
		start := p.peek().start
		member, class := p.literal()
		if class == 0 {
			p.unexpected("a literal, such as 'text' or 5")
		}
		p.as(wanted, expression{class: class, start: start})
		members, wanted = append(members, member), class
	}
	p.expect(")", "a comma or )")
	return members
}

func (p *parser) pattern() *likePattern {
	if p.peek().value.kind != stringKind {
		p.unexpected("a pattern in single quotes")
	}
	text, escape := p.take(), noEscape
	if p.accept("ESCAPE") {
		if v := p.peek().value; v.kind != stringKind || utf8.RuneCountInString(v.text) != 1 {
			p.unexpected("one character in single quotes")
		}
		escape, _ = utf8.DecodeRuneInString(p.take().value.text)
	}
	pattern, ok := compileLike(text.value.text, escape)
	if !ok {
		p.fail(text.start, text.end, "%, _ or the escape character after each escape character")
	}
	return pattern
}

func (p *parser) sum() expression     { return p.arithmetic(p.product, "+", "-") }
func (p *parser) product() expression { return p.arithmetic(p.factor, "*", "/") }

func (p *parser) arithmetic(operand func() expression, symbols ...string) expression {
	first := operand()
	if !p.at(symbols...) {
		return first
	}
	operands := []evaluator{p.as(numberClass, first)}
	var operators []byte
	for p.at(symbols...) {
		operators = append(operators, p.take().text[0])
		operands = append(operands, p.as(numberClass, operand()))
	}
	return expression{arithmetic(operands, operators), numberClass, first.start}
}

func (p *parser) factor() expression {
	t := p.peek()
	if v, class := p.literal(); class != 0 {
		return expression{constant(v), class, t.start}
	}
	switch {
	case t.kind == nameToken:
		h, expected := resolve(p.take().text)
		if expected != "" {
			p.fail(t.start, t.end, expected)
		}
		return expression{h.read, h.class, t.start}
	case p.at("+", "-"):
		return p.nested(func() expression {
			operands := []evaluator{constant(exactOf(0)), p.as(numberClass, p.factor())}
			return expression{evaluate: arithmetic(operands, []byte(t.text)), class: numberClass}
		})
	case p.at("("):
		e := p.nested(p.or)
		p.expect(")", "an operator or )")
		return e
	case p.at("NULL"):
		p.unexpected("a name or a value: test for NULL with IS NULL")
	default:
		p.unexpected("a name, a value or (")
	}
	return expression{}
}

// literal takes a literal. The class is zero if there is none.
func (p *parser) literal() (value, class) {
	start, sign := p.peek().start, ""
	// The sign is part of a number, or the least int64 could not be written.
	if p.at("+", "-") && p.tokens[1].kind == numberToken {
		sign = p.take().text
	}
	switch t := p.peek(); {
	case t.kind == numberToken:
		v, expected := numberOf(sign, p.take().text)
		if expected != "" {
			p.fail(start, t.end, expected)
		}
		return v, numberClass
	case t.value.kind == stringKind:
		return p.take().value, stringClass
	case t.value.kind == bytesKind:
		return p.take().value, bytesClass
	case p.at("TRUE", "FALSE"):
		return boolOf(p.take().text == "TRUE"), conditionClass
	}
	return null, 0
}
