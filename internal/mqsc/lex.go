package mqsc

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"raftmq/commands"
	"raftmq/mq"
)

const (
	// separators must be the set that commands.IsRead puts around a verb.
	separators = " ,\t\n\f\r"
	// delimiters end an unquoted word.
	delimiters = separators + "()';"
	// foreignQuotes are what word processors and other languages put for '.
	foreignQuotes = "\"`´‘’‚‛“”„«»′"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken
	openToken
	closeToken
)

// span is a range of bytes in a command.
type span struct{ start, end int }

type token struct {
	span
	kind tokenKind
	text string // a word in upper case, or what the quotes hold
}

// parameter is a keyword and whatever its brackets hold.
type parameter struct {
	span
	keyword   token
	bracketed bool
	values    []token
}

// lexer reads on demand, so that the first mistake in a command is the one
// that is reported.
type lexer struct {
	source   string
	position int
}

// written returns part of the command in a form that suits a message.
func (l *lexer) written(at span) string { return Excerpt(l.source[at.start:at.end]) }

func refuse(reason mq.Reason, at span, format string, args ...any) *commands.Refusal {
	refusal := commands.Refusef(reason, format, args...)
	refusal.TokenStart, refusal.TokenEnd = at.start, at.end
	return refusal
}

func syntaxError(at span, format string, args ...any) *commands.Refusal {
	return refuse(mq.SyntaxError, at, format, args...)
}

// peek skips separators and returns the rest of the command.
func (l *lexer) peek() string {
	rest := strings.TrimLeft(l.source[l.position:], separators)
	l.position = len(l.source) - len(rest)
	return rest
}

func (l *lexer) take(kind tokenKind, length int, text string) token {
	l.position += length
	return token{span{l.position - length, l.position}, kind, text}
}

func (l *lexer) token() (token, *commands.Refusal) {
	rest := l.peek()
	if rest == "" {
		return l.take(endToken, 0, ""), nil
	}
	switch rest[0] {
	case '(':
		return l.take(openToken, 1, ""), nil
	case ')':
		return l.take(closeToken, 1, ""), nil
	case '\'':
		return l.quoted(rest)
	case ';':
		after := strings.TrimLeft(rest, separators+";")
		if after != "" && after[0] != '*' {
			at := span{len(l.source) - len(after), len(l.source)}
			return token{}, syntaxError(at, "%s follows the ; that ends the command: start each command on a new line", l.written(at))
		}
		return l.take(endToken, 0, ""), nil
	default:
		if startsHex(rest) {
			return l.hexText(rest)
		}
		return l.word(rest)
	}
}

func (l *lexer) quoted(rest string) (token, *commands.Refusal) {
	for i := 1; i < len(rest); i++ {
		switch {
		case rest[i] != '\'':
		case strings.HasPrefix(rest[i:], "''"):
			i++
		default:
			return l.take(quotedToken, i+1, strings.ReplaceAll(rest[1:i], "''", "'")), nil
		}
	}
	at := span{l.position, len(l.source)}
	return token{}, syntaxError(at, "the quote that opens %s is not closed: end the text with a plain ', and write '' for an apostrophe", l.written(at))
}

func (l *lexer) word(rest string) (token, *commands.Refusal) {
	if end := strings.IndexAny(rest, delimiters); end >= 0 {
		rest = rest[:end]
	}
	word := l.take(wordToken, len(rest), fold(rest))
	for _, r := range rest {
		switch {
		case strings.ContainsRune(foreignQuotes, r):
			kind := "typographic quote"
			if r < utf8.RuneSelf {
				kind = "quote"
			}
			return token{}, syntaxError(word.span, "%s has the %s %c: MQSC quotes text with the plain ' only", l.written(word.span), kind, r)
		case !unicode.IsPrint(r):
			return token{}, syntaxError(word.span, "%s has the invisible character %U: remove it, or use a plain blank", l.written(word.span), r)
		}
	}
	return word, nil
}

// fold puts ASCII in upper case. Unicode's rules would turn other letters into
// ASCII ones, and so make keywords and names that nobody wrote.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf {
			return r
		}
		return unicode.ToUpper(r)
	}, text)
}

// parameter returns the next parameter. At the end of the command its keyword
// is an endToken.
func (l *lexer) parameter() (parameter, *commands.Refusal) {
	if refusal := l.misplaced(); refusal != nil {
		return parameter{}, refusal
	}
	keyword, refusal := l.token()
	p := parameter{span: keyword.span, keyword: keyword}
	switch {
	case refusal != nil || keyword.kind == endToken:
		return p, refusal
	case keyword.kind == closeToken:
		return p, syntaxError(p.span, ") closes no bracket")
	case keyword.kind == openToken:
		return p, syntaxError(p.span, "( needs a keyword before it, as in KEYWORD(value)")
	case keyword.kind == quotedToken:
		return p, syntaxError(p.span, "%s stands where a keyword should: a value goes in brackets, as in KEYWORD('value')", l.written(p.span))
	case !strings.HasPrefix(l.peek(), "("):
		return p, nil
	}
	l.position++
	p.bracketed = true
	refusal = l.values(&p)
	return p, refusal
}

// values reads up to the closing bracket.
func (l *lexer) values(p *parameter) *commands.Refusal {
	for {
		p.end = l.position
		value, refusal := l.token()
		switch {
		case refusal != nil:
			return refusal
		case value.kind == closeToken:
			p.end = value.end
			return nil
		case value.kind == endToken:
			return syntaxError(p.span, "the bracket in %s is not closed: add )", l.written(p.span))
		case value.kind == openToken:
			p.end = value.end
			return syntaxError(p.span, "the first bracket in %s is not closed: add ), or put a value that holds brackets in quotes", l.written(p.span))
		}
		p.values = append(p.values, value)
	}
}

// misplaced explains comment and continuation marks where a keyword should be.
func (l *lexer) misplaced() *commands.Refusal {
	rest := l.peek()
	if mark := falseComment(rest); mark != "" {
		at := span{l.position, l.position + len(mark)}
		return syntaxError(at, "%s does not start a comment here: an MQSC comment is a whole line with * in column 1", mark)
	}
	if rest != "" && (rest[0] == '+' || rest[0] == '\\') {
		return syntaxError(span{l.position, l.position + 1}, "%c does not continue a command here: make + or - the last character of the line", rest[0])
	}
	return nil
}

// falseComment returns the mark with which text would start a comment in
// another language, or in MQSC if it were in column 1.
func falseComment(text string) string {
	for _, mark := range [...]string{"#", "*", "//", "/*", "--"} {
		if strings.HasPrefix(text, mark) {
			return mark
		}
	}
	return ""
}
