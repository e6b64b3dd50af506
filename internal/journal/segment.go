package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A segment file is a header and records. Sealing adds a table of the records'
// offsets and a trailer, so that an old segment is used without being read.
const (
	segmentMagic  = "RMQJRNL\n"
	segmentSuffix = ".seg"
	// Format is the version in every file of a journal.
	Format = 1
	// layoutDense says that the segment holds every entry of its range, whole.
	layoutDense = 0

	segmentHeaderBytes = 72
	offsetBytes        = 4
	trailerBytes       = 16
	segmentSaltAt      = 12

	// unknownOffset stands for the start of a record that follows a lost one.
	unknownOffset = 0
)

var (
	errNotSealed     = errors.New("the segment's trailer is missing or damaged")
	errSegmentHeader = errors.New("the segment's header is damaged")
)

// segment describes one file. A copy stays valid until the next truncation.
type segment struct {
	path     string
	salt     salt
	before   link  // the entry before its first
	headless bool  // its header is damaged, so before has only its index
	count    int   // of records
	end      int64 // of the last record
	// offsets holds the start of each record, and then end. It is nil for a sealed
	// segment, which has the same table on disk, at end, and so costs no memory.
	// A damaged one has it in memory.
	offsets []uint32
}

func (s *segment) first() uint64 { return s.before.index + 1 }
func (s *segment) last() uint64  { return s.before.index + uint64(s.count) }

func (s *segment) corrupt(index uint64, offset int64, cause error) *CorruptError {
	return &CorruptError{File: s.path, Offset: offset, Index: index, Cause: cause}
}

func segmentPath(dir string, first uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%020d%s", first, segmentSuffix))
}

// listSegments returns the first index of each segment, in order.
func listSegments(d disk, dir string) ([]uint64, error) {
	entries, err := d.List(dir)
	if err != nil {
		return nil, err
	}
	var firsts []uint64
	for _, entry := range entries {
		digits, ok := strings.CutSuffix(entry.Name(), segmentSuffix)
		if first, err := strconv.ParseUint(digits, 10, 64); ok && err == nil {
			firsts = append(firsts, first)
		}
	}
	return firsts, nil
}

func emptySegment(dir string, before link) segment {
	return segment{
		path:    segmentPath(dir, before.index+1),
		before:  before,
		end:     segmentHeaderBytes,
		offsets: []uint32{segmentHeaderBytes},
	}
}

// createSegment makes the file for the entries that follow before.
func createSegment(d disk, dir string, before link) (segment, error) {
	s := emptySegment(dir, before)
	s.salt = newSalt()
	return s, createFile(d, s.path, s.encodeHeader())
}

func newSalt() (s salt) {
	rand.Read(s[:])
	return s
}

func (s *segment) encodeHeader() []byte {
	b := []byte(segmentMagic)
	b = order.AppendUint16(b, Format)
	b = order.AppendUint16(b, layoutDense)
	b = append(b, s.salt[:]...)
	b = order.AppendUint64(b, s.before.index)
	b = order.AppendUint64(b, s.before.term)
	b = append(b, s.before.chain[:]...)
	return order.AppendUint32(b, checksum(b))
}

// readSegmentHeader describes the file as if it held no records.
func readSegmentHeader(f file, dir string, first uint64) (segment, error) {
	s := emptySegment(dir, link{index: first - 1})
	b, err := readUpTo(f, 0, segmentHeaderBytes)
	if err != nil {
		return s, err
	}
	const sumAt = segmentHeaderBytes - 4
	if len(b) < segmentHeaderBytes || string(b[:8]) != segmentMagic || order.Uint32(b[sumAt:]) != checksum(b[:sumAt]) {
		return s, s.corrupt(0, 0, errSegmentHeader)
	}
	if version, layout := order.Uint16(b[8:]), order.Uint16(b[10:]); version != Format || layout != layoutDense {
		return s, fmt.Errorf("%s has format %d and layout %d, which need a newer raftmq", s.path, version, layout)
	}
	s.salt = salt(b[segmentSaltAt:])
	s.before = link{index: order.Uint64(b[20:]), term: order.Uint64(b[28:]), chain: Hash(b[36:])}
	if s.first() != first {
		return s, s.corrupt(0, 0, fmt.Errorf("the segment begins at entry %d, not as its name says", s.first()))
	}
	return s, nil
}

// seal returns the table and trailer that belong at s.end.
func (s *segment) seal() []byte {
	b := make([]byte, 0, len(s.offsets)*offsetBytes+trailerBytes)
	for _, offset := range s.offsets {
		b = order.AppendUint32(b, offset)
	}
	table := len(b)
	b = append(b, s.salt[:]...)
	b = order.AppendUint32(b, uint32(s.count))
	return order.AppendUint32(b, checksumAt(s.end+int64(table), b[table:]))
}

// readTrailer returns s as the sealed segment that its file of this size holds.
func (s *segment) readTrailer(f file, size int64) (segment, error) {
	at := max(size-trailerBytes, 0)
	b, err := readUpTo(f, at, trailerBytes)
	if err != nil {
		return segment{}, err
	}
	if len(b) < trailerBytes || salt(b) != s.salt || order.Uint32(b[12:]) != checksumAt(at, b[:12]) {
		return segment{}, s.corrupt(0, at, errNotSealed)
	}
	count := int64(order.Uint32(b[8:]))
	end := at - (count+1)*offsetBytes
	if end < segmentHeaderBytes {
		return segment{}, s.corrupt(0, at, errNotSealed)
	}
	return segment{path: s.path, salt: s.salt, before: s.before, headless: s.headless, count: int(count), end: end}, nil
}

// bounds returns where each of n records from index starts, and where the last
// ends. The table on disk needs no checksum: a record's own covers its offset.
func (s *segment) bounds(f file, index uint64, n int) ([]uint32, error) {
	skip := int(index - s.first())
	if s.offsets != nil {
		offsets := s.offsets[skip : skip+n+1]
		if slices.Contains(offsets, unknownOffset) {
			return nil, s.corrupt(index, int64(offsets[0]), errRecordLost)
		}
		return offsets, nil
	}
	at := s.end + int64(skip)*offsetBytes
	table, err := s.read(f, index, at, int64(n+1)*offsetBytes)
	if err != nil {
		return nil, err
	}
	offsets := make([]uint32, n+1)
	least := int64(segmentHeaderBytes)
	for i := range offsets {
		offsets[i] = order.Uint32(table[i*offsetBytes:])
		if offset := int64(offsets[i]); offset < least || offset > s.end {
			return nil, s.corrupt(index+uint64(max(i-1, 0)), at+int64(i)*offsetBytes, errTable)
		}
		least = int64(offsets[i]) + recordOverhead
	}
	return offsets, nil
}

var errTable = errors.New("the segment's table of offsets is damaged")

// read returns bytes that must be there, on behalf of entry index.
func (s *segment) read(f file, index uint64, offset, length int64) ([]byte, error) {
	b, err := readUpTo(f, offset, length)
	if err != nil {
		return nil, s.corrupt(index, offset, err)
	}
	if int64(len(b)) < length {
		return nil, s.corrupt(index, offset, errCutShort)
	}
	return b, nil
}

// parse checks that b, read from offset, is exactly the record of entry index.
func (s *segment) parse(index uint64, b []byte, offset int64) (Record, Hash, error) {
	record, h, err := parseRecord(index, b, s.salt, offset)
	if err == nil && h.size() != int64(len(b)) {
		err = errTable
	}
	if err != nil {
		return Record{}, Hash{}, s.corrupt(index, offset, err)
	}
	return record, h.chain, nil
}
