package fsm

import (
	"cmp"
	"math"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

// get starts a waiter with credit for one message.
func (m *machine) get(c *connection, seq uint64, cmd *commands.Get) *refusal {
	w := &waiter{seq: seq, messages: 1, bytes: 1, deadline: m.deadlineAfter(cmd.Wait)}
	refused := m.prepareWaiter(c, w, cmd.Handle, cmd.Match)
	if refused == nil {
		refused = c.checkUOW(cmd.UOW, 1)
	}
	if refused != nil {
		return refused
	}
	w.uow = m.join(c, cmd.UOW)
	m.addWaiter(w)
	m.search(w)
	if c.waiters[seq] != nil {
		m.outcome.Status = Waiting
	}
	return nil
}

func (m *machine) consume(c *connection, seq uint64, cmd *commands.Consume) *refusal {
	w := &waiter{seq: seq, consumer: true, messages: cmd.Messages, bytes: cmd.Bytes, idle: cmd.Idle}
	if refused := m.prepareWaiter(c, w, cmd.Handle, cmd.Match); refused != nil {
		return refused
	}
	m.addWaiter(w)
	m.send(c, outgoing{kind: commands.Answer, seq: seq})
	m.search(w)
	return nil
}

// prepareWaiter gives a waiter its handle and cursor. Only the waiter changes.
func (m *machine) prepareWaiter(c *connection, w *waiter, handle uint64, match commands.Match) (refused *refusal) {
	switch w.handle, refused = m.useToRead(c, handle, anyInput, mq.NotOpenForInput); {
	case refused != nil:
		return refused
	case w.handle.channel != nil && !w.handle.channel.started:
		return &refusal{Reason: mq.ChannelNotAvailable, Object: w.handle.name()}
	case len(c.waiters) >= maxWaiters:
		return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseTooManyWaits, Limit: maxWaiters}
	case w.handle.cursor != nil && w.handle.cursor.match == match:
		w.cursor = w.handle.cursor.clone()
	default:
		w.filter, refused = newFilter(match)
	}
	return cmp.Or(refused, w.handle.checkCredit(w.messages, w.bytes))
}

func (h *handle) checkCredit(messages int, bytes int64) *refusal {
	room := commands.MaxHeld - h.conn.credit - len(h.conn.held)
	if h.channel != nil {
		room -= len(h.channel.inFlight)
	}
	if messages < 0 || bytes < 0 || messages > room {
		return &refusal{Reason: mq.OptionsError, Cause: commands.CauseCredit, Limit: commands.MaxHeld}
	}
	return nil
}

func (m *machine) credit(c *connection, cmd *commands.Credit) {
	w := c.waiters[cmd.Consumer]
	if w == nil || !w.consumer {
		m.outcome.Status = Ignored
		return
	}
	m.outcome.Object = w.handle.queue.name
	if refused := w.handle.checkCredit(cmd.Messages, cmd.Bytes); refused != nil {
		m.outcome.refuse(refused)
		m.endWait(w, refused)
		return
	}
	w.messages += cmd.Messages
	c.credit += cmd.Messages
	w.bytes += min(cmd.Bytes, math.MaxInt64-max(w.bytes, 0))
	w.draining = w.draining || cmd.Then == commands.Drain
	switch {
	case cmd.Then == commands.Revoke || w.draining && w.state == hungry:
		m.revokeCredit(w)
	case w.state == sated:
		m.search(w)
	}
}

// deadlineAfter returns when a wait that starts now runs out.
func (m *machine) deadlineAfter(wait time.Duration) int64 {
	if wait == commands.Forever {
		return never
	}
	return m.clock + int64(min(max(wait, 0), commands.MaxWait))
}

// cancel stops a get or consumer, and takes back what its application has not
// seen.
func (m *machine) cancel(c *connection, cmd *commands.Cancel) {
	switch w := c.waiters[cmd.Seq]; {
	case w == nil:
	case w.consumer:
		m.dropWaiter(w)
	default:
		m.endWait(w, &refusal{Reason: mq.CallInterrupted})
	}
	var returned []placed
	for _, number := range sortedKeys(c.held) {
		if h := c.held[number]; h.waiter == cmd.Seq && number > cmd.Seen {
			c.release(number)
			returned = m.giveBack(c, h.placed, commands.Release, returned)
		}
	}
	for _, id := range sortedKeys(c.uows) {
		if p, ok := c.uows[id].withdrawGet(cmd.Seq); ok {
			returned = m.giveBack(c, p, commands.Release, returned)
			c.forgetIfEmpty(c.uows[id])
		}
	}
	m.arriveAll(returned)
}
