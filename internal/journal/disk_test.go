package journal

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing/fstest"
)

// sectorBytes is far below a real sector's size, so that small records tear too.
const sectorBytes = 64

var errInjected = errors.New("injected I/O error")

// memDisk is one directory in memory that knows what has been synced.
type memDisk struct {
	mu             sync.Mutex
	files, durable map[string]*inode
	// fuse, if not 0, counts down the changes. The last one fails, and all after it.
	fuse  int
	blown bool
	// capacity, if not 0, bounds the size of all files together.
	capacity int
	usage
}

type usage struct {
	writes, syncs, resizes int // of segments
	markerWrites           int
	read, written          int // bytes
	open                   int // files
}

type inode struct {
	data, durable []byte
	// forsaken are the bytes that a failed sync did not write. As on Linux they can
	// still be read, and no later sync writes them.
	forsaken map[int]bool
}

func newMemDisk() *memDisk {
	return &memDisk{files: map[string]*inode{}, durable: map[string]*inode{}}
}

// afterKill returns the disk as the next process finds it: nothing is lost yet,
// and nothing has become durable.
func (d *memDisk) afterKill() *memDisk {
	d.mu.Lock()
	defer d.mu.Unlock()
	copies := map[*inode]*inode{}
	clone := func(files map[string]*inode) map[string]*inode {
		cloned := map[string]*inode{}
		for path, n := range files {
			if copies[n] == nil {
				copies[n] = &inode{bytes.Clone(n.data), bytes.Clone(n.durable), maps.Clone(n.forsaken)}
			}
			cloned[path] = copies[n]
		}
		return cloned
	}
	return &memDisk{files: clone(d.files), durable: clone(d.durable)}
}

// afterPowerLoss keeps, of what was not synced, any mix of names, sizes and sectors.
func (d *memDisk) afterPowerLoss(random *rand.Rand) *memDisk {
	d = d.afterKill()
	after := newMemDisk()
	paths := slices.Concat(slices.Collect(maps.Keys(d.files)), slices.Collect(maps.Keys(d.durable)))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		n := []*inode{d.files[path], d.durable[path]}[random.IntN(2)]
		if n == nil {
			continue
		}
		data := make([]byte, []int{len(n.data), len(n.durable)}[random.IntN(2)])
		copy(data, n.durable)
		for at := 0; at < min(len(data), len(n.data)); at += sectorBytes {
			if random.IntN(2) == 0 {
				copy(data[at:], n.data[at:min(at+sectorBytes, len(n.data))])
			}
		}
		after.files[path] = &inode{data: data, durable: bytes.Clone(data)}
	}
	after.durable = maps.Clone(after.files)
	return after
}

func (d *memDisk) failAfter(changes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fuse, d.blown = changes, false
}

// leaveRoom has the disk fill up after so many more bytes.
func (d *memDisk) leaveRoom(bytes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = d.size() + bytes
}

func (d *memDisk) size() (total int) {
	for _, n := range d.files {
		total += len(n.data)
	}
	return total
}

func (d *memDisk) used() usage {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.usage
}

func (d *memDisk) change(apply func()) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fuse > 0 {
		d.fuse--
		d.blown = d.fuse == 0
	}
	if d.blown {
		return errInjected
	}
	apply()
	return nil
}

func (d *memDisk) Open(path string, flag int) (file, error) {
	if flag&os.O_CREATE != 0 {
		if err := d.change(func() {
			if d.files[path] == nil || flag&os.O_TRUNC != 0 {
				d.files[path] = &inode{}
			}
		}); err != nil {
			return nil, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[path] == nil {
		return nil, fs.ErrNotExist
	}
	d.open++
	return &memFile{d, d.files[path], filepath.Base(path) == markerName}, nil
}

func (d *memDisk) List(string) ([]os.DirEntry, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	names := fstest.MapFS{}
	for path, n := range d.files {
		names[filepath.Base(path)] = &fstest.MapFile{Data: n.data}
	}
	return names.ReadDir(".")
}

func (d *memDisk) MakeDir(string) error     { return nil }
func (d *memDisk) Remove(path string) error { return d.change(func() { delete(d.files, path) }) }
func (d *memDisk) SyncDir(string) error     { return d.change(func() { d.durable = maps.Clone(d.files) }) }

func (d *memDisk) Rename(from, to string) error {
	return d.change(func() {
		d.files[to] = d.files[from]
		delete(d.files, from)
	})
}

type memFile struct {
	disk *memDisk
	*inode
	marker bool
}

func (f *memFile) ReadAt(b []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	n := copy(b, f.data[min(int(offset), len(f.data)):])
	if f.disk.read += n; n < len(b) {
		return n, io.EOF
	}
	return n, nil
}

func (f *memFile) WriteAt(b []byte, offset int64) (int, error) {
	var full error
	err := f.disk.change(func() {
		if fits := f.disk.capacity - f.disk.size() + len(f.data) - int(offset); f.disk.capacity > 0 && fits < len(b) {
			if b, full = b[:max(fits, 0)], syscall.ENOSPC; len(b) == 0 {
				return
			}
		}
		if more := int(offset) + len(b) - len(f.data); more > 0 {
			f.data = append(f.data, make([]byte, more)...)
			f.disk.resizes++
		}
		copy(f.data[offset:], b)
		maps.DeleteFunc(f.forsaken, func(at int, _ bool) bool { return at >= int(offset) && at < int(offset)+len(b) })
		if f.marker {
			f.disk.markerWrites++
		} else {
			f.disk.writes++
			f.disk.written += len(b)
		}
	})
	return len(b), errors.Join(err, full)
}

func (f *memFile) Size() (int64, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	return int64(len(f.data)), nil
}

func (f *memFile) Truncate(size int64) error {
	return f.disk.change(func() {
		f.data = append(f.data, make([]byte, max(int(size)-len(f.data), 0))...)[:size]
		maps.DeleteFunc(f.forsaken, func(at int, _ bool) bool { return at >= int(size) })
	})
}

func (f *memFile) SyncData() error {
	return f.disk.change(func() {
		written := bytes.Clone(f.data)
		for at := range f.forsaken {
			written[at] = f.durableAt(at)
		}
		if f.durable = written; !f.marker {
			f.disk.syncs++
		}
	})
}

func (n *inode) durableAt(at int) byte {
	if at < len(n.durable) {
		return n.durable[at]
	}
	return 0
}

// afterFailedSync is afterKill, where it was the kernel that failed to write.
func (d *memDisk) afterFailedSync() *memDisk {
	d = d.afterKill()
	for _, n := range d.files {
		n.forsaken = map[int]bool{}
		for at, b := range n.data {
			if b != n.durableAt(at) {
				n.forsaken[at] = true
			}
		}
	}
	return d
}

func (f *memFile) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	f.disk.open--
	return nil
}
