package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"
)

// Open opens the journal in dir for writing, and creates it if there is none.
// The caller sees to it that there is one writer. A torn last append is cut off.
// Damage that the journal's own bytes can mend is mended, and damaged entries are
// left in Damage. Records before the last segment are checked when they are read.
func Open(dir string, options Options) (*Journal, error) {
	if options.SegmentBytes < 0 || options.SegmentBytes > maxSegmentBytes || options.CacheBytes < 0 {
		return nil, fmt.Errorf("journal sizes must not be negative, nor a segment over %d bytes", maxSegmentBytes)
	}
	j := newJournal(dir, options)
	if err := j.open(); err != nil {
		j.files.closeAll()
		return nil, err
	}
	return j, nil
}

func (j *Journal) open() error {
	firsts, markerLost, err := j.prepareDir()
	if err != nil {
		return err
	}
	was := j.marker.written
	synced := was.synced
	if markerLost {
		synced = math.MaxUint64
	}
	end, err := j.load(firsts, math.MaxUint64, synced)
	if err != nil {
		return err
	}
	if markerLost && end.debris {
		was.synced = j.head.index + 1 // nothing shows that it was only torn
	}
	j.adopt(was.committed, max(was.synced, was.owed))
	if err := j.startWriting(end, was.synced, markerLost); err != nil {
		return err
	}
	if j.owed != 0 {
		j.options.Logger.Warn("the disk has lost journal entries that were synced", "last", j.head.index, "synced", j.owed)
	} else if end.debris {
		j.options.Logger.Info("cut off a torn append", "file", j.active().path, "offset", j.active().end, "last", j.head.index)
	}
	j.tidy(end.unframed)
	return nil
}

// tidy does what can wait for a later start if the disk is full.
func (j *Journal) tidy(unframed []uint64) {
	_, markerErr := j.mendMarker()
	_, baseErr := j.mendBase()
	err := errors.Join(markerErr, baseErr, j.sweep())
	for _, first := range unframed {
		_, frameErr := j.mendFrame(first)
		err = errors.Join(err, frameErr)
	}
	if err != nil {
		j.options.Logger.Warn("cannot tidy the journal", "error", err)
	}
	j.makeReserve()
}

// OpenReadOnly opens the journal in dir as far as its committed mark, which is
// the part that never changes. It writes nothing and takes no lock, so it works
// beside a running node, whose later entries it does not see. Reading what that
// node's retention has dropped since gives an error that matches ErrOutOfRange.
func OpenReadOnly(dir string) (*Journal, error) { return openReadOnly(dir, Options{}) }

func openReadOnly(dir string, options Options) (*Journal, error) {
	for {
		j := newJournal(dir, options)
		j.readOnly = true
		var err error
		if j.base, err = readBase(j.options.disk, dir); err != nil {
			return nil, err
		}
		if err = j.view(); j.newerBase(j.base) != nil {
			j.files.closeAll()
			continue
		}
		if err != nil {
			j.files.closeAll()
			return nil, err
		}
		return j, nil
	}
}

func (j *Journal) view() error {
	// The marker comes first: all that it speaks of is on disk by then.
	var markerErr error
	j.marker, markerErr = readMarker(j.options.disk, j.dir)
	firsts, err := listSegments(j.options.disk, j.dir)
	switch {
	case errors.Is(markerErr, fs.ErrNotExist) && len(firsts) == 0:
		return fmt.Errorf("%w in %s", ErrNoJournal, j.dir)
	case errors.Is(markerErr, fs.ErrNotExist):
		return &CorruptError{File: filepath.Join(j.dir, markerName), Cause: errors.New("the marker is missing")}
	case markerErr != nil || err != nil:
		return cmp.Or(markerErr, err)
	}
	was := j.marker.written
	committed := max(was.committed, j.base.index)
	firsts = slices.DeleteFunc(firsts, func(first uint64) bool { return first > committed })
	if committed == j.base.index {
		firsts = nil
	}
	if _, err := j.load(firsts, committed, committed); err != nil {
		return err
	}
	j.adopt(committed, max(committed, was.owed))
	return nil
}

func newJournal(dir string, options Options) *Journal {
	options.SegmentBytes = cmp.Or(options.SegmentBytes, defaultSegmentBytes)
	options.CacheBytes = cmp.Or(options.CacheBytes, DefaultCacheBytes)
	if options.Logger == nil {
		options.Logger = hclog.NewNullLogger()
	}
	if options.disk == nil {
		options.disk = osDisk{}
	}
	return &Journal{dir: dir, options: options, files: filePool{disk: options.disk}, damage: map[damageKey]*CorruptError{}}
}

// prepareDir reads the base and the marker, and lists the segments. A new journal's
// marker is made first, so segments without one have lost it.
func (j *Journal) prepareDir() (firsts []uint64, markerLost bool, err error) {
	d := j.options.disk
	if err := d.MakeDir(j.dir); err != nil {
		return nil, false, err
	}
	if firsts, err = listSegments(d, j.dir); err != nil {
		return nil, false, err
	}
	if j.base, err = readBase(d, j.dir); err != nil {
		return nil, false, err
	}
	j.marker, err = readMarker(d, j.dir)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && len(firsts) == 0:
		if err = d.SyncDir(filepath.Dir(filepath.Clean(j.dir))); err == nil {
			j.marker, err = createMarker(d, j.dir, marks{})
		}
	case absent || isCorrupt(err):
		j.options.Logger.Warn("rebuilding the journal's marker", "error", err)
		markerLost, err = true, nil
	}
	if err != nil {
		return nil, false, err
	}
	// A killed process may have left a rename or a removal unsynced.
	return firsts, markerLost, d.SyncDir(j.dir)
}

// adopt takes over the marker's claims, as far as the segments bear them out.
func (j *Journal) adopt(committed, synced uint64) {
	j.committed = max(min(committed, j.head.index), j.base.index)
	if synced > j.head.index {
		j.owed = synced
	}
}

// startWriting makes what was found durable, since a killed process may have
// written it without a sync, and removes whatever follows it.
func (j *Journal) startWriting(end tail, synced uint64, markerLost bool) (err error) {
	d, s := j.options.disk, j.active()
	if markerLost {
		j.releaseReserve()
		if j.marker, err = createMarker(d, j.dir, j.marks()); err != nil {
			return err
		}
	}
	if j.writer.file, err = d.Open(s.path, os.O_WRONLY); err != nil {
		return err
	}
	if j.marker.file, err = d.Open(filepath.Join(j.dir, markerName), os.O_WRONLY); err != nil {
		return errors.Join(err, j.writer.file.Close())
	}
	j.writer.size = end.size
	switch err = j.withReserve(func() error { return j.rewriteAfter(synced) }); {
	case err != nil:
	case end.sealed || end.debris || end.size < s.end:
		err = j.writer.cut(s.end)
	default:
		err = j.writer.file.SyncData()
	}
	if err == nil {
		err = j.mark()
	}
	if err != nil {
		return errors.Join(err, j.marker.close(), j.writer.file.Close())
	}
	return nil
}

// rewriteAfter writes the last segment's records after an entry again, as they
// are. If their sync failed, Linux still serves them from memory, but takes them
// for written: a second sync alone would succeed, and do nothing.
func (j *Journal) rewriteAfter(synced uint64) error {
	s := j.active()
	if synced >= s.last() {
		return nil
	}
	from := int64(segmentHeaderBytes)
	if synced >= s.first() && s.offsets[synced+1-s.first()] != unknownOffset {
		from = int64(s.offsets[synced+1-s.first()])
	}
	f, err := j.files.take(s.path)
	if err != nil {
		return err
	}
	defer j.files.giveBack(f)
	records, err := readUpTo(f.file, from, s.end-from)
	if err != nil {
		return err
	}
	return write(j.writer.file, records, from)
}
