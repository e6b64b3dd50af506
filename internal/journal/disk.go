package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"raftmq/internal/seam"
)

const (
	// Only the node's own user may read message bodies.
	dirMode  = 0o700
	fileMode = 0o600

	tempSuffix = ".tmp"
)

// disk is all the I/O that the journal does, so that faults can be injected.
type disk interface {
	Open(path string, flag int) (file, error)
	List(dir string) ([]os.DirEntry, error)
	MakeDir(dir string) error
	Rename(from, to string) error
	Remove(path string) error
	SyncDir(dir string) error
}

type file interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// SyncData makes the contents and the size durable.
	SyncData() error
}

type osDisk struct{}

func (osDisk) Open(path string, flag int) (file, error) {
	f, err := seam.OpenFile(path, flag, fileMode)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (osDisk) List(dir string) ([]os.DirEntry, error) { return os.ReadDir(dir) }
func (osDisk) MakeDir(dir string) error               { return seam.MkdirAll(dir, dirMode) }
func (osDisk) Rename(from, to string) error           { return seam.Rename(from, to) }
func (osDisk) Remove(path string) error               { return seam.Remove(path) }
func (osDisk) SyncDir(dir string) error               { return seam.SyncDir(dir) }

// createFile makes a file that a crash leaves either whole or absent. After
// ErrNoSpace nothing has changed.
func createFile(d disk, path string, contents []byte) error {
	return createFileWith(d, path, func(f file) error {
		_, err := f.WriteAt(contents, 0)
		return err
	})
}

func createFileWith(d disk, path string, fill func(file) error) error {
	temp := path + tempSuffix
	f, err := d.Open(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return noSpace(err)
	}
	if err = fill(f); err == nil {
		err = f.SyncData()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = d.Rename(temp, path)
	}
	if err != nil {
		return errors.Join(noSpace(err), d.Remove(temp))
	}
	return d.SyncDir(filepath.Dir(path))
}

func removeFiles(d disk, dir string, unwanted func(path string) bool) error {
	entries, err := d.List(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); unwanted(path) {
			err = errors.Join(err, d.Remove(path))
		}
	}
	return err
}

func write(f file, b []byte, offset int64) error {
	_, err := f.WriteAt(b, offset)
	return noSpace(err)
}

func writeSynced(f file, b []byte, offset int64) error {
	if err := write(f, b, offset); err != nil {
		return err
	}
	return f.SyncData()
}

// readUpTo reads length bytes, or fewer if the file ends first.
func readUpTo(f file, offset, length int64) ([]byte, error) { return readInto(f, nil, offset, length) }

// readInto is readUpTo that reuses the memory of b.
func readInto(f file, b []byte, offset, length int64) ([]byte, error) {
	b = slices.Grow(b[:0], int(length))[:length]
	n, err := f.ReadAt(b, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return b[:n], nil
}

func readFile(d disk, path string) ([]byte, error) {
	f, err := d.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	return readUpTo(f, 0, size)
}

func fileSize(d disk, path string) (int64, error) {
	f, err := d.Open(path, os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.Size()
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
