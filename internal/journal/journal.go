// Package journal is the Raft log on disk, and with it the audit record and the
// store of message bodies. docs/formats.md describes the formats.
//
// An Append that has returned survives a crash. Whatever is read is checked, so
// damage gives a *CorruptError and never wrong bytes. A SHA-256 chain covers
// every entry and nothing else, so it is equal on all nodes.
//
// A Journal is safe for concurrent use, and its readers never wait for a sync.
package journal

import (
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
)

// Record types, with the values of raft.LogType.
const (
	TypeCommand       uint8 = 0
	TypeConfiguration uint8 = 5
)

const (
	// defaultSegmentBytes bounds what Open reads, which is the last segment.
	defaultSegmentBytes = 64 << 20
	// DefaultCacheBytes covers what replication and prompt consumers read back.
	DefaultCacheBytes = 32 << 20
	// maxSegmentBytes and maxAppendBytes together keep offsets within 31 bits.
	maxSegmentBytes = 512 << 20
	maxAppendBytes  = 1 << 30
)

var (
	// ErrOutOfRange means that the journal has no such index. It never means damage.
	ErrOutOfRange = errors.New("index is outside the journal")
	// ErrNoSpace means that the disk is full. An Append that gives it has changed
	// nothing, and a later one may succeed.
	ErrNoSpace = errors.New("the journal's disk is full")
	// ErrMismatch means that the bytes offered for a repair or an install are wrong.
	ErrMismatch = errors.New("the bytes do not belong in this journal")
	// ErrNoJournal is OpenReadOnly's answer to a directory that holds no journal.
	ErrNoJournal = errors.New("no journal found")
	// ErrClosed is the answer to a call after Close.
	ErrClosed = errors.New("journal is closed")
	// ErrReadOnly is the answer to a change of a journal from OpenReadOnly.
	ErrReadOnly = errors.New("journal is open read-only")
)

// Record is one entry of the Raft log.
type Record struct {
	Index, Term uint64
	Type        uint8
	Data        []byte
}

// Hash is a link of the chain. It covers one entry and all before it.
type Hash [32]byte

// String gives the hash in hexadecimal.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// CorruptError names damage that a crash cannot explain.
type CorruptError struct {
	File   string
	Offset int64
	Index  uint64 // 0 when the damage is in no entry
	Extent Extent // set for a kept body, at or before the base
	Mended bool   // Scrub has rebuilt it from the journal's own bytes
	Cause  error
}

func (e *CorruptError) Error() string {
	if e.Index == 0 {
		return fmt.Sprintf("journal is corrupt in %s at offset %d: %v", e.File, e.Offset, e.Cause)
	}
	return fmt.Sprintf("journal entry %d is corrupt in %s at offset %d: %v", e.Index, e.File, e.Offset, e.Cause)
}

func (e *CorruptError) Unwrap() error { return e.Cause }

// Options adjusts a journal. The zero value gives the defaults.
type Options struct {
	Logger hclog.Logger
	// SegmentBytes is the size at which a new segment file begins.
	SegmentBytes int64
	// CacheBytes bounds the memory that holds recent entries.
	CacheBytes int64
	// Synced, if set, is told how long each append's sync took.
	Synced func(time.Duration)

	disk disk
}

// Journal is an open journal. Its locks are taken in the order of their fields.
type Journal struct {
	dir      string
	options  Options
	readOnly bool
	files    filePool
	recent   atomic.Pointer[page] // the rows of kept bodies that were last looked up

	keeping sync.Mutex // held across changes to the base and to what it keeps

	writing sync.Mutex // held across the I/O of Append, TruncateFrom and Close
	writer  writer

	marking sync.Mutex // held across the I/O of the marker
	marker  markerFile

	// reading is shared across reads from disk. A truncation takes it for an
	// instant, so that no reader is left looking at bytes about to be replaced.
	reading sync.RWMutex

	mu        sync.Mutex // never held across I/O
	segments  []segment  // oldest first, never empty; all but the last are sealed
	base      *baseState
	damage    map[damageKey]*CorruptError
	head      link      // the last entry
	syncing   *lateSync // set while the last entries are not synced
	committed uint64
	owed      uint64 // if not 0, an index that was once synced and is now missing
	cache     cache
	markTimer *time.Timer // set while a write of the marker is scheduled
	failure   error
	closed    bool
}

// link is what the next entry needs to know of the one before it.
type link struct {
	index, term uint64
	chain       Hash
}

// FirstIndex returns the index after the base, or 0 if there never was an entry.
func (j *Journal) FirstIndex() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.head.index == 0 {
		return 0
	}
	return j.base.index + 1
}

// LastIndex returns the index of the last entry, or 0 if there is none.
func (j *Journal) LastIndex() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.head.index
}

// LastTerm returns the term of the last entry, or 0 if there is none.
func (j *Journal) LastTerm() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.head.term
}

// Bytes returns the size of all records, with their headers, dropped ones too. A
// journal that was installed counts from its first base.
func (j *Journal) Bytes() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	total := j.base.dropped
	for i := range j.segments {
		total += j.segments[i].end - segmentHeaderBytes
	}
	return total
}

// Committed returns the committed mark, which is never beyond LastIndex.
func (j *Journal) Committed() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.committed
}

// SetCommitted raises the committed mark, at most to LastIndex. It does no I/O:
// the marker on disk follows within 100 ms.
func (j *Journal) SetCommitted(index uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if index = min(index, j.head.index); index > j.committed {
		j.committed = index
		j.scheduleMark()
	}
}

// Missing reports whether the disk has lost entries that were synced, and up to
// which index. That lasts, over restarts too, until the journal reaches the index
// again or ClearMissing is called.
func (j *Journal) Missing() (syncedUpTo uint64, missing bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.owed, j.owed != 0
}

// ClearMissing forgets the loss that Missing reports, for a node that has caught
// up with a leader. The marker on disk follows within 100 ms.
func (j *Journal) ClearMissing() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.owed != 0 {
		j.owed = 0
		j.scheduleMark()
	}
}

// Close brings the marker up to date and releases the files.
func (j *Journal) Close() error {
	j.keeping.Lock()
	defer j.keeping.Unlock()
	j.writing.Lock()
	defer j.writing.Unlock()

	j.reading.Lock()
	j.mu.Lock()
	wasClosed := j.closed
	j.closed, j.cache = true, cache{}
	if j.markTimer != nil {
		j.markTimer.Stop()
	}
	j.mu.Unlock()
	j.files.closeAll()
	j.reading.Unlock()
	if wasClosed || j.readOnly {
		return nil
	}

	err := j.mark()
	j.marking.Lock()
	defer j.marking.Unlock()
	return errors.Join(err, j.marker.close(), j.writer.file.Close())
}

// fail stops all further writing. After a failed sync the kernel may have dropped
// the pages, so a second try could succeed without the data being on disk.
func (j *Journal) fail(err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure == nil {
		j.failure = fmt.Errorf("journal cannot be written any more: %w", err)
	}
	return j.failure
}

// writable says why the journal takes no changes. The caller holds mu.
func (j *Journal) writable() error {
	switch {
	case j.closed:
		return ErrClosed
	case j.readOnly:
		return ErrReadOnly
	}
	return j.failure
}

// changeable is writable for a caller that does not hold mu.
func (j *Journal) changeable() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.writable()
}

// active returns the segment that is appended to. The caller holds mu.
func (j *Journal) active() *segment { return &j.segments[len(j.segments)-1] }
