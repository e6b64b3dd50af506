package history

import (
	"fmt"

	"raftmq/mq"
)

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

func (p Point) String() string {
	return fmt.Sprintf("entry %d with chain %.16s and digest %.16s", p.Index, p.Chain, p.Digest)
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

// Trail is the part of the audit trail that tells of puts, publications,
// commits and deliveries.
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
	// Value is that of a put's body, or 0 if there is none or it has no value.
	// MsgID is what a put stored it as.
	Value Value  `json:"value,omitempty"`
	MsgID string `json:"msg_id,omitempty"`
	// UOW is the connection's own number for the unit of work, if an event gave it.
	UOW        uint64     `json:"uow,omitempty"`
	Deliveries []Delivery `json:"deliveries,omitempty"`
}

// Delivery is a message that a command handed to a connection: its own or another.
type Delivery struct {
	Conn  string `json:"conn"`
	MsgID string `json:"msg_id"`
}

// The kinds and outcomes of a Record that are judged.
const (
	RecordPut    = "put" // a publication too
	RecordCommit = "commit"

	RecordOK        = "ok"
	RecordRefused   = "refused"
	RecordDuplicate = "duplicate"
)
