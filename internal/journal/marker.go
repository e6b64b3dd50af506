package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	markerName  = "marker"
	markerMagic = "RMQMARK\n"
	// The marker has two slots, each in a page of its own, written in turn. A torn
	// write therefore leaves the state before it.
	markerSlots     = 2
	markerPageBytes = 4096
	markerSlotBytes = 48

	// markDelay leaves half of the promised 100 ms for the write itself.
	markDelay = 50 * time.Millisecond
)

// marks is what the marker says.
type marks struct {
	synced, committed, owed uint64
}

type markerFile struct {
	file     file   // nil when closed or read-only
	sequence uint64 // of the newer slot
	written  marks
	sound    int // how many slots were, when it was read
}

func encodeMarks(m marks, sequence uint64) []byte {
	b := []byte(markerMagic)
	b = order.AppendUint32(b, Format)
	b = order.AppendUint64(b, sequence)
	b = order.AppendUint64(b, m.synced)
	b = order.AppendUint64(b, m.committed)
	b = order.AppendUint64(b, m.owed)
	return order.AppendUint32(b, checksum(b))
}

func createMarker(d disk, dir string, m marks) (markerFile, error) {
	b := make([]byte, markerSlots*markerPageBytes)
	for slot := range markerSlots {
		copy(b[slot*markerPageBytes:], encodeMarks(m, uint64(slot)))
	}
	return markerFile{sequence: markerSlots - 1, written: m}, createFile(d, filepath.Join(dir, markerName), b)
}

// readMarker returns the newer of the sound slots.
func readMarker(d disk, dir string) (markerFile, error) {
	path := filepath.Join(dir, markerName)
	f, err := d.Open(path, os.O_RDONLY)
	if err != nil {
		return markerFile{}, err
	}
	defer f.Close()

	var newest markerFile
	for slot := range int64(markerSlots) {
		b, err := readUpTo(f, slot*markerPageBytes, markerSlotBytes)
		if err != nil {
			return markerFile{}, err
		}
		const sumAt = markerSlotBytes - 4
		if len(b) < markerSlotBytes || string(b[:8]) != markerMagic || order.Uint32(b[sumAt:]) != checksum(b[:sumAt]) {
			continue
		}
		if version := order.Uint32(b[8:]); version != Format {
			return markerFile{}, fmt.Errorf("%s has format %d, which needs a newer raftmq", path, version)
		}
		if sequence := order.Uint64(b[12:]); newest.sound == 0 || sequence > newest.sequence {
			newest.sequence = sequence
			newest.written = marks{synced: order.Uint64(b[20:]), committed: order.Uint64(b[28:]), owed: order.Uint64(b[36:])}
		}
		newest.sound++
	}
	if newest.sound == 0 {
		return markerFile{}, &CorruptError{File: path, Cause: errors.New("both copies of the marker are damaged")}
	}
	return newest, nil
}

// write records m. Lowered marks go into both slots, so that damage to one
// cannot bring back a claim to entries that were dropped on purpose.
func (f *markerFile) write(m marks) error {
	if m == f.written {
		return nil
	}
	copies := 1
	if m.synced < f.written.synced {
		copies = markerSlots
	}
	return f.writeSlots(m, copies)
}

func (f *markerFile) writeSlots(m marks, copies int) error {
	for range copies {
		next := f.sequence + 1
		if err := writeSynced(f.file, encodeMarks(m, next), int64(next%markerSlots)*markerPageBytes); err != nil {
			return err
		}
		f.sequence = next
	}
	f.written = m
	return nil
}

func (f *markerFile) close() error {
	open := f.file
	f.file = nil
	return open.Close()
}

// scheduleMark has the marker follow a change soon. The caller holds mu.
func (j *Journal) scheduleMark() {
	if j.markTimer != nil || j.writable() != nil {
		return
	}
	j.markTimer = time.AfterFunc(markDelay, func() {
		j.mu.Lock()
		j.markTimer = nil
		j.mu.Unlock()
		if err := j.mark(); errors.Is(err, ErrNoSpace) {
			j.mu.Lock()
			j.scheduleMark()
			j.mu.Unlock()
		} else if err != nil {
			j.options.Logger.Error("cannot write the journal's marker", "error", err)
		}
	})
}

// mark brings the marker up to date.
func (j *Journal) mark() error {
	j.marking.Lock()
	defer j.marking.Unlock()

	j.mu.Lock()
	now, failure := j.marks(), j.failure
	j.mu.Unlock()
	if failure != nil || j.marker.file == nil {
		return failure
	}
	if err := j.withReserve(func() error { return j.marker.write(now) }); err != nil {
		return j.failUnlessFull(err)
	}
	return nil
}

// marks returns what the marker should say. The caller holds mu.
func (j *Journal) marks() marks {
	synced := j.head.index
	if j.syncing != nil {
		synced = j.syncing.first - 1
	}
	return marks{synced: synced, committed: j.committed, owed: j.owed}
}

// Flush returns once the marker on disk has the committed mark, so that
// OpenReadOnly sees all of it.
func (j *Journal) Flush() error {
	if err := j.changeable(); err != nil {
		return err
	}
	return j.mark()
}

// mendMarker rewrites the marker if a slot is damaged. Beside a running node a
// slot may be half written, so a read-only journal does not judge.
func (j *Journal) mendMarker() (*CorruptError, error) {
	j.marking.Lock()
	defer j.marking.Unlock()
	if j.marker.file == nil {
		return nil, nil
	}
	found, err := readMarker(j.options.disk, j.dir)
	if found.sound == markerSlots || err != nil && !isCorrupt(err) {
		return nil, err
	}
	damage := &CorruptError{File: filepath.Join(j.dir, markerName), Cause: errors.New("a copy of the marker is damaged")}
	return j.mend(damage, func() error {
		// The damaged slot goes first, so that a crash leaves a sound one.
		if found.sound > 0 && found.sequence%markerSlots != j.marker.sequence%markerSlots {
			j.marker.sequence++
		}
		return j.marker.writeSlots(j.marker.written, markerSlots)
	})
}
