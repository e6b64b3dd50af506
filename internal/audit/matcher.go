package audit

import (
	"bytes"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/selector"
	"raftmq/mq"
)

// maxRemembered bounds what a search for text remembers, at about 50 bytes each.
// Past that it forgets, and reads some bodies again.
const maxRemembered = 1 << 20

// matcher applies a MessageFilter. It judges a message by what it carries, so
// it also knows one that was put before the replay began.
type matcher struct {
	selector *selector.Selector
	text     []byte

	// msgIDs and correlated grow by the ids of copies. They are nil if not asked for.
	msgIDs, correlated map[mq.ID]bool
	correlID           mq.ID

	// Bodies are searched as they pass. found has those from entry searchedFrom on
	// that hold the text, and read has the verdicts on other bodies.
	searchedFrom uint64
	found, read  map[commands.Extent]bool
}

func newMatcher(f *MessageFilter) (m *matcher, err error) {
	m = &matcher{text: f.Text, correlID: f.CorrelID, found: map[commands.Extent]bool{}, read: map[commands.Extent]bool{}}
	if len(f.MsgIDs) > 0 {
		m.msgIDs = map[mq.ID]bool{}
		for _, id := range f.MsgIDs {
			m.msgIDs[id] = true
		}
	}
	if !f.CorrelID.IsZero() {
		m.correlated = map[mq.ID]bool{}
	}
	m.selector, err = parseSelector(f.Selector)
	return m, err
}

// observe must see every entry before its events are judged.
func (m *matcher) observe(entry *commands.Entry, events []fsm.Event) {
	if len(m.text) > 0 {
		if m.searchedFrom == 0 || len(m.found) > maxRemembered {
			m.searchedFrom = entry.Index
			clear(m.found)
		}
		for i := range entry.Commands {
			if e := &entry.Commands[i]; bytes.Contains(e.Body, m.text) {
				m.found[e.Extent] = true
			}
		}
	}
	if m.msgIDs == nil && m.correlated == nil {
		return
	}
	for i := range events {
		e := &events[i]
		if m.msgIDs[e.Origin] {
			m.msgIDs[e.MsgID] = true
		}
		// A subscription may give its copies another CorrelId.
		if m.correlated != nil && (e.Kind == fsm.EventPublished && e.CorrelID == m.correlID || m.correlated[e.Origin]) {
			m.correlated[e.MsgID] = true
		}
	}
}

func (m *matcher) acceptsIDs(msgID, correlID mq.ID) bool {
	return (m.msgIDs == nil || m.msgIDs[msgID]) && (m.correlated == nil || correlID == m.correlID || m.correlated[msgID])
}

func (m *matcher) accepts(h *history, stored *commands.Stored) (bool, error) {
	switch message := &stored.Message; {
	case !m.acceptsIDs(message.MsgID, message.CorrelID), m.selector != nil && !m.selector.Matches(message):
		return false, nil
	case len(m.text) == 0:
		return true, nil
	case len(stored.Extents) == 0:
		return bytes.Contains(message.Body, m.text), nil
	}
	last := stored.Extents[len(stored.Extents)-1]
	if len(stored.Extents) == 1 && m.searchedFrom != 0 && last.Index >= m.searchedFrom {
		return m.found[last], nil
	}
	// A body in chunks is searched whole, since the text may lie across two.
	holds, known := m.read[last]
	if !known {
		body, err := h.body(stored)
		if err != nil {
			return false, err
		}
		if len(m.read) > maxRemembered {
			clear(m.read)
		}
		holds = bytes.Contains(body, m.text)
		m.read[last] = holds
	}
	return holds, nil
}
