package commands

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"raftmq/internal/pack"
)

const (
	// TargetEntryBytes is where a batch should stop growing: a much longer
	// entry would stall Raft's heartbeats.
	TargetEntryBytes = 1 << 20
	// MaxBodyBytes is the most body that one command carries.
	MaxBodyBytes = 512 << 10

	// EntryFormat is the version of the entries that this build writes.
	EntryFormat = 1
	// An entry begins with its format (1 byte), wall time (8), state clock (8)
	// and the length of its commands (4). The bodies follow the commands.
	entryHeaderBytes = 21
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Extent is a stretch of one entry's data that can be read and checked alone.
type Extent struct {
	Index  uint64
	Offset uint32
	Length uint32
	Sum    uint32 // CRC-32C
}

// Envelope is a command with who sent it.
type Envelope struct {
	Conn    ConnID
	Seq     uint64
	Confirm uint64 // the client has dealt with every Reply.Number up to this; reads confirm nothing
	Command Command
	Body    []byte
	Extent  Extent // where Body is in the log; set by DecodeEntry
}

// Entry is the commands of one Raft entry.
type Entry struct {
	Index    uint64
	Wall     int64 // the leader's time in Unix nanoseconds, for the record
	Clock    int64 // the state clock, for expiry and waits
	Commands []Envelope
}

func (e *Envelope) requestFields(c *pack.Codec) {
	var kind Kind
	if !c.Decoding() {
		kind = e.Command.Kind()
	}
	if pack.Uint(c, 1, &kind); c.Decoding() {
		if !kind.Known() {
			c.Fail(fmt.Errorf("unknown command kind %d", uint8(kind)))
			return
		}
		e.Command = kinds[kind].make()
	}
	pack.Uint(c, 2, &e.Seq)
	pack.Uint(c, 3, &e.Confirm)
	pack.Record(c, 4, true, func(c *pack.Codec) { e.Command.fields(c) })
}

func (e *Envelope) logFields(c *pack.Codec) {
	e.requestFields(c)
	pack.Uint(c, 5, &e.Conn)
	pack.Uint(c, 6, &e.Extent.Length)
	pack.Uint(c, 7, &e.Extent.Sum)
}

// AppendRequest encodes a client's command at the end of dst, body last.
func AppendRequest(dst []byte, e *Envelope) []byte {
	return append(pack.Append(dst, e.requestFields), e.Body...)
}

// DecodeRequest reads what AppendRequest wrote, and fails on a command that no
// client may send. Only Body refers to data.
func DecodeRequest(data []byte) (e Envelope, err error) {
	if e.Body, err = pack.Decode(data, e.requestFields); err != nil {
		return Envelope{}, err
	}
	switch kind := e.Command.Kind(); {
	case !kind.FromClient():
		return Envelope{}, fmt.Errorf("a client cannot send the command %v", kind)
	case len(e.Body) > MaxBodyBytes || len(e.Body) > 0 && !kind.HasBody():
		return Envelope{}, fmt.Errorf("the command %v cannot have a body of %d bytes", kind, len(e.Body))
	}
	return e, nil
}

// Batch gathers commands into an entry. The zero value is empty.
type Batch struct {
	commands, bodies []byte
	count            int
}

// Add encodes the command, and copies its body.
func (b *Batch) Add(e *Envelope) {
	logged := *e
	logged.Extent = Extent{Length: uint32(len(e.Body)), Sum: crc32.Checksum(e.Body, castagnoli)}
	b.commands = pack.Append(b.commands, logged.logFields)
	b.bodies = append(b.bodies, e.Body...)
	b.count++
}

// Len returns the number of commands.
func (b *Batch) Len() int { return b.count }

// Size returns the bytes that the commands and their bodies take.
func (b *Batch) Size() int { return len(b.commands) + len(b.bodies) }

// Seal returns the entry's data in memory of its own, and empties the batch.
func (b *Batch) Seal(wall, clock int64) []byte {
	header := [entryHeaderBytes]byte{EntryFormat}
	binary.BigEndian.PutUint64(header[1:], uint64(wall))
	binary.BigEndian.PutUint64(header[9:], uint64(clock))
	binary.BigEndian.PutUint32(header[17:], uint32(len(b.commands)))
	data := bytes.Join([][]byte{header[:], b.commands, b.bodies}, nil) // which does not zero it first
	*b = Batch{commands: b.commands[:0], bodies: b.bodies[:0]}
	return data
}

// EntryWall returns the wall time of an entry without decoding its commands.
func EntryWall(data []byte) (int64, error) {
	switch {
	case len(data) < entryHeaderBytes:
		return 0, errors.New("it is shorter than an entry's header")
	case data[0] != EntryFormat:
		return 0, fmt.Errorf("it has format %d, and this version of raftmq knows only %d", data[0], EntryFormat)
	}
	return int64(binary.BigEndian.Uint64(data[1:])), nil
}

// DecodeEntry reads the entry at index. Only the bodies refer to data, and
// they are not checked against their sums.
func DecodeEntry(index uint64, data []byte) (*Entry, error) {
	wall, err := EntryWall(data)
	if err != nil {
		return nil, fmt.Errorf("entry %d: %w", index, err)
	}
	entry := &Entry{Index: index, Wall: wall, Clock: int64(binary.BigEndian.Uint64(data[9:]))}
	offset := entryHeaderBytes + int64(binary.BigEndian.Uint32(data[17:]))
	if offset > int64(len(data)) {
		return nil, fmt.Errorf("entry %d: its commands run past its end", index)
	}
	const usualCommandBytes = 32
	rest := data[entryHeaderBytes:offset]
	entry.Commands = make([]Envelope, 0, len(rest)/usualCommandBytes+1)
	for len(rest) > 0 {
		entry.Commands = append(entry.Commands, Envelope{})
		e := &entry.Commands[len(entry.Commands)-1]
		if rest, err = pack.Decode(rest, e.logFields); err != nil {
			return nil, fmt.Errorf("entry %d, command %d: %w", index, len(entry.Commands), err)
		}
		end := offset + int64(e.Extent.Length)
		if end > int64(len(data)) {
			return nil, fmt.Errorf("entry %d, command %d: its body runs past the end", index, len(entry.Commands))
		}
		if end > offset {
			e.Body, e.Extent.Index, e.Extent.Offset = data[offset:end:end], index, uint32(offset)
		}
		offset = end
	}
	if offset != int64(len(data)) {
		return nil, fmt.Errorf("entry %d: %d bytes belong to no command", index, int64(len(data))-offset)
	}
	return entry, nil
}

// Pack declares the extent's fields.
func (e *Extent) Pack(c *pack.Codec) {
	pack.Uint(c, 1, &e.Index)
	pack.Uint(c, 2, &e.Offset)
	pack.Uint(c, 3, &e.Length)
	pack.Uint(c, 4, &e.Sum)
}
