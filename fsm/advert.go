package fsm

import (
	"iter"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// advertKey sorts a cluster's adverts together. No name has a blank in it.
func advertKey(cluster, qmgr string) string { return cluster + " " + qmgr }

func (m *machine) advertsIn(cluster string) iter.Seq[*commands.Advert] {
	return func(yield func(*commands.Advert) bool) {
		m.adverts.Ascend(advertKey(cluster, ""), func(_ string, a *commands.Advert) bool { return a.Cluster == cluster && yield(a) })
	}
}

// advertisedAttrs are the attributes that other members act on.
var advertisedAttrs = []attr.ID{
	attr.Cluster, attr.Put, attr.DefPriority, attr.DefPersistence, attr.DefBind, attr.RemoteName,
	attr.WorkloadPriority, attr.WorkloadRank, attr.WorkloadWeight,
	attr.TopicStr, attr.Publish, attr.Subscribe, attr.DurableSubs, attr.CapExpiry, attr.Custom, attr.Wildcard,
	attr.PersistentDelivery, attr.NonPersistentDelivery, attr.UseDeadLetterQueue, attr.PublishScope, attr.SubscribeScope,
	attr.ConnectionName, attr.CipherSpec, attr.PeerName, attr.MaxMsgLength, attr.BatchSize, attr.BatchLimit,
	attr.ShortRetries, attr.ShortRetryInterval, attr.LongRetries, attr.LongRetryInterval,
}

func (o *object) advertise() commands.Advertised {
	settings := slices.DeleteFunc(slices.Clone(o.settings), func(s attr.Setting) bool { return !slices.Contains(advertisedAttrs, s.ID) })
	return commands.Advertised{Type: o.typ, Name: o.name, Settings: settings}
}

// advert is made when a channel asks for it. Only its version is in the state.
func (qm *qmgr) advert(cluster string) *commands.Advert {
	a := &commands.Advert{Cluster: cluster, QMgr: qm.name, ID: qm.id, Version: qm.machine.advertVersion}
	self, ok := qm.asMember(cluster)
	if !ok {
		return a
	}
	a.Channel, a.Repository, a.Suspended = self.channel.advertise(), self.repository, self.suspended
	for l := range qm.advertised.to(cluster, queueIn) {
		q, _ := qm.queues.Get(l.source)
		a.Objects = append(a.Objects, q.advertise())
	}
	for l := range qm.advertised.to(cluster, topicIn) {
		t, _ := qm.topics.Get(l.source)
		a.Objects = append(a.Objects, t.advertise())
	}
	return a
}

// readvertise follows any change to what this log's members tell others. The
// version follows the time, so that a rebuilt queue manager's is the higher.
func (m *machine) readvertise() {
	m.advertVersion = max(m.advertVersion+1, m.wall)
	m.syncClusters()
}

// nextAdvert answers a cluster channel. A member passes on its own advert, and a
// repository everyone's.
func (m *machine) nextAdvert(c *connection, cmd *commands.Adverts) commands.Reply {
	h, refused := m.useChannel(c, cmd.Handle, true)
	if refused != nil {
		return commands.Reply{Refusal: refused}
	}
	qm, cluster := h.channel.qmgr, h.channel.cluster()
	names := []string{qm.name}
	if qm.is(attr.Repository, cluster) {
		for _, member := range m.members(cluster) {
			names = append(names, member.name)
		}
		for a := range m.advertsIn(cluster) {
			names = append(names, a.QMgr)
		}
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name <= cmd.After })
	if len(names) == 0 || cluster == "" {
		return commands.Reply{}
	}
	reply := commands.Reply{Next: names[0], More: len(names) > 1}
	if sibling, _ := m.findQMgr(names[0]); sibling != nil {
		reply.Advert = sibling.advert(cluster)
	} else {
		reply.Advert, _ = m.adverts.Get(advertKey(cluster, names[0]))
	}
	return reply
}

func (m *machine) learn(c *connection, cmd *commands.Learn) *refusal {
	h, refused := m.useChannel(c, cmd.Handle, false)
	if refused != nil {
		return refused
	}
	a := &cmd.Advert
	m.outcome.Object = a.QMgr
	known, _ := m.adverts.Get(advertKey(a.Cluster, a.QMgr))
	switch sibling, _ := m.findQMgr(a.QMgr); {
	case !validAdvert(a) || a.Cluster != h.channel.cluster():
		return &refusal{Reason: mq.AttributeValueError, Cause: commands.CauseCluster, Object: a.QMgr, Other: h.channel.name}
	case sibling != nil && sibling.id != a.ID && sibling.clusters[a.Cluster] != nil && a.Channel.Name != "":
		return &refusal{Reason: mq.ObjectNotUnique, Cause: commands.CauseCluster, Object: a.QMgr, Other: a.Cluster}
	case sibling != nil || known != nil && known.Version >= a.Version:
		m.outcome.Status = Ignored
		return nil
	case known == nil && m.adverts.Len() >= maxAdverts:
		return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseTooManyMembers, Limit: maxAdverts}
	}
	for _, other := range m.members(a.Cluster) {
		if other.channel.name == a.Channel.Name && other.name != a.QMgr {
			return &refusal{Reason: mq.ObjectNotUnique, Cause: commands.CauseChannel, Object: a.Channel.Name, Other: other.name}
		}
	}
	m.keepAdvert(known, a)
	return nil
}

func validAdvert(a *commands.Advert) bool {
	valid := func(o commands.Advertised, types ...attr.Type) bool {
		return slices.Contains(types, o.Type) && attr.ValidName(o.Name) && checkSettings(o.Type, o.Name, o.Settings) == nil &&
			slices.Equal(o.Settings, attr.Settings{}.With(o.Type, o.Settings))
	}
	left := a.Channel.Name == "" && len(a.Objects) == 0
	return attr.ValidName(a.QMgr) && attr.ValidName(a.Cluster) && len(a.Channel.Name) <= attr.MaxChannelNameLength &&
		(left || valid(a.Channel, attr.ClusterReceiver)) &&
		!slices.ContainsFunc(a.Objects, func(o commands.Advertised) bool {
			return !valid(o, attr.QLocal, attr.QAlias, attr.QRemote, attr.Topic)
		})
}

func (m *machine) keepAdvert(known, a *commands.Advert) {
	m.adverts.Set(advertKey(a.Cluster, a.QMgr), a)
	for _, qm := range m.qmgrs {
		qm.shares = nil
		if ch, _ := qm.channels.Get(a.Channel.Name); ch != nil && known != nil && !slices.Equal(known.Channel.Settings, a.Channel.Settings) {
			ch.revision++
		}
	}
	m.indexAdverts()
	m.syncClusters()
}

func (m *machine) indexAdverts() {
	m.queueInstances, m.topicInstances = map[string][]instance{}, map[string][]instance{}
	for _, a := range m.adverts.Values() {
		for _, advertised := range a.Objects {
			i := instance{advertisedObject(advertised), advertisedMember(a)}
			if i.typ == attr.Topic {
				s := topicString(&i.object)
				m.topicInstances[s] = append(m.topicInstances[s], i)
			} else {
				m.queueInstances[i.name] = append(m.queueInstances[i.name], i)
			}
		}
	}
}

// syncClusters gives each member on this log a sender to each member elsewhere.
func (m *machine) syncClusters() {
	m.gossip++
	m.effects.Reconfigured = true
	for _, qm := range m.qmgrs {
		qm.findClusters()
		for _, cluster := range qm.clusterNames {
			for a := range m.advertsIn(cluster) {
				m.provideSender(qm, a)
			}
		}
	}
}

func (m *machine) provideSender(qm *qmgr, a *commands.Advert) {
	ch, _ := qm.channels.Get(a.Channel.Name)
	if ch == nil && a.Channel.Name != "" {
		o := m.newObject(attr.ClusterSender, a.Channel.Name, automaticSettings(a.Cluster))
		ch = qm.addChannel(channelState{object: o, automatic: true, started: true})
	}
	if ch != nil && ch.typ == attr.ClusterSender && ch.cluster() == a.Cluster {
		ch.member = a.QMgr
		m.provideTransmissionQueue(ch)
	}
}

// automaticSettings are all that a sender has which no DEFINE made.
func automaticSettings(cluster string) attr.Settings {
	return attr.Settings{word(attr.Cluster, cluster)}
}

func (m *machine) provideTransmissionQueue(ch *channel) {
	if _, exists := ch.qmgr.queues.Get(ch.transmissionQueue()); exists {
		return
	}
	m.addQueue(ch.qmgr, queueState{object: m.newObject(attr.QLocal, ch.transmissionQueue(), ch.qmgr.providedSettings())})
}

// providedSettings are those of a transmission queue that is made for a cluster sender.
func (qm *qmgr) providedSettings() attr.Settings {
	if template, _ := qm.queues.Get(clusterTransmissionTemplate); template != nil && template.transmits {
		return template.settings
	}
	return attr.Settings{}.With(attr.QLocal, clusterTransmissionSettings)
}

// removeMember is RESET CLUSTER. The member is recorded as having left, which a
// repository passes on. What waits for it stays on its transmission queue.
func (m *machine) removeMember(cluster, name string) (change, *refusal) {
	known, _ := m.adverts.Get(advertKey(cluster, name))
	if sibling, _ := m.findQMgr(name); sibling != nil && name != "" {
		return nil, &refusal{Reason: mq.ObjectOpen, Cause: commands.CauseSibling, Object: name}
	}
	if known == nil {
		return nil, &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseNoMatch, Object: name}
	}
	return func() {
		for _, qm := range m.qmgrs {
			for _, ch := range qm.channels.Values() {
				if ch.automatic && ch.member == name && ch.cluster() == cluster && len(ch.inFlight) == 0 {
					m.dropChannel(ch)
				}
			}
		}
		m.keepAdvert(known, &commands.Advert{Cluster: cluster, QMgr: name, ID: known.ID, Version: known.Version + 1})
	}, nil
}

func hostNames(instances []instance) string {
	var names []string
	for _, i := range instances {
		names = append(names, i.host.name)
	}
	return strings.Join(names, ", ")
}
