package codec

import (
	"encoding/binary"
	"math"
)

// fields reads or writes a composite's list, one field a call. A field that is
// zero is written as null, unless it is mandatory or its default is not zero.
type fields struct {
	reading   bool
	mandatory string // the next field's name, if it is
	position  int    // of the current field, from 1

	in   decoder
	left uint64
	of   Descriptor

	out                   []byte
	keptFields, keptBytes int // up to the last field that is not null
}

func (f *fields) must(name string) *fields {
	f.mandatory = name
	return f
}

// read begins a field, and returns its format code unless it is absent.
func (f *fields) read() (code byte, present bool) {
	name := f.mandatory
	f.mandatory = ""
	f.position++
	code = codeNull
	if f.left > 0 {
		f.left--
		code = f.in.byte()
	}
	if code == codeNull && name != "" {
		f.in.fail("%v lacks its %s", f.of, name)
	}
	return code, code != codeNull && f.in.err == nil
}

func (f *fields) mismatch(want string) {
	f.in.fail("field %d of %v must be %s", f.position, f.of, want)
}

// write begins a field. If it returns true the caller encodes it, and calls wrote.
func (f *fields) write(present bool) bool {
	present = present || f.mandatory != ""
	f.mandatory = ""
	f.position++
	if !present {
		f.out = append(f.out, codeNull)
	}
	return present
}

func (f *fields) wrote(out []byte) { f.out, f.keptFields, f.keptBytes = out, f.position, len(out) }

type unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

func optional[T unsigned](f *fields, p *Optional[T]) {
	largest := uint64(^T(0))
	if f.reading {
		if code, ok := f.read(); ok {
			n, ok := f.in.unsigned(code)
			if !ok || n > largest {
				f.mismatch("an unsigned number within its range")
			}
			*p = Some(T(n))
		}
		return
	}
	if !f.write(p.Set) {
		return
	}
	switch largest {
	case math.MaxUint8:
		f.wrote(append(f.out, codeUbyte, byte(p.Value)))
	case math.MaxUint16:
		f.wrote(binary.BigEndian.AppendUint16(append(f.out, codeUshort), uint16(p.Value)))
	case math.MaxUint32:
		f.wrote(appendUint(f.out, uint32(p.Value)))
	default:
		f.wrote(appendUlong(f.out, uint64(p.Value)))
	}
}

func number[T unsigned](f *fields, p *T, absent T) {
	field := Optional[T]{*p, !f.reading && (*p != 0 || absent != 0)}
	optional(f, &field)
	if f.reading {
		*p = field.Or(absent)
	}
}

func choice[T unsigned](f *fields, p *T, absent, last T) {
	number(f, p, absent)
	if f.reading && *p > last {
		f.mismatch("one of its choices")
	}
}

func (f *fields) uint(p *uint32)                   { number(f, p, 0) }
func (f *fields) optionalUint(p *Optional[uint32]) { optional(f, p) }
func (f *fields) role(p *Role)                     { f.bool((*bool)(p)) }

func (f *fields) bool(p *bool) {
	if !f.reading {
		if f.write(*p) {
			f.wrote(appendBool(f.out, *p))
		}
	} else if code, ok := f.read(); ok {
		if code != codeTrue && code != codeFalse && code != codeBool {
			f.mismatch("a boolean")
		}
		*p = f.in.boolean(code)
	}
}

func (f *fields) timestamp(p *Optional[Timestamp]) {
	if !f.reading {
		if f.write(p.Set) {
			f.wrote(append64(f.out, codeTimestamp, uint64(p.Value)))
		}
	} else if code, ok := f.read(); ok {
		if code != codeTimestamp {
			f.mismatch("a timestamp")
		}
		*p = Some(Timestamp(f.in.bigEndian(8)))
	}
}

func (f *fields) binary(p *[]byte) {
	if !f.reading {
		if f.write(*p != nil) {
			f.wrote(AppendBinary(f.out, *p))
		}
	} else if code, ok := f.read(); ok {
		if code&^wide != codeBinary8 {
			f.mismatch("a binary")
		}
		*p = f.in.variable(code)
	}
}

// text reads a string or a symbol, since clients mix them up, and writes as code says.
func (f *fields) text(code byte, p *string, present bool) bool {
	if !f.reading {
		if f.write(present) {
			f.wrote(appendVariable(f.out, code, *p))
		}
		return present
	}
	code, present = f.read()
	if present {
		if code&^wide != codeString8 && code&^wide != codeSymbol8 {
			f.mismatch("a string or a symbol")
		}
		*p = string(f.in.text(code))
	}
	return present
}

func (f *fields) string(p *string) { f.text(codeString8, p, *p != "") }
func (f *fields) symbol(p *Symbol) { f.text(codeSymbol8, (*string)(p), *p != "") }

func (f *fields) optionalString(p *Optional[string]) {
	if present := f.text(codeString8, &p.Value, p.Set); f.reading {
		p.Set = present
	}
}

func (f *fields) value(p *Value) {
	if !f.reading {
		if f.write(*p != nil) {
			f.wrote(AppendValue(f.out, *p))
		}
	} else if code, ok := f.read(); ok {
		*p = f.in.valueOf(code)
	}
}

func (f *fields) id(p *Value) {
	f.value(p)
	switch (*p).(type) {
	case nil, uint64, UUID, []byte, string:
	default:
		f.mismatch("a ulong, uuid, binary or string")
	}
}

func (f *fields) entries(p *Map) {
	if !f.reading {
		if f.write(*p != nil) {
			f.wrote(appendMap(f.out, *p))
		}
	} else if code, ok := f.read(); ok {
		if *p, ok = f.in.valueOf(code).(Map); !ok {
			f.mismatch("a map")
		}
	}
}

// symbols is a field that is "multiple": one symbol, or an array of them.
func (f *fields) symbols(p *[]Symbol) {
	if !f.reading {
		if f.write(len(*p) > 0) {
			f.wrote(appendSymbols(f.out, *p))
		}
		return
	}
	code, ok := f.read()
	if !ok {
		return
	}
	items := []Value{f.in.valueOf(code)}
	if array, ok := items[0].(Array); ok {
		items = array.items
	}
	for _, item := range items {
		symbol, ok := item.(Symbol)
		if !ok {
			f.mismatch("a symbol or an array of symbols")
			return
		}
		*p = append(*p, symbol)
	}
}

// nested is a field that holds a composite. T is a pointer or an interface.
func nested[T interface {
	Composite
	comparable
}](f *fields, p *T) {
	if !f.reading {
		var absent T
		if f.write(*p != absent) {
			f.wrote(AppendComposite(f.out, *p))
		}
		return
	}
	start := f.in.rest
	if _, ok := f.read(); ok {
		f.in.rest = start
		if *p, ok = f.in.composite().(T); !ok {
			f.mismatch("of a type that belongs there")
		}
	}
}

func (f *fields) target(target **Target, coordinator **Coordinator) {
	if !f.reading {
		if *coordinator != nil {
			nested(f, coordinator)
		} else {
			nested(f, target)
		}
		return
	}
	var either Composite
	nested(f, &either)
	switch got := either.(type) {
	case nil:
	case *Target:
		*target = got
	case *Coordinator:
		*coordinator = got
	default:
		f.mismatch("a target or a coordinator")
	}
}
