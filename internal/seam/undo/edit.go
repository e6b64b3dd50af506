package undo

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
)

const editHeaderBytes = 3 * 8

// edit is a write or a truncation, which replaced the bytes from offset up to end.
type edit struct {
	size        int64 // of the file, before
	offset, end int64
	old         []byte // those of the bytes that the file had
}

// overlap is how many of the bytes from offset up to end a file of this size has.
func overlap(offset, end, size int64) int64 { return max(0, min(end, size)-offset) }

func (e edit) encode() []byte {
	b := make([]byte, 0, editHeaderBytes+len(e.old))
	for _, field := range []int64{e.size, e.offset, e.end} {
		b = binary.LittleEndian.AppendUint64(b, uint64(field))
	}
	return append(b, e.old...)
}

// readLog returns the whole entries of a log, oldest first, and where they end.
// The edit of an entry that a kill cut short was never made.
func readLog(path string) (edits []edit, end int64, err error) {
	b, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	for len(b) >= editHeaderBytes {
		field := func(n int) int64 { return int64(binary.LittleEndian.Uint64(b[8*n:])) }
		e := edit{size: field(0), offset: field(1), end: field(2)}
		length := editHeaderBytes + overlap(e.offset, e.end, e.size)
		if length > int64(len(b)) {
			break
		}
		e.old, b = b[editHeaderBytes:length], b[length:]
		edits, end = append(edits, e), end+length
	}
	return edits, end, nil
}

// restore puts back the bytes from one offset up to another, with zeros where
// the file had none.
func (e edit) restore(f *os.File, from, to int64) error {
	b := make([]byte, to-from)
	copy(b, e.old[min(from-e.offset, int64(len(e.old))):])
	_, err := f.WriteAt(b, from)
	return err
}
