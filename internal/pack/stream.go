package pack

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// The library reads and writes through these two. Unsigned numbers are most of
// all values, since every field begins with one, and they take a short cut: its
// byte-by-byte interfaces were a tenth of a busy cluster's time.

type appender struct{ bytes []byte }

func (a *appender) Write(p []byte) (int, error) {
	a.bytes = append(a.bytes, p...)
	return len(p), nil
}

func (a *appender) WriteByte(b byte) error {
	a.bytes = append(a.bytes, b)
	return nil
}

// uint writes what the library's EncodeUint would.
func (a *appender) uint(n uint64) {
	switch {
	case n <= uint64(msgpcode.PosFixedNumHigh):
		a.bytes = append(a.bytes, byte(n))
	case n <= math.MaxUint8:
		a.bytes = append(a.bytes, msgpcode.Uint8, byte(n))
	case n <= math.MaxUint16:
		a.bytes = binary.BigEndian.AppendUint16(append(a.bytes, msgpcode.Uint16), uint16(n))
	case n <= math.MaxUint32:
		a.bytes = binary.BigEndian.AppendUint32(append(a.bytes, msgpcode.Uint32), uint32(n))
	default:
		a.bytes = binary.BigEndian.AppendUint64(append(a.bytes, msgpcode.Uint64), n)
	}
}

type source struct {
	data []byte
	at   int
}

func (s *source) rest() []byte { return s.data[s.at:] }

// take needs n bytes to be left.
func (s *source) take(n int) []byte {
	s.at += n
	return s.data[s.at-n : s.at]
}

func (s *source) Read(p []byte) (int, error) {
	if len(s.rest()) == 0 {
		return 0, io.EOF
	}
	return copy(p, s.take(min(len(p), len(s.rest())))), nil
}

func (s *source) ReadByte() (byte, error) {
	if len(s.rest()) == 0 {
		return 0, io.EOF
	}
	return s.take(1)[0], nil
}

func (s *source) UnreadByte() error {
	if s.at == 0 {
		return errors.New("no byte has been read")
	}
	s.at--
	return nil
}

// uint reads what appender.uint wrote, and leaves anything else to the library.
func (s *source) uint() (n uint64, ok bool) {
	switch rest := s.rest(); {
	case len(rest) >= 1 && rest[0] <= msgpcode.PosFixedNumHigh:
		return uint64(s.take(1)[0]), true
	case len(rest) >= 2 && rest[0] == msgpcode.Uint8:
		return uint64(s.take(2)[1]), true
	case len(rest) >= 3 && rest[0] == msgpcode.Uint16:
		return uint64(binary.BigEndian.Uint16(s.take(3)[1:])), true
	case len(rest) >= 5 && rest[0] == msgpcode.Uint32:
		return uint64(binary.BigEndian.Uint32(s.take(5)[1:])), true
	case len(rest) >= 9 && rest[0] == msgpcode.Uint64:
		return binary.BigEndian.Uint64(s.take(9)[1:]), true
	}
	return 0, false
}
