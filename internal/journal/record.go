package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A record on disk is a header, the entry's data and endMark. These are the
// offsets of the header's fields.
const (
	saltAt            = 0
	indexAt           = 8
	termAt            = 16
	lengthAt          = 24
	typeAt            = 28 // and three bytes that are zero
	positionAt        = 32
	dataSumAt         = 36
	chainAt           = 40
	headerSumAt       = 72
	recordHeaderBytes = 76

	// endMark is not zero, so a record that lost its end can be told from one
	// with a changed byte, whatever its data.
	endMark        = 0xA5
	recordOverhead = recordHeaderBytes + 1
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errCutShort  = errors.New("the record is cut short")
	errHeaderSum = errors.New("the record's header does not match its checksum")
	errDataSum   = errors.New("the data does not match its checksum")
	errEndMark   = errors.New("the record's end mark is wrong")
	errChain     = errors.New("the hash chain breaks here: the entry is not the one that was written")
)

// salt is random for each segment and begins each of its records. Clients do not
// know it, so a message body cannot pass for a record.
type salt [8]byte

type recordHeader struct {
	link
	recordType uint8
	length     uint32
	position   uint32 // how many records of the same append come before it
	dataSum    uint32
}

// size is that of the whole record on disk.
func (h *recordHeader) size() int64 { return recordOverhead + int64(h.length) }

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// checksumAt also covers where the bytes belong, so a misplaced copy fails it.
func checksumAt(offset int64, b []byte) uint32 {
	return crc32.Update(uint32(offset), castagnoli, b)
}

// next returns the link that r adds to the chain.
func (l link) next(r Record) link {
	var prefix [len(Hash{}) + 8 + 8 + 1 + 4]byte
	b := append(prefix[:0], l.chain[:]...)
	b = order.AppendUint64(b, r.Index)
	b = order.AppendUint64(b, r.Term)
	b = append(b, r.Type)
	b = order.AppendUint32(b, uint32(len(r.Data)))

	hash := sha256.New()
	hash.Write(b)
	hash.Write(r.Data)
	next := link{index: r.Index, term: r.Term}
	hash.Sum(next.chain[:0])
	return next
}

// appendRecord adds r to b, for writing at offset in a segment with this salt.
func appendRecord(b []byte, s salt, offset int64, position int, r Record, chain Hash) []byte {
	start := len(b)
	b = append(b, s[:]...)
	b = order.AppendUint64(b, r.Index)
	b = order.AppendUint64(b, r.Term)
	b = order.AppendUint32(b, uint32(len(r.Data)))
	b = append(b, r.Type, 0, 0, 0)
	b = order.AppendUint32(b, uint32(position))
	b = order.AppendUint32(b, checksum(r.Data))
	b = append(b, chain[:]...)
	b = order.AppendUint32(b, checksumAt(offset, b[start:]))
	b = append(b, r.Data...)
	return append(b, endMark)
}

// parseHeader checks the header at the start of b, which was read from offset.
func parseHeader(b []byte, s salt, offset int64) (recordHeader, error) {
	if len(b) < recordHeaderBytes {
		return recordHeader{}, errCutShort
	}
	if salt(b[saltAt:]) != s || order.Uint32(b[headerSumAt:]) != checksumAt(offset, b[:headerSumAt]) {
		return recordHeader{}, errHeaderSum
	}
	return recordHeader{
		link:       link{index: order.Uint64(b[indexAt:]), term: order.Uint64(b[termAt:]), chain: Hash(b[chainAt:])},
		recordType: b[typeAt],
		length:     order.Uint32(b[lengthAt:]),
		position:   order.Uint32(b[positionAt:]),
		dataSum:    order.Uint32(b[dataSumAt:]),
	}, nil
}

// parseHeaderOf is parseHeader for a place where entry index must be.
func parseHeaderOf(index uint64, b []byte, s salt, offset int64) (recordHeader, error) {
	h, err := parseHeader(b, s, offset)
	if err == nil && h.index != index {
		return recordHeader{}, fmt.Errorf("entry %d is in its place", h.index)
	}
	return h, err
}

// parseRecord checks the record of entry index at the start of b. Its data aliases b.
func parseRecord(index uint64, b []byte, s salt, offset int64) (Record, recordHeader, error) {
	h, err := parseHeaderOf(index, b, s, offset)
	if err != nil {
		return Record{}, h, err
	}
	if int64(len(b)) < h.size() {
		return Record{}, h, errCutShort
	}
	end := h.size() - 1
	data := b[recordHeaderBytes:end:end]
	switch {
	case checksum(data) != h.dataSum:
		return Record{}, h, errDataSum
	case b[end] != endMark:
		return Record{}, h, errEndMark
	}
	return Record{Index: h.index, Term: h.term, Type: h.recordType, Data: data}, h, nil
}
