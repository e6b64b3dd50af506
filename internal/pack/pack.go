// Package pack reads and writes records as msgpack maps with numbered fields.
//
// A record declares its fields once, in rising order, in a function that
// serves both directions:
//
//	func (o *Open) fields(c *pack.Codec) {
//		pack.String(c, 1, &o.Name)
//		pack.Uint(c, 2, &o.Options)
//	}
//
// Unlike msgpack's reflection, this is canonical (one encoding for a value,
// with zero fields left out), bounded (no length is believed before its bytes
// are seen, and nesting is the record's own) and strict (an unknown field or
// an integer that does not fit is an error).
package pack

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// ErrUnknownField marks a field that the record does not declare, which is
// what data from a newer version looks like.
var ErrUnknownField = errors.New("unknown field")

// maxSkippedDepth bounds the nesting of a field that DecodeKnown passes over.
const maxSkippedDepth = 16

// Codec is one pass over a record, in one direction. After an error it does
// nothing more.
type Codec struct {
	decoding, lenient bool
	err               error
	record            progress

	out     appender
	encoder *msgpack.Encoder
	in      source
	decoder *msgpack.Decoder
}

// progress is the place within one map.
type progress struct {
	fields   int    // written so far, or left to read
	declared uint64 // the last field number that the record named
	next     uint64 // the number of the field that is ready to read; 0 until that is known
}

// noField is next when there is nothing to read.
const noField = math.MaxUint64

var codecs = sync.Pool{New: func() any {
	c := new(Codec)
	c.encoder, c.decoder = msgpack.NewEncoder(&c.out), msgpack.NewDecoder(&c.in)
	return c
}}

// Append encodes a record at the end of dst.
func Append(dst []byte, fields func(*Codec)) []byte {
	c := codecs.Get().(*Codec)
	c.decoding, c.err, c.out.bytes = false, nil, dst
	c.visit(fields)
	if c.err != nil {
		panic(fmt.Sprintf("pack: a record cannot be encoded: %v", c.err))
	}
	dst, c.out.bytes = c.out.bytes, nil
	codecs.Put(c)
	return dst
}

// Decode fills a zero record from the start of data, and returns the bytes
// after it. The record keeps no reference to data.
func Decode(data []byte, fields func(*Codec)) (rest []byte, err error) {
	return decode(data, false, fields)
}

// DecodeKnown is Decode, but passes over unknown fields. It is for a client
// that reads a newer server's replies, and never for the log.
func DecodeKnown(data []byte, fields func(*Codec)) (rest []byte, err error) {
	return decode(data, true, fields)
}

func decode(data []byte, lenient bool, fields func(*Codec)) ([]byte, error) {
	c := codecs.Get().(*Codec)
	c.decoding, c.lenient, c.err, c.in = true, lenient, nil, source{data: data}
	c.visit(fields)
	rest, err := c.in.rest(), c.err
	c.in = source{}
	codecs.Put(c)
	return rest, err
}

// Decoding reports the direction.
func (c *Codec) Decoding() bool { return c.decoding }

// Failed reports whether the pass has met an error.
func (c *Codec) Failed() bool { return c.err != nil }

// Fail ends the pass with err, unless that is nil or the pass has failed.
func (c *Codec) Fail(err error) {
	if c.err == nil && err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		c.err = err
	}
}

func (c *Codec) visit(fields func(*Codec)) {
	outer := c.record
	c.record = progress{}
	if c.decoding {
		c.readMap(fields)
	} else {
		c.writeMap(fields)
	}
	c.record = outer
}

func (c *Codec) writeMap(fields func(*Codec)) {
	c.record.next = noField
	start := len(c.out.bytes)
	c.out.bytes = append(c.out.bytes, msgpcode.FixedMapLow)
	fields(c)
	if n := c.record.fields; n <= int(msgpcode.FixedMapMask) {
		c.out.bytes[start] |= byte(n)
	} else {
		c.out.bytes[start] = msgpcode.Map16
		c.out.bytes = slices.Insert(c.out.bytes, start+1, byte(n>>8), byte(n))
	}
}

func (c *Codec) readMap(fields func(*Codec)) {
	switch rest := c.in.rest(); {
	case len(rest) == 0:
		c.Fail(io.EOF)
		return
	case msgpcode.IsFixedMap(rest[0]):
		c.record.fields = int(c.in.take(1)[0] & msgpcode.FixedMapMask)
	case isMap(rest[0]):
		n, err := c.decoder.DecodeMapLen()
		c.Fail(err)
		c.record.fields = n
	default: // the library would read a map out of a nil or an extension too
		c.Fail(fmt.Errorf("found code %#x where a map should be", rest[0]))
		return
	}
	fields(c)
	for c.peek() {
		c.passOver()
	}
}

func isMap(code byte) bool {
	return msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32
}

// field reports whether the value of that field is to be written or read now.
// Most fields are absent, and this is small enough to be inlined.
func (c *Codec) field(number uint64, zero bool) bool {
	return (!zero || c.record.next <= number) && c.reach(number)
}

func (c *Codec) reach(number uint64) bool {
	if number <= c.record.declared {
		panic("pack: fields must be declared in rising order")
	}
	c.record.declared = number
	if !c.decoding {
		c.record.fields++
		c.out.uint(number)
		return true
	}
	for c.peek() && c.record.next < number {
		c.passOver()
	}
	if c.err != nil || c.record.next != number {
		return false
	}
	c.record.next = 0
	return true
}

// peek makes the next field's number ready, if there is one.
func (c *Codec) peek() bool {
	switch {
	case c.err != nil || c.record.next == 0 && c.record.fields <= 0:
		c.record.next = noField
	case c.record.next == 0:
		c.record.fields--
		if c.record.next = c.readUint(); c.record.next == 0 || c.record.next == noField {
			c.Fail(fmt.Errorf("%w %d", ErrUnknownField, c.record.next))
		}
	}
	return c.err == nil && c.record.next != noField
}

func (c *Codec) passOver() {
	if !c.lenient {
		c.Fail(fmt.Errorf("%w %d", ErrUnknownField, c.record.next))
		return
	}
	c.record.next = 0
	c.skip(maxSkippedDepth)
}

// skip stands in for the library's Skip, which nests and allocates without
// bound.
func (c *Codec) skip(depth int) {
	code, err := c.decoder.PeekCode()
	inner := 0
	switch {
	case err != nil:
	case depth == 0 || msgpcode.IsExt(code):
		err = errors.New("a value is nested too deeply, or is an extension")
	case isMap(code):
		inner, err = c.decoder.DecodeMapLen()
		inner *= 2
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		inner, err = c.decoder.DecodeArrayLen()
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		c.readBytes()
	default:
		err = c.decoder.Skip()
	}
	c.Fail(err)
	for ; inner > 0 && c.err == nil; inner-- {
		c.skip(depth - 1)
	}
}

func (c *Codec) readUint() uint64 {
	if n, ok := c.in.uint(); ok {
		return n
	}
	n, err := c.decoder.DecodeUint64()
	c.Fail(err)
	return n
}

// readBytes returns part of the input itself.
func (c *Codec) readBytes() []byte {
	n, err := c.decoder.DecodeBytesLen()
	if c.Fail(err); n > len(c.in.rest()) {
		c.Fail(io.ErrUnexpectedEOF)
	}
	if c.err != nil || n <= 0 {
		return nil
	}
	return c.in.take(n)
}
