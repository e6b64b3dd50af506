package mqsc

import (
	"slices"
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// listSome answers a DISPLAY from a few names.
func listSome(text string) (found []mq.Object) {
	command, refusal := Parse(text)
	if refusal != nil {
		return nil
	}
	asked := command.(*commands.Display)
	queues := []string{"ORDERS", "ORDERS.BACKOUT", "orders.eu", "PAY"}
	for _, name := range map[attr.Type][]string{attr.QLocal: queues, attr.AnyQueue: queues, attr.Sub: {"it's mine", "it\x1b[2J"}}[asked.Type] {
		if strings.HasPrefix(name, strings.TrimSuffix(asked.Name, "*")) {
			found = append(found, mq.Object{Attributes: []mq.Attribute{{Value: name}}})
		}
	}
	return found
}

func TestComplete(t *testing.T) {
	for text, want := range map[string]string{ // _ marks where the candidates go
		"_def":                                   "DEFINE ",
		"help _dis":                              "DISPLAY ",
		"def _ql":                                "QLOCAL(",
		"help def _ql":                           "QLOCAL ",
		"ALTER _QMG":                             "QMGR ",
		"def ql(a) _maxd":                        "MAXDEPTH(",
		"def ql(a) maxdepth(1) _maxd":            "",
		"def ql(a) _curd":                        "",
		"def ql(a) _norep":                       "NOREPLACE ",
		"dis ql(*) _curd":                        "CURDEPTH ",
		"def ql(a) defpsist(_":                   "NO) |YES) ",
		"def ql(a) descr('a _maxd":               "",
		"def chl(a) chltype(_sd":                 "SDR) ",
		"def chl(a) chltype(sdr) _xmit":          "XMITQ(",
		"def chl(a) chltype(rcvr) _xmit":         "",
		"dis ql(_ord":                            "'orders.eu') |ORDERS) |ORDERS.BACKOUT) ",
		"dis ql(_'ord":                           "'orders.eu') ",
		"dis qs(_P":                              "PAY) ",
		"def ql(a) streamq(_p":                   "PAY) ",
		"def ql(a) like(_p":                      "PAY) ",
		"delete sub(_it":                         "'it''s mine') ",
		"dis ql(*) where(_curd":                  "CURDEPTH ",
		"dis ql(*) where(curdepth _g":            "GE |GT ",
		"dis ql(*) where(put eq _d":              "DISABLED) ",
		"dis qs(*) type(handle) where(_appltag":  "APPLTAG ",
		"dis qs(*) type(handle) where(_curdepth": "",
		"nonsense _q":                            "",
	} {
		got := Complete(strings.Replace(text, "_", "", 1), listSome)
		if strings.Join(got.Candidates, "|") != want || want != "" && got.Start != strings.Index(text, "_") {
			t.Errorf("%s gives %q at %d, want %q", text, got.Candidates, got.Start, want)
		}
	}
}

func TestHelp(t *testing.T) {
	for text, want := range map[string]string{
		"help":                            "DEFINE",
		"?":                               "DEFINE",
		"define ?":                        "QLOCAL",
		"help ql":                         "CLEAR",
		"HELP DEFINE QLOCAL":              "  MAXDEPTH    0 to 999999999; default 5000\n",
		"def ql(a) descr('x') ?":          "  DEFPSIST    YES or NO; default NO\n",
		"help def ql initq;":              "name; no effect\n",
		"help dis ql":                     "CURDEPTH",
		"help def chl sdr":                "DEFINE CHANNEL(name) CHLTYPE(SDR)\n",
		"define channel(a) chltype(sdr)?": "XMITQ",
		"help defnie":                     "did you mean DEFINE?",
		"help def ql maxdepht":            "MAXDEPTH?",
	} {
		if got, asked := Help(text); !asked || !strings.Contains(got, want) {
			t.Errorf("%s gives\n%s\nwhich lacks %q", text, got, want)
		}
	}
	for _, text := range []string{"", "DEFINE QLOCAL(HELP)", "DEF QL(A) DESCR('why?')", "DEF QL(A) DESCR('why?", "DEF QL(A) DESCR(why?"} {
		if _, asked := Help(text); asked {
			t.Errorf("%s is taken for a question", text)
		}
	}
}

func TestHelpNamesEveryParameter(t *testing.T) {
	for _, v := range verbs {
		for _, typ := range v.types() {
			for _, view := range append(viewsOf(typ), typ) {
				view = v.viewNamed(typ, view.View())
				answer, _ := Help(titleOf(v, view) + " ?")
				for _, r := range v.accepted(view) {
					if !slices.Contains(strings.Fields(answer), r.Keyword) {
						t.Errorf("the help of %s lacks %s", titleOf(v, view), r.Keyword)
					}
				}
			}
		}
	}
}

func FuzzCompleteAndHelp(f *testing.F) {
	for _, seed := range []string{"dis ql('or", "help(", "def chl(a) chltype(sdr) x", "dis q(*) where(put eq ", "def ql ?"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Complete(text, listSome); got.Start < 0 || got.Start > len(text) {
			t.Errorf("the word starts at %d", got.Start)
		}
		if _, asked := Help(text); asked {
			if _, refusal := Parse(text); refusal == nil {
				t.Error("a valid command is taken for a question")
			}
		}
	})
}
