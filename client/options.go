package client

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// ConnectOption changes how Connect makes a connection.
type ConnectOption func(*connectConfig)

type connectConfig struct {
	wire.Connect
	dialer      wire.Dialer
	password    *string // a pointer, so that printing a Conn does not show it
	waitNotice  func(cause error)
	outageLimit time.Duration
}

func newConnectConfig(opts []ConnectOption) connectConfig {
	var config connectConfig
	if len(os.Args) > 0 {
		config.App = filepath.Base(os.Args[0])
	}
	if current, err := user.Current(); err == nil {
		config.User = current.Username
	}
	for _, opt := range opts {
		opt(&config)
	}
	return config
}

// first returns the Connect that logs in. A resumed connection has its secret for proof.
func (c *connectConfig) first() *wire.Connect {
	connect := c.Connect
	if c.password != nil {
		connect.Password = *c.password
	}
	return &connect
}

// check refuses options that are out of range, or that would expose the password.
func (c *connectConfig) check(addresses []string) error {
	connect := c.first()
	if refusal := connect.Check(); refusal != nil {
		return refusal.Err()
	}
	if connect.Password == "" {
		return nil
	}
	return c.dialer.GuardPassword(addresses...)
}

// WithQueueManager names the queue manager. The default is the cluster's first.
func WithQueueManager(name string) ConnectOption {
	return func(c *connectConfig) { c.QMgr = name }
}

// WithUser names the user. The default is the operating system's. Once the cluster
// has users, a password or a certificate must prove who the client is.
func WithUser(name string) ConnectOption {
	return func(c *connectConfig) { c.User = name }
}

// WithPassword gives the user's password; blank is none. Without TLS it goes only
// to loopback addresses, unless there is WithInsecure.
func WithPassword(password string) ConnectOption {
	return func(c *connectConfig) { c.password = &password }
}

// WithTLS encrypts the connection; nil is plain text. A certificate in config that
// the cluster's CA signed logs in as the user of its common name.
func WithTLS(config *tls.Config) ConnectOption {
	return func(c *connectConfig) { c.dialer.TLS = config }
}

// WithDialer has dial open each socket, as through a proxy. With WithTLS, TLS goes
// over that socket, and the node's certificate must be for the address's host, or
// for the config's ServerName.
func WithDialer(dial func(ctx context.Context, address string) (net.Conn, error)) ConnectOption {
	return func(c *connectConfig) { c.dialer.Open = dial }
}

// WithInsecure lets passwords leave this host without TLS, where anyone on the
// way can read them. It does not weaken TLS.
func WithInsecure() ConnectOption {
	return func(c *connectConfig) { c.dialer.Insecure = true }
}

// WithChannel names the SVRCONN channel whose rules admit the connection. The
// default is SYSTEM.DEF.SVRCONN.
func WithChannel(name string) ConnectOption {
	return func(c *connectConfig) { c.Channel = name }
}

// WithApplication names the application. The default is the program's name.
func WithApplication(name string) ConnectOption {
	return func(c *connectConfig) { c.App = name }
}

// WithClientID gives the connection a client id, of up to 256 bytes, which DISPLAY
// CONN shows. Connections may share one, but see WithSoleClientID.
func WithClientID(id string) ConnectOption {
	return func(c *connectConfig) { c.Client = commands.ClientID{ID: id} }
}

// WithSoleClientID is WithClientID for an id that no other connection to the queue
// manager may have meanwhile: whichever comes second fails with mq.ClientIDInUse. A
// connection has its id until it ends, which for one that is cut off is when its
// lease does.
func WithSoleClientID(id string) ConnectOption {
	return func(c *connectConfig) { c.Client = commands.ClientID{ID: id, Sole: true} }
}

// WithLease sets how long a leader keeps the connection without hearing from
// it, from 1 s to 10 min. The default is 10 s. Time with no leader is not
// counted.
func WithLease(d time.Duration) ConnectOption {
	return func(c *connectConfig) { c.Lease = d }
}

// WithWaitNotice has notice called, on a goroutine of its own, once for each
// outage that lasts 2 s. Its argument says what the client is waiting for.
func WithWaitNotice(notice func(cause error)) ConnectOption {
	return func(c *connectConfig) { c.waitNotice = notice }
}

// WithOutageLimit ends the connection, and fails its calls, once it has had no
// leader for d. By default it waits for ever.
func WithOutageLimit(d time.Duration) ConnectOption {
	return func(c *connectConfig) { c.outageLimit = d }
}

// OpenOption changes what Open or OpenTopic opens.
type OpenOption interface{ applyOpen(*commands.Open) }

type openOption func(*commands.Open)

func (o openOption) applyOpen(cmd *commands.Open) { o(cmd) }

// DynamicName names the queue that opening a model queue makes. A final *
// becomes a unique suffix. The default is "AMQ.*".
func DynamicName(pattern string) OpenOption {
	return openOption(func(cmd *commands.Open) { cmd.DynamicName = pattern })
}

// CloseOption changes what Queue.Close does.
type CloseOption interface{ applyClose(*commands.Close) }

type closeOption commands.CloseOptions

func (o closeOption) applyClose(cmd *commands.Close) { cmd.Options = commands.CloseOptions(o) }

// Delete deletes a permanent dynamic queue. One that has messages is refused,
// with mq.QueueNotEmpty.
func Delete() CloseOption { return closeOption(commands.CloseDelete) }

// DeletePurge deletes a permanent dynamic queue with its messages.
func DeletePurge() CloseOption { return closeOption(commands.ClosePurge) }

// PutOption changes what a put or a publication does.
type PutOption interface{ applyPut(*putConfig) }

type putConfig struct {
	idempotency
	topicObject string
	qmgr        string
	retain      bool
}

func newPutConfig(opts []PutOption) putConfig {
	if len(opts) == 0 {
		return putConfig{} // spares the usual put an allocation
	}
	var config putConfig
	for _, opt := range opts {
		opt.applyPut(&config)
	}
	return config
}

type putOption func(*putConfig)

func (o putOption) applyPut(config *putConfig) { o(config) }

// Retain keeps a publication for later subscribers, in place of the one that
// its topic had.
func Retain() PutOption { return putOption(func(c *putConfig) { c.retain = true }) }

// CommitOption changes what a commit does.
type CommitOption interface{ applyCommit(*idempotency) }

// GetOption changes what Get, Browse, Consume or Move takes, and how long it waits.
type GetOption interface{ applyGet(*getConfig) }

type getOption func(*getConfig)

func (o getOption) applyGet(config *getConfig) { o(config) }

type getConfig struct {
	match    commands.Match
	wait     time.Duration
	limit    int // zero for none
	prefetch int
}

func newGetConfig(wait time.Duration, opts []GetOption) getConfig {
	config := getConfig{wait: wait, prefetch: defaultPrefetch}
	for _, opt := range opts {
		opt.applyGet(&config)
	}
	return config
}

// Wait makes Get wait up to d for a message, and ends Consume once there has
// been none for d. Less than zero is zero. Browse and Move never wait.
func Wait(d time.Duration) GetOption {
	return getOption(func(c *getConfig) { c.wait = max(d, 0) })
}

// WaitForever waits until there is a message, or the context ends.
func WaitForever() GetOption {
	return getOption(func(c *getConfig) { c.wait = commands.Forever })
}

// MatchMsgID takes only messages with that MsgID. The zero id matches any.
func MatchMsgID(id mq.ID) GetOption {
	return getOption(func(c *getConfig) { c.match.MsgID = id })
}

// MatchCorrelID takes only messages with that CorrelID. The zero id matches any.
func MatchCorrelID(id mq.ID) GetOption {
	return getOption(func(c *getConfig) { c.match.CorrelID = id })
}

// SelectorOption is both a GetOption and a SubscribeOption.
type SelectorOption interface {
	GetOption
	SubscribeOption
}

type selectorOption string

func (o selectorOption) applyGet(c *getConfig)                  { c.match.Selector = string(o) }
func (o selectorOption) applySubscribe(cmd *commands.Subscribe) { cmd.Selector = string(o) }

// Selector takes only messages for which an SQL92 condition is true, such as
// "amount > 100 AND currency = 'EUR'". A get leaves the others on the queue; a
// subscription is never sent them. A blank selector takes all.
func Selector(text string) SelectorOption { return selectorOption(text) }

// Limit ends Browse, Consume or Move after n messages, and no more are fetched.
// Zero or less is no limit.
func Limit(n int) GetOption {
	return getOption(func(c *getConfig) { c.limit = max(n, 0) })
}

// Prefetch sets how many messages Consume may fetch ahead of the application,
// at least 1. The default is 256. Other consumers cannot have them meanwhile,
// so slow workers that share a queue do better with few.
func Prefetch(n int) GetOption {
	return getOption(func(c *getConfig) { c.prefetch = max(n, 1) })
}
