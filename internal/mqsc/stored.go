package mqsc

import (
	"fmt"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// storedObject is the row in objects of a type that is only stored. The numbers are
// those of IBM's messages for DEFINE, ALTER, DELETE and DISPLAY.
func storedObject(keyword, noun string, created, changed, deleted, displayed int) object {
	return object{objectName, []string{keyword}, outcomes{
		commands.KindDefine:  fmt.Sprintf("AMQ%dI: IBM MQ %s created.", created, noun),
		commands.KindAlter:   fmt.Sprintf("AMQ%dI: IBM MQ %s changed.", changed, noun),
		commands.KindDelete:  fmt.Sprintf("AMQ%dI: IBM MQ %s deleted.", deleted, noun),
		commands.KindDisplay: fmt.Sprintf("AMQ%dI: Display %s details.", displayed, noun),
	}}
}

// zosObject is that of a type which runmqsc has no messages for.
func zosObject(keyword, noun string) object {
	return object{objectName, []string{keyword}, outcomes{
		commands.KindDefine:  "IBM MQ " + noun + " created.",
		commands.KindAlter:   "IBM MQ " + noun + " changed.",
		commands.KindDelete:  "IBM MQ " + noun + " deleted.",
		commands.KindDisplay: "Display " + noun + " details.",
	}}
}

func (o object) startable(started, stopped string) object {
	o.done[commands.KindStart], o.done[commands.KindStop] = started, stopped
	return o
}

// idleRules are what START and STOP take for things that never run.
func idleRules(t attr.Type) []rule {
	rules := []rule{ignored(choice("IGNSTATE", attr.Yes.Text, attr.No.Text))}
	switch t {
	case attr.Listener: // z/OS has no listener objects, and describes one here
		rules = append(rules, ignored(t.Attr(attr.TransportType)), ignored(t.Attr(attr.Port)),
			ignoredText("IPADDR"), ignoredText("LUNAME"), ignored(choice("INDISP", "QMGR", "GROUP")))
	case attr.Initiator:
		rules = append(rules, ignoredText("INITQ"), ignoredText("ENVPARM"), ignored(choice("SHARED", "RESTART", "STOP")))
	}
	return rules
}

// noEffectNote begins the line of a Note that Tally gathers.
const noEffectNote = "Accepted, but without effect in raftmq: "

// noteEffect says what a parameter will not do. Values that are the default go unsaid,
// since a full dump gives every one.
func (p *parser) noteEffect(def *attr.Def, value attr.Value) {
	switch {
	case p.verb.kind.Read() || p.typ.NoEffect():
	case def.Obstructs(value) && p.typ == attr.QMgr:
		stopped := "no certificate logs in and no channel with SSLCIPH runs"
		if def.ID == attr.ChannelDefinitionExit {
			stopped = "no cluster channel runs"
		}
		p.note(fmt.Sprintf("raftmq cannot honour %s and will not ignore it: %s until it is %s.", def.Keyword, stopped, cleared(def)))
	case def.Obstructs(value):
		p.note(fmt.Sprintf("raftmq cannot honour %s and will not ignore it: the channel does not run until it is %s.", def.Keyword, cleared(def)))
	case def.NoEffect && value != def.Default:
		p.inert = append(p.inert, def.Keyword)
	case def.ID == attr.Custom:
		if _, rest := attr.SplitCustom(value.Text); rest != "" {
			p.inert = append(p.inert, "CUSTOM other than CAPEXPRY")
		}
	}
}

func cleared(def *attr.Def) string {
	if def.Default.Text == "" {
		return def.Keyword + "(' ')"
	}
	return def.Keyword + "(" + def.Default.Text + ")"
}

// noteInert adds the line that lists what has no effect.
func (p *parser) noteInert() {
	switch kind := p.verb.kind; {
	case kind == commands.KindRefresh, p.typ.NoEffect() && (kind == commands.KindStart || kind == commands.KindStop):
		p.inert = append(p.inert, p.title())
	case !p.typ.NoEffect() || kind != commands.KindDefine && kind != commands.KindAlter:
	case isChannel(p.typ):
		p.inert = append(p.inert, p.typ.View()+" channels")
	default:
		p.inert = append(p.inert, p.typ.String()+" objects")
	}
	if len(p.inert) > 0 {
		p.notes = append(p.notes, noEffectNote+strings.Join(p.inert, ", ")+".")
	}
}

// Gather keeps for the summary what a command's Note says has no effect, and returns
// the rest of the note.
func (t *Tally) Gather(note string) (rest string) {
	for line := range strings.Lines(note) {
		list, found := strings.CutPrefix(line, noEffectNote)
		if !found {
			rest += line
			continue
		}
		for item := range strings.SplitSeq(strings.TrimRight(list, ".\n"), ", ") {
			if i, listed := slices.BinarySearch(t.inert, item); !listed {
				t.inert = slices.Insert(t.inert, i, item)
			}
		}
	}
	return rest
}

func (t Tally) inertSummary() string {
	const width = 80
	if len(t.inert) == 0 {
		return ""
	}
	var out strings.Builder
	line := strings.TrimSpace(noEffectNote)
	for _, item := range t.inert {
		if item = " " + Printable(item) + ","; len(line)+len(item) > width {
			out.WriteString(line + "\n")
			line = "  "
		}
		line += item
	}
	return out.String() + strings.TrimSuffix(line, ",") + ".\n"
}
