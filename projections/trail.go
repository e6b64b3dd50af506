// Package projections holds read models that are folded from what the state
// machine did, or sampled from its state. None is stored. They never
// include a message's body or properties, nor a password's verifier.
package projections

import (
	"cmp"
	"strings"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/mq"
)

// KindTime is the Kind of a record for what the passing of time caused, such as
// an expiry. It stands for no command, and its Position is 0.
const KindTime = "time"

// Record is one command of the audit trail.
type Record struct {
	Index    uint64    `json:"index"`    // of the log entry
	Position int       `json:"position"` // of the command in the entry, from 1
	Time     time.Time `json:"time"`     // by the leader's clock

	User       string `json:"user,omitempty"`
	App        string `json:"application,omitempty"`
	QMgr       string `json:"qmgr,omitempty"`
	Connection string `json:"connection,omitempty"`
	Address    string `json:"address,omitempty"` // of the client, on a connect or a call

	Kind   string `json:"kind"`
	Object string `json:"object,omitempty"`
	MQSC   string `json:"mqsc,omitempty"`
	// Each of these is for one kind of command: connect, set-user and call.
	Login      *Login      `json:"login,omitempty"`
	UserChange *UserChange `json:"user_change,omitempty"`
	Call       *Call       `json:"call,omitempty"`

	// Outcome is ok, refused, waiting, repeated (a resend, with no effect),
	// ignored, or duplicate (its idempotency key had been used).
	Outcome string `json:"outcome"`
	Why
	Events []Event `json:"events,omitempty"`

	housekeeping bool
}

// Why explains a refusal. It is zero if there was none.
type Why struct {
	Reason     int32  `json:"reason,omitempty"` // IBM's reason code
	ReasonName string `json:"reason_name,omitempty"`
	Cause      string `json:"cause,omitempty"` // a sentence, whose wording may change
}

// Event is something that became of a message, or of several.
type Event struct {
	Kind         string `json:"kind"`
	QMgr         string `json:"qmgr,omitempty"`
	Queue        string `json:"queue,omitempty"`
	From         string `json:"from,omitempty"` // the queue that it was streamed or moved from
	Topic        string `json:"topic,omitempty"`
	Subscription string `json:"subscription,omitempty"`
	Channel      string `json:"channel,omitempty"`
	// Connection is given when it is not the record's, as when a put ends another's
	// wait. Trail leaves its User and App to a caller that has seen earlier entries.
	Connection string `json:"connection,omitempty"`
	User       string `json:"user,omitempty"`
	App        string `json:"application,omitempty"`
	MsgID      mq.ID  `json:"msg_id,omitzero"`
	Origin     mq.ID  `json:"origin,omitzero"` // the message that this one is a copy of, under another id
	CorrelID   mq.ID  `json:"correl_id,omitzero"`
	Length     int    `json:"length,omitempty"` // of the body, in bytes
	Count      int    `json:"count,omitempty"`  // of messages cleared, or the new BackoutCount
	UOW        uint64 `json:"uow,omitempty"`
	Why
}

// Routine reports whether the record is housekeeping (a confirm, credit, tick or
// checkpoint, a channel's report or read of adverts, or a call that reads the
// history) that was not refused and touched no message.
func (r Record) Routine() bool { return r.housekeeping && r.Reason == 0 && len(r.Events) == 0 }

// Trail returns a record for each command of an entry, given what applying it
// did, after one of KindTime if time alone caused anything.
func Trail(entry *commands.Entry, effects *fsm.Effects) []Record {
	at := time.Unix(0, entry.Wall)
	records := make([]Record, 1+len(entry.Commands))
	records[0] = Record{Index: entry.Index, Time: at, Kind: KindTime, Outcome: fsm.Done.String()}
	for i := range entry.Commands {
		r := &records[i+1]
		*r = recordOf(&entry.Commands[i], &effects.Outcomes[i])
		r.Index, r.Position, r.Time = entry.Index, i+1, at
	}
	for i := range effects.Events {
		r := &records[effects.Events[i].Command+1]
		r.Events = append(r.Events, eventOf(&effects.Events[i], r.Connection))
	}
	if len(records[0].Events) == 0 {
		return records[1:]
	}
	return records
}

// KindOf returns the kind of command that a door's refusal stands for.
func KindOf(stub *commands.Refused) commands.Kind {
	if stub.Command == commands.KindChangeUser {
		return commands.KindSetUser
	}
	return stub.Command
}

func recordOf(e *commands.Envelope, outcome *fsm.Outcome) Record {
	r := Record{
		User:       outcome.User,
		App:        outcome.App,
		QMgr:       outcome.QMgr,
		Connection: connectionName(e.Conn),
		Kind:       e.Command.Kind().String(),
		Object:     outcome.Object,
		Outcome:    outcome.Status.String(),
		Why:        whyOf(outcome.Refusal),
	}
	switch cmd := e.Command.(type) {
	case commands.AdminCommand:
		r.MQSC = cmd.Administered().Text
	case *commands.Stage:
		r.MQSC = cmd.Source()
	case *commands.Refused:
		// The stub stands for what the client asked.
		r.Kind, r.MQSC = KindOf(cmd).String(), cmd.Text
	case *commands.Connect:
		// A refused connect leaves no connection to say who it was.
		r.User, r.App, r.QMgr = cmp.Or(r.User, cmd.User), cmp.Or(r.App, cmd.App), cmp.Or(r.QMgr, cmd.QMgr)
		r.Address, r.Login = cmd.Address, loginOf(cmd, r.User)
	case *commands.SetUser:
		r.Object, r.UserChange = cmd.Name, userChangeOf(cmd)
	case *commands.SetToken:
		r.User, r.Address, r.Object, r.UserChange = cmd.User, cmd.Address, cmd.User, tokenChangeOf(cmd)
	case *commands.Called:
		r.User, r.Address, r.Object = cmd.User, cmd.Address, cmd.Call
		r.Call, r.Outcome, r.Why = &Call{Node: cmd.Node, Detail: cmd.Detail}, OutcomeOf(cmd).String(), whyOf(cmd.Refusal)
		r.housekeeping = strings.HasPrefix(cmd.Call, auditCalls)
	case *commands.Confirm, *commands.Credit, *commands.Tick, *commands.Checkpoint, *commands.Report, *commands.Adverts:
		r.housekeeping = true
	}
	return r
}

func eventOf(e *fsm.Event, recordConnection string) Event {
	event := Event{
		Kind:         e.Kind.String(),
		QMgr:         e.QMgr,
		Queue:        e.Queue,
		From:         e.From,
		Topic:        e.Topic,
		Subscription: e.Subscription,
		Channel:      e.Channel,
		MsgID:        e.MsgID,
		Origin:       e.Origin,
		CorrelID:     e.CorrelID,
		Length:       e.Length,
		Count:        e.Count,
		UOW:          e.UOW,
		Why:          whyOf(e.Refusal),
	}
	if name := connectionName(e.Conn); name != recordConnection {
		event.Connection = name
	}
	return event
}

func connectionName(id commands.ConnID) string {
	if id == 0 {
		return ""
	}
	return id.String()
}

func whyOf(refusal *commands.Refusal) Why {
	if refusal == nil {
		return Why{}
	}
	return Why{Reason: int32(refusal.Reason), ReasonName: refusal.Reason.Name(), Cause: refusal.Sentence()}
}
