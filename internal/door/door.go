// Package door has what the doors for other protocols share. Each is an ordinary
// client of the native door, in the same process, so there is one path to the leader.
package door

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"time"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// OutageLimit is how long a door keeps its client while this node finds no leader.
// After that the client does better on another node.
const OutageLimit = 10 * time.Second

// ownAddress is never dialled.
const ownAddress = "localhost:0"

// Client is a socket at a door, with what the node has seen of it.
type Client struct {
	Socket net.Conn // from its first byte, with a deadline for the handshake
	Origin commands.Origin
	Barred error  // if set, why it must be turned away
	Admit  func() // is called once it has logged in
}

var loginFailed = (&commands.Refusal{Reason: mq.NotAuthorized, Cause: commands.CauseLogin}).Err()

// LoginFailure returns the one refusal that is about the credentials, or nil if err is
// any other. Those may not hold for another queue manager or channel.
func LoginFailure(err error) *mq.Error {
	if refusal, ok := errors.AsType[*mq.Error](err); ok && *refusal == *loginFailed {
		return refusal
	}
	return nil
}

// Inlet opens a socket to this node's native door, for a client with that origin.
type Inlet func(commands.Origin) net.Conn

func (in Inlet) dial(origin commands.Origin) func(context.Context, string) (net.Conn, error) {
	return func(context.Context, string) (net.Conn, error) { return in(origin), nil }
}

// Connect logs a client in. Unless opts name a user, it has none.
func (in Inlet) Connect(ctx context.Context, origin commands.Origin, opts ...client.ConnectOption) (*client.Conn, error) {
	defaults := []client.ConnectOption{client.WithDialer(in.dial(origin)), client.WithUser(""), client.WithOutageLimit(OutageLimit)}
	return client.Connect(ctx, ownAddress, slices.Concat(defaults, opts)...)
}

// Call makes one of this node's calls for a client, as wire.Dialer.Call does.
func (in Inlet) Call(ctx context.Context, origin commands.Origin, login wire.Login, name string, args any, each func(json.RawMessage) error) error {
	return wire.Dialer{Open: in.dial(origin), Login: login}.Call(ctx, ownAddress, name, args, each)
}
