package journal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// SetBase durably drops all entries up to base, which must be committed, except
// for the live extents, which ReadExtent still gives. The base moves first, and
// then space is freed step by step. If that is cut short, by a crash, ctx or
// ErrNoSpace, a call with the same base or a later one finishes it.
func (j *Journal) SetBase(ctx context.Context, base Link, live []Extent) error {
	j.keeping.Lock()
	defer j.keeping.Unlock()
	live = within(sorted(live), 0, base.Index)
	if err := cmp.Or(ctx.Err(), j.checkBase(base, live)); err != nil || base.Index == 0 {
		return err
	}
	defer j.makeReserve()
	if err := j.withReserve(func() error { return j.moveBase(base.link(), live) }); err != nil {
		return err
	}
	j.forgetDropped(base.Index, live)
	return j.shrinkParts(ctx, live)
}

func (j *Journal) checkBase(base Link, live []Extent) error {
	j.mu.Lock()
	old, committed, err := j.base, j.committed, j.writable()
	j.mu.Unlock()
	switch {
	case err != nil:
		return err
	case base.Index > committed:
		return fmt.Errorf("cannot make entry %d the journal's base: it is committed only up to %d", base.Index, committed)
	case base.Index < old.index:
		return fmt.Errorf("cannot move the journal's base back from entry %d to %d", old.index, base.Index)
	}
	if own, err := j.link(base.Index); err != nil {
		return err
	} else if own != base.link() {
		return fmt.Errorf("cannot make entry %d the journal's base: its term or chain hash is not the journal's", base.Index)
	}
	for _, e := range within(live, 0, old.index) {
		if old.partOf(e.Index) == nil {
			return notKept(e)
		}
	}
	return nil
}

// moveBase needs next to no space, and frees the files in which nothing is live.
func (j *Journal) moveBase(base link, live []Extent) error {
	if err := j.mark(); err != nil {
		return err
	}
	if err := j.rollPast(base.index); err != nil && !errors.Is(err, ErrNoSpace) {
		return err
	}
	j.mu.Lock()
	next := j.base.successor()
	for _, s := range j.segments {
		if first, last := max(s.first(), next.index+1), min(s.last(), base.index); first <= last {
			next.parts = append(next.parts, part{First: first, Last: last, Segment: s.first()})
		}
	}
	j.mu.Unlock()
	if base != next.link {
		next.link, next.end = base, j.recordEnd(base.index)
	}
	next.parts = slices.DeleteFunc(next.parts, func(p part) bool { return len(within(live, p.First, p.Last)) == 0 })
	return j.commitBase(next)
}

// recordEnd returns where the record of entry index ends, or else unknownOffset.
func (j *Journal) recordEnd(index uint64) (end int64) {
	if err := j.fromDisk(index, func(s *segment, f file) error {
		h, start, err := s.header(f, index)
		end = start + h.size()
		return err
	}); err != nil {
		return unknownOffset
	}
	return end
}

// rollPast ends the active segment if it holds entry index, so that it can go as
// soon as the base has passed it, on a disk smaller than a segment too.
func (j *Journal) rollPast(index uint64) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	s, head, err := *j.active(), j.head, j.writable()
	j.mu.Unlock()
	if err != nil || s.first() > index {
		return err
	}
	if _, err := j.roll(s, head); err != nil {
		return j.failUnlessFull(err)
	}
	return nil
}

func (j *Journal) forgetDropped(base uint64, live []Extent) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for key, damage := range maps.Clone(j.damage) {
		if _, isLive := slices.BinarySearchFunc(live, damage.Extent, compareExtents); key.index <= base && !isLive {
			delete(j.damage, key)
		}
	}
}

// shrinkParts begins with the files that have least to copy, so that on a full
// disk each step makes room for the next.
func (j *Journal) shrinkParts(ctx context.Context, live []Extent) error {
	parts := slices.Clone(j.currentBase().parts)
	liveBytes := map[string]int64{}
	for _, p := range parts {
		path := p.bodiesPath(j.dir)
		for _, e := range within(live, p.First, p.Last) {
			liveBytes[path] += int64(e.Length)
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int {
		return cmp.Compare(liveBytes[a.bodiesPath(j.dir)], liveBytes[b.bodiesPath(j.dir)])
	})
	var full error
	for _, p := range parts {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := j.withReserve(func() error {
			return j.shrink(p, within(live, p.First, p.Last), liveBytes[p.bodiesPath(j.dir)])
		})
		if errors.Is(err, ErrNoSpace) {
			full = err
		} else if err != nil {
			return err
		}
	}
	return full
}

// shrink gives p a table of just the live extents, and copies them to a file of
// their own if the one that they are in is mostly dead.
func (j *Journal) shrink(p part, live []Extent, liveInFile int64) error {
	rows, err := j.locateExtents(&p, live)
	if err != nil {
		return err
	}
	size, err := fileSize(j.options.disk, p.bodiesPath(j.dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	j.mu.Lock()
	inUse := p.Segment == j.segments[0].first()
	j.mu.Unlock()
	// An extent whose place is lost needs a new one, for a repair to fill.
	move := !inUse && 2*liveInFile < size || slices.ContainsFunc(rows, func(r row) bool { return r.position == unknownPosition })
	if !move && p.Table != 0 && p.Rows == uint64(len(rows)) {
		return nil
	}
	return j.replacePart(p, rows, move)
}

// replacePart commits a new table for p, and with move a new file of bodies.
func (j *Journal) replacePart(p part, rows []row, move bool) (err error) {
	next := j.currentBase().successor()
	fresh := next.partOf(p.First)
	fresh.Table, fresh.Rows = next.generation, uint64(len(rows))
	if move {
		fresh.Segment, fresh.Bodies = 0, next.generation
		err = j.copyBodies(p.bodiesPath(j.dir), fresh.bodiesPath(j.dir), rows)
	}
	if err == nil {
		err = createFile(j.options.disk, fresh.tablePath(j.dir), encodeTable(rows))
	}
	if err == nil {
		err = j.commitBase(next)
	}
	if errors.Is(err, ErrNoSpace) {
		return errors.Join(err, j.sweep())
	}
	return err
}

// locateExtents returns a row for each extent of p, from checked bytes only.
func (j *Journal) locateExtents(p *part, extents []Extent) ([]row, error) {
	rows := make([]row, len(extents))
	if p.Table != 0 {
		table, err := j.allRows(p)
		for i, e := range extents {
			position, _ := findRow(table, e)
			rows[i] = row{e, position}
		}
		return rows, err
	}
	offsets, err := j.surveyPart(p)
	for i, e := range extents {
		rows[i] = row{e, unknownPosition}
		if at := e.Index - p.Segment; at+1 < uint64(len(offsets)) && offsets[at] != unknownOffset {
			position := int64(offsets[at]) + recordHeaderBytes + int64(e.Offset)
			if position+int64(e.Length) < int64(offsets[at+1]) {
				rows[i].position = position
			}
		}
	}
	return rows, err
}

// allRows returns the rows of p that can still be read.
func (j *Journal) allRows(p *part) ([]row, error) {
	f, err := j.options.disk.Open(p.tablePath(j.dir), os.O_RDONLY)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	defer f.Close()
	return p.readRows(f, 0, int64(p.Rows)), nil
}

// surveyPart returns the offsets of the records in the segment of p.
func (j *Journal) surveyPart(p *part) ([]uint32, error) {
	f, err := j.options.disk.Open(p.bodiesPath(j.dir), os.O_RDONLY)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	defer f.Close()
	s, err := j.loadHeader(f, p.Segment, &tail{})
	if err == nil {
		_, err = s.surveyTo(f, p.Last)
	}
	return s.offsets, err
}

// copyBodies writes the bodies of rows to a new file, and updates their positions.
// A damaged one keeps its room, and is noted for repair.
func (j *Journal) copyBodies(from, to string, rows []row) error {
	source := &window{}
	f, err := j.options.disk.Open(from, os.O_RDONLY)
	if err == nil {
		defer f.Close()
		source.file = f
		source.size, err = f.Size()
	}
	if unlessAbsent(err) != nil {
		return err
	}
	return createFileWith(j.options.disk, to, func(f file) error {
		out := bufio.NewWriterSize(io.NewOffsetWriter(f, 0), windowBytes)
		var position int64
		for i, r := range rows {
			var body []byte
			if r.position != unknownPosition {
				body, _ = source.bytes(r.position, int64(r.Length)) // what cannot be read is damaged
			}
			if !r.matches(body) {
				j.noteAll([]*CorruptError{{File: to, Offset: position, Index: r.Index, Extent: r.Extent, Cause: errExtentSum}})
				body = append(make([]byte, 0, r.Length), body...)[:r.Length]
			}
			if _, err := out.Write(body); err != nil {
				return err
			}
			rows[i].position = position
			position += int64(r.Length)
		}
		return out.Flush()
	})
}
