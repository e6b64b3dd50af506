package native

import (
	"context"
	"errors"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/chans"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const (
	// tokenLag is how long a follower waits to hear of a token that the leader has.
	tokenLag  = 3 * time.Second
	tokenPoll = 5 * time.Millisecond
	// Strangers must not crowd the peer port, so a follower asks about only so many tokens:
	// this many at once, and then this many a second.
	tokenBurst, tokenRate = 32, 100
)

// StartToken is Identify, after which the token with that hash stands for the password.
// If the client needed no password, there is nothing for it to stand for.
func (d *Door) StartToken(ctx context.Context, origin commands.Origin, given wire.Login, hash commands.SecretHash) error {
	_, login, err := d.identify(ctx, origin, given)
	if err != nil || login.Password == 0 {
		return err
	}
	return d.setToken(ctx, &commands.SetToken{User: given.User, Hash: hash, Password: login.Password, Node: d.Name, Address: origin.Address})
}

// EndToken ends the token that a client has shown, if its user has it.
func (d *Door) EndToken(ctx context.Context, origin commands.Origin, user string) error {
	if !d.hasToken(user, origin.Token) {
		return nil
	}
	return d.setToken(ctx, &commands.SetToken{User: user, Hash: origin.Token, End: true, Node: d.Name, Address: origin.Address})
}

// setToken goes by this node's state, since a leader cannot tell what it had applied
// from what it lost with its leadership.
func (d *Door) setToken(ctx context.Context, cmd *commands.SetToken) error {
	const attempts = 2
	for range attempts {
		if err := d.Node.SetToken(ctx, cmd); err != nil {
			return commands.Refusef(mq.QueueManagerNotAvailable, "logging in or out needs a leader: %v", err).Err()
		}
		if d.awaitToken(ctx, cmd.User, cmd.Hash, !cmd.End) {
			return nil
		}
	}
	return commands.Refusef(mq.QueueManagerNotAvailable, "node %s has not seen the login or logout take effect; try again", d.Name).Err()
}

func (d *Door) hasToken(user string, hash commands.SecretHash) (has bool) {
	d.Node.Inspect(func(m fsm.Machine) { has = m.HasToken(user, hash, time.Now().UnixNano()) })
	return has
}

func (d *Door) awaitToken(ctx context.Context, user string, hash commands.SecretHash, wanted bool) bool {
	ctx, cancel := context.WithTimeout(ctx, tokenLag)
	defer cancel()
	for d.hasToken(user, hash) != wanted {
		if !chans.Sleep(ctx, tokenPoll) {
			return false
		}
	}
	return true
}

// checkToken returns the serial of the password that the socket's token stands for, or
// zero. Only the leader can say that a token is bad: a follower may just be behind.
func (s *socket) checkToken(ctx context.Context, user string) (serial uint64, err error) {
	hash := s.origin.Token
	if leadership, _ := s.Node.Leadership(); !leadership.Self && !s.hasToken(user, hash) {
		ctx, cancel := context.WithTimeout(ctx, tokenLag)
		defer cancel()
		if s.guard.tokens.Wait(ctx) != nil {
			return 0, errors.New("too many unknown cookies are waiting to be checked; try again")
		}
		if has, err := s.Node.LeaderHasToken(ctx, user, hash); !has {
			return 0, err
		}
		if !s.awaitToken(ctx, user, hash, true) {
			return 0, errors.New("this node has yet to catch up with the login; try again, or on another node")
		}
	}
	s.Node.Inspect(func(m fsm.Machine) {
		if m.HasToken(user, hash, time.Now().UnixNano()) {
			_, serial = m.Verifier(user)
		}
	})
	return serial, nil
}
