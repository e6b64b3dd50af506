package commands

import (
	"time"

	"raftmq/internal/pack"
)

// Topic names a topic by a topic object, a string, or both, which are then
// joined with a slash.
type Topic struct {
	Object string
	String string
}

// IsZero reports whether no topic is named.
func (t Topic) IsZero() bool { return t == Topic{} }

func (t *Topic) pack(c *pack.Codec, number uint64) {
	pack.Record(c, number, !t.IsZero(), func(c *pack.Codec) {
		pack.String(c, 1, &t.Object)
		pack.String(c, 2, &t.String)
	})
}

// SubscribeMode says whether a subscription must be new.
type SubscribeMode uint8

// The modes.
const (
	CreateOrResume SubscribeMode = iota
	CreateOnly
	ResumeOnly
)

// Subscribe makes or resumes a subscription. It gives a handle that is open for
// input, browse and inquire on the destination, if that is a local queue, whose
// Name is in the Answer. A subscription that is not durable ends with its last
// handle; a durable one when a Close has CloseRemove.
//
// To resume, Topic may be left out. If it is given, it and Selector must be the
// subscription's own.
type Subscribe struct {
	Topic Topic // a pattern
	// Name is needed to be durable or shared. With a ClientID, the subscription's
	// name is ClientID:Name.
	Name     string
	ClientID string
	Mode     SubscribeMode
	Durable  bool
	Shared   bool // others that also say so may have it open at the same time

	// These count only when the subscription is created.
	Selector      string
	Destination   string        // blank for a managed queue
	NewOnly       bool          // do not send the retained publications
	CharWildcards bool          // WSCHEMA(CHAR)
	Expiry        time.Duration // of the subscription; zero for never
}

func (*Subscribe) Kind() Kind { return KindSubscribe }

func (s *Subscribe) fields(c *pack.Codec) {
	s.Topic.pack(c, 1)
	pack.String(c, 2, &s.Name)
	pack.String(c, 3, &s.ClientID)
	pack.Uint(c, 4, &s.Mode)
	pack.Bool(c, 5, &s.Durable)
	pack.Bool(c, 6, &s.Shared)
	pack.String(c, 7, &s.Selector)
	pack.String(c, 8, &s.Destination)
	pack.Bool(c, 9, &s.NewOnly)
	pack.Bool(c, 10, &s.CharWildcards)
	pack.Int(c, 11, &s.Expiry)
}
