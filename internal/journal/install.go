package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Install builds a journal that begins at a base, from bodies that arrive in any
// order. It is safe for concurrent use.
type Install struct {
	disk disk
	dir  string
	base *baseState
	live []Extent

	mu        sync.Mutex
	positions []int64 // of each live extent, in its part's file
	present   []bool
	inherited []bool // present from an earlier Install
	file      file   // of the part that was last written to
	filePart  *part
	closed    bool
}

// NewInstall begins a journal in dir, which must be a folder of its own. Bodies
// that an earlier Install left there for the same base are checked and kept, so
// it needs no record of its progress. Any other journal there is removed.
func NewInstall(dir string, base Link, live []Extent, options Options) (*Install, error) {
	options = newJournal(dir, options).options
	live = sorted(live)
	if len(live) > 0 && (live[0].Index == 0 || live[len(live)-1].Index > base.Index) {
		return nil, fmt.Errorf("cannot install a journal at entry %d: a live extent lies outside entries 1 to %[1]d", base.Index)
	}
	i := &Install{
		disk: options.disk, dir: dir, live: live,
		base:      &baseState{link: base.link(), generation: base.Index},
		positions: make([]int64, len(live)), present: make([]bool, len(live)),
	}
	i.layOut(options.SegmentBytes)
	if err := i.resume(); err != nil {
		return nil, fmt.Errorf("installing a journal at entry %d: %w", base.Index, noSpace(err))
	}
	i.inherited = slices.Clone(i.present)
	return i, nil
}

// layOut divides the extents, between entries, into parts of about a segment's size.
func (i *Install) layOut(partBytes int64) {
	var p *part
	var size int64
	for n, e := range i.live {
		if p == nil || e.Index != p.Last && size+2*rowBytes*int64(p.Rows) >= partBytes {
			i.base.parts = append(i.base.parts, part{First: e.Index, Bodies: i.base.generation, Table: i.base.generation})
			p, size = &i.base.parts[len(i.base.parts)-1], 0
		}
		p.Last, i.positions[n] = e.Index, size
		p.Rows++
		size += int64(e.Length)
	}
}

func (i *Install) resume() error {
	if err := i.disk.MakeDir(i.dir); err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, p := range i.base.parts {
		needed[p.bodiesPath(i.dir)] = true
	}
	if err := removeFiles(i.disk, i.dir, func(path string) bool {
		name := filepath.Base(path)
		return !needed[path] && (isKeptFile(name) || strings.HasSuffix(name, segmentSuffix) || name == baseName || name == markerName)
	}); err != nil {
		return err
	}
	return i.eachPart(func(_ *part, f file, from, to int) (err error) {
		w := &window{file: f}
		w.size, err = f.Size()
		for n := from; n < to && err == nil; n++ {
			var body []byte
			body, err = w.bytes(i.positions[n], int64(i.live[n].Length))
			i.present[n] = i.live[n].matches(body)
		}
		return err
	})
}

// eachPart visits each part with its file of bodies and its range of i.live.
func (i *Install) eachPart(visit func(p *part, f file, from, to int) error) error {
	from := 0
	for _, p := range i.base.parts {
		f, err := i.disk.Open(p.bodiesPath(i.dir), os.O_RDWR|os.O_CREATE)
		if err != nil {
			return err
		}
		to := from + int(p.Rows)
		if err := errors.Join(visit(&p, f, from, to), f.Close()); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// Missing returns the extents that have yet to be put, in order.
func (i *Install) Missing() []Extent {
	i.mu.Lock()
	defer i.mu.Unlock()
	var missing []Extent
	for n, present := range i.present {
		if !present {
			missing = append(missing, i.live[n])
		}
	}
	return missing
}

// Put stores the body of a live extent, if it has the right length and checksum.
func (i *Install) Put(e Extent, body []byte) error {
	n, isLive := slices.BinarySearchFunc(i.live, e, compareExtents)
	if !isLive {
		return notKept(e)
	}
	if !e.matches(body) {
		return fmt.Errorf("%w: a body of entry %d does not match its checksum", ErrMismatch, e.Index)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.closed {
		return ErrClosed
	}
	if p := i.base.partOf(e.Index); p != i.filePart {
		if err := i.closeFile(); err != nil {
			return err
		}
		f, err := i.disk.Open(p.bodiesPath(i.dir), os.O_WRONLY)
		if err != nil {
			return err
		}
		i.file, i.filePart = f, p
	}
	_, err := i.file.WriteAt(body, i.positions[n])
	i.present[n] = err == nil
	return noSpace(err)
}

// Finish makes the journal durable, and ready for Open. It also closes i.
func (i *Install) Finish() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.closed {
		return ErrClosed
	}
	if n := slices.Index(i.present, false); n >= 0 {
		return fmt.Errorf("cannot finish installing the journal: a body of entry %d is missing", i.live[n].Index)
	}
	i.closed = true
	if err := i.closeFile(); err != nil {
		return err
	}
	if err := i.eachPart(func(p *part, f file, from, to int) error {
		rows := make([]row, 0, to-from)
		for n := from; n < to; n++ {
			rows = append(rows, row{i.live[n], i.positions[n]})
		}
		if err := i.rewriteInherited(f, from, to); err != nil {
			return err
		}
		if err := f.SyncData(); err != nil {
			return err
		}
		return createFile(i.disk, p.tablePath(i.dir), encodeTable(rows))
	}); err != nil {
		return err
	}
	if _, err := createMarker(i.disk, i.dir, marks{synced: i.base.index, committed: i.base.index}); err != nil {
		return err
	}
	if _, err := createSegment(i.disk, i.dir, i.base.link); err != nil {
		return err
	}
	return createFile(i.disk, filepath.Join(i.dir, baseName), i.base.encode())
}

// rewriteInherited writes an earlier Install's bodies again. If their sync failed,
// Linux still serves them from memory, and a second sync alone would do nothing.
func (i *Install) rewriteInherited(f file, from, to int) (err error) {
	w := &window{file: f}
	if w.size, err = f.Size(); err != nil {
		return err
	}
	for n := from; n < to; n++ {
		if !i.inherited[n] {
			continue
		}
		body, err := w.bytes(i.positions[n], int64(i.live[n].Length))
		if err != nil {
			return err
		}
		if !i.live[n].matches(body) {
			return fmt.Errorf("cannot finish installing the journal: a body of entry %d has been lost again", i.live[n].Index)
		}
		if err := write(f, body, i.positions[n]); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the files, and leaves what has been put for a later NewInstall.
func (i *Install) Close() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.closed = true
	return i.closeFile()
}

func (i *Install) closeFile() error {
	open := i.file
	if i.file, i.filePart = nil, nil; open == nil {
		return nil
	}
	return open.Close()
}
