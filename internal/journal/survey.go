package journal

import (
	"bytes"
	"errors"
	"fmt"
)

const (
	windowBytes = 256 << 10
	// maxSegmentEntries is more than fit in a segment. It bounds what a misnamed
	// file can make a survey allocate.
	maxSegmentEntries = 1 << 24
)

var errRecordLost = errors.New("the record's header is damaged or gone")

// window reads a file from front to back in little memory.
type window struct {
	file     file
	size, at int64
	held     []byte
}

// bytes returns length bytes, or fewer if the file ends first. They are valid
// until the next call.
func (w *window) bytes(offset, length int64) ([]byte, error) {
	if length = min(length, w.size-offset); length <= 0 {
		return nil, nil
	}
	if offset < w.at || offset+length > w.at+int64(len(w.held)) {
		b, err := readInto(w.file, w.held, offset, min(max(length, windowBytes), w.size-offset))
		if err != nil {
			return nil, err
		}
		w.at, w.held = offset, b
	}
	b := w.held[offset-w.at:]
	return b[:min(length, int64(len(b)))], nil
}

// nextHeader finds the first sound header of an entry after index, from offset
// on. Its offset is 0 if there is none.
func (w *window) nextHeader(s salt, index uint64, offset int64) (recordHeader, int64, error) {
	for offset+recordHeaderBytes <= w.size {
		b, err := w.bytes(offset, windowBytes)
		if err != nil || len(b) < recordHeaderBytes {
			return recordHeader{}, 0, err
		}
		for at := 0; ; at++ {
			skip := bytes.Index(b[at:], s[:])
			if skip < 0 {
				break
			}
			at += skip
			h, err := parseHeader(b[at:], s, offset+int64(at))
			if err == nil && h.index > index && h.index-index < maxSegmentEntries {
				return h, offset + int64(at), nil
			}
		}
		offset += int64(len(b)) - recordHeaderBytes + 1
	}
	return recordHeader{}, 0, nil
}

// blankFrom reports whether the file has only zeros from offset on.
func (w *window) blankFrom(offset int64) (bool, error) {
	for ; offset < w.size; offset += windowBytes {
		if b, err := w.bytes(offset, windowBytes); err != nil || len(bytes.TrimLeft(b, "\x00")) > 0 {
			return false, err
		}
	}
	return true, nil
}

// findings is what a survey learns besides the places of the records.
type findings struct {
	damage []*CorruptError // in order
	// proven is the last entry that a record of a later append shows to have been
	// synced. Its own append proves nothing, for pages reach the disk in any order.
	proven uint64
}

// survey sets the places of the records of s, up to entry limit, from the records
// themselves. It goes on past damage, and trusts neither table nor trailer.
func (s *segment) survey(w *window, limit uint64) (found findings, err error) {
	s.count, s.end, s.offsets = 0, segmentHeaderBytes, []uint32{segmentHeaderBytes}
	for s.last() < limit {
		index := s.last() + 1
		b, err := w.bytes(s.end, recordHeaderBytes)
		if err != nil {
			return found, err
		}
		h, ok := recoverHeader(index, b, s.salt, s.end)
		if !ok {
			next, at, err := w.nextHeader(s.salt, index, s.end)
			if err != nil || at == 0 {
				return found, err
			}
			found.damage = append(found.damage, s.skipTo(min(next.index-1, limit))...)
			if next.index-1 <= limit {
				s.end, s.offsets[s.count] = at, uint32(at)
			}
			continue
		}
		if b, err = w.bytes(s.end, h.size()); err != nil {
			return found, err
		}
		if _, _, err := parseRecord(index, b, s.salt, s.end); err != nil {
			found.damage = append(found.damage, s.corrupt(index, s.end, err))
		}
		found.proven = max(found.proven, index-uint64(h.position)-1)
		s.count++
		s.end += h.size()
		s.offsets = append(s.offsets, uint32(s.end))
	}
	return found, nil
}

// skipTo adds the entries up to last as lost, with their ends unknown.
func (s *segment) skipTo(last uint64) (damage []*CorruptError) {
	for s.last() < last {
		s.count++
		s.offsets = append(s.offsets, unknownOffset)
		if len(damage) < maxDamage {
			damage = append(damage, s.corrupt(s.last(), s.end, errRecordLost))
		}
	}
	return damage
}

// surveyTo is survey for a segment that is known to reach entry last.
func (s *segment) surveyTo(f file, last uint64) ([]*CorruptError, error) {
	if last-s.before.index > maxSegmentEntries {
		return nil, s.corrupt(0, 0, fmt.Errorf("the next segment begins too far on, at entry %d", last+1))
	}
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	found, err := s.survey(&window{file: f, size: size}, last)
	if err != nil {
		return nil, err
	}
	damage := append(found.damage, s.skipTo(last)...)
	if framed, err := s.readTrailer(f, size); err == nil && framed.count == s.count && s.offsets[s.count] == unknownOffset {
		s.end, s.offsets[s.count] = framed.end, uint32(framed.end)
	}
	return damage, nil
}

// shorten forgets entry index and all after it. Its start must be known.
func (s *segment) shorten(index uint64) {
	s.count = int(index - s.first())
	s.offsets = s.offsets[:s.count+1]
	s.end = int64(s.offsets[s.count])
}

// recoverHeader is parseHeaderOf that sees through one changed byte.
func recoverHeader(index uint64, b []byte, s salt, offset int64) (recordHeader, bool) {
	h, err := parseHeaderOf(index, b, s, offset)
	if err == nil || len(b) < recordHeaderBytes {
		return h, err == nil
	}
	if salt(b) != s && order.Uint64(b[indexAt:]) != index {
		return h, false
	}
	b = bytes.Clone(b[:recordHeaderBytes])
	for at := range b {
		for range 256 {
			b[at]++
			if h, err := parseHeader(b, s, offset); err == nil && h.index == index {
				return h, true
			}
		}
	}
	return h, false
}

// recoverSalt finds the salt of a segment with a damaged header in its first
// record or its trailer. Failing both, the header's own is the best guess. A file
// that is too short for a record gets a new one.
func (s *segment) recoverSalt(f file, size int64) error {
	s.salt = newSalt()
	front, err := readUpTo(f, 0, segmentHeaderBytes+recordHeaderBytes)
	if err != nil || len(front) < segmentHeaderBytes+recordHeaderBytes {
		return err
	}
	back, err := readUpTo(f, size-trailerBytes, trailerBytes)
	if err != nil || len(back) < trailerBytes {
		return err
	}
	first := front[segmentHeaderBytes:]
	for _, s.salt = range []salt{salt(first), salt(back), salt(front[segmentSaltAt:])} {
		if _, err := parseHeaderOf(s.first(), first, s.salt, segmentHeaderBytes); err == nil {
			break
		}
		if _, err := s.readTrailer(f, size); err == nil {
			break
		}
	}
	if s.salt == (salt{}) {
		s.salt = newSalt()
	}
	return nil
}
