package fsm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"raftmq/internal/attr"
	"raftmq/internal/topic"
	"raftmq/mq"
)

// values are the attributes of one row of a status.
type values map[attr.ID]attr.Value

func (v values) is(id attr.ID, word string) bool { return v[id].Text == word }

func (v values) get(id attr.ID) attr.Value { return v[id] }

// at sets a date and a time, which stay blank for what has never happened.
func (v values) at(date, clock attr.ID, wall int64) values {
	if wall != 0 {
		v[date], v[clock] = showDate(wall), showTime(wall)
	}
	return v
}

func yesOrNo(yes bool) attr.Value {
	if yes {
		return attr.Yes
	}
	return attr.No
}

func (m *machine) listStatus(qm *qmgr, l *listing) *refusal {
	switch l.cmd.Type {
	case attr.QStatus:
		return listNamed(l, &qm.queues, func(q *queue) bool { return l.add(row{name: q.name}, m.queueStatus(q)) })
	case attr.QHandleStatus:
		return listNamed(l, &qm.queues, func(q *queue) bool { return listHandles(l, q) })
	case attr.SubStatus:
		return listNamed(l, &qm.subs, func(sub *subscription) bool {
			return sub.topic == "" || l.add(row{name: sub.name}, sub.view(attr.SubStatus))
		})
	case attr.TopicStatus, attr.TopicSubStatus, attr.TopicPubStatus:
		return m.listTopics(qm, l)
	case attr.ChannelStatus:
		return listChannelStatus(l, qm)
	case attr.Conn, attr.ConnHandle, attr.ConnAll:
		m.listConnections(qm, l)
	case attr.ClusterQMgr:
		m.listMembers(l, qm)
	case attr.ClusterQueue:
		m.listClusterQueues(l, qm)
	default:
		return wrongCommand(l.cmd.Type)
	}
	return nil
}

func (m *machine) queueStatus(q *queue) view {
	if q.typ != attr.QLocal {
		return view{}
	}
	v := values{attr.Uncommitted: attr.No, attr.Skipped: attr.Int(int64(q.skipped)), attr.MessageAge: attr.Int(m.oldestAge(q) / time.Second)}
	for _, id := range []attr.ID{attr.CurDepth, attr.InputHandles, attr.OutputHandles} {
		v[id] = q.value(id)
	}
	if pending := q.uncommittedPuts + q.held + q.inFlight; pending > 0 {
		v[attr.Uncommitted] = attr.Int(pending)
	}
	v.at(attr.LastPutDate, attr.LastPutTime, q.lastPut).at(attr.LastGetDate, attr.LastGetTime, q.lastGet)
	return view{attr.QStatus, identify("QUEUE", q.name, "TYPE", "QUEUE"), v.get}
}

// oldestAge is the age of the oldest of the messages that head a priority.
func (m *machine) oldestAge(q *queue) (age time.Duration) {
	for r := q.store.seek(0); r != nil; r = q.store.seek(positionOf(r.at.lane()+1, 0)) {
		age = max(age, time.Duration(m.wall-r.putWall))
	}
	return age
}

func sortedHandles(set map[*handle]struct{}) []*handle {
	return slices.SortedFunc(maps.Keys(set), func(a, b *handle) int {
		return cmp.Or(cmp.Compare(a.conn.id, b.conn.id), cmp.Compare(a.id, b.id))
	})
}

func listHandles(l *listing, q *queue) bool {
	for _, h := range sortedHandles(q.handles) {
		if !l.add(row{q.name, h.key()}, view{attr.QHandleStatus, identify("QUEUE", q.name, "TYPE", "HANDLE"), h.value}) {
			return false
		}
	}
	return l.add(row{name: q.name}, view{})
}

var openOptionNames = []struct {
	option mq.OpenOptions
	name   string
}{
	{mq.InputShared, "MQOO_INPUT_SHARED"}, {mq.InputExclusive, "MQOO_INPUT_EXCLUSIVE"},
	{mq.Browse, "MQOO_BROWSE"}, {mq.Output, "MQOO_OUTPUT"}, {mq.Inquire, "MQOO_INQUIRE"},
}

func (h *handle) value(id attr.ID) attr.Value {
	v := values{
		attr.OpenForInput: attr.No, attr.OpenForOutput: yesOrNo(h.options&mq.Output != 0),
		attr.OpenForBrowse: yesOrNo(h.options&mq.Browse != 0), attr.OpenForInquire: yesOrNo(h.options&mq.Inquire != 0),
		attr.ObjectType: attr.Word("TOPIC"), attr.TopicStr: attr.Word(h.topic), attr.HandleState: attr.Word("INACTIVE"),
		attr.Publications: attr.Int(int64(h.publications)), attr.ActiveConnection: attr.Word(h.conn.id.String()),
	}.at(attr.LastPublishDate, attr.LastPublishTime, h.lastPublish)
	var options []string
	for _, o := range openOptionNames {
		if h.options&o.option != 0 {
			options = append(options, o.name)
		}
	}
	v[attr.OpenOptions] = attr.Word(strings.Join(options, ","))
	if h.options&mq.InputShared != 0 {
		v[attr.OpenForInput] = attr.Word("SHARED")
	} else if h.options&mq.InputExclusive != 0 {
		v[attr.OpenForInput] = attr.Word("EXCL")
	}
	if h.asked.queue != "" {
		v[attr.ObjectType], v[attr.ObjectName] = attr.Word("QUEUE"), attr.Word(h.asked.queue)
	} else if h.channel != nil {
		v[attr.ObjectType], v[attr.ObjectName] = attr.Word("CHANNEL"), attr.Word(h.channel.name)
	}
	if h.sub != nil {
		v[attr.SubName], v[attr.TopicStr] = attr.Word(h.sub.name), attr.Word(h.sub.topic)
	}
	if h.waiting > 0 {
		v[attr.HandleState] = attr.Word("ACTIVE")
	}
	if value, own := v[id]; own {
		return value
	}
	return h.conn.value(id)
}

func (c *connection) value(id attr.ID) attr.Value {
	v := values{
		attr.Application: attr.Word(c.app), attr.ConnectionName: attr.Word(c.login.Address), attr.UserID: attr.Word(c.user),
		attr.ConnectionID: attr.Word(c.id.String()), attr.ClientID: attr.Word(c.client.ID), attr.UOWState: attr.Word("NONE"),
	}
	if ch := c.tallies()[1].channel; ch != "" {
		v[attr.ChannelName] = attr.Word(ch)
	}
	if len(c.uows) > 0 {
		oldest := slices.MinFunc(slices.Collect(maps.Values(c.uows)), func(a, b *uow) int { return cmp.Compare(a.began, b.began) })
		v.at(attr.UOWStartDate, attr.UOWStartTime, oldest.began)[attr.UOWState] = attr.Word("ACTIVE")
	}
	return v[id]
}

func (m *machine) listConnections(qm *qmgr, l *listing) {
	for _, id := range sortedKeys(m.connections) {
		c, name := m.connections[id], id.String()
		if c.qmgr != qm || !l.selects(name) || name < l.last.name {
			continue
		}
		if !l.add(row{name: name}, view{attr.Conn, identify("CONN", name, "TYPE", "CONN"), c.value}) {
			return
		}
		if l.cmd.Type == attr.Conn {
			continue
		}
		for _, id := range sortedKeys(c.handles) {
			h := c.handles[id]
			if !l.add(row{name, h.key()}, view{attr.ConnHandle, identify("CONN", name, "TYPE", "HANDLE"), h.value}) {
				return
			}
		}
	}
}

func (sub *subscription) view(typ attr.Type) view {
	return view{typ, identify("SUB", sub.name, "SUBID", showID(sub.subID())), sub.value}
}

func showID(id mq.ID) string { return strings.ToUpper(id.String()) }

func (sub *subscription) value(id attr.ID) attr.Value {
	switch id {
	case attr.SubID:
		return attr.Word(showID(sub.subID()))
	case attr.SubName:
		return attr.Word(sub.name)
	case attr.TopicStr:
		return attr.Word(sub.topic)
	case attr.Destination:
		return attr.Word(sub.destination)
	case attr.DestinationCorrelID:
		return attr.Word(showID(sub.correlID))
	case attr.Durable, attr.DurableSubs:
		return yesOrNo(sub.durable)
	case attr.Messages:
		return attr.Int(int64(sub.messages))
	case attr.Skipped:
		return attr.Int(int64(sub.skipped))
	case attr.ActiveConnection:
		var owners []string
		for _, h := range sortedHandles(sub.owners) {
			owners = append(owners, h.conn.id.String())
		}
		return attr.Word(strings.Join(slices.Compact(owners), ","))
	case attr.SubType:
		if sub.byApplication {
			return attr.Word("API")
		}
	}
	times := values{}.at(attr.LastMessageDate, attr.LastMessageTime, sub.lastMessage).at(attr.ResumedDate, attr.ResumedTime, sub.resumed)
	return cmp.Or(times[id], sub.object.value(id))
}

// listTopics shows the topic that is named or, for a pattern, those that match
// and have an object, a subscription, a retained publication or a publisher.
func (m *machine) listTopics(qm *qmgr, l *listing) *refusal {
	pattern, err := topic.Parse(l.cmd.Name, false)
	if err != nil {
		return checkTopicString(l.cmd.Name)
	}
	if l.generic = false; !pattern.Wild() {
		qm.listTopic(l, l.cmd.Name)
		return nil
	}
	for s := range qm.topicUsers.targets(max(pattern.Prefix(), l.last.name)) {
		if !strings.HasPrefix(s, pattern.Prefix()) || pattern.Matches(s) && !qm.listTopic(l, s) || !l.add(row{name: s}, view{}) {
			break
		}
	}
	return nil
}

func (qm *qmgr) listTopic(l *listing, s string) bool {
	identity := func() []mq.Attribute { return identify("TOPICSTR", s) }
	lineage := qm.lineage(s)
	var subs []*subscription
	qm.patterns.Match(s, func(sub *subscription) {
		if sub.reaches(lineage.blockedAbove()) {
			subs = append(subs, sub)
		}
	})
	publishers := slices.Collect(qm.topicUsers.to(s, publishesTo))
	switch l.cmd.Type {
	case attr.TopicSubStatus:
		slices.SortFunc(subs, olderSubscription)
		return !slices.ContainsFunc(subs, func(sub *subscription) bool {
			return !l.add(row{s, fmt.Sprintf("%016X", sub.id)}, view{attr.TopicSubStatus, identity(), sub.value})
		})
	case attr.TopicPubStatus:
		return !slices.ContainsFunc(publishers, func(p link) bool {
			return !l.add(row{s, p.source}, view{attr.TopicPubStatus, identity(), p.handle.value})
		})
	}
	_, isRetained := qm.retained.Get(s)
	v := values{attr.Publishers: attr.Int(len(publishers)), attr.Subscribers: attr.Int(len(subs)), attr.HasRetained: yesOrNo(isRetained)}
	if t := qm.topicAt[s]; t != nil {
		v[attr.AdminTopic] = attr.Word(t.name)
	}
	return l.add(row{name: s}, view{attr.TopicStatus, identity(), func(id attr.ID) attr.Value { return cmp.Or(v[id], lineage.get(id)) }})
}
