package metrics

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"raftmq/internal/door/web"
	"raftmq/internal/pattern"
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

// readListing takes the last of a query's parameters.
func readListing[Object any](query *web.Query, by orders[Object]) (listing, error) {
	l := listing{
		search:     strings.ToLower(query.Text("search")),
		sort:       query.Choice("sort", append([]string{"name"}, slices.Sorted(maps.Keys(by))...)...),
		descending: query.Choice("order", "asc", "desc") == "desc",
		system:     query.Choice("system", "false", "true") == "true",
		offset:     query.Number("offset", 0, 0, math.MaxInt32),
		limit:      query.Number("limit", defaultLimit, 0, maxLimit),
	}
	if len(l.search) > maxSearchBytes {
		query.Refuse("search may have %d bytes at most", maxSearchBytes)
	}
	return l, query.Done()
}

func isSystem(name string) bool { return strings.HasPrefix(name, "SYSTEM.") }

// wants leaves out a SYSTEM object that is not in use, unless those were asked for.
func (l listing) wants(name string, inUse bool) bool {
	return (l.system || inUse || !isSystem(name)) && matches(l.search, name)
}

// matches takes a search with a * as a pattern for the whole name, and any other as a part of it.
func matches(search, name string) bool {
	if strings.Contains(search, "*") {
		return pattern.Name(search).Match(strings.ToLower(name))
	}
	return search == "" || strings.Contains(strings.ToLower(name), search)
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
