// Package forms has the JSON and text that the command line and the HTTP door
// share, so that a script can move from one to the other.
package forms

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"raftmq/mq"
)

// Message has either Body, when the body is UTF-8, or BodyBase64.
type Message struct {
	Body         *string       `json:"body,omitempty"`
	BodyBase64   []byte        `json:"body_base64,omitempty"`
	MsgID        mq.ID         `json:"msg_id"`
	CorrelID     mq.ID         `json:"correl_id"`
	Priority     int           `json:"priority"`
	Persistent   bool          `json:"persistent"`
	Expires      *time.Time    `json:"expires"`
	BackoutCount int           `json:"backout_count"`
	Properties   mq.Properties `json:"properties"`
	Format       string        `json:"format"`
	ReplyTo      string        `json:"reply_to"`
	ReplyToQMgr  string        `json:"reply_to_qmgr"`
	User         string        `json:"user"`
	Application  string        `json:"application"`
	PutTime      time.Time     `json:"put_time"`
	Topic        string        `json:"topic"`
	Retained     bool          `json:"retained"`
	DeadLetter   *DeadLetter   `json:"dead_letter"`
	Transmission *Transmission `json:"transmission"`
}

// Transmission is a transmission header.
type Transmission struct {
	Queue    string `json:"queue"`
	QMgr     string `json:"qmgr"`
	Hops     int    `json:"hops"`
	Streamed bool   `json:"streamed"`
}

// DeadLetter is a dead-letter header.
type DeadLetter struct {
	Reason     int32     `json:"reason"`
	ReasonName string    `json:"reason_name"`
	Queue      string    `json:"queue"`
	QMgr       string    `json:"qmgr"`
	Time       time.Time `json:"time"`
}

// MessageOf returns a message as it is shown.
func MessageOf(m *mq.Message) Message {
	j := Message{
		MsgID: m.MsgID, CorrelID: m.CorrelID,
		Priority: m.Priority.Level(), Persistent: m.Persistence == mq.Persistent,
		BackoutCount: m.BackoutCount, Properties: m.Properties, Format: m.Format,
		ReplyTo: m.ReplyToQ, ReplyToQMgr: m.ReplyToQMgr,
		User: m.UserIdentifier, Application: m.PutApplName, PutTime: m.PutTime.UTC(),
		Topic: m.Topic, Retained: m.Retained,
	}
	if h := m.DeadLetter; h != nil {
		j.DeadLetter = &DeadLetter{int32(h.Reason), h.Reason.Name(), h.Queue, h.QueueManager, h.Time.UTC()}
	}
	if h := m.Transmission; h != nil {
		j.Transmission = &Transmission{h.Queue, h.QueueManager, h.Hops, h.Streamed}
	}
	if utf8.Valid(m.Body) {
		j.Body = new(string(m.Body))
	} else {
		j.BodyBase64 = m.Body
	}
	if !m.Expires.IsZero() {
		j.Expires = new(m.Expires.UTC())
	}
	if j.Properties == nil {
		j.Properties = mq.Properties{}
	}
	return j
}

// TypeOf names the type of a property's value, such as int32, bytes or null.
func TypeOf(value mq.Value) string {
	switch held := value.Any().(type) {
	case nil:
		return "null"
	case []byte:
		return "bytes"
	default:
		return fmt.Sprintf("%T", held)
	}
}

// ParseID reads a MsgId or CorrelId that is given in hex, or else as text.
func ParseID(text string) (mq.ID, error) {
	id, err := mq.ParseID(text)
	if err != nil {
		if len(text) > len(id) {
			return id, fmt.Errorf("give an even number of hex digits, %d at most, or text of up to %d bytes", 2*len(id), len(id))
		}
		copy(id[:], text)
	}
	// A zero id matches any message: a get by an unset variable would take them all.
	if id.IsZero() {
		return id, errors.New("an id cannot be empty or all zeros")
	}
	return id, nil
}
