package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

func (ch *channel) view() view {
	if ch.automatic {
		return view{}
	}
	return view{ch.typ, identify("CHANNEL", ch.name, "CHLTYPE", ch.typ.View()), func(id attr.ID) attr.Value {
		if id == attr.ChannelType {
			return attr.Word(ch.typ.View())
		}
		return ch.value(id)
	}}
}

func (ch *channel) statusWord() attr.Value {
	switch {
	case ch.stopped:
		return attr.Word("STOPPED")
	case !ch.started || ch.needless():
		return attr.Word("INACTIVE")
	default:
		return attr.Word([]string{"STARTING", "RUNNING", "PAUSED", "RETRYING", "STOPPED"}[ch.status])
	}
}

// listChannelStatus gives a row for a sender that has been started, and one for
// each sender that a receiver knows, or each client of a SVRCONN.
func listChannelStatus(l *listing, qm *qmgr) *refusal {
	listNamed(l, &qm.channels, func(ch *channel) bool {
		if qm.tallies[tally{channel: ch.name}] > 0 && !ch.stopped {
			return ch.listClients(l)
		}
		if ch.started || ch.run > 0 || ch.stopped && len(ch.peers) == 0 {
			return l.add(row{name: ch.name}, ch.statusView(&ch.progress, ch.senderValues()))
		}
		peers := slices.SortedFunc(slices.Values(ch.peers), func(a, b peer) int { return cmp.Compare(a.partner, b.partner) })
		for i, p := range peers {
			if !l.add(row{ch.name, fmt.Sprintf("%08d", i)}, ch.statusView(&p.progress, ch.receiverValues(&p))) {
				return false
			}
		}
		return l.add(row{name: ch.name}, view{})
	})
	return &refusal{Reason: mq.ChannelStatusNotFound, Object: l.cmd.Name}
}

func (ch *channel) serves(c *connection) bool {
	return c.qmgr == ch.qmgr && c.tallies()[1].channel == ch.name
}

func (ch *channel) listClients(l *listing) bool {
	connections := ch.qmgr.machine.connections
	return !slices.ContainsFunc(sortedKeys(connections), func(id commands.ConnID) bool {
		c := connections[id]
		return ch.serves(c) && !l.add(row{ch.name, id.String()}, ch.statusView(new(progress), values{
			attr.Status: attr.Word("RUNNING"), attr.InDoubt: attr.No, attr.ConnectionName: attr.Word(c.login.Address),
		}))
	})
}

func (ch *channel) senderValues() values {
	terms := ch.terms()
	v := values{
		attr.Status: ch.statusWord(), attr.ConnectionName: terms.get(attr.ConnectionName),
		attr.TransmissionQueue: attr.Word(ch.transmissionQueue()), attr.CurrentSequence: attr.Int(int64(ch.senderState().Assigned)),
	}
	// The next contact with the receiver settles it, unasked.
	v[attr.InDoubt] = yesOrNo(len(ch.inFlight) > 0 && !v.is(attr.Status, "RUNNING") && !v.is(attr.Status, "PAUSED"))
	if q, _ := ch.qmgr.queues.Get(ch.transmissionQueue()); q != nil {
		v[attr.WaitingMessages] = attr.Int(q.depth())
	}
	if ch.problem != nil {
		v[attr.ProblemReason], v[attr.Problem] = attr.Int(int(ch.problem.Reason)), attr.Word(ch.problem.Sentence())
	}
	return v
}

func (ch *channel) receiverValues(p *peer) values {
	v := values{attr.Status: ch.statusWord(), attr.InDoubt: attr.No, attr.CurrentSequence: attr.Int(int64(p.confirmed))}
	for h := range ch.handles { // in any order: a peer has one at most
		if h.intake.from == p.partner && !ch.stopped {
			v[attr.Status], v[attr.ConnectionName] = attr.Word("RUNNING"), attr.Word(h.conn.login.Address)
		}
	}
	return v
}

func (ch *channel) statusView(p *progress, v values) view {
	v[attr.ChannelType], v[attr.RemoteQMgr] = attr.Word(ch.typ.View()), attr.Word(cmp.Or(p.partner, ch.member))
	v[attr.ChannelMessages], v[attr.Batches] = attr.Int(int64(p.messages)), attr.Int(int64(p.batches))
	v[attr.LastSequence] = attr.Int(int64(p.confirmed))
	v.at(attr.LastTransferDate, attr.LastTransferTime, p.lastMessage)
	return view{attr.ChannelStatus, identify("CHANNEL", ch.name, "CHLTYPE", ch.typ.View()), v.get}
}

// memberID is IBM's QMID, which tells a queue manager from an earlier one of its name.
func memberID(name string, id uint64) attr.Value { return attr.Word(fmt.Sprintf("%s_%016X", name, id)) }

// listSorted offers rows that were gathered in any order, and have unique names
// within each cluster.
func listSorted(l *listing, names []string, views []view) {
	order := make([]int, len(names))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(names[a], names[b]) })
	for _, i := range order {
		if !l.add(row{names[i], fmt.Sprintf("%08d", i)}, views[i]) {
			return
		}
	}
}

func (m *machine) listMembers(l *listing, qm *qmgr) {
	var names []string
	var views []view
	for _, cluster := range qm.clusterNames {
		for _, member := range m.members(cluster) {
			if l.selects(member.name) {
				names, views = append(names, member.name), append(views, qm.memberView(member))
			}
		}
	}
	listSorted(l, names, views)
}

func (qm *qmgr) memberView(of member) view {
	v := values{
		attr.Cluster: attr.Word(of.cluster), attr.ChannelName: attr.Word(of.channel.name), attr.MemberID: memberID(of.name, of.id),
		attr.Suspended: yesOrNo(of.suspended), attr.MemberType: attr.Word("NORMAL"),
		attr.DefType: attr.Word("CLUSSDRA"), attr.Status: attr.Word("RUNNING"),
	}
	if of.repository {
		v[attr.MemberType] = attr.Word("REPOS")
	}
	ch, _ := qm.channels.Get(of.channel.name)
	switch {
	case of.local == qm:
		v[attr.DefType] = attr.Word("CLUSRCVR")
	case ch != nil && !ch.automatic:
		v[attr.DefType] = attr.Word("CLUSSDRB")
	}
	if of.local == nil && ch != nil {
		v[attr.Status] = ch.statusWord()
	}
	return view{attr.ClusterQMgr, identify("CLUSQMGR", of.name), func(id attr.ID) attr.Value { return cmp.Or(v[id], of.channel.get(id)) }}
}

func (m *machine) listClusterQueues(l *listing, qm *qmgr) {
	var names []string
	var views []view
	for _, cluster := range qm.clusterNames {
		for _, member := range m.members(cluster) {
			a, _ := m.adverts.Get(advertKey(cluster, member.name))
			if member.local != nil {
				a = member.local.advert(cluster)
			}
			for _, o := range a.Objects {
				if o.Type != attr.Topic && l.selects(o.Name) {
					names, views = append(names, o.Name), append(views, instance{advertisedObject(o), member}.view())
				}
			}
		}
	}
	listSorted(l, names, views)
}

func (i instance) view() view {
	v := values{attr.ClusterHost: attr.Word(i.host.name), attr.ClusterQueueType: attr.Word(i.typ.String())}
	if i.typ == attr.QRemote && i.get(attr.RemoteName).Text == "" {
		v[attr.ClusterQueueType] = attr.Word("QMGR")
	}
	return view{attr.ClusterQueue, identify("QUEUE", i.name, "TYPE", "QCLUSTER"), func(id attr.ID) attr.Value { return cmp.Or(v[id], i.get(id)) }}
}

// listQueues shows the queues that can be opened, the GROUP masters, or both.
func (m *machine) listQueues(l *listing, qm *qmgr) *refusal {
	disposition := l.cmd.Disposition
	master := func(o *object) bool {
		return l.add(row{o.name, groupMaster}, (&queue{queueState: queueState{object: *o, disposition: groupMaster}}).view())
	}
	if disposition == groupMaster {
		return listNamed(l, &m.masters, master)
	}
	return listNamed(l, &qm.queues, func(q *queue) bool {
		v := q.view()
		if disposition != "" && disposition != "ALL" && disposition != cmp.Or(q.disposition, private) {
			v = view{}
		}
		o, hasMaster := m.masters.Get(q.name)
		return l.add(row{name: q.name}, v) && (!hasMaster || disposition != "ALL" || master(o))
	})
}
