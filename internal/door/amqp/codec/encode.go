package codec

import (
	"encoding/binary"
	"fmt"
	"math"
)

// AppendValue appends v in its shortest encoding. It panics if v's type is not
// one that Value lists, or a Composite.
func AppendValue(dst []byte, v Value) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, codeNull)
	case bool:
		return appendBool(dst, v)
	case string:
		return AppendString(dst, v)
	case Symbol:
		return appendVariable(dst, codeSymbol8, v)
	case []byte:
		return AppendBinary(dst, v)
	case []Symbol:
		return appendSymbols(dst, v)
	case List:
		if len(v) == 0 {
			return append(dst, codeList0)
		}
		start := len(dst)
		dst = beginCompound(dst)
		for _, item := range v {
			dst = AppendValue(dst, item)
		}
		return endCompound(dst, start, codeList8, len(v))
	case Map:
		return appendMap(dst, v)
	case Array:
		return append(append(dst, v.code), v.encoded...)
	case Described:
		return AppendValue(AppendValue(append(dst, codeDescribed), v.Descriptor), v.Value)
	case Descriptor:
		return appendUlong(dst, uint64(v))
	case Composite:
		return AppendComposite(dst, v)
	default:
		return appendScalar(dst, v)
	}
}

func appendScalar(dst []byte, v Value) []byte {
	switch v := v.(type) {
	case uint8:
		return append(dst, codeUbyte, v)
	case uint16:
		return binary.BigEndian.AppendUint16(append(dst, codeUshort), v)
	case uint32:
		return appendUint(dst, v)
	case uint64:
		return appendUlong(dst, v)
	case int8:
		return append(dst, codeByte, byte(v))
	case int16:
		return binary.BigEndian.AppendUint16(append(dst, codeShort), uint16(v))
	case int32:
		if v == int32(int8(v)) {
			return append(dst, codeSmallInt, byte(v))
		}
		return append32(dst, codeInt, uint32(v))
	case int64:
		if v == int64(int8(v)) {
			return append(dst, codeSmallLong, byte(v))
		}
		return append64(dst, codeLong, uint64(v))
	case int:
		return appendScalar(dst, int64(v))
	case float32:
		return append32(dst, codeFloat, math.Float32bits(v))
	case float64:
		return append64(dst, codeDouble, math.Float64bits(v))
	case Char:
		return append32(dst, codeChar, uint32(v))
	case Timestamp:
		return append64(dst, codeTimestamp, uint64(v))
	case Decimal32:
		return append(append(dst, codeDecimal32), v[:]...)
	case Decimal64:
		return append(append(dst, codeDecimal64), v[:]...)
	case Decimal128:
		return append(append(dst, codeDecimal128), v[:]...)
	case UUID:
		return append(append(dst, codeUUID), v[:]...)
	}
	panic(fmt.Sprintf("codec: AMQP has no encoding for %T", v))
}

// AppendDescriptor begins a described value.
func AppendDescriptor(dst []byte, d Descriptor) []byte {
	return appendUlong(append(dst, codeDescribed), uint64(d))
}

// AppendString appends a string, which must be UTF-8.
func AppendString[T string | []byte](dst []byte, s T) []byte {
	return appendVariable(dst, codeString8, s)
}

// AppendBinary appends a binary.
func AppendBinary(dst, b []byte) []byte { return appendVariable(dst, codeBinary8, b) }

func appendVariable[T ~string | []byte](dst []byte, code byte, v T) []byte {
	if len(v) <= math.MaxUint8 {
		return append(append(dst, code, byte(len(v))), v...)
	}
	return append(append32(dst, code|wide, uint32(len(v))), v...)
}

func appendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, codeTrue)
	}
	return append(dst, codeFalse)
}

func appendUint(dst []byte, v uint32) []byte {
	switch {
	case v == 0:
		return append(dst, codeUint0)
	case v <= math.MaxUint8:
		return append(dst, codeSmallUint, byte(v))
	}
	return append32(dst, codeUint, v)
}

func appendUlong(dst []byte, v uint64) []byte {
	switch {
	case v == 0:
		return append(dst, codeUlong0)
	case v <= math.MaxUint8:
		return append(dst, codeSmallUlong, byte(v))
	}
	return append64(dst, codeUlong, v)
}

func append32(dst []byte, code byte, v uint32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, code), v)
}

func append64(dst []byte, code byte, v uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, code), v)
}

func appendMap(dst []byte, m Map) []byte {
	start := len(dst)
	dst = beginCompound(dst)
	for _, e := range m {
		dst = AppendValue(AppendValue(dst, e.Key), e.Value)
	}
	return endCompound(dst, start, codeMap8, 2*len(m))
}

func appendSymbols(dst []byte, symbols []Symbol) []byte {
	start := len(dst)
	dst = append(beginCompound(dst), codeSymbol32)
	for _, s := range symbols {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(s))), s...)
	}
	return endCompound(dst, start, codeArray8, len(symbols))
}

// compoundHead is the length of a wide code, size and count.
const compoundHead = 9

func beginCompound(dst []byte) []byte { return append(dst, make([]byte, compoundHead)...) }

// endCompound fills in the head at start, and narrows it if the elements allow.
func endCompound(dst []byte, start int, code byte, count int) []byte {
	elements := dst[start+compoundHead:]
	if len(elements) < math.MaxUint8 {
		return append(append(dst[:start], code, byte(len(elements)+1), byte(count)), elements...)
	}
	dst[start] = code | wide
	binary.BigEndian.PutUint32(dst[start+1:], uint32(len(elements)+4))
	binary.BigEndian.PutUint32(dst[start+5:], uint32(count))
	return dst
}
