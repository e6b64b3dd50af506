// Package mqsc is MQSC text in and out: it splits a script into commands,
// parses each into a typed command, and lays out results as runmqsc does.
//
// The parser follows the attribute table and the rows in objects.go, so a new
// attribute needs no change here, and it accepts only values that the table
// allows.
package mqsc

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// Parse reads one command whose continuation lines have been joined. A refusal
// says what would be right, and marks the bytes that are wrong. A command that
// parses is a *commands.Display exactly when commands.IsRead holds for its text.
// Neither the command nor a refusal holds any of the text's secrets.
//
// It is for checking, with no queue manager: +QMNAME+ becomes QM.
func Parse(text string) (commands.AdminCommand, *commands.Refusal) { return ParseFor("QM", text) }

// ParseFor is Parse for a command that is to run, with qmgr in place of +QMNAME+.
func ParseFor(qmgr, text string) (commands.AdminCommand, *commands.Refusal) {
	if refusal := checkText(text); refusal != nil {
		return nil, refusal
	}
	command, refusal := parse(qmgr, text)
	if refusal != nil {
		return nil, withoutSecrets(qmgr, text, refusal)
	}
	return command, nil
}

func parse(qmgr, text string) (commands.AdminCommand, *commands.Refusal) {
	p := parser{lexer: lexer{source: text}, qmgr: qmgr, given: map[*attr.Def]span{}}
	for _, step := range []func() *commands.Refusal{p.readVerb, p.readObject, p.readParameters} {
		if refusal := step(); refusal != nil {
			return nil, refusal
		}
	}
	if p.finish != nil {
		if refusal := p.finish(&p); refusal != nil {
			return nil, refusal
		}
	}
	p.noteInert()
	admin := p.command.Administered()
	if admin.Note != "" {
		p.notes = append(p.notes, admin.Note)
	}
	admin.Text, admin.Note = p.recorded(), strings.Join(p.notes, "\n")
	return p.command, nil
}

func checkText(text string) *commands.Refusal {
	if refusal := commands.Check(&commands.MQSC{Text: text}); refusal != nil {
		return refusal
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			if Redact(text)[i] != text[i] {
				return syntaxError(span{i, i + 1}, "a byte of a secret is not UTF-8: save the script as UTF-8")
			}
			return syntaxError(span{i, i + 1}, "the byte 0x%02X is not UTF-8: save the script as UTF-8", text[i])
		}
	}
	return nil
}

type parser struct {
	lexer
	draft
	verb    verb
	typ     attr.Type
	given   map[*attr.Def]span
	qmgr    string
	notes   []string
	inert   []string // what has no effect
	secrets []span   // in order
}

// note adds advice, once.
func (p *parser) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// end is the place of a fault that is in no one parameter.
func (p *parser) end() span { return span{p.position, p.position} }

// title is the command's verb and type, such as DEFINE QLOCAL.
func (p *parser) title() string { return titleOf(p.verb, p.typ) }

func titleOf(v verb, t attr.Type) string {
	title := v.keyword + " " + t.String()
	if v.choosesView(t) && viewsOf(t)[0] != t {
		title += " " + viewKeyword(t) + "(" + t.View() + ")"
	}
	return title
}

func (p *parser) readVerb() *commands.Refusal {
	first, refusal := p.parameter()
	if refusal != nil {
		return refusal
	}
	if v, known := verbNamed(first.keyword.text); known {
		if p.verb = v; first.bracketed {
			return syntaxError(first.span, "%s needs an object type before the brackets: %s", v.keyword, oneOf(p.typeKeywords()))
		}
		return nil
	}
	keywords := verbKeywords()
	if first.keyword.kind == endToken {
		return syntaxError(first.span, "the command is empty: begin with %s", oneOf(keywords))
	}
	return syntaxError(first.keyword.span, "%s is not a command that raftmq has: %s", p.written(first.keyword.span), advise(first.keyword.text, keywords))
}

// typeKeywords returns the object types that the verb applies to.
func (p *parser) typeKeywords() []string {
	var keywords []string
	for _, t := range attr.Types {
		if p.verb.appliesTo(t.Type) && !slices.Contains(keywords, t.Keyword) { // a type's views share its keyword
			keywords = append(keywords, t.Keyword)
		}
	}
	return keywords
}

func (p *parser) readObject() *commands.Refusal {
	second, refusal := p.parameter()
	if refusal != nil {
		return refusal
	}
	word := second.keyword
	t, known := typeNamed(word.text)
	switch {
	case word.kind == endToken:
		return syntaxError(word.span, "%s needs an object type: %s", p.verb.keyword, oneOf(p.typeKeywords()))
	case word.text == "POLICY":
		return syntaxError(word.span, "raftmq has no Advanced Message Security, and will not ignore a POLICY: sign and encrypt in the applications, and remove this command")
	case !known:
		return syntaxError(word.span, "%s is not an object type that raftmq can %s: %s", p.written(word.span), p.verb.keyword, advise(word.text, p.typeKeywords()))
	case !p.verb.appliesTo(t):
		return syntaxError(word.span, "%s does not apply to %s: use %s", p.verb.keyword, t, oneOf(p.typeKeywords()))
	}
	p.typ = t
	name, refusal := p.name(second)
	if refusal == nil {
		refusal = p.chooseView()
	}
	p.draft = p.verb.draft(p.typ)
	admin := p.command.Administered()
	admin.Type, admin.Name = p.typ, name
	return refusal
}

func (p *parser) readParameters() *commands.Refusal {
	for {
		given, refusal := p.parameter()
		if refusal != nil {
			return refusal
		}
		if given.keyword.kind == endToken {
			break
		}
		r, refusal := p.rule(given)
		if refusal != nil {
			return refusal
		}
		if refusal := p.apply(r, given); refusal != nil {
			return refusal
		}
	}
	for _, r := range p.rules {
		if _, given := p.given[r.Def]; r.required && !given {
			return p.missing(r, p.end())
		}
	}
	return nil
}

func (p *parser) missing(r rule, end span) *commands.Refusal {
	return syntaxError(end, "%s needs %s, with %s in brackets", p.title(), r.Keyword, r.Expects())
}

func (p *parser) apply(r rule, given parameter) *commands.Refusal {
	if r.read != nil {
		return r.read(p, given)
	}
	value, refusal := p.value(r, given)
	if refusal == nil {
		r.set(value)
		p.noteSetting(attr.Setting{ID: r.ID, Value: value}, given)
		p.noteEffect(r.Def, value)
	}
	return refusal
}

// rule finds the rule for a parameter, which may be used only once.
func (p *parser) rule(given parameter) (rule, *commands.Refusal) {
	r, known := ruleNamed(p.rules, given.keyword.text)
	if !known {
		return rule{}, p.unknownKeyword(given.keyword)
	}
	if r.ReadOnly {
		return r, syntaxError(given.keyword.span, "%s is read-only: DISPLAY shows it, and %s cannot set it", r.Keyword, p.verb.keyword)
	}
	if earlier, repeated := p.given[r.Def]; repeated {
		return r, syntaxError(given.span, "%s repeats the parameter %s: give it once", p.written(given.span), p.written(earlier))
	}
	p.given[r.Def] = given.span
	return r, nil
}

func (p *parser) unknownKeyword(word token) *commands.Refusal {
	problem := fmt.Sprintf("%s is not a keyword that raftmq has for %s", p.written(word.span), p.title())
	if _, isVerb := verbNamed(word.text); isVerb {
		return syntaxError(word.span, "%s: start each command on a new line, and do not end the line before it with + or -", problem)
	}
	var keywords []string
	for _, r := range p.rules {
		if !r.ReadOnly {
			keywords = append(keywords, r.words()...)
		}
	}
	if home := p.homeOf(word.text); home != "" {
		return syntaxError(word.span, "%s: it belongs to %s", problem, home)
	}
	slices.Sort(keywords)
	return syntaxError(word.span, "%s: %s", problem, advise(word.text, keywords))
}

// homeOf names a command that takes the keyword: another view of this object
// type, another verb on it, or this verb on another.
func (p *parser) homeOf(keyword string) string {
	takes := func(v verb, t attr.Type) bool {
		return v.appliesTo(t) && slices.ContainsFunc(v.draft(t).rules, func(r rule) bool { return !r.ReadOnly && slices.Contains(r.words(), keyword) })
	}
	for _, view := range viewsOf(p.typ) {
		if takes(p.verb, view) {
			return titleOf(p.verb, view)
		}
	}
	for _, v := range verbs {
		for _, t := range attr.Types {
			if (t.Type == p.typ || v.kind == p.verb.kind) && takes(v, t.Type) {
				return titleOf(v, t.Type)
			}
		}
	}
	return ""
}
