package mqsc

import (
	"slices"
	"strings"

	"raftmq/internal/attr"
	"raftmq/mq"
)

// Completion is what can stand at the end of a command that is being typed.
type Completion struct {
	// Start is the offset of the unfinished word, which a candidate replaces.
	Start int
	// Candidates are sorted. Each ends with the bracket or blank that follows it.
	Candidates []string
}

// Lister runs a DISPLAY command. It returns nothing if that fails.
type Lister func(command string) []mq.Object

// namedTypes says which objects an attribute or a parameter names.
var namedTypes = map[string]attr.Type{
	"BOQNAME": attr.AnyQueue, "DEADQ": attr.AnyQueue, "DEFXMITQ": attr.QLocal, "DEST": attr.AnyQueue,
	"INITQ": attr.QLocal, "STREAMQ": attr.AnyQueue, "TARGET": attr.AnyQueue, "XMITQ": attr.QLocal,
	"MDURMDL": attr.QModel, "MNDURMDL": attr.QModel, "TOPICOBJ": attr.Topic, "CONNAUTH": attr.AnyAuthInfo,
	"CHANNEL": attr.AnyChannel,
}

// statusOf has the types whose names are those of another type's objects.
var statusOf = map[attr.Type]attr.Type{
	attr.QStatus: attr.AnyQueue, attr.SubStatus: attr.Sub, attr.ChannelStatus: attr.AnyChannel,
}

// typed is a command up to some point.
type typed struct {
	parameters []parameter
	open       bool  // the last parameter's bracket is not closed
	last       token // the unfinished word, as it was written; it may be empty
}

// readTyped reports false for text that no ending can make a command.
func readTyped(text string) (t typed, ok bool) {
	for l := (lexer{source: text}); ; {
		rest := l.peek()
		start := l.position
		next, refusal := l.token()
		final := refusal == nil && next.end == len(text)
		switch last := len(t.parameters) - 1; {
		case t.open && strings.HasPrefix(rest, "'") && (refusal != nil || final):
			if t.last = next; refusal != nil {
				t.last = token{span{start, len(text)}, quotedToken, strings.ReplaceAll(rest[1:], "''", "'")}
			}
			return t, true
		case final && (next.kind == wordToken || next.kind == endToken):
			t.last = token{span{start, len(text)}, wordToken, rest}
			return t, true
		case refusal != nil:
			return t, false
		case t.open && next.kind == closeToken:
			t.open = false
		case t.open && (next.kind == wordToken || next.kind == quotedToken):
			t.parameters[last].values = append(t.parameters[last].values, next)
		case next.kind == wordToken:
			t.parameters = append(t.parameters, parameter{keyword: next})
		case next.kind == openToken && last >= 0 && !t.parameters[last].bracketed:
			t.open, t.parameters[last].bracketed = true, true
		default:
			return t, false
		}
	}
}

// types returns a type for each keyword that can follow the verb.
func (v verb) types() (types []attr.Type) {
	for _, def := range attr.Types {
		if first, _ := typeNamed(def.Keyword); first == def.Type && v.appliesTo(first) {
			types = append(types, first)
		}
	}
	slices.SortFunc(types, func(a, b attr.Type) int { return strings.Compare(a.String(), b.String()) })
	return types
}

// viewNamed returns the view of t that the word picks for the verb, or else t.
func (v verb) viewNamed(t attr.Type, word string) attr.Type {
	for _, view := range viewsOf(t) {
		if v.choosesView(t) && view.View() == word {
			return view
		}
	}
	return t
}

// viewIn returns the view of t that one of the parameters picks, or else t.
func (v verb) viewIn(t attr.Type, parameters []parameter) attr.Type {
	for _, given := range parameters {
		if word := given.keyword.text; (word == viewKeyword(t) || word == "TYPE") && len(given.values) == 1 {
			return v.viewNamed(t, given.values[0].text)
		}
	}
	return t
}

// accepted returns the parameters that the command takes.
func (v verb) accepted(t attr.Type) []rule {
	return slices.DeleteFunc(v.draft(t).rules, func(r rule) bool { return r.ReadOnly })
}

// Complete says how the word at the end of text can go on: as a verb, an object
// type, a keyword, a value, or the name of an object that list finds.
func Complete(text string, list Lister) Completion {
	t, ok := readTyped(text)
	if !ok {
		return Completion{Start: len(text)}
	}
	candidates := t.candidates(list)
	slices.Sort(candidates)
	return Completion{t.last.start, slices.Compact(candidates)}
}

func (t typed) candidates(list Lister) []string {
	var words []string
	given := t.parameters
	helping := len(given) > 0 && given[0].keyword.text == helpWord
	if helping {
		given = given[1:]
	}
	if len(given) == 0 {
		if !helping {
			words = []string{helpWord, "END"}
		}
		return t.matching(" ", append(words, verbKeywords()...)...)
	}
	v, known := verbNamed(given[0].keyword.text)
	if !known || given[0].bracketed {
		return nil
	}
	if len(given) == 1 {
		for _, typ := range v.types() {
			words = append(words, t.matching(opening(!helping && objects[typ].name != nil), typ.String())...)
		}
		return words
	}
	typ, known := typeNamed(given[1].keyword.text)
	switch {
	case !known || !v.appliesTo(typ):
		return nil
	case t.open && len(given) == 2:
		return t.names(typ, list)
	}
	typ, given = v.viewIn(typ, given[2:]), given[2:]
	rules := v.accepted(typ)
	if t.open {
		return t.values(typ, rules, given[len(given)-1], list)
	}
	for _, r := range rules {
		if slices.ContainsFunc(given, func(p parameter) bool { return slices.Contains(r.words(), p.keyword.text) }) {
			continue
		}
		if r.Kind == attr.Flag && r.read == nil {
			words = append(words, t.matching(" ", r.words()...)...)
		} else {
			asked := v.kind.Read() && (r.bare || typ.Find(r.Keyword) != nil)
			words = append(words, t.matching(opening(!helping && !asked), r.Keyword)...)
		}
	}
	return words
}

func opening(bracket bool) string {
	if bracket {
		return "("
	}
	return " "
}

// matching returns those of words that begin with the unfinished one.
func (t typed) matching(suffix string, words ...string) (found []string) {
	for _, word := range words {
		if t.last.kind == wordToken && strings.HasPrefix(word, fold(t.last.text)) {
			found = append(found, word+suffix)
		}
	}
	return found
}

// values completes what the brackets of a parameter hold.
func (t typed) values(typ attr.Type, rules []rule, given parameter, list Lister) []string {
	r, known := ruleNamed(rules, given.keyword.text)
	switch {
	case !known:
		return nil
	case r.Keyword == "WHERE":
		return t.condition(typ, given.values)
	case r.Kind == attr.List:
		return t.matching("", r.Words...)
	case len(given.values) > 0 || r.Kind == attr.Flag:
		return nil
	case r.Keyword == "LIKE":
		return t.names(typ, list)
	case r.Kind == attr.Name && namedTypes[r.Keyword] != 0:
		return t.names(namedTypes[r.Keyword], list)
	}
	return t.matching(") ", r.Words...)
}

// condition completes WHERE(keyword operator value).
func (t typed) condition(typ attr.Type, given []token) (words []string) {
	if len(given) == 1 {
		for operator := range operators {
			words = append(words, t.matching(" ", operator)...)
		}
	}
	for _, def := range displayable(typ) {
		if len(given) == 0 {
			words = append(words, t.matching(" ", def.Keyword)...)
		} else if len(given) == 2 && def.Keyword == given[0].text {
			words = append(words, t.matching(") ", def.Words...)...)
		}
	}
	return words
}

// names returns the objects whose names begin with the unfinished word. One with
// no quotes also finds what it would be folded to.
func (t typed) names(typ attr.Type, list Lister) (found []string) {
	if first, _ := typeNamed(typ.String()); statusOf[first] != 0 {
		typ = statusOf[first]
	}
	if form := objects[typ].name; form == nil || form == topicString || len(t.parameters[len(t.parameters)-1].values) > 0 {
		return nil
	}
	prefixes := []string{t.last.text}
	if folded := fold(t.last.text); t.last.kind == wordToken && folded != t.last.text {
		prefixes = append(prefixes, folded)
	}
	for _, prefix := range prefixes {
		for _, object := range list("DISPLAY " + typ.String() + "(" + inQuotesIf(true, prefix+"*") + ")") {
			// A name with control characters cannot be typed, and must not reach a terminal.
			if name := object.Attributes[0].Value; strings.HasPrefix(name, prefix) && Printable(name) == name {
				plain := t.last.kind == wordToken && attr.ValidName(name) && fold(name) == name
				found = append(found, inQuotesIf(!plain, name)+") ")
			}
		}
	}
	return found
}

func inQuotesIf(needed bool, text string) string {
	if !needed {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
