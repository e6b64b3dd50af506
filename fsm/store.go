package fsm

import (
	"cmp"
	"slices"
	"sort"
)

// pageRecords is how many records a page holds at most.
const pageRecords = 128

// store is one queue's messages in order, as a row of sorted pages. Records lie
// in the pages by value and a queue that fills in order has full pages, where a
// general B-tree would leave half of each empty. How the records are cut into
// pages shows in no result.
type store struct {
	pages    []*page // none is empty
	count    int
	ids      idIndex
	expiring pageHeap
	// generation rises at each freeze. A page of an older generation may share
	// its records with a frozen view, and is copied before it changes.
	generation uint64
}

type page struct {
	records    []record
	generation uint64
	soonest    expiry // zero when none of its records expires
	heapIndex  int
}

// locate returns where the first record at or after that position is, or would
// go. The store is not empty.
func (s *store) locate(at position) (pageIndex, recordIndex int) {
	last := len(s.pages) - 1
	if records := s.pages[last].records; records[len(records)-1].at < at {
		return last, len(records) // where nearly every put goes
	}
	pageIndex = max(sort.Search(len(s.pages), func(i int) bool { return s.pages[i].records[0].at > at })-1, 0)
	recordIndex, _ = slices.BinarySearchFunc(s.pages[pageIndex].records, at, func(r record, at position) int {
		return cmp.Compare(r.at, at)
	})
	return pageIndex, recordIndex
}

// seek returns the first record at or after that position, or nil. The pointer
// is good until the store changes.
func (s *store) seek(from position) *record {
	if s.count == 0 {
		return nil
	}
	if first := &s.pages[0].records[0]; first.at >= from {
		return first
	}
	switch p, i := s.locate(from); {
	case i < len(s.pages[p].records):
		return &s.pages[p].records[i]
	case p+1 < len(s.pages):
		return &s.pages[p+1].records[0]
	default:
		return nil
	}
}

func (s *store) insert(r record) {
	p, i := s.makeRoom(r.at)
	pg := s.own(p)
	pg.records = slices.Insert(pg.records, i, r)
	s.count++
	s.ids.add(&r)
	if e := r.expiry(); e.before(pg.soonest) {
		s.expiring.place(pg, e)
	}
}

// makeRoom returns a page with space, and the place in it for that position.
func (s *store) makeRoom(at position) (pageIndex, recordIndex int) {
	if s.count == 0 {
		s.addPage(0, nil)
		return 0, 0
	}
	p, i := s.locate(at)
	records := s.pages[p].records
	switch {
	case len(records) < pageRecords:
		return p, i
	case i == 0: // in front of all, where what a consumer gives back goes, in order
		s.addPage(p, make([]record, 0, pageRecords))
		return p, 0
	case i == len(records):
		if p+1 == len(s.pages) || len(s.pages[p+1].records) == pageRecords {
			s.addPage(p+1, make([]record, 0, pageRecords))
		}
		return p + 1, 0
	default:
		const half = pageRecords / 2
		s.pages[p].records, s.pages[p].generation = slices.Clone(records[:half]), s.generation
		s.expiring.rescan(s.pages[p])
		s.expiring.rescan(s.addPage(p+1, slices.Clone(records[half:])))
		return s.locate(at)
	}
}

func (s *store) addPage(p int, records []record) *page {
	pg := &page{records: records, generation: s.generation}
	s.pages = slices.Insert(s.pages, p, pg)
	return pg
}

// remove takes out the record at that position, which must be there.
func (s *store) remove(at position) record {
	p, i := 0, 0
	if s.pages[0].records[0].at != at {
		p, i = s.locate(at)
	}
	pg := s.own(p)
	r := pg.records[i]
	if r.at != at {
		panic("fsm: removing a message that is not on its queue")
	}
	if p == 0 && i == 0 {
		pg.records = dropFirst(pg.records, 1)
	} else {
		pg.records = slices.Delete(pg.records, i, i+1)
	}
	s.count--
	s.ids.remove(&r)
	if r.expires != 0 && r.expiry() == pg.soonest {
		s.expiring.rescan(pg)
	}
	switch {
	case len(pg.records) == 0 && p == 0:
		s.pages = dropFirst(s.pages, 1)
	case len(pg.records) == 0:
		s.pages = slices.Delete(s.pages, p, p+1)
	case p+1 < len(s.pages) && 3*len(pg.records) < 2*cap(pg.records):
		// Gets from the middle must not leave a deep queue mostly air.
		pg.records = slices.Clone(pg.records)
	}
	return r
}

// dropFirst removes n items in constant time each, and lets go of what they
// point to.
func dropFirst[T any](items []T, n int) []T {
	if clear(items[:n]); n == len(items) {
		return nil
	}
	return items[n:]
}

func (s *store) own(p int) *page {
	pg := s.pages[p]
	if pg.generation != s.generation {
		pg.records, pg.generation = slices.Clone(pg.records), s.generation
	}
	return pg
}

// freeze returns the records as they are now, at the cost of a slice a page.
func (s *store) freeze() [][]record {
	s.generation++
	view := make([][]record, len(s.pages))
	for i, pg := range s.pages {
		view[i] = pg.records
	}
	return view
}
