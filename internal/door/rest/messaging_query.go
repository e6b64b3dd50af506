package rest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"raftmq/client"
	"raftmq/internal/door/web"
	"raftmq/mq"
)

// getQuery is what a request's query asks of a get or a browse.
type getQuery struct {
	match []client.GetOption
	wait  time.Duration
	limit int
}

// readGetQuery refuses any other parameter: with a misspelt filter, a get would take
// somebody else's message.
func readGetQuery(r *web.Request, known ...string) (getQuery, error) {
	query := getQuery{limit: defaultListed}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return query, web.Errorf(http.StatusBadRequest, "the query cannot be read: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case !slices.Contains(known, name):
			err = fmt.Errorf("this request takes only %q", known)
		case len(values[name]) > 1:
			err = errors.New("it is given more than once")
		default:
			err = query.set(name, values.Get(name), r.Route.Version)
		}
		if err != nil {
			return query, web.Errorf(http.StatusBadRequest, "the query parameter %.64q: %v", name, err)
		}
	}
	return query, nil
}

func (q *getQuery) set(name, value string, version int) error {
	switch name {
	case "messageId":
		id, err := parseHexID(value)
		return q.matchOn(client.MatchMsgID, id, err)
	case "correlationId":
		id, _, err := parseCorrelation(value, version)
		return q.matchOn(client.MatchCorrelID, id, err)
	case "wait":
		ms, err := parseWithin(value, 0, maxGetWait.Milliseconds())
		q.wait = time.Duration(ms) * time.Millisecond
		return err
	default:
		limit, err := parseWithin(value, 1, maxListed)
		q.limit = int(limit)
		return err
	}
}

func (q *getQuery) matchOn(option func(mq.ID) client.GetOption, id mq.ID, err error) error {
	if err == nil && id.IsZero() {
		return errors.New("an id of zeros would match any message")
	}
	q.match = append(q.match, option(id))
	return err
}

func parseWithin(text string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%.64q is not a whole number from %d to %d", text, least, most)
	}
	return n, nil
}
