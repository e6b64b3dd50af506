package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/internal/wire"
)

// Past these the door stops reading a socket, which bounds the memory of a
// client that sends but does not read. Deliveries are bounded by their credit.
const (
	maxUnwritten = 2 * commands.MaxInFlight
	// maxOpenReads is low, because the answer to a read may be megabytes.
	maxOpenReads = 8
)

// reassureInterval is well within the silence that a channel's mover puts up with.
const reassureInterval = 250 * time.Millisecond

var errHangUp = errors.New("the client closed its socket to the relay")

// session is a connection's socket on the leader. One goroutine reads it and
// submits; another writes what the cluster sends to this cluster.Sink.
type session struct {
	*socket
	cluster      *cluster.Session
	lastSeq      uint64 // the reader's: zero before the socket's first command
	chunkRefused string // the reader's: the pressure that refused a chunk of the put to come

	// For the socket of a channel's mover.
	reassuring sync.Once
	heard      atomic.Bool // bytes have come since the last look
	submitting atomic.Bool

	mu        sync.Mutex
	work      sync.Cond        // for the writer
	progress  sync.Cond        // for the reader
	replies   []commands.Reply // not yet taken by the writer
	unwritten int              // those, and the ones that it has taken
	openReads int              // submitted, and their answers not yet written
	pongDue   bool
	brake     brake
	welcomed  bool
	applied   uint64 // as the Welcome said
	qmgr      string // likewise
	closed    bool
}

func (s *socket) attach(connect *commands.Connect) (*session, error) {
	n := &session{socket: s}
	n.work.L, n.progress.L = &n.mu, &n.mu
	var err error
	n.cluster, err = s.Node.Attach(commands.ConnIDOf(connect.SecretHash), connect, n)
	return n, err
}

// Send queues replies for the writer.
func (s *session) Send(replies []commands.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.welcomed && len(replies) > 0 {
		s.welcomed, s.applied, s.qmgr = true, replies[0].Applied, replies[0].Name
	}
	for i := range replies {
		s.brake.observe(&replies[i])
	}
	s.replies = append(s.replies, replies...)
	s.unwritten += len(replies)
	s.work.Signal()
}

// Close stops the reader at once, and the writer when it has finished.
func (s *session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.closed = true
	s.work.Signal()
	s.progress.Signal()
	// These fail only on a socket that is closed already.
	_ = s.conn.SetReadDeadline(time.Now())
	_ = s.conn.SetWriteDeadline(time.Now().Add(lastWordsTimeout))
}

func (s *session) run(ctx context.Context) error {
	s.in.OnRead(func() {
		s.cluster.Heard()
		s.heard.Store(true)
	})
	written := make(chan error, 1)
	go func() {
		err := s.write()
		written <- err
		// A relay that has hung up may have a last frame for the reader.
		if s.relayed && hungUp(err) {
			time.AfterFunc(lastWordsTimeout, s.Close)
		} else {
			s.Close()
		}
	}()
	err := s.read(ctx)
	clientClosed := errors.Is(err, errHangUp) || !s.relayed && hungUp(err)
	s.Close()
	writeErr := <-written
	s.cluster.Detach(clientClosed || !s.relayed && hungUp(writeErr))
	return err
}

func (s *session) read(ctx context.Context) error {
	envelope := new(commands.Envelope)
	for {
		t, payload, err := s.next()
		switch {
		case err != nil:
		case t == wire.TypeRequest:
			err = s.submit(ctx, payload, envelope)
		case t == wire.TypePing:
			s.pong()
		case t == wire.TypeHangUp:
			err = errHangUp
		default:
			err = wire.Unexpected(t)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) pong() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pongDue = true
	s.work.Signal()
}

// reassure pongs for as long as the socket is being read, or waits its turn in a
// busy cluster. Most transfers have no reply, and a mover's pings wait behind
// megabytes of them.
func (s *session) reassure() {
	alive := s.heard.Swap(false) || s.submitting.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if alive {
		s.pongDue = true
		s.work.Signal()
	}
	time.AfterFunc(reassureInterval, s.reassure)
}

func (s *session) submit(ctx context.Context, payload []byte, e *commands.Envelope) (err error) {
	if *e, err = commands.DecodeRequest(payload); err != nil {
		return wire.Violation("a request cannot be read: %w", err)
	}
	read := commands.IsRead(e.Command)
	if err := s.admit(e.Seq, read); err != nil {
		return err
	}
	switch e.Command.Kind() {
	case commands.KindChunk:
		s.pong() // chunks have no reply, and the client's pings wait behind them
	case commands.KindOpenReceiver:
		s.reassuring.Do(s.reassure)
	}
	s.slowDown(e)
	if change, ok := e.Command.(*commands.ChangeUser); ok {
		e.Command = s.withoutPassword(ctx, change)
	} else {
		translate(e, read, s.queueManager(), s.pressure(e.Command.Kind()))
		s.noteIdleRecord(e.Command)
	}
	s.submitting.Store(true)
	defer s.submitting.Store(false)
	return s.cluster.Submit(e)
}

func (s *session) queueManager() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.qmgr
}

// slowDown waits as long as the brake says.
func (s *session) slowDown(e *commands.Envelope) {
	s.mu.Lock()
	pause := s.brake.pause(e)
	s.mu.Unlock()
	for ; pause > 0; pause -= maxBrake {
		s.keepAlive()
		time.Sleep(min(pause, maxBrake))
	}
}

// keepAlive stands in for the pings that go unread while a command is held up.
func (s *session) keepAlive() {
	s.cluster.Heard()
	s.pong()
}

// pressure says why a command with a body must be refused for want of room. A put
// is refused if any of its chunks was.
func (s *session) pressure(kind commands.Kind) string {
	if !kind.HasBody() {
		return ""
	}
	cause := cmp.Or(s.chunkRefused, s.Node.Pressure())
	if s.chunkRefused = ""; kind == commands.KindChunk {
		s.chunkRefused = cause
	}
	return cause
}

// admit checks a request's place in the order, and waits while the client is
// behind with its reading.
func (s *session) admit(seq uint64, read bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.closed && (s.unwritten >= maxUnwritten || read && s.openReads >= maxOpenReads) {
		s.progress.Wait()
		s.cluster.Heard() // its pings go unread, but it is taking its replies
	}
	switch {
	case s.closed:
		return cluster.ErrClosed
	case !s.loggedIn.Load():
		return wire.Violation("a request came before the welcome")
	case read:
		s.openReads++
	case s.lastSeq == 0 && (seq == 0 || seq > s.applied+1):
		return gap(seq, s.applied)
	case s.lastSeq != 0 && seq != s.lastSeq+1:
		return gap(seq, s.lastSeq)
	default:
		s.lastSeq = seq
	}
	return nil
}

// gap is not final: the next Welcome tells the client where to begin.
func gap(seq, after uint64) error {
	return &wire.Fault{Text: fmt.Sprintf("command %d cannot follow command %d", seq, after)}
}
