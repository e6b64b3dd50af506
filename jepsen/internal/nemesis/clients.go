package nemesis

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"raftmq/internal/chans"
	"raftmq/jepsen/internal/network"
	"raftmq/jepsen/internal/workload"
)

const (
	longestClientLag = 30 * time.Millisecond
	// trickleBytes splits most frames, and still lets a huge body through in time.
	trickleBytes = 97
	longestDeaf  = 300 * time.Millisecond
)

// Clients gives each connection a way of its own, so that it can be singled out.
// It is safe for concurrent use.
type Clients struct {
	Network *network.Network

	mu    sync.Mutex
	kills map[string]func() // by connection
}

// Route opens a connection's way to a site.
func (c *Clients) Route(ctx context.Context, s *Site, conn string) (workload.Way, error) {
	proxies, addresses, err := s.forward(c.Network, conn)
	if err != nil {
		return workload.Way{}, err
	}
	nodes := make([]string, len(addresses))
	for i := range nodes {
		nodes[i] = s.End(i)
	}
	life, die := context.WithCancel(ctx)
	var revive func()
	kill := sync.OnceFunc(func() {
		revive = c.Network.Impose(from(conn), network.Condition{Refuse: true})
		die()
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kills == nil {
		c.kills = map[string]func(){}
	}
	c.kills[conn] = kill
	return workload.Way{Servers: strings.Join(addresses, ","), Nodes: nodes, Life: life, Close: func() {
		c.take(conn)
		closeAll(proxies)
		kill() // what the network still holds of it must not arrive later
		revive()
	}}, nil
}

func (c *Clients) take(conn string) (kill func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kill = c.kills[conn]
	delete(c.kills, conn)
	return kill
}

func from(conns ...string) network.Links {
	return func(link network.Link) bool { return slices.Contains(conns, link.From) }
}

// pickClients chooses up to one in so many of the living connections.
func (b *blow) pickClients(oneIn int) []string {
	b.Clients.mu.Lock()
	conns := slices.Sorted(maps.Keys(b.Clients.kills))
	b.Clients.mu.Unlock()
	if len(conns) == 0 {
		return nil
	}
	b.random.Shuffle(len(conns), func(i, j int) { conns[i], conns[j] = conns[j], conns[i] })
	conns = conns[:1+b.random.IntN(1+(len(conns)-1)/oneIn)]
	b.Detail, b.Conns = fmt.Sprintf("%d of the clients", len(conns)), conns
	return conns
}

func (b *blow) slowClients() {
	b.impose(from(b.pickClients(1)...), network.Condition{Delay: b.upTo(longestClientLag), Trickle: trickleBytes})
}

// cutClients loses replies to commands that were applied, so they are sent again.
func (b *blow) cutClients() {
	links := from(b.pickClients(1)...)
	b.repeat(func(ctx context.Context, random *rand.Rand) {
		heal := b.Network.Impose(links, network.Condition{HoldBack: true})
		chans.Sleep(ctx, time.Duration(random.Int64N(int64(longestDeaf))))
		b.Network.Cut(links)
		heal()
		chans.Sleep(ctx, time.Duration(random.Int64N(int64(longestDeaf))))
	})
}

// muteClients lasts for about a lease, so that some end and some just do not.
func (b *blow) muteClients() {
	b.impose(from(b.pickClients(2)...), network.Partitioned)
	b.lasts = workload.Lease - time.Second + b.upTo(2*time.Second)
}

// killClients is, to a broker, SIGKILL: the sockets close and never come back.
// The clients stay in this process, so their last calls are on record. They go
// deaf first, which leaves those calls in doubt.
func (b *blow) killClients() {
	conns := b.pickClients(2)
	defer b.Network.Impose(from(conns...), network.Condition{HoldBack: true})()
	chans.Sleep(b.ctx, b.upTo(longestDeaf))
	for _, conn := range conns {
		if kill := b.Clients.take(conn); kill != nil {
			kill()
		}
	}
}
