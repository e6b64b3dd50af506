package codec

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
)

// DecodeValue reads one value, and returns the bytes after it.
func DecodeValue(b []byte) (v Value, rest []byte, err error) {
	d := newDecoder(b)
	v = d.value()
	if d.err != nil {
		return nil, nil, d.err
	}
	return v, d.rest, nil
}

// decoder keeps its first error, and reads zeros from then on.
type decoder struct {
	rest     []byte
	depth    int
	elements int // left of MaxElements
	err      *Error
}

func newDecoder(b []byte) decoder { return decoder{rest: b, elements: MaxElements} }

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = Errorf(DecodeError, format, args...)
	}
	d.rest = nil
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.fail("a value needs %d bytes, and %d are left", n, len(d.rest))
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) bigEndian(width uint64) (n uint64) {
	for _, b := range d.take(width) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) byte() byte { return byte(d.bigEndian(1)) }

// size reads the size or count of a type of variable width.
func (d *decoder) size(code byte) uint64 {
	if code&wide != 0 {
		return d.bigEndian(4)
	}
	return d.bigEndian(1)
}

func (d *decoder) variable(code byte) []byte { return d.take(d.size(code)) }

func (d *decoder) text(code byte) []byte {
	text := d.variable(code)
	if !utf8.Valid(text) {
		d.fail("a string or symbol is not UTF-8")
	}
	return text
}

func (d *decoder) boolean(code byte) bool {
	if code != codeBool {
		return code == codeTrue
	}
	b := d.byte()
	if b > 1 {
		d.fail("a boolean is %d", b)
	}
	return b == 1
}

// unsigned reads an unsigned integer of any width.
func (d *decoder) unsigned(code byte) (n uint64, ok bool) {
	switch code {
	case codeUint0, codeUlong0, codeUbyte, codeSmallUint, codeSmallUlong, codeUshort, codeUint, codeUlong:
		return d.bigEndian(fixedWidth(code)), true
	}
	return 0, false
}

func fixedWidth(code byte) uint64 { return 1 << (code>>4 - 4) >> 1 }

func (d *decoder) descend() {
	if d.depth++; d.depth > MaxDepth {
		d.fail("values are nested more than %d deep", MaxDepth)
	}
}

func (d *decoder) spend(elements uint64) int {
	if elements > uint64(d.elements) {
		d.fail("there are more than %d elements", MaxElements)
		return 0
	}
	d.elements -= int(elements)
	return int(elements)
}

// enter confines d to the elements of a list, map or array, until leave.
func (d *decoder) enter(code byte) (count uint64, after []byte) {
	var inside []byte
	if code != codeList0 {
		inside = d.variable(code)
	}
	after, d.rest = d.rest, inside
	d.descend()
	if code == codeList0 {
		return 0, after
	}
	count = d.size(code)
	switch {
	case code&^wide != codeArray8 && count > uint64(len(d.rest)):
		d.fail("%d elements cannot fit in %d bytes", count, len(d.rest))
		return 0, nil
	case code&^wide == codeMap8 && count%2 != 0:
		d.fail("a map has a key without a value")
		return 0, nil
	}
	return count, after
}

func (d *decoder) leave(after []byte) {
	d.depth--
	if len(d.rest) > 0 {
		d.fail("%d bytes follow the last element of a list, map or array", len(d.rest))
	}
	if d.err == nil {
		d.rest = after
	}
}

// descriptor reads the start of a described value of a known type.
func (d *decoder) descriptor() Descriptor {
	if code := d.byte(); code != codeDescribed {
		d.fail("expected a described value, and found format code %#02x", code)
	}
	switch code := d.byte(); code {
	case codeUlong0, codeSmallUlong, codeUlong:
		return Descriptor(d.bigEndian(fixedWidth(code)))
	case codeSymbol8, codeSymbol32:
		name := d.variable(code)
		known, ok := descriptorsByName[Symbol(name)]
		if !ok {
			d.fail("the descriptor %.64q is not known", name)
		}
		return known
	default:
		d.fail("a descriptor has format code %#02x", code)
		return 0
	}
}

func (d *decoder) value() Value { return d.valueOf(d.byte()) }

func (d *decoder) valueOf(code byte) Value {
	if d.err != nil {
		return nil
	}
	switch code {
	case codeDescribed:
		d.descend()
		d.spend(2)
		described := Described{d.value(), d.value()}
		d.depth--
		return described
	case codeNull:
		return nil
	case codeTrue, codeFalse, codeBool:
		return d.boolean(code)
	case codeBinary8, codeBinary32:
		return d.variable(code)
	case codeString8, codeString32:
		return string(d.text(code))
	case codeSymbol8, codeSymbol32:
		return Symbol(d.text(code))
	case codeList0, codeList8, codeList32:
		count, after := d.enter(code)
		list := make(List, d.spend(count))
		for i := range list {
			list[i] = d.value()
		}
		d.leave(after)
		return list
	case codeMap8, codeMap32:
		count, after := d.enter(code)
		entries := make(Map, d.spend(count)/2)
		for i := range entries {
			entries[i] = Entry{d.value(), d.value()}
		}
		d.leave(after)
		return entries
	case codeArray8, codeArray32:
		return d.array(code)
	default:
		return scalar(code, d.fixed(code))
	}
}

// fixed takes the bytes of a number or UUID, or returns nil.
func (d *decoder) fixed(code byte) []byte {
	switch code {
	case codeUint0, codeUlong0, codeUbyte, codeByte, codeSmallUint, codeSmallUlong, codeSmallInt, codeSmallLong,
		codeUshort, codeShort, codeUint, codeInt, codeFloat, codeChar, codeDecimal32,
		codeUlong, codeLong, codeDouble, codeTimestamp, codeDecimal64, codeDecimal128, codeUUID:
		return d.take(fixedWidth(code))
	}
	d.fail("format code %#02x is not known", code)
	return nil
}

func scalar(code byte, b []byte) Value {
	var padded [16]byte
	copy(padded[16-len(b):], b)
	n := binary.BigEndian.Uint64(padded[8:])
	switch code {
	case codeUbyte:
		return uint8(n)
	case codeUshort:
		return uint16(n)
	case codeUint0, codeSmallUint, codeUint:
		return uint32(n)
	case codeUlong0, codeSmallUlong, codeUlong:
		return n
	case codeByte:
		return int8(n)
	case codeShort:
		return int16(n)
	case codeSmallInt:
		return int32(int8(n))
	case codeInt:
		return int32(n)
	case codeSmallLong:
		return int64(int8(n))
	case codeLong:
		return int64(n)
	case codeFloat:
		return math.Float32frombits(uint32(n))
	case codeDouble:
		return math.Float64frombits(n)
	case codeChar:
		return Char(n)
	case codeTimestamp:
		return Timestamp(n)
	case codeDecimal32:
		return Decimal32(padded[12:])
	case codeDecimal64:
		return Decimal64(padded[8:])
	case codeDecimal128:
		return Decimal128(padded)
	case codeUUID:
		return UUID(padded)
	}
	return nil
}

func (d *decoder) array(code byte) Value {
	start := d.rest
	count, after := d.enter(code)
	element := d.elementCode(count)
	items := make([]Value, d.spend(count))
	for i := range items {
		items[i] = d.valueOf(element)
	}
	d.leave(after)
	return Array{items, code, start[:len(start)-len(d.rest)]}
}

// elementCode reads the constructor that an array's elements share.
func (d *decoder) elementCode(count uint64) byte {
	code := d.byte()
	for code == codeDescribed && d.err == nil {
		d.skip()
		code = d.byte()
	}
	if !takesNoBytes(code) && count > uint64(len(d.rest)) {
		d.fail("%d elements cannot fit in %d bytes", count, len(d.rest))
	}
	return code
}

func takesNoBytes(code byte) bool { return code>>4 == codeNull>>4 }

// skip checks a value as value does, and builds nothing.
func (d *decoder) skip() { d.skipOf(d.byte()) }

func (d *decoder) skipOf(code byte) {
	if d.err != nil {
		return
	}
	switch code {
	case codeDescribed:
		d.descend()
		d.skip()
		d.skip()
		d.depth--
	case codeNull:
	case codeTrue, codeFalse, codeBool:
		d.boolean(code)
	case codeBinary8, codeBinary32:
		d.variable(code)
	case codeString8, codeString32, codeSymbol8, codeSymbol32:
		d.text(code)
	case codeList0, codeList8, codeList32, codeMap8, codeMap32:
		count, after := d.enter(code)
		for ; count > 0 && d.err == nil; count-- {
			d.skip()
		}
		d.leave(after)
	case codeArray8, codeArray32:
		count, after := d.enter(code)
		element := d.elementCode(count)
		if takesNoBytes(element) {
			d.spend(count)
		}
		for ; count > 0 && d.err == nil; count-- {
			d.skipOf(element)
		}
		d.leave(after)
	default:
		d.fixed(code)
	}
}
