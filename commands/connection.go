package commands

import (
	"time"

	"raftmq/internal/pack"
)

// Limits that a client must keep within.
const (
	// MaxInFlight is how many commands a client may have sent whose replies it
	// has not confirmed, gets that are still waiting included.
	MaxInFlight = 8192
	// MaxHeld is how many unsettled deliveries and units of unused credit one
	// connection may have.
	MaxHeld = 65536
	// MaxIdentityBytes bounds a user, application name, client id or address.
	MaxIdentityBytes = 256
)

// Leases: how long a connection outlives the last sign of its client.
const (
	DefaultLease = 10 * time.Second
	MinLease     = time.Second
	MaxLease     = 10 * time.Minute
)

// Connect makes a connection, or gives it a new socket. Its envelope's Seq is
// any number by which the leader knows the socket. The answer is a Welcome,
// followed by what the outbox holds after Received.
type Connect struct {
	SecretHash SecretHash
	// Resume says that the client has been welcomed before, so that a
	// connection which has ended is not made again behind its back.
	Resume   bool
	Received uint64 // the last Reply.Number that the client has; this confirms nothing
	QMgr     string // blank for the default
	User     string // as the client gave it
	App      string
	Lease    time.Duration // zero for DefaultLease
	Client   ClientID
	Login
}

// ClientID is the name by which an application knows itself, if it has one.
type ClientID struct {
	ID   string
	Sole bool // no other connection to the queue manager may have it
}

// Pack declares the id's fields.
func (id *ClientID) Pack(c *pack.Codec) {
	pack.String(c, 1, &id.ID)
	pack.Bool(c, 2, &id.Sole)
}

// Disconnect ends the connection and backs out its units of work. The answer
// is a Goodbye with no Refusal.
type Disconnect struct{}

// Confirm carries its envelope's Confirm when the client has nothing else to
// send. It has no reply. It takes a number so that it cannot overtake a Cancel.
type Confirm struct{}

// Refused stands in the log for a command that a door refused, and uses up its
// number. The answer carries the Refusal.
type Refused struct {
	Command Kind
	Handle  uint64 // of a put, whose StopAtRefusal this trips
	Text    string // of an MQSC command
	Refusal Refusal
	// Read says that the command was a read: its Seq is not a sequence number.
	Read bool
	// Object is the queue or topic of a put that has no handle, for the record.
	Object string
}

func (*Connect) Kind() Kind    { return KindConnect }
func (*Disconnect) Kind() Kind { return KindDisconnect }
func (*Confirm) Kind() Kind    { return KindConfirm }
func (*Refused) Kind() Kind    { return KindRefused }

func (n *Connect) fields(c *pack.Codec) {
	pack.Fixed(c, 1, n.SecretHash[:])
	pack.Bool(c, 2, &n.Resume)
	pack.Uint(c, 3, &n.Received)
	pack.String(c, 4, &n.QMgr)
	pack.String(c, 5, &n.User)
	pack.String(c, 6, &n.App)
	pack.Record(c, 7, n.Login != Login{}, n.Pack)
	pack.Int(c, 8, &n.Lease)
	pack.Record(c, 9, n.Client != ClientID{}, n.Client.Pack)
}

func (*Disconnect) fields(*pack.Codec) {}
func (*Confirm) fields(*pack.Codec)    {}

func (r *Refused) fields(c *pack.Codec) {
	pack.Uint(c, 1, &r.Command)
	pack.Uint(c, 2, &r.Handle)
	pack.String(c, 3, &r.Text)
	pack.Record(c, 4, true, r.Refusal.Pack)
	pack.Bool(c, 5, &r.Read)
	pack.String(c, 6, &r.Object)
}

// IsRead reports whether cmd changes nothing. The Seq of a read is whatever
// number the client wants back; every other command from a client takes the
// connection's next sequence number, from 1.
func IsRead(cmd Command) bool {
	switch cmd := cmd.(type) {
	case *MQSC:
		return cmd.isDisplay()
	case *Refused:
		return cmd.Read
	default:
		return cmd.Kind().Read()
	}
}
