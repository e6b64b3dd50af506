//go:build faults

package seam

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"syscall"
	"time"

	"raftmq/internal/seam/undo"
)

// File is an open file.
type File struct {
	os       *os.File
	recorded *undo.File // nil if it is read-only, or there is no control folder
}

// OpenFile is os.OpenFile.
func OpenFile(path string, flag int, mode fs.FileMode) (File, error) {
	if self.record == nil || flag == os.O_RDONLY {
		f, err := os.OpenFile(path, flag, mode)
		return File{os: f}, err
	}
	if flag&os.O_CREATE != 0 && self.settings().DiskFull && absent(path) {
		return File{}, &fs.PathError{Op: "open", Path: path, Err: syscall.ENOSPC}
	}
	f, err := self.record.OpenFile(path, flag, mode)
	if err != nil {
		return File{}, err
	}
	return File{f.OS, f}, nil
}

// WriteAt is that of os.File. On a full disk it writes what lies within the
// file, and at times a part of the rest.
func (f File) WriteAt(b []byte, offset int64) (int, error) {
	if f.recorded == nil {
		return f.os.WriteAt(b, offset)
	}
	if !self.settings().DiskFull {
		return f.recorded.WriteAt(b, offset)
	}
	size, err := f.Size()
	if err != nil {
		return 0, err
	}
	fits := max(0, size-offset)
	if fits >= int64(len(b)) {
		return f.recorded.WriteAt(b, offset)
	}
	if rand.IntN(2) == 0 {
		fits += rand.Int64N(int64(len(b)) - fits)
	}
	n, err := f.recorded.WriteAt(b[:fits], offset)
	if err == nil {
		err = &fs.PathError{Op: "write", Path: f.os.Name(), Err: syscall.ENOSPC}
	}
	return n, err
}

// Truncate is that of os.File.
func (f File) Truncate(size int64) error {
	if f.recorded == nil {
		return f.os.Truncate(size)
	}
	return f.recorded.Truncate(size)
}

// SyncData makes the contents and the size durable.
func (f File) SyncData() error {
	if err := hinderSync(f.os.Name()); err != nil {
		return err
	}
	if err := syncData(f.os); err != nil || f.recorded == nil {
		return err
	}
	return f.recorded.Synced()
}

// Close is that of os.File.
func (f File) Close() error {
	if f.recorded == nil {
		return f.os.Close()
	}
	return f.recorded.Close()
}

// MkdirAll is os.MkdirAll.
func MkdirAll(path string, mode fs.FileMode) error {
	if self.record == nil {
		return os.MkdirAll(path, mode)
	}
	if self.settings().DiskFull && absent(path) {
		return &fs.PathError{Op: "mkdir", Path: path, Err: syscall.ENOSPC}
	}
	return self.record.MkdirAll(path, mode)
}

// Rename is os.Rename.
func Rename(from, to string) error {
	if self.record == nil {
		return os.Rename(from, to)
	}
	return self.record.Rename(from, to)
}

// Remove is os.Remove.
func Remove(path string) error {
	if self.record == nil {
		return os.Remove(path)
	}
	return self.record.Remove(path)
}

// RemoveAll is os.RemoveAll.
func RemoveAll(path string) error {
	if self.record == nil {
		return os.RemoveAll(path)
	}
	return self.record.RemoveAll(path)
}

// SyncDir makes the names in a directory durable, which syncing its files does not.
func SyncDir(path string) error {
	if err := hinderSync(path); err != nil {
		return err
	}
	if err := syncDir(path); err != nil || self.record == nil {
		return err
	}
	return self.record.SyncedDir(path)
}

func hinderSync(path string) error {
	s := self.settings()
	time.Sleep(s.SyncDelay)
	if s.FailSync {
		return &fs.PathError{Op: "sync", Path: path, Err: syscall.EIO}
	}
	return nil
}

// DiskSpace returns the bytes that this user may still write, and the size of the
// file system.
func DiskSpace(dir string) (free, total uint64, err error) {
	if free, total, err = diskSpace(dir); self.settings().DiskFull {
		free = 0
	}
	return free, total, err
}
