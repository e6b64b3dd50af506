// Package lobby bounds what sockets can cost a node before they have shown who
// they are: their number, their time, their bytes, and their lines in the log.
package lobby

import (
	"container/list"
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// lingerTime is how long a socket that is turned away gets to read why.
const lingerTime = time.Second

// Lobby holds one port's sockets until they are admitted.
type Lobby struct {
	// Size is how many may wait. One more evicts the oldest, so idle sockets
	// cannot keep anybody out.
	Size int
	// Grace is how long a socket is safe from eviction. Without it, a crowd of real
	// clients could evict each other for ever.
	Grace time.Duration
	// Patience is how long a socket may wait.
	Patience time.Duration
	// Bytes is how much may be read from it meanwhile.
	Bytes int
	Log   hclog.Logger

	mu      sync.Mutex
	waiting list.List // of *Guest, oldest first
}

// Guest is a socket that has entered a lobby.
type Guest struct {
	net.Conn
	lobby   *Lobby
	entered time.Time
	unread  int           // of the lobby's Bytes
	left    chan struct{} // closed once it is admitted or closed

	// Under the lobby's lock.
	place *list.Element // nil once it has left
	timer *time.Timer
}

// Enter takes a socket in. It may block for Grace, during which later sockets
// wait in the listener's backlog. It is for one goroutine at a time.
func (l *Lobby) Enter(ctx context.Context, conn net.Conn) *Guest {
	if oldest := l.inTheWay(); oldest != nil {
		select {
		case <-oldest.left:
		case <-ctx.Done():
		case <-time.After(time.Until(oldest.entered.Add(l.Grace))):
		}
		if l.inTheWay() == oldest {
			oldest.expel(fmt.Sprintf("it is the oldest of %d that have not said who they are", l.Size))
		}
	}
	g := &Guest{Conn: conn, lobby: l, entered: time.Now(), unread: l.Bytes, left: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	g.place = l.waiting.PushBack(g)
	g.timer = time.AfterFunc(l.Patience, func() { g.expel(fmt.Sprintf("it has not said who it is within %v", l.Patience)) })
	return g
}

// inTheWay returns the oldest guest of a full lobby, or else nil.
func (l *Lobby) inTheWay() *Guest {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Len() < l.Size {
		return nil
	}
	return l.waiting.Front().Value.(*Guest)
}

// leave reports whether the guest was still waiting.
func (g *Guest) leave() bool {
	g.lobby.mu.Lock()
	defer g.lobby.mu.Unlock()
	if g.place == nil {
		return false
	}
	g.lobby.waiting.Remove(g.place)
	g.place = nil
	g.timer.Stop()
	close(g.left)
	return true
}

func (g *Guest) expel(cause string) {
	if g.leave() {
		g.lobby.Log.Warn("closing a socket that has waited too long", "from", g.RemoteAddr(), "cause", cause)
		g.Conn.Close()
	}
}

// Admit lifts the lobby's limits.
func (g *Guest) Admit() { g.leave() }

// Close gives up the guest's place too.
func (g *Guest) Close() error {
	defer g.leave()
	return g.Conn.Close()
}

// Read waits for admission once the lobby's Bytes are used up. It does not fail,
// since a client may rightly send its first requests straight after its login.
func (g *Guest) Read(p []byte) (int, error) {
	if g.unread == 0 {
		<-g.left
	}
	select {
	case <-g.left:
		return g.Conn.Read(p)
	default:
	}
	n, err := g.Conn.Read(p[:min(len(p), g.unread)])
	g.unread -= n
	return n, err
}

// Linger closes the socket once the other end has. Closing with bytes unread would
// reset it, and could destroy the last words that were sent.
func (g *Guest) Linger() {
	if half, ok := g.Conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil && g.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.CopyN(io.Discard, g.Conn, int64(g.unread)) // it closes either way
	}
	g.Close()
}
