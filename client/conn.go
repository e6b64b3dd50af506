// Package client is raftmq's Go client. Like database/sql, it is safe for
// concurrent use, and its calls take a context first and options last.
//
// A failover is a pause, not an error: a Conn finds the new leader by itself,
// and its calls, open queues, units of work, consumers, subscriptions and
// temporary queues go on, with nothing lost or repeated.
//
// A refusal is an *mq.Error, which errors.Is matches against a reason such as
// mq.QueueFull. Only mq.CallInterrupted leaves a call's outcome unknown: its
// context ended after it was sent, or the connection ended before its answer
// came. After any other error, the call did not take effect.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// Conn is a connection to a queue manager. It lives in the cluster's
// replicated state, and outlasts any socket or node.
type Conn struct {
	addresses []string
	surveys   *surveyLine
	config    connectConfig
	life      context.Context // ends when err is set
	end       context.CancelFunc
	welcomed  chan struct{} // closed at the first Welcome
	stopped   chan struct{} // closed when the last socket is gone
	wake      chan struct{} // tells the writer that it may have work
	closeOnce sync.Once
	closeErr  error

	mu sync.Mutex
	outbound
	inbound
	qmgr      string
	lease     time.Duration
	outage    *outage // nil while a leader answers
	lastUOW   uint64
	settleErr error                  // the first settlement to fail since Flush last said so
	replies   map[string]*replyQueue // by model queue
	closing   bool
	err       error // why the connection has ended
}

// Connect makes a connection. servers lists any of the cluster's nodes, as
// "host1:1414,host2:1414"; with all of them, the connection survives the loss
// of any. "unix:DIR" is the administrator's socket in a node's data directory.
//
// It keeps trying until ctx ends, and then says what it was waiting for:
// mq.HostNotAvailable if no node answered, or mq.QueueManagerNotAvailable if
// the cluster had no leader. Once it has returned, ctx has no further effect.
// A refusal, such as mq.NotAuthorized or mq.TLSError, is returned at once.
func Connect(ctx context.Context, servers string, opts ...ConnectOption) (*Conn, error) {
	addresses, err := parseServers(servers)
	if err != nil {
		return nil, err
	}
	config := newConnectConfig(opts)
	rand.Read(config.Secret[:])
	if err := config.check(addresses); err != nil {
		return nil, err
	}
	c := &Conn{
		addresses: addresses,
		surveys:   surveyLineOf(addresses),
		config:    config,
		welcomed:  make(chan struct{}),
		stopped:   make(chan struct{}),
		wake:      make(chan struct{}, 1),
		replies:   map[string]*replyQueue{},
		lease:     cmp.Or(config.Lease, commands.DefaultLease),
		inbound:   inbound{calls: map[uint64]*call{}, reads: map[uint64]*call{}, consumers: map[uint64]*consumer{}},
	}
	c.life, c.end = context.WithCancel(context.Background())
	c.noteOutage(&mq.Error{Reason: mq.HostNotAvailable, Detail: "no node has answered at " + strings.Join(addresses, ", ")})
	go c.run()

	select {
	case <-c.welcomed:
		return c, nil
	case <-c.life.Done():
	case <-ctx.Done():
		c.mu.Lock()
		c.fail(c.gaveUp(ctx))
		c.mu.Unlock()
	}
	<-c.stopped
	return nil, c.err
}

func parseServers(servers string) ([]string, error) {
	var addresses []string
	for address := range strings.SplitSeq(servers, ",") {
		address = strings.TrimSpace(address)
		if dir, local := strings.CutPrefix(address, "unix:"); local && dir != "" {
			addresses = append(addresses, address)
			continue
		}
		_, port, err := net.SplitHostPort(address)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if err != nil {
			return nil, commands.Refusef(mq.HostNotAvailable, "%q is not a server's address: give host:port, with commas between several", address).Err()
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// QueueManager returns the name of the connection's queue manager.
func (c *Conn) QueueManager() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.qmgr
}

// Done returns a channel that is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err returns why the connection has ended, or nil while it has not.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Flush returns once the cluster has committed everything that was sent before
// it: puts, settlements, and the receipt of what Get returned. It reports the
// first Ack, Release or Return that failed since the last Flush.
func (c *Conn) Flush(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.usable(); err != nil {
		return err
	}
	barrier := c.barrier()
	if !c.await(ctx, barrier) {
		return c.interrupted(ctx)
	}
	err := cmp.Or(c.settleErr, barrier.err)
	c.settleErr = nil
	return err
}

// disconnectPatience is how long Close waits for a leader when nothing is at
// stake: the end of the lease does all that a Disconnect would.
const disconnectPatience = 500 * time.Millisecond

// Close sends what is queued and ends the connection, which backs out its open
// units of work and returns its unsettled deliveries. Waiting gets and
// consumers end with mq.ConnectionError.
//
// It reports a settlement that failed, anything that it could not send, and a
// connection that had already broken. It waits for a leader no longer than the
// connection's lease.
func (c *Conn) Close() error {
	c.closeOnce.Do(func() {
		c.closeErr = c.close()
		<-c.stopped
	})
	return c.closeErr
}

func (c *Conn) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return cmp.Or(c.settleErr, c.err)
	}
	c.closing = true
	c.makeRoom()
	for _, k := range c.calls {
		if k.kind == commands.KindGet {
			c.cancelGet(k, errClosed())
		}
	}
	for _, consumer := range c.consumers {
		consumer.stop(errClosed())
	}
	// Disconnect discards the outbox, so a failover during it would leave
	// earlier calls in doubt. They are answered first.
	if len(c.calls) > 0 || len(c.backlog) > 0 || c.gotMessage {
		barrier := c.barrier()
		if c.awaitLeader(barrier, c.lease); barrier.err != nil {
			return cmp.Or(c.settleErr, barrier.err)
		}
	}
	c.awaitLeader(c.sendSoon(&commands.Disconnect{}), disconnectPatience)
	c.fail(errClosed())
	return c.settleErr
}

// awaitLeader waits for k, and fails the connection if an outage lasts longer
// than patience.
func (c *Conn) awaitLeader(k *call, patience time.Duration) {
	for !k.done {
		ctx, cancel := context.WithTimeout(context.Background(), watchInterval)
		if !c.await(ctx, k) && c.outage != nil && time.Since(c.outage.began) > patience {
			c.fail(c.outage.cause)
		}
		cancel()
	}
}

func errClosed() error {
	return &mq.Error{Reason: mq.ConnectionError, Detail: "the connection has been closed"}
}

// usable returns the reason why no new call can be made. Like every method
// below that does not lock c.mu itself, it needs the caller to hold it.
func (c *Conn) usable() error {
	if c.err == nil && c.closing {
		return errClosed()
	}
	return c.err
}

// fail ends the connection, and every call with it.
func (c *Conn) fail(cause error) {
	if c.err != nil {
		return
	}
	c.err = cause
	for _, k := range c.calls {
		err := cause
		// An unconfirmed get's message goes back to its queue.
		if k.seq <= c.written && k.kind != commands.KindGet && k.kind != commands.KindConsume {
			err = &mq.Error{Reason: mq.CallInterrupted, Cause: cause,
				Detail: "the connection ended before the answer came, so the call may have taken effect: " + cause.Error()}
		}
		c.finish(k, err)
	}
	for _, k := range c.reads {
		c.finish(k, cause)
	}
	for _, k := range c.backlog {
		c.finish(k, cause)
	}
	for _, consumer := range c.consumers {
		consumer.stop(cause)
	}
	c.calls, c.reads, c.backlog, c.pending, c.next = nil, nil, nil, nil, 0
	c.endOutage()
	c.makeRoom()
	c.end()
}

// hello returns the Connect for a new socket.
func (c *Conn) hello() *wire.Connect {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.resumable {
		return c.config.first()
	}
	connect := c.config.Connect
	connect.Resume, connect.Received = true, c.received
	return &connect
}
