// Package snapshot keeps checkpoint files: the state at one log index, without
// message bodies. docs/formats.md describes the format.
//
// A crash leaves a checkpoint whole or absent, and no byte of one is handed to a
// reader before its checksum has been checked.
package snapshot

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"raftmq/internal/seam"
)

const (
	magic      = "RMQCKPT\n"
	suffix     = ".ckpt"
	tempSuffix = ".ckpt.tmp"

	// Only the node's own user may read the state.
	dirMode  = 0o700
	fileMode = 0o600
)

// Meta describes a checkpoint.
type Meta struct {
	// Index, Term and Chain are those of the last entry that the state includes.
	Index, Term uint64
	Chain       [32]byte
	// Configuration is Raft's, encoded, from the entry at ConfigurationIndex.
	Configuration      []byte
	ConfigurationIndex uint64
	// Wall is the time of the last entry, in Unix nanoseconds.
	Wall int64
	// Digest is the SHA-256 of the state's bytes. Write sets it.
	Digest [32]byte
	// Size is that of the file. Write sets it.
	Size int64
}

func fileName(dir string, index uint64, suffix string) string {
	return filepath.Join(dir, fmt.Sprintf("%020d%s", index, suffix))
}

// Path returns the name of the file of the checkpoint at index.
func Path(dir string, index uint64) string { return fileName(dir, index, suffix) }

// Write stores a checkpoint in dir, which it creates if need be, with the bytes
// that state writes. It replaces any at the same index, and returns once the file
// is durable.
func Write(dir string, meta Meta, state func(io.Writer) error) (Meta, error) {
	if err := write(dir, &meta, state); err != nil {
		return Meta{}, fmt.Errorf("writing checkpoint %d: %w", meta.Index, err)
	}
	return meta, nil
}

func write(dir string, meta *Meta, state func(io.Writer) error) error {
	if err := seam.MakeDir(dir, dirMode); err != nil {
		return err
	}
	temp := fileName(dir, meta.Index, tempSuffix)
	f, err := seam.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(f, meta, state), f.Close()); err != nil {
		return errors.Join(err, seam.Remove(temp))
	}
	if err := seam.Rename(temp, fileName(dir, meta.Index, suffix)); err != nil {
		return err
	}
	return seam.SyncDir(dir)
}

func fill(f seam.File, meta *Meta, state func(io.Writer) error) error {
	w := &syncingWriter{file: f}
	// The digest is known last, so the head is written twice, at the same size.
	if err := writeHead(w, meta); err != nil {
		return err
	}
	digest := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(digest, stateWriter{w}), stateSectionBytes)
	if err := state(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := writeSection(w, tagEnd, nil); err != nil {
		return err
	}
	size, err := f.Size()
	if err != nil {
		return err
	}
	meta.Digest, meta.Size = [32]byte(digest.Sum(nil)), size
	if err := writeHead(io.NewOffsetWriter(f, 0), meta); err != nil {
		return err
	}
	return f.SyncData()
}

// syncEveryBytes keeps the journal's syncs from waiting behind a whole checkpoint.
const syncEveryBytes = 4 << 20

// syncingWriter fills a file from its start, and syncs as it goes.
type syncingWriter struct {
	file            seam.File
	written, synced int64
}

func (w *syncingWriter) Write(p []byte) (int, error) {
	n, err := w.file.WriteAt(p, w.written)
	if w.written += int64(n); err == nil && w.written-w.synced >= syncEveryBytes {
		w.synced, err = w.written, w.file.SyncData()
	}
	return n, err
}

// List describes the checkpoints in dir, oldest first, from their first bytes. A
// directory that does not exist has none. If some cannot be described, it returns
// the others together with an error that names them.
func List(dir string) ([]Meta, error) {
	indexes, err := listIndexes(dir, suffix)
	var metas []Meta
	for _, index := range indexes {
		switch meta, readErr := read(dir, index, nil); {
		case readErr == nil:
			metas = append(metas, meta)
		case !errors.Is(readErr, fs.ErrNotExist): // else it was thinned out just now
			err = errors.Join(err, readErr)
		}
	}
	return metas, err
}

func listIndexes(dir, suffix string) ([]uint64, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var indexes []uint64
	for _, entry := range entries {
		digits, ok := strings.CutSuffix(entry.Name(), suffix)
		if index, err := strconv.ParseUint(digits, 10, 64); ok && err == nil {
			indexes = append(indexes, index)
		}
	}
	return indexes, nil
}

// Read hands state the bytes of the checkpoint at index, and checks the whole
// file, however much state reads. After an error, discard what state has built.
// The error matches fs.ErrNotExist if there is no such checkpoint.
func Read(dir string, index uint64, state func(io.Reader) error) (Meta, error) {
	return read(dir, index, func(sections *sectionReader, meta Meta) error {
		digest := sha256.New()
		r := &stateReader{sections: sections, digest: digest}
		if err := state(r); err != nil {
			if r.err != nil && !errors.Is(r.err, io.EOF) {
				return r.err // the cause, rather than what a decoder made of it
			}
			return err
		}
		if _, err := io.Copy(io.Discard, r); err != nil {
			return err
		}
		switch {
		case sections.offset != meta.Size:
			return fmt.Errorf("stray bytes follow its end at offset %d", sections.offset)
		case !bytes.Equal(digest.Sum(nil), meta.Digest[:]):
			return errors.New("the state does not match its digest")
		}
		return nil
	})
}

// read checks the head of a checkpoint, and hands what follows to rest, if any.
func read(dir string, index uint64, rest func(*sectionReader, Meta) error) (Meta, error) {
	f, err := os.Open(fileName(dir, index, suffix))
	if err != nil {
		return Meta{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return Meta{}, err
	}
	sections := &sectionReader{r: f}
	meta, err := readHead(sections)
	meta.Size = info.Size()
	if err == nil && meta.Index != index {
		err = fmt.Errorf("it holds index %d, not what its name says", meta.Index)
	}
	if err == nil && rest != nil {
		err = rest(sections, meta)
	}
	if err != nil {
		return Meta{}, fmt.Errorf("checkpoint %s: %w", f.Name(), err)
	}
	return meta, nil
}
