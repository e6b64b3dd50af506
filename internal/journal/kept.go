package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sort"
	"strings"
)

const (
	tableSuffix  = ".kept"
	bodiesSuffix = ".bodies"

	rowBytes = 32
	// pageRows are read together, since a queue is mostly read in order.
	pageRows = 128
)

var errRow = errors.New("the table of kept bodies is damaged")

// Extent is a stretch of an entry's data, with its CRC-32C.
type Extent struct {
	Index               uint64
	Offset, Length, Sum uint32
}

func compareExtents(a, b Extent) int {
	if a.Index != b.Index {
		return cmp.Compare(a.Index, b.Index)
	}
	return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Length, b.Length), cmp.Compare(a.Sum, b.Sum))
}

// SortExtents puts extents in order and removes repeats, in place.
func SortExtents(extents []Extent) []Extent {
	slices.SortFunc(extents, compareExtents)
	return slices.Compact(extents)
}

// sorted is SortExtents that leaves its argument alone.
func sorted(extents []Extent) []Extent {
	for i := 1; i < len(extents); i++ {
		if compareExtents(extents[i-1], extents[i]) >= 0 {
			return SortExtents(slices.Clone(extents))
		}
	}
	return extents
}

// within returns those of the sorted extents that lie in entries first to last.
func within(extents []Extent, first, last uint64) []Extent {
	extents = extents[sort.Search(len(extents), func(i int) bool { return extents[i].Index >= first }):]
	return extents[:sort.Search(len(extents), func(i int) bool { return extents[i].Index > last })]
}

// part is what is kept of a run of entries at or before the base: a table of
// their live extents, which lie in their old segment or in a file of bodies.
type part struct {
	First, Last uint64
	Segment     uint64 // the first index of the segment with the bodies, or 0
	Bodies      uint64 // the generation of the file with the bodies, if not
	Table       uint64 // the table's generation, or 0 until there is one
	Rows        uint64
}

func (p *part) tablePath(dir string) string {
	return filepath.Join(dir, fmt.Sprintf("%020d-%d%s", p.First, p.Table, tableSuffix))
}

func (p *part) bodiesPath(dir string) string {
	if p.Segment != 0 {
		return segmentPath(dir, p.Segment)
	}
	return filepath.Join(dir, fmt.Sprintf("%020d-%d%s", p.First, p.Bodies, bodiesSuffix))
}

func isKeptFile(path string) bool {
	path = strings.TrimSuffix(path, tempSuffix)
	return strings.HasSuffix(path, tableSuffix) || strings.HasSuffix(path, bodiesSuffix)
}

// row says where in its part's bodies an extent is.
type row struct {
	Extent
	position int64
}

const unknownPosition = -1

// encodeTable gives a table's file, which has all the rows twice.
func encodeTable(rows []row) []byte {
	b := make([]byte, 0, 2*len(rows)*rowBytes)
	for range 2 {
		for _, r := range rows {
			start := len(b)
			b = order.AppendUint64(b, r.Index)
			b = order.AppendUint32(b, r.Offset)
			b = order.AppendUint32(b, r.Length)
			b = order.AppendUint32(b, r.Sum)
			b = order.AppendUint64(b, uint64(r.position))
			b = order.AppendUint32(b, checksumAt(int64(start), b[start:]))
		}
	}
	return b
}

func parseRow(b []byte, offset int64) (row, bool) {
	const sumAt = rowBytes - 4
	if len(b) < rowBytes || order.Uint32(b[sumAt:]) != checksumAt(offset, b[:sumAt]) {
		return row{}, false
	}
	return row{Extent{order.Uint64(b), order.Uint32(b[8:]), order.Uint32(b[12:]), order.Uint32(b[16:])}, int64(order.Uint64(b[20:]))}, true
}

// readRows returns up to n rows, leaving out those of which both copies are bad.
func (p *part) readRows(f file, from, n int64) []row {
	n = min(n, int64(p.Rows)-from)
	b, _ := readUpTo(f, from*rowBytes, n*rowBytes) // what cannot be read is damaged
	rows := make([]row, 0, n)
	for i := range n {
		r, ok := parseRow(b[min(i*rowBytes, int64(len(b))):], (from+i)*rowBytes)
		if !ok {
			at := (int64(p.Rows) + from + i) * rowBytes
			spare, _ := readUpTo(f, at, rowBytes)
			r, ok = parseRow(spare, at)
		}
		if ok {
			rows = append(rows, r)
		}
	}
	return rows
}

// page is a run of rows of one table.
type page struct {
	of   part
	rows []row
}

func findRow(rows []row, e Extent) (int64, bool) {
	i, ok := slices.BinarySearchFunc(rows, e, func(r row, e Extent) int { return compareExtents(r.Extent, e) })
	if !ok {
		return unknownPosition, false
	}
	return rows[i].position, true
}

// lookUp returns where the table of p says that e is.
func (j *Journal) lookUp(p *part, e Extent) (int64, error) {
	if recent := j.recent.Load(); recent != nil && recent.of == *p {
		if position, ok := findRow(recent.rows, e); ok {
			return position, nil
		}
	}
	f, err := j.files.take(p.tablePath(j.dir))
	if err != nil {
		return 0, lostFile(p.tablePath(j.dir), e, err)
	}
	defer j.files.giveBack(f)

	sound := true
	from := sort.Search(int(p.Rows), func(i int) bool {
		rows := p.readRows(f, int64(i), 1)
		sound = sound && len(rows) == 1
		return !sound || compareExtents(rows[0].Extent, e) >= 0
	})
	n := int64(pageRows)
	if !sound {
		from, n = 0, int64(p.Rows)
	}
	rows := p.readRows(f, int64(from), n)
	if position, ok := findRow(rows, e); ok {
		j.recent.Store(&page{*p, rows})
		return position, nil
	}
	if !sound {
		return 0, &CorruptError{File: f.path, Index: e.Index, Extent: e, Cause: errRow}
	}
	return 0, notKept(e)
}

func notKept(e Extent) error {
	return fmt.Errorf("%w: retention has dropped entry %d, and has not kept its %d bytes at offset %d", ErrOutOfRange, e.Index, e.Length, e.Offset)
}

func lostFile(path string, e Extent, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &CorruptError{File: path, Index: e.Index, Extent: e, Cause: err}
	}
	return err
}

// readKept is ReadExtent at or before the base.
func (j *Journal) readKept(e Extent) ([]byte, error) {
	j.reading.RLock()
	defer j.reading.RUnlock()
	j.mu.Lock()
	base, closed := j.base, j.closed
	j.mu.Unlock()
	if closed {
		return nil, ErrClosed
	}
	for {
		b, err := j.readPart(base.partOf(e.Index), e)
		if err == nil {
			return b, nil
		}
		if base = j.newerBase(base); base == nil {
			return nil, err
		}
	}
}

func (j *Journal) readPart(p *part, e Extent) ([]byte, error) {
	if p == nil {
		return nil, notKept(e)
	}
	f, err := j.files.take(p.bodiesPath(j.dir))
	if err != nil {
		return nil, lostFile(p.bodiesPath(j.dir), e, err)
	}
	defer j.files.giveBack(f)

	if p.Table != 0 {
		position, err := j.lookUp(p, e)
		if err != nil {
			return nil, err
		}
		return readBody(f, row{e, position})
	}
	if b, err := readBody(f, row{e, j.guessPosition(f, p, e)}); err == nil {
		return b, nil
	}
	rows, err := j.locateExtents(p, []Extent{e})
	if err != nil {
		return nil, err
	}
	return readBody(f, rows[0])
}

// guessPosition is quick for a part that has no table yet, but trusts the frame
// of its segment.
func (j *Journal) guessPosition(f file, p *part, e Extent) int64 {
	j.mu.Lock()
	s := j.segments[0]
	j.mu.Unlock()
	if s.first() != p.Segment {
		// A failure here leaves a segment without entries.
		size, _ := f.Size()
		s, _ = readSegmentHeader(f, j.dir, p.Segment)
		s, _ = s.readTrailer(f, size)
	}
	if e.Index > s.last() {
		return unknownPosition
	}
	start, _, err := s.place(f, e.Index)
	if err != nil {
		return unknownPosition
	}
	return start + recordHeaderBytes + int64(e.Offset)
}

func readBody(f pooledFile, r row) ([]byte, error) {
	cause := errRecordLost
	if r.position != unknownPosition {
		b, err := readUpTo(f, r.position, int64(r.Length))
		if err == nil && r.matches(b) {
			return b, nil
		}
		cause = cmp.Or(err, errExtentSum)
	}
	return nil, &CorruptError{File: f.path, Offset: max(r.position, 0), Index: r.Index, Extent: r.Extent, Cause: cause}
}

func (e Extent) matches(body []byte) bool {
	return len(body) == int(e.Length) && checksum(body) == e.Sum
}
