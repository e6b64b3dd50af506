package journal

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

const (
	// A sync that changes the file's size costs a commit of the file system's own
	// journal. So while appends are small, one that reaches the end of the file
	// brings zeros for the next ones to overwrite. For large appends that would
	// double the I/O and save little.
	smallAppendBytes = 32 << 10
	// The zeros grow with the segment, so that a new journal stays small.
	minAheadBytes = 32 << 10
	maxAheadBytes = 512 << 10

	// maxKeptBufferBytes covers a usual append. A larger buffer is let go.
	maxKeptBufferBytes = 16 << 20
)

// writer is the active segment's file, and memory that appends reuse.
type writer struct {
	file   file
	size   int64 // of the file, with the zeros written ahead
	peak   int64 // the size of the largest recent append, fading with each one since
	buffer []byte
	chains []Hash
}

// Append adds records, which must follow the last index without a gap, by one
// write and one sync. The journal keeps their Data, which must not change
// afterwards. ErrNoSpace changes nothing. Once a write or a sync has failed in any
// other way, every later change fails.
func (j *Journal) Append(records []Record) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	head, err := j.write(records)
	if err != nil || len(records) == 0 {
		return err
	}
	if err := j.syncAppend(); err != nil {
		return j.fail(err)
	}
	j.publish(records, head, nil)
	return nil
}

func (j *Journal) syncAppend() error {
	if synced := j.options.Synced; synced != nil {
		defer func(began time.Time) { synced(time.Since(began)) }(time.Now())
	}
	return j.writer.sync()
}

// lateSync is the sync of an append that has returned already.
type lateSync struct {
	first uint64 // of its entries
	done  chan struct{}
	err   error
}

// AppendEarly is Append, but returns once the records can be read, while they are
// being synced. Nothing may count on them before AwaitSync. If that sync fails,
// failed is told. The next change waits for it, so only one append is ever torn.
func (j *Journal) AppendEarly(records []Record, failed func(error)) error {
	j.writing.Lock()
	head, err := j.write(records)
	if err != nil || len(records) == 0 {
		j.writing.Unlock()
		return err
	}
	late := &lateSync{first: records[0].Index, done: make(chan struct{})}
	j.publish(records, head, late)
	go func() {
		defer j.writing.Unlock()
		defer close(late.done)
		if err := j.syncAppend(); err != nil {
			late.err = j.fail(err)
			failed(late.err)
			return
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.syncing = nil
		j.scheduleMark()
	}()
	return nil
}

// AwaitSync returns once the entries that have been appended, up to index, are synced.
func (j *Journal) AwaitSync(index uint64) error {
	j.mu.Lock()
	late := j.syncing
	j.mu.Unlock()
	if late == nil || index < late.first {
		return nil
	}
	<-late.done
	return late.err
}

// write puts records in the file, and returns the last one's link. The caller
// holds writing.
func (j *Journal) write(records []Record) (link, error) {
	j.mu.Lock()
	s, head, err := *j.active(), j.head, j.writable()
	j.mu.Unlock()
	if err != nil || len(records) == 0 {
		return head, err
	}
	size, err := appendSize(head.index, records)
	if err != nil {
		return head, err
	}
	if s.count > 0 && s.end+size > j.options.SegmentBytes {
		if s, err = j.roll(s, head); err != nil {
			return head, j.failUnlessFull(err)
		}
		j.makeReserve()
	}
	if head, err = j.writer.append(&s, head, records, size, j.options.SegmentBytes); err != nil {
		return head, j.failUnlessFull(err)
	}
	return head, nil
}

func appendSize(last uint64, records []Record) (int64, error) {
	var size int64
	for _, r := range records {
		if last++; r.Index != last {
			return 0, fmt.Errorf("cannot append entry %d to the journal: entry %d comes next", r.Index, last)
		}
		size += recordOverhead + int64(len(r.Data))
	}
	if size > maxAppendBytes {
		return 0, fmt.Errorf("cannot append %d bytes to the journal at once: the limit is %d", size, maxAppendBytes)
	}
	return size, nil
}

// append writes records, of this size, at the end of s. It returns the new head.
func (w *writer) append(s *segment, head link, records []Record, size, segmentBytes int64) (link, error) {
	w.peak = max(size, w.peak-w.peak/16)
	var ahead int64
	if end := s.end + size; end > w.size && w.peak <= smallAppendBytes {
		ahead = min(max(end, minAheadBytes), maxAheadBytes, max(segmentBytes-end, 0))
	}

	b := slices.Grow(w.buffer[:0], int(size+ahead))
	w.chains = w.chains[:0]
	for position, r := range records {
		head = head.next(r)
		w.chains = append(w.chains, head.chain)
		b = appendRecord(b, s.salt, s.end+int64(len(b)), position, r, head.chain)
	}
	b = b[:size+ahead]
	clear(b[size:])
	if cap(b) <= maxKeptBufferBytes {
		w.buffer = b
	}
	err := write(w.file, b, s.end)
	if errors.Is(err, ErrNoSpace) && ahead > 0 {
		b = b[:size]
		err = write(w.file, b, s.end)
	}
	if err != nil {
		return head, w.takeBack(s.end, err)
	}
	w.size = max(w.size, s.end+int64(len(b)))
	return head, nil
}

// sync makes the last append durable.
func (w *writer) sync() error { return w.file.SyncData() }

// takeBack removes what a write that found the disk full has left after end. It
// returns the write's error, unless that fails too.
func (w *writer) takeBack(end int64, err error) error {
	if errors.Is(err, ErrNoSpace) {
		return cmp.Or(w.cut(end), err)
	}
	return err
}

// cut durably ends the file at size, so that no old byte can follow a new record.
func (w *writer) cut(size int64) error {
	if err := w.file.Truncate(size); err != nil {
		return err
	}
	w.size = size
	return w.file.SyncData()
}

// switchTo has the writer go on in s, whose file ends with its records.
func (w *writer) switchTo(d disk, s *segment) error {
	f, err := d.Open(s.path, os.O_WRONLY)
	if err != nil {
		return err
	}
	old := w.file
	w.file, w.size = f, s.end
	return old.Close()
}

// publish shows readers the records that the writer has just synced, or is syncing.
func (j *Journal) publish(records []Record, head link, syncing *lateSync) {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.active()
	for i, r := range records {
		s.count++
		s.end += recordOverhead + int64(len(r.Data))
		s.offsets = append(s.offsets, uint32(s.end))
		j.cache.add(cached{r, j.writer.chains[i]}, j.options.CacheBytes)
	}
	j.head, j.syncing = head, syncing
	if head.index >= j.owed {
		j.owed = 0
	}
	j.scheduleMark()
}

// roll seals the full segment and begins the next. The seal is durable first, so
// only the last segment can ever be without one.
func (j *Journal) roll(full segment, head link) (segment, error) {
	seal := full.seal()
	if err := write(j.writer.file, seal, full.end); err != nil {
		return segment{}, j.writer.takeBack(full.end, err)
	}
	if err := j.writer.cut(full.end + int64(len(seal))); err != nil {
		return segment{}, err
	}
	next, err := createSegment(j.options.disk, j.dir, head)
	if err != nil {
		return segment{}, j.writer.takeBack(full.end, err)
	}
	if err := j.writer.switchTo(j.options.disk, &next); err != nil {
		return segment{}, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Contains(full.offsets, unknownOffset) {
		j.active().offsets = nil
	}
	j.segments = append(j.segments, next)
	return next, nil
}
