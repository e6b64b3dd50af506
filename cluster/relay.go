package cluster

import (
	"context"
	"fmt"
	"net"
	"time"

	"raftmq/commands"
)

const (
	// relayWait bounds a relayed client's wait for a new leader to become ready,
	// and for its door. It is within the dialler's handshakeTimeout.
	relayWait = time.Second
	// maxRelayDials keeps all the clients that waited for a leader from falling on it
	// at once, and from crowding Raft's streams out of its maxHandshakes.
	maxRelayDials = 64
)

// Relay is the byte stream of a client that is connected to another node.
type Relay struct {
	// Conn is the receiver's to close.
	Conn net.Conn
	// Client is the socket as the other node sees it.
	Client commands.Origin
}

// DialLeader opens a byte stream to the present leader, where it arrives on
// Relayed. The context bounds only the dialling. It returns ErrNoLeader when
// no other node is known to lead.
func (n *Node) DialLeader(ctx context.Context, client commands.Origin) (net.Conn, error) {
	leader, ok := n.leader.other()
	if !ok {
		return nil, ErrNoLeader
	}
	select {
	case n.relayDials <- struct{}{}:
		defer func() { <-n.relayDials }()
	case <-ctx.Done():
		return nil, fmt.Errorf("relaying to the leader, %s: %d other clients are being put through", leader.name(), maxRelayDials)
	}
	conn, _, err := n.dial(ctx, hello{Kind: relayStream, To: leader, Client: client})
	if err != nil {
		return nil, fmt.Errorf("relaying to the leader, %s: %w", leader.name(), err)
	}
	return conn, nil
}

// Relayed yields the streams that other nodes open with DialLeader. It is
// never closed.
func (n *Node) Relayed() <-chan Relay { return n.relayed }

// awaitReady reports whether this node can serve clients, waiting if it has
// just been elected: its followers know that before it is ready.
func (n *Node) awaitReady(c *consensus) bool {
	deadline := time.After(relayWait)
	for {
		leadership, changed := n.Leadership()
		if leadership.Self {
			return true
		}
		if n.serving.Err() != nil || c.view().leader != c.self {
			return false
		}
		select {
		case <-changed:
		case <-n.serving.Done():
		case <-deadline:
			return false
		}
	}
}

func (n *Node) acceptRelay(conn net.Conn, client commands.Origin) {
	select {
	case n.relayed <- Relay{Conn: conn, Client: client}:
		return
	case <-n.serving.Done():
	case <-time.After(relayWait):
	}
	conn.Close()
}
