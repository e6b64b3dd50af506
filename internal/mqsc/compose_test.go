package mqsc

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"raftmq/commands"
	"raftmq/internal/attr"
)

type arguments = map[string][]string

func TestCompose(t *testing.T) {
	for _, c := range []struct {
		parts Parts
		want  string // or the start of the error
	}{
		{Parts{"display", "qlocal", "q1", nil, []string{"CURDEPTH", "curdepth", "all"}}, "DISPLAY QLOCAL('q1') CURDEPTH ALL"},
		{Parts{"display", "qmgr", "", nil, nil}, "DISPLAY QMGR"},
		{Parts{"dis", "qstatus", "*", arguments{"type": {"handle"}}, []string{"type", "userid"}}, "DIS QSTATUS('*') TYPE(HANDLE) USERID"},
		{Parts{"display", "ql", "*", arguments{"where": {"curdepth gt 0"}}, nil}, "DISPLAY QL('*') WHERE(CURDEPTH GT '0')"},
		{Parts{"display", "ql", "*", arguments{"WHERE": {"descr LK 'it''s *'"}}, nil}, "DISPLAY QL('*') WHERE(DESCR LK 'it''s *')"},
		{Parts{"display", "ql", "*", arguments{"where": {"descr eq 'a') ALL"}}, nil}, "DISPLAY QL('*') WHERE(DESCR EQ '''a'') ALL')"},
		{Parts{"define", "qlocal", "Q", arguments{"replace": {"yes"}, "share": {"no"}, "notrigger": {"NO"}, "maxdepth": {"7"}}, nil},
			"DEFINE QLOCAL('Q') MAXDEPTH(7) TRIGGER REPLACE NOSHARE"},
		{Parts{"alter", "qlocal", "Q", arguments{"force": {"no"}, "descr": {"yes"}, "streamq": {""}}, nil}, "ALTER QLOCAL('Q') DESCR('yes') STREAMQ('')"},
		{Parts{"define", "channel", "C", arguments{"chltype": {"sdr"}, "conname": {"a(1)", "b(2)"}, "xmitq": {"X"}}, nil},
			"DEFINE CHANNEL('C') CHLTYPE(SDR) CONNAME('a(1),b(2)') XMITQ('X')"},
		{Parts{"set", "authrec", "APP.**", arguments{"objtype": {"queue"}, "principal": {"app"}, "authadd": {"put", "get"}}, nil},
			"SET AUTHREC PROFILE('APP.**') AUTHADD('put','get') OBJTYPE(QUEUE) PRINCIPAL('app')"},
		{Parts{"delete", "qlocal", "Q", nil, []string{"purge"}}, "DELETE QLOCAL('Q')"},
		{Parts{"delete", "qlocal", "Q", arguments{"purge": {"maybe"}}, nil}, "error: PURGE takes yes or no"},
		{Parts{"delete", "qlocal(Q) purge", "", nil, nil}, `error: "qlocal(Q) purge" is not an MQSC keyword`},
		{Parts{"alter", "qmgr", "", arguments{"force descr": {"x"}}, nil}, `error: "force descr" is not an MQSC keyword`},
		{Parts{"display", "ql", "*", arguments{"where": {"a) b c"}}, nil}, `error: "a)" is not an MQSC keyword`},
		{Parts{"display", "ql", "*", arguments{"where": {"curdepth"}}, nil}, "error: WHERE takes"},
	} {
		got, err := Compose(c.parts)
		if err != nil {
			if got = "error: " + err.Error(); !strings.HasPrefix(got, c.want) {
				t.Errorf("%v: got %s, want %s", c.parts, got, c.want)
			}
		} else if _, refusal := Parse(got); got != c.want || refusal != nil {
			t.Errorf("%v: got %s (refusal %v), want %s", c.parts, got, refusal, c.want)
		}
	}
}

func TestEveryAttributeCanBeComposed(t *testing.T) {
	for _, typ := range attr.Types {
		if objects[typ.Type].done[commands.KindAlter] == "" || len(typ.Members) > 0 {
			continue
		}
		for _, def := range typ.Type.Attrs() {
			if def.ReadOnly || def.ID == attr.Disposition || picksView(typ.Type, def) {
				continue
			}
			values := []attr.Value{def.Default}
			for _, word := range def.Words {
				values = append(values, attr.Word(word))
			}
			for _, value := range values {
				if def.Allows(value) {
					checkComposed(t, typ.Type, def, value)
				}
			}
		}
	}
}

func checkComposed(t *testing.T, typ attr.Type, def *attr.Def, value attr.Value) {
	parts := Parts{Verb: "alter", Type: typ.String(), Parameters: arguments{}}
	if objects[typ].name != nil {
		parts.Name = "N"
	}
	if typ.View() != "" {
		parts.Parameters[viewKeyword(typ)] = []string{strings.ToLower(typ.View())}
	}
	keyword, text := def.Keyword, value.Text
	if def.Kind == attr.Flag {
		keyword, text = value.Text, "yes"
	} else if def.Numeric() && text == "" {
		text = strconv.FormatInt(value.Int, 10)
	}
	parts.Parameters[strings.ToLower(keyword)] = []string{text}
	composed, err := Compose(parts)
	command, refusal := Parse(composed)
	if err != nil || refusal != nil {
		t.Errorf("%s: %v %v", composed, err, refusal)
	} else if got := command.(*commands.Alter).Settings; !reflect.DeepEqual(got, attr.Settings{{ID: def.ID, Value: value}}) {
		t.Errorf("%s sets %v, and not %v", composed, got, value)
	}
}

// FuzzCompose reads a command back, which must have the parameters that went in and no other.
func FuzzCompose(f *testing.F) {
	f.Add("define", "qlocal", "Q') PURGE; *", "descr", "it's ') REPLACE +\n x'00'", "", "all")
	f.Add("display", "qlocal", "*", "where", "descr eq ') ALL", "b", "curdepth")
	f.Add("alter", "ql", "x'41'", "maxdepth", "1) FORCE", "x", "force")
	f.Add("set", "authrec", "a", "authadd", "put", "get) AUTHRMV(all", "all")
	f.Add("delete", "qlocal", "Q", "purge", "no", "", "purge")
	f.Fuzz(func(t *testing.T, verb, typ, name, keyword, first, second, shown string) {
		values := []string{first}
		if second != "" {
			values = append(values, second)
		}
		text, err := Compose(Parts{verb, typ, name, arguments{keyword: values}, []string{shown}})
		if err != nil || !utf8.ValidString(name) || !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		var read []parameter
		for l := (lexer{source: text}); l.peek() != ""; {
			p, refusal := l.parameter()
			if refusal != nil || p.keyword.kind == endToken {
				t.Fatalf("%s cannot be read: %v", text, refusal)
			}
			read = append(read, p)
		}
		if read[0].keyword.text != fold(verb) || read[0].bracketed || read[1].keyword.text != fold(typ) {
			t.Fatalf("%s is another command", text)
		}
		object, rest := read[1], read[2:]
		if name != "" {
			if !object.bracketed {
				object, rest = rest[0], rest[1:]
			}
			if len(object.values) != 1 || object.values[0].text != name {
				t.Fatalf("%s has another name than %q", text, name)
			}
		}
		if last := len(rest) - 1; last >= 0 && commands.IsRead(&commands.MQSC{Text: text}) && rest[last].keyword.text == fold(shown) && !rest[last].bracketed {
			rest = rest[:last]
		}
		if len(rest) == 0 {
			if fold(first) != "NO" && fold(keyword) != fold(shown) {
				t.Fatalf("%s lacks %s", text, keyword)
			}
			return
		}
		var got []string
		for _, value := range rest[0].values {
			got = append(got, value.text)
		}
		switch joined, want := strings.Join(got, ","), strings.Join(values, ","); {
		case len(rest) > 1:
			t.Fatalf("%s has a parameter too many", text)
		case !rest[0].bracketed && fold(want) == "NO":
		case rest[0].keyword.text != fold(keyword):
			t.Fatalf("%s has another keyword than %s", text, keyword)
		case !rest[0].bracketed && fold(want) == "YES", fold(keyword) == "WHERE" && len(got) == 3:
		case joined != want && (rest[0].values[0].kind != wordToken && rest[0].values[len(got)-1].kind != wordToken || fold(joined) != fold(want)):
			t.Fatalf("%s has the values %q, and not %q", text, got, values)
		}
	})
}
