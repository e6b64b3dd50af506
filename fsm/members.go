package fsm

import (
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// A queue manager belongs to a cluster by having a CLUSRCVR in it. Members on
// this log see each other's objects directly. Of the others, the log keeps the
// adverts that channels have brought.

// clusterTransmissionTemplate gives its attributes to the transmission queue that
// each cluster sender has.
const clusterTransmissionTemplate = "SYSTEM.CLUSTER.TRANSMIT.QUEUE"

func clusterTransmissionQueue(channel string) string { return "SYSTEM.CLUSTER.TRANSMIT." + channel }

// member is a queue manager in one cluster.
type member struct {
	name, cluster         string
	id                    uint64
	local                 *qmgr  // nil if it is on another log
	channel               object // its CLUSRCVR
	suspended, repository bool
}

func (qm *qmgr) asMember(cluster string) (member, bool) {
	ch := qm.clusters[cluster]
	if ch == nil {
		return member{}, false
	}
	return member{
		name: qm.name, cluster: cluster, id: qm.id, local: qm, channel: ch.object,
		suspended: slices.Contains(qm.suspended, cluster), repository: qm.is(attr.Repository, cluster),
	}, true
}

func advertisedObject(a commands.Advertised) object {
	return object{typ: a.Type, name: a.Name, settings: a.Settings}
}

func advertisedMember(a *commands.Advert) member {
	return member{
		name: a.QMgr, cluster: a.Cluster, id: a.ID, channel: advertisedObject(a.Channel),
		suspended: a.Suspended, repository: a.Repository,
	}
}

// members returns those of a cluster: first the ones on this log.
func (m *machine) members(cluster string) (all []member) {
	for _, qm := range m.qmgrs {
		if member, ok := qm.asMember(cluster); ok {
			all = append(all, member)
		}
	}
	for a := range m.advertsIn(cluster) {
		if a.Channel.Name != "" {
			all = append(all, advertisedMember(a))
		}
	}
	return all
}

// findMember looks in each of the queue manager's clusters.
func (qm *qmgr) findMember(name string) (member, bool) {
	for _, cluster := range qm.clusterNames {
		if sibling, _ := qm.machine.findQMgr(name); sibling != nil {
			if member, ok := sibling.asMember(cluster); ok {
				return member, true
			}
		} else if a, _ := qm.machine.adverts.Get(advertKey(cluster, name)); a != nil && a.Channel.Name != "" {
			return advertisedMember(a), true
		}
	}
	return member{}, false
}

// instance is a cluster queue or topic, with its host.
type instance struct {
	object
	host member
}

// instancesElsewhere returns the queues of that name that other members share
// with this queue manager.
func (qm *qmgr) instancesElsewhere(name string) []instance {
	return qm.elsewhere(qm.machine.queueInstances[name], func(sibling *qmgr) *object {
		if q, ok := sibling.queues.Get(name); ok && q.qmgr == sibling {
			return &q.object
		}
		return nil
	})
}

// topicElsewhere returns another member's object for that topic string, or nil.
func (qm *qmgr) topicElsewhere(s string) *object {
	if found := qm.elsewhere(qm.machine.topicInstances[s], func(sibling *qmgr) *object { return sibling.topicAt[s] }); len(found) > 0 {
		return &found[0].object
	}
	return nil
}

func (qm *qmgr) elsewhere(advertised []instance, lookup func(sibling *qmgr) *object) (found []instance) {
	if len(qm.clusters) == 0 {
		return nil
	}
	for _, sibling := range qm.machine.qmgrs {
		if o := lookup(sibling); o != nil && sibling != qm && qm.clusters[o.cluster()] != nil {
			if host, ok := sibling.asMember(o.cluster()); ok {
				found = append(found, instance{*o, host})
			}
		}
	}
	for _, i := range advertised {
		if qm.clusters[i.host.cluster] != nil {
			found = append(found, i)
		}
	}
	return found
}

func (o *object) cluster() string { return o.get(attr.Cluster).Text }

// checkAdvertised refuses an object that could not be in the cluster it names.
func (qm *qmgr) checkAdvertised(before, o *object) *refusal {
	switch {
	case o.cluster() == "":
		return nil
	case o.is(attr.Usage, "XMITQ"):
		return &refusal{Reason: mq.ClusterQueueUsageError, Object: o.name}
	case len(topicString(o)) > commands.MaxAdvertisedTopicBytes:
		return &refusal{Reason: mq.TopicStringError, Cause: commands.CauseCluster, Limit: commands.MaxAdvertisedTopicBytes}
	case (before == nil || before.cluster() == "") && qm.advertised.tree.Len() >= commands.MaxAdvertised:
		return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseCluster, Limit: commands.MaxAdvertised}
	}
	return nil
}

// findClusters works out which clusters the queue manager is in.
func (qm *qmgr) findClusters() {
	qm.clusters = map[string]*channel{}
	qm.channels.Reverse(func(_ string, ch *channel) bool {
		if ch.typ == attr.ClusterReceiver && ch.cluster() != "" && !ch.isTemplate() {
			qm.clusters[ch.cluster()] = ch
		}
		return true
	})
	qm.clusterNames = sortedKeys(qm.clusters)
}

// suspend is SUSPEND QMGR, and with false RESUME QMGR.
func (m *machine) suspend(qm *qmgr, cluster string, suspended bool) (change, *refusal) {
	if qm.clusters[cluster] == nil {
		return nil, &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseCluster, Object: cluster, Other: qm.name}
	}
	return func() {
		// A new slice, since a frozen view may have the old one.
		qm.suspended = slices.DeleteFunc(slices.Clone(qm.suspended), func(name string) bool {
			return name == cluster || qm.clusters[name] == nil
		})
		if suspended {
			qm.suspended = append(qm.suspended, cluster)
		}
		m.readvertise()
	}, nil
}
