package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/internal/chans"
	"raftmq/internal/lobby"
)

const (
	// maxHandshakes bounds the sockets that have not yet said who they are.
	maxHandshakes = 1024
	// handshakeGrace is how long one of them is safe from eviction by a newer one.
	handshakeGrace = 200 * time.Millisecond
	// maxOpeningBytes fits a hello, and a long chain of certificates before it.
	maxOpeningBytes = 2 * maxHandshakeBytes
	// acceptPause is the wait after a failed accept, as when out of descriptors.
	acceptPause = 50 * time.Millisecond
)

// peerPort is the one listener that all streams between nodes share.
type peerPort struct {
	listener     net.Listener       // nil in a cluster of one
	tls          func() *tls.Config // nil for plain text
	log          hclog.Logger       // rate-limited
	raftStreams  chan net.Conn
	storeStreams atomic.Int32 // being served

	mu       sync.Mutex
	openFrom map[memberID]int // inbound Raft streams
}

func openPeerPort(config Config) (*peerPort, error) {
	p := &peerPort{tls: config.TLS, log: lobby.Quiet(config.Logger), raftStreams: make(chan net.Conn), openFrom: make(map[memberID]int)}
	if config.alone() {
		return p, nil
	}
	var err error
	if p.listener, err = net.Listen("tcp", config.address(config.Name)); err != nil {
		return nil, fmt.Errorf("cannot open the peer port: %w", err)
	}
	return p, nil
}

// close is for a port that will never be served.
func (p *peerPort) close() error {
	if p.listener == nil {
		return nil
	}
	return p.listener.Close()
}

// serve passes each socket that opens with a hello to greet, which then owns it.
func (p *peerPort) serve(ctx context.Context, greet func(net.Conn, hello)) {
	if p.listener == nil {
		return
	}
	var streams sync.WaitGroup
	defer streams.Wait()
	streams.Go(func() {
		<-ctx.Done()
		p.listener.Close()
	})
	pending := &lobby.Lobby{Size: maxHandshakes, Grace: handshakeGrace, Patience: handshakeTimeout, Bytes: maxOpeningBytes, Log: p.log}
	for ctx.Err() == nil {
		conn, err := p.listener.Accept()
		if err != nil {
			if chans.Sleep(ctx, acceptPause) {
				p.log.Warn("cannot accept on the peer port", "error", err)
			}
			continue
		}
		guest := pending.Enter(ctx, conn)
		streams.Go(func() {
			stop := context.AfterFunc(ctx, func() { guest.Close() })
			stream, h, err := p.readHello(guest)
			if err != nil {
				p.drop(guest, err)
			}
			if stop() && err == nil {
				guest.Admit()
				greet(stream, h)
			}
		})
	}
}

// readHello returns the socket to go on with, which is under TLS if the port is.
func (p *peerPort) readHello(socket net.Conn) (conn net.Conn, h hello, err error) {
	if err := socket.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return nil, h, err
	}
	if conn, err = p.secureAccepted(socket); err != nil {
		return nil, h, err
	}
	if err = readHandshake(conn, &h); errors.Is(err, errSpeaksTLS) {
		_ = writeHandshake(conn, answer{Refusal: lacksTLS}) // a courtesy
	}
	return conn, h, err
}

func (p *peerPort) drop(guest *lobby.Guest, cause error) {
	// A peer that no longer needs its answer hangs up without a word.
	if !errors.Is(cause, io.EOF) && !errors.Is(cause, net.ErrClosed) && !errors.Is(cause, syscall.ECONNRESET) && !errors.Is(cause, syscall.EPIPE) {
		p.log.Warn("closed a socket on the peer port", "from", guest.RemoteAddr(), "cause", cause)
	}
	guest.Linger()
}

// countRaftStreams adds to the number open from a member, and returns it.
func (p *peerPort) countRaftStreams(from memberID, change int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	open := p.openFrom[from] + change
	if p.openFrom[from] = open; open == 0 {
		delete(p.openFrom, from)
	}
	return open
}

// greet answers a hello and serves the stream.
func (n *Node) greet(conn net.Conn, h hello) {
	a := answer{Refusal: n.screen(h)}
	if a.Refusal == "" && h.Change != nil {
		a.Refusal = n.answerChange(h)
	} else if a.Refusal == "" && h.Kind == controlStream {
		a.Report = new(n.report())
		a.Report.JournalBytes = n.dir.journal().BytesAfter(h.After)
	}
	err := errors.Join(writeHandshake(conn, a), conn.SetDeadline(time.Time{}))
	if err != nil || a.Refusal != "" {
		conn.Close()
		return
	}
	switch h.Kind {
	case raftStream:
		n.port.countRaftStreams(h.From, +1)
		conn = closeWith(n.running, conn, func() { n.port.countRaftStreams(h.From, -1) })
		select {
		case n.port.raftStreams <- conn:
		case <-n.running.Done():
			conn.Close()
		}
	case watchStream:
		awaitClose(n.running, conn)
	case relayStream:
		n.acceptRelay(conn, h.Client)
	case storeStream:
		n.serveStore(conn)
	case controlStream:
		conn.Close()
	}
}

// screen says why a stream is not accepted. A report is given to any node that
// has the right name for this one, since forming and diagnosis depend on it;
// the asker checks the ids in it.
func (n *Node) screen(h hello) refusal {
	self, c := n.dir.stable.identity(), n.consensus.Load()
	switch {
	case h.To.name() != n.config.Name:
		return refusal("this is node " + n.config.Name + ", not the one dialled")
	case h.Kind == controlStream:
		return ""
	case h.Kind == storeStream && self.formed() && h.Cluster == self.Cluster:
		return "" // with or without Raft: whatever it sends is checked
	case c == nil:
		return "this node has not joined a cluster"
	case h.Cluster != self.Cluster:
		return refusal("this node belongs to another cluster, " + self.Cluster)
	case h.To != self.ID:
		return "this node has another data directory than the member dialled"
	case h.Kind == watchStream && !c.leads(h.Term), h.Kind == relayStream && !n.awaitReady(c):
		return refusal(ErrNotLeader.Error())
	case h.Kind != raftStream && h.Kind != watchStream && h.Kind != relayStream:
		return "this node does not know that kind of stream"
	}
	return ""
}

// awaitClose returns when either end gives up a watch stream.
func awaitClose(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, _ = conn.Read(make([]byte, 1))
	conn.Close()
}

// scopedConn is a socket that does not outlive a context.
type scopedConn struct {
	net.Conn
	release func()
}

// closeWith ties a socket to a context. The first Close calls closed.
func closeWith(ctx context.Context, conn net.Conn, closed func()) net.Conn {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	return &scopedConn{conn, sync.OnceFunc(func() {
		stop()
		closed()
	})}
}

func (c *scopedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
