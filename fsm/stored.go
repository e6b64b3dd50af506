package fsm

import (
	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// storedClass returns the namespace of a type whose objects are only definitions,
// with no state of their own, or else "".
func storedClass(typ attr.Type) attr.Class {
	switch typ {
	case attr.AnyAuthInfo, attr.OSAuthInfo, attr.LDAPAuthInfo, attr.CRLAuthInfo, attr.OCSPAuthInfo:
		return attr.AuthInfoClass
	case attr.ClientConn:
		return attr.Class(typ.View())
	case attr.Listener, attr.Service, attr.Process, attr.Namelist, attr.CommInfo,
		attr.StorageClass, attr.Structure, attr.BufferPool, attr.PageSet:
		return attr.Class(typ.String())
	}
	return ""
}

// stored returns the objects of one such class. They are replaced, never changed.
func (qm *qmgr) stored(class attr.Class) *btree.Map[string, *object] { return qm.definitions[class] }

func newDefinitions() map[attr.Class]*btree.Map[string, *object] {
	definitions := map[attr.Class]*btree.Map[string, *object]{}
	for _, def := range attr.Types {
		if class := storedClass(def.Type); class != "" {
			definitions[class] = new(btree.Map[string, *object])
		}
	}
	return definitions
}

func (qm *qmgr) store(o object) { qm.stored(storedClass(o.typ)).Set(o.name, &o) }

// storedFamily administers them.
type storedFamily struct{ class attr.Class }

func (f storedFamily) find(qm *qmgr, name string) (*object, *refusal) {
	return find(qm.stored(f.class), name)
}

func (f storedFamily) create(m *machine, by actor, o object) (change, *refusal) {
	switch {
	case !attr.ValidName(o.name):
		return nil, &refusal{Reason: mq.ObjectNameError, Object: o.name}
	case by.qmgr.stored(f.class).Len() >= maxObjects:
		return nil, tooManyObjects(maxObjects)
	}
	return f.redefine(m, by, o, false)
}

func (storedFamily) redefine(_ *machine, by actor, next object, _ bool) (change, *refusal) {
	return func() { by.qmgr.store(next) }, nil
}

func (f storedFamily) remove(_ *machine, by actor, cmd *commands.Delete) (change, *refusal) {
	return func() { by.qmgr.stored(f.class).Delete(cmd.Name) }, nil
}

// controlStored is START and STOP of what never runs. On z/OS they name no object.
func controlStored(qm *qmgr, admin *commands.Admin) (change, *refusal) {
	var refused *refusal
	if class := storedClass(admin.Type); class != "" && admin.Name != "" {
		_, refused = find(qm.stored(class), admin.Name)
	}
	return func() {}, refused
}

// idleChannelRemark is for a START that succeeds and moves nothing. The parser cannot tell,
// since the command need not give the channel's type.
func (qm *qmgr) idleChannelRemark(cmd commands.AdminCommand) *refusal {
	if start, ok := cmd.(*commands.Start); ok && isChannel(start.Type) {
		if ch, _ := qm.channels.Get(start.Name); ch != nil && ch.typ.NoEffect() {
			return &refusal{Cause: commands.CauseOnlyStored, Object: ch.typ.View()}
		}
	}
	return nil
}

func listStored(l *listing, qm *qmgr) *refusal {
	return listNamed(l, qm.stored(storedClass(l.cmd.Type)), func(o *object) bool { return l.add(row{name: o.name}, storedView(o)) })
}

func storedView(o *object) view {
	identity := identify(o.typ.String(), o.name)
	for _, id := range []attr.ID{attr.AuthType, attr.ChannelType} {
		if def := o.typ.Attr(id); def != nil {
			identity = append(identity, identify(def.Keyword, o.typ.View())...)
		}
	}
	return view{o.typ, identity, func(id attr.ID) attr.Value {
		switch id {
		case attr.AuthType, attr.ChannelType:
			return attr.Word(o.typ.View())
		case attr.NameCount:
			return attr.Int(len(items(o.get(attr.Names))))
		}
		return o.value(id)
	}}
}

// listChannels merges the two namespaces of channels. A CLNTCONN follows its namesake.
func listChannels(l *listing, qm *qmgr) *refusal {
	clients := qm.stored(storedClass(attr.ClientConn)).Iter()
	more, room := clients.Seek(max(l.prefix, l.last.name)), true
	addClients := func(due func(name string) bool) bool {
		for ; room && more && l.selects(clients.Key()) && due(clients.Key()); more = clients.Next() {
			room = l.add(row{clients.Key(), attr.ClientConn.View()}, storedView(clients.Value()))
		}
		return room
	}
	missing := listNamed(l, &qm.channels, func(ch *channel) bool {
		room = addClients(func(name string) bool { return name < ch.name }) && l.add(row{name: ch.name}, ch.view())
		return room
	})
	addClients(func(string) bool { return true })
	return missing
}
