package fsm

import (
	"io"
	"iter"

	"raftmq/commands"
	"raftmq/mq"
)

// These look at a state from outside, for audit and retention. None changes it.

func (m *machine) Query(qmgr string, cmd *commands.Display) commands.Reply {
	qm, refused := m.findQMgr(qmgr)
	if refused != nil {
		return commands.Reply{Command: cmd.Kind(), Type: cmd.Type, Refusal: refused}
	}
	return m.display(administrator, qm, cmd)
}

func (m *machine) Peek(qmgr, queue string, page *commands.Browse) commands.Reply {
	qm, refused := m.findQMgr(qmgr)
	if refused != nil {
		return commands.Reply{Refusal: refused}
	}
	w, refused := m.walkToInput(qm, address{queue: queue})
	if len(w.onward) > 0 {
		// The caller's authority is judged by the names that it gave.
		next := w.onward[0]
		refused = &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseSibling, Object: next.name, Other: next.qmgr.name}
	}
	if refused != nil {
		return commands.Reply{Refusal: refused}
	}
	return m.browsePage(w.queue, page, new(scanBudget))
}

func (m *machine) KeepMessages() { m.keepMessages = true }

// kept is the messages that an event is about.
type kept struct {
	unpack func(*record) commands.Stored // the machine's
	pages  [][]record
}

// Messages yields the message that the event is about or, for EventCleared, all
// of them. It needs KeepMessages, and is good until the next Apply.
func (e *Event) Messages() iter.Seq[commands.Stored] {
	return func(yield func(commands.Stored) bool) {
		if e.kept == nil {
			return
		}
		for _, page := range e.kept.pages {
			for i := range page {
				if !yield(e.kept.unpack(&page[i])) {
					return
				}
			}
		}
	}
}

// Extents reads what Frozen.Encode wrote, and visits every stretch of the log
// that the state refers to, some more than once. It does not hold the queues'
// messages in memory.
func Extents(state io.Reader, visit func(commands.Extent)) error {
	s := newRestorer()
	s.visit = visit
	m, err := s.restore(state)
	if err != nil {
		return err
	}
	for _, id := range sortedKeys(m.connections) {
		for _, chunk := range m.connections[id].chunks {
			visit(chunk)
		}
	}
	return nil
}
