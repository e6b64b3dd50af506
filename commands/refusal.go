package commands

import (
	"raftmq/internal/pack"
	"raftmq/mq"
)

// Refusal is a reason code with its arguments. The state machine makes no
// sentence, so that sentences can change without changing the state. The arguments
// are in the state, so a fixed one, such as "setting MCAUSER", is part of the rules.
type Refusal struct {
	Reason mq.Reason
	Cause  Cause // tells apart the causes that share a reason
	Object string
	Other  string // a second object or attribute
	User   string // who was refused
	Limit  int64
	Actual int64
	// StreamedFrom names the queue whose copy could not be put to Object.
	StreamedFrom string
	OnQMgr       string // where a command for several queue managers was refused
	// Because is the refusal that led to this one. It has none of its own.
	Because *Refusal

	// Text is the sentence, if it has been made. A door sets it before sending,
	// so that an old client can explain a new cause.
	Text string
	// TokenStart and TokenEnd are the bytes of an MQSC command that are wrong.
	TokenStart, TokenEnd int
}

// Err returns the refusal as an error.
func (r *Refusal) Err() *mq.Error { return &mq.Error{Reason: r.Reason, Detail: r.Sentence()} }

// Pack declares the refusal's fields.
func (r *Refusal) Pack(c *pack.Codec) {
	r.ownFields(c)
	pack.Pointer(c, 32, &r.Because, (*Refusal).ownFields)
}

func (r *Refusal) ownFields(c *pack.Codec) {
	pack.Int(c, 1, &r.Reason)
	pack.Uint(c, 2, &r.Cause)
	pack.String(c, 3, &r.Object)
	pack.String(c, 4, &r.Other)
	pack.Int(c, 5, &r.Limit)
	pack.Int(c, 6, &r.Actual)
	pack.String(c, 7, &r.StreamedFrom)
	pack.String(c, 8, &r.Text)
	pack.Int(c, 9, &r.TokenStart)
	pack.Int(c, 10, &r.TokenEnd)
	pack.String(c, 11, &r.OnQMgr)
	pack.String(c, 12, &r.User)
}
