package web

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/wire"
)

// poolKey is equal for two requests only if a new connection would be the same for both.
// It proves nothing: a request is vetted before it has one.
type poolKey struct {
	origin        commands.Origin
	user, channel string
	standing      fsm.Standing
}

func keyOf(origin commands.Origin, login wire.Login, standing fsm.Standing) poolKey {
	if address, err := netip.ParseAddrPort(origin.Address); err == nil {
		origin.Address = address.Addr().String()
	}
	origin.Token = commands.SecretHash{}
	return poolKey{origin, login.User, login.Channel, standing}
}

type pooled struct {
	key    poolKey
	conn   *client.Conn
	expiry *time.Timer // while it is idle
}

// pool keeps connections between requests, so that a request logs no connect.
type pool struct {
	size     int
	idleTime time.Duration

	mu      sync.Mutex
	idle    []*pooled // the longest idle first
	closed  bool
	closing sync.WaitGroup
}

// take returns nil if it has none. It prefers the newest, so that a surplus expires.
func (p *pool) take(key poolKey) *pooled {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.idle) {
		if c.key == key && c.conn.Err() == nil {
			return p.remove(i)
		}
	}
	return nil
}

func (p *pool) remove(i int) *pooled {
	c := p.idle[i]
	c.expiry.Stop()
	p.idle = slices.Delete(p.idle, i, i+1)
	return c
}

func (p *pool) give(c *pooled, reusable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || !reusable || c.conn.Err() != nil {
		p.discard(c)
		return
	}
	if len(p.idle) == p.size {
		p.discard(p.remove(0))
	}
	p.idle = append(p.idle, c)
	c.expiry = time.AfterFunc(p.idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, c); i >= 0 {
			p.discard(p.remove(i))
		}
	})
}

// discard does not wait, since closing needs a leader. If it fails, the lease ends.
func (p *pool) discard(c *pooled) {
	end := func() { _ = c.conn.Close() }
	if p.closed {
		go end()
	} else {
		p.closing.Go(end)
	}
}

func (p *pool) close(ctx context.Context) {
	p.mu.Lock()
	for len(p.idle) > 0 {
		p.discard(p.remove(0))
	}
	p.closed = true
	p.mu.Unlock()
	done := make(chan struct{})
	go func() {
		p.closing.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}
