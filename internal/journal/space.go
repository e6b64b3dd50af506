package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const (
	reserveName = "reserve"
	// maxReserveBytes covers a base file, a seal, and the first bodies that SetBase
	// copies. Appends never get the reserve, or they would use it up.
	maxReserveBytes = 1 << 20
)

// noSpace marks the error of a full disk. It is for writes that can be taken
// back, and never for the sync of a file that is in use.
func noSpace(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", ErrNoSpace, err)
	}
	return err
}

func (j *Journal) failUnlessFull(err error) error {
	if errors.Is(err, ErrNoSpace) {
		return err
	}
	return j.fail(err)
}

// withReserve tries again without the reserve if the disk is full.
func (j *Journal) withReserve(step func() error) error {
	err := step()
	if errors.Is(err, ErrNoSpace) && j.releaseReserve() {
		return step()
	}
	return err
}

func (j *Journal) releaseReserve() bool {
	return j.options.disk.Remove(filepath.Join(j.dir, reserveName)) == nil
}

// makeReserve takes as much of the reserve as there is room for.
func (j *Journal) makeReserve() {
	f, err := j.options.disk.Open(filepath.Join(j.dir, reserveName), os.O_WRONLY|os.O_CREATE)
	if err == nil {
		defer f.Close()
		var size int64
		want := min(maxReserveBytes, j.options.SegmentBytes)
		if size, err = f.Size(); err == nil && size < want {
			_, err = f.WriteAt(make([]byte, want-size), size)
		}
	}
	if err != nil {
		j.options.Logger.Debug("cannot set aside the journal's reserve", "error", err)
	}
}
