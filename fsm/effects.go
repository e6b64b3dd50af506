package fsm

import (
	"slices"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

// Effects is what an entry did, for others to act on.
type Effects struct {
	Replies      []commands.Reply // in order
	Outcomes     []Outcome        // one for each command
	Events       []Event
	Connections  []Connection // those that were made, resumed or ended
	Checkpoint   bool         // the state is to be frozen now
	Reconfigured bool         // QueueManagers or Senders may have changed
}

func (e *Effects) reset(commands int) {
	clear(e.Replies)
	*e = Effects{
		Replies:     e.Replies[:0],
		Outcomes:    slices.Grow(e.Outcomes[:0], commands)[:commands],
		Events:      e.Events[:0],
		Connections: e.Connections[:0],
	}
	clear(e.Outcomes)
}

// Connection is what a leader needs in order to watch a lease, and an audit to
// name its owner.
type Connection struct {
	ID        commands.ConnID
	User, App string
	Epoch     uint64
	Lease     time.Duration
	Ended     bool
}

// Status is what became of a command.
type Status uint8

// The statuses.
const (
	Done      Status = iota
	Refused          // with a reason; it may still stop a handle or a channel, or raise an event
	Waiting          // a get that will be answered later
	Repeated         // sent again, and applied only the first time
	Ignored          // out of turn, stale, or for a connection that has ended
	Duplicate        // its idempotency key had been used
)

func (s Status) String() string {
	return [...]string{"ok", "refused", "waiting", "repeated", "ignored", "duplicate"}[s]
}

// Outcome is who ran a command, on what, and how it ended.
type Outcome struct {
	Status  Status
	Refusal *commands.Refusal
	QMgr    string
	User    string
	App     string
	Object  string
}

func (o *Outcome) refuse(r *refusal) { o.Status, o.Refusal = Refused, r }

// EventKind is a step in a message's life.
type EventKind uint8

// The kinds of event.
const (
	EventPut       EventKind = iota // stored; with a UOW, not yet visible
	EventStreamed                   // a copy of a message on From was stored
	EventSkipped                    // a streamed copy, a subscriber's copy or an event message was not stored, for the Refusal
	EventCommitted                  // a put became visible
	EventDiscarded                  // a put was backed out, or the message's queue had been deleted
	EventDelivered                  // handed to a connection, and still held
	EventGot                        // removed for good by a connection
	EventBackedOut                  // returned to its queue, with its BackoutCount raised to Count
	EventReleased                   // returned to its queue uncounted
	EventExpired
	EventCleared      // Count messages were dropped by CLEAR or DELETE; there is no MsgID
	EventPublished    // on Topic; each copy has an event of its own
	EventCopied       // a Subscription's copy of the publication Origin was stored
	EventRetained     // became Topic's retained publication, in place of any other
	EventUnretained   // the retained publication expired or was cleared
	EventTaken        // left its queue to be moved; a Refusal says why the broker did that
	EventMoved        // was stored, by a move from From
	EventDeadLettered // was stored on a backout or dead-letter queue
	EventStuck        // reached BOTHRESH and stays, for the Refusal
	EventRaised       // an event message was stored
	EventDropped      // by NPMCLASS(NORMAL), after a restart
	EventSent         // left its transmission queue, having arrived at the other end of Channel
	EventReceived     // was stored, from Channel
)

func (k EventKind) String() string {
	return [...]string{
		"put", "streamed", "skipped", "committed", "discarded", "delivered", "got", "backed-out", "released",
		"expired", "cleared", "published", "copied", "retained", "unretained", "taken", "moved", "dead-lettered",
		"stuck", "raised", "dropped", "sent", "received",
	}[k]
}

// byTime is the Command of an event that the passing of time caused.
const byTime = -1

// Event says what became of a message. Events are derived, never stored.
type Event struct {
	Kind         EventKind
	Command      int             // position in the entry, or -1 when time caused it
	Conn         commands.ConnID // the connection that put or held the message, if any
	QMgr         string
	Queue        string
	From         string
	Topic        string
	Subscription string
	Channel      string
	Origin       mq.ID // the message that this one is a copy of, under another id
	MsgID        mq.ID
	CorrelID     mq.ID
	Length       int
	Count        int
	UOW          uint64
	Refusal      *commands.Refusal

	kept *kept
}

func (m *machine) OmitEvents() { m.omitEvents = true }

// emit records an event, and returns it for the caller to complete at once, and
// never to read, since it may be omitted. Both r and c may be nil.
func (m *machine) emit(kind EventKind, q *queue, r *record, c *connection) *Event {
	q.countEvent(kind, r, c)
	event := m.emitIn(kind, q.qmgr, r, c)
	event.Queue = q.name
	return event
}

func (m *machine) emitIn(kind EventKind, qm *qmgr, r *record, c *connection) *Event {
	if m.omitEvents {
		return &m.omitted
	}
	m.effects.Events = append(m.effects.Events, Event{Kind: kind, Command: m.command, QMgr: qm.name})
	event := &m.effects.Events[len(m.effects.Events)-1]
	if r != nil {
		event.MsgID, event.CorrelID, event.Length = r.msgID(), r.correlID(), r.size()
		if m.keepMessages {
			event.kept = &kept{m.unpack, [][]record{{*r}}}
		}
	}
	if c != nil {
		event.Conn = c.id
	}
	return event
}
