// Package dump writes a configuration as MQSC that rebuilds it in a new cluster.
//
// The text depends on the configuration and the options alone. An attribute is left
// out only if both the attribute table and the object's template give it that value.
package dump

import (
	"slices"
	"strings"

	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/mqsc"
)

// Part is a piece of a dump.
type Part struct {
	QMgr     string   // the first of those that the dump covers
	Text     string   // whole lines
	Warnings []string `json:",omitempty"` // of what the text cannot rebuild
}

// key names an object.
type key struct {
	typ  attr.Type
	name string
}

func keyOf(d *fsm.Definition) key { return key{d.Type, d.Name} }

// Write gives the dump to emit in parts, and stops at its first error.
func Write(c *fsm.Configuration, o Options, emit func(Part) error) error {
	if err := o.Check(); err != nil {
		return err
	}
	w := &writer{options: o, emit: emit, first: c.QMgrs[0].Name}
	if o.Format == "setmqaut" {
		for i := range c.QMgrs {
			w.setmqaut(&c.QMgrs[i])
		}
		return w.flush()
	}
	initial := fsm.InitialConfiguration()
	var qmgrs []*qmgr
	for i := range c.QMgrs {
		qmgrs = append(qmgrs, newQMgr(w, &c.QMgrs[i], &initial, len(c.QMgrs) > 1))
	}
	w.comment("The configuration as MQSC. Users, passwords and messages are not part of it.")
	if len(qmgrs) > 1 {
		for _, qm := range qmgrs {
			w.comment("Needs the queue manager " + qm.Name)
		}
	}
	each := func(steps ...func(*qmgr)) {
		for _, step := range steps {
			for _, qm := range qmgrs {
				step(qm)
			}
		}
	}
	each((*qmgr).deletions)
	relink := group(qmgrs, c.Group)
	each((*qmgr).templates, (*qmgr).objects)
	relink()
	// Subscriptions come before PSMODE and clusters can refuse them. Last is what could
	// lock the loader out, should it have to connect again.
	each((*qmgr).subscriptions, (*qmgr).channels, (*qmgr).records, (*qmgr).itself, (*qmgr).states, (*qmgr).rules)
	w.comment("End of the configuration.")
	return w.flush()
}

// qmgr writes one queue manager's commands.
type qmgr struct {
	*writer
	*fsm.QMgrConfiguration
	initial *fsm.QMgrConfiguration
	scope   string // CMDSCOPE, if the dump has several

	system   map[key]*fsm.Definition // the initial objects that are still there, as they began
	template map[attr.Type]attr.Settings
	copies   map[string]*fsm.Definition
}

func newQMgr(w *writer, c, initial *fsm.QMgrConfiguration, scoped bool) *qmgr {
	qm := &qmgr{
		writer: w, QMgrConfiguration: c, initial: initial,
		system: map[key]*fsm.Definition{}, template: map[attr.Type]attr.Settings{}, copies: map[string]*fsm.Definition{},
	}
	if scoped {
		qm.scope = "CMDSCOPE(" + mqsc.Quote(c.Name) + ")"
	}
	initially := map[key]*fsm.Definition{}
	for i := range initial.Objects {
		initially[keyOf(&initial.Objects[i])] = &initial.Objects[i]
	}
	for i := range c.Objects {
		d := &c.Objects[i]
		if isTemplate(d) {
			qm.template[d.Type] = d.Settings
		}
		if d.Disposition != "" {
			qm.copies[d.Name] = d
		} else if was := initially[keyOf(d)]; was != nil && sameFixed(was, d) {
			qm.system[keyOf(d)] = was
		}
	}
	return qm
}

func isTemplate(d *fsm.Definition) bool { return d.Name == fsm.Template(d.Type) }

// sameFixed reports whether REPLACE can turn one into the other.
func sameFixed(a, b *fsm.Definition) bool {
	return !slices.ContainsFunc(a.Type.Attrs(), func(def *attr.Def) bool {
		return def.Fixed && a.Settings.Get(a.Type, def.ID) != b.Settings.Get(b.Type, def.ID)
	})
}

func (qm *qmgr) deletions() {
	for i := range qm.initial.Objects {
		if d := &qm.initial.Objects[i]; qm.system[keyOf(d)] == nil && qm.options.selectsObject(d) {
			qm.delete(d, "QMGR")
		}
	}
}

func (qm *qmgr) delete(d *fsm.Definition, disposition string) {
	which := ""
	if isQueue(d.Type) {
		which = dispositionParameter(disposition)
	} else if d.Type == attr.ClientConn {
		which = "CHLTABLE(CLNTTBL)"
	}
	qm.line("DELETE "+named(d), qm.scope, which, "IGNSTATE(YES)")
}

func (qm *qmgr) templates() { qm.defineEach(isTemplate) }

func (qm *qmgr) objects() {
	qm.defineEach(func(d *fsm.Definition) bool {
		return !isTemplate(d) && d.Type != attr.Sub && d.Type != attr.ChannelRule && !isChannel(d.Type)
	})
}

func (qm *qmgr) subscriptions() {
	qm.defineEach(func(d *fsm.Definition) bool { return d.Type == attr.Sub && !isTemplate(d) })
}

func (qm *qmgr) channels() {
	qm.defineEach(func(d *fsm.Definition) bool { return isChannel(d.Type) && !isTemplate(d) })
}

func (qm *qmgr) defineEach(chosen func(*fsm.Definition) bool) {
	for i := range qm.Objects {
		d := &qm.Objects[i]
		if d.Disposition != "" || !chosen(d) {
			continue
		}
		if was := qm.system[keyOf(d)]; was == nil || qm.options.System || !slices.Equal(was.Settings, d.Settings) {
			qm.define(d, qm.bases(d.Type)...)
		}
	}
}

// bases are what a type's template may hold when a definition is loaded.
func (qm *qmgr) bases(t attr.Type) []attr.Settings {
	if initial := qm.system[key{t, fsm.Template(t)}]; initial != nil {
		return []attr.Settings{initial.Settings, qm.template[t]}
	}
	return nil
}

func (qm *qmgr) itself() {
	parameters := qm.parameters(&qm.Definition, qm.initial.Settings)
	if len(parameters) > 0 && qm.options.selectsObject(&qm.Definition) {
		qm.command(&qm.Definition, append([]string{"ALTER QMGR", qm.scope}, parameters...), "FORCE")
	}
}

func (qm *qmgr) states() {
	for _, cluster := range qm.Suspended {
		if qm.options.selectsObject(&qm.Definition) {
			qm.line("SUSPEND QMGR CLUSTER("+mqsc.Quote(cluster)+")", qm.scope)
		}
	}
	for i := range qm.Objects {
		if d := &qm.Objects[i]; d.Stopped && qm.options.selectsObject(d) {
			qm.line("STOP "+named(d), qm.scope)
		} else if d.Started && qm.options.selectsObject(d) {
			qm.line("START "+named(d), qm.scope)
		}
	}
}

func (qm *qmgr) rules() {
	for i := range qm.Objects {
		if d := &qm.Objects[i]; d.Type == attr.ChannelRule && qm.options.selectsObject(d) {
			ruleType := mqsc.Setting(d.Type.Attr(attr.RuleType), d.Settings.Get(d.Type, attr.RuleType))
			qm.command(d, append([]string{"SET " + named(d), ruleType, qm.scope}, qm.parameters(d)...), "ACTION(REPLACE)")
		}
	}
}

func (qm *qmgr) records() {
	for _, r := range qm.Records {
		if !qm.options.selects("authrec", r.Class, r.Profile) {
			continue
		}
		entity := "GROUP("
		if r.Principal {
			entity = "PRINCIPAL("
		}
		qm.line("SET AUTHREC PROFILE("+mqsc.Quote(r.Profile)+")", qm.scope, "OBJTYPE("+string(r.Class)+")",
			entity+mqsc.Quote(r.Entity)+")", "AUTHRMV(ALL)", "AUTHADD("+r.Authority.String()+")")
	}
}

// setmqaut writes the authority records as commands for a POSIX shell.
func (w *writer) setmqaut(qm *fsm.QMgrConfiguration) {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	for _, r := range qm.Records {
		if !w.options.selects("authrec", r.Class, r.Profile) {
			continue
		}
		entity := "-g"
		if r.Principal {
			entity = "-p"
		}
		w.line("setmqaut -m", quote(qm.Name), "-n", quote(r.Profile), "-t", strings.ToLower(string(r.Class)), entity, quote(r.Entity),
			"+"+strings.ToLower(strings.ReplaceAll(r.Authority.String(), ",", " +")))
	}
}
