package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
)

const (
	baseName  = "base"
	baseMagic = "RMQBASE\n"
)

// Link identifies an entry, and with it all before it.
type Link struct {
	Index, Term uint64
	Chain       Hash
}

func (l Link) link() link { return link{l.Index, l.Term, l.Chain} }

// baseState is what the base file says. It is replaced, never changed.
type baseState struct {
	link
	generation uint64 // rises with each replacement, and names new files
	dropped    int64  // the size of the records in segments that have gone
	end        int64  // of the base's record, if known: a repair of the next entry cannot get it from a peer
	parts      []part // in order, without overlap
}

type baseHead struct {
	Magic      [8]byte
	Version    uint32
	Base       Link
	Generation uint64
	Dropped    int64
	End        int64
	Parts      uint32
}

// Base returns the entry before the first, which is zero until some are dropped.
func (j *Journal) Base() Link {
	base := j.currentBase()
	return Link{base.index, base.term, base.chain}
}

func (j *Journal) currentBase() *baseState {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.base
}

// successor returns a copy to change and commit.
func (b *baseState) successor() *baseState {
	return &baseState{b.link, b.generation + 1, b.dropped, b.end, slices.Clone(b.parts)}
}

// partOf returns the part that covers entry index, or nil.
func (b *baseState) partOf(index uint64) *part {
	i := sort.Search(len(b.parts), func(i int) bool { return b.parts[i].Last >= index })
	if i == len(b.parts) || b.parts[i].First > index {
		return nil
	}
	return &b.parts[i]
}

// encode gives the file, which says everything twice.
func (b *baseState) encode() []byte {
	head := baseHead{[8]byte([]byte(baseMagic)), Format, Link{b.index, b.term, b.chain}, b.generation, b.dropped, b.end, uint32(len(b.parts))}
	// Values of fixed size cannot fail to encode.
	out, _ := binary.Append(nil, order, head)
	out, _ = binary.Append(out, order, b.parts)
	return bytes.Repeat(order.AppendUint32(out, checksum(out)), 2)
}

func decodeBase(b []byte) (base *baseState, version uint32) {
	var head baseHead
	n, err := binary.Decode(b, order, &head)
	end := int64(n) + int64(head.Parts)*int64(binary.Size(part{}))
	if err != nil || string(head.Magic[:]) != baseMagic || end+4 > int64(len(b)) || order.Uint32(b[end:]) != checksum(b[:end]) {
		return nil, 0
	}
	base = &baseState{head.Base.link(), head.Generation, head.Dropped, head.End, make([]part, head.Parts)}
	if _, err := binary.Decode(b[n:], order, base.parts); err != nil {
		return nil, 0
	}
	return base, head.Version
}

func readBase(d disk, dir string) (*baseState, error) {
	path := filepath.Join(dir, baseName)
	b, err := readFile(d, path)
	if errors.Is(err, fs.ErrNotExist) {
		return &baseState{}, nil
	} else if err != nil {
		return nil, err
	}
	for _, half := range [][]byte{b, b[len(b)/2:]} {
		if base, version := decodeBase(half); version == Format {
			return base, nil
		} else if base != nil {
			return nil, fmt.Errorf("%s has format %d, which needs a newer raftmq", path, version)
		}
	}
	return nil, &CorruptError{File: path, Cause: errors.New("both copies of the base are damaged")}
}

// newerBase returns the base on disk, if a writer has replaced the one that this
// read-only journal knows.
func (j *Journal) newerBase(known *baseState) *baseState {
	if !j.readOnly {
		return nil
	}
	base, err := readBase(j.options.disk, j.dir)
	if err != nil || base.generation == known.generation {
		return nil
	}
	return base
}

// commitBase makes next the base, on disk and then for readers, and removes the
// files that it does not need. The caller holds keeping.
func (j *Journal) commitBase(next *baseState) error {
	j.mu.Lock()
	gone := 0
	for ; gone < len(j.segments)-1 && j.segments[gone].last() <= next.index; gone++ {
		next.dropped += j.segments[gone].end - segmentHeaderBytes
	}
	// A truncation cannot reach those segments meanwhile, for the base is committed.
	j.mu.Unlock()

	if err := createFile(j.options.disk, filepath.Join(j.dir, baseName), next.encode()); err != nil {
		return j.failUnlessFull(err)
	}
	j.reading.Lock()
	j.files.closeAll() // an open file would keep its space
	j.mu.Lock()
	j.base, j.segments = next, slices.Delete(j.segments, 0, gone)
	j.cache.dropUpTo(next.index)
	j.mu.Unlock()
	j.reading.Unlock()
	return j.sweep()
}

// sweep removes the files before the base that it does not name.
func (j *Journal) sweep() error {
	j.mu.Lock()
	base, oldest := j.base, j.segments[0].path
	j.mu.Unlock()
	needed := map[string]bool{}
	for _, p := range base.parts {
		needed[p.tablePath(j.dir)], needed[p.bodiesPath(j.dir)] = true, true
	}
	return removeFiles(j.options.disk, j.dir, func(path string) bool {
		return !needed[path] && (isKeptFile(path) || strings.HasSuffix(path, segmentSuffix) && path < oldest)
	})
}

// DiskBytes returns the size of the journal's files, leaving out any that cannot
// be examined.
func (j *Journal) DiskBytes() (total int64) {
	entries, _ := j.options.disk.List(j.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}

// mendBase rewrites the base file if it is damaged. The caller holds keeping.
func (j *Journal) mendBase() (*CorruptError, error) {
	base, path := j.currentBase(), filepath.Join(j.dir, baseName)
	b, err := readFile(j.options.disk, path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	want := base.encode()
	if base.index == 0 || bytes.Equal(b, want) || j.newerBase(base) != nil {
		return nil, nil
	}
	return j.mend(&CorruptError{File: path, Cause: errors.New("a copy of the base is damaged")}, func() error {
		return createFile(j.options.disk, path, want)
	})
}
