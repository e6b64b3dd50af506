package pack

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

type sample struct {
	Small uint8
	Delta int32
	Flag  bool
	Name  string
	ID    [4]byte
	Inner *sample
	Items []uint16
}

func (s *sample) fields(c *Codec) {
	Uint(c, 1, &s.Small)
	Int(c, 2, &s.Delta)
	Bool(c, 3, &s.Flag)
	String(c, 5, &s.Name)
	Fixed(c, 6, s.ID[:])
	Pointer(c, 7, &s.Inner, func(s *sample, c *Codec) { String(c, 1, &s.Name) })
	Uints(c, 8, &s.Items, 3)
}

func TestEncodingIsPlainMsgpackWithoutZeroFields(t *testing.T) {
	got := Append([]byte{0xAA}, (&sample{Small: 200, Delta: -1, Name: "hi"}).fields)
	if want := []byte{0xAA, 0x83, 1, 0xCC, 200, 2, 0xFF, 5, 0xA2, 'h', 'i'}; !bytes.Equal(got, want) {
		t.Fatalf("got % X, want % X", got, want)
	}
}

func TestManyFields(t *testing.T) {
	numbers := func(v *[20]uint8) func(*Codec) {
		return func(c *Codec) {
			for i := range v {
				Uint(c, uint64(i+1), &v[i])
			}
		}
	}
	var in, out [20]uint8
	copy(in[:], "twenty bytes of text")
	data := Append(nil, numbers(&in))
	var generic map[int]uint8
	if _, err := Decode(data, numbers(&out)); err != nil || in != out {
		t.Fatalf("got %q, %v", out, err)
	}
	if err := msgpack.Unmarshal(data, &generic); err != nil || len(generic) != 20 || generic[20] != 't' {
		t.Fatalf("the library read %v, %v", generic, err)
	}
}

func TestBadInput(t *testing.T) {
	for want, data := range map[string][]byte{
		"unknown field 4":       {0x81, 4, 1},
		"unknown field 1":       {0x82, 2, 1, 1, 1},
		"265 does not fit":      {0x81, 1, 0xCD, 1, 9},
		"unexpected EOF":        {0x81, 5, 0xDB, 0x7F, 0xFF, 0xFF, 0xFF},
		"has 1 bytes, not 4":    {0x81, 6, 0xC4, 1, 0},
		"the limit is 3":        {0x81, 8, 0xDD, 0x7F, 0xFF, 0xFF, 0xFF},
		"where a map should be": {0xC0},
	} {
		if _, err := Decode(data, new(sample).fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("% X: got %v, want %q", data, err, want)
		}
	}
}

func TestDecodeKnownPassesOverNewFields(t *testing.T) {
	data := []byte{0x83, 4, 0x91, 0x81, 1, 0xA1, 'x', 5, 0xA1, 'y', 99, 0xC3, 0xEE}
	var got sample
	if rest, err := DecodeKnown(data, got.fields); err != nil || got.Name != "y" || len(rest) != 1 {
		t.Fatalf("got %+v, % X, %v", got, rest, err)
	}
	if _, err := Decode(data, new(sample).fields); !errors.Is(err, ErrUnknownField) {
		t.Fatalf("Decode gave %v", err)
	}
	deep := append([]byte{0x81, 4}, bytes.Repeat([]byte{0x91}, 1<<20)...)
	if _, err := DecodeKnown(deep, new(sample).fields); err == nil || !strings.Contains(err.Error(), "too deeply") {
		t.Fatalf("deep nesting gave %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Append(nil, (&sample{1, -2, true, "x", [4]byte{1}, &sample{Name: "y"}, []uint16{1, 2}}).fields))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second sample
		if _, err := DecodeKnown(data, first.fields); err != nil {
			return
		}
		if rest, err := Decode(Append(nil, first.fields), second.fields); err != nil || len(rest) > 0 || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}

func TestTheShortCutForNumbersIsTheLibrarys(t *testing.T) {
	for bits := range 65 {
		for _, n := range []uint64{1<<bits - 1, 1 << bits} {
			var want bytes.Buffer
			var got appender
			got.uint(n)
			if err := msgpack.NewEncoder(&want).EncodeUint(n); err != nil || !bytes.Equal(got.bytes, want.Bytes()) {
				t.Errorf("%d is written as % X, and by the library as % X (%v)", n, got.bytes, want.Bytes(), err)
			}
			whole, cut := source{data: got.bytes}, source{data: got.bytes[:len(got.bytes)-1]}
			if read, ok := whole.uint(); read != n || !ok || len(whole.rest()) > 0 {
				t.Errorf("%d is read as %d, %t", n, read, ok)
			}
			if read, ok := cut.uint(); ok || cut.at != 0 {
				t.Errorf("%d without its last byte is read as %d", n, read)
			}
		}
	}
}
