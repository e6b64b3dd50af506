package server

import (
	"context"
	"errors"
	"net"
	"runtime"
	"time"

	"raftmq/internal/lobby"
)

const (
	// maxSockets bounds the memory of socket buffers, at about 2 GiB if all are busy.
	maxSockets = 16384
	// maxAdminSockets are counted apart, so that clients cannot keep an administrator out.
	maxAdminSockets = 256
	// acceptPause lets a shortage of file descriptors pass.
	acceptPause = 100 * time.Millisecond
)

// Limits on the sockets of a port that have not logged in.
const (
	maxPending = 2048
	// pendingGrace is ample for a login on a node that is not overloaded.
	pendingGrace = time.Second
	// loginTimeout allows for the handshakes, a turn at the password check, and an election.
	loginTimeout = 30 * time.Second
	// maxPendingBytes fits a long chain of certificates and a login.
	maxPendingBytes = 64 << 10
)

// accept serves a listener's sockets, each of which holds one of the tokens.
func (s *Server) accept(ctx context.Context, listener net.Listener, tokens chan struct{}, serve func(context.Context, *lobby.Guest)) {
	pending := &lobby.Lobby{Size: maxPending, Grace: pendingGrace, Patience: loginTimeout, Bytes: maxPendingBytes, Log: s.log}
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.log.Warn("cannot accept a client", "cause", err)
			time.Sleep(acceptPause)
		default:
			guest := pending.Enter(ctx, conn)
			s.admit(guest, tokens, func() {
				defer guest.Close()
				defer context.AfterFunc(ctx, func() { guest.Close() })()
				serve(ctx, guest)
			})
			// A crowd then waits in the listener's backlog, and not in front of Raft's goroutines.
			runtime.Gosched()
		}
	}
}

func (s *Server) acceptRelays(ctx context.Context) {
	for {
		select {
		case relay := <-s.node.Relayed():
			tokens := s.sockets
			if relay.Client.Bindings {
				tokens = s.adminSockets
			}
			s.admit(relay.Conn, tokens, func() { s.door.ServeRelay(ctx, relay) })
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) admit(conn net.Conn, tokens chan struct{}, serve func()) {
	select {
	case tokens <- struct{}{}:
		s.tasks.Go(func() {
			serve()
			<-tokens
		})
	default:
		s.log.Warn("closing a socket, since the node has its limit of them", "client", conn.RemoteAddr(), "limit", cap(tokens))
		conn.Close()
	}
}
