package cluster

import (
	"context"
	"errors"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/chans"
	"raftmq/mq"
)

const (
	// catchUpWait is a few heartbeats, which tell a follower what is committed.
	catchUpWait = raftTimeout / 2
	// recordTimeout keeps a leader without a quorum from holding up a call that needs none.
	recordTimeout = raftTimeout
)

// asker is a caller whose authority the leader is to judge.
type asker struct {
	User   string         `json:"user"`
	Login  commands.Login `json:"login"`
	Wanted attr.Authority `json:"wanted"`
}

// CatchUp gives a follower a moment to apply the entries that it holds, so that a
// change of users or authority which has just been acknowledged counts here too.
// It reports whether the node has a state to judge anyone by.
func (n *Node) CatchUp(ctx context.Context) (initialised bool) {
	if _, follows := n.leader.other(); follows {
		ctx, cancel := context.WithTimeout(ctx, catchUpWait)
		defer cancel()
		for last := n.dir.journal().LastIndex(); n.appliedIndex() < last && chans.Sleep(ctx, failoverPoll*5); {
		}
	}
	n.applier.inspect(func(m fsm.Machine) { initialised = m.Initialised() })
	return initialised
}

// Inspect calls read with this node's state, between two entries. It holds the node
// up, so read must be quick. It must change nothing, and not keep the Machine.
func (n *Node) Inspect(read func(fsm.Machine)) { n.applier.inspect(read) }

// PermitAtLeader is fsm.Machine.Permit on the leader's state, which is never behind.
// It waits for a leader as a change of members does.
func (n *Node) PermitAtLeader(ctx context.Context, user string, login commands.Login, wanted attr.Authority) (*commands.Refusal, error) {
	err := n.askLeader(ctx, change{Kind: permitCall, Asker: &asker{user, login, wanted}})
	if err == nil || errors.Is(err, ErrNoLeader) {
		return nil, err
	}
	return commands.Refusef(mq.NotAuthorized, "%v", err), nil
}

// Record has the leader log a call. After an error it may or may not be logged.
// Without a leader it fails at once.
func (n *Node) Record(ctx context.Context, call *commands.Called) error {
	asked := change{Kind: recordCall, Call: call}
	if leader, ok := n.leader.other(); ok {
		ctx, cancel := context.WithTimeout(ctx, 2*recordTimeout)
		defer cancel()
		return n.forward(ctx, leader, asked)
	}
	return n.change(asked)
}

// SetToken has the leader log the command, perhaps more than once. It waits for a
// leader as a change of members does.
func (n *Node) SetToken(ctx context.Context, token *commands.SetToken) error {
	return n.askLeader(ctx, change{Kind: recordCall, Token: token})
}

// LeaderHasToken is fsm.Machine.HasToken on the leader's state.
func (n *Node) LeaderHasToken(ctx context.Context, user string, hash commands.SecretHash) (bool, error) {
	err := n.askLeader(ctx, change{Kind: findToken, Token: &commands.SetToken{User: user, Hash: hash}})
	if errors.Is(err, ErrNoLeader) {
		return false, err
	}
	return err == nil, nil
}

// answerAboutCall is the leader's part in the methods above.
func (n *Node) answerAboutCall(asked change) error {
	switch r := n.reign.Load(); {
	case r == nil:
		return ErrNoLeader
	case asked.Call != nil:
		return r.record(n.serving, asked.Call)
	case asked.Token != nil && asked.Kind == findToken:
		return n.findToken(asked.Token)
	case asked.Token != nil:
		return r.record(n.serving, asked.Token)
	case asked.Asker == nil:
		return errors.New("the request names no call and no caller")
	}
	var refused *commands.Refusal
	n.applier.inspect(func(m fsm.Machine) { _, refused = m.Permit(asked.Asker.User, asked.Asker.Login, asked.Asker.Wanted) })
	if refused != nil {
		return errors.New(refused.Sentence())
	}
	return nil
}

func (n *Node) findToken(token *commands.SetToken) (err error) {
	n.applier.inspect(func(m fsm.Machine) {
		if !m.HasToken(token.User, token.Hash, time.Now().UnixNano()) {
			err = errors.New("the user has no such token")
		}
	})
	return err
}

func (r *reign) record(ctx context.Context, cmd commands.Command) error {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	r.batcher.own(commands.Envelope{Command: cmd})
	for applied := r.batcher.mark(); !applied(); {
		if !chans.Sleep(ctx, failoverPoll) {
			return ErrNoLeader
		}
	}
	return nil
}
