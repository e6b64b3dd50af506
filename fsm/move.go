package fsm

import (
	"cmp"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// moved is the answer to a Move.
type moved struct {
	count           int
	more            bool
	cursor, horizon uint64
}

// move sends a batch of messages to another queue, or none of them.
func (m *machine) move(c *connection, cmd *commands.Move) (moved, *refusal) {
	m.outcome.Object = cmd.From
	source, refused := m.resolveSource(c.qmgr, cmd.From)
	f, badSelector := newFilter(cmd.Match)
	if refused := cmp.Or(refused, badSelector); refused != nil {
		return moved{}, refused
	}
	if cmd.To != "" {
		if _, refused := m.resolve(c.qmgr, address{queue: cmd.To}); refused != nil {
			return moved{}, refused
		}
	}
	limit := maxMoved
	if cmd.Limit > 0 {
		limit = min(limit, cmd.Limit)
	}
	result := moved{horizon: cmp.Or(cmd.Horizon, m.serial)}
	var batch []placed
	result.cursor, result.more = m.scan(source, &f, cmd.After, new(scanBudget), func(r *record) bool {
		if r.at.serial() <= result.horizon {
			batch = append(batch, placed{source, *r})
		}
		return len(batch) < limit
	})
	for i := range batch {
		if len(m.plan) >= maxPlanned {
			batch, result.cursor, result.more = batch[:i], uint64(batch[i-1].at), true
			break
		}
		if refused := m.planMove(c, &batch[i], address{queue: cmd.To}); refused != nil {
			m.abandon(0)
			return moved{}, refused
		}
	}
	for i := range batch {
		r := m.remove(source, batch[i].at)
		m.emit(EventTaken, source, &r, c)
	}
	m.carryOut(c, nil)
	result.count = len(batch)
	return result, nil
}

// resolveSource makes the checks of an open for input, and of a get.
func (m *machine) resolveSource(qm *qmgr, name string) (*queue, *refusal) {
	rt, refused := m.resolveInput(qm, address{queue: name})
	if refused != nil {
		return nil, refused
	}
	_, refused = rt.queue.admitReader(mq.InputShared)
	return rt.queue, cmp.Or(refused, rt.checkGet())
}

// boundFor is where a message's transmission or dead-letter header says it should be.
func (r *record) boundFor() address {
	if r.flags&inTransit != 0 {
		header := r.shared.Value().transmission
		return address{header.Queue, header.QueueManager}
	}
	if header := r.extras().deadLetter; header != nil {
		return address{header.Queue, header.QueueManager}
	}
	return address{}
}

func (m *machine) planMove(c *connection, p *placed, to address) *refusal {
	if to = cmp.Or(to, p.boundFor()); to.queue == "" {
		return &refusal{Reason: mq.DeadLetterHeaderError, Object: p.queue.name, Other: p.msgID().String()}
	}
	rt, refused := m.resolve(c.qmgr, to)
	switch refused = cmp.Or(m.needOnQueue(m.who(&c.pass), c.qmgr, attr.MayPut, to), refused); {
	case refused != nil:
		return refused
	case rt.queue == p.queue:
		return &refusal{Reason: mq.InvalidDestination, Cause: commands.CauseSameQueue, Object: p.queue.name}
	}
	return m.planRoute(&rt, m.rehome(p, nil))
}
