package client

import (
	"context"
	"fmt"
	"time"

	"raftmq/internal/chans"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const (
	// The pause between attempts grows with the outage, between these bounds,
	// so that it adds little to a quick failover and little load to a long one.
	minRetryDelay = 2 * time.Millisecond
	maxRetryDelay = 250 * time.Millisecond
	// minSurveyGrace is the least time that slower nodes get once one has
	// answered.
	minSurveyGrace = 25 * time.Millisecond
	// turnWait is how often a connection that waits to survey learns how others fare.
	turnWait = time.Second
	// noticeAfter is how long an outage lasts before it is worth telling of.
	noticeAfter = 2 * time.Second
)

// run keeps the connection on a socket, one at a time, until it ends.
func (c *Conn) run() {
	defer close(c.stopped)
	var socket *wire.Socket
	var sought wire.Sought
	for c.life.Err() == nil {
		if socket == nil {
			socket = c.findNode(sought)
			continue
		}
		sought = wire.Sought{Cluster: socket.Greeting.Cluster, Term: socket.Greeting.Term}
		var cause *mq.Error
		socket, cause = c.serve(socket)
		if c.noteOutage(cause); socket == nil {
			c.pause()
		}
	}
	if socket != nil {
		socket.Conn.Close()
	}
}

// findNode surveys until a node knows a leader, and keeps its turn meanwhile. If
// no turn comes soon, it returns nil, and takes on the cause that the others found.
func (c *Conn) findNode(sought wire.Sought) *wire.Socket {
	waiting, cancel := context.WithTimeout(c.life, turnWait)
	defer cancel()
	if !c.surveys.enter(waiting) {
		if cause := c.surveys.cause.Load(); cause != nil {
			c.noteOutage(cause)
		}
		return nil
	}
	defer c.surveys.leave()
	for ; c.life.Err() == nil; c.pause() {
		socket, cause := c.config.dialer.Survey(c.life, c.addresses, sought, minSurveyGrace+2*c.retryDelay())
		if cause != nil && cause.Reason == mq.TLSError {
			// Every node has said so. It is not shared: other connections have other certificates.
			c.mu.Lock()
			c.fail(cause)
			c.mu.Unlock()
			return nil
		}
		if c.surveys.cause.Store(cause); socket != nil {
			return socket
		}
		c.noteOutage(cause)
	}
	return nil
}

func (c *Conn) pause() { chans.Sleep(c.life, c.retryDelay()) }

func (c *Conn) retryDelay() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outage == nil {
		return minRetryDelay
	}
	return min(max(time.Since(c.outage.began)/4, minRetryDelay), maxRetryDelay)
}

// outage is a stretch of time in which no leader answers.
type outage struct {
	began  time.Time
	cause  *mq.Error // the latest
	timers []*time.Timer
}

// noteOutage begins an outage, or brings its cause up to date.
func (c *Conn) noteOutage(cause *mq.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	if c.outage != nil {
		c.outage.cause = cause
		return
	}
	o := &outage{began: time.Now(), cause: cause}
	c.outage = o
	if notice := c.config.waitNotice; notice != nil {
		o.timers = append(o.timers, time.AfterFunc(noticeAfter, func() {
			c.mu.Lock()
			lasts, cause := c.outage == o, o.cause
			c.mu.Unlock()
			if lasts {
				notice(cause)
			}
		}))
	}
	if limit := c.config.outageLimit; limit > 0 {
		o.timers = append(o.timers, time.AfterFunc(limit, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.outage == o {
				c.fail(&mq.Error{Reason: o.cause.Reason, Detail: fmt.Sprintf("gave up after %v: %s", limit, o.cause.Detail)})
			}
		}))
	}
}

func (c *Conn) endOutage() {
	if c.outage != nil {
		for _, timer := range c.outage.timers {
			timer.Stop()
		}
		c.outage = nil
	}
}
