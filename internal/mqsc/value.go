package mqsc

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/selector"
	"raftmq/internal/topic"
	"raftmq/mq"
)

// tenth is the unit of an attr.Tenths attribute.
const tenth = 100 * time.Millisecond

var units = map[string]time.Duration{
	"": tenth, "MS": time.Millisecond, "S": time.Second, "M": time.Minute, "H": time.Hour, "D": 24 * time.Hour,
}

// flagSpellings are forms that IBM rejects, but that articles about it use.
var flagSpellings = map[[2]string]string{
	{"SHARE", "ENABLED"}:  "SHARE",
	{"SHARE", "DISABLED"}: "NOSHARE",
}

// value reads what a parameter gives its rule.
func (p *parser) value(r rule, given parameter) (attr.Value, *commands.Refusal) {
	switch {
	case r.Kind == attr.Flag:
		return p.flag(r, given)
	case r.bare && !given.bracketed:
		return attr.Value{}, nil
	case r.Kind == attr.List && (len(given.values) > 0 || r.ID == attr.Names && given.bracketed):
		return p.list(r, given)
	case len(given.values) != 1:
		return attr.Value{}, p.notOneValue(r, given)
	}
	if r.Kind == attr.Name || r.Kind == attr.Addresses {
		var refusal *commands.Refusal
		if given.values[0], refusal = p.expand(given.values[0]); refusal != nil {
			return attr.Value{}, refusal
		}
	}
	text := given.values[0].text
	value, reason := attr.Word(text), mq.AttributeValueError
	switch word := fold(text); {
	case r.Kind == attr.Name || r.Textual() && strings.Trim(text, " ") == "":
		value = attr.Word(strings.TrimRight(text, " "))
	case r.Kind == attr.Hex:
		value = attr.Word(strings.TrimRight(word, " "))
	case r.Kind == attr.Selector:
		return value, p.checkSelector(given.values[0])
	case r.Kind == attr.TopicString:
		return value, p.checkTopic(given.values[0])
	case r.Kind == attr.Addresses:
		return value, p.checkAddresses(r, given)
	case r.Kind == attr.Text:
		if err := r.CheckForm(text); err != nil {
			return value, refuse(reason, given.values[0].span, "%s is not valid: %v", p.written(given.span), err)
		}
	case r.Numeric() && !slices.Contains(r.Words, word):
		return p.number(r, given, word)
	default:
		value, reason = attr.Word(word), mq.SyntaxError
	}
	if !r.Allows(value) {
		return value, p.badValue(reason, r, given)
	}
	return value, nil
}

func (p *parser) checkSelector(given token) *commands.Refusal {
	if _, err := selector.Parse(given.text); err != nil {
		return refuse(mq.SelectorSyntaxError, given.span, "the selector is not valid: %v", err)
	}
	return nil
}

func (p *parser) checkTopic(given token) *commands.Refusal {
	if err := topic.Check(given.text); err != nil {
		return refuse(mq.TopicStringError, given.span, "%s is not valid: %v", p.written(given.span), err)
	}
	return nil
}

func (p *parser) flag(r rule, given parameter) (attr.Value, *commands.Refusal) {
	if !given.bracketed {
		return attr.Word(given.keyword.text), nil
	}
	if len(given.values) == 1 && !p.verb.kind.Read() {
		if word, ok := flagSpellings[[2]string{given.keyword.text, given.values[0].text}]; ok {
			return attr.Word(word), nil
		}
	}
	return attr.Value{}, syntaxError(given.span, "%s takes no value in %s: write %s alone", given.keyword.text, p.title(), oneOf(r.words()))
}

// list reads the items of an attr.List.
func (p *parser) list(r rule, given parameter) (attr.Value, *commands.Refusal) {
	var items []string
	for _, value := range given.values {
		for item := range strings.SplitSeq(value.text, ",") {
			item = strings.Trim(item, " ")
			if err := r.CheckForm(item); err != nil {
				return attr.Value{}, refuse(mq.AttributeValueError, value.span, "%s is not valid in %s: %v", p.written(value.span), r.Keyword, err)
			}
			if item != "" {
				items = append(items, item)
			}
		}
	}
	value := attr.Word(strings.Join(items, ","))
	if !r.Allows(value) {
		return value, p.badValue(mq.AttributeValueError, r, given)
	}
	return value, nil
}

func (p *parser) notOneValue(r rule, given parameter) *commands.Refusal {
	written := p.written(given.span)
	switch {
	case len(given.values) > 1 && r.Textual():
		return syntaxError(given.span, "%s must hold one value: put the text in quotes, and write '' for an apostrophe", written)
	case len(given.values) > 1:
		return syntaxError(given.span, "%s must hold one value, with no blank or comma in it: give %s", written, expects(r))
	case r.Kind == attr.Name || r.Kind == attr.Hex || r.Textual():
		// Not taken as blank: an unset shell variable must not end a STREAMQ.
		return syntaxError(given.span, "%s needs a value in brackets: give %s, or write %s('') for none", written, expects(r), r.Keyword)
	default:
		return syntaxError(given.span, "%s needs a value in brackets: give %s", written, expects(r))
	}
}

func (p *parser) badValue(reason mq.Reason, r rule, given parameter) *commands.Refusal {
	return refuse(reason, given.values[0].span, "%s is not valid: %s takes %s", p.written(given.span), r.Keyword, expects(r))
}

func expects(r rule) string {
	if r.Kind == attr.Tenths {
		return r.Expects() + "; a bare number counts tenths of a second, and a whole number may have the unit ms, s, m, h or d"
	}
	return r.Expects()
}

// number reads a whole number, which a duration may follow with its unit.
func (p *parser) number(r rule, given parameter, word string) (attr.Value, *commands.Refusal) {
	digits := word
	if r.Kind == attr.Tenths {
		digits = strings.TrimRight(word, "MSHD")
	}
	suffix := word[len(digits):]
	unit, known := units[suffix]
	n, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case !known || errors.Is(err, strconv.ErrSyntax):
		return attr.Value{}, p.badValue(mq.SyntaxError, r, given)
	case err != nil || suffix != "" && (n < 0 || n > math.MaxInt64/int64(unit)):
		return attr.Value{}, p.badValue(mq.AttributeValueError, r, given)
	}
	if suffix != "" {
		duration := time.Duration(n) * unit
		if duration%tenth != 0 {
			return attr.Value{}, refuse(mq.AttributeValueError, given.values[0].span,
				"%s is not a whole number of tenths of a second: give a multiple of 100ms", p.written(given.span))
		}
		n = int64(duration / tenth)
	}
	if !r.Allows(attr.Int(n)) {
		return attr.Value{}, p.badValue(mq.AttributeValueError, r, given)
	}
	if r.Kind == attr.Tenths && suffix == "" && !p.verb.kind.Read() {
		p.notes = append(p.notes, tenthsNote(r, n))
	}
	return attr.Int(n), nil
}

// tenthsNote is for those who take a bare number to be seconds.
func tenthsNote(r rule, tenths int64) string {
	const perSecond = int64(time.Second / tenth)
	example := tenths
	if example*perSecond > r.Max {
		example = tenths / perSecond
	}
	return fmt.Sprintf("%s(%d) counts tenths of a second, so it means %s. For %s, write %s(%ds).",
		r.Keyword, tenths, seconds(float64(tenths)/float64(perSecond)), seconds(float64(example)), r.Keyword, example)
}

func seconds(n float64) string {
	if n == 1 {
		return "1 second"
	}
	return strconv.FormatFloat(n, 'f', -1, 64) + " seconds"
}
