package mqsc

import (
	"math"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

var operators = map[string]commands.Operator{
	"LT": commands.Less, "GT": commands.Greater, "EQ": commands.Equal, "NE": commands.NotEqual,
	"LE": commands.LessOrEqual, "GE": commands.GreaterOrEqual, "LK": commands.Like, "NL": commands.NotLike,
}

const operatorAdvice = "use LT, GT, EQ, NE, LE, GE, LK or NL"

// listOperators are IBM's for the attributes that are lists.
var listOperators = []string{"CT", "EX", "CTG", "EXG"}

// filter reads WHERE(keyword operator value).
func (p *parser) filter(given parameter) (commands.Filter, *commands.Refusal) {
	if len(given.values) != 3 {
		return commands.Filter{}, syntaxError(given.span,
			"%s must hold a keyword, an operator and one value, as in WHERE(CURDEPTH GT 0) or WHERE(DESCR LK 'two words*')", p.written(given.span))
	}
	keyword, operator := given.values[0], given.values[1]
	def, refusal := p.filtered(keyword)
	if refusal != nil {
		return commands.Filter{}, refusal
	}
	op, known := operators[operator.text]
	switch {
	case slices.Contains(listOperators, operator.text) && def.Kind == attr.List:
		return commands.Filter{}, syntaxError(operator.span, "raftmq compares %s as one text, with commas between its items: %s", def.Keyword, operatorAdvice)
	case slices.Contains(listOperators, operator.text):
		return commands.Filter{}, syntaxError(operator.span, "%s looks in a list, and %s is not one: %s", operator.text, def.Keyword, operatorAdvice)
	case !known:
		return commands.Filter{}, syntaxError(operator.span, "%s is not an operator: %s", p.written(operator.span), operatorAdvice)
	}
	generic := op == commands.Like || op == commands.NotLike
	ordered := !generic && op != commands.Equal && op != commands.NotEqual
	filter := commands.Filter{Attr: def.ID, Op: op}
	given.values = given.values[2:]
	switch {
	case (def.Kind == attr.Choice || def.Kind == attr.Flag) && (generic || ordered):
		return filter, syntaxError(operator.span, "%s is one of a set of words, so it takes only EQ or NE", def.Keyword)
	case def.Numeric() && generic:
		return filter, syntaxError(operator.span, "%s compares text, and %s is a number: use LT, GT, EQ, NE, LE or GE", operator.text, def.Keyword)
	case generic:
		filter.Value, refusal = p.genericValue(def, given.values[0])
	case def.Kind == attr.Name && strings.HasSuffix(given.values[0].text, "*"):
		return filter, syntaxError(operator.span, "%s is a generic value, which needs LK or NL", p.written(given.values[0].span))
	default:
		filter.Value, refusal = p.filterValue(def, keyword.text, given)
	}
	if refusal == nil && ordered && def.Numeric() && filter.Value.Text != "" {
		refusal = syntaxError(operator.span, "%s is not a number, so it takes only EQ or NE", filter.Value.Text)
	}
	return filter, refusal
}

// filtered finds the attribute that a filter names.
func (p *parser) filtered(keyword token) (*attr.Def, *commands.Refusal) {
	var keywords []string
	for _, def := range displayable(p.typ) {
		words := rule{Def: def}.words()
		if slices.Contains(words, keyword.text) {
			return def, nil
		}
		keywords = append(keywords, words...)
	}
	problem := p.written(keyword.span) + " is not an attribute that " + p.title() + " can filter on"
	for _, view := range viewsOf(p.typ) {
		if view.Find(keyword.text) != nil {
			return nil, syntaxError(keyword.span, "%s: it belongs to %s", problem, titleOf(p.verb, view))
		}
	}
	if o := objects[p.typ]; o.name != nil && keyword.text == o.identity[0] {
		return nil, syntaxError(keyword.span, "%s: give %s", problem, p.nameAdvice(o.name))
	}
	slices.Sort(keywords)
	return nil, syntaxError(keyword.span, "%s: %s", problem, advise(keyword.text, keywords))
}

func (p *parser) genericValue(def *attr.Def, given token) (attr.Value, *commands.Refusal) {
	text := given.text
	if def.Kind == attr.Hex {
		text = fold(text)
	}
	if !strings.HasSuffix(text, "*") {
		return attr.Value{}, refuse(mq.AttributeValueError, given.span, "%s is not a generic value: end it with *, inside any quotes, or use EQ or NE", p.written(given.span))
	}
	return attr.Word(text), nil
}

// filterValue reads what an attribute is compared with. The range that bounds a
// setting does not apply, and read-only attributes have none.
func (p *parser) filterValue(def *attr.Def, keyword string, given parameter) (attr.Value, *commands.Refusal) {
	compared := *def
	word := fold(given.values[0].text)
	switch {
	case def.Numeric():
		compared.Min, compared.Max = 0, math.MaxInt64
	case def.Textual():
		compared.Kind, compared.Max, compared.Form = attr.Text, commands.MaxMQSCBytes, nil
	case def.Kind == attr.Hex && word != "" && def.Allows(attr.Word(word)):
		// DISPLAY shows an id padded with zeros.
		return attr.Word(word + strings.Repeat("0", 2*int(def.Max)-len(word))), nil
	case def.ID == attr.QueueType && slices.Contains(def.Words, "Q"+word):
		return attr.Word("Q" + word), nil
	case def.Kind == attr.Flag:
		if spelled, ok := flagSpellings[[2]string{keyword, word}]; ok {
			return attr.Word(spelled), nil
		}
		// IBM's way is SHARE EQ NO.
		if answer := slices.Index([]string{attr.Yes.Text, attr.No.Text}, word); answer >= 0 {
			return attr.Word(def.Words[slices.Index(def.Words, keyword)^answer]), nil
		}
		compared.Kind, compared.Words = attr.Choice, slices.Concat(def.Words, []string{attr.Yes.Text, attr.No.Text})
	}
	return p.value(rule{Def: &compared}, given)
}
