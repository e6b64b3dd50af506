package fsm

import (
	"math"

	"raftmq/mq"
)

// alarm is something to do at a time on the state clock. It is derived: whatever
// sets one does so again when it is restored.
type alarm struct {
	due  int64
	id   uint64 // the serial of what it is for
	ring func() // must clear the alarm
}

func (a alarm) before(other alarm) bool {
	return a.due < other.due || a.due == other.due && a.id < other.id
}

// setAlarm does nothing for a time of zero, which is never.
func (m *machine) setAlarm(due int64, id uint64, ring func()) {
	if due != 0 {
		m.alarms.Set(alarm{due, id, ring})
	}
}

func (m *machine) clearAlarm(due int64, id uint64) { m.alarms.Delete(alarm{due: due, id: id}) }

// passTime does one slice of each kind of work that has fallen due.
func (m *machine) passTime() {
	for range max(messageSlice, len(m.effects.Outcomes)) {
		if q, ok := m.expiring.Min(); !ok || !m.expireOne(q) {
			break
		}
	}
	for range expirySlice {
		a, ok := m.alarms.Min()
		if !ok || a.due > m.clock {
			break
		}
		a.ring()
	}
	for range expirySlice {
		if !m.keys.expireOne(m.clock) {
			break
		}
	}
	m.sweepSlice()
	for range min(m.searching.Len(), expirySlice) {
		if m.budget <= 0 || m.searching.Len() == 0 {
			break
		}
		m.search(m.searching.Front().Value.(*waiter))
	}
	// The entry's own gets must not pay for the searches that went before.
	m.budget = searchBudget
	for range expirySlice {
		w, ok := m.deadlines.Min()
		if !ok || w.deadline > m.clock {
			break
		}
		m.endWait(w, &refusal{Reason: mq.NoMessageAvailable})
	}
}

func (m *machine) Due() (clock int64, ok bool) {
	if m.searching.Len() > 0 || m.sweeping.Len() > 0 {
		return m.clock, true
	}
	clock = math.MaxInt64
	if q, ok := m.expiring.Min(); ok {
		clock = q.expiresAt
	}
	if w, ok := m.deadlines.Min(); ok {
		clock = min(clock, w.deadline)
	}
	if a, ok := m.alarms.Min(); ok {
		clock = min(clock, a.due)
	}
	return clock, clock != math.MaxInt64
}
