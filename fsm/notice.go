package fsm

import (
	"encoding/json"
	"fmt"
	"time"
	"unique"

	"raftmq/internal/attr"
	"raftmq/mq"
)

// A notice is one of IBM's event messages: JSON, in the shape that amqsevt
// prints, on a SYSTEM.ADMIN.*.EVENT queue. Its text is part of the state, and so
// of the rules. It is put when the command that caused it has finished.
type notice struct {
	qmgr *qmgr
	body noticeBody
}

type noticeBody struct {
	Source struct {
		Queue string `json:"objectName"`
		Type  string `json:"objectType"`
		QMgr  string `json:"queueMgr"`
	} `json:"eventSource"`
	Type    namedNumber `json:"eventType"`
	Reason  namedNumber `json:"eventReason"`
	Created struct {
		Time  string `json:"timeStamp"`
		Epoch int64  `json:"epoch"`
	} `json:"eventCreation"`
	Data noticeData `json:"eventData"`
}

type namedNumber struct {
	Name  string `json:"name"`
	Value int    `json:"value"`
}

type noticeData struct {
	QMgr     string `json:"queueMgrName"`
	Queue    string `json:"baseObjectName,omitempty"`
	Depth    *int   `json:"currentQueueDepth,omitempty"`
	MaxDepth *int   `json:"maxQueueDepth,omitempty"`

	MsgID       mq.ID  `json:"msgId,omitzero"`
	Cause       int    `json:"causeReason,omitempty"`
	CauseObject string `json:"causeObjectName,omitempty"`

	User       string            `json:"eventUserId,omitempty"`
	App        string            `json:"eventApplName,omitempty"`
	ObjectType string            `json:"objectType,omitempty"`
	ObjectName string            `json:"objectName,omitempty"`
	Before     map[string]string `json:"before,omitzero"`
	After      map[string]string `json:"after,omitzero"`

	Channel string `json:"channelName,omitempty"`
	Address string `json:"connectionName,omitempty"`
}

// noticeKind is an event queue with IBM's name and number for what goes there.
type noticeKind struct {
	queue string
	namedNumber
}

var (
	configNotice      = noticeKind{"SYSTEM.ADMIN.CONFIG.EVENT", namedNumber{"Config Event", 43}}
	qmgrNotice        = noticeKind{"SYSTEM.ADMIN.QMGR.EVENT", namedNumber{"Queue Mgr Event", 44}}
	performanceNotice = noticeKind{"SYSTEM.ADMIN.PERFM.EVENT", namedNumber{"Perfm Event", 45}}
	channelNotice     = noticeKind{"SYSTEM.ADMIN.CHANNEL.EVENT", namedNumber{"Channel Event", 46}}
)

func (m *machine) note(qm *qmgr, kind noticeKind, reason namedNumber, data noticeData) {
	body := noticeBody{Type: kind.namedNumber, Reason: reason, Data: data}
	body.Source.Queue, body.Source.Type, body.Source.QMgr, body.Data.QMgr = kind.queue, "Queue", qm.name, qm.name
	body.Created.Time, body.Created.Epoch = utc(m.wall).Format(time.RFC3339), utc(m.wall).Unix()
	m.notices = append(m.notices, notice{qm, body})
}

// putNotices puts what has been noted. A notice that finds no room is lost, which
// the audit trail shows; the event queue's MAXDEPTH is what bounds them.
func (m *machine) putNotices() {
	m.noticing = true
	for _, n := range m.notices {
		text, err := json.Marshal(n.body)
		if err != nil {
			panic(fmt.Sprintf("fsm: a notice cannot be encoded: %v", err))
		}
		p := parcel{event: EventRaised, size: len(text), record: record{
			at: positionOf(0, m.nextSerial()), putWall: m.wall, flags: persistent,
			shared: unique.Make(descriptor{idPrefix: n.qmgr.idPrefix, format: mq.FormatString, replyToQMgr: n.qmgr.name, app: n.qmgr.name}),
		}}
		p.setOwn(mq.ID{}, mq.ID{}, &extras{body: string(text)})
		if refused := m.planNamed(n.qmgr, address{queue: n.body.Source.Queue}, p); refused != nil {
			p.event = EventSkipped
			m.plan = append(m.plan, step{parcel: p, qmgr: n.qmgr, missed: n.body.Source.Queue, skipped: refused})
		}
		m.carryOut(nil, nil)
	}
	m.notices, m.noticing = nil, false
}

func (m *machine) noteRise(q *queue) {
	if q.highEvent && 100*int64(q.depth()) >= q.get(attr.DepthHigh).Int*int64(q.maxDepth) {
		m.noteDepth(q, namedNumber{"Queue Depth High", int(mq.QueueDepthHigh)}, attr.DepthHighEvent, attr.DepthLowEvent, attr.DepthMaxEvent)
	}
}

func (m *machine) noteFall(q *queue) {
	if q.lowEvent && 100*int64(q.depth()) <= q.get(attr.DepthLow).Int*int64(q.maxDepth) {
		m.noteDepth(q, namedNumber{"Queue Depth Low", int(mq.QueueDepthLow)}, attr.DepthLowEvent, attr.DepthHighEvent, attr.DepthMaxEvent)
	}
}

func (m *machine) noteFull(q *queue) {
	if q.fullEvent {
		m.noteDepth(q, namedNumber{"Queue Full", int(mq.QueueFull)}, attr.DepthMaxEvent, attr.DepthLowEvent)
	}
}

// noteDepth also flips the queue's switches, as IBM does, so that each crossing
// is told once. A notice never causes another.
func (m *machine) noteDepth(q *queue, reason namedNumber, disable attr.ID, enable ...attr.ID) {
	qm := q.home(m.qmgrs[0])
	if !qm.performanceEvents || m.noticing {
		return
	}
	switches := attr.Settings{{ID: disable, Value: attr.Disabled}}
	for _, id := range enable {
		switches = append(switches, attr.Setting{ID: id, Value: attr.Enabled})
	}
	q.settings = q.settings.With(q.typ, switches)
	q.configure()
	m.note(qm, performanceNotice, reason, noticeData{Queue: q.name, Depth: new(q.depth()), MaxDepth: new(q.maxDepth)})
}

func (m *machine) noteStuck(qm *qmgr, p *placed, why *refusal) {
	m.note(qm, qmgrNotice, namedNumber{"Backout Threshold Reached", int(mq.BackoutThresholdReached)},
		noticeData{Queue: p.queue.name, MsgID: p.msgID(), Cause: int(why.Reason), CauseObject: why.Object})
}

// noteWarning tells of someone whom a rule with WARN(YES) has let in.
func (m *machine) noteWarning(a *applicant, channel string) {
	if a.warned != nil {
		m.note(a.qmgr, channelNotice, namedNumber{"Channel Blocked Warning", 2578},
			noticeData{Channel: channel, Address: a.Address, User: a.name, ObjectType: "CHLAUTH", ObjectName: a.warned.name})
	}
}

// noteConfig tells of an MQSC change. An object is nil where it does not exist.
func (m *machine) noteConfig(by actor, before, after *object) {
	if by.qmgr.get(attr.ConfigEvents) != attr.Enabled {
		return
	}
	reason, o := namedNumber{"Config Change Object", 2368}, after
	switch {
	case before == nil:
		reason = namedNumber{"Config Create Object", 2367}
	case after == nil:
		reason, o = namedNumber{"Config Delete Object", 2369}, before
	}
	m.note(by.qmgr, configNotice, reason, noticeData{
		User: by.conn.user, App: by.conn.app, ObjectType: o.typ.String(), ObjectName: o.name,
		Before: before.describe(), After: after.describe(),
	})
}

// describe gives only the attributes that differ from their defaults, so that a
// later addition to the table does not change how an old entry replays.
func (o *object) describe() map[string]string {
	if o == nil {
		return nil
	}
	described := map[string]string{}
	for _, s := range o.settings {
		shown := o.typ.Attr(s.ID).Show(s.Value)
		described[shown.Keyword] = shown.Value
	}
	return described
}
