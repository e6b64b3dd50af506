package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Query takes a request's parameters one by one, and keeps the first fault for Done.
// A blank parameter is as if absent, since that is what a form sends.
type Query struct {
	left url.Values
	err  error
}

// Query begins to read the request's parameters.
func (r *Request) Query() *Query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &Query{left: values}
	if err != nil {
		q.Refuse("the query: %v", err)
	}
	return q
}

// Refuse notes a fault.
func (q *Query) Refuse(format string, args ...any) {
	if q.err == nil {
		q.err = Errorf(http.StatusBadRequest, format, args...)
	}
}

// Done refuses a parameter that nobody took: a misspelt filter would widen the answer in silence.
func (q *Query) Done() error {
	if len(q.left) > 0 {
		q.Refuse("%.64q is not a parameter of this route", slices.Min(slices.Collect(maps.Keys(q.left))))
	}
	return q.err
}

// Has reports whether a parameter is there to be taken, even a blank one.
func (q *Query) Has(name string) bool { return q.left.Has(name) }

// Text takes a parameter as it stands.
func (q *Query) Text(name string) string {
	if len(q.left[name]) > 1 {
		q.Refuse("%s is given more than once", name)
	}
	defer q.left.Del(name)
	return q.left.Get(name)
}

// Required is Text for a parameter that must be given.
func (q *Query) Required(name string) string {
	text := q.Text(name)
	if text == "" {
		q.Refuse("the query needs %s", name)
	}
	return text
}

// Choice takes one of the words, the first by default.
func (q *Query) Choice(name string, words ...string) string {
	word := cmp.Or(q.Text(name), words[0])
	if !slices.Contains(words, word) {
		q.Refuse("%s is %.64q, and must be one of: %s", name, word, strings.Join(words, ", "))
	}
	return word
}

// Number takes a whole number within bounds.
func (q *Query) Number(name string, usual, least, most int) int {
	text := q.Text(name)
	if text == "" {
		return usual
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		q.Refuse("%s must be a whole number from %d to %d", name, least, most)
	}
	return n
}

// Parsed returns the zero value for a parameter that is absent.
func Parsed[T any](q *Query, name string, parse func(string) (T, error)) (value T) {
	if text := q.Text(name); text != "" {
		var err error
		if value, err = parse(text); err != nil {
			q.Refuse("%s: %v", name, err)
		}
	}
	return value
}
