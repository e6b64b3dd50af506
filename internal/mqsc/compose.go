package mqsc

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"raftmq/internal/attr"
)

// Parts is a command that comes as data. Its keywords are in any case.
type Parts struct {
	Verb, Type string
	Name       string // blank for none
	// Parameters has each keyword's value, or the items of its list. A keyword
	// that MQSC writes bare has YES or NO.
	Parameters map[string][]string
	Show       []string // the attributes that a DISPLAY asks for; other verbs ignore it
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z0-9_]+$`)
	// conditionForm is a WHERE, whose value is all the rest.
	conditionForm = regexp.MustCompile(`(?s)^\s*(\S+)\s+(\S+)\s+(.*?)\s*$`)
)

// Compose writes a command in which no name or value can be taken for syntax, and
// each keeps its case. Whether the command makes sense is left to Parse.
func Compose(parts Parts) (string, error) {
	keywords := slices.Sorted(maps.Keys(parts.Parameters))
	if err := checkWords(slices.Concat([]string{parts.Verb, parts.Type}, keywords, parts.Show)...); err != nil {
		return "", err
	}
	v, knownVerb := verbNamed(fold(parts.Verb))
	t, knownType := typeNamed(fold(parts.Type))
	var rules []rule
	if knownVerb && knownType && v.appliesTo(t) {
		for _, keyword := range keywords {
			if values := parts.Parameters[keyword]; len(values) == 1 && slices.Contains([]string{viewKeyword(t), "TYPE"}, fold(keyword)) {
				t = v.viewNamed(t, fold(values[0]))
			}
		}
		rules = v.accepted(t)
	}

	words := []string{fold(parts.Verb), fold(parts.Type)}
	switch {
	case parts.Name == "":
	case t == attr.AuthRecord || t == attr.EntityAuthority:
		words = append(words, objects[t].identity[0]+"("+Quote(parts.Name)+")")
	default:
		words[1] += "(" + Quote(parts.Name) + ")"
	}
	given := map[string]bool{} // by each rule's own keyword
	for _, keyword := range keywords {
		r := ruleOrText(rules, fold(keyword))
		word, err := v.compose(r, fold(keyword), parts.Parameters[keyword])
		if err != nil {
			return "", err
		}
		if word != "" {
			words, given[r.Keyword] = append(words, word), true
		}
	}
	for _, keyword := range parts.Show {
		if r := ruleOrText(rules, fold(keyword)); knownVerb && v.kind.Read() && !given[r.Keyword] {
			words, given[r.Keyword] = append(words, fold(keyword)), true
		}
	}
	return strings.Join(words, " "), nil
}

func checkWords(words ...string) error {
	for _, word := range words {
		if !plainWord.MatchString(word) {
			return fmt.Errorf("%.64q is not an MQSC keyword: give one word of letters and digits", word)
		}
	}
	return nil
}

// ruleOrText lets an unknown keyword through, since Parse has the best advice about it.
func ruleOrText(rules []rule, keyword string) rule {
	if r, known := ruleNamed(rules, keyword); known {
		return r
	}
	return rule{Def: &attr.Def{Keyword: keyword, Kind: attr.Text}}
}

// compose writes one parameter, or nothing for a flag that is off and has no opposite.
func (v verb) compose(r rule, keyword string, values []string) (string, error) {
	switch {
	case keyword == "WHERE":
		return composeCondition(values)
	case r.Kind == attr.Flag && r.read == nil:
		return v.composeFlag(r, keyword, values)
	case r.Kind == attr.Addresses || len(values) == 0:
		values = []string{strings.Join(values, ",")}
	}
	items := make([]string, len(values))
	for i, value := range values {
		items[i] = Quote(value)
		if r.read == nil && (r.Numeric() || r.Kind == attr.Choice) && plainWord.MatchString(value) {
			items[i] = fold(value) // for whoever reads the audit log
		}
	}
	return keyword + "(" + strings.Join(items, ",") + ")", nil
}

func (v verb) composeFlag(r rule, keyword string, values []string) (string, error) {
	switch answer := fold(strings.Join(values, ",")); {
	case answer == attr.Yes.Text:
		return keyword, nil
	case answer != attr.No.Text:
		return "", fmt.Errorf("%s takes yes or no", keyword)
	case len(r.Words) == 2 && !v.kind.Read():
		return r.Words[slices.Index(r.Words, keyword)^1], nil
	}
	return "", nil
}

// composeCondition takes a keyword, an operator and a value: apart, or in one text.
func composeCondition(values []string) (string, error) {
	if len(values) == 1 {
		if match := conditionForm.FindStringSubmatch(values[0]); match != nil {
			values = match[1:]
			l := lexer{source: values[2]}
			if value, refusal := l.token(); refusal == nil && value.kind == quotedToken && l.peek() == "" {
				values[2] = value.text
			}
		}
	}
	if len(values) != 3 {
		return "", fmt.Errorf("WHERE takes a keyword, an operator and a value, as in %q", "CURDEPTH GT 0")
	}
	return fmt.Sprintf("WHERE(%s %s %s)", fold(values[0]), fold(values[1]), Quote(values[2])), checkWords(values[:2]...)
}
