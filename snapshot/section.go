package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"slices"
)

// Format is the version of the checkpoints that this build writes. Each section carries it.
const Format = 1

// A section is a tag, a version, a length and a checksum, and then its payload.
// Tags are never reused.
const (
	tagMeta  = 1
	tagState = 2
	tagEnd   = 3

	sectionSumAt       = 8
	sectionHeaderBytes = 12

	// stateSectionBytes is how much of the state is held in memory to be checked.
	stateSectionBytes = 256 << 10
	// maxSectionBytes keeps a damaged length from demanding gigabytes.
	maxSectionBytes = 1 << 20

	// metaFixedBytes is the meta section up to its configuration.
	metaFixedBytes = 96
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func sectionSum(header, payload []byte) uint32 {
	return crc32.Update(crc32.Checksum(header[:sectionSumAt], castagnoli), castagnoli, payload)
}

func writeSection(w io.Writer, tag uint16, payload []byte) error {
	if len(payload) > maxSectionBytes {
		return fmt.Errorf("a section of %d bytes is over the limit of %d", len(payload), maxSectionBytes)
	}
	header := order.AppendUint16(make([]byte, 0, sectionHeaderBytes), tag)
	header = order.AppendUint16(header, Format)
	header = order.AppendUint32(header, uint32(len(payload)))
	header = order.AppendUint32(header, sectionSum(header, payload))
	if _, err := w.Write(header); err != nil {
		return err
	}
	_, err := w.Write(payload)
	return err
}

type sectionReader struct {
	r      io.Reader
	offset int64
	buffer []byte
}

// next returns a checked section, which must have one of the given tags. Its
// payload is valid until the next call.
func (s *sectionReader) next(tags ...uint16) (uint16, []byte, error) {
	start := s.offset
	var header [sectionHeaderBytes]byte
	if err := s.fill(header[:]); err != nil {
		return 0, nil, err
	}
	tag, version, length := order.Uint16(header[0:]), order.Uint16(header[2:]), order.Uint32(header[4:])
	if length > maxSectionBytes {
		return 0, nil, fmt.Errorf("the section at offset %d has an impossible length", start)
	}
	s.buffer = slices.Grow(s.buffer[:0], int(length))[:length]
	if err := s.fill(s.buffer); err != nil {
		return 0, nil, err
	}
	if order.Uint32(header[sectionSumAt:]) != sectionSum(header[:], s.buffer) {
		return 0, nil, fmt.Errorf("the section at offset %d does not match its checksum", start)
	}
	if version != Format || !slices.Contains(tags, tag) {
		return 0, nil, fmt.Errorf("the section at offset %d has tag %d and version %d, which need a newer raftmq", start, tag, version)
	}
	return tag, s.buffer, nil
}

func (s *sectionReader) fill(b []byte) error {
	n, err := io.ReadFull(s.r, b)
	s.offset += int64(n)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is cut short at offset %d", s.offset)
	}
	return err
}

// writeHead writes the magic and the meta section.
func writeHead(w io.Writer, meta *Meta) error {
	if _, err := io.WriteString(w, magic); err != nil {
		return err
	}
	b := order.AppendUint64(nil, meta.Index)
	b = order.AppendUint64(b, meta.Term)
	b = order.AppendUint64(b, uint64(meta.Wall))
	b = order.AppendUint64(b, meta.ConfigurationIndex)
	b = append(b, meta.Chain[:]...)
	b = append(b, meta.Digest[:]...)
	return writeSection(w, tagMeta, append(b, meta.Configuration...))
}

func readHead(s *sectionReader) (Meta, error) {
	var start [len(magic)]byte
	if err := s.fill(start[:]); err != nil {
		return Meta{}, err
	}
	if string(start[:]) != magic {
		return Meta{}, errors.New("it does not begin as a checkpoint does")
	}
	_, b, err := s.next(tagMeta)
	if err != nil {
		return Meta{}, err
	}
	if len(b) < metaFixedBytes {
		return Meta{}, errors.New("its meta section is too short")
	}
	meta := Meta{
		Index:              order.Uint64(b[0:]),
		Term:               order.Uint64(b[8:]),
		Wall:               int64(order.Uint64(b[16:])),
		ConfigurationIndex: order.Uint64(b[24:]),
		Chain:              [32]byte(b[32:]),
		Digest:             [32]byte(b[64:]),
	}
	if len(b) > metaFixedBytes {
		meta.Configuration = bytes.Clone(b[metaFixedBytes:])
	}
	return meta, nil
}

// stateWriter cuts the state into sections.
type stateWriter struct{ w io.Writer }

func (s stateWriter) Write(b []byte) (n int, err error) {
	for payload := range slices.Chunk(b, stateSectionBytes) {
		if err := writeSection(s.w, tagState, payload); err != nil {
			return n, err
		}
		n += len(payload)
	}
	return n, nil
}

// stateReader joins the state's sections, up to the end section.
type stateReader struct {
	sections *sectionReader
	digest   hash.Hash
	unread   []byte
	err      error
}

func (s *stateReader) Read(b []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.err != nil {
			return 0, s.err
		}
		var tag uint16
		if tag, s.unread, s.err = s.sections.next(tagState, tagEnd); tag == tagEnd {
			s.unread, s.err = nil, io.EOF
		}
		s.digest.Write(s.unread)
	}
	n := copy(b, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
