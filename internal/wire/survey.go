package wire

import (
	"cmp"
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

// Sought is what a client knows of its leader. It is zero before the first.
type Sought struct {
	Cluster string
	Term    uint64 // or a later one
}

// Survey greets all the nodes at once, and returns a socket to the best way to
// a leader, or else the reason why there is none. It takes at once a node that
// leads in the term sought; otherwise it waits for the rest, but no longer than
// grace after the first greeting, because a frozen node never answers. A node of
// another cluster is taken only if none of the one sought answers, as after a restore.
// The reason is mq.TLSError only if it is that of every node.
func (d Dialer) Survey(ctx context.Context, addresses []string, sought Sought, grace time.Duration) (*Socket, *mq.Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan dialled)
	for _, address := range addresses {
		go func() {
			socket, err := d.Dial(ctx, address)
			results <- dialled{address, socket, err}
		}()
	}

	var own, strangers *Socket // the best of each
	var findings []string
	var tlsErrors int
	for range addresses {
		result := <-results
		socket := result.socket
		if socket == nil {
			if errors.Is(result.err, context.Canceled) || errors.Is(result.err, context.DeadlineExceeded) {
				result.err = fmt.Errorf("%s: no answer", result.address)
			}
			if DialReason(result.err) == mq.TLSError {
				tlsErrors++
			}
			findings = append(findings, result.err.Error())
			continue
		}
		greeting, finding := &socket.Greeting, "knows no leader"
		if sought.Cluster != "" && greeting.Cluster != sought.Cluster {
			finding, strangers = "is not in this client's cluster", better(strangers, socket)
		} else {
			if greeting.Leads && greeting.Term >= sought.Term {
				cancel()
			} else if own == nil {
				defer time.AfterFunc(grace, cancel).Stop()
			}
			own = better(own, socket)
		}
		findings = append(findings, fmt.Sprintf("%s: node %q %s", socket.Address, greeting.Node, finding))
	}
	if own != nil && strangers != nil {
		strangers.Conn.Close()
	}

	best := cmp.Or(own, strangers)
	slices.Sort(findings)
	switch list := strings.Join(findings, "; "); {
	case tlsErrors > 0 && tlsErrors == len(addresses):
		return nil, &mq.Error{Reason: mq.TLSError, Detail: list}
	case best == nil:
		return nil, &mq.Error{Reason: mq.HostNotAvailable, Detail: "no node answers (" + list + ")"}
	case !best.Greeting.KnowsLeader:
		best.Conn.Close()
		return nil, &mq.Error{Reason: mq.QueueManagerNotAvailable,
			Detail: "the cluster has no leader; it needs a quorum, which is a majority of its nodes (" + list + ")"}
	}
	return best, nil
}

// better keeps one of two sockets, and closes the other. The first may be nil.
func better(best, next *Socket) *Socket {
	if best == nil {
		return next
	}
	if next.Greeting.Better(best.Greeting) {
		best, next = next, best
	}
	next.Conn.Close()
	return best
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
