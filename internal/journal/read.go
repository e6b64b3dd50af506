package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"sort"
)

// Scan reads ahead by at most this much, or by one record if that is larger.
const (
	scanBytes   = 1 << 20
	scanRecords = 4096
)

var (
	errExtentSum = errors.New("a message body does not match its checksum")
	errOvertaken = fmt.Errorf("%w: retention has dropped it since the journal was opened", ErrOutOfRange)
)

// Get returns an entry. Its Data may be shared and must not be changed. The error
// is ErrOutOfRange, unwrapped, if there is no such entry.
func (j *Journal) Get(index uint64) (record Record, err error) {
	if entry, ok := j.fromCache(index); ok {
		return entry.Record, nil
	}
	err = j.fromDisk(index, func(s *segment, f file) error {
		start, end, err := s.place(f, index)
		if err != nil {
			return err
		}
		b, err := s.read(f, index, start, end-start)
		if err != nil {
			return err
		}
		record, _, err = s.parse(index, b, start)
		return err
	})
	return record, err
}

// Chain returns the hash stored with an entry. It also answers for the base; the
// hash at index 0 is all zeros.
func (j *Journal) Chain(index uint64) (Hash, error) {
	l, err := j.link(index)
	return l.chain, err
}

// Term returns the term of an entry, or of the base.
func (j *Journal) Term(index uint64) (uint64, error) {
	l, err := j.link(index)
	return l.term, err
}

func (j *Journal) link(index uint64) (l link, err error) {
	if entry, ok := j.fromCache(index); ok {
		return link{index, entry.Term, entry.chain}, nil
	}
	err = j.fromDisk(index, func(s *segment, f file) error {
		h, _, err := s.header(f, index)
		l = h.link
		return err
	})
	if base := j.currentBase(); index == base.index {
		return base.link, nil
	}
	return l, err
}

// BytesAfter returns the size of the records after entry index, with their
// headers: what a follower that has that entry still lacks. Before the base it
// counts all that the segments hold.
func (j *Journal) BytesAfter(index uint64) (total int64) {
	j.mu.Lock()
	for i := range j.segments {
		if s := &j.segments[i]; s.last() > index {
			total += s.end - segmentHeaderBytes
		}
	}
	j.mu.Unlock()
	// Without its place, the whole of the first segment counts.
	_ = j.fromDisk(index+1, func(s *segment, f file) error {
		start, _, err := s.place(f, index+1)
		if err == nil {
			total = max(total-(start-segmentHeaderBytes), 0)
		}
		return err
	})
	return total
}

// ReadExtent returns part of an entry's data, without reading the rest, if it has
// the given CRC-32C. The result may be shared and must not be changed. At or
// before the base, an extent that is not live gives an error matching ErrOutOfRange.
func (j *Journal) ReadExtent(index uint64, offset, length, crc32c uint32) ([]byte, error) {
	from, to := int64(offset), int64(offset)+int64(length)
	if entry, ok := j.fromCache(index); ok && to <= int64(len(entry.Data)) {
		if b := entry.Data[from:to:to]; checksum(b) == crc32c {
			return b, nil
		}
	}
	var b []byte
	err := j.fromDisk(index, func(s *segment, f file) error {
		start, end, err := s.place(f, index)
		if err != nil {
			return err
		}
		if size := end - start - recordOverhead; to > size {
			return s.corrupt(index, start, fmt.Errorf("it has %d bytes, but a message body is said to end at %d", size, to))
		}
		at := start + recordHeaderBytes + from
		if b, err = s.read(f, index, at, to-from); err == nil && checksum(b) != crc32c {
			return s.corrupt(index, at, errExtentSum)
		}
		return err
	})
	if errors.Is(err, errOvertaken) || errors.Is(err, ErrOutOfRange) && index <= j.currentBase().index {
		b, err = j.readKept(Extent{index, offset, length, crc32c})
	}
	if err != nil {
		return nil, j.note(err)
	}
	return b, nil
}

// Scanned is an entry with its chain hash and the place of its record.
type Scanned struct {
	Record
	Chain  Hash
	File   string
	Offset int64
}

// Scan yields the entries from one index to another, inclusive, and ends at the
// first error. It reads the disk, never the cache, checks every checksum and
// recomputes the chain. The range must not be truncated meanwhile. An entry's Data
// stays valid, but shares its memory with its neighbours'.
func (j *Journal) Scan(from, to uint64) iter.Seq2[Scanned, error] {
	return func(yield func(Scanned, error) bool) {
		if from > to {
			return
		}
		chain, err := j.Chain(from - 1)
		head := link{index: from - 1, chain: chain}
		var batch []Scanned
		for err == nil && head.index < to {
			batch, err = j.readBatch(batch[:0], head.index+1, to)
			for _, entry := range batch {
				if head = head.next(entry.Record); head.chain != entry.Chain {
					err = j.note(&CorruptError{File: entry.File, Offset: entry.Offset, Index: entry.Index, Cause: errChain})
					break
				}
				if !yield(entry, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Scanned{}, err)
		}
	}
}

// readBatch adds neighbouring entries to batch, by one read. With an error it
// still returns the sound ones before it.
func (j *Journal) readBatch(batch []Scanned, from, to uint64) ([]Scanned, error) {
	err := j.fromDisk(from, func(s *segment, f file) error {
		n := int(min(min(to, s.last())-from+1, scanRecords))
		offsets, err := s.bounds(f, from, n)
		for err != nil && n > 1 { // the entries before a bad offset are still good
			n /= 2
			offsets, err = s.bounds(f, from, n)
		}
		if err != nil {
			return err
		}
		start := offsets[0]
		n = max(1, sort.Search(n, func(i int) bool { return offsets[i+1]-start > scanBytes }))
		b, err := s.read(f, from, int64(start), int64(offsets[n]-start))
		if err != nil {
			return err
		}
		for i, offset := range offsets[:n] {
			record, chain, err := s.parse(from+uint64(i), b[offset-start:offsets[i+1]-start], int64(offset))
			if err != nil {
				return err
			}
			batch = append(batch, Scanned{Record: record, Chain: chain, File: s.path, Offset: int64(offset)})
		}
		return nil
	})
	return batch, err
}

func (j *Journal) fromCache(index uint64) (cached, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.cache.get(index)
}

// fromDisk calls read with the segment of entry index, safe from truncation.
func (j *Journal) fromDisk(index uint64, read func(*segment, file) error) error {
	j.reading.RLock()
	defer j.reading.RUnlock()
	s, err := j.locate(index)
	if err != nil {
		return err
	}
	f, err := j.files.take(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		if base := j.newerBase(j.currentBase()); base != nil && index <= base.index {
			return fmt.Errorf("reading journal entry %d: %w", index, errOvertaken)
		}
		// A writer hides a segment from its readers before it removes the file.
		if !j.readOnly {
			return j.note(s.corrupt(index, 0, err))
		}
	}
	if err != nil {
		return fmt.Errorf("reading journal entry %d: %w", index, err)
	}
	defer j.files.giveBack(f)
	return j.note(read(&s, f.file))
}

func (j *Journal) locate(index uint64) (segment, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.closed:
		return segment{}, ErrClosed
	case index <= j.base.index || index > j.head.index:
		return segment{}, ErrOutOfRange
	}
	return j.segments[j.segmentOf(index)], nil
}

// segmentOf returns the position of the segment of entry index. The caller holds mu.
func (j *Journal) segmentOf(index uint64) int {
	return sort.Search(len(j.segments), func(i int) bool { return j.segments[i].first() > index }) - 1
}

// place returns where the record of entry index starts and ends.
func (s *segment) place(f file, index uint64) (start, end int64, err error) {
	offsets, err := s.bounds(f, index, 1)
	if err != nil {
		return 0, 0, err
	}
	return int64(offsets[0]), int64(offsets[1]), nil
}

// header returns the checked header of entry index, and its offset.
func (s *segment) header(f file, index uint64) (recordHeader, int64, error) {
	start, _, err := s.place(f, index)
	if err != nil {
		return recordHeader{}, 0, err
	}
	b, err := s.read(f, index, start, recordHeaderBytes)
	if err != nil {
		return recordHeader{}, 0, err
	}
	h, err := parseHeaderOf(index, b, s.salt, start)
	if err != nil {
		return recordHeader{}, 0, s.corrupt(index, start, err)
	}
	return h, start, nil
}
