package web

import (
	"net/http"
	"sync"
	"time"
)

const (
	// maxHeaderBytes leaves room, in what a lobby lets a stranger send, for TLS and a login.
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	// idleTimeout is longer than load balancers keep an idle socket by default.
	idleTimeout = 2 * time.Minute
	// A body, in either direction, must move paceBytes in each paceTime.
	paceBytes, paceTime = 256 << 10, 30 * time.Second
	// defaultTimeout is for a Route that names none.
	defaultTimeout = 2 * time.Minute
	// drainTime lets the puts in flight finish when a node stops, so that none is left in doubt.
	drainTime = 500 * time.Millisecond

	// MaxJSONBytes bounds a request's JSON.
	MaxJSONBytes = 4 << 20
	// Requests that have logged in, at once: on a node, and of one user.
	maxRequests, maxUserRequests = 4096, 1024
	// maxBodyBytes is how much of their bodies is in memory at once.
	maxBodyBytes = 512 << 20

	// Connections wait for their next request for so long, and so many of them.
	poolIdleTime, maxIdleConns = time.Minute, 256
)

// load counts what requests are using. Past a limit they are refused, never queued.
type load struct {
	mu       sync.Mutex
	requests int
	byUser   map[string]int
	bytes    int
}

func (l *load) enter(user string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.byUser[user] >= maxUserRequests:
		return Errorf(http.StatusTooManyRequests, "this user has its limit of %d requests at once on this node", maxUserRequests)
	case l.requests >= maxRequests:
		return Errorf(http.StatusServiceUnavailable, "this node has its limit of %d requests at once", maxRequests)
	case l.byUser == nil:
		l.byUser = map[string]int{}
	}
	l.requests++
	l.byUser[user]++
	return nil
}

func (l *load) leave(user string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests--
	if l.byUser[user]--; l.byUser[user] == 0 {
		delete(l.byUser, user)
	}
}

func (l *load) reserve(bytes int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bytes+bytes > maxBodyBytes {
		return Errorf(http.StatusServiceUnavailable, "this node has its limit of %d MiB of HTTP bodies in memory", maxBodyBytes>>20)
	}
	l.bytes += bytes
	return nil
}

func (l *load) release(bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bytes -= bytes
}
