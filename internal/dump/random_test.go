package dump

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/mqsc"
)

var awkward = []string{
	"'", "''", " ", "  ", "+", "-", " +", "\n", "\r\n", "\n* ", "\t", "\f", "\x00", "\x1b[2J", "\u0085", "\u2028", "\ufeff", "\ufffd", "*", ";", "(", ")",
	",", "\\", "\"", "’", "#", "X'", "END", "PASSWORD(x)", "+QMNAME+", "lower", "é", "注文", "طلب", "👩‍👧", "/",
}

// generator makes commands from the attribute table, on so few names that they meet.
type generator struct {
	*rand.Rand
	qmgrs  []string
	system []fsm.Definition
}

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) rarely(n int) bool { return g.IntN(n) == 0 }

func (g generator) name() string {
	return pick(g, "A", "B", "C", "d.e", "F/%_", "QM2", "SYSTEM.CLUSTER.TRANSMIT.A", "SYSTEM.DEAD.LETTER.QUEUE")
}

func (g generator) text(limit int64) (text string) {
	for range 1 + g.IntN(4) {
		text += pick(g, awkward...)
	}
	if g.rarely(12) {
		text = strings.Repeat(text, max(int(limit)/len(text), 1))
	}
	return text
}

func (g generator) value(def *attr.Def) attr.Value {
	switch {
	case g.rarely(6):
		return def.Default
	case def.Numeric() && (def.Words == nil || g.rarely(2)):
		return attr.Int(pick(g, def.Min, def.Max, def.Min+g.Int64N(def.Max-def.Min+1)))
	case def.Words != nil:
		return attr.Word(pick(g, def.Words...))
	case def.Kind == attr.Name:
		return attr.Word(g.name())
	case def.Kind == attr.Hex:
		return attr.Word(pick(g, "00", "1E10", "ABCDEF"))
	case def.Kind == attr.Addresses:
		return attr.Word(pick(g, "localhost(1)", "a.invalid(1), b.invalid"))
	case def.Kind == attr.Selector:
		return attr.Word("a = '" + strings.ReplaceAll(g.text(def.Max/3), "'", "''") + "'\n")
	case def.Kind == attr.TopicString && !g.rarely(3):
		return attr.Word(pick(g, "a", "a/b", "a/#", "+"))
	}
	for _, text := range []string{g.text(def.Max), pick(g, "o'neil,b c", "A,B", "10.*,127.0.0.1"), pick(g, "CN=a b,O=c", "10.0.0.*"), "bob", "*"} {
		if def.Allows(attr.Word(text)) {
			return attr.Word(text)
		}
	}
	return def.Default
}

// settings gives the attributes that a definition lives by more often than the others.
func (g generator) settings(t attr.Type, chosen func(*attr.Def) bool) (text string) {
	usual := []attr.ID{attr.ConnectionName, attr.TransmissionQueue, attr.TopicStr, attr.Destination, attr.Target}
	often := []attr.ID{attr.StreamQueue, attr.Usage, attr.Cluster, attr.Subscribe, attr.DestinationClass, attr.MCAUser}
	for _, def := range t.Attrs() {
		if !def.ReadOnly && chosen(def) && (g.rarely(10) || slices.Contains(often, def.ID) && g.rarely(3) || slices.Contains(usual, def.ID)) {
			text += " " + mqsc.Setting(def, g.value(def))
		}
	}
	return text
}

func (g generator) object() string {
	t := pick(g, pick(g, definable()...), pick(g, attr.QLocal, attr.QLocal, attr.QAlias, attr.Topic, attr.Sub, attr.Sub, attr.Sender))
	name, verb := g.name(), pick(g, "DEFINE", "DEFINE", "DEFINE", "ALTER", "DELETE")
	switch system := pick(g, g.system...); {
	case g.rarely(10):
		name, verb = fsm.Template(t), "ALTER"
	case g.rarely(10):
		t, name = system.Type, system.Name
	case t == attr.BufferPool || t == attr.PageSet:
		name = pick(g, "0", "7")
	case t == attr.Sub && g.rarely(2):
		name = g.text(attr.MaxLongText)
	}
	text := fmt.Sprintf("%s %s(%s)", verb, t, mqsc.Quote(name))
	if isQueue(t) && g.rarely(3) {
		text += " QSGDISP(" + pick(g, "GROUP", "GROUP", "COPY", "SHARED") + ")"
	}
	if verb == "DELETE" {
		return text
	}
	return text + " " + mqsc.ViewParameter(t) + g.settings(t, func(def *attr.Def) bool { return verb == "DEFINE" || !def.Fixed })
}

func (g generator) rule() string {
	t := attr.ChannelRule
	kind := attr.Setting{ID: attr.RuleType, Value: attr.Word(pick(g, t.Attr(attr.RuleType).Words...))}
	subject := attr.RuleSubject(attr.Settings{kind})
	return fmt.Sprintf("SET CHLAUTH('%s') TYPE(%s) %s %s", pick(g, "*", "*", "A*", "b"), kind.Value.Text, mqsc.Setting(subject, g.value(subject)),
		g.settings(t, func(def *attr.Def) bool {
			return def.ID != attr.RuleType && def != subject && attr.RuleTakes(kind.Value.Text, def.ID)
		}))
}

func (g generator) command() string {
	switch class := pick(g, attr.Classes...); g.IntN(16) {
	case 0:
		return "ALTER QMGR" + g.settings(attr.QMgr, func(*attr.Def) bool { return true })
	case 1:
		return g.rule()
	case 2:
		return fmt.Sprintf("SET AUTHREC PROFILE('%s') OBJTYPE(%s) %s(%s) AUTHADD(%s)", pick(g, g.name(), "A.**", "@class", "self"), class,
			pick(g, "GROUP", "PRINCIPAL"), mqsc.Quote(pick(g, "app", g.text(8))), pick(g, "ALL", "NONE", pick(g, class.Authorities().Names()...)))
	case 3:
		return fmt.Sprintf("%s('%s')", pick(g, "START CHANNEL", "STOP CHANNEL", "SUSPEND QMGR CLUSTER"), g.name())
	}
	return g.object()
}

func TestRandomConfigurations(t *testing.T) {
	const seeds, length = 30, 250
	system, all, compared := fsm.InitialConfiguration().Objects, "", 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 0)), []string{"QM1", "QM2", "q3"}[:1+seed%3], system}
			r := newSource(t, g.qmgrs...)
			for range length {
				// Some are refused, as they would be in life.
				if command, refusal := mqsc.Parse(g.command() + " CMDSCOPE('" + pick(g, g.qmgrs...) + "')"); refusal == nil {
					r.send(command)
				}
			}
			text, warnings := r.roundTrip(Options{Defaults: g.rarely(4), System: g.rarely(4), Format: pick(g, "mqsc", "1line")})
			if all += text; warnings == nil {
				compared++
			}
		})
	}
	for _, want := range []string{"X'", "FORCE REPLACE", "QSGDISP(COPY) IGNSTATE", "QSGDISP(SHARED)", "MANAGED", "SET CHLAUTH", "STOP ", "SET AUTHREC"} {
		if !strings.Contains(all, want) {
			t.Errorf("no configuration had %s", want)
		}
	}
	if compared < seeds/2 {
		t.Errorf("DISPLAY was compared for only %d of %d configurations", compared, seeds)
	}
}

func FuzzText(f *testing.F) {
	for _, text := range awkward {
		f.Add("a" + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		if strings.Trim(text, " ") == "" || len(text) > attr.MaxLongText {
			t.Skip("no command can store it")
		}
		r := newSource(t, "QM1")
		if refusal := r.send(&commands.Define{Admin: commands.Admin{Type: attr.Sub, Name: text}, Settings: attr.Settings{
			{ID: attr.TopicStr, Value: attr.Word("a")}, {ID: attr.DestinationClass, Value: attr.Word("MANAGED")}, {ID: attr.UserData, Value: attr.Word(text)},
		}, Replace: true}); refusal != nil {
			t.Skip(refusal.Err())
		}
		r.roundTrip(Options{})
	})
}
