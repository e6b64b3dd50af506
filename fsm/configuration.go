package fsm

import (
	"cmp"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// Configuration is what administrators have defined. It leaves out what applications
// and clusters have made, and users. It shares nothing that the Machine changes.
type Configuration struct {
	QMgrs []QMgrConfiguration
	Group []Definition // GROUP definitions, then shared queues
}

// QMgrConfiguration is one queue manager's part of a Configuration.
type QMgrConfiguration struct {
	Definition
	Objects   []Definition // by name within each namespace; channel rules too
	Records   []Record
	Suspended []string // clusters
}

// Definition is one object.
type Definition struct {
	Type        attr.Type
	Name        string
	Settings    attr.Settings
	Disposition string // blank for QMGR
	Altered     int64  // wall time

	Started, Stopped bool // a channel, against how DEFINE leaves it
	NeedsForce       bool // a subscription that the queues and topics alone would refuse
	Lost             Loss
}

// Loss is a set of things about an object that no command can bring back.
type Loss uint8

// The losses.
const (
	LostTopicObject  Loss = 1 << iota // TOPICOBJ leads elsewhere now, so Settings has the whole topic instead
	LostManagedQueue                  // a new managed queue would have other attributes
	LostDestination                   // DEST leads to a dynamic queue
	LostLimit                         // the authority of its maker bounds a subscription's wildcards
	LostStart                         // a sender runs, but START would not find its XMITQ
)

// Record is an authority record.
type Record struct {
	Profile   string
	Class     attr.Class
	Entity    string
	Principal bool // not a group
	Authority attr.Authority
}

// Template returns the name of the object that a DEFINE of that type starts from.
func Template(typ attr.Type) string { return defaultObjects[typ] }

// InitialConfiguration returns that of a new queue manager.
func InitialConfiguration() QMgrConfiguration {
	m := newMachine()
	m.outcome = new(Outcome)
	m.createQMgr(nil, "QM1")
	return m.qmgrs[0].configuration()
}

func (m *machine) Configuration(caller *Caller, qmgrs ...string) (*Configuration, *commands.Refusal) {
	c := &Configuration{}
	for _, master := range m.masters.Values() {
		c.Group = append(c.Group, master.definition(groupMaster))
	}
	for _, q := range m.group.queues.Values() {
		c.Group = append(c.Group, q.definition(shared))
	}
	for _, name := range qmgrs {
		qm, refused := m.findQMgr(name)
		if refused != nil {
			return nil, refused
		}
		own := qm.configuration()
		if caller != nil && !caller.who.admin {
			if refused := qm.needToDisplay(caller.who, slices.Concat(own.Objects, c.Group)); refused != nil {
				return nil, refused
			}
		}
		c.QMgrs = append(c.QMgrs, own)
	}
	return c, nil
}

func (qm *qmgr) needToDisplay(who identity, definitions []Definition) *refusal {
	refused := qm.needOnSelf(who, attr.MayConnect|attr.MayDisplay)
	for i := 0; refused == nil && i < len(definitions); i++ {
		// The object goes unnamed, as DISPLAY would not list it.
		if d := &definitions[i]; qm.needOnObject(who, attr.MayDisplay, d.Type, d.Name) != nil {
			refused = lacking(who, attr.MayDisplay, cmp.Or(classOf(d.Type), attr.TopicClass), "**")
		}
	}
	return refused
}

func (o *object) definition(disposition string) Definition {
	return Definition{Type: o.typ, Name: o.name, Settings: o.settings, Disposition: disposition, Altered: o.altered}
}

func (qm *qmgr) configuration() QMgrConfiguration {
	c := QMgrConfiguration{Definition: qm.definition(""), Objects: make([]Definition, 0, qm.queues.Len())}
	add := func(objects []*object) {
		for _, o := range objects {
			c.Objects = append(c.Objects, o.definition(""))
		}
	}
	for _, q := range qm.queues.Values() {
		if !q.isShared() && q.isDefined() {
			c.Objects = append(c.Objects, q.definition(q.disposition))
		}
	}
	add(qm.topics.Values())
	for _, class := range sortedKeys(qm.definitions) {
		add(qm.stored(class).Values())
	}
	bare := qm.bare()
	for _, sub := range qm.subs.Values() {
		if !sub.byApplication {
			c.Objects = append(c.Objects, sub.definitionIn(bare))
		}
	}
	for _, ch := range qm.channels.Values() {
		if !ch.automatic {
			c.Objects = append(c.Objects, ch.definitionWithState())
		}
	}
	add(qm.rules.Values())
	qm.grants.byProfile.Scan(func(g grant) bool {
		c.Records = append(c.Records, Record{g.profile, g.class, g.name, g.principal, g.authority})
		return true
	})
	c.Suspended = slices.DeleteFunc(slices.Sorted(slices.Values(qm.suspended)), func(name string) bool { return qm.clusters[name] == nil })
	return c
}

// isDefined is false for a dynamic queue, and for a cluster sender's own unless that was altered.
func (q *queue) isDefined() bool {
	if name, ok := strings.CutPrefix(q.name, clusterTransmissionQueue("")); ok && q.name != clusterTransmissionTemplate {
		ch, _ := q.qmgr.channels.Get(name)
		if ch != nil && ch.typ == attr.ClusterSender && !ch.isTemplate() && q.typ == attr.QLocal && q.disposition == "" &&
			slices.Equal(q.settings, q.qmgr.providedSettings()) {
			return false
		}
	}
	return q.dynamic == commands.NotDynamic
}

// bare returns, for reading only, the queue manager as it would be with its queues
// and topics alone: in no cluster, and with its own attributes at their defaults.
func (qm *qmgr) bare() *qmgr {
	bare := *qm
	bare.settings, bare.clusters, bare.clusterNames = nil, nil, nil
	bare.configure()
	return &bare
}

func (sub *subscription) definitionIn(bare *qmgr) Definition {
	d, m := sub.definition(""), bare.machine
	if sub.topic == "" {
		return d
	}
	if topic, _ := bare.resolveTopic(sub.askedTopic()); topic != sub.topic {
		d.Settings = d.Settings.With(d.Type, attr.Settings{word(attr.TopicObject, ""), word(attr.TopicStr, sub.topic)})
		d.Lost |= LostTopicObject
	}
	if sub.limitedTo != "" && sub.pattern.Wild() {
		d.Lost |= LostLimit
	}
	anew := *sub
	anew.qmgr = bare
	d.NeedsForce = m.checkSurroundings(&anew) != nil
	if q, managed := bare.queues.Get(sub.managedQueue); managed {
		if model, _ := anew.managedModel(); !slices.Equal(q.settings, model.dynamicSettings()) {
			d.Lost |= LostManagedQueue
		}
	} else if rt, _ := m.resolve(bare, sub.address); rt.queue != nil && !rt.queue.isDefined() {
		if d.NeedsForce = true; rt.queue.dynamic != commands.NotDynamic {
			d.Lost |= LostDestination
		}
	}
	return d
}

func (ch *channel) definitionWithState() Definition {
	d := ch.definition("")
	if d.Stopped = ch.stopped; ch.started && ch.typ == attr.Sender {
		q, _ := ch.qmgr.findTransmissionQueue(ch.transmissionQueue())
		if d.Started = q != nil && q.dynamic == commands.NotDynamic; !d.Started {
			d.Lost = LostStart
		}
	}
	return d
}
