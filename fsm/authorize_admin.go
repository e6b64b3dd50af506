package fsm

import (
	"cmp"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// classOf returns the OBJTYPE whose records cover objects of that type, if any does.
func classOf(typ attr.Type) attr.Class {
	switch {
	case typ == attr.AnyQueue || isQueue(typ) || typ == attr.QStatus || typ == attr.QHandleStatus || typ == attr.ClusterQueue:
		return attr.QueueClass
	case isChannel(typ) || typ == attr.ChannelStatus:
		return attr.ChannelClass
	case typ == attr.Topic:
		return attr.TopicClass
	}
	return storedClass(typ)
}

// reach returns the queue managers in which a command about that object counts.
func (m *machine) reach(qm *qmgr, admin *commands.Admin) []*qmgr {
	if m.isGroupWide(admin) {
		return m.qmgrs
	}
	return []*qmgr{qm}
}

// authorizeAdmin checks the verb. What a definition says is for authorizeDefinition.
func (m *machine) authorizeAdmin(who identity, own *qmgr, command commands.AdminCommand) *refusal {
	admin := command.Administered()
	qmgrs, refused := m.scope(own, admin)
	if refused != nil {
		return refused
	}
	if m.isGroupWide(admin) {
		qmgrs = m.qmgrs
	}
	for _, qm := range qmgrs {
		if refused := qm.authorizeVerb(who, command); refused != nil {
			return refused
		}
	}
	return nil
}

func (qm *qmgr) authorizeVerb(who identity, command commands.AdminCommand) *refusal {
	admin := command.Administered()
	switch cmd := command.(type) {
	case *commands.Define:
		return qm.authorizeDefine(who, cmd)
	case *commands.Alter, *commands.Refresh, *commands.Suspend, *commands.Resume:
		return qm.needOnObject(who, attr.MayChange, admin.Type, admin.Name)
	case *commands.Delete:
		if classOf(admin.Type) == attr.AuthInfoClass && qm.is(attr.ConnectionAuth, admin.Name) {
			return needAdmin(who, "deleting what CONNAUTH names")
		}
		return qm.needOnObject(who, attr.MayDelete, admin.Type, admin.Name)
	case *commands.Clear:
		return qm.needOnObject(who, attr.MayClear, admin.Type, admin.Name)
	case *commands.Start, *commands.Stop, *commands.Ping:
		return qm.needOnObject(who, attr.MayControl, admin.Type, admin.Name)
	case *commands.Reset, *commands.Resolve:
		if isChannel(admin.Type) {
			return qm.needOnObject(who, attr.MayControlExtended, admin.Type, admin.Name)
		}
	}
	return needAdmin(who, "the command "+command.Kind().String())
}

// needOnObject finds the record that covers an object of any type. A subscription
// is covered by its topic's, and what has none of its own by the queue manager's.
func (qm *qmgr) needOnObject(who identity, wanted attr.Authority, typ attr.Type, name string) *refusal {
	switch typ {
	case attr.Retained, attr.TopicStatus, attr.TopicSubStatus, attr.TopicPubStatus:
		return qm.needOnTopic(who, wanted, name)
	case attr.Sub, attr.SubStatus:
		if wanted != attr.MayDisplay {
			wanted = attr.MayControl
		}
		if sub, _ := qm.subs.Get(name); sub != nil && sub.topic != "" {
			return qm.needOnTopic(who, wanted, sub.pattern.Root())
		}
		return qm.need(who, wanted, attr.TopicClass, baseTopic)
	}
	if class := classOf(typ); class != "" {
		return qm.need(who, wanted, class, name)
	}
	return qm.needOnSelf(who, wanted)
}

func (qm *qmgr) authorizeDefine(who identity, cmd *commands.Define) *refusal {
	f, class := familyOf(&cmd.Admin), classOf(cmd.Type)
	if f == nil {
		return needAdmin(who, "the command define")
	}
	if cmd.Force {
		return needAdmin(who, "DEFINE with FORCE")
	}
	var refused *refusal
	if existing, _ := f.find(qm, cmd.Name); existing != nil && cmd.Replace {
		refused = qm.needOnObject(who, attr.MayChange, cmd.Type, cmd.Name)
	} else if class != "" && qm.grants.held(who, class, attr.ClassProfile)&attr.MayCreate == 0 {
		refused = lacking(who, attr.MayCreate&^qm.grants.held(who, class, cmd.Name), class, cmd.Name)
	}
	if refused == nil && cmd.Like != "" {
		return qm.needOnObject(who, attr.MayDisplay, cmd.Type, cmd.Like)
	}
	return refused
}

// authorizeDefinition keeps a user from reaching, through an object, what it could
// not reach itself. before is nil for a new object.
func (m *machine) authorizeDefinition(by actor, admin *commands.Admin, before, after *object) *refusal {
	who := m.who(&by.conn.pass)
	if who.admin {
		return nil
	}
	d := definition{who: who, before: before, after: after, isNew: before == nil}
	if d.isNew {
		defaults, _ := template(by.qmgr, familyOf(admin), &commands.Define{Admin: commands.Admin{Type: after.typ}})
		d.before = &defaults
	}
	for _, def := range after.typ.Attrs() {
		if def.Guarded && d.changes(def.ID) {
			return needAdmin(who, "setting "+def.Keyword)
		}
	}
	for _, d.qmgr = range m.reach(by.qmgr, admin) {
		if refused := d.checkLinks(); refused != nil {
			return refused
		}
	}
	return nil
}

// definition is a change to an object by someone who is no administrator.
type definition struct {
	who           identity
	qmgr          *qmgr
	before, after *object // a new object is compared with its type's defaults
	isNew         bool
}

func (d *definition) changes(ids ...attr.ID) bool {
	for _, id := range ids {
		if d.before.get(id) != d.after.get(id) {
			return true
		}
	}
	return false
}

func (d *definition) checkLinks() *refusal {
	qm, o := d.qmgr, d.after
	switch {
	case o.typ == attr.Sub:
		return d.checkSubscription()
	case o.typ == attr.Topic && d.isNew:
		// Its own records would take the place of those above it.
		return cmp.Or(qm.needOnTopic(d.who, attr.MayPublish|attr.MaySubscribe, topicString(o)), d.checkModels())
	case o.typ == attr.Topic && d.changes(attr.DurableModel, attr.NonDurableModel):
		return cmp.Or(qm.needOnTopic(d.who, attr.MaySubscribe, topicString(o)), d.checkModels())
	case o.typ == attr.QAlias && d.changes(attr.Target, attr.TargetType):
		return d.checkAlias()
	case o.typ == attr.QRemote && d.changes(attr.RemoteName, attr.RemoteQMgr, attr.TransmissionQueue):
		return d.checkRemote()
	}
	return cmp.Or(d.checkOutlet(attr.StreamQueue, attr.MayBrowse), d.checkOutlet(attr.BackoutQueue, attr.MayGet))
}

// checkModels covers a topic's, since a managed queue takes on its model's STREAMQ and BOQNAME.
func (d *definition) checkModels() (refused *refusal) {
	for _, id := range []attr.ID{attr.DurableModel, attr.NonDurableModel} {
		if model := d.after.get(id).Text; model != "" && d.changes(id) {
			refused = cmp.Or(refused, d.qmgr.need(d.who, attr.MayGet, attr.QueueClass, model))
		}
	}
	return refused
}

// checkOutlet covers an attribute that sends a queue's messages to another.
func (d *definition) checkOutlet(id attr.ID, onSource attr.Authority) *refusal {
	target := d.after.get(id).Text
	if target == "" || !d.changes(id) {
		return nil
	}
	return cmp.Or(d.qmgr.need(d.who, attr.MayPut, attr.QueueClass, target), d.qmgr.need(d.who, onSource, attr.QueueClass, d.after.name))
}

func (d *definition) checkAlias() *refusal {
	target := d.after.get(attr.Target).Text
	switch {
	case target == "":
		return nil
	case d.after.is(attr.TargetType, "TOPIC"):
		return d.qmgr.machine.needOnTarget(d.who, d.qmgr, attr.MayPublish, address{}, commands.Topic{Object: target})
	}
	return d.qmgr.need(d.who, attr.MayPut|attr.MayGet|attr.MayBrowse, attr.QueueClass, target)
}

func (d *definition) checkRemote() *refusal {
	to := address{d.after.get(attr.RemoteName).Text, d.after.get(attr.RemoteQMgr).Text}
	if to.queue == "" {
		return needAdmin(d.who, "a queue manager alias")
	}
	refused := d.qmgr.machine.needOnQueue(d.who, d.qmgr, attr.MayPut, to)
	if name := d.after.get(attr.TransmissionQueue).Text; refused == nil && name != "" {
		return d.qmgr.need(d.who, attr.MayPut, attr.QueueClass, name)
	}
	return refused
}

func (d *definition) checkSubscription() *refusal {
	qm, o := d.qmgr, d.after
	if owner := o.get(attr.SubUser).Text; d.changes(attr.SubUser) && owner != "" && owner != d.who.name {
		return needAdmin(d.who, "setting SUBUSER")
	}
	redirected := d.isNew || d.changes(attr.Destination, attr.DestinationQMgr)
	if sub, _ := qm.subs.Get(o.name); sub != nil && (sub.topic == "" || sub.pattern.Wild() && sub.limitedTo != d.who.name) {
		return needAdmin(d.who, "changing the subscription "+o.name)
	}
	root, refused := qm.subscriptionRoot(commands.Topic{Object: o.get(attr.TopicObject).Text, String: topicString(o)}, o.is(attr.WildcardScheme, "CHAR"))
	if refused = cmp.Or(refused, qm.needOnTopic(d.who, attr.MayControl|attr.MaySubscribe, root)); refused != nil || !redirected || o.is(attr.DestinationClass, "MANAGED") {
		return refused
	}
	return qm.machine.needOnQueue(d.who, qm, attr.MayPut, destinationOf(o))
}
