package fsm

import (
	"slices"

	"raftmq/commands"
	"raftmq/mq"
)

// uow is a unit of work: puts that no get can see yet, and gets that may still
// be undone.
type uow struct {
	id       uint64
	puts     []uncommittedPut
	gets     []hold
	retained []record // publications to retain at the commit
	putCalls int      // what counts towards MAXUMSGS, which copies do not
	began    int64    // wall time

	// Derived.
	waiting int // gets that will join it
}

type uncommittedPut struct {
	placed
	isCopy bool
}

// number returns the unit of work's id, or zero outside one.
func (u *uow) number() uint64 {
	if u == nil {
		return 0
	}
	return u.id
}

// checkUOW refuses that many more messages in a unit of work.
func (c *connection) checkUOW(id uint64, messages int) *refusal {
	if id == 0 {
		return nil
	}
	if u := c.uows[id]; u != nil && len(u.puts) >= maxUncommittedArrivals {
		return &refusal{Reason: mq.SyncpointLimitReached, Cause: commands.CauseFanOut, Limit: maxUncommittedArrivals}
	} else if u != nil {
		messages += u.putCalls + len(u.gets) + u.waiting
	} else if len(c.uows) >= maxUOWs {
		return &refusal{Reason: mq.SyncpointLimitReached, Cause: commands.CauseTooManyUOWs, Limit: maxUOWs}
	}
	if messages > c.qmgr.maxUncommitted {
		return &refusal{Reason: mq.SyncpointLimitReached, Limit: int64(c.qmgr.maxUncommitted)}
	}
	return nil
}

// join returns the unit of work with that id, which it begins if need be. Zero
// gives nil.
func (m *machine) join(c *connection, id uint64) *uow {
	if id != 0 && c.uows[id] == nil {
		c.uows[id] = &uow{id: id, began: m.wall}
	}
	return c.uows[id]
}

func (c *connection) forgetIfEmpty(u *uow) {
	if u.putCalls+len(u.gets)+u.waiting == 0 {
		delete(c.uows, u.id)
	}
}

func (u *uow) addPut(p uncommittedPut) {
	u.puts = append(u.puts, p)
	p.count(1)
}

// countPut counts a put, whose message is not zero if it is to be retained.
func (u *uow) countPut(kept record) {
	if u.putCalls++; kept.at != 0 {
		u.retained = append(u.retained, kept)
	}
}

func (p *uncommittedPut) count(change int) {
	if p.queue.uncommittedPuts += change; p.isCopy {
		p.queue.uncommittedCopies += change
	}
}

// withdrawGet takes out the message that a cancelled get was given.
func (u *uow) withdrawGet(seq uint64) (placed, bool) {
	i := slices.IndexFunc(u.gets, func(h hold) bool { return h.waiter == seq })
	if seq == 0 || i < 0 {
		return placed{}, false
	}
	p := u.gets[i].placed
	u.gets = slices.Delete(u.gets, i, i+1)
	return p, true
}

// finish stops anything more from joining the unit of work. It returns nil if
// there is nothing in it.
func (m *machine) finish(c *connection, id uint64) *uow {
	if u := c.uows[id]; u != nil && u.waiting > 0 {
		m.endWaits(c, func(w *waiter) bool { return w.uow == u },
			refusal{Reason: mq.CallInterrupted, Cause: commands.CauseUOWEnded})
	}
	u := c.uows[id]
	delete(c.uows, id)
	return u
}

// commit backs out instead if its key shows that the work was done before, or
// cannot be remembered.
func (m *machine) commit(c *connection, cmd *commands.Commit) *refusal {
	owner := c.qmgr
	if u := c.uows[cmd.UOW]; cmd.Key != "" && u != nil && slices.ContainsFunc(u.puts, func(p uncommittedPut) bool { return p.queue.isShared() }) {
		owner = m.group // the retry may come through another queue manager
	}
	earlier, key, refused := m.checkKey(c, owner, "commit", cmd.Key)
	if earlier != nil || refused != nil {
		m.backout(c, cmd.UOW)
		return refused
	}
	m.useKey(key, mq.ID{})
	if u := m.finish(c, cmd.UOW); u != nil {
		c.qmgr.totals.Commits++
		m.complete(c, u)
	}
	return nil
}

func (m *machine) complete(c *connection, u *uow) {
	id := u.id
	for _, r := range u.retained {
		m.retain(c.qmgr, c, r)
	}
	for _, h := range u.gets {
		m.consumed(c, h.placed).UOW = id
	}
	inOrder := true
	for i := range u.puts {
		p := &u.puts[i]
		p.count(-1)
		m.emit(EventCommitted, p.queue, &p.record, c).UOW = id
		inOrder = inOrder && (i == 0 || u.puts[i-1].at <= p.at)
	}
	// Unless priorities are mixed, they were put in their queues' order.
	if !inOrder {
		slices.SortFunc(u.puts, func(a, b uncommittedPut) int { return comparePlaced(a.placed, b.placed) })
	}
	for i := range u.puts {
		m.arrive(&u.puts[i].placed)
	}
}

func (m *machine) backout(c *connection, id uint64) {
	if u := m.finish(c, id); u != nil {
		m.arriveAll(m.undo(c, u, nil))
	}
}

// undo drops the unit of work's puts, and adds what it got to returned.
func (m *machine) undo(c *connection, u *uow, returned []placed) []placed {
	c.qmgr.totals.Backouts++
	for i := range u.puts {
		p := &u.puts[i]
		p.count(-1)
		m.emit(EventDiscarded, p.queue, &p.record, c).UOW = u.id
	}
	for _, h := range u.gets {
		returned = m.giveBack(c, h.placed, commands.Fail, returned)
	}
	return returned
}
