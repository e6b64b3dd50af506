// Package seam is what a node asks of its machine: the disk, the wall clock and
// connections to its peers.
//
// In a release build each function is the system's own. With the build tag
// "faults" they obey a control folder, which package control describes.
package seam

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// MakeDir makes a directory and those above it, and returns once its name is
// durable. It syncs even if the directory is there, since the process that made
// it may have been killed before it could.
func MakeDir(path string, mode fs.FileMode) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	parent := filepath.Dir(path)
	if parent != path && absent(parent) {
		if err := MakeDir(parent, mode); err != nil {
			return err
		}
	}
	if err := MkdirAll(path, mode); err != nil {
		return err
	}
	// A directory that we may not read is not one that we have added to.
	if err := SyncDir(parent); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Size returns the file's length.
func (f File) Size() (int64, error) {
	info, err := f.os.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// ReadAt is that of os.File.
func (f File) ReadAt(b []byte, offset int64) (int, error) { return f.os.ReadAt(b, offset) }
