package fsm

import (
	"cmp"
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/pack"
	"raftmq/mq"
)

// forecast watches a script run on a shadow, and notes what it changes.
type forecast struct {
	shadow  *machine
	who     identity
	steps   []commands.ScriptStep // the last is of the command that is running
	command commands.AdminCommand
	// The last change to each object, and the one that deleted each.
	touched, deleted map[objectKey]place
}

type objectKey struct {
	qmgr  *qmgr
	class attr.Class
	name  string
}

func keyOf(qm *qmgr, typ attr.Type, name string) objectKey {
	return objectKey{qm, cmp.Or(classOf(typ), attr.Class(typ.String())), name}
}

type place struct{ step, change int }

// planScript is a read, so only the leader does this work.
func (m *machine) planScript(c *connection, cmd *commands.PlanScript) commands.Reply {
	d, refused := m.draftOf(c, cmd.Count)
	if refused != nil || cmd.Count == 0 {
		return commands.Reply{Refusal: refused, Script: new(commands.ScriptResult)}
	}
	if refused := m.paceRehearsal(c, &m.planned); refused != nil {
		return commands.Reply{Refusal: refused}
	}
	shadow, understudy := m.shadow(c)
	f := &forecast{shadow: shadow, who: m.who(&c.pass), touched: map[objectKey]place{}, deleted: map[objectKey]place{}}
	shadow.forecast = f
	result := new(commands.ScriptResult)
	for i, step := range d.steps {
		if onlyLooks(step) {
			continue
		}
		f.steps, f.command = append(f.steps, commands.ScriptStep{Position: i}), step.Command
		if refused := f.run(understudy, step); refused != nil {
			f.steps[len(f.steps)-1].Refusal = refused
			result.Failed++
		}
	}
	for _, qm := range shadow.qmgrs {
		f.findMissingTargets(qm)
	}
	const wordingBytes = 512 // that a door adds to a refusal
	if result.Steps = f.steps; len(pack.Append(nil, result.Pack))+wordingBytes*result.Failed > commands.MaxPlanBytes {
		return commands.Reply{Refusal: &refusal{Reason: mq.ResourceProblem, Cause: commands.CausePlanBytes, Limit: commands.MaxPlanBytes}}
	}
	return commands.Reply{Script: result}
}

// run runs a step. Definitions report themselves, and the rest is compared here.
func (f *forecast) run(c *connection, step *commands.Stage) *refusal {
	if refused := checkStep(step); refused != nil {
		return refused
	}
	admin := step.Command.Administered()
	qmgrs, refused := f.shadow.scope(c.qmgr, admin)
	if refused != nil {
		return refused
	}
	var compare []func()
	for _, qm := range qmgrs {
		compare = append(compare, f.watch(qm))
	}
	if refused := f.shadow.runStep(c, step); refused != nil {
		return refused
	}
	for _, note := range compare {
		note()
	}
	return nil
}

// watch looks at what the command is about, and returns what to do once it has run.
func (f *forecast) watch(qm *qmgr) func() {
	admin := f.command.Administered()
	depth := 0
	if q, ok := qm.queues.Get(admin.Name); ok && isQueue(admin.Type) {
		depth = q.depth()
	}
	plain := mq.Change{Action: mq.ActionRun, Type: admin.Type.String(), Name: admin.Name}
	switch cmd := f.command.(type) {
	case *commands.SetAuthority:
		return f.watchRecords(qm, cmd)
	case *commands.SetChannelRule:
		return f.watchRules(qm, cmd.Name)
	case *commands.Define, *commands.Alter:
		return func() {}
	case *commands.Delete:
		return func() {
			if at, ok := f.deleted[keyOf(qm, admin.Type, admin.Name)]; !ok || at.step != len(f.steps)-1 {
				plain.Action = mq.ActionKeep
				f.add(qm, admin.Type, plain)
			} else if change := f.at(at); !change.Hidden && admin.Disposition != groupMaster {
				change.Messages = depth
			}
		}
	case *commands.Clear:
		plain.Messages = depth
	}
	return func() { f.add(qm, admin.Type, plain) }
}

func (f *forecast) watchRecords(qm *qmgr, cmd *commands.SetAuthority) func() {
	before := qm.grants.byProfile.Copy()
	return func() {
		for i, name := range slices.Concat(cmd.Principals, cmd.Groups) {
			key := grant{profile: cmd.Name, class: cmd.Class, entity: entity{i < len(cmd.Principals), name}}
			old, was := before.Get(key)
			next, is := qm.grants.byProfile.Get(key)
			change := mq.Change{Type: cmd.Type.String(), Name: cmd.Name + " " + string(cmd.Class) + " " + key.kind() + " " + name}
			if old.authority != next.authority {
				change.Attributes = []mq.AttributeChange{{Keyword: "AUTHLIST", Old: old.authority.String(), New: next.authority.String()}}
			}
			change.Action = actionOf(was, is, change.Attributes)
			f.add(qm, cmd.Type, change)
		}
	}
}

func (f *forecast) watchRules(qm *qmgr, profile string) func() {
	before := qm.rules.Copy()
	return func() {
		for _, old := range before.Values() {
			if old.name != profile {
				continue
			}
			if next, _ := qm.rules.Get(ruleKey(old)); next != old {
				f.note(qm, old, next)
			}
		}
		for _, next := range qm.rules.Values() {
			if next.name != profile {
				continue
			}
			if _, was := before.Get(ruleKey(next)); !was {
				f.note(qm, nil, next)
			}
		}
	}
}

func actionOf(was, is bool, changed []mq.AttributeChange) mq.Action {
	switch {
	case is && !was:
		return mq.ActionCreate
	case was && !is:
		return mq.ActionDelete
	case len(changed) > 0:
		return mq.ActionChange
	}
	return mq.ActionKeep
}

// note records a change of definition. An object is nil where it does not exist.
func (f *forecast) note(qm *qmgr, before, after *object) {
	o := cmp.Or(after, before)
	change := mq.Change{Type: o.typ.String(), Name: o.name}
	if after != nil {
		change.Attributes = f.differences(before, after)
	}
	change.Action = actionOf(before != nil, after != nil, change.Attributes)
	if at := f.add(qm, o.typ, change); after != nil {
		f.touched[keyOf(qm, o.typ, o.name)] = at
	} else {
		f.deleted[keyOf(qm, o.typ, o.name)] = at
	}
}

func (f *forecast) differences(before, after *object) (changed []mq.AttributeChange) {
	define, _ := f.command.(*commands.Define)
	replaces := define != nil && before != nil
	before = cmp.Or(before, &object{typ: after.typ})
	for _, def := range after.typ.Attrs() {
		old, next := before.get(def.ID), after.get(def.ID)
		if old == next || def.Unshown {
			continue
		}
		a := mq.AttributeChange{Keyword: def.Keyword, Old: def.Show(old).Value, New: def.Show(next).Value}
		if replaces {
			_, named := define.Settings.Lookup(def.ID)
			a.Reset = !named
		}
		changed = append(changed, a)
	}
	return changed
}

func (f *forecast) mayDisplay(qm *qmgr, typ attr.Type, name string) bool {
	return f.who.admin || qm.needOnObject(f.who, attr.MayDisplay, typ, name) == nil
}

func (f *forecast) add(qm *qmgr, typ attr.Type, change mq.Change) place {
	if !f.mayDisplay(qm, typ, change.Name) {
		change = mq.Change{Action: change.Action, Type: change.Type, Name: change.Name, Hidden: true}
		if change.Action == mq.ActionKeep {
			change.Action = mq.ActionChange // or a guess at a value could be confirmed
		}
	}
	change.QMgr = qm.name
	step := &f.steps[len(f.steps)-1]
	step.Changes = append(step.Changes, change)
	return place{len(f.steps) - 1, len(step.Changes) - 1}
}

func (f *forecast) at(p place) *mq.Change { return &f.steps[p.step].Changes[p.change] }

// targetAttributes name another object of the same queue manager.
var targetAttributes = []attr.ID{
	attr.Target, attr.StreamQueue, attr.BackoutQueue, attr.TransmissionQueue, attr.DefTransmissionQueue,
	attr.DeadLetterQueue, attr.Destination, attr.DurableModel, attr.NonDurableModel, attr.TopicObject,
}

// findMissingTargets blames the command that last set an object or else the one
// that deleted its target. What the script has no part in is left out.
func (f *forecast) findMissingTargets(qm *qmgr) {
	objects := append(qm.topics.Values(), &qm.object)
	for _, q := range qm.queues.Values() {
		objects = append(objects, &q.object)
	}
	for _, sub := range qm.subs.Values() {
		objects = append(objects, &sub.object)
	}
	for _, ch := range qm.channels.Values() {
		objects = append(objects, &ch.object)
	}
	for _, o := range objects {
		for _, id := range targetAttributes {
			typ, target, missing := f.missingTarget(qm, o, id)
			if !missing || !f.mayDisplay(qm, o.typ, o.name) || !f.mayDisplay(qm, typ, target) {
				continue
			}
			at, blamed := f.touched[keyOf(qm, o.typ, o.name)]
			if !blamed {
				at, blamed = f.deleted[keyOf(qm, typ, target)]
			}
			if blamed {
				change := f.at(at)
				change.Missing = append(change.Missing, mq.MissingTarget{Type: o.typ.String(), Name: o.name, Keyword: o.typ.Attr(id).Keyword, Target: target})
			}
		}
	}
}

func (f *forecast) missingTarget(qm *qmgr, o *object, id attr.ID) (typ attr.Type, name string, missing bool) {
	switch name = o.get(id).Text; {
	case name == "":
		return 0, "", false
	case id == attr.Destination && (o.is(attr.DestinationClass, "MANAGED") || cmp.Or(o.get(attr.DestinationQMgr).Text, qm.name) != qm.name):
		return 0, "", false
	case id == attr.TopicObject || id == attr.Target && o.is(attr.TargetType, "TOPIC"):
		_, refused := qm.resolveTopic(commands.Topic{Object: name})
		return attr.Topic, name, refused != nil
	}
	if _, local := qm.queues.Get(name); local {
		return 0, "", false
	}
	_, refused := f.shadow.resolve(qm, address{queue: name}) // it may be a cluster's
	return attr.AnyQueue, name, refused != nil
}
