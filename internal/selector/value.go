package selector

import (
	"cmp"
	"encoding/hex"
	"math"
	"strings"

	"raftmq/internal/amqpid"
	"raftmq/mq"
)

type kind uint8

const (
	nullKind kind = iota
	boolKind
	exactKind
	approximateKind
	stringKind
	bytesKind
	idKind // 24 bytes that can be written as a string or as a byte string, and then any alias
)

// A value is small enough to pass in registers. The zero value is NULL, which
// as a condition is unknown.
type value struct {
	kind kind
	n    int64 // a whole number, a boolean as 0 or 1, or a float's bits
	text string
}

var null value

func exactOf(n int64) value { return value{kind: exactKind, n: n} }
func approximateOf(f float64) value {
	return value{kind: approximateKind, n: int64(math.Float64bits(f))}
}
func stringOf(s string) value { return value{kind: stringKind, text: s} }
func bytesOf(s string) value  { return value{kind: bytesKind, text: s} }
func idOf(id mq.ID) value     { return value{kind: idKind, text: string(id[:])} }

func aliasedID(id mq.ID, alias string) value {
	return value{kind: idKind, text: string(id[:]) + alias}
}

// id splits a value of idKind.
func (v value) id() (id, alias string) { return v.text[:len(mq.ID{})], v.text[len(mq.ID{}):] }

func boolOf(b bool) value {
	if b {
		return value{kind: boolKind, n: 1}
	}
	return value{kind: boolKind}
}

func propertyOf(v mq.Value) value {
	switch held := v.Any().(type) {
	case bool:
		return boolOf(held)
	case int8:
		return exactOf(int64(held))
	case int16:
		return exactOf(int64(held))
	case int32:
		return exactOf(int64(held))
	case int64:
		return exactOf(held)
	case float32:
		return approximateOf(float64(held))
	case float64:
		return approximateOf(held)
	case string:
		return stringOf(held)
	case []byte:
		return bytesOf(string(held))
	}
	return null
}

func (v value) is(b bool) bool { return v.kind == boolKind && (v.n == 1) == b }
func (v value) isNumber() bool { return v.kind == exactKind || v.kind == approximateKind }

func (v value) float() float64 {
	if v.kind == exactKind {
		return float64(v.n)
	}
	return math.Float64frombits(uint64(v.n))
}

// outcome is how two values compare. An operator is the set of outcomes that
// make it TRUE.
type outcome uint8

const (
	less outcome = 1 << iota
	equal
	greater
	same      // of a type that has no order
	different // likewise
	unlike    // the types differ, which makes every comparison FALSE
	unknown   // one is NULL or not a number
)

var comparisons = map[string]outcome{
	"=": equal | same, "<>": less | greater | different,
	"<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

func (o outcome) among(wanted outcome) value {
	if o == unknown {
		return null
	}
	return boolOf(o&wanted != 0)
}

func compare(a, b value) outcome {
	switch {
	case a.kind == nullKind || b.kind == nullKind:
		return unknown
	case a.kind == exactKind && b.kind == exactKind:
		return order(a.n, b.n)
	case a.isNumber() && b.isNumber():
		if math.IsNaN(a.float()) || math.IsNaN(b.float()) {
			return unknown
		}
		return order(a.float(), b.float())
	case a.kind == idKind && b.kind == idKind:
		x, _ := a.id()
		y, _ := b.id()
		return sameIf(x == y)
	case a.kind == b.kind:
		return sameIf(a == b)
	case a.kind == idKind:
		return compareID(a, b)
	case b.kind == idKind:
		return compareID(b, a)
	}
	return unlike
}

func order[T int64 | float64](a, b T) outcome {
	return [...]outcome{less, equal, greater}[cmp.Compare(a, b)+1]
}

func sameIf(b bool) outcome {
	if b {
		return same
	}
	return different
}

// compareID accepts an id written as ID: and 48 hex digits, or as the text or
// bytes that it holds before its padding of zeros, or as AMQP clients see it.
func compareID(v, other value) outcome {
	if other.kind != stringKind && other.kind != bytesKind {
		return unlike
	}
	id, alias := v.id()
	if other.kind == stringKind && amqpid.Names(other.text, mq.ID([]byte(id)), alias) {
		return same
	}
	if digits, ok := strings.CutPrefix(other.text, "ID:"); ok && other.kind == stringKind && len(digits) == 2*len(id) {
		raw, err := hex.DecodeString(digits)
		return sameIf(err == nil && string(raw) == id)
	}
	padding, ok := strings.CutPrefix(id, other.text)
	return sameIf(ok && strings.TrimLeft(padding, "\x00") == "")
}

// calculate applies one of + - * /. Whatever has no answer is NULL: an operand
// that is not a number, an overflow, a division by zero.
func calculate(a value, operator byte, b value) value {
	switch {
	case !a.isNumber() || !b.isNumber():
		return null
	case a.kind == exactKind && b.kind == exactKind:
		if n, ok := calculateExact(a.n, operator, b.n); ok {
			return exactOf(n)
		}
		return null
	}
	// The conversions round each result, which forbids a fused multiply-add.
	var f float64
	switch x, y := a.float(), b.float(); operator {
	case '+':
		f = float64(x + y)
	case '-':
		f = float64(x - y)
	case '*':
		f = float64(x * y)
	default:
		f = float64(x / y)
	}
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return null
	}
	return approximateOf(f)
}

func calculateExact(a int64, operator byte, b int64) (_ int64, ok bool) {
	switch {
	case operator == '+':
		return a + b, (a+b > a) == (b > 0)
	case operator == '-':
		return a - b, (a-b < a) == (b > 0)
	case a == math.MinInt64 && b == -1:
		return 0, false
	case b == 0:
		return 0, operator == '*'
	case operator == '*':
		return a * b, a*b/b == a
	}
	return a / b, true
}
