package fsm

import (
	"container/heap"
	"time"
)

// expiry orders the messages of a queue by when they expire. The zero expiry
// is never, and comes last.
type expiry struct {
	clock int64
	at    position
}

func (r *record) expiry() expiry {
	if r.expires == 0 {
		return expiry{}
	}
	return expiry{r.expires, r.at}
}

func (e expiry) before(other expiry) bool {
	return e.clock != 0 && (other.clock == 0 || e.clock < other.clock || e.clock == other.clock && e.at < other.at)
}

// pageHeap orders a store's pages by their soonest expiry, which finds the next
// message to expire with no index entry for each.
type pageHeap []*page

func (h pageHeap) Len() int           { return len(h) }
func (h pageHeap) Less(i, j int) bool { return h[i].soonest.before(h[j].soonest) }

func (h pageHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *pageHeap) Push(pg any) {
	pg.(*page).heapIndex = len(*h)
	*h = append(*h, pg.(*page))
}

func (h *pageHeap) Pop() any {
	last := len(*h) - 1
	pg := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return pg
}

func (h pageHeap) soonest() expiry {
	if len(h) == 0 {
		return expiry{}
	}
	return h[0].soonest
}

func (h *pageHeap) place(pg *page, soonest expiry) {
	was, is := pg.soonest != expiry{}, soonest != expiry{}
	switch {
	case was && is:
		pg.soonest = soonest
		heap.Fix(h, pg.heapIndex)
	case was:
		heap.Remove(h, pg.heapIndex)
		pg.soonest = soonest
	case is:
		pg.soonest = soonest
		heap.Push(h, pg)
	}
}

func (h *pageHeap) rescan(pg *page) {
	var soonest expiry
	for i := range pg.records {
		if e := pg.records[i].expiry(); e.before(soonest) {
			soonest = e
		}
	}
	h.place(pg, soonest)
}

func expiresBefore(a, b *queue) bool {
	return a.expiresAt < b.expiresAt || a.expiresAt == b.expiresAt && a.id < b.id
}

func (m *machine) watchExpiry(q *queue) {
	soonest := q.store.expiring.soonest().clock
	if soonest == q.expiresAt {
		return
	}
	if q.expiresAt != 0 {
		m.expiring.Delete(q)
	}
	if q.expiresAt = soonest; soonest != 0 {
		m.expiring.Set(q)
	}
}

// expireOne drops the queue's next message to expire, if its time has come.
func (m *machine) expireOne(q *queue) bool {
	if q.expiresAt == 0 || q.expiresAt > m.clock {
		return false
	}
	r := m.remove(q, q.store.expiring.soonest().at)
	m.emit(EventExpired, q, &r, nil)
	return true
}

// lowerExpiry returns the shorter lifetime, where zero is unlimited.
func lowerExpiry(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// expiresAfter turns a lifetime into a time on the state clock.
func (m *machine) expiresAfter(lifetime time.Duration) int64 {
	if lifetime == 0 {
		return 0
	}
	return m.clock + int64(lifetime)
}
