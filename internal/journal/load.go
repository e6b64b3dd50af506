package journal

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

// tail is what loading leaves for a writer to put right.
type tail struct {
	size     int64    // of the last segment's file
	sealed   bool     // the segment after it was not yet made, or is gone
	debris   bool     // more than zeros follows the last record
	unframed []uint64 // the segments with a damaged header or trailer
}

// load describes the segments that hold entries after the base: the sealed ones by
// their frames, and the last by its records, at most up to index limit.
func (j *Journal) load(firsts []uint64, limit, synced uint64) (end tail, err error) {
	next := j.base.index + 1
	for len(firsts) > 1 && firsts[1] <= next {
		firsts = firsts[1:]
	}
	if len(firsts) > 0 && firsts[0] > next {
		return end, &CorruptError{File: segmentPath(j.dir, firsts[0]), Index: next,
			Cause: fmt.Errorf("the oldest segment begins with entry %d: an older one, or the file %q, is gone", firsts[0], baseName)}
	}
	for i, first := range firsts {
		f, err := j.options.disk.Open(segmentPath(j.dir, first), os.O_RDONLY)
		if err != nil {
			return end, err
		}
		s, err := j.loadHeader(f, first, &end)
		if err == nil && i < len(firsts)-1 {
			err = j.loadSealed(f, s, firsts[i+1]-1, &end)
		} else if err == nil {
			err = j.loadLast(f, s, limit, synced, &end)
		}
		f.Close()
		if err != nil {
			return end, err
		}
	}
	if len(j.segments) > 0 && j.active().last() >= j.base.index {
		var known bool
		if j.head, known = j.lastLink(); known {
			return end, nil
		}
		return j.loadWithoutLast(firsts, limit, synced)
	}

	// No segment reaches the base, so the log goes on from there in a new one.
	s := emptySegment(j.dir, j.base.link)
	if !j.readOnly {
		s, err = createSegment(j.options.disk, j.dir, j.base.link)
	}
	j.segments, j.head = []segment{s}, j.base.link
	return tail{size: segmentHeaderBytes}, err
}

func (j *Journal) loadHeader(f file, first uint64, end *tail) (s segment, err error) {
	if end.size, err = f.Size(); err != nil {
		return s, err
	}
	if s, err = readSegmentHeader(f, j.dir, first); errors.Is(err, errSegmentHeader) {
		s.headless = true
		end.unframed = append(end.unframed, first)
		err = s.recoverSalt(f, end.size)
	}
	return s, err
}

func (j *Journal) loadSealed(f file, s segment, last uint64, end *tail) error {
	framed, err := s.readTrailer(f, end.size)
	switch {
	case err == nil && framed.last() == last:
		j.segments = append(j.segments, framed)
		return nil
	case err == nil && framed.last() > last:
		return s.corrupt(0, 0, fmt.Errorf("it ends with entry %d, but the next segment begins with entry %d", framed.last(), last+1))
	case err != nil && !errors.Is(err, errNotSealed):
		return err
	}
	damage, err := s.surveyTo(f, last)
	j.segments = append(j.segments, s)
	end.unframed = append(end.unframed, s.first())
	j.noteAll(damage)
	return err
}

// loadLast tells a torn append, which is cut off, from synced records that have
// rotted, which stay.
func (j *Journal) loadLast(f file, s segment, limit, synced uint64, end *tail) error {
	w := &window{file: f, size: end.size}
	if framed, err := s.readTrailer(f, end.size); err == nil {
		end.sealed, w.size = true, framed.end
	} else if !errors.Is(err, errNotSealed) {
		return err
	}
	found, err := s.survey(w, limit)
	if err != nil {
		return err
	}
	damage := found.damage
	if torn := slices.IndexFunc(damage, func(e *CorruptError) bool { return e.Index > max(synced, found.proven) }); torn >= 0 {
		s.shorten(damage[torn].Index)
		damage = damage[:torn]
	}
	// The log cannot end in an entry whose term is unknown, or in the stump of a
	// file that has lost its end. Missing reports those.
	for s.count > 0 {
		blank, err := w.blankFrom(max(s.end-1, 0))
		if err != nil {
			return err
		}
		if _, known := s.recovered(f, s.last()); known && !blank {
			break
		}
		s.shorten(s.last())
	}
	blank, err := w.blankFrom(s.end)
	if end.debris = !blank; err == nil && j.readOnly && !blank && s.last() < limit {
		err = s.lostRecord(w)
	}
	j.segments = append(j.segments, s)
	j.noteAll(slices.DeleteFunc(damage, func(e *CorruptError) bool { return e.Index > s.last() }))
	return err
}

// lostRecord returns an error if what follows the last record of s is a whole
// record with a ruined header, rather than a stump.
func (s *segment) lostRecord(w *window) error {
	b, err := w.bytes(s.end, recordHeaderBytes)
	if _, known := recoverHeader(s.last()+1, b, s.salt, s.end); known || err != nil {
		return err
	}
	if blank, err := w.blankFrom(s.end + recordHeaderBytes); blank || err != nil {
		return err
	}
	return s.corrupt(s.last()+1, s.end, errRecordLost)
}

// lastLink finds the head of a journal that is being loaded. It fails only if the
// last segment is empty, and both its header and the record before it are damaged.
func (j *Journal) lastLink() (link, bool) {
	s := j.active()
	if s.count == 0 && !s.headless {
		return s.before, true
	}
	j.head.index = s.last()
	return j.recoveredLink(s.last())
}

// loadWithoutLast gives up a last segment of which nothing is left.
func (j *Journal) loadWithoutLast(firsts []uint64, limit, synced uint64) (tail, error) {
	if d := j.options.disk; !j.readOnly {
		if err := errors.Join(d.Remove(j.active().path), d.SyncDir(j.dir)); err != nil {
			return tail{}, err
		}
	}
	j.files.closeAll()
	j.segments = nil
	clear(j.damage)
	return j.load(firsts[:len(firsts)-1], limit, synced)
}

// recovered returns the header of entry index, if at most one byte of it is wrong.
func (s *segment) recovered(f file, index uint64) (recordHeader, bool) {
	offsets, err := s.bounds(f, index, 0)
	if err != nil {
		return recordHeader{}, false
	}
	b, _ := readUpTo(f, int64(offsets[0]), recordHeaderBytes)
	return recoverHeader(index, b, s.salt, int64(offsets[0]))
}

// recoveredLink returns the link of entry index, if its header still tells.
func (j *Journal) recoveredLink(index uint64) (l link, ok bool) {
	if base := j.currentBase(); index == base.index {
		return base.link, true
	}
	err := j.fromDisk(index, func(s *segment, f file) error {
		var h recordHeader
		h, ok = s.recovered(f, index)
		l = h.link
		return nil
	})
	return l, ok && err == nil
}
