package wire

import (
	"errors"
	"net"
	"time"

	"raftmq/commands"
	"raftmq/internal/pack"
	"raftmq/mq"
)

// HandshakeTimeout is how long either side waits for the other to introduce
// itself.
const HandshakeTimeout = 5 * time.Second

// Record is a frame's payload that has numbered fields. A reader passes over
// fields that it does not know.
type Record interface {
	frameType() Type
	fields(*pack.Codec)
}

// Hello opens a socket.
type Hello struct {
	Version uint32
}

// Greeting answers a Hello, so that a client can choose among the nodes.
type Greeting struct {
	Version     uint32
	Node        string
	Term        uint64
	Leads       bool
	KnowsLeader bool // true of the leader too
	Cluster     string
}

// Login is who a client says that it is. It is part of a Connect, and comes as a frame
// of its own before a CallRequest.
type Login struct {
	User     string
	Password string // blank for none
	Channel  string // a SVRCONN; blank for the default
	Partner  bool   // as in commands.Login
}

// Connect asks for a commands.Connect. It has the secret itself, so that the
// hash in the log is not enough to take over a connection.
type Connect struct {
	Secret   [32]byte
	Resume   bool
	Received uint64
	QMgr     string
	App      string
	Lease    time.Duration
	Client   commands.ClientID
	Login
}

// Fault is a node's last frame on a socket that it will not serve.
type Fault struct {
	Text   string
	Final  bool      // sending the same again would fail again
	Reason mq.Reason // zero, or mq.TLSError
}

func (f *Fault) Error() string { return f.Text }

func (*Hello) frameType() Type    { return TypeHello }
func (*Greeting) frameType() Type { return TypeGreeting }
func (*Login) frameType() Type    { return TypeLogin }
func (*Connect) frameType() Type  { return TypeConnect }
func (*Fault) frameType() Type    { return TypeFault }

func (h *Hello) fields(c *pack.Codec) { pack.Uint(c, 1, &h.Version) }

func (g *Greeting) fields(c *pack.Codec) {
	pack.Uint(c, 1, &g.Version)
	pack.String(c, 2, &g.Node)
	pack.Uint(c, 3, &g.Term)
	pack.Bool(c, 4, &g.Leads)
	pack.Bool(c, 5, &g.KnowsLeader)
	pack.String(c, 6, &g.Cluster)
}

func (l *Login) fields(c *pack.Codec) {
	pack.String(c, 1, &l.User)
	pack.String(c, 2, &l.Password)
	pack.String(c, 3, &l.Channel)
	pack.Bool(c, 4, &l.Partner)
}

func (n *Connect) fields(c *pack.Codec) {
	pack.Fixed(c, 1, n.Secret[:])
	pack.Bool(c, 2, &n.Resume)
	pack.Uint(c, 3, &n.Received)
	pack.String(c, 4, &n.QMgr)
	pack.Record(c, 5, n.Login != Login{}, n.Login.fields)
	pack.String(c, 6, &n.App)
	pack.Int(c, 7, &n.Lease)
	pack.Record(c, 8, n.Client != commands.ClientID{}, n.Client.Pack)
}

func (f *Fault) fields(c *pack.Codec) {
	pack.String(c, 1, &f.Text)
	pack.Bool(c, 2, &f.Final)
	pack.Int(c, 3, &f.Reason)
}

// Check refuses a Connect that is out of range.
func (n *Connect) Check() *commands.Refusal {
	switch {
	case n.Secret == [len(n.Secret)]byte{}:
		return commands.Refusef(mq.OptionsError, "a connection needs a secret")
	case len(n.QMgr) > commands.MaxIdentityBytes:
		return commands.Refusef(mq.QueueManagerNameError, "%.64q is too long to name a queue manager", n.QMgr)
	case len(n.App) > commands.MaxIdentityBytes:
		return commands.Refusef(mq.OptionsError, "an application's name may have %d bytes at most", commands.MaxIdentityBytes)
	case len(n.Client.ID) > commands.MaxIdentityBytes:
		return commands.Refusef(mq.OptionsError, "a client id may have %d bytes at most", commands.MaxIdentityBytes)
	case n.Client.Sole && n.Client.ID == "":
		return commands.Refusef(mq.OptionsError, "a connection that is to be the only one with its client id needs an id")
	case n.Lease != 0 && (n.Lease < commands.MinLease || n.Lease > commands.MaxLease):
		return commands.Refusef(mq.OptionsError, "a lease of %v is not from %v to %v", n.Lease, commands.MinLease, commands.MaxLease)
	}
	return n.Login.Check()
}

// Check refuses a Login that is out of range.
func (l *Login) Check() *commands.Refusal {
	switch {
	case len(l.User) > commands.MaxIdentityBytes:
		return commands.Refusef(mq.OptionsError, "a user's name may have %d bytes at most", commands.MaxIdentityBytes)
	case len(l.Password) > commands.MaxPasswordBytes:
		return commands.Refusef(mq.OptionsError, "a password may have %d bytes at most", commands.MaxPasswordBytes)
	case len(l.Channel) > commands.MaxIdentityBytes:
		return commands.Refusef(mq.UnknownChannelName, "%.64q is too long to name a channel", l.Channel)
	}
	return nil
}

// Send writes a record and flushes it.
func (w *Writer) Send(record Record) error {
	if err := w.Frame(record.frameType(), pack.Append(nil, record.fields)); err != nil {
		return err
	}
	return w.Flush()
}

// Decode fills a zero record from a frame.
func Decode(t Type, payload []byte, record Record) error {
	if t != record.frameType() {
		return Unexpected(t)
	}
	return decodeFields(payload, record)
}

// DecodeFault returns the *Fault in a payload, or the reason why it has none.
func DecodeFault(payload []byte) error {
	fault := new(Fault)
	if err := decodeFields(payload, fault); err != nil {
		return err
	}
	return fault
}

func decodeFields(payload []byte, record Record) error {
	if _, err := pack.DecodeKnown(payload, record.fields); err != nil {
		return Violation("a frame of type %d cannot be read: %w", record.frameType(), err)
	}
	return nil
}

// Expect reads a handshake's next frame into record.
func (r *Reader) Expect(record Record) error {
	t, payload, err := r.Next(MaxHandshakeBytes)
	if err != nil {
		return err
	}
	return Decode(t, payload, record)
}

// Socket is a client's socket to a node that has greeted it.
type Socket struct {
	Conn     net.Conn
	In       *Reader
	Out      *Writer
	Address  string
	Greeting Greeting
}

// Bare takes the addresses off a socket's error, so that one cause always reads
// the same.
func Bare(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// Greet sends a Hello and reads the Greeting.
func (s *Socket) Greet() error {
	if err := s.Out.Send(&Hello{Version: Version}); err != nil {
		return err
	}
	t, payload, err := s.In.Next(MaxHandshakeBytes)
	switch {
	case err != nil:
		return err
	case t == TypeFault:
		return DecodeFault(payload)
	}
	return Decode(t, payload, &s.Greeting)
}
