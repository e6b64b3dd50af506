package fsm

import (
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// followCluster leaves the choice of an instance for later. A get needs one on
// this log, and takes the first.
func (w *walk) followCluster(name string, elsewhere []instance) *refusal {
	switch host := elsewhere[0].host; {
	case !w.forInput:
		w.balanced = name
		return nil
	case host.local == nil:
		return &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseHostedElsewhere, Object: name, Other: hostNames(elsewhere)}
	default:
		return w.follow(host.local, address{name, host.name})
	}
}

// bind chooses an instance wherever the route still has a choice.
func (m *machine) bind(rt route) (route, *refusal) {
	w := walk{m: m, route: rt}
	for w.balanced != "" {
		from, to := w.qmgr, w.remote
		chosen, refused := from.choose(w.balanced)
		if refused != nil {
			return rt, refused
		}
		if to == (address{}) {
			to = address{w.balanced, chosen.host.name}
		}
		w.balanced, w.remote = "", address{}
		if refused := w.reach(from, chosen.host, to); refused != nil {
			return rt, refused
		}
	}
	return w.route, nil
}

// bindsOnOpen is false if each put is to choose afresh.
func (rt *route) bindsOnOpen() bool {
	if rt.named != nil && rt.named.typ.Attr(attr.DefBind) != nil {
		return !rt.named.is(attr.DefBind, "NOTFIXED")
	}
	elsewhere := rt.qmgr.instancesElsewhere(rt.balanced)
	return len(elsewhere) == 0 || !elsewhere[0].is(attr.DefBind, "NOTFIXED")
}

// choose is IBM's workload algorithm.
func (qm *qmgr) choose(name string) (instance, *refusal) {
	candidates := qm.instancesElsewhere(name)
	if own, _ := qm.queues.Get(name); own != nil && own.typ == attr.QLocal {
		self := instance{own.object, member{name: qm.name, local: qm, channel: object{typ: attr.ClusterReceiver}}}
		if len(candidates) == 0 || !own.putInhibited && own.prefersLocal(qm) {
			return self, nil
		}
		self.host, _ = qm.asMember(candidates[0].host.cluster)
		candidates = append(candidates, self)
	}
	if len(candidates) == 0 {
		return instance{}, &refusal{Reason: mq.UnknownObjectName, Object: name}
	}
	hosts := hostNames(candidates)
	candidates = slices.DeleteFunc(candidates, func(i instance) bool { return i.get(attr.Put) == attr.Disabled })
	if len(candidates) == 0 {
		return instance{}, &refusal{Reason: mq.ClusterPutInhibited, Object: name, Other: hosts}
	}
	for _, merit := range []func(*instance) int64{
		func(i *instance) int64 { return i.host.channel.get(attr.WorkloadRank).Int },
		func(i *instance) int64 { return i.get(attr.WorkloadRank).Int },
		func(i *instance) int64 { return qm.availability(i.host) },
		func(i *instance) int64 { return i.host.channel.get(attr.WorkloadPriority).Int },
		func(i *instance) int64 { return i.get(attr.WorkloadPriority).Int },
	} {
		best := merit(&candidates[0])
		for i := range candidates {
			best = max(best, merit(&candidates[i]))
		}
		candidates = slices.DeleteFunc(candidates, func(i instance) bool { return merit(&i) < best })
	}
	return qm.takeTurn(name, candidates), nil
}

func (q *queue) prefersLocal(qm *qmgr) bool {
	if q.is(attr.WorkloadUseQueue, "QMGR") {
		return qm.is(attr.WorkloadUseQueue, "LOCAL")
	}
	return q.is(attr.WorkloadUseQueue, "LOCAL")
}

// availability ranks a member by whether it can be reached, and then by whether
// it is suspended. One whose channel is only starting is not held against it.
func (qm *qmgr) availability(host member) (rank int64) {
	ch, _ := qm.channels.Get(host.channel.name)
	switch {
	case host.local != nil || ch != nil && ch.started && ch.status != commands.ChannelRetrying:
		rank = 4
	case ch != nil && ch.started:
		rank = 2
	}
	if !host.suspended {
		rank++
	}
	return rank
}

// takeTurn is a smooth weighted round: each gains its weight, and the one with
// the most pays for all. One that was away comes back with nothing to make up.
func (qm *qmgr) takeTurn(name string, candidates []instance) instance {
	if len(candidates) == 1 {
		return candidates[0]
	}
	if qm.shares == nil {
		qm.shares = map[address]int64{}
	}
	var total int64
	key := func(i int) address { return address{name, candidates[i].host.name} }
	richest := 0
	for i := range candidates {
		weight := candidates[i].host.channel.get(attr.WorkloadWeight).Int
		total += weight
		if qm.shares[key(i)] += weight; qm.shares[key(i)] > qm.shares[key(richest)] {
			richest = i
		}
	}
	qm.shares[key(richest)] -= total
	return candidates[richest]
}

// planAbroad plans a publication on a cluster topic for each other member, which
// gives it to its own subscribers. A member counts as a durable subscriber.
func (m *machine) planAbroad(qm *qmgr, topic string, p parcel, lineage lineage) *refusal {
	cluster := lineage.get(attr.Cluster).Text
	if qm.clusters[cluster] == nil || qm.pubSubIsolated || lineage.get(attr.PublishScope).Text == "QMGR" {
		return nil
	}
	for _, member := range m.members(cluster) {
		var refused *refusal
		abroad := p
		abroad.foreign = true
		if member.local == nil {
			abroad.event = EventCopied
			abroad.setIDs(p.msgID(), p.correlID())
			abroad.at = positionOf(0, m.nextSerial())
			w := walk{m: m, route: route{qmgr: qm}}
			if refused = w.reach(qm, member, address{qmgr: member.name}); refused == nil {
				refused = m.planRoute(&w.route, abroad)
			}
		} else if member.local != qm && !member.local.pubSubIsolated {
			refused = m.planPublication(member.local, topic, abroad)
		}
		switch {
		case refused == nil:
		case (refused.Reason != mq.PutInhibited || refused.Cause != commands.CauseTopic) && lineage.mustReach(true, &p.record):
			return because(&refusal{Reason: mq.PublicationFailure, Cause: commands.CauseCluster, Object: topic, Other: member.name}, refused)
		default:
			abroad.event = EventSkipped
			m.plan = append(m.plan, step{parcel: abroad, qmgr: qm, topic: topic, skipped: refused})
		}
	}
	return nil
}
