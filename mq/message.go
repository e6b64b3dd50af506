// Package mq is the vocabulary that raftmq's client and server share:
// messages, options, reason codes and errors. The names follow IBM MQ's.
package mq

import (
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// MaxMessageBytes is the longest body that any MAXMSGL allows.
const MaxMessageBytes = 100 << 20

// FormatString is the Format of a message whose body is text.
const FormatString = "MQSTR"

// Message is a body with IBM's message descriptor and typed properties. The
// zero value of each field asks for its default.
type Message struct {
	Body       []byte
	Properties Properties

	MsgID       ID // made by the queue manager when zero
	CorrelID    ID
	Type        MessageType
	Format      string // up to 8 characters; blank is binary
	Priority    Priority
	Persistence Persistence
	// Expiry is how long the message may live; zero is for ever. On a message
	// that was received it is the time that was left.
	Expiry      time.Duration
	ReplyToQ    string
	ReplyToQMgr string // the putter's queue manager when blank

	// These travel with the message, and the broker does not act on them.
	Report           int32
	Feedback         int32
	Encoding         int32 // 546 when zero
	CodedCharSetID   int32 // 1208, which is UTF-8, when zero
	GroupID          ID
	MsgSeqNumber     int32 // 1 when zero
	Offset           int32
	MsgFlags         int32
	OriginalLength   int32 // -1 when zero
	AccountingToken  [32]byte
	ApplIdentityData string // up to 32 bytes
	ApplOriginData   string // up to 4 bytes

	// The queue manager sets these, and a put ignores them, but see SetAllContext.
	BackoutCount   int
	UserIdentifier string
	PutApplType    int32
	PutApplName    string
	PutTime        time.Time
	Expires        time.Time     // zero for never
	Topic          string        // of a publication
	Retained       bool          // a retained publication, sent because the subscription is new
	DeadLetter     *DeadLetter   // why the broker put it here and not where it was bound
	Transmission   *Transmission // where a message on a transmission queue is bound
}

// Transmission is IBM's transmission header. Like DeadLetter it stands beside
// the body.
type Transmission struct {
	Queue        string // blank for a publication on a cluster topic
	QueueManager string
	Hops         int  // the channels that it has crossed
	Streamed     bool // it is a streamed copy, and is not to be streamed again
}

// DeadLetter is IBM's dead-letter header. It stands beside the body, which is
// unchanged. A message on a backout queue has one too.
type DeadLetter struct {
	Reason       Reason
	Queue        string // where the message was bound
	QueueManager string
	Time         time.Time
}

// Text returns a message whose body is s.
func Text(s string) *Message {
	return &Message{Body: []byte(s), Format: FormatString}
}

// ID is a MsgId, CorrelId or GroupId. Its text form is 48 hex digits.
type ID [24]byte

// ParseID reads up to 48 hex digits, after an optional "ID:", and pads them
// with zeros.
func ParseID(s string) (ID, error) {
	var id ID
	raw, err := hex.DecodeString(strings.TrimPrefix(s, "ID:"))
	if err != nil || len(raw) == 0 || len(raw) > len(id) {
		return id, fmt.Errorf("%q is not an id: give an even number of hex digits, 48 at most", s)
	}
	copy(id[:], raw)
	return id, nil
}

// IsZero reports whether the id is unset.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns 48 hex digits.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText accepts what ParseID accepts.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// MessageType is IBM's MsgType. Zero is put as Datagram.
type MessageType int32

// The message types.
const (
	Request  MessageType = 1
	Reply    MessageType = 2
	Report   MessageType = 4
	Datagram MessageType = 8
)

// Persistence says whether a message must survive a restart of the whole
// cluster. Every message is replicated and synced either way.
type Persistence uint8

// The kinds of persistence.
const (
	PersistenceAsQueue Persistence = iota // the queue's DEFPSIST
	NotPersistent
	Persistent
)

// MaxPriority is the most urgent level; 0 is the least.
const MaxPriority = 9

// Priority is a level from 0 to MaxPriority or, as the zero value, the queue's
// DEFPRTY.
type Priority struct {
	level int
	set   bool
}

// PriorityOf returns the priority of that level.
func PriorityOf(level int) Priority { return Priority{level, true} }

// Level returns the level. A message that was received always has one.
func (p Priority) Level() int { return p.level }

// IsSet is false when the priority is left to the queue.
func (p Priority) IsSet() bool { return p.set }
