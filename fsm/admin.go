package fsm

import (
	"cmp"
	"slices"
	"strconv"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// change is an admin command that has passed its checks, and cannot fail. Keeping
// the two apart lets one command change several queue managers, or none. Beside
// a refusal it means nothing.
type change func()

func all(changes []change) change {
	return func() {
		for _, apply := range changes {
			apply()
		}
	}
}

// actor is who runs an admin command, and on which queue manager.
type actor struct {
	conn *connection
	qmgr *qmgr
}

// family is the object types that share a namespace, with the rules that are
// their own.
type family interface {
	find(qm *qmgr, name string) (*object, *refusal)
	create(m *machine, by actor, o object) (change, *refusal)
	// redefine and remove are called only for an object that find has found.
	redefine(m *machine, by actor, next object, force bool) (change, *refusal)
	remove(m *machine, by actor, cmd *commands.Delete) (change, *refusal)
}

func isQueue(typ attr.Type) bool { return slices.Contains(attr.AnyQueue.Covers(), typ) }

// isChannel leaves out CLNTCONN, which is only stored, and in a namespace of its own.
func isChannel(typ attr.Type) bool {
	return typ == attr.AnyChannel || typ != attr.ClientConn && slices.Contains(attr.AnyChannel.Covers(), typ)
}

func familyOf(admin *commands.Admin) family {
	switch typ, disposition := admin.Type, admin.Disposition; {
	case isQueue(typ) && disposition == groupMaster:
		return masterFamily{}
	case isQueue(typ) && (disposition == "" || disposition == private || disposition == groupCopy || disposition == shared && typ == attr.QLocal):
		return queueFamily{disposition}
	case disposition != "":
		return nil
	case typ == attr.Topic:
		return topicFamily{}
	case typ == attr.Sub:
		return subFamily{}
	case isChannel(typ):
		return channelFamily{}
	case storedClass(typ) != "":
		return storedFamily{storedClass(typ)}
	}
	return nil
}

// scope returns the queue managers that CMDSCOPE names.
func (m *machine) scope(own *qmgr, admin *commands.Admin) ([]*qmgr, *refusal) {
	switch admin.Scope {
	case "":
		return []*qmgr{own}, nil
	case "*":
		return slices.Clone(m.qmgrs), nil
	}
	qm, refused := m.findQMgr(admin.Scope)
	return []*qmgr{qm}, refused
}

// administer applies an MQSC command that changes something.
func (m *machine) administer(c *connection, command commands.AdminCommand) *refusal {
	admin := command.Administered()
	m.outcome.Object = admin.Name
	qmgrs, refused := m.scope(c.qmgr, admin)
	if refused != nil {
		return refused
	}
	if admin.Scope == "*" && m.isGroupWide(admin) {
		return &refusal{Reason: mq.AttributeValueError, Cause: commands.CauseScope, Object: admin.Name}
	}
	changes := make([]change, len(qmgrs))
	for i, qm := range qmgrs {
		if changes[i], refused = m.prepare(actor{c, qm}, command); refused != nil {
			if len(qmgrs) > 1 {
				refused.OnQMgr = qm.name
			}
			return refused
		}
	}
	all(changes)()
	return nil
}

// isGroupWide reports whether a command is about something that the whole group has one of.
func (m *machine) isGroupWide(admin *commands.Admin) bool {
	_, isShared := m.group.queues.Get(admin.Name)
	return isQueue(admin.Type) && (isShared || admin.Disposition == shared || admin.Disposition == groupMaster) ||
		admin.Type == attr.QMgrCluster
}

func (m *machine) prepare(by actor, command commands.AdminCommand) (change, *refusal) {
	admin := command.Administered()
	f, typ := familyOf(admin), admin.Type
	switch cmd := command.(type) {
	case *commands.Define:
		if f != nil && len(typ.Covers()) == 1 {
			return m.define(by, f, cmd)
		}
	case *commands.Alter:
		if f != nil && len(typ.Covers()) == 1 {
			return m.alter(by, f, cmd)
		} else if typ == attr.QMgr {
			return m.alterQMgr(by, cmd)
		}
	case *commands.Delete:
		if f != nil {
			return m.delete(by, f, cmd)
		}
	case *commands.Clear:
		if queues, ok := f.(queueFamily); ok && typ == attr.QLocal {
			return queues.clear(m, by.qmgr, cmd)
		} else if typ == attr.Retained {
			return m.clearRetained(by.qmgr, cmd.Name)
		}
	case *commands.SetAuthority:
		return m.setAuthority(by.qmgr, cmd)
	case *commands.SetChannelRule:
		return m.setChannelRule(by.qmgr, cmd)
	case *commands.Refresh:
		return func() {}, nil
	default:
		return m.control(by, command)
	}
	return nil, wrongCommand(typ)
}

// control has the verbs that start and stop things.
func (m *machine) control(by actor, command commands.AdminCommand) (change, *refusal) {
	typ := command.Administered().Type
	if typ == attr.AnyChannel || typ == attr.MQTTChannel {
		return m.controlChannel(by, command)
	}
	switch cmd := command.(type) {
	case *commands.Start:
		if typ.NoEffect() {
			return controlStored(by.qmgr, &cmd.Admin)
		}
	case *commands.Stop:
		if typ == attr.Conn {
			return m.stopConnection(by, cmd.Name)
		} else if typ.NoEffect() {
			return controlStored(by.qmgr, &cmd.Admin)
		}
	case *commands.Ping:
		if typ == attr.QMgr {
			return func() {}, nil
		}
	case *commands.Suspend:
		return m.suspend(by.qmgr, cmd.Cluster, true)
	case *commands.Resume:
		return m.suspend(by.qmgr, cmd.Cluster, false)
	case *commands.Reset:
		if typ == attr.QMgrCluster {
			return m.removeMember(cmd.Name, cmd.Member)
		}
	}
	return nil, wrongCommand(typ)
}

func wrongCommand(typ attr.Type) *refusal {
	return &refusal{Reason: mq.SyntaxError, Cause: commands.CauseWrongCommand, Object: typ.String()}
}

func tooManyObjects(limit int64) *refusal {
	return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseTooManyObjects, Limit: limit}
}

// findTyped returns a copy of the object, which must be of that type.
func findTyped(qm *qmgr, f family, typ attr.Type, name string, otherwise mq.Reason) (object, *refusal) {
	o, refused := f.find(qm, name)
	switch {
	case refused != nil:
		return object{}, refused
	case !slices.Contains(typ.Covers(), o.typ):
		return object{}, &refusal{Reason: otherwise, Object: name, Other: cmp.Or(o.typ.View(), o.typ.String())}
	}
	return *o, nil
}

// template returns the object that a DEFINE starts from.
func template(qm *qmgr, f family, cmd *commands.Define) (object, *refusal) {
	name := cmp.Or(cmd.Like, defaultObjects[cmd.Type])
	if name == "" { // the type has no default object
		return object{typ: cmd.Type}, nil
	}
	if !isQueue(cmd.Type) {
		return findTyped(qm, f, cmd.Type, name, mq.LikeObjectWrongType)
	}
	if cmd.Disposition == groupCopy {
		return findTyped(qm, masterFamily{}, cmd.Type, cmd.Name, mq.LikeObjectWrongType)
	}
	return findTyped(qm, queueFamily{}, cmd.Type, name, mq.LikeObjectWrongType)
}

func (m *machine) define(by actor, f family, cmd *commands.Define) (change, *refusal) {
	like, refused := template(by.qmgr, f, cmd)
	if refused := cmp.Or(checkSettings(cmd.Type, cmd.Name, cmd.Settings), refused); refused != nil {
		return nil, refused
	}
	settings := like.settings.With(cmd.Type, cmd.Settings)
	switch existing, refused := findTyped(by.qmgr, f, cmd.Type, cmd.Name, mq.ObjectWrongType); {
	case refused == nil && cmd.Replace:
		return m.redefine(by, &cmd.Admin, existing, settings, false)
	case refused == nil:
		return nil, &refusal{Reason: mq.AlreadyDefined, Object: cmd.Name}
	case refused.Reason == mq.ObjectWrongType:
		return nil, refused
	}
	o := m.newObject(cmd.Type, cmd.Name, settings)
	if refused := m.authorizeDefinition(by, &cmd.Admin, nil, &o); refused != nil {
		return nil, refused
	}
	if cmd.Force && cmd.Type == attr.Sub {
		f = subFamily{force: true}
	}
	create, refused := f.create(m, by, o)
	return m.announced(by, create, nil, &o), refused
}

// announced adds to a change of definition what must follow it. An object is nil
// where it does not exist.
func (m *machine) announced(by actor, apply change, before, after *object) change {
	return func() {
		apply()
		m.noteConfig(by, before, after)
		if m.forecast != nil {
			m.forecast.note(by.qmgr, before, after)
		}
		if slices.ContainsFunc([]*object{before, after}, func(o *object) bool {
			return o != nil && (o.cluster() != "" || isChannel(o.typ) || o.get(attr.Repository).Text != "")
		}) {
			m.readvertise()
		}
	}
}

func (m *machine) alter(by actor, f family, cmd *commands.Alter) (change, *refusal) {
	o, refused := findTyped(by.qmgr, f, cmd.Type, cmd.Name, mq.ObjectWrongType)
	if refused := cmp.Or(refused, checkSettings(cmd.Type, cmd.Name, cmd.Settings)); refused != nil {
		return nil, refused
	}
	return m.redefine(by, &cmd.Admin, o, o.settings.With(o.typ, cmd.Settings), cmd.Force)
}

func (m *machine) redefine(by actor, admin *commands.Admin, o object, settings attr.Settings, force bool) (change, *refusal) {
	next := o
	next.settings, next.altered = settings, m.wall
	for _, def := range o.typ.Attrs() {
		if def.Fixed && o.get(def.ID) != next.get(def.ID) {
			return nil, &refusal{Reason: notAlterable(def.ID), Cause: commands.CauseFixed, Object: o.name, Other: def.Keyword}
		}
	}
	if refused := m.authorizeDefinition(by, admin, &o, &next); refused != nil {
		return nil, refused
	}
	redefine, refused := familyOf(admin).redefine(m, by, next, force)
	return m.announced(by, redefine, &o, &next), refused
}

func notAlterable(id attr.ID) mq.Reason {
	switch id {
	case attr.TopicStr, attr.TopicObject:
		return mq.TopicNotAlterable
	case attr.SubSelector:
		return mq.SelectorNotAlterable
	default:
		return mq.AttributeValueError
	}
}

func (m *machine) delete(by actor, f family, cmd *commands.Delete) (change, *refusal) {
	o, refused := findTyped(by.qmgr, f, cmd.Type, cmd.Name, mq.ObjectWrongType)
	switch {
	case refused != nil && refused.Reason == mq.UnknownObjectName && cmd.IgnoreState:
		return func() {}, nil
	case refused != nil:
		return nil, refused
	case o.isTemplate() || o.typ == attr.Topic && slices.Contains(rootTopics, o.name):
		return nil, &refusal{Reason: mq.ObjectOpen, Cause: commands.CauseDefaultObject, Object: o.name}
	}
	remove, refused := f.remove(m, by, cmd)
	qmgrs := m.reach(by.qmgr, &cmd.Admin)
	return m.announced(by, func() {
		if remove(); !cmd.KeepRecords {
			for _, qm := range qmgrs {
				qm.grants.dropProfile(classOf(o.typ), o.name)
			}
		}
	}, &o, nil), refused
}

func (m *machine) alterQMgr(by actor, cmd *commands.Alter) (change, *refusal) {
	qm := by.qmgr
	m.outcome.Object = cmp.Or(cmd.Scope, qm.name)
	before, next := qm.object, qm.object
	next.settings, next.altered = qm.settings.With(qm.typ, cmd.Settings), m.wall
	return m.announced(by, func() { qm.redefine(next) }, &before, &next),
		cmp.Or(checkSettings(qm.typ, qm.name, cmd.Settings), m.authorizeDefinition(by, &cmd.Admin, &before, &next))
}

// redefine makes a running mover start afresh, if the new settings change its obstacle.
func (qm *qmgr) redefine(next object) {
	channels := qm.channels.Values()
	obstacles := make([]string, len(channels))
	for i, ch := range channels {
		obstacles[i] = ch.describe().Obstacle
	}
	qm.object = next
	qm.configure()
	for i, ch := range channels {
		if ch.sends() && ch.describe().Obstacle != obstacles[i] {
			ch.revision++
			qm.machine.effects.Reconfigured = true
		}
	}
}

func (m *machine) stopConnection(by actor, name string) (change, *refusal) {
	id, err := strconv.ParseUint(name, 16, 64)
	switch c := m.connections[commands.ConnID(id)]; {
	case err != nil || c == nil || c.qmgr != by.qmgr:
		return nil, &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseNoMatch, Object: name}
	case c == by.conn:
		return nil, &refusal{Reason: mq.ObjectOpen, Cause: commands.CauseOwnConnection, Object: name}
	default:
		return func() {
			m.disconnect(c, 0, &refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseStopped, Other: by.conn.user})
		}, nil
	}
}
