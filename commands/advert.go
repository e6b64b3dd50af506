package commands

import (
	"raftmq/internal/attr"
	"raftmq/internal/pack"
)

// What one queue manager may put in a cluster, so that its advert fits a command.
const (
	MaxAdvertised           = 2048 // queues and topics
	MaxAdvertisedTopicBytes = 255
)

// Advert is all that a member of a queue manager cluster tells the others.
type Advert struct {
	Cluster string
	QMgr    string
	ID      uint64 // differs once the queue manager has been made anew
	Version int64  // a higher one replaces a lower
	// Channel is its CLUSRCVR. With no name, the queue manager has left.
	Channel    Advertised
	Repository bool
	Suspended  bool
	Objects    []Advertised // its queues and topics in that cluster
}

// Advertised is an object, with the attributes that other members need.
type Advertised struct {
	Type     attr.Type
	Name     string
	Settings attr.Settings
}

// Adverts reads the next Reply.Advert that a cluster channel should pass on, by
// the name of its queue manager. While Reply.More is set, ask again with
// Reply.Next.
type Adverts struct {
	Handle uint64 // from OpenSender
	After  string
}

// Learn gives a cluster receiver an advert. An old one is ignored.
type Learn struct {
	Handle uint64 // from OpenReceiver
	Advert Advert
}

func (*Adverts) Kind() Kind { return KindAdverts }
func (*Learn) Kind() Kind   { return KindLearn }

// Pack declares the advert's fields.
func (a *Advert) Pack(c *pack.Codec) {
	pack.String(c, 1, &a.Cluster)
	pack.String(c, 2, &a.QMgr)
	pack.Uint(c, 3, &a.ID)
	pack.Int(c, 4, &a.Version)
	pack.Record(c, 5, true, a.Channel.fields)
	pack.Bool(c, 6, &a.Repository)
	pack.Bool(c, 7, &a.Suspended)
	pack.List(c, 8, &a.Objects, MaxAdvertised, (*Advertised).fields)
}

func (a *Advertised) fields(c *pack.Codec) {
	pack.Uint(c, 1, &a.Type)
	pack.String(c, 2, &a.Name)
	a.Settings.Pack(c, 3)
}

func (a *Adverts) fields(c *pack.Codec) {
	pack.Uint(c, 1, &a.Handle)
	pack.String(c, 2, &a.After)
}

func (l *Learn) fields(c *pack.Codec) {
	pack.Uint(c, 1, &l.Handle)
	pack.Record(c, 2, true, l.Advert.Pack)
}
