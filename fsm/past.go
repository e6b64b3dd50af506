package fsm

import (
	"io"
	"iter"

	"raftmq/commands"
)

// These look at a state from outside, for audit and retention. None changes it.

// Query answers a Display with no connection. A blank qmgr is the default one.
func (m *Machine) Query(qmgr string, cmd *commands.Display) commands.Reply {
	qm, refused := m.findQMgr(qmgr)
	if refused != nil {
		return commands.Reply{Command: cmd.Kind(), Type: cmd.Type, Refusal: refused}
	}
	return m.display(administrator, qm, cmd)
}

// Peek answers a Browse of the named queue with no connection or handle, and
// even if the queue has GET(DISABLED).
func (m *Machine) Peek(qmgr, queue string, page *commands.Browse) commands.Reply {
	qm, refused := m.findQMgr(qmgr)
	if refused != nil {
		return commands.Reply{Refusal: refused}
	}
	rt, refused := m.resolveInput(qm, address{queue: queue})
	if refused != nil {
		return commands.Reply{Refusal: refused}
	}
	return m.browsePage(rt.queue, page, new(scanBudget))
}

// KeepMessages makes each later Event able to give its messages, which costs an
// allocation for each.
func (m *Machine) KeepMessages() { m.keepMessages = true }

// kept is the messages that an event is about.
type kept struct {
	machine *Machine
	pages   [][]record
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
				if !yield(e.kept.machine.unpack(&page[i])) {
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
