package metrics

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"raftmq/internal/door/web"
)

const (
	defaultLimit   = 50
	maxLimit       = 500
	maxSearchBytes = 256
)

// page is part of a list. Total counts the matches on all pages.
type page[Row any] struct {
	Total  int   `json:"total"`
	Offset int   `json:"offset"`
	Items  []Row `json:"items"`
}

// listing is the parameters that every list takes.
type listing struct {
	search        string // in lower case
	sort          string
	descending    bool
	system        bool
	offset, limit int
}

// orders are the ways to sort a list besides by name, in which order it starts.
type orders[Object any] map[string]func(Object) float64

func readListing[Object any](query url.Values, by orders[Object]) (l listing, err error) {
	var order, system string
	var errs [5]error
	l.search = strings.ToLower(query.Get("search"))
	l.sort, errs[0] = choice(query, "sort", append([]string{"name"}, slices.Sorted(maps.Keys(by))...)...)
	order, errs[1] = choice(query, "order", "asc", "desc")
	system, errs[2] = choice(query, "system", "false", "true")
	l.offset, errs[3] = number(query, "offset", 0, 1<<31-1)
	l.limit, errs[4] = number(query, "limit", defaultLimit, maxLimit)
	l.descending, l.system = order == "desc", system == "true"
	if len(l.search) > maxSearchBytes {
		return l, web.Errorf(http.StatusBadRequest, "search may have %d bytes at most", maxSearchBytes)
	}
	return l, cmp.Or(errs[:]...)
}

// choice returns the first word if the parameter is not given.
func choice(query url.Values, name string, words ...string) (string, error) {
	word := cmp.Or(query.Get(name), words[0])
	if !slices.Contains(words, word) {
		return "", web.Errorf(http.StatusBadRequest, "%s is %.64q, and must be one of: %s", name, word, strings.Join(words, ", "))
	}
	return word, nil
}

func number(query url.Values, name string, usual, most int) (int, error) {
	if query.Get(name) == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil || n < 0 || n > most {
		return 0, web.Errorf(http.StatusBadRequest, "%s is %.64q, and must be a number from 0 to %d", name, query.Get(name), most)
	}
	return n, nil
}

func isSystem(name string) bool { return strings.HasPrefix(name, "SYSTEM.") }

// wants leaves out a SYSTEM object that is not in use, unless those were asked for.
func (l listing) wants(name string, inUse bool) bool {
	return (l.system || inUse || !isSystem(name)) && matches(l.search, name)
}

// matches takes a search with a * as a pattern for the whole name, and any other as a part of it.
func matches(search, name string) bool {
	if search == "" {
		return true
	}
	name = strings.ToLower(name)
	prefix, rest, wild := strings.Cut(search, "*")
	if !wild {
		return strings.Contains(name, search)
	}
	name, found := strings.CutPrefix(name, prefix)
	for found {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, found = strings.Cut(name, part)
	}
	return false
}

// pageOf makes rows of only the objects on the page. Equals stay in the order of their names.
func pageOf[Object, Row any](l listing, objects []Object, by orders[Object], row func(Object) Row) page[Row] {
	type ranked struct {
		key   float64
		place int
	}
	ranks, key := make([]ranked, len(objects)), by[l.sort]
	for i, o := range objects {
		if ranks[i] = (ranked{float64(i), i}); key != nil {
			ranks[i].key = key(o)
		}
		if l.descending {
			ranks[i].key = -ranks[i].key
		}
	}
	slices.SortFunc(ranks, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.place, b.place)) })
	ranks = ranks[min(l.offset, len(ranks)):]
	p := page[Row]{Total: len(objects), Offset: l.offset, Items: []Row{}}
	for _, r := range ranks[:min(l.limit, len(ranks))] {
		p.Items = append(p.Items, row(objects[r.place]))
	}
	return p
}
