package web

import (
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"raftmq/internal/door"
)

// Speaks reports whether a socket's first four bytes begin an HTTP request.
func Speaks(first string) bool {
	return slices.Contains([]string{"GET ", "HEAD", "POST", "PUT ", "DELE", "PATC", "OPTI"}, first)
}

type socketKey struct{}

// socket is a client as the HTTP server sees it.
type socket struct {
	net.Conn
	client   door.Client
	admitted bool // only for its requests, which come one at a time
	ended    atomic.Bool
	served   chan struct{}
}

func (s *socket) Read(p []byte) (int, error) {
	if s.ended.Load() {
		return 0, io.EOF
	}
	return s.Conn.Read(p)
}

// Write fails if the reader is too slow, however long the response is.
func (s *socket) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, paceBytes) {
		if err := s.SetWriteDeadline(time.Now().Add(paceTime)); err != nil {
			return written, err
		}
		n, err := s.Conn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (s *socket) endInput() { s.ended.Store(true) }

// Close leaves the closing to the caller of Serve, who lets the last answer arrive.
func (s *socket) Close() error {
	s.endInput()
	return s.SetDeadline(time.Now())
}

// arrivals is a net.Listener of sockets that have been accepted elsewhere.
type arrivals struct {
	sockets chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func newArrivals() *arrivals {
	return &arrivals{sockets: make(chan net.Conn), closed: make(chan struct{})}
}

func (a *arrivals) Accept() (net.Conn, error) {
	select {
	case conn := <-a.sockets:
		return conn, nil
	case <-a.closed:
		return nil, net.ErrClosed
	}
}

func (a *arrivals) Close() error {
	a.once.Do(func() { close(a.closed) })
	return nil
}

func (*arrivals) Addr() net.Addr { return &net.TCPAddr{} }
