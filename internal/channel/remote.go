package channel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/chans"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const (
	// dialTimeout bounds the search for a node, which a frozen one never answers.
	dialTimeout = 3 * time.Second
	// surveyGrace is how long the leader gets to answer once a follower has.
	surveyGrace = 200 * time.Millisecond

	// A link is looked at each watchInterval, pinged after pingAfter of silence
	// and dropped after maxSilence. A door that is slow or busy goes on ponging.
	watchInterval = 250 * time.Millisecond
	pingAfter     = 2 * watchInterval
	maxSilence    = 2 * time.Second
	// goodbyeWait is for a Disconnect. Without it the connection's lease runs out.
	goodbyeWait = 500 * time.Millisecond
)

var errDisabled = &mq.Error{Reason: mq.ChannelNotAvailable, Detail: "the leading node was started with --no-channels"}

// remote is a mover's connection to the receiving cluster. It ends with its
// socket, since OpenReceiver finds out more than a resumed connection could.
type remote struct {
	socket   *wire.Socket
	requests *mailbox[request]
	replies  *mailbox[commands.Reply] // in the order of the requests
	stop     context.CancelFunc
	tasks    sync.WaitGroup

	heard    atomic.Bool   // since the watch last looked
	received atomic.Uint64 // confirmed by the next command
}

// dial connects to the receiver's leader, or to a node that relays to it.
func (m *mover) dial(ctx context.Context) (*remote, error) {
	if m.disabled {
		return nil, errDisabled
	}
	dialer, err := m.dialer()
	if err != nil {
		return nil, err
	}
	addresses, err := attr.ParseAddresses(m.sender.Addresses)
	if err != nil || len(addresses) == 0 {
		return nil, &mq.Error{Reason: mq.HostNotAvailable, Detail: fmt.Sprintf("CONNAME(%s) gives no address to dial", m.sender.Addresses)}
	}
	dialling, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, failure := dialer.Survey(dialling, addresses, wire.Sought{Term: m.term}, surveyGrace)
	if failure != nil {
		return nil, failure
	}
	m.term = socket.Greeting.Term

	r := &remote{socket: socket, requests: newMailbox[request](), replies: newMailbox[commands.Reply]()}
	var life context.Context
	life, r.stop = context.WithCancel(context.Background())
	socket.In.OnRead(func() { r.heard.Store(true) })
	w := &writer{remote: r, node: m.node}
	r.tasks.Go(func() { r.fail(r.read()) })
	r.tasks.Go(func() { r.fail(w.run(life, m.sender.Channel)) })
	r.tasks.Go(func() { r.fail(r.watch(life)) })
	if _, err := r.answer(ctx); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// fail ends the link, for the first reason that is given.
func (r *remote) fail(err error) {
	if err == nil {
		return
	}
	if _, explained := errors.AsType[*mq.Error](err); !explained {
		cause := wire.Bare(err).Error()
		if errors.Is(err, io.EOF) {
			cause = "it closed the socket"
		}
		err = &mq.Error{Reason: mq.ConnectionBroken, Detail: fmt.Sprintf("node %q at %s: %s", r.socket.Greeting.Node, r.socket.Address, cause)}
	}
	r.replies.close(err)
	r.socket.Conn.Close()
	r.stop()
}

func (r *remote) close() {
	r.fail(net.ErrClosed)
	r.tasks.Wait()
}

// disconnect is close for a link that may still work.
func (r *remote) disconnect(ctx context.Context) {
	defer r.close()
	ctx, cancel := context.WithTimeout(ctx, goodbyeWait)
	defer cancel()
	r.requests.put(request{command: &commands.Disconnect{}})
	for ctx.Err() == nil {
		if _, err := r.replies.await(ctx); err != nil {
			return
		}
	}
}

func (r *remote) answer(ctx context.Context) (*commands.Reply, error) {
	reply, err := r.replies.await(ctx)
	if err != nil {
		return nil, err
	}
	return reply, refusalIn(reply)
}

// call needs every earlier request to have been answered.
func (r *remote) call(ctx context.Context, cmd commands.Command) (*commands.Reply, error) {
	r.requests.put(request{command: cmd})
	return r.answer(ctx)
}

func (r *remote) read() error {
	for {
		t, payload, err := r.socket.In.Next(wire.MaxRequestBytes)
		switch {
		case err != nil:
			return err
		case t == wire.TypePong:
			continue
		case t == wire.TypeFault:
			return wire.DecodeFault(payload)
		case t != wire.TypeReply:
			return wire.Unexpected(t)
		}
		var reply commands.Reply
		if _, err := commands.DecodeReply(payload, &reply); err != nil {
			return wire.Violation("a reply cannot be read: %w", err)
		}
		if reply.Kind == commands.Goodbye {
			if reply.Refusal == nil {
				return io.EOF
			}
			return reply.Refusal.Err()
		}
		r.received.Store(reply.Number)
		r.replies.put(reply)
	}
}

// watch counts ticks, not time, so that a node which was itself suspended does
// not blame the link.
func (r *remote) watch(ctx context.Context) error {
	var silence time.Duration
	for chans.Sleep(ctx, watchInterval) {
		if silence += watchInterval; r.heard.Swap(false) {
			silence = 0
		}
		switch silence {
		case pingAfter:
			r.requests.put(request{})
		case maxSilence:
			return fmt.Errorf("it was silent for %v", maxSilence)
		}
	}
	return nil
}

func newConnect(channel string) *wire.Connect {
	connect := &wire.Connect{Login: wire.Login{User: user, Partner: true}, App: channel}
	rand.Read(connect.Secret[:])
	return connect
}
