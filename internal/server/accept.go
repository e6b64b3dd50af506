package server

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"time"

	"raftmq/commands"
	"raftmq/internal/wire"
)

const (
	// maxSockets bounds the memory of socket buffers, at about 2 GiB if all are busy.
	maxSockets = 16384
	// acceptPause lets a shortage of file descriptors pass.
	acceptPause = 100 * time.Millisecond
)

func (s *Server) acceptClients(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.log.Error("cannot accept a client", "cause", err)
			time.Sleep(acceptPause)
		default:
			s.admit(conn, func() { s.route(ctx, conn) })
			// A crowd then waits in the listener's backlog, and not in front of Raft's goroutines.
			runtime.Gosched()
		}
	}
}

func (s *Server) acceptRelays(ctx context.Context) {
	for {
		select {
		case relay := <-s.node.Relayed():
			s.admit(relay.Conn, func() { s.door.ServeRelay(ctx, relay) })
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) admit(conn net.Conn, serve func()) {
	select {
	case s.sockets <- struct{}{}:
		s.tasks.Go(func() {
			serve()
			<-s.sockets
		})
	default:
		s.log.Warn("closing a client's socket", "client", conn.RemoteAddr().String(), "cause", "the node has its limit of sockets", "limit", maxSockets)
		conn.Close()
	}
}

// route picks a socket's door by its first bytes.
func (s *Server) route(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	first := make([]byte, len(wire.Magic))
	err := conn.SetReadDeadline(time.Now().Add(wire.HandshakeTimeout))
	if err == nil {
		_, err = io.ReadFull(conn, first)
	}
	switch client := conn.RemoteAddr().String(); {
	case err != nil:
		s.log.Debug("a socket ended before its first bytes", "client", client, "cause", err)
	case string(first) == wire.Magic:
		s.door.Serve(ctx, conn, commands.Origin{Address: client}, func() {})
	default:
		s.log.Warn("closing a client's socket", "client", client, "cause", foreignProtocol(string(first)))
	}
}

func foreignProtocol(first string) string {
	switch {
	case strings.HasPrefix(first, "TSH"):
		return "it speaks IBM MQ's own channel protocol, which is proprietary; use raftmq's client or command line"
	case strings.HasPrefix(first, "\x16\x03"):
		return "it speaks TLS, and this port does not"
	default:
		return "it does not speak raftmq's protocol"
	}
}
