package cluster

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"raftmq/commands"
	"raftmq/fsm"
)

// Sink receives a session's replies. Its methods are never called at the same
// time as each other, may be called before Attach returns, and must not block.
type Sink interface {
	// Send delivers replies in order, from the session's own Welcome on. It
	// must copy the slice.
	Send(replies []commands.Reply)
	// Close says that the session is over: leadership was lost, a proposal
	// failed, a newer socket took its place, or the last reply was a Goodbye or
	// a refused Welcome. Flush what was sent, then close the socket. It is
	// called at most once, and Detach does not cause it.
	Close()
}

// Session is one socket of a connection, on the leader. It is safe for
// concurrent use.
type Session struct {
	conn    commands.ConnID
	sink    Sink
	batcher *batcher

	over         atomic.Bool
	heard        atomic.Bool // since the last look at the leases
	blocked      atomic.Int32
	clientClosed atomic.Bool
}

// Attach proposes a Connect, which creates or resumes the connection. The
// Welcome comes through the sink. It returns ErrNotLeader unless this node
// leads and is ready, and like Submit it may wait for room.
func (n *Node) Attach(id commands.ConnID, connect *commands.Connect, sink Sink) (*Session, error) {
	r := n.reign.Load()
	if r == nil {
		return nil, ErrNotLeader
	}
	s := &Session{conn: id, sink: sink, batcher: r.batcher}
	socket := n.sockets.Add(1)
	if !r.sessions.expect(socket, s) {
		return nil, ErrNotLeader
	}
	err := r.batcher.submit(s, &commands.Envelope{Conn: id, Seq: socket, Command: connect})
	// If the reign's end got to the session first, the sink has been told.
	if err != nil && s.end() {
		return nil, ErrNotLeader
	}
	return s, nil
}

// Submit proposes a command, after those submitted before it. It sets
// envelope.Conn, and keeps no reference to the envelope or its body. While the
// cluster is busy it waits its turn, which keeps the lease alive. It returns
// ErrClosed once the session is over.
func (s *Session) Submit(envelope *commands.Envelope) error {
	if envelope.Command == nil {
		return errors.New("the envelope holds no command")
	}
	if envelope.Command.Kind() == commands.KindChangeUser {
		return errors.New("a ChangeUser holds a password, and must become a SetUser before it is logged")
	}
	if len(envelope.Body) > commands.MaxBodyBytes {
		return fmt.Errorf("a body of %d bytes is over the limit of %d for one command", len(envelope.Body), commands.MaxBodyBytes)
	}
	envelope.Conn = s.conn
	s.Heard()
	return s.batcher.submit(s, envelope)
}

// Heard renews the connection's lease, as Submit does.
func (s *Session) Heard() { s.heard.Store(true) }

// Detach says that the socket is gone. The connection lives on until its lease
// runs out, which takes 2 s at most if the client closed the socket itself.
func (s *Session) Detach(clientClosed bool) {
	if clientClosed {
		s.Heard()
		s.clientClosed.Store(true)
	}
	s.end()
	s.batcher.evict(s)
}

// end reports whether this call was the one that ended the session.
func (s *Session) end() bool { return s.over.CompareAndSwap(false, true) }

// sessionTable holds the leader's record of every connection, and routes
// replies to their sockets. Sinks are never called with its lock held.
type sessionTable struct {
	mu          sync.Mutex
	connections map[commands.ConnID]*connection
	expected    map[uint64]*Session // by socket number, until their Welcome
	closed      bool

	deliveries []delivery // route's own, reused
}

// delivery is replies for a session, or with none, its end.
type delivery struct {
	session *Session
	replies []commands.Reply
}

func newSessionTable() *sessionTable {
	return &sessionTable{connections: make(map[commands.ConnID]*connection), expected: make(map[uint64]*Session)}
}

func (t *sessionTable) expect(socket uint64, s *Session) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.expected[socket] = s
	}
	return !t.closed
}

// route sends an entry's replies, and returns the sessions that it ended.
func (t *sessionTable) route(effects *fsm.Effects) (ended []*Session) {
	t.plan(effects)
	for _, d := range t.deliveries {
		switch {
		case d.replies == nil:
			if d.session.end() {
				d.session.sink.Close()
				ended = append(ended, d.session)
			}
		case !d.session.over.Load():
			d.session.sink.Send(d.replies)
		}
	}
	clear(t.deliveries)
	t.deliveries = t.deliveries[:0]
	return ended
}

func (t *sessionTable) plan(effects *fsm.Effects) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, change := range effects.Connections {
		c := t.connections[change.ID]
		if c == nil {
			c = new(connection)
			t.connections[change.ID] = c
		}
		*c = connection{Connection: change, session: c.session, fresh: true}
	}
	for replies := effects.Replies; len(replies) > 0; {
		run := runLength(replies)
		t.address(replies[:run])
		replies = replies[run:]
	}
	for _, change := range effects.Connections {
		if c := t.connections[change.ID]; c != nil && c.Ended {
			t.deliver(c.session, nil)
			delete(t.connections, change.ID)
		}
	}
}

// runLength counts the leading replies that go to one socket. A Welcome begins
// a run, and a last reply ends one.
func runLength(replies []commands.Reply) int {
	run := 1
	for run < len(replies) && replies[run].Conn == replies[0].Conn && replies[run].Kind != commands.Welcome && !isLast(&replies[run-1]) {
		run++
	}
	return run
}

func isLast(reply *commands.Reply) bool {
	return reply.Kind == commands.Goodbye || reply.Kind == commands.Welcome && reply.Refusal != nil
}

func (t *sessionTable) address(run []commands.Reply) {
	var to *Session
	c := t.connections[run[0].Conn]
	if c != nil {
		to = c.session
	}
	if first := &run[0]; first.Kind == commands.Welcome {
		// Each node numbers its own sockets, and a deposed leader may apply its successor's.
		if to = t.expected[first.Seq]; to != nil && to.conn == first.Conn {
			delete(t.expected, first.Seq)
		} else {
			to = nil
		}
		// A refused socket leaves the connection's present one in place.
		if c != nil && first.Refusal == nil {
			t.deliver(c.session, nil)
			c.session = to
		}
	}
	t.deliver(to, run)
	if isLast(&run[len(run)-1]) {
		t.deliver(to, nil)
	}
}

func (t *sessionTable) deliver(s *Session, replies []commands.Reply) {
	if s != nil {
		t.deliveries = append(t.deliveries, delivery{s, replies})
	}
}

// close ends every session. The applier must have stopped routing.
func (t *sessionTable) close() {
	t.mu.Lock()
	t.closed = true
	for _, s := range t.expected {
		t.deliver(s, nil)
	}
	for _, c := range t.connections {
		t.deliver(c.session, nil)
	}
	t.mu.Unlock()
	t.route(new(fsm.Effects))
}
