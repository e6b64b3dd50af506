package amqp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"raftmq/client"
	"raftmq/internal/chans"
	"raftmq/internal/door/amqp/codec"
)

// errClosed ends a connection whose client has sent close.
var errClosed = errors.New("the client has closed the connection")

var errStopping = codec.Errorf(codec.ConnectionForced, "this node is stopping")

// connection is an AMQP connection that has logged in.
type connection struct {
	ctx       context.Context // of calls to the cluster, which outlast a client that has gone
	life      context.Context
	fail      context.CancelCauseFunc
	door      *Door
	mq        *client.Conn
	in        *input
	frames    *codec.Reader
	out       *output
	tasks     sync.WaitGroup
	attention chan struct{} // tells attend that it has something new to wait for

	qmgr       string
	container  string
	frameBytes uint32 // the longest frame to send
	heartbeat  time.Duration

	mu           sync.Mutex
	closing      bool
	sessions     map[uint16]*session // by channel, which is the same in both directions
	links        int
	browsers     int
	partialBytes int
	sendingBytes int
	arrivals     []arrival   // in order: messages that have not been answered
	accepted     acceptedRun // within answerArrivals
	turns        []*consumer // in order: those that may have something to send
	transactions map[string]*transaction
	declared     uint64
	unconfirmed  []*delivery // settled here, and to be settled for the client once that is committed
	confirming   bool
}

func newConnection(ctx context.Context, h *handshake, peer *codec.Open, conn *client.Conn) *connection {
	patience := cmp.Or(h.patience, idleTimeout)
	c := &connection{
		ctx: ctx, door: h.Door, mq: conn, in: h.input, frames: h.frames, out: newOutput(h.Socket, patience), attention: make(chan struct{}, 1),
		qmgr: conn.QueueManager(), container: peer.ContainerID, frameBytes: min(peer.MaxFrameSize, maxFrameBytes),
		heartbeat: time.Duration(peer.IdleTimeout) * time.Millisecond / 2,
		sessions:  map[uint16]*session{}, transactions: map[string]*transaction{},
	}
	c.life, c.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	c.in.patience, c.frames.MaxFrameSize = patience, maxFrameBytes
	return c
}

func (c *connection) serve() error {
	go func() {
		if err := c.out.run(c.heartbeat); err != nil {
			c.fail(err)
		}
	}()
	c.tasks.Go(c.attend)
	c.fail(c.read())
	unsaved := c.close()

	cause := context.Cause(c.life)
	told, ours := errors.AsType[*codec.Error](cause)
	if ours {
		c.send(0, &codec.Close{Error: c.describe(cause)})
	} else if errors.Is(cause, errClosed) {
		c.send(0, &codec.Close{Error: c.describe(unsaved)})
	}
	c.out.finish()
	if !ours {
		return nil
	}
	// Closing with bytes unread would reset the socket, and could destroy those last words.
	if c.in.socket.SetReadDeadline(time.Now().Add(partingTime)) == nil {
		_, _ = io.Copy(io.Discard, c.in.socket) // it closes either way
	}
	if told == errStopping {
		return nil
	}
	return told
}

func (c *connection) read() error {
	for c.life.Err() == nil {
		if taken := c.out.full(answerBacklogBytes); taken != nil {
			select {
			case <-taken:
			case <-c.life.Done():
			}
			continue
		}
		frame, err := c.frames.ReadFrame()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return codec.Errorf(codec.ResourceLimitExceeded, "no frame has come for %v", c.in.patience)
		}
		if err == nil && frame.Body != nil {
			c.mu.Lock()
			err = c.handle(&frame)
			c.unlock()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// handle acts on one frame. An error ends the connection.
func (c *connection) handle(frame *codec.Frame) error {
	s := c.sessions[frame.Channel]
	switch body := frame.Body.(type) {
	case *codec.Close:
		return errClosed
	case *codec.Begin:
		return c.begin(frame.Channel, body)
	}
	if s == nil {
		return codec.Errorf(codec.IllegalState, "channel %d has no session", frame.Channel)
	}
	switch body := frame.Body.(type) {
	case *codec.Transfer:
		return s.transfer(body, frame.Payload)
	case *codec.Disposition:
		s.disposition(body)
	case *codec.Flow:
		return s.flow(body)
	case *codec.Attach:
		return s.attach(body)
	case *codec.Detach:
		return s.detach(body)
	case *codec.End:
		s.end()
	default:
		return codec.Errorf(codec.IllegalState, "the connection is open already")
	}
	return nil
}

// attend does what no frame prompts: it answers puts, goes on delivering once the socket
// has room, and notices the end.
func (c *connection) attend() {
	defer c.in.interrupt()
	for c.life.Err() == nil {
		c.mu.Lock()
		oldest := c.answerArrivals()
		room := c.deliver()
		c.mu.Unlock()
		c.out.flush()
		select {
		case <-oldest:
		case <-room:
		case <-c.attention:
		case <-c.life.Done():
		case <-c.ctx.Done():
			c.lost()
		case <-c.mq.Done():
			c.lost()
		}
	}
}

// lost reports whether the cluster is out of reach for good, and then ends the connection.
// A call that has failed meanwhile may yet take effect, so the client must not hear of it.
func (c *connection) lost() bool {
	if c.ctx.Err() != nil {
		c.fail(errStopping)
	} else if err := c.mq.Err(); err != nil {
		c.fail(withCondition(codec.ConnectionForced, err))
	} else {
		return false
	}
	return true
}

// unlock first sends what has become due.
func (c *connection) unlock() {
	if c.deliver() != nil {
		chans.Nudge(c.attention)
	}
	c.mu.Unlock()
	c.out.flush()
}

// close lets what the client has asked for take effect, and gives back what it holds.
// An error says that some of that may have failed.
func (c *connection) close() (err error) {
	c.mu.Lock()
	c.closing = true
	for _, s := range c.sessions {
		err = cmp.Or(err, s.endLinks())
	}
	c.mu.Unlock()
	c.tasks.Wait()
	closed := make(chan error, 1)
	go func() { closed <- c.mq.Close() }()
	select {
	case unsaved := <-closed:
		return cmp.Or(err, unsaved)
	case <-c.ctx.Done():
	}
	// A node that is stopping does not wait out an election. The lease will do the same.
	select {
	case unsaved := <-closed:
		return cmp.Or(err, unsaved)
	case <-time.After(partingTime):
		return errStopping
	}
}

func (c *connection) send(channel uint16, body codec.Performative) {
	c.out.add(func(dst []byte) []byte {
		more := codec.AppendFrame(dst, channel, body)
		if size := len(more) - len(dst); size > int(c.frameBytes) {
			c.fail(codec.Errorf(codec.FrameSizeTooSmall, "an answer needs a frame of %d bytes, and the limit is %d", size, c.frameBytes))
			return dst
		}
		return more
	})
}

func (c *connection) describe(err error) *codec.Error { return describe(err, c.frameBytes) }
