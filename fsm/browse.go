package fsm

import (
	"raftmq/commands"
	"raftmq/mq"
)

// browse returns a page of the messages that a get could take. Like IBM's, its
// cursor misses a message that arrives in front of it.
func (m *machine) browse(c *connection, cmd *commands.Browse) commands.Reply {
	h, refused := m.useToRead(c, cmd.Handle, mq.Browse, mq.NotOpenForBrowse)
	if refused != nil {
		return commands.Reply{Refusal: refused}
	}
	m.browsing = max(m.browsing, leastBrowseBudget)
	return m.browsePage(h.queue, cmd, &m.browsing)
}

func (m *machine) browsePage(q *queue, cmd *commands.Browse, budget *int) commands.Reply {
	f, refused := newFilter(cmd.Match)
	if refused != nil {
		return commands.Reply{Refusal: refused}
	}
	limit, bytes := commands.MaxPage, 0
	if cmd.Limit > 0 {
		limit = min(limit, cmd.Limit)
	}
	var reply commands.Reply
	reply.Cursor, reply.More = m.scan(q, &f, cmd.After, budget, func(r *record) bool {
		reply.Messages = append(reply.Messages, m.unpack(r))
		bytes += r.size() + len(r.own)
		return len(reply.Messages) < limit && bytes < browsePageBytes
	})
	return reply
}
