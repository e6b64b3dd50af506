package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"raftmq/commands"
	"raftmq/internal/chans"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const (
	// watchInterval is how often a socket's health is looked at.
	watchInterval = 50 * time.Millisecond
	// waitingPing is the longest that a socket goes with nothing written or heard
	// while a call or a consumer waits on it. Otherwise only the lease is at stake.
	waitingPing = time.Second
	idlePing    = 5 * time.Second
	// Some commands have no prompt answer, so silence after one earns a ping
	// first, and only then suspicion.
	pingAfter    = 150 * time.Millisecond
	suspectAfter = 400 * time.Millisecond
	// minWelcomeWait keeps a short lease from abandoning every Connect to a
	// busy cluster.
	minWelcomeWait = 2 * time.Second
	// A client that goes through a follower looks for the leader's own address,
	// less and less often.
	firstSeek = 200 * time.Millisecond
	lastSeek  = 30 * time.Second
	// surveyTimeout bounds a look for a better node.
	surveyTimeout = time.Second
)

// link is one socket's service of a connection: a reader, a writer once the
// Welcome has come, and a watch over both.
type link struct {
	conn   *Conn
	socket *wire.Socket
	ctx    context.Context
	drop   context.CancelCauseFunc
	tasks  sync.WaitGroup

	welcomed atomic.Bool
	heard    atomic.Bool // since the watch last looked
	wrote    atomic.Bool // likewise
	pingDue  atomic.Bool
	stirred  chan struct{} // tells a dozing watch of a write
}

// serve carries the connection on a socket until that is lost or given up. It
// returns why, and a better socket if one was found.
func (c *Conn) serve(socket *wire.Socket) (*wire.Socket, *mq.Error) {
	l := &link{conn: c, socket: socket, stirred: make(chan struct{}, 1)}
	l.ctx, l.drop = context.WithCancelCause(c.life)
	socket.In.OnRead(func() { l.heard.Store(true) })
	c.noteOutage(l.trouble("no leader has answered through it yet; the cluster may lack a quorum"))

	l.tasks.Go(func() { l.drop(l.read()) })
	successor := l.watch()
	socket.Conn.Close()
	l.tasks.Wait()

	cause := context.Cause(l.ctx)
	if fault, ok := errors.AsType[*wire.Fault](cause); ok && fault.Final {
		c.mu.Lock()
		c.fail(&mq.Error{Reason: mq.ConnectionBroken, Detail: l.trouble(fault.Text).Detail})
		c.mu.Unlock()
	}
	if errors.Is(cause, io.EOF) {
		return successor, l.trouble("it closed the socket")
	}
	return successor, l.trouble(cause.Error())
}

func (l *link) trouble(what string) *mq.Error {
	return &mq.Error{Reason: mq.QueueManagerNotAvailable,
		Detail: fmt.Sprintf("node %q at %s: %s", l.socket.Greeting.Node, l.socket.Address, what)}
}

func (l *link) read() error {
	if err := l.socket.Out.Send(l.conn.hello()); err != nil {
		return err
	}
	in := new(wire.Incoming)
	if err := l.readReply(in); err != nil {
		return err
	}
	if err := l.conn.welcome(&in.Reply); err != nil {
		return err
	}
	l.welcomed.Store(true)
	// A socket that cannot be written ends for the reader too, which first gets
	// the node's last words.
	l.tasks.Go(func() { _ = l.write() })
	for {
		if err := l.readReply(in); err != nil {
			return err
		}
		if err := l.conn.receive(in); err != nil {
			return err
		}
	}
}

func (l *link) readReply(in *wire.Incoming) error {
	for {
		t, payload, err := l.socket.In.Next(wire.MaxReplyBytes)
		switch {
		case err != nil:
			return err
		case t == wire.TypeReply:
			return l.socket.In.ReadReply(payload, in)
		case t == wire.TypeFault:
			return wire.DecodeFault(payload)
		case t != wire.TypePong:
			return wire.Unexpected(t)
		}
	}
}

func (l *link) write() error {
	out := l.socket.Out
	var batch []request
	for {
		if l.pingDue.Swap(false) {
			if err := out.Frame(wire.TypePing, nil); err != nil {
				return err
			}
		}
		batch = l.conn.takeUnsent(batch[:0])
		for _, r := range batch {
			if _, err := out.Write(r.head); err != nil {
				return err
			}
			if _, err := out.Write(r.tail); err != nil {
				return err
			}
		}
		if clear(batch); len(batch) > 0 {
			l.noteWrite()
			continue
		}
		if err := out.Flush(); err != nil {
			return err
		}
		select {
		case <-l.conn.wake:
		case <-l.ctx.Done():
			return nil
		}
	}
}

func (l *link) noteWrite() {
	if !l.wrote.Swap(true) {
		chans.Nudge(l.stirred)
	}
}

// watch pings, and drops the link when it is dead or a better one is found,
// which it returns. A slow leader is not a dead one, so silence alone only
// starts a survey of the other nodes.
func (l *link) watch() *wire.Socket {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var pulse pulse
	var found chan *wire.Socket // not nil during a survey
	var sinceSurvey time.Duration
	seekAfter := firstSeek
	for {
		select {
		case <-l.ctx.Done():
			if found != nil {
				return <-found
			}
			return nil
		case socket := <-found:
			if socket != nil && pulse.silence < suspectAfter && l.conn.mayBeEnding() {
				socket.Conn.Close() // the present one answers, so the move can wait
			} else if socket != nil {
				l.drop(errors.New("the connection is moving to another node"))
				return socket
			}
			found, sinceSurvey = nil, 0
		case <-ticker.C:
			sinceSurvey += watchInterval
			suspect := l.check(&pulse)
			relayed := !l.socket.Greeting.Leads && len(l.conn.addresses) > 1
			if found == nil && !relayed && !pulse.expecting {
				ticker.Stop()
				l.doze(&pulse)
				ticker.Reset(watchInterval)
			}
			seek := relayed && sinceSurvey >= seekAfter
			if found == nil && (seek || suspect && sinceSurvey > watchInterval) {
				if seek {
					seekAfter = min(2*seekAfter, lastSeek)
				}
				found = make(chan *wire.Socket, 1)
				go l.findBetter(found)
			}
		}
	}
}

// mayBeEnding reports whether a call is under way that may end the connection. Its
// answer can come only on the present socket, since there will be nothing to resume.
func (c *Conn) mayBeEnding() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range c.calls {
		if k.kind == commands.KindChangeUser || k.kind == commands.KindDeleteQueueManager {
			return true
		}
	}
	return false
}

// doze waits for a write, or for the tick before the next ping, so that thousands
// of idle connections cost their process little. No silence counts meanwhile.
func (l *link) doze(p *pulse) {
	start := time.Now()
	timer := time.NewTimer(p.pingEvery - max(p.sinceHeard, p.sinceWrote) - watchInterval)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-l.stirred:
	case <-l.ctx.Done():
	}
	slept := time.Since(start)
	p.sinceHeard += slept
	p.sinceWrote += slept
}

// pulse is the watch's memory. It counts silence in ticks, not time, so that a client
// which was itself suspended does not blame the node.
type pulse struct {
	sinceHeard, sinceWrote time.Duration
	pingEvery              time.Duration
	silence                time.Duration // since the first write that nothing has followed
	expecting, pinged      bool
}

// check runs once a tick, and reports whether the socket's silence is suspect.
func (l *link) check(p *pulse) bool {
	c, welcomed := l.conn, l.welcomed.Load()
	heard, wrote := l.heard.Swap(false), l.wrote.Swap(false)
	c.mu.Lock()
	lease, answered := c.lease, heard && len(c.pending) == 0
	longestQuiet := idlePing
	if len(c.calls)+len(c.reads)+len(c.consumers) > 0 {
		longestQuiet = waitingPing
	}
	if heard && welcomed {
		c.endOutage()
	}
	c.mu.Unlock()

	p.sinceHeard += watchInterval
	p.sinceWrote += watchInterval
	if p.expecting {
		p.silence += watchInterval
	}
	if heard {
		*p = pulse{sinceWrote: p.sinceWrote}
	}
	if wrote || !welcomed {
		p.sinceWrote, p.expecting = 0, !answered || !welcomed
	}
	p.pingEvery = min(longestQuiet, lease/5)
	if p.sinceWrote >= p.pingEvery || !p.pinged && (p.sinceHeard >= p.pingEvery || p.silence >= pingAfter) {
		p.sinceWrote, p.expecting, p.pinged = 0, true, true
		l.pingDue.Store(true)
		c.wakeWriter()
	}

	patience := lease / 2
	if !welcomed {
		patience = max(patience, minWelcomeWait)
	}
	if p.silence >= patience {
		l.drop(fmt.Errorf("it was silent for %v", p.silence))
	}
	if p.silence >= suspectAfter && welcomed {
		c.noteOutage(l.trouble("it has stopped answering"))
	}
	return p.silence >= suspectAfter
}

// findBetter sends a socket to a leader in a later term, or to the leader
// itself in place of a follower; or else nil.
func (l *link) findBetter(found chan<- *wire.Socket) {
	present := l.socket.Greeting
	question := surveyQuestion{l.conn.surveys.servers, present.Term, present.Leads}
	found <- shareSurvey(l.ctx, question, l.survey)
}

func (l *link) survey() *wire.Socket {
	if !l.conn.surveys.enter(l.ctx) {
		return nil
	}
	defer l.conn.surveys.leave()
	ctx, cancel := context.WithTimeout(l.ctx, surveyTimeout)
	defer cancel()
	present := l.socket.Greeting
	socket, _ := l.conn.config.dialer.Survey(ctx, l.conn.addresses, wire.Sought{Cluster: present.Cluster, Term: present.Term + 1}, 4*minSurveyGrace)
	if socket != nil && (socket.Greeting.Cluster != present.Cluster || !socket.Greeting.Better(present)) {
		socket.Conn.Close()
		return nil
	}
	return socket
}
