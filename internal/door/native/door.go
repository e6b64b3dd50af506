// Package native is the door for raftmq's own protocol. It turns frames into
// commands and replies into frames, and holds no messaging rule. On a follower
// it relays its clients to the leader. It checks passwords, and lets none into the
// log; what a client may do is for the state machine to say.
//
// Whatever a client sends, or fails to read, costs bounded memory and can close
// no socket but its own.
package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/wire"
)

const (
	// leaderWait is how long a Connect waits for an election, or for the way to
	// the leader. After that the client does better to ask the other nodes.
	leaderWait = time.Second
	// lastWordsTimeout is how long a closing socket gets to take what it is owed.
	lastWordsTimeout = 2 * time.Second
)

// Node is what the door needs of a *cluster.Node.
type Node interface {
	Leadership() (cluster.Leadership, <-chan struct{})
	Attach(commands.ConnID, *commands.Connect, cluster.Sink) (*cluster.Session, error)
	Pressure() string
	ReadBody(commands.Extent) ([]byte, error)
	DialLeader(ctx context.Context, client commands.Origin) (net.Conn, error)
	Inspect(func(fsm.Machine))
	CatchUp(context.Context) (initialised bool)
	PermitAtLeader(ctx context.Context, user string, login commands.Login, wanted attr.Authority) (*commands.Refusal, error)
	Record(context.Context, *commands.Called) error
	SetToken(context.Context, *commands.SetToken) error
	LeaderHasToken(ctx context.Context, user string, hash commands.SecretHash) (bool, error)
}

// Door serves one node's native sockets.
type Door struct {
	Name  string // of the node
	Node  Node
	Calls map[string]Call
	Log   hclog.Logger

	setUp sync.Once
	guard *guard
}

// socket is one client's byte stream, direct or through another node.
type socket struct {
	*Door
	conn     net.Conn
	in       *wire.Reader
	out      *wire.Writer
	origin   commands.Origin
	relayed  bool
	admitted func()
	loggedIn atomic.Bool
}

// Serve serves a client whose wire.Magic has been read, until its socket or ctx
// ends, and closes the socket. It calls admitted once, if and when the client has
// logged in.
func (d *Door) Serve(ctx context.Context, conn net.Conn, origin commands.Origin, admitted func()) {
	d.serve(ctx, &socket{conn: conn, origin: origin, admitted: admitted})
}

// ServeRelay is Serve for a client of another node.
func (d *Door) ServeRelay(ctx context.Context, relay cluster.Relay) {
	d.serve(ctx, &socket{conn: relay.Conn, origin: relay.Client, admitted: func() {}, relayed: true})
}

func (d *Door) serve(ctx context.Context, s *socket) {
	defer s.conn.Close()
	defer context.AfterFunc(ctx, func() { s.conn.Close() })()
	d.setUp.Do(func() { d.guard = newGuard() })
	s.Door, s.in, s.out = d, wire.NewReader(s.conn), wire.NewWriter(s.conn)

	err := s.converse(ctx)
	fault, _ := errors.AsType[*wire.Fault](err)
	if errors.Is(err, wire.ErrProtocol) {
		d.Log.Warn("closing a client's socket", "client", s.origin.Address, "cause", err)
		fault = &wire.Fault{Text: err.Error(), Final: true}
	} else if err != nil {
		d.Log.Debug("a client's socket has ended", "client", s.origin.Address, "cause", err)
	}
	if fault != nil && s.conn.SetWriteDeadline(time.Now().Add(lastWordsTimeout)) == nil {
		_ = s.out.Send(fault) // a courtesy: the socket closes either way
	}
}

func (s *socket) converse(ctx context.Context) error {
	if err := s.conn.SetDeadline(time.Now().Add(wire.HandshakeTimeout)); err != nil {
		return err
	}
	if err := s.greet(); err != nil {
		return err
	}
	t, payload, err := s.next()
	if err != nil {
		return err
	}
	switch t {
	case wire.TypeLogin:
		var login wire.Login
		if err := wire.Decode(t, payload, &login); err != nil {
			return err
		}
		return s.call(ctx, login)
	case wire.TypeConnect:
		var connect wire.Connect
		if err := cmp.Or(wire.Decode(t, payload, &connect), s.conn.SetDeadline(time.Time{})); err != nil {
			return err
		}
		return s.connect(ctx, &connect)
	default:
		return wire.Unexpected(t)
	}
}

func (s *socket) greet() error {
	var hello wire.Hello
	if err := s.in.Expect(&hello); err != nil {
		return err
	}
	if hello.Version != wire.Version {
		return wire.Violation("the client speaks version %d, and this node speaks version %d", hello.Version, wire.Version)
	}
	leadership, _ := s.Node.Leadership()
	return s.out.Send(&wire.Greeting{
		Version: wire.Version, Node: s.Name, Cluster: leadership.Cluster,
		Term: leadership.Term, Leads: leadership.Self, KnowsLeader: leadership.Leader != "",
	})
}

// connect serves the connection here, or relays it. A relay is never relayed
// again, so stale views of the leader cannot make a loop.
func (s *socket) connect(ctx context.Context, connect *wire.Connect) error {
	if refusal := connect.Check(); refusal != nil {
		return s.turnAway(refusal)
	}
	waiting, cancel := context.WithTimeout(ctx, leaderWait)
	defer cancel()
	obstacle := cluster.ErrNoLeader
	for {
		leadership, changed := s.Node.Leadership()
		switch {
		case leadership.Self:
			if obstacle = s.host(ctx, connect); !errors.Is(obstacle, cluster.ErrNotLeader) {
				return obstacle
			}
		case s.relayed:
			return &wire.Fault{Text: fmt.Sprintf("node %s no longer leads", s.Name)}
		case leadership.Leader != "":
			leader, err := s.Node.DialLeader(waiting, s.origin)
			if err == nil {
				return s.relay(ctx, leader, connect, changed)
			}
			obstacle = err
		}
		select {
		case <-changed:
		case <-waiting.Done():
			return &wire.Fault{Text: obstacle.Error()}
		}
	}
}

// host serves the connection on the leader. After cluster.ErrNotLeader the socket is as it was.
func (s *socket) host(ctx context.Context, connect *wire.Connect) error {
	given := connect.Login
	if connect.Resume {
		given.Password, s.origin.Token = "", commands.SecretHash{} // the secret is the proof, and a resume makes no connection
	}
	login, err := s.establish(ctx, given, func(m fsm.Machine, login commands.Login) *commands.Refusal {
		return m.Screen(&commands.Connect{QMgr: connect.QMgr, User: connect.User, Login: login})
	})
	if err != nil {
		return &wire.Fault{Text: err.Error()}
	}
	cmd := &commands.Connect{
		SecretHash: commands.HashSecret(connect.Secret[:]), Resume: connect.Resume, Received: connect.Received,
		QMgr: connect.QMgr, User: connect.User, App: connect.App, Lease: connect.Lease, Client: connect.Client, Login: login,
	}
	var refusal *commands.Refusal
	s.Node.Inspect(func(m fsm.Machine) { refusal = m.Screen(cmd) })
	if refusal != nil && !s.mayRecordRefusal() {
		return s.turnAway(refusal)
	}
	session, err := s.attach(cmd)
	if err != nil {
		return err
	}
	return session.run(ctx)
}

// turnAway refuses a Connect that does not reach the log.
func (s *socket) turnAway(refusal *commands.Refusal) error {
	welcome := &commands.Reply{Kind: commands.Welcome, Refusal: refusal}
	addWording(welcome)
	return cmp.Or(s.out.Reply(welcome), s.out.Flush())
}

// hungUp reports whether err shows that the other end closed the socket, as the
// system does for a process that has died.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
