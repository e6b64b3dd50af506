package mq

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
)

// Properties are a message's typed name and value pairs.
type Properties map[string]Value

// Scalar lists the Go types that a property can hold. An int is held as int64.
type Scalar interface {
	bool | int8 | int16 | int32 | int64 | int | float32 | float64 | string | []byte
}

// Value is a property's value. The zero Value is null. Values compare with ==.
type Value struct {
	held any // a Scalar other than int and []byte, a byteString, or nil
}

type byteString string

// ValueOf returns v as a property value of the same type.
func ValueOf[T Scalar](v T) Value {
	switch held := any(v).(type) {
	case int:
		return Value{int64(held)}
	case []byte:
		return Value{byteString(held)}
	default:
		return Value{held}
	}
}

// Any returns nil or a value of one of the Scalar types, never int.
func (v Value) Any() any {
	if raw, ok := v.held.(byteString); ok {
		return []byte(raw)
	}
	return v.held
}

// String returns the value as text: bytes in hex, and null as "null".
func (v Value) String() string {
	switch held := v.held.(type) {
	case nil:
		return "null"
	case byteString:
		return hex.EncodeToString([]byte(held))
	default:
		return fmt.Sprint(held)
	}
}

// MarshalJSON writes bytes in base64, and as strings the floats that JSON
// lacks.
func (v Value) MarshalJSON() ([]byte, error) {
	var number float64
	switch held := v.held.(type) {
	case float32:
		number = float64(held)
	case float64:
		number = held
	}
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return json.Marshal(v.String())
	}
	return json.Marshal(v.Any())
}
