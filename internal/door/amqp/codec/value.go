// Package codec reads and writes AMQP 1.0: its type system, frames,
// performatives and message sections. It keeps no protocol state.
//
// Decoding takes time and memory in proportion to the input, and refuses bad
// input with an *Error. Decoded binaries point into the input.
package codec

const (
	// MaxDepth is how deeply lists, maps, arrays and described values may nest.
	MaxDepth = 100
	// MaxElements is how many values one frame or one decoded value may hold.
	// A value in memory is many times its size on the wire. In what is only
	// checked and passed on, such as a body, it bounds just the array elements
	// that take no bytes.
	MaxElements = 1 << 16
)

// Value is nil, a bool, a sized integer or float, a string, a []byte, or one
// of this file's types. AppendValue also takes an int, as a long, and a
// []Symbol, as an array.
type Value = any

// The primitive types that Go lacks.
type (
	Symbol     string
	Char       uint32
	Timestamp  int64 // milliseconds since 1970
	UUID       [16]byte
	Decimal32  [4]byte
	Decimal64  [8]byte
	Decimal128 [16]byte
	List       []Value
)

// Map keeps its entries in order, so that it can be echoed.
type Map []Entry

// Entry is one pair of a Map.
type Entry struct{ Key, Value Value }

// Get returns the value under a symbol or string key, or nil.
func (m Map) Get(key Symbol) Value {
	for _, e := range m {
		if e.Key == Value(key) || e.Key == Value(string(key)) {
			return e.Value
		}
	}
	return nil
}

// Array is a decoded array. It is encoded again as it came.
type Array struct {
	items   []Value
	code    byte
	encoded []byte // what follows code
}

// Items returns the elements, without the descriptor that they may share.
func (a Array) Items() []Value { return a.items }

// Described is a value with a descriptor, which is usually a uint64 or a Symbol.
type Described struct{ Descriptor, Value Value }

// Is reports whether d has that descriptor, as a number or as a symbol.
func (d Described) Is(want Descriptor) bool {
	switch got := d.Descriptor.(type) {
	case uint64:
		return Descriptor(got) == want
	case Symbol:
		named, ok := descriptorsByName[got]
		return ok && named == want
	}
	return false
}

// Optional is a field whose absence differs from its zero.
type Optional[T any] struct {
	Value T
	Set   bool
}

// Some returns v as a field that is present.
func Some[T any](v T) Optional[T] { return Optional[T]{v, true} }

// Or returns the value, or fallback if it is absent.
func (o Optional[T]) Or(fallback T) T {
	if o.Set {
		return o.Value
	}
	return fallback
}

// Format codes. The upper four bits give the width.
const (
	codeDescribed  = 0x00
	codeNull       = 0x40
	codeTrue       = 0x41
	codeFalse      = 0x42
	codeUint0      = 0x43
	codeUlong0     = 0x44
	codeList0      = 0x45
	codeUbyte      = 0x50
	codeByte       = 0x51
	codeSmallUint  = 0x52
	codeSmallUlong = 0x53
	codeSmallInt   = 0x54
	codeSmallLong  = 0x55
	codeBool       = 0x56
	codeUshort     = 0x60
	codeShort      = 0x61
	codeUint       = 0x70
	codeInt        = 0x71
	codeFloat      = 0x72
	codeChar       = 0x73
	codeDecimal32  = 0x74
	codeUlong      = 0x80
	codeLong       = 0x81
	codeDouble     = 0x82
	codeTimestamp  = 0x83
	codeDecimal64  = 0x84
	codeDecimal128 = 0x94
	codeUUID       = 0x98
	codeBinary8    = 0xa0
	codeString8    = 0xa1
	codeSymbol8    = 0xa3
	codeBinary32   = 0xb0
	codeString32   = 0xb1
	codeSymbol32   = 0xb3
	codeList8      = 0xc0
	codeMap8       = 0xc1
	codeList32     = 0xd0
	codeMap32      = 0xd1
	codeArray8     = 0xe0
	codeArray32    = 0xf0

	// wide turns the code of a type with a one-byte size into that with four.
	wide = 0x10
)
