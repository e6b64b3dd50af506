package journal

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"os"
	"slices"
)

// Scrub checks everything on disk, and yields all the damage that it finds. What
// the journal can rebuild from its own bytes it mends at once, and yields as
// Mended; the rest is also left in Damage. pace, if not nil, hears of the bytes
// read, with no lock held, and may wait.
func (j *Journal) Scrub(ctx context.Context, pace func(bytes int)) iter.Seq[*CorruptError] {
	return func(yield func(*CorruptError) bool) {
		s := &scrubber{Journal: j, ctx: ctx, pace: pace, yield: yield}
		s.report(j.mendMarker())
		j.keeping.Lock()
		damage, err := j.mendBase()
		j.keeping.Unlock()
		s.report(damage, err)

		j.mu.Lock()
		segments, parts := slices.Clone(j.segments), j.base.parts
		j.mu.Unlock()
		for _, p := range parts {
			s.part(p)
		}
		for _, segment := range segments {
			s.frame(&segment)
			s.records(segment.first(), segment.last())
		}
	}
}

type scrubber struct {
	*Journal
	ctx     context.Context
	pace    func(bytes int)
	yield   func(*CorruptError) bool
	stopped bool
}

func (s *scrubber) going() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.stopped && !s.closed && s.ctx.Err() == nil
}

func (s *scrubber) spent(bytes int) {
	if s.pace != nil {
		s.pace(bytes)
	}
}

// report yields damage, or else an error that kept something from being checked.
func (s *scrubber) report(damage *CorruptError, err error) {
	if damage == nil && err != nil && !errors.Is(err, ErrOutOfRange) && !errors.As(err, &damage) {
		damage = &CorruptError{File: s.dir, Cause: err}
	}
	if damage != nil && s.going() {
		s.stopped = !s.yield(damage)
	}
}

// frame looks first without holding up appends, which may mislead it, and looks
// again under their lock if something seems wrong.
func (s *scrubber) frame(of *segment) {
	if !s.going() {
		return
	}
	if fr, err := s.checkFrame(of.first()); err != nil || fr.damage != nil {
		s.writing.Lock()
		damage, err := s.mendFrame(of.first())
		s.writing.Unlock()
		s.report(damage, err)
	}
	if of.offsets == nil {
		for left := of.end; left > 0 && s.going(); left -= scanBytes {
			s.spent(int(min(left, scanBytes)))
		}
	}
}

func (s *scrubber) records(next, last uint64) {
	var batch []Scanned
	for s.going() {
		if next = max(next, s.currentBase().index+1); next > min(last, s.LastIndex()) {
			return
		}
		var err error
		before, anchored := s.recoveredLink(next - 1)
		batch, err = s.readBatch(batch[:0], next, last)
		size := 0
		for _, entry := range batch {
			if anchored && before.next(entry.Record).chain != entry.Chain && s.follows(before) {
				s.report(nil, s.note(&CorruptError{File: entry.File, Offset: entry.Offset, Index: entry.Index, Cause: errChain}))
			}
			before, anchored = link{entry.Index, entry.Term, entry.Chain}, true
			size += recordOverhead + len(entry.Data)
		}
		if next += uint64(len(batch)); err != nil {
			s.report(nil, err)
			next++
		}
		s.spent(size)
	}
}

// follows reports whether l is still in the log, and not replaced since it was read.
func (s *scrubber) follows(l link) bool {
	now, ok := s.recoveredLink(l.index)
	return ok && now == l
}

func (s *scrubber) part(p part) {
	if p.Table == 0 || !s.going() {
		return // which of its bytes are live is known only to the next SetBase
	}
	rows, damage, err := s.mendTable(p)
	s.report(damage, err)
	for len(rows) > 0 && s.going() {
		n, size := 0, 0
		for ; n < len(rows) && size < scanBytes; n++ {
			size += rowBytes + int(rows[n].Length)
		}
		// An ordinary read has the last word, since the bodies may have moved.
		for _, r := range s.suspects(&p, rows[:n]) {
			_, err := s.readKept(r.Extent)
			s.report(nil, s.note(err))
		}
		rows = rows[n:]
		s.spent(size)
	}
}

// suspects returns the rows whose bodies do not read back.
func (j *Journal) suspects(p *part, rows []row) []row {
	f, err := j.options.disk.Open(p.bodiesPath(j.dir), os.O_RDONLY)
	if err != nil {
		return rows
	}
	defer f.Close()
	w := &window{file: f}
	if w.size, err = f.Size(); err != nil {
		return rows
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		body, err := w.bytes(r.position, int64(r.Length))
		return err == nil && r.matches(body)
	})
}

// mendTable returns the rows of the part that now covers p, and rewrites its table
// if a copy of each row is left.
func (j *Journal) mendTable(p part) (rows []row, damage *CorruptError, err error) {
	j.keeping.Lock()
	defer j.keeping.Unlock()
	base := j.currentBase()
	now := base.partOf(p.First)
	if now == nil {
		return nil, nil, nil
	}
	if rows, err = j.allRows(now); err != nil {
		return nil, nil, err
	}
	path, want := now.tablePath(j.dir), encodeTable(rows)
	b, _ := readFile(j.options.disk, path) // what cannot be read is damaged
	whole := uint64(len(rows)) == now.Rows
	if whole && bytes.Equal(b, want) || j.newerBase(base) != nil {
		return rows, nil, nil
	}
	if damage = (&CorruptError{File: path, Cause: errRow}); whole {
		damage, err = j.mend(damage, func() error { return createFile(j.options.disk, path, want) })
	}
	return rows, damage, err
}
