package rest

import (
	"errors"

	"raftmq/client"
	"raftmq/mq"
)

// idFilters reads the ids that a get or a browse is to match.
func (q *queryReader) idFilters(version int) []client.GetOption {
	return []client.GetOption{
		client.MatchMsgID(q.idFilter("messageId", parseHexID)),
		client.MatchCorrelID(q.idFilter("correlationId", func(text string) (mq.ID, error) {
			id, _, err := parseCorrelation(text, version)
			return id, err
		})),
	}
}

// idFilter refuses an id that is blank or zero, with which a get would take somebody
// else's message.
func (q *queryReader) idFilter(name string, parse func(string) (mq.ID, error)) mq.ID {
	given := q.left.Has(name)
	id := parsed(q, name, parse)
	if given && id.IsZero() {
		q.check(name, errors.New("an id that is blank, or all zeros, would match any message"))
	}
	return id
}
