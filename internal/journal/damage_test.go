package journal

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var markerPath = filepath.Join(testDir, markerName)

func placeOf(t *testing.T, j *Journal, index uint64) (path string, start, end int) {
	t.Helper()
	for entry, err := range j.Scan(index, index) {
		must(t, err)
		path, start, end = entry.File, int(entry.Offset), int(entry.Offset)+recordOverhead+len(entry.Data)
	}
	return path, start, end
}

// withOldMarker returns the disk with the marker of an earlier moment.
func withOldMarker(d, earlier *memDisk) *memDisk {
	d = d.afterKill()
	d.files[markerPath] = earlier.afterKill().files[markerPath]
	return d
}

func TestLastRecordLostFromEveryByte(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 600)
	log := grow(t, j, grow(t, j, nil, 1, 4, 40), 1, 2, 40)
	must(t, j.mark())
	before := d.afterKill()
	grow(t, j, log, 1, 1, 40)
	path, start, end := placeOf(t, j, 7)
	must(t, j.Close())

	losses := map[string]func(b []byte, at int) []byte{
		"cut":    func(b []byte, at int) []byte { return b[:at] },
		"zeroed": func(b []byte, at int) []byte { clear(b[at:]); return b },
	}
	for name, lose := range losses {
		for at := start; at < end; at++ {
			for marked, d := range map[bool]*memDisk{true: d.afterKill(), false: withOldMarker(d, before)} {
				d.files[path].data = lose(d.files[path].data, at)
				j := openOn(t, d, 600)
				expect(t, j, log)
				if _, missing := j.Missing(); missing != marked {
					t.Fatalf("%s at byte %d: missing is %v, but marked as synced is %v", name, at-start, missing, marked)
				}
				longer := grow(t, j, log, 2, 1, 5)
				must(t, j.Close())
				j = openOn(t, d, 600)
				expect(t, j, longer)
				if _, missing := j.Missing(); missing {
					t.Fatalf("%s at byte %d: still missing after the entry came again", name, at-start)
				}
				must(t, j.Close())
			}
		}
	}
}

// The marker knows of none of these appends, so the records alone must tell.
func TestHoleIsTornOnlyInTheLastAppend(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 0)
	fresh := d.afterKill()
	log := grow(t, j, grow(t, j, nil, 1, 3, 40), 1, 3, 40)
	defer j.Close()

	for index := uint64(1); index <= 6; index++ {
		path, start, end := placeOf(t, j, index)
		d := withOldMarker(d, fresh)
		clear(d.files[path].data[start:end])
		reopened := openOn(t, d, 0)
		if index <= 3 {
			expectCorrupt(t, reopened.Damage()[0], path, start, index)
			repairAll(t, reopened, log)
			expect(t, reopened, log)
			must(t, reopened.Close())
			continue
		}
		// The new record ends just where a sound one of the torn append began.
		want := grow(t, reopened, slices.Clone(log[:index-1]), 2, 1, 40)
		must(t, reopened.Close())
		reopened = openOn(t, d, 0)
		expect(t, reopened, want)
		must(t, reopened.Close())
	}
}

func TestBodyCannotPassForALaterAppend(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 0)
	fresh := d.afterKill()
	s := j.segments[0]
	body := appendRecord(nil, salt{}, s.end+recordHeaderBytes, 0, record(2, 1, 10), Hash{})
	body = appendRecord(body, s.salt, s.end, 0, record(2, 1, 10), Hash{})
	must(t, j.Append([]Record{{Index: 1, Term: 1, Data: body}}))
	must(t, j.Close())

	d = withOldMarker(d, fresh)
	clear(d.files[s.path].data[s.end:][:recordHeaderBytes])
	j = openOn(t, d, 0)
	defer j.Close()
	expect(t, j, nil)
}

func expectCorrupt(t *testing.T, err error, path string, offset int, index uint64) {
	t.Helper()
	corrupt, ok := errors.AsType[*CorruptError](err)
	if !ok || corrupt.File != path || corrupt.Offset != int64(offset) || corrupt.Index != index {
		t.Fatalf("got %v, want corruption of entry %d in %s at %d", err, index, path, offset)
	}
}

func scanError(j *Journal) (err error) {
	for _, err = range j.Scan(j.FirstIndex(), j.LastIndex()) {
	}
	return err
}

func expectSoundOrCorrupt(t *testing.T, j *Journal, log []Record) {
	t.Helper()
	var head link
	for _, want := range log {
		if head = head.next(want); want.Index < j.FirstIndex() {
			continue
		}
		got, getErr := j.Get(want.Index)
		chain, chainErr := j.Chain(want.Index)
		body, bodyErr := j.ReadExtent(want.Index, 0, uint32(len(want.Data)), checksum(want.Data))
		if getErr == nil && !same(got, want) || chainErr == nil && chain != head.chain || bodyErr == nil && !bytes.Equal(body, want.Data) {
			t.Fatalf("wrong bytes were served for entry %d", want.Index)
		}
		for _, err := range []error{getErr, chainErr, bodyErr} {
			if _, corrupt := errors.AsType[*CorruptError](err); err != nil && !corrupt {
				t.Fatalf("damage to entry %d gave %v", want.Index, err)
			}
		}
	}
}

func TestRewrittenRecordBreaksTheChain(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 0)
	log := grow(t, j, nil, 1, 3, 20)
	defer j.Close()
	path, start, end := placeOf(t, j, 2)
	first, forged := link{}.next(log[0]), record(2, 1, 20)
	forged.Data[3]++
	rewrite := func(chain Hash) {
		copy(d.files[path].data[start:], appendRecord(nil, j.segments[0].salt, int64(start), 1, forged, chain))
	}

	rewrite(first.next(log[1]).chain)
	expectCorrupt(t, scanError(j), path, start, 2)
	rewrite(first.next(forged).chain)
	expectCorrupt(t, scanError(j), path, end, 3)
}

func TestMarkerSurvivesDamageToOneSlot(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 0)
	log := grow(t, j, nil, 1, 5, 10)
	j.SetCommitted(2)
	must(t, errors.Join(j.mark(), j.TruncateFrom(4), j.Close()))

	for at := range markerSlotBytes {
		for slot := range markerSlots {
			d := d.afterKill()
			d.files[markerPath].data[slot*markerPageBytes+at] ^= 4
			j := openOn(t, d, 0)
			expect(t, j, log[:3])
			if _, missing := j.Missing(); missing || j.Committed() != 2 {
				t.Fatalf("slot %d, byte %d: missing %v, committed %d", slot, at, missing, j.Committed())
			}
			must(t, j.Close())
		}
	}
	clear(d.files[markerPath].data)
	_, err := openReadOnly(testDir, Options{disk: d})
	expectCorrupt(t, err, markerPath, 0, 0)
	j = openOn(t, d, 0)
	expect(t, j, log[:3])
	must(t, j.Close())
}

func TestLostFiles(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 1)
	var log []Record
	for range 3 {
		log = grow(t, j, log, 1, 2, 10)
	}
	j.SetCommitted(6)
	must(t, j.Close())

	for _, path := range []string{markerPath, segmentPath(testDir, 3)} {
		d := d.afterKill()
		delete(d.files, path)
		j := openOn(t, d, 1)
		repairAll(t, j, log)
		must(t, j.Close())
		j = openOn(t, d, 1)
		expect(t, j, log)
		must(t, j.Close())
	}
	headless := d.afterKill()
	delete(headless.files, segmentPath(testDir, 1))
	if _, err := Open(testDir, Options{disk: headless}); err == nil || !strings.Contains(err.Error(), "is gone") {
		t.Errorf("without the oldest segment: %v", err)
	}

	delete(d.files, segmentPath(testDir, 5))
	for _, step := range []struct {
		name string
		do   func()
		owed uint64
	}{
		{"a restart", func() {}, 6},
		{"a partial refill", func() { grow(t, j, log[:4], 1, 1, 10) }, 6},
		{"a truncation", func() { must(t, j.TruncateFrom(5)) }, 6},
		{"ClearMissing", func() { j.ClearMissing() }, 0},
	} {
		j = openOn(t, d, 1)
		step.do()
		must(t, j.Close())
		j = openOn(t, d, 1)
		if owed, missing := j.Missing(); owed != step.owed || missing != (owed != 0) || j.Committed() != 4 {
			t.Errorf("after %s: missing %v up to %d, committed %d", step.name, missing, owed, j.Committed())
		}
		must(t, j.Close())
	}
}

func TestSegmentDeletedWhileOpen(t *testing.T) {
	sound, log, live := everyKindOfFile(t)
	// The first holds the base and a kept body, and the last is being written.
	for _, first := range []uint64{4, 7, 10} {
		d, path := sound.afterKill(), segmentPath(testDir, first)
		j := openOn(t, d, 400)
		j.files.closeAll()
		delete(d.files, path)
		_, err := j.Get(first + 2)
		if expectCorrupt(t, err, path, 0, first+2); j.DamageCount() != 1 {
			t.Errorf("the damage is %v", j.Damage())
		}
		if first == 10 {
			if err := repair(j, log[9], linkAt(log, 10).Chain); err == nil || d.files[path] != nil {
				t.Errorf("a file that appends would not reach took the place of the active one: %v", err)
			}
			must(t, j.Close())
			continue
		}
		if from := j.RepairFrom(first + 2); from != max(first, 5) {
			t.Errorf("the repair of segment %d begins at entry %d", first, from)
		}
		repairAll(t, j, log)
		must(t, j.Close())
		j = openOn(t, d, 400)
		expect(t, j, log)
		expectKept(t, j, log, live)
		must(t, j.Close())
	}
}
