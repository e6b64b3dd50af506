package rest

import (
	"raftmq/client"
	"raftmq/internal/door/web"
	"raftmq/mq"
)

// idFilters reads the ids that a get or a browse is to match.
func idFilters(q *web.Query, version int) []client.GetOption {
	return []client.GetOption{
		client.MatchMsgID(idFilter(q, "messageId", parseHexID)),
		client.MatchCorrelID(idFilter(q, "correlationId", func(text string) (mq.ID, error) {
			id, _, err := parseCorrelation(text, version)
			return id, err
		})),
	}
}

// idFilter refuses an id that is blank or zero, with which a get would take somebody
// else's message.
func idFilter(q *web.Query, name string, parse func(string) (mq.ID, error)) mq.ID {
	given := q.Has(name)
	id := web.Parsed(q, name, parse)
	if given && id.IsZero() {
		q.Refuse("%s: an id that is blank, or all zeros, would match any message", name)
	}
	return id
}
