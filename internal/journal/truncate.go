package journal

import (
	"fmt"
	"maps"
	"slices"
)

// TruncateFrom durably drops entry index and all after it. It refuses to drop a
// committed entry.
func (j *Journal) TruncateFrom(index uint64) error {
	j.writing.Lock()
	defer j.writing.Unlock()

	j.mu.Lock()
	last, err := j.head.index, j.truncatable(index)
	j.mu.Unlock()
	if err != nil || index > last {
		return err
	}
	kept, head, err := j.prefixBefore(index)
	if err != nil {
		return err
	}
	dropped, err := j.withdraw(kept, head)
	if err != nil {
		return err
	}
	// With the marker lowered first, a crash cannot make this look like a loss.
	if err := j.mark(); err != nil {
		return j.fail(err)
	}
	if err := j.erase(&kept, dropped); err != nil {
		return j.fail(err)
	}
	return nil
}

// truncatable says why index cannot be dropped. The caller holds mu.
func (j *Journal) truncatable(index uint64) error {
	if index <= j.committed {
		return fmt.Errorf("cannot drop journal entries from %d: they are committed up to %d", index, j.committed)
	}
	return j.writable()
}

// prefixBefore returns the segment of entry index as it was before that entry.
func (j *Journal) prefixBefore(index uint64) (kept segment, head link, err error) {
	if head, err = j.link(index - 1); err != nil {
		return kept, head, err
	}
	err = j.fromDisk(index, func(s *segment, f file) (err error) {
		// The place to cut comes from checked headers, not from the table.
		if kept = *s; kept.offsets == nil {
			_, err = kept.surveyTo(f, index-1)
		}
		if err != nil {
			return err
		}
		kept.offsets = slices.Clone(kept.offsets)
		if kept.shorten(index); kept.end == unknownOffset {
			return s.corrupt(index, 0, errRecordLost)
		}
		return nil
	})
	return kept, head, err
}

// withdraw hides all after head from readers, and returns the segments after kept.
func (j *Journal) withdraw(kept segment, head link) ([]segment, error) {
	j.reading.Lock()
	defer j.reading.Unlock()
	j.files.closeAll() // a name that is removed now may come back as a new file

	j.mu.Lock()
	defer j.mu.Unlock()
	index := head.index + 1
	if err := j.truncatable(index); err != nil {
		return nil, err
	}
	at := j.segmentOf(index)
	dropped := slices.Clone(j.segments[at+1:])
	j.segments = append(j.segments[:at], kept)
	j.head = head
	j.cache.dropFrom(index)
	maps.DeleteFunc(j.damage, func(key damageKey, _ *CorruptError) bool { return key.index >= index })
	return dropped, nil
}

// erase works from the end, one durable step at a time, so that a crash leaves a
// journal without a gap.
func (j *Journal) erase(kept *segment, dropped []segment) error {
	d := j.options.disk
	if err := j.writer.switchTo(d, kept); err != nil {
		return err
	}
	for _, s := range slices.Backward(dropped) {
		if err := d.Remove(s.path); err != nil {
			return err
		}
		if err := d.SyncDir(j.dir); err != nil {
			return err
		}
	}
	return j.writer.cut(kept.end)
}
