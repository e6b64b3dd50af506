package fsm

import "raftmq/internal/attr"

// sweep is the dropping of a queue's non-persistent messages after a restart.
// It goes in slices, and meanwhile no get sees them. Those that a client held
// are dropped if they ever return.
type sweep struct {
	upTo uint64   // the last serial from before the restart
	from position // zero when the queue has been gone through
}

func (s sweep) takes(r *record) bool { return r.at.serial() <= s.upTo && r.flags&persistent == 0 }

// restarted begins a sweep on each queue with NPMCLASS(NORMAL).
func (m *machine) restarted() {
	for _, qm := range m.qmgrs { // each has the shared queues too
		qm.queues.Scan(func(_ string, q *queue) bool {
			if q.is(attr.NonPersistentClass, "NORMAL") {
				q.sweep = sweep{upTo: m.serial, from: 1}
				m.sweeping.Set(q)
			}
			return true
		})
	}
	m.sweepSlice()
}

func (m *machine) sweepSlice() {
	for range expirySlice {
		q, ok := m.sweeping.Min()
		if !ok {
			return
		}
		r := q.store.seek(q.sweep.from)
		if r == nil {
			m.endSweep(q)
			continue
		}
		if q.sweep.from = r.at + 1; q.sweep.takes(r) {
			dropped := m.remove(q, r.at)
			m.emit(EventDropped, q, &dropped, nil)
		}
	}
}

func (m *machine) endSweep(q *queue) {
	q.sweep.from = 0
	m.sweeping.Delete(q)
}

// dead reports whether a message is only waiting its turn to be dropped.
func (m *machine) dead(q *queue, r *record) bool { return r.expired(m.clock) || q.sweep.takes(r) }
