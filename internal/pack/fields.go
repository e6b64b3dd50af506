package pack

import (
	"bytes"
	"fmt"
)

type unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

type signed interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~int
}

// Uint declares an unsigned field.
func Uint[T unsigned](c *Codec, number uint64, v *T) {
	if c.field(number, *v == 0) {
		uintValue(c, v)
	}
}

func uintValue[T unsigned](c *Codec, v *T) {
	if !c.decoding {
		c.out.uint(uint64(*v))
		return
	}
	n := c.readUint()
	if *v = T(n); uint64(*v) != n {
		c.Fail(fmt.Errorf("%d does not fit field %d", n, c.record.declared))
	}
}

// Int declares a signed field.
func Int[T signed](c *Codec, number uint64, v *T) {
	switch {
	case !c.field(number, *v == 0):
	case !c.decoding:
		c.Fail(c.encoder.EncodeInt(int64(*v)))
	default:
		n, err := c.decoder.DecodeInt64()
		c.Fail(err)
		if *v = T(n); int64(*v) != n {
			c.Fail(fmt.Errorf("%d does not fit field %d", n, number))
		}
	}
}

// Bool declares a boolean field.
func Bool(c *Codec, number uint64, v *bool) {
	switch {
	case !c.field(number, !*v):
	case !c.decoding:
		c.Fail(c.encoder.EncodeBool(true))
	default:
		var err error
		*v, err = c.decoder.DecodeBool()
		c.Fail(err)
	}
}

// String declares a text field.
func String[T ~string](c *Codec, number uint64, v *T) {
	if c.field(number, *v == "") {
		stringValue(c, v)
	}
}

func stringValue[T ~string](c *Codec, v *T) {
	if c.decoding {
		*v = T(c.readBytes())
		return
	}
	c.Fail(c.encoder.EncodeString(string(*v)))
}

// Binary declares a field of raw bytes that are held in a string.
func Binary[T ~string](c *Codec, number uint64, v *T) {
	switch {
	case !c.field(number, *v == ""):
	case c.decoding:
		*v = T(c.readBytes())
	default:
		c.Fail(c.encoder.EncodeBytesLen(len(*v)))
		c.out.bytes = append(c.out.bytes, *v...)
	}
}

var zeros [64]byte

// Fixed declares a field of exactly len(v) bytes, 64 at most, such as an id.
func Fixed(c *Codec, number uint64, v []byte) {
	switch {
	case !c.field(number, c.decoding || bytes.Equal(v, zeros[:len(v)])):
	case !c.decoding:
		c.Fail(c.encoder.EncodeBytesLen(len(v)))
		c.out.bytes = append(c.out.bytes, v...)
	default:
		raw := c.readBytes()
		if copy(v, raw); len(raw) != len(v) {
			c.Fail(fmt.Errorf("field %d has %d bytes, not %d", number, len(raw), len(v)))
		}
	}
}

// Record declares a nested record, which is written only if present is true.
// When decoding, fields is called if the record is there.
func Record(c *Codec, number uint64, present bool, fields func(*Codec)) {
	if c.field(number, !present) {
		c.visit(fields)
	}
}

// Pointer declares a nested record that may be nil.
func Pointer[T any](c *Codec, number uint64, v **T, fields func(*T, *Codec)) {
	Record(c, number, *v != nil, func(c *Codec) {
		if c.decoding {
			*v = new(T)
		}
		fields(*v, c)
	})
}

// List declares a list of records. Decoding refuses more than limit.
func List[T any](c *Codec, number uint64, v *[]T, limit int, fields func(*T, *Codec)) {
	list(c, number, v, limit, func(c *Codec, item *T) {
		c.visit(func(c *Codec) { fields(item, c) })
	})
}

// Uints declares a list of unsigned numbers. Decoding refuses more than limit.
func Uints[T unsigned](c *Codec, number uint64, v *[]T, limit int) {
	list(c, number, v, limit, uintValue[T])
}

// Strings declares a list of texts. Decoding refuses more than limit.
func Strings(c *Codec, number uint64, v *[]string, limit int) {
	list(c, number, v, limit, stringValue[string])
}

func list[T any](c *Codec, number uint64, v *[]T, limit int, value func(*Codec, *T)) {
	if !c.field(number, len(*v) == 0) {
		return
	}
	if !c.decoding {
		c.Fail(c.encoder.EncodeArrayLen(len(*v)))
		for i := range *v {
			value(c, &(*v)[i])
		}
		return
	}
	n, err := c.decoder.DecodeArrayLen()
	if c.Fail(err); n > limit {
		c.Fail(fmt.Errorf("field %d lists %d items, and the limit is %d", number, n, limit))
	}
	for i := 0; i < n && c.err == nil; i++ {
		var zero T
		*v = append(*v, zero)
		value(c, &(*v)[i])
	}
}
