// Package network carries every socket of a round through a proxy on loopback,
// so that links can be slowed, held and cut without root.
package network

import (
	"net"
	"sync"
	"time"
)

// Link is the sockets that one end dials to another.
type Link struct{ From, To string }

// Links selects links.
type Links func(Link) bool

// Condition is what ails a link. Bytes that are held arrive once it is healed,
// as TCP's retransmissions would, and so does the news of a closed socket.
type Condition struct {
	HoldOut, HoldBack bool // what the dialler sends, and what it is sent
	Refuse            bool // a firewall's reset, though the target is alive
	Delay             time.Duration
	// Trickle, if not zero, is how many bytes pass after each Delay.
	Trickle int
}

// Partitioned passes nothing either way.
var Partitioned = Condition{HoldOut: true, HoldBack: true}

type rule struct {
	links Links
	Condition
}

// Network is a set of proxies. It is safe for concurrent use.
type Network struct {
	mu      sync.Mutex
	changed sync.Cond
	rules   map[*rule]struct{}
	pipes   map[*pipe]struct{}
	peers   map[string]string // names by address
}

// New returns a network in good health.
func New() *Network {
	n := &Network{rules: map[*rule]struct{}{}, pipes: map[*pipe]struct{}{}, peers: map[string]string{}}
	n.changed.L = &n.mu
	return n
}

// Impose puts links in a condition until heal is called.
func (n *Network) Impose(links Links, condition Condition) (heal func()) {
	r := &rule{links, condition}
	n.change(func() { n.rules[r] = struct{}{} })
	if condition.Refuse {
		n.Cut(links)
	}
	return func() { n.change(func() { delete(n.rules, r) }) }
}

// Cut closes the links' open sockets, and loses the bytes that were held.
func (n *Network) Cut(links Links) {
	n.change(func() {
		for p := range n.pipes {
			if links(p.link) {
				n.drop(p)
			}
		}
	})
}

func (n *Network) change(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	n.changed.Broadcast()
}

// condition adds up the rules for a link. The lock is held.
func (n *Network) condition(link Link) (sum Condition) {
	for r := range n.rules {
		if r.links(link) {
			sum = Condition{
				HoldOut: sum.HoldOut || r.HoldOut, HoldBack: sum.HoldBack || r.HoldBack, Refuse: sum.Refuse || r.Refuse,
				Delay: sum.Delay + r.Delay, Trickle: max(sum.Trickle, r.Trickle),
			}
		}
	}
	return sum
}

func listen(serve func(net.Conn)) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(conn)
		}
	}()
	return listener, nil
}

// Forward opens a port whose sockets go over a link to the target.
func (n *Network) Forward(link Link, target string) (net.Listener, error) {
	return listen(func(near net.Conn) { n.carry(link, near, target, func(bool) {}) })
}
