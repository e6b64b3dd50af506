package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"raftmq/mq"
)

type dialled struct {
	address string
	socket  *Socket
	err     error
}

// Survey greets all the nodes at once, and returns a socket to the best way to
// a leader, or else the reason why there is none. It takes at once a node that
// leads in term or later; otherwise it waits for the rest, but no longer than
// grace after the first greeting, because a frozen node never answers.
func Survey(ctx context.Context, addresses []string, term uint64, grace time.Duration) (*Socket, *mq.Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan dialled)
	for _, address := range addresses {
		go func() {
			socket, err := Dial(ctx, address)
			results <- dialled{address, socket, err}
		}()
	}

	var best *Socket
	var findings []string
	for range addresses {
		result := <-results
		socket := result.socket
		if socket == nil {
			if errors.Is(result.err, context.Canceled) || errors.Is(result.err, context.DeadlineExceeded) {
				result.err = fmt.Errorf("%s: no answer", result.address)
			}
			findings = append(findings, result.err.Error())
			continue
		}
		findings = append(findings, fmt.Sprintf("%s: node %q knows no leader", socket.Address, socket.Greeting.Node))
		if socket.Greeting.Leads && socket.Greeting.Term >= term {
			cancel()
		}
		switch {
		case best == nil:
			best = socket
			defer time.AfterFunc(grace, cancel).Stop()
		case socket.Greeting.Better(best.Greeting):
			best.Conn.Close()
			best = socket
		default:
			socket.Conn.Close()
		}
	}

	slices.Sort(findings)
	switch list := strings.Join(findings, "; "); {
	case best == nil:
		return nil, &mq.Error{Reason: mq.HostNotAvailable, Detail: "no node answers (" + list + ")"}
	case !best.Greeting.KnowsLeader:
		best.Conn.Close()
		return nil, &mq.Error{Reason: mq.QueueManagerNotAvailable,
			Detail: "the cluster has no leader; it needs a quorum, which is a majority of its nodes (" + list + ")"}
	}
	return best, nil
}

// Better reports whether g's node is a better way to the leader than other's.
func (g *Greeting) Better(other Greeting) bool {
	switch {
	case g.KnowsLeader != other.KnowsLeader:
		return g.KnowsLeader
	case g.Term != other.Term:
		return g.Term > other.Term
	default:
		return g.Leads && !other.Leads
	}
}
