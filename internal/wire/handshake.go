package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// Connect asks for a commands.Connect. It has the secret itself, so that the
// hash in the log is not enough to take over a connection.
type Connect struct {
	Secret   [32]byte
	Resume   bool
	Received uint64
	QMgr     string
	User     string
	App      string
	Lease    time.Duration
}

// Fault is a node's last frame on a socket that it will not serve.
type Fault struct {
	Text  string
	Final bool // sending the same again would fail again
}

func (f *Fault) Error() string { return f.Text }

func (*Hello) frameType() Type    { return TypeHello }
func (*Greeting) frameType() Type { return TypeGreeting }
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

func (n *Connect) fields(c *pack.Codec) {
	pack.Fixed(c, 1, n.Secret[:])
	pack.Bool(c, 2, &n.Resume)
	pack.Uint(c, 3, &n.Received)
	pack.String(c, 4, &n.QMgr)
	pack.String(c, 5, &n.User)
	pack.String(c, 6, &n.App)
	pack.Int(c, 7, &n.Lease)
}

func (f *Fault) fields(c *pack.Codec) {
	pack.String(c, 1, &f.Text)
	pack.Bool(c, 2, &f.Final)
}

// Check refuses a Connect that is out of range.
func (n *Connect) Check() *commands.Refusal {
	switch {
	case n.Secret == [len(n.Secret)]byte{}:
		return commands.Refusef(mq.OptionsError, "a connection needs a secret")
	case len(n.QMgr) > commands.MaxIdentityBytes:
		return commands.Refusef(mq.QueueManagerNameError, "%.64q is too long to name a queue manager", n.QMgr)
	case max(len(n.User), len(n.App)) > commands.MaxIdentityBytes:
		return commands.Refusef(mq.OptionsError, "a user or an application's name may have %d bytes at most", commands.MaxIdentityBytes)
	case n.Lease != 0 && (n.Lease < commands.MinLease || n.Lease > commands.MaxLease):
		return commands.Refusef(mq.OptionsError, "a lease of %v is not from %v to %v", n.Lease, commands.MinLease, commands.MaxLease)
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

// Dial opens a socket and waits for the node's Greeting. Its error begins with
// the address.
func Dial(ctx context.Context, address string) (*Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, Bare(err))
	}
	s := &Socket{Conn: conn, In: NewReader(conn), Out: NewWriter(conn), Address: address}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if _, err = io.WriteString(s.Out, Magic); err == nil {
		err = s.Greet()
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("%s: no greeting from a raftmq node: %w", address, Bare(err))
	}
	return s, nil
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
