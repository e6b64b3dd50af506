package codec

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

func wantRefusal(t *testing.T, err error, condition Symbol, cause string) {
	t.Helper()
	if got, ok := errors.AsType[*Error](err); !ok || got.Condition != condition || !strings.Contains(got.Description, cause) {
		t.Errorf("got %v, want %s with %q", err, condition, cause)
	}
}

var shortest = map[string]Value{
	"40": nil, "41": true, "42": false,
	"50ff": uint8(255), "600102": uint16(258),
	"43": uint32(0), "52ff": uint32(255), "7000000100": uint32(256),
	"44": uint64(0), "53ff": uint64(255), "80ffffffffffffffff": uint64(math.MaxUint64),
	"5180": int8(-128), "61fffe": int16(-2), "5480": int32(-128), "7100000080": int32(128),
	"55ff": int64(-1), "81ffffffffffffff7f": int64(-129),
	"723fc00000": float32(1.5), "82bff8000000000000": -1.5,
	"73000020ac": Char('€'), "83ffffffffffffffff": Timestamp(-1),
	"7401020304": Decimal32{1, 2, 3, 4}, "840100000000000002": Decimal64{0: 1, 7: 2},
	"9401000000000000000000000000000002": Decimal128{0: 1, 15: 2},
	"9801000000000000000000000000000002": UUID{0: 1, 15: 2},
	"a000":                               []byte{}, "a00100": []byte{0}, "a102c3a9": "é", "a30161": Symbol("a"),
	"45": List{}, "c0 03 02 40 45": List{nil, List{}},
	"c1 01 00": Map{}, "c1 09 04 a10162 41 a30161 42": Map{{"b", true}, {Symbol("a"), false}},
	"00 a30164 00 5301 40": Described{Symbol("d"), Described{uint64(1), nil}},

	"a1ff" + strings.Repeat("61", 255):               strings.Repeat("a", 255),
	"b100000100" + strings.Repeat("61", 256):         strings.Repeat("a", 256),
	"c0fffe" + strings.Repeat("40", 254):             make(List, 254),
	"d000000103000000ff" + strings.Repeat("40", 255): make(List, 255),
}

var longer = map[string]Value{
	"5601": true, "5600": false, "7000000000": uint32(0), "800000000000000001": uint64(1),
	"71ffffffff": int32(-1), "810000000000000001": int64(1),
	"b00000000107": []byte{7}, "b10000000161": "a", "b30000000161": Symbol("a"),
	"c00100": List{}, "d0000000050000000141": List{true}, "d100000006000000024041": Map{{nil, true}},
}

var arrays = map[string][]Value{
	"e0 02 00 a3":                         {},
	"e0 02 02 41":                         {true, true},
	"e0 04 02 54 01 ff":                   {int32(1), int32(-1)},
	"e0 07 01 00 5301 a1 0161":            {"a"},
	"f0 0000000a 00000002 c0 0100 020140": {List{}, List{nil}},
}

func TestValueEncodings(t *testing.T) {
	for _, table := range []map[string]Value{shortest, longer} {
		for encoded, want := range table {
			got, rest, err := DecodeValue(unhex(encoded + "99"))
			if err != nil || !reflect.DeepEqual(got, want) || len(rest) != 1 {
				t.Errorf("%s: got %#v, %x, %v; want %#v", encoded, got, rest, err, want)
			}
		}
	}
	for want, v := range shortest {
		if got := AppendValue([]byte{0x99}, v); !bytes.Equal(got, unhex("99"+want)) {
			t.Errorf("%#v: got %x, want 99%s", v, got, want)
		}
	}
}

func TestArraysAreEchoed(t *testing.T) {
	for encoded, want := range arrays {
		got, _, err := DecodeValue(unhex(encoded))
		array, _ := got.(Array)
		if err != nil || !reflect.DeepEqual(array.Items(), want) || !bytes.Equal(AppendValue(nil, got), unhex(encoded)) {
			t.Errorf("%s: got %#v, %v", encoded, got, err)
		}
	}
}

func TestTruncatedValues(t *testing.T) {
	for encoded := range shortest {
		whole := unhex(encoded)
		for n := range whole {
			_, _, err := DecodeValue(whole[:n])
			wantRefusal(t, err, DecodeError, "are left")
		}
	}
}

func nestedLists(depth int) []byte {
	var v Value
	for range depth {
		v = List{v}
	}
	return AppendValue(nil, v)
}

func TestBadValues(t *testing.T) {
	for _, bad := range []struct {
		encoded []byte
		cause   string
	}{
		{unhex("01"), "0x01 is not known"},
		{unhex("57 00"), "0x57 is not known"},
		{unhex("5602"), "a boolean is 2"},
		{unhex("a101ff"), "not UTF-8"},
		{unhex("b0ffffffff"), "needs 4294967295 bytes"},
		{unhex("c1020140"), "a key without a value"},
		{unhex("c003014040"), "follow the last element"},
		{unhex("c00201a1 0161"), "are left"},
		{unhex("d0 00000004 ffffffff"), "cannot fit"},
		{unhex("f0 00000005 ffffffff 50"), "cannot fit"},
		{unhex("f0 00000005 ffffffff 40"), "more than 65536 elements"},
		{unhex("f0 00000005 ffffffff 45"), "more than 65536 elements"},
		{unhex("c015 02" + strings.Repeat("f0 00000005 0000c000 43", 2)), "more than 65536 elements"},
		{nestedLists(MaxDepth + 1), "nested more than 100"},
		{make([]byte, 1<<20), "nested more than 100"},
	} {
		_, _, err := DecodeValue(bad.encoded)
		wantRefusal(t, err, DecodeError, bad.cause)
		_, err = ParseMessage(append(AppendDescriptor(nil, DescAMQPValue), bad.encoded...))
		wantRefusal(t, err, DecodeError, bad.cause)
	}
}

func TestValuesAtTheLimits(t *testing.T) {
	for _, encoded := range [][]byte{nestedLists(MaxDepth), AppendValue(nil, make(List, MaxElements))} {
		if _, _, err := DecodeValue(encoded); err != nil {
			t.Error(err)
		}
	}
	long := AppendValue(nil, make(List, MaxElements+1))
	_, _, err := DecodeValue(long)
	wantRefusal(t, err, DecodeError, "more than 65536")
	if _, err := ParseMessage(append(AppendDescriptor(nil, DescAMQPValue), long...)); err != nil {
		t.Errorf("a body is only checked, so it may be longer: %v", err)
	}
}

func TestDescribedIs(t *testing.T) {
	for descriptor, want := range map[Value]bool{
		uint64(0x0000468C00000004): true, Symbol("apache.org:selector-filter:string"): true,
		uint64(4): false, Symbol("other"): false, nil: false,
	} {
		if got := (Described{Descriptor: descriptor}).Is(DescSelectorFilter); got != want {
			t.Errorf("%v: got %v", descriptor, got)
		}
	}
}

func FuzzValue(f *testing.F) {
	for encoded := range shortest {
		f.Add(unhex(encoded))
	}
	for encoded := range arrays {
		f.Add(unhex(encoded))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		v, rest, err := DecodeValue(b)
		checker := newDecoder(b)
		checker.skip()
		if err != nil {
			if checker.err == nil && !strings.Contains(err.Error(), "more than 65536") {
				t.Fatalf("skip passes what value refuses: %v", err)
			}
			return
		}
		if checker.err != nil || len(checker.rest) != len(rest) {
			t.Fatalf("skip leaves %d bytes and %v, and value %d", len(checker.rest), checker.err, len(rest))
		}
		encoded := AppendValue(nil, v)
		again, _, err := DecodeValue(encoded)
		if err != nil || !bytes.Equal(AppendValue(nil, again), encoded) {
			t.Fatalf("%x became %x: %v", b, encoded, err)
		}
	})
}
