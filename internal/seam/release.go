//go:build !faults

package seam

import (
	"context"
	"io/fs"
	"net"
	"os"
	"time"
)

// Now reads the wall clock.
func Now() time.Time { return time.Now() }

// Dial connects to a peer.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// File is an open file.
type File struct{ os *os.File }

// OpenFile is os.OpenFile.
func OpenFile(path string, flag int, mode fs.FileMode) (File, error) {
	f, err := os.OpenFile(path, flag, mode)
	return File{f}, err
}

// WriteAt is that of os.File.
func (f File) WriteAt(b []byte, offset int64) (int, error) { return f.os.WriteAt(b, offset) }

// Truncate is that of os.File.
func (f File) Truncate(size int64) error { return f.os.Truncate(size) }

// SyncData makes the contents and the size durable.
func (f File) SyncData() error { return syncData(f.os) }

// Close is that of os.File.
func (f File) Close() error { return f.os.Close() }

// MkdirAll is os.MkdirAll.
func MkdirAll(path string, mode fs.FileMode) error { return os.MkdirAll(path, mode) }

// Rename is os.Rename.
func Rename(from, to string) error { return os.Rename(from, to) }

// Remove is os.Remove.
func Remove(path string) error { return os.Remove(path) }

// RemoveAll is os.RemoveAll.
func RemoveAll(path string) error { return os.RemoveAll(path) }

// SyncDir makes the names in a directory durable, which syncing its files does not.
func SyncDir(path string) error { return syncDir(path) }

// DiskSpace returns the bytes that this user may still write, and the size of the
// file system.
func DiskSpace(dir string) (free, total uint64, err error) { return diskSpace(dir) }
