package fsm

import (
	"math"
	"slices"

	"raftmq/commands"
	"raftmq/mq"
)

// hold is a message that a connection was given, and that is neither on its
// queue nor gone. It returns if the connection ends first.
type hold struct {
	placed
	waiter uint64 // the get or consumer that took it
}

// deliver hands a message to a waiter that is in no line.
func (m *machine) deliver(w *waiter, p placed) {
	c, kind := w.conn(), commands.Answer
	if w.consumer {
		kind = commands.Delivery
	}
	number := m.send(c, outgoing{kind: kind, seq: w.seq, message: p.record})
	m.emit(EventDelivered, p.queue, &p.record, c).UOW = w.uow.number()
	w.bytes -= int64(p.size()) // the body alone, which is what the client gives back as credit
	w.messages--
	c.credit--
	p.queue.lastGet = m.wall
	switch {
	case w.handle.channel != nil:
		w.handle.channel.setOut(p)
	case w.uow != nil:
		p.queue.held++
		w.uow.gets = append(w.uow.gets, hold{p, w.seq})
	default:
		p.queue.held++
		c.held[number] = hold{p, w.seq}
		if p.backouts > 0 && p.queue.backoutThreshold > 0 {
			w.suspect = number
		}
	}
	if !w.consumer {
		m.dropWaiter(w)
	}
}

func (c *connection) release(number uint64) (hold, bool) {
	h, ok := c.held[number]
	delete(c.held, number)
	return h, ok
}

// consumed ends a hold by removing the message for good.
func (m *machine) consumed(c *connection, p placed) *Event {
	p.queue.held--
	return m.emit(EventGot, p.queue, &p.record, c)
}

// giveBack ends a hold, and adds the message to those that the caller will let
// arrive, unless it has become poison and was moved.
func (m *machine) giveBack(c *connection, p placed, as commands.Settlement, returned []placed) []placed {
	p.queue.held--
	kind, failed := EventReleased, as == commands.Fail || as == commands.Reject
	if failed {
		kind = EventBackedOut
		if p.backouts < math.MaxUint16 {
			p.backouts++
		}
	}
	m.emit(kind, p.queue, &p.record, c).Count = int(p.backouts)
	if failed && m.setAsidePoison(c, &p, as == commands.Reject) {
		return returned
	}
	return append(returned, p)
}

func (m *machine) settle(c *connection, cmd *commands.Settle) *refusal {
	numbers := slices.Clone(cmd.Deliveries)
	slices.Sort(numbers)
	for i, number := range numbers {
		if _, ok := c.held[number]; !ok || i > 0 && numbers[i-1] == number {
			return &refusal{Reason: mq.HandleError, Cause: commands.CauseNoDelivery, Actual: int64(number)}
		}
	}
	var u *uow
	if cmd.As == commands.Accept && len(numbers) > 0 {
		if refused := c.checkUOW(cmd.UOW, len(numbers)); refused != nil {
			return refused
		}
		u = m.join(c, cmd.UOW)
	}
	var returned []placed
	freed := map[uint64]*waiter{} // they are in no line, and must look at their queues again
	for _, number := range numbers {
		h, _ := c.release(number)
		w, before := c.waiters[h.waiter], len(returned)
		if w != nil && w.suspect == number {
			w.suspect, freed[w.seq] = 0, w
		}
		m.outcome.Object = h.queue.name
		switch {
		case u != nil:
			u.gets = append(u.gets, hold{placed: h.placed})
		case cmd.As == commands.Accept:
			m.consumed(c, h.placed)
		default:
			returned = m.giveBack(c, h.placed, cmd.As, returned)
		}
		if w != nil && len(returned) > before && (cmd.NotHere || cmd.As == commands.Reject) {
			m.leaveLine(w)
			w.bar(h.at)
			freed[w.seq] = w
		}
	}
	m.arriveAll(returned)
	for _, seq := range sortedKeys(freed) {
		m.search(freed[seq])
	}
	return nil
}
