package undo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// contents is the record of one file, whatever its name and however often it is open.
type contents struct {
	link     string
	identity fs.FileInfo

	// Under the Record's lock.
	holders   int
	abandoned bool // no power cut can give it a name again

	mu      sync.Mutex
	file    *os.File // the link, while it has holders
	log     *os.File
	logSize int64
}

func (r *Record) loadContents() error {
	dir := filepath.Join(r.dir, contentsDir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), logSuffix) {
			continue
		}
		c := &contents{link: filepath.Join(dir, entry.Name())}
		if c.identity, err = os.Stat(c.link); err != nil {
			return err
		}
		if _, c.logSize, err = readLog(c.link + logSuffix); err != nil {
			return err
		}
		r.files = append(r.files, c)
		if err := r.dropIfIdle(c); err != nil {
			return err
		}
	}
	return nil
}

func (r *Record) find(identity fs.FileInfo) *contents {
	for _, c := range r.files {
		if os.SameFile(c.identity, identity) {
			return c
		}
	}
	return nil
}

// hold readies the record of the file at path for writes.
func (r *Record) hold(path string) (*contents, error) {
	identity, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	c := r.find(identity)
	if c == nil {
		c = &contents{link: r.newPath(contentsDir), identity: identity}
		if err := os.Link(path, c.link); err != nil {
			return nil, err
		}
		r.files = append(r.files, c)
	}
	if c.holders == 0 {
		if err := c.open(); err != nil {
			return nil, err
		}
	}
	c.holders++
	return c, nil
}

func (c *contents) open() (err error) {
	if c.file, err = os.Open(c.link); err != nil {
		return err
	}
	if c.log, err = os.OpenFile(c.link+logSuffix, os.O_WRONLY|os.O_CREATE, fileMode); err != nil {
		return errors.Join(err, c.file.Close())
	}
	// A kill may have left half an entry.
	if err := c.log.Truncate(c.logSize); err != nil {
		return errors.Join(err, c.file.Close(), c.log.Close())
	}
	return nil
}

func (r *Record) release(c *contents) error {
	if c.holders--; c.holders > 0 {
		return nil
	}
	return errors.Join(c.file.Close(), c.log.Close(), r.dropIfIdle(c))
}

// abandon gives up the unsynced writes of the file at path, which is gone for good.
func (r *Record) abandon(path string) error {
	identity, err := os.Lstat(path)
	if err != nil {
		return err
	}
	c := r.find(identity)
	if c == nil {
		return nil
	}
	c.abandoned = true
	return r.dropIfIdle(c)
}

func (r *Record) dropIfIdle(c *contents) error {
	if c.holders > 0 || c.logSize > 0 && !c.abandoned {
		return nil
	}
	r.files = slices.DeleteFunc(r.files, func(other *contents) bool { return other == c })
	if err := os.RemoveAll(c.link + logSuffix); err != nil {
		return err
	}
	return os.Remove(c.link)
}

// note logs what is about to be replaced from offset up to end, and the file's
// size. The caller holds mu.
func (c *contents) note(offset, end, size int64) error {
	e := edit{size: size, offset: offset, end: end, old: make([]byte, overlap(offset, end, size))}
	if _, err := c.file.ReadAt(e.old, offset); err != nil {
		return err
	}
	n, err := c.log.WriteAt(e.encode(), c.logSize)
	if err != nil {
		return errors.Join(err, c.log.Truncate(c.logSize))
	}
	c.logSize += int64(n)
	return nil
}

// File is a file whose changes are recorded.
type File struct {
	// OS is for reading and syncing only.
	OS *os.File

	record   *Record
	contents *contents
}

// WriteAt is that of os.File.
func (f *File) WriteAt(b []byte, offset int64) (int, error) {
	f.contents.mu.Lock()
	defer f.contents.mu.Unlock()
	info, err := f.OS.Stat()
	if err != nil {
		return 0, err
	}
	if err := f.contents.note(offset, offset+int64(len(b)), info.Size()); err != nil {
		return 0, err
	}
	return f.OS.WriteAt(b, offset)
}

// Truncate is that of os.File.
func (f *File) Truncate(size int64) error {
	f.contents.mu.Lock()
	defer f.contents.mu.Unlock()
	info, err := f.OS.Stat()
	if err != nil || size == info.Size() {
		return err
	}
	if err := f.contents.note(size, max(size, info.Size()), info.Size()); err != nil {
		return err
	}
	return f.OS.Truncate(size)
}

// Synced notes that the file's contents and size are durable.
func (f *File) Synced() error {
	c := f.contents
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.log.Truncate(0); err != nil {
		return err
	}
	c.logSize = 0
	return nil
}

// Close makes nothing durable.
func (f *File) Close() error {
	if err := f.OS.Close(); err != nil {
		return err
	}
	f.record.mu.Lock()
	defer f.record.mu.Unlock()
	return f.record.release(f.contents)
}
