package rest

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"raftmq/internal/door/web"
	"raftmq/internal/forms"
	"raftmq/mq"
)

// queryReader takes a query's parameters one by one, and keeps the first fault for done.
// A blank parameter is as if absent, since that is what a form sends.
type queryReader struct {
	left url.Values
	err  error
}

func readQuery(r *web.Request) *queryReader {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &queryReader{left: values}
	q.check("the query", err)
	return q
}

func (q *queryReader) check(name string, err error) {
	if err != nil {
		q.refuse("%s: %v", name, err)
	}
}

func (q *queryReader) refuse(format string, args ...any) {
	if q.err == nil {
		q.err = web.Errorf(http.StatusBadRequest, format, args...)
	}
}

// done refuses a parameter that nobody took: a misspelt filter would widen the answer in silence.
func (q *queryReader) done() error {
	if len(q.left) > 0 {
		q.refuse("%.64q is not a parameter of this route", slices.Min(slices.Collect(maps.Keys(q.left))))
	}
	return q.err
}

func (q *queryReader) text(name string) string {
	if len(q.left[name]) > 1 {
		q.refuse("%s is given more than once", name)
	}
	defer q.left.Del(name)
	return q.left.Get(name)
}

func (q *queryReader) required(name string) string {
	text := q.text(name)
	if text == "" {
		q.refuse("the query needs %s", name)
	}
	return text
}

// parsed returns the zero value for a parameter that is absent.
func parsed[T any](q *queryReader, name string, parse func(string) (T, error)) (value T) {
	if text := q.text(name); text != "" {
		var err error
		value, err = parse(text)
		q.check(name, err)
	}
	return value
}

func (q *queryReader) id(name string) mq.ID { return parsed(q, name, forms.ParseID) }

func (q *queryReader) number(name string, usual, least, most int) int {
	text := q.text(name)
	if text == "" {
		return usual
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		q.refuse("%s must be a whole number from %d to %d", name, least, most)
	}
	return n
}

// readExactJSON refuses a field that v lacks: a misspelt one would change what is done.
func readExactJSON(r *web.Request, v any) error {
	var raw json.RawMessage
	if err := r.ReadJSON(&raw); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(v); err != nil {
		return web.Errorf(http.StatusBadRequest, "the request's JSON does not fit: %.200v", err)
	}
	return nil
}
