package dump

import (
	"fmt"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/mqsc"
)

// roomyBytes is how long a command's attributes may be, beside its name and options.
const roomyBytes = commands.MaxMQSCBytes - 1024

var losses = []struct {
	fsm.Loss
	text string
}{
	{fsm.LostTopicObject, "its TOPICOBJ has been deleted or redefined, so the dump gives its whole TOPICSTR instead"},
	{fsm.LostManagedQueue, "its managed queue differs from the model, from which loading makes a new one"},
	{fsm.LostDestination, "it delivers to a dynamic queue, which is not in the dump"},
	{fsm.LostLimit, "its wildcards reach only what its maker may subscribe to, but will reach every topic if an administrator loads it"},
	{fsm.LostStart, "it is started, but the dump has no transmission queue for it, and so does not start it"},
}

func named(d *fsm.Definition) string { return d.Type.String() + "(" + mqsc.Quote(d.Name) + ")" }

func dispositionParameter(disposition string) string {
	if disposition == "" {
		return ""
	}
	return "QSGDISP(" + disposition + ")"
}

// define writes a DEFINE that is right whichever of the bases it starts from.
func (qm *qmgr) define(d *fsm.Definition, bases ...attr.Settings) {
	if !qm.options.selectsObject(d) {
		return
	}
	for _, loss := range losses {
		if d.Lost&loss.Loss != 0 {
			qm.warnings = append(qm.warnings, fmt.Sprintf("%s(%s) on %s: %s", d.Type, mqsc.Excerpt(d.Name), qm.Name, loss.text))
		}
	}
	which := []string{mqsc.ViewParameter(d.Type), qm.scope, dispositionParameter(d.Disposition)}
	parameters, later := qm.parameters(d, bases...), ""
	// Only a subscription can outgrow one command, and USERDATA is its one long text that can follow.
	if length := len(named(d)) + len(strings.Join(parameters, " ")); length > roomyBytes && d.Type == attr.Sub {
		later = mqsc.Setting(d.Type.Attr(attr.UserData), d.Settings.Get(d.Type, attr.UserData))
		parameters = slices.DeleteFunc(parameters, func(p string) bool { return p == later })
	}
	last := "REPLACE"
	if d.NeedsForce {
		last = "FORCE REPLACE"
	}
	qm.command(d, slices.Concat([]string{"DEFINE " + named(d)}, which, parameters), last)
	if later != "" {
		qm.line("ALTER "+named(d), qm.scope, later)
	}
}

// parameters returns the attributes that must be written, in order of keyword.
func (w *writer) parameters(d *fsm.Definition, bases ...attr.Settings) (parameters []string) {
	for _, def := range d.Type.Attrs() {
		v, set := d.Settings.Lookup(def.ID)
		if !set {
			v = def.Default
		}
		needed := set || slices.ContainsFunc(bases, func(base attr.Settings) bool {
			_, inherited := base.Lookup(def.ID)
			return inherited
		})
		if !def.ReadOnly && def.ID != attr.RuleType && (needed || w.options.Defaults && worthStating(d, def)) {
			parameters = append(parameters, mqsc.Setting(def, v))
		}
	}
	return parameters
}

// worthStating leaves out what does not apply to the object, or can have only one value.
func worthStating(d *fsm.Definition, def *attr.Def) bool {
	if d.Type == attr.ChannelRule {
		return attr.RuleTakes(d.Settings.Get(d.Type, attr.RuleType).Text, def.ID)
	}
	return !def.Unshown && def.ID != attr.SubType
}
