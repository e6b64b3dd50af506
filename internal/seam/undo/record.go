// Package undo makes changes to files, and keeps what it takes to undo those
// that have not been synced, as a power cut would.
//
// A write or a truncation can be undone until its file is synced. A creation, a
// rename or a removal can be undone until its directory is synced. Each is
// recorded before it is made, so the record holds wherever the process is
// killed, and the next process takes it over.
//
// The record is a folder, on the same file system as the files:
//
//	names.json       the unsynced changes of names
//	limbo/ID         what has no name now, but may get one back
//	contents/ID      a hard link to a file that is open or has unsynced writes
//	contents/ID.log  what those writes replaced
package undo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const (
	namesFile   = "names.json"
	limboDir    = "limbo"
	contentsDir = "contents"
	logSuffix   = ".log"

	dirMode  = 0o700
	fileMode = 0o600
)

// Record is an open record. It is safe for concurrent use, by one process.
type Record struct {
	dir string

	mu    sync.Mutex
	moves []move // oldest first
	files []*contents
}

// Open takes over the record in dir, or begins one.
func Open(dir string) (*Record, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := &Record{dir: dir}
	for _, folder := range []string{limboDir, contentsDir} {
		if err := os.MkdirAll(filepath.Join(dir, folder), dirMode); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(r.loadMoves(), r.loadContents()); err != nil {
		return nil, err
	}
	return r, r.sweepLimbo()
}

// OpenFile is os.OpenFile for a file that will be written.
func (r *Record) OpenFile(path string, flag int, mode fs.FileMode) (*File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if flag&os.O_CREATE != 0 && absent(path) {
		if err := r.create(path, func(at string) error { return os.WriteFile(at, nil, mode) }); err != nil {
			return nil, err
		}
		flag &^= os.O_EXCL
	}
	f, err := os.OpenFile(path, flag&^os.O_TRUNC, mode)
	if err != nil {
		return nil, err
	}
	c, err := r.hold(path)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	file := &File{OS: f, record: r, contents: c}
	if flag&os.O_TRUNC != 0 {
		if err := file.Truncate(0); err != nil {
			return nil, errors.Join(err, f.Close(), r.release(c))
		}
	}
	return file, nil
}

// MkdirAll is os.MkdirAll.
func (r *Record) MkdirAll(path string, mode fs.FileMode) error {
	if parent := filepath.Dir(filepath.Clean(path)); absent(parent) {
		if err := r.MkdirAll(parent, mode); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !absent(path) {
		return os.MkdirAll(path, mode) // for its verdict on what is there
	}
	return r.create(path, func(at string) error { return os.Mkdir(at, mode) })
}

// create makes a file or a directory in limbo, and moves it to path.
func (r *Record) create(path string, build func(at string) error) error {
	at := r.newPath(limboDir)
	if err := build(at); err != nil {
		return err
	}
	return r.move(move{From: at, To: path})
}

// Rename is os.Rename.
func (r *Record) Rename(from, to string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := move{From: from, To: to}
	if info, err := os.Lstat(to); err == nil && !info.IsDir() {
		m.Replaced = r.newPath(limboDir)
	}
	return r.move(m)
}

// Remove is os.Remove.
func (r *Record) Remove(path string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if entries, _ := os.ReadDir(path); len(entries) > 0 { // a file has none
		return &fs.PathError{Op: "remove", Path: path, Err: syscall.ENOTEMPTY}
	}
	return r.move(move{From: path, To: r.newPath(limboDir)})
}

// RemoveAll is os.RemoveAll. Like that, it takes many steps, and a power cut
// can come between them.
func (r *Record) RemoveAll(path string) error {
	entries, _ := os.ReadDir(path) // Remove reports what is wrong
	for _, entry := range entries {
		if err := r.RemoveAll(filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	if err := r.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
