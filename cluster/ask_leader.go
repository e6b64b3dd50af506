package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"raftmq/commands"
	"raftmq/internal/chans"
)

const (
	// changeTimeout bounds the leader's part in a change, within handshakeTimeout.
	changeTimeout = 1500 * time.Millisecond
	// changePatience is how long a node goes on looking for a leader to ask.
	changePatience = 15 * time.Second
)

type changeKind string

const (
	addMember    changeKind = "add"
	removeMember changeKind = "remove"
	transferLead changeKind = "transfer"
	lookAround   changeKind = "look" // a follower has news in its report
	permitCall   changeKind = "permit"
	recordCall   changeKind = "record"
	findToken    changeKind = "token"
)

// change is what a node asks of the leader, on a control stream.
type change struct {
	Kind  changeKind         `json:"kind"`
	Peer  Peer               `json:"peer"`
	Asker *asker             `json:"asker,omitempty"`
	Call  *commands.Called   `json:"call,omitempty"`
	Token *commands.SetToken `json:"token,omitempty"`
	// WasMember says that the asker knew Peer as a member when it began, and Again
	// that it may have asked before. Together they tell a removal whose answer was
	// lost from that of a stranger.
	WasMember bool `json:"was_member,omitempty"`
	Again     bool `json:"again,omitempty"`
}

func (n *Node) askLeader(ctx context.Context, asked change) error {
	ctx, cancel := context.WithTimeout(ctx, changePatience)
	defer cancel()
	for {
		err := ErrNoLeader
		if leadership, _ := n.Leadership(); leadership.Self {
			err = n.change(asked)
		} else if leader, ok := n.leader.other(); ok {
			err = n.forward(ctx, leader, asked)
		}
		if !errors.Is(err, ErrNoLeader) {
			return err
		}
		if asked.Again = true; !chans.Sleep(ctx, failoverStep) {
			return fmt.Errorf("no leader took the request: %w", err)
		}
	}
}

func (n *Node) forward(ctx context.Context, leader memberID, asked change) error {
	conn, _, err := n.dial(ctx, hello{Kind: controlStream, To: leader, Change: &asked})
	switch refused, ok := errors.AsType[refusal](err); {
	case err == nil:
		return conn.Close()
	case ok && string(refused) != ErrNoLeader.Error():
		return errors.New(string(refused))
	default:
		return ErrNoLeader
	}
}

// answerChange serves a change that another member has forwarded.
func (n *Node) answerChange(h hello) refusal {
	if self := n.dir.stable.identity(); !self.formed() || h.Cluster != self.Cluster {
		return "this node belongs to another cluster"
	}
	if err := n.change(*h.Change); err != nil {
		return refusal(err.Error())
	}
	return ""
}

// change is the leader's part. ErrNoLeader means that it is to be asked again.
func (n *Node) change(asked change) error {
	if asked.Kind == permitCall || asked.Kind == recordCall || asked.Kind == findToken {
		return n.answerAboutCall(asked)
	}
	c := n.consensus.Load()
	if c == nil || n.reign.Load() == nil {
		return ErrNoLeader
	}
	defer chans.Nudge(n.news)
	if asked.Kind == lookAround {
		return nil
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	ctx, cancel := context.WithTimeout(n.serving, changeTimeout)
	defer cancel()
	switch asked.Kind {
	case addMember:
		return n.add(ctx, c, asked.Peer)
	case removeMember:
		return n.remove(ctx, c, asked)
	case transferLead:
		return n.transfer(ctx, c, asked.Peer.Name)
	default:
		return fmt.Errorf("this node does not know the change %q", asked.Kind)
	}
}
