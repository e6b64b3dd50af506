package history

import "raftmq/mq"

// Inspected is what a cluster's nodes held once the round was over.
type Inspected struct {
	Far      bool      `json:"far,omitempty"`
	Replicas []Replica `json:"replicas"`
	// Complaint is what `audit verify` said of the running cluster, if it failed.
	Complaint string `json:"complaint,omitempty"`
	Trail     Trail  `json:"trail"`
}

// Point is the hash chain and the digest of the state after one entry.
type Point struct {
	Index  uint64 `json:"index"`
	Chain  string `json:"chain_head"`
	Digest string `json:"digest"`
}

// Replica is one node at the end of a round.
type Replica struct {
	Name     string `json:"name"`
	Repaired int    `json:"repaired"` // damaged places that the last scrub mended
	Base     uint64 `json:"base"`     // the last entry that retention has dropped
	// Live is of the state machine that the node ran with. Replayed is of a fresh
	// one, run up to the same entry from the stopped node's directory.
	Live        Point  `json:"live"`
	LiveError   string `json:"live_error,omitempty"`
	Replayed    Point  `json:"replayed"`
	ReplayError string `json:"replay_error,omitempty"`
}

// Trail is the part of the audit trail that tells of connects, puts,
// publications, commits and deliveries.
type Trail struct {
	Node    string   `json:"node"`
	Base    uint64   `json:"base"` // it begins after this entry
	Error   string   `json:"error,omitempty"`
	Records []Record `json:"-"`
}

// Record is one command, in the words of `audit log`.
type Record struct {
	Index    uint64    `json:"index"`
	Position int       `json:"position"`
	Wall     int64     `json:"wall"` // in Unix milliseconds
	User     string    `json:"user,omitempty"`
	Conn     string    `json:"conn,omitempty"` // the application name
	Kind     string    `json:"kind"`
	Object   string    `json:"object,omitempty"`
	Outcome  string    `json:"outcome"`
	Reason   mq.Reason `json:"reason,omitempty"`
	Events   []Event   `json:"events,omitempty"`
}

// Event is what a command did to one message.
type Event struct {
	Kind  string `json:"kind"`
	MsgID string `json:"msg_id"`
	Conn  string `json:"conn,omitempty"` // if it is not the command's
}

// The kinds of Record, outcomes of a Record and kinds of Event that are judged.
const (
	RecordConnect = "connect"
	RecordPut     = "put" // a publication too
	RecordCommit  = "commit"

	RecordOK        = "ok"
	RecordRefused   = "refused"
	RecordDuplicate = "duplicate"

	EventPut       = "put"
	EventPublished = "published"
	EventCommitted = "committed"
	EventDelivered = "delivered"
	EventGot       = "got"
)
