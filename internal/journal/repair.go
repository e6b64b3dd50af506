package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
)

// maxDamage bounds the memory of Damage. The rest is found by later reads.
const maxDamage = 1 << 16

type damageKey struct {
	index  uint64
	extent Extent
}

func isCorrupt(err error) bool {
	_, ok := errors.AsType[*CorruptError](err)
	return ok
}

// Damage returns the entries and kept bodies that have been found damaged and are
// not yet repaired, in the order in which to repair them.
func (j *Journal) Damage() []*CorruptError {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.SortedFunc(maps.Values(j.damage), func(a, b *CorruptError) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), compareExtents(a.Extent, b.Extent))
	})
}

// DamageCount is the length of Damage, without the cost of sorting it.
func (j *Journal) DamageCount() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.damage)
}

// Damaged reports whether Damage has that entry.
func (j *Journal) Damaged(index uint64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.damage[damageKey{index: index}] != nil
}

// DamagedUpTo returns the last entry, up to limit, of the run of damage that begins
// at first. Records that are lost count, whether or not Damage has room for them.
func (j *Journal) DamagedUpTo(first, limit uint64) uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	damaged := func(index uint64) bool {
		s := &j.segments[max(j.segmentOf(index), 0)]
		placed := s.offsets == nil || index < s.first() || index > s.last() || s.offsets[index-s.first()] != unknownOffset
		return !placed || j.damage[damageKey{index: index}] != nil
	}
	last := first
	for last < limit && damaged(last+1) {
		last++
	}
	return last
}

// Stranded reports whether nothing shows what a damaged entry was, so that no copy
// of it would be taken before the entry before it is repaired.
func (j *Journal) Stranded(index uint64) bool { return j.Damaged(index) && j.stranded(index) }

func (j *Journal) stranded(index uint64) bool {
	_, anchored := j.recoveredLink(index - 1)
	_, known := j.recoveredLink(index)
	return !anchored && !known
}

// RepairFrom returns the entry with which the repair of this one must begin: itself,
// or the first of the run that it was lost with. If that entry is damaged, Damage
// has it afterwards, even if no read has met it or there was no room.
func (j *Journal) RepairFrom(index uint64) uint64 {
	for index > j.currentBase().index+1 && j.stranded(index) {
		placed, err := j.lastPlaced(index - 1)
		if err != nil || !j.stranded(index) {
			break // Repair will meet that error too; or only the table was damaged
		}
		index = placed
	}
	_, err := j.readBatch(nil, index, index)
	if damage, ok := errors.AsType[*CorruptError](err); ok {
		j.mu.Lock()
		defer j.mu.Unlock()
		if index > j.base.index && index <= j.head.index {
			j.damage[damageKey{index: index}] = damage
		}
	}
	return index
}

// lastPlaced returns the last entry, up to index, whose record has a known start,
// or else the first after the base.
func (j *Journal) lastPlaced(index uint64) (uint64, error) {
	j.writing.Lock()
	defer j.writing.Unlock()
	s, err := j.surveyed(index)
	for base := j.currentBase().index; err == nil && index > base+1 && s.offsets[index-s.first()] == unknownOffset; {
		index--
	}
	return index, err
}

// note remembers the damage that err names, if any, and returns err.
func (j *Journal) note(err error) error {
	if damage, ok := errors.AsType[*CorruptError](err); ok {
		j.noteAll([]*CorruptError{damage})
	}
	return err
}

func (j *Journal) noteAll(found []*CorruptError) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, damage := range found {
		if len(j.damage) < maxDamage && (damage.Index > j.base.index || damage.Extent != Extent{}) {
			j.damage[damageKey{damage.Index, damage.Extent}] = damage
		}
	}
}

// Copy is an entry as a peer holds it.
type Copy struct {
	Record
	Chain Hash
	// Committed is the peer's word that no leader will replace it.
	Committed bool
}

// Repair writes a peer's copies of consecutive entries over this journal's, and
// returns how many. It fails with ErrMismatch at one that is not the same entry.
// Neighbouring entries may have to be repaired in order. Sound bytes are written
// as they are, so a crash does no harm.
func (j *Journal) Repair(copies ...Copy) (repaired int, err error) {
	for repaired < len(copies) && err == nil {
		var n int
		n, err = j.repairFirst(copies[repaired:])
		repaired += n
	}
	return repaired, err
}

// repairFirst repairs the first of the copies, with those that were lost together with it.
func (j *Journal) repairFirst(copies []Copy) (int, error) {
	j.writing.Lock()
	defer j.writing.Unlock()
	index := copies[0].Index
	s, err := j.surveyed(index)
	if err != nil {
		return 0, err
	}
	f, err := j.options.disk.Open(s.path, os.O_RDWR)
	if err != nil {
		return 0, err
	}
	defer f.Close()

	start := int64(s.offsets[index-s.first()])
	if base := j.currentBase(); start == unknownOffset && index == base.index+1 {
		start = base.end
	}
	if n, err := j.refill(&s, f, start, copies); n > 0 || err != nil {
		return n, err
	}
	if err := j.replace(&s, f, start, copies[0]); err != nil {
		return 0, err
	}
	return 1, nil
}

// refill writes, at once, the first copies of a run of lost records. It leaves the
// run's last to replace, so the sync and the table wait for that one.
func (j *Journal) refill(s *segment, f file, start int64, copies []Copy) (int, error) {
	first := copies[0].Index
	at := int(first - s.first())
	before, anchored := j.recoveredLink(first - 1)
	if _, known := s.recovered(f, first); known || !anchored || start == unknownOffset {
		return 0, nil
	}
	var records []byte
	offsets := []int64{start}
	for i, c := range copies {
		before = before.next(c.Record)
		if c.Index >= s.last() || s.offsets[at+i+1] != unknownOffset || before != c.link() || !j.unrivalled(c) {
			break
		}
		records = appendRecord(records, s.salt, offsets[i], 0, c.Record, c.Chain)
		offsets = append(offsets, start+int64(len(records)))
	}
	n := len(offsets) - 1
	if n == 0 || !s.hasRoom(at+n-1, offsets[n-1], offsets[n]) {
		return 0, nil
	}
	if err := j.withReserve(func() error { return write(f, records, start) }); err != nil {
		return 0, err
	}
	j.placeRepaired(first, offsets...)
	// Damage may have had no room for the rest of the run.
	j.noteAll([]*CorruptError{s.corrupt(first+uint64(n), offsets[n], errRecordLost)})
	return n, nil
}

// replace writes one record and syncs. start is its offset, if known.
func (j *Journal) replace(s *segment, f file, start int64, r Copy) error {
	at, size := r.Index-s.first(), recordOverhead+int64(len(r.Data))
	end := int64(s.offsets[at+1])
	switch {
	case start == unknownOffset && end == unknownOffset:
		return fmt.Errorf("cannot repair journal entry %d before entry %d", r.Index, r.Index-1)
	case start == unknownOffset:
		start = end - size
	case end == unknownOffset:
		end = start + size
	}
	own, known := s.recovered(f, r.Index)
	if end-start != size || !s.hasRoom(int(at), start, end) || !j.fits(r, own, known) {
		return fmt.Errorf("%w: the copy of entry %d is not the entry that this journal holds", ErrMismatch, r.Index)
	}
	if !known {
		own.position = 0 // all before it is synced by now
	}
	if err := j.overwrite(f, appendRecord(nil, s.salt, start, int(own.position), r.Record, r.Chain), start); err != nil {
		return err
	}
	j.placeRepaired(r.Index, start, end)
	_, err := j.mendFrame(s.first())
	if err == nil && r.Index == s.last() {
		_, err = j.mendFrame(r.Index + 1) // the next header repeats this entry's link
	}
	return err
}

// surveyed returns the segment of entry index with its offsets in memory, where a
// damaged table cannot mislead. The caller holds writing.
func (j *Journal) surveyed(index uint64) (s segment, err error) {
	if err := j.changeable(); err != nil {
		return s, err
	}
	if err := j.recreate(index); err != nil {
		return s, err
	}
	err = j.fromDisk(index, func(found *segment, f file) (err error) {
		if s = *found; s.offsets == nil {
			_, err = s.surveyTo(f, s.last())
		}
		return err
	})
	if err == nil {
		j.updateSegment(s.first(), func(held *segment) { held.offsets, held.end = s.offsets, s.end })
	}
	return s, err
}

// recreate makes an empty file for the sealed segment of entry index, if its own is
// gone, to be refilled like one that was cut short. It leaves the active segment,
// whose appends would go on into the deleted file. The caller holds writing.
func (j *Journal) recreate(index uint64) error {
	s, err := j.locate(index)
	if err != nil {
		return err
	}
	if _, err := fileSize(j.options.disk, s.path); !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	j.updateSegment(s.first(), func(held *segment) {
		if held == j.active() {
			return
		}
		j.files.closeAll() // one may still be the deleted file
		if err = createFile(j.options.disk, s.path, nil); err == nil {
			held.offsets = nil
		}
	})
	return err
}

func (j *Journal) updateSegment(first uint64, update func(*segment)) {
	j.reading.Lock()
	defer j.reading.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if at := j.segmentOf(first); at >= 0 && j.segments[at].first() == first {
		update(&j.segments[at])
	}
}

// placeRepaired takes the starts of the records from entry index on, and the end of the last.
func (j *Journal) placeRepaired(index uint64, offsets ...int64) {
	s, err := j.locate(index)
	if err != nil {
		return // retention has dropped it meanwhile
	}
	j.updateSegment(s.first(), func(s *segment) {
		for i, offset := range offsets {
			s.offsets[int(index-s.first())+i], s.end = uint32(offset), max(s.end, offset)
		}
		for i := range offsets[1:] {
			delete(j.damage, damageKey{index: index + uint64(i)})
		}
	})
}

// hasRoom reports whether the record at this position can lie from start to end
// without reaching into one whose place is known.
func (s *segment) hasRoom(at int, start, end int64) bool {
	known := func(offset uint32) bool { return offset != unknownOffset }
	if next := slices.IndexFunc(s.offsets[at+1:], known); next >= 0 && end+int64(next)*recordOverhead > int64(s.offsets[at+1+next]) {
		return false
	}
	before := at
	for !known(s.offsets[before]) {
		before--
	}
	return start >= int64(s.offsets[before])+int64(at-before)*recordOverhead && end <= math.MaxInt32
}

// fits reports whether r is the entry that belongs at its index. own is the header
// that is there, if known.
func (j *Journal) fits(r Copy, own recordHeader, known bool) bool {
	offered := r.link()
	before, anchored := j.recoveredLink(r.Index - 1)
	if anchored && before.next(r.Record) != offered {
		return false
	}
	if known && own.link == offered {
		return anchored || own.recordType == r.Type && own.dataSum == checksum(r.Data)
	}
	if !anchored {
		return false
	}
	if batch, _ := j.readBatch(nil, r.Index+1, r.Index+1); len(batch) == 1 {
		return offered.next(batch[0].Record).chain == batch[0].Chain
	}
	return !known && j.unrivalled(r)
}

// unrivalled reports whether no other entry can be the one that this journal lost
// at the copy's index. Raft commits one entry at an index, and the leader that wrote
// this log's last entry wrote one. Any other may be a deposed leader's.
func (j *Journal) unrivalled(c Copy) bool {
	return c.Committed && c.Index <= j.Committed() || c.Term == j.LastTerm()
}

func (c Copy) link() link { return link{c.Index, c.Term, c.Chain} }

func (j *Journal) overwrite(f file, b []byte, offset int64) error {
	if err := j.withReserve(func() error { return write(f, b, offset) }); err != nil {
		return err
	}
	if err := f.SyncData(); err != nil {
		return j.fail(err)
	}
	return nil
}

// mend puts right damage that needs no peer, unless the journal is read-only.
func (j *Journal) mend(damage *CorruptError, fix func() error) (*CorruptError, error) {
	if j.changeable() != nil {
		return damage, nil
	}
	err := fix()
	if damage.Mended = err == nil; damage.Mended {
		j.options.Logger.Warn("mended the journal", "damage", damage)
	}
	return damage, err
}

// frame is how a segment's header, table and trailer differ from what they should be.
type frame struct {
	segment
	damage       *CorruptError
	header, seal []byte // to be written, if not nil
}

// checkFrame compares the frame of the segment that begins at first with its records.
func (j *Journal) checkFrame(first uint64) (fr frame, err error) {
	j.mu.Lock()
	at := j.segmentOf(first)
	if at < 0 || j.segments[at].first() != first {
		j.mu.Unlock()
		return fr, nil
	}
	fr.segment = j.segments[at]
	sealed, base := at < len(j.segments)-1, j.base.index
	j.mu.Unlock()
	if j.readOnly && !sealed && fr.count == 0 {
		return fr, nil // it need not exist
	}
	f, err := j.options.disk.Open(fr.path, os.O_RDONLY)
	if err != nil {
		return fr, unlessAbsent(err)
	}
	defer f.Close()

	if _, err := readSegmentHeader(f, j.dir, first); isCorrupt(err) {
		fr.damage = fr.corrupt(0, 0, errSegmentHeader)
		// What comes before the base is of no more use, and may stay unknown.
		if before, ok := j.recoveredLink(first - 1); ok {
			fr.before, fr.headless = before, false
		}
		if !fr.headless || first <= base {
			fr.header = fr.encodeHeader()
		}
	}
	if !sealed {
		return fr, nil
	}
	if _, err := fr.surveyTo(f, fr.last()); err != nil {
		return fr, err
	}
	if slices.Contains(fr.offsets[min(max(base+1, first)-first, uint64(fr.count)):], unknownOffset) {
		return fr, nil // entries must be repaired first
	}
	seal := fr.segment.seal()
	if b, _ := readUpTo(f, fr.end, int64(len(seal))+1); !bytes.Equal(b, seal) {
		fr.damage, fr.seal = cmp.Or(fr.damage, fr.corrupt(0, fr.end, errTable)), seal
	}
	return fr, nil
}

// mendFrame rebuilds a segment's frame, if it is damaged. The caller holds writing.
func (j *Journal) mendFrame(first uint64) (*CorruptError, error) {
	fr, err := j.checkFrame(first)
	if err != nil || fr.header == nil && fr.seal == nil {
		return fr.damage, err
	}
	return j.mend(fr.damage, func() error {
		f, err := j.options.disk.Open(fr.path, os.O_WRONLY)
		if err != nil {
			return err
		}
		defer f.Close()
		if fr.header != nil {
			err = j.overwrite(f, fr.header, 0)
		}
		if err == nil && fr.seal != nil {
			if err = j.overwrite(f, fr.seal, fr.end); err == nil {
				err = f.Truncate(fr.end + int64(len(fr.seal)))
			}
		}
		if err == nil {
			j.updateSegment(first, func(s *segment) { s.before, s.headless = fr.before, fr.headless })
		}
		return err
	})
}
