package mqsc

import (
	"fmt"
	"slices"
	"strings"

	"raftmq/internal/attr"
)

const (
	helpWord  = "HELP"
	helpWidth = 80
)

const generalHelp = `
HELP DEFINE lists a verb's object types, HELP DEFINE QLOCAL a command's
parameters, and HELP DEFINE QLOCAL MAXDEPTH one of them. DEFINE QLOCAL ? works
too. A line that ends with + goes on in the next. END leaves.
`

// Help answers text that begins with HELP or ends with ?, and reports false for
// any other. The answer is lines of plain text.
func Help(text string) (answer string, asked bool) {
	text, asked = strings.CutSuffix(strings.TrimRight(text, separators+";"), "?")
	t, ok := readTyped(text + " ")
	given := t.parameters
	if len(given) > 0 && given[0].keyword.text == helpWord {
		given, asked = given[1:], true
	}
	if !asked || !ok || t.open {
		return "", false
	}
	keywords := verbKeywords()
	if len(given) == 0 {
		return wrap("Commands:", keywords) + generalHelp, true
	}
	word := given[0].keyword.text
	if v, known := verbNamed(word); known {
		return v.help(given[1:]), true
	}
	if typ, known := typeNamed(word); known {
		return wrap(typ.String()+" can follow:", verbsFor(typ)), true
	}
	return sentence("%s is not a command that raftmq has: %s", Excerpt(word), advise(word, keywords)), true
}

func verbsFor(t attr.Type) (keywords []string) {
	for _, v := range verbs {
		if v.appliesTo(t) {
			keywords = append(keywords, v.keyword)
		}
	}
	return keywords
}

// help describes as much of a command as is given after its verb.
func (v verb) help(given []parameter) string {
	var keywords []string
	for _, t := range v.types() {
		keywords = append(keywords, t.String())
	}
	if len(given) == 0 {
		return wrap(v.keyword+" takes:", keywords)
	}
	word := given[0].keyword.text
	t, known := typeNamed(word)
	if !known || !v.appliesTo(t) {
		return sentence("%s is not an object type that raftmq can %s: %s", Excerpt(word), v.keyword, advise(word, keywords))
	}
	t, word = v.viewIn(t, given[1:]), ""
	for _, p := range given[1:] {
		if view := v.viewNamed(t, p.keyword.text); view != t {
			t = view
		} else if word = p.keyword.text; p.bracketed {
			word = ""
		}
	}
	rules := v.accepted(t)
	slices.SortStableFunc(rules, func(a, b rule) int { return strings.Compare(a.Keyword, b.Keyword) })
	if word == "" {
		return v.commandHelp(t, rules)
	}
	if def := t.Find(word); def != nil {
		return rule{Def: def}.help()
	}
	if r, known := ruleNamed(rules, word); known {
		return r.help()
	}
	keywords = nil
	for _, r := range rules {
		keywords = append(keywords, r.words()...)
	}
	return sentence("%s is not a keyword that raftmq has for %s: %s", Excerpt(word), titleOf(v, t), advise(word, keywords))
}

func (v verb) commandHelp(t attr.Type, rules []rule) string {
	text := v.keyword + " " + t.String() + v.nameForm(t)
	text += strings.TrimPrefix(titleOf(v, t), v.keyword+" "+t.String()) + "\n"
	var shown, inert []string
	for _, r := range rules {
		switch {
		case v.onlyShows(t, r):
			shown = append(shown, r.Keyword)
		case r.NoEffect:
			inert = append(inert, r.Keyword)
		default:
			text += r.help()
		}
	}
	if shown != nil {
		text += wrap("Attributes:", shown)
	}
	if inert != nil {
		text += wrap("Stored and shown, but without effect:", inert)
	}
	if views := viewsOf(t); v.choosesView(t) && t == views[0] && len(views) > 1 {
		text += sentence("Each %s has its own parameters, as in HELP %s %s %s.", viewKeyword(t), v.keyword, t, views[1].View())
	}
	return text
}

// nameForm is what follows the object type.
func (v verb) nameForm(t attr.Type) string {
	switch form := objects[t].name; {
	case form == nil:
		return ""
	case form == topicString:
		return "('topic string')"
	case v.kind.Read():
		return "(name*)"
	default:
		return "(name)"
	}
}

// onlyShows reports whether the parameter does nothing but name what to display.
func (v verb) onlyShows(t attr.Type, r rule) bool {
	return v.kind.Read() && r.Kind == attr.Flag && (r.bare || slices.Contains(objects[t].identity, r.Keyword))
}

func (r rule) help() string {
	facts := []string{valuesOf(r.Def)}
	for _, fact := range []struct {
		holds bool
		text  string
	}{
		{r.required, "required"},
		{defaultOf(r.Def) != "", "default " + defaultOf(r.Def)},
		{r.ReadOnly, "read-only"},
		{r.Fixed, "cannot be altered"},
		{r.NoEffect, "no effect"},
	} {
		if fact.holds {
			facts = append(facts, fact.text)
		}
	}
	return wrap(fmt.Sprintf("  %-11s", r.Keyword), strings.Fields(strings.Join(facts, "; ")))
}

// valuesOf says briefly what a parameter or an attribute holds. A Max of zero is
// a limit that the table does not set.
func valuesOf(def *attr.Def) string {
	words := def.Words
	switch {
	case def.Keyword == "WHERE":
		return "keyword, operator and value, as in CURDEPTH GT 0"
	case def.Kind == attr.Flag:
		return oneOf(rule{Def: def}.words()) + ", with no brackets"
	case def.Kind == attr.Name:
		return "name"
	case def.Kind == attr.List && words != nil:
		return "list of " + oneOf(words)
	case def.Kind == attr.Hex || def.Textual():
		kind, special := textKinds[def.Kind]
		if !special {
			kind = "text"
		}
		if def.Max == 0 {
			return kind
		}
		return fmt.Sprintf("%s, up to %d bytes", kind, def.Max)
	case def.Numeric():
		number := "number"
		if def.Max != 0 {
			number = fmt.Sprintf("%d to %d", def.Min, def.Max)
		}
		if def.Kind == attr.Tenths {
			number += " (tenths of a second)"
		}
		words = append([]string{number}, words...)
	}
	return oneOf(words)
}

var textKinds = map[attr.Kind]string{
	attr.Hex: "hex digits", attr.Selector: "selector", attr.TopicString: "topic string",
	attr.Addresses: "list of host(port)", attr.List: "list",
}

// defaultOf is blank for a blank default, and for what is not a setting.
func defaultOf(def *attr.Def) string {
	if def.ID == 0 || def.ReadOnly {
		return ""
	}
	return def.Show(def.Default).Value
}

func sentence(format string, args ...any) string {
	return wrap("", strings.Fields(fmt.Sprintf(format, args...)))
}

// wrap fills lines with a label and words. Later lines start under the first
// word if the label is short.
func wrap(label string, words []string) string {
	const shortLabel = 16
	indent := "  "
	if len(label) < shortLabel {
		indent = strings.Repeat(" ", len(label)+min(len(label), 1))
	}
	var text strings.Builder
	line := label
	for _, word := range words {
		switch {
		case line == "":
			line = word
		case len(line)+len(word) >= helpWidth-1:
			text.WriteString(line + "\n")
			line = indent + word
		default:
			line += " " + word
		}
	}
	return text.String() + line + "\n"
}
