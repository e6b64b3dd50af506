// Package history is the record of a round: what the clients asked and were
// told, what was done to the cluster, and what the nodes held at the end. The
// checkers and the report read nothing else.
package history

import (
	"time"

	"raftmq/mq"
)

// Time is how long after the start of its round a thing happened, on the one
// monotonic clock that all clients and faults share.
type Time = time.Duration

// Round is one life of one cluster, from empty to inspected.
type Round struct {
	Plan       Plan        `json:"plan"`
	Faults     []Fault     `json:"faults"`     // by Start
	Recoveries []Recovery  `json:"recoveries"` // by Healed
	Incidents  []Incident  `json:"incidents"`
	Clusters   []Inspected `json:"clusters"`
	// Calm is when the last fault had been healed, and End when the last client
	// had finished.
	Calm Time `json:"calm"`
	End  Time `json:"end"`
	// Unfinished says that an incident came before the queues were emptied, so that
	// a message which was not received need not be lost.
	Unfinished bool `json:"unfinished,omitempty"`
	Ops        []Op `json:"-"` // by End, so one client's are in its own order
}

// Plan is what a round was asked to do.
type Plan struct {
	Seed      uint64        `json:"seed"`
	Number    int           `json:"number"` // from 1
	Began     time.Time     `json:"began"`
	Duration  time.Duration `json:"duration"`
	Nodes     int           `json:"nodes"`
	History   string        `json:"history"` // the nodes' --history
	Workloads []string      `json:"workloads"`
	Faults    []string      `json:"faults"`
	Plant     string        `json:"plant,omitempty"`
}

// Outcome is what a client knows of a call's effect.
type Outcome string

// The outcomes. An Unknown call may take effect at any time after its Start.
const (
	OK      Outcome = "ok"
	Failed  Outcome = "failed"
	Unknown Outcome = "unknown"
)

// Kind is the call that an Op stands for.
type Kind string

// The kinds. A call in a unit of work has Op.Unit set.
const (
	Put         Kind = "put"
	Publish     Kind = "publish"
	Get         Kind = "get"
	Deliver     Kind = "deliver" // to a consumer
	Browse      Kind = "browse"  // one message
	Confirm     Kind = "confirm" // a Flush: the connection's earlier gets and acks are final
	Commit      Kind = "commit"
	Backout     Kind = "backout"
	Request     Kind = "request"
	Subscribe   Kind = "subscribe"
	Unsubscribe Kind = "unsubscribe"
	Admin       Kind = "admin"
	Open        Kind = "open"    // on record only if it fails
	Leave       Kind = "leave"   // a consumer gives back what it has prefetched, uncounted
	Inquire     Kind = "inquire" // Number is the depth
)

// Value names a message. It is unique in its round, and rises in the order of
// issue. A message's whole body follows from it.
type Value int64

// Corrupt is the Value of a body that no client wrote.
const Corrupt Value = -1

// Op is one call of a client, or one delivery to it.
type Op struct {
	Workload string `json:"workload"`
	// Role is a part in the workload, and Conn the connection that played it at
	// the time. Conn is unique in the round, and is the broker's application name.
	Role    string    `json:"role"`
	Conn    string    `json:"conn"`
	Far     bool      `json:"far,omitempty"` // on the second cluster
	Kind    Kind      `json:"kind"`
	Start   Time      `json:"start"`
	End     Time      `json:"end"`
	Outcome Outcome   `json:"outcome"`
	Reason  mq.Reason `json:"reason,omitempty"`
	Error   string    `json:"error,omitempty"`

	Object   string `json:"object,omitempty"` // a queue, topic or subscription
	Value    Value  `json:"value,omitempty"`  // of the message put or received
	MsgID    string `json:"msg_id,omitempty"`
	Backouts int    `json:"backouts,omitempty"`
	Unit     int64  `json:"unit,omitempty"` // a unit of work, unique in the round
	// Number and Text mean what the workload says: an amount, a depth, a command.
	Number int64  `json:"number,omitempty"`
	Text   string `json:"text,omitempty"`
}

// Fault is one thing done to the cluster or its clients, from when it began
// until it was healed.
type Fault struct {
	Name   string `json:"name"`
	Family string `json:"family"` // process, network, client, clock, disk or members
	Detail string `json:"detail"`
	// Far says which cluster a fault of nodes fell on, and Conns which clients one of theirs did.
	Far   bool     `json:"far,omitempty"`
	Conns []string `json:"conns,omitempty"`
	Start Time     `json:"start"`
	End   Time     `json:"end"`
}

// Recovery is how long a new client waited for a put once no fault was left.
type Recovery struct {
	Healed Time `json:"healed"`
	Served Time `json:"served"`
}

// Incident is something that the harness saw and that no fault excuses, such as
// a node that panicked or a cluster that never settled.
type Incident struct {
	At   Time   `json:"at"`
	Text string `json:"text"`
}

// Violation is a broken promise.
type Violation struct {
	Checker string `json:"checker"`
	// Rule is short and fixed, such as "lost"; Text tells of this case.
	Rule string `json:"rule"`
	Text string `json:"text"`
	At   Time   `json:"at"`
}
