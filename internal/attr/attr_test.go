package attr

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"raftmq/internal/pack"
	"raftmq/mq"
)

func TestTableIsConsistent(t *testing.T) {
	keywords := map[ID]string{}
	for i := range table {
		def := &table[i]
		if keyword, ok := keywords[def.ID]; def.ID == 0 || ok && keyword != def.Keyword {
			t.Errorf("%s has the number %d, which is zero or is that of %q", def.Keyword, def.ID, keyword)
		}
		keywords[def.ID] = def.Keyword
		if !def.ReadOnly && !def.Allows(def.Default) {
			t.Errorf("%s does not allow its default %+v", def.Keyword, def.Default)
		}
		for _, word := range append([]string{def.Keyword}, def.Words...) {
			if word == "" || word != strings.ToUpper(word) {
				t.Errorf("%s: %q is not a word that MQSC folds to", def.Keyword, word)
			}
		}
		for _, typ := range def.On {
			if typ.String() == "" || typ.Attr(def.ID) != def || typ.Find(def.Keyword) != def {
				t.Errorf("%s of type %d is hidden by another row, or has no such type", def.Keyword, typ)
			}
		}
	}
}

func TestTypesAreDistinct(t *testing.T) {
	words := map[string][]string{}
	for _, def := range Types {
		if def.Type.String() != def.Keyword {
			t.Errorf("%s shares its number with %v", def.Keyword, def.Type)
		}
		for _, word := range append([]string{def.Keyword}, def.Synonyms...) {
			// Types share a word only if each has a view of its own.
			views := words[word]
			if slices.Contains(views, def.View) || len(views) > 0 && (def.View == "" || views[0] == "") {
				t.Errorf("%s names two types", word)
			}
			words[word] = append(views, def.View)
		}
	}
	if !slices.Contains(AnyQueue.Covers(), QLocal) || !slices.Equal(QLocal.Covers(), []Type{QLocal}) {
		t.Errorf("QUEUE covers %v, and QLOCAL covers %v", AnyQueue.Covers(), QLocal.Covers())
	}
}

// Logs hold the numbers and leave out the defaults, so neither may change.
func TestNumbersAndDefaultsAreFixed(t *testing.T) {
	for typ, rows := range map[Type]map[ID]string{
		1: {
			1: "DESCR=", 12: "MAXMSGL=4194304", 23: "MAXUMSGS=10000", 24: "MAXHANDS=256", 25: "MAXPRTY=9",
			26: "CMDLEVEL=940", 27: "PLATFORM=UNIX",
		},
		2: {
			1: "DESCR=", 2: "CRDATE=", 3: "CRTIME=", 4: "ALTDATE=", 5: "ALTTIME=", 6: "PUT=ENABLED", 7: "GET=ENABLED",
			8: "DEFPRTY=0", 9: "DEFPSIST=NO", 10: "CAPEXPRY=NOLIMIT", 11: "MAXDEPTH=5000", 12: "MAXMSGL=4194304",
			13: "MSGDLVSQ=PRIORITY", 14: "SHARE=SHARE", 15: "DEFSOPT=SHARED", 16: "USAGE=NORMAL", 17: "STREAMQ=",
			18: "STRMQOS=BESTEF", 19: "CURDEPTH=0", 20: "IPPROCS=0", 21: "OPPROCS=0", 22: "DEFTYPE=PREDEFINED",
		},
	} {
		for id, want := range rows {
			def := typ.Attr(id)
			if def == nil {
				t.Errorf("%v has lost %s", typ, want)
			} else if got := def.Keyword + "=" + def.Show(def.Default).Value; got != want {
				t.Errorf("%v attribute %d is %s, and was %s", typ, id, got, want)
			}
		}
	}
}

func TestAllows(t *testing.T) {
	for _, c := range []struct {
		keyword   string
		good, bad []Value
		expects   string
	}{
		{"DEFPRTY", []Value{Int(0), Int(9)}, []Value{Int(-1), Int(10), Word("9")}, "a number from 0 to 9"},
		{"CAPEXPRY", []Value{Int(1), Word("NOLIMIT")}, []Value{Int(0), {Int: 1, Text: "NOLIMIT"}}, "a number from 1 to 999999999 or NOLIMIT"},
		{"STRMQOS", []Value{Word("MUSTDUP")}, []Value{Word("mustdup"), Word(""), Int(1)}, "BESTEF or MUSTDUP"},
		{"NOSHARE", []Value{Word("SHARE"), Word("NOSHARE")}, []Value{Yes}, "SHARE or NOSHARE"},
		{"DESCR", []Value{Word(""), Word(strings.Repeat("é", 32))}, []Value{Word(strings.Repeat("x", 65)), Int(1)}, "text of up to 64 bytes"},
		{
			"STREAMQ",
			[]Value{Word(""), Word("az.AZ/09_%"), Word(strings.Repeat("Q", 48))},
			[]Value{Word("A B"), Word("A*"), Word("A-B"), Word("É"), Word(strings.Repeat("Q", 49))},
			NameRule,
		},
	} {
		def := QLocal.Find(c.keyword)
		for _, v := range slices.Concat(c.good, c.bad) {
			if want := slices.Contains(c.good, v); def.Allows(v) != want {
				t.Errorf("%s allows %+v: got %v", c.keyword, v, !want)
			}
		}
		if got := def.Expects(); got != c.expects {
			t.Errorf("%s expects %q, want %q", c.keyword, got, c.expects)
		}
	}
}

func TestParseAddresses(t *testing.T) {
	for conname, want := range map[string][]string{
		" ":                     nil,
		"mq-1.example":          {"mq-1.example:1414"},
		"a(1), b ( 65535 ),::1": {"a:1", "b:65535", "[::1]:1414"},
		"fe80::1(2)":            {"[fe80::1]:2"},
	} {
		if got, err := ParseAddresses(conname); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %q, %v", conname, got, err)
		}
	}
	for _, conname := range []string{"a:1414", "10.0.0.1:1414", "a(0)", "a(65536)", "a(1", "a()", "(1)", "a,", "a b"} {
		if got, err := ParseAddresses(conname); err == nil || Sender.Attr(ConnectionName).Allows(Word(conname)) {
			t.Errorf("%q was accepted as %q", conname, got)
		}
	}
}

func TestShow(t *testing.T) {
	for want, value := range map[mq.Attribute]Value{
		{Keyword: "CAPEXPRY", Value: "300", Number: true}: Int(300),
		{Keyword: "CAPEXPRY", Value: "NOLIMIT"}:           Word("NOLIMIT"),
		{Keyword: "SHARE", Value: "NOSHARE", Flag: true}:  Word("NOSHARE"),
		{Keyword: "DESCR"}: {},
	} {
		if got := QLocal.Find(want.Keyword).Show(value); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

// However an object came by its values, it has the same settings.
func TestSettingsAreCanonical(t *testing.T) {
	changes := rapid.SliceOf(rapid.SampledFrom([]Setting{
		{MaxDepth, Int(0)}, {MaxDepth, Int(5000)}, {Descr, Word("")}, {Descr, Word("x")}, {Put, Enabled}, {Put, Disabled},
	}))
	rapid.Check(t, func(t *rapid.T) {
		first, second := changes.Draw(t, "first"), changes.Draw(t, "second")
		before := Settings(nil).With(QLocal, first)
		kept := slices.Clone(before)
		after := before.With(QLocal, second)
		if !slices.Equal(before, kept) {
			t.Fatalf("With changed %v to %v", kept, before)
		}

		var want Settings
		for _, id := range []ID{Descr, Put, MaxDepth} {
			value := QLocal.Attr(id).Default
			for _, change := range slices.Concat(first, second) {
				if change.ID == id {
					value = change.Value
				}
			}
			if got := after.Get(QLocal, id); got != value {
				t.Fatalf("attribute %d is %v, want %v", id, got, value)
			}
			if value != QLocal.Attr(id).Default {
				want = append(want, Setting{id, value})
			}
		}
		if !slices.Equal(after, want) {
			t.Fatalf("got %v, want %v", after, want)
		}
	})
}

func TestSettingsSurviveEncoding(t *testing.T) {
	var got Settings
	want := Settings{{MaxDepth, Int(0)}, {Descr, Word("é")}, {CapExpiry, Int(maxCount)}}
	data := pack.Append(nil, func(c *pack.Codec) { want.Pack(c, 1) })
	if _, err := pack.Decode(data, func(c *pack.Codec) { got.Pack(c, 1) }); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWhatStopsAChannelIsForAdministrators(t *testing.T) {
	for _, typ := range Types {
		for _, def := range typ.Type.Attrs() {
			if def.Blocks && !def.Guarded {
				t.Errorf("%s of %s is not guarded", def.Keyword, typ.Type)
			}
		}
	}
}
