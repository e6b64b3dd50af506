package nemesis

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"raftmq/internal/chans"
	"raftmq/jepsen/internal/network"
)

const (
	// channelEnd dials for the channels of either site.
	channelEnd = "channel"
	// longestFlap is about an election timeout.
	longestFlap    = 700 * time.Millisecond
	longestPeerLag = 200 * time.Millisecond
)

// dialled selects the links that some nodes dial to others.
func (s *Site) dialled(from, to []int) network.Links {
	links := map[network.Link]bool{}
	for _, i := range from {
		for _, j := range to {
			links[network.Link{From: s.End(i), To: s.End(j)}] = true
		}
	}
	return func(link network.Link) bool { return links[link] }
}

func (s *Site) between(these, those []int) network.Links {
	out, in := s.dialled(these, those), s.dialled(those, these)
	return func(link network.Link) bool { return out(link) || in(link) }
}

// impose ends half of the time with a cut, so that held bytes are lost, not late.
func (b *blow) impose(links network.Links, condition network.Condition) {
	heal := b.Network.Impose(links, condition)
	b.onHeal(func() {
		if b.random.IntN(2) == 0 {
			b.Network.Cut(links)
		}
		heal()
	})
}

func (b *blow) isolate(nodes ...int) {
	b.Detail = b.site.ends(nodes)
	b.impose(b.site.between(nodes, b.others(nodes...)), network.Partitioned)
}

func (b *blow) oneWay() {
	node := []int{b.anyNode()}
	rest := b.others(node...)
	ways := []struct {
		cannot  string
		out, in network.Condition
	}{
		{"send", network.Condition{HoldOut: true}, network.Condition{HoldBack: true}},
		{"hear", network.Condition{HoldBack: true}, network.Condition{HoldOut: true}},
		{"dial", network.Partitioned, network.Condition{}},
		{"be dialled", network.Condition{}, network.Partitioned},
	}
	way := ways[b.random.IntN(len(ways))]
	b.Detail = b.site.ends(node) + " cannot " + way.cannot
	b.impose(b.site.dialled(node, rest), way.out)
	b.impose(b.site.dialled(rest, node), way.in)
}

func (b *blow) bridge() {
	sides := b.shuffled()[1:]
	left, right := sides[:len(sides)/2], sides[len(sides)/2:]
	b.Detail = b.site.ends(left) + " | " + b.site.ends(right)
	b.impose(b.site.between(left, right), network.Partitioned)
}

// repeat runs step again and again in the background, until the fault is healed.
func (b *blow) repeat(step func(context.Context, *rand.Rand)) {
	ctx, cancel := context.WithCancel(b.ctx)
	random, done := rand.New(rand.NewPCG(b.random.Uint64(), 0)), make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			step(ctx, random)
		}
	}()
	b.onHeal(func() {
		cancel()
		<-done
	})
}

func (b *blow) flap() {
	b.Detail = b.site.Name
	count := b.site.Nodes.Len()
	b.repeat(func(ctx context.Context, random *rand.Rand) {
		nodes, cutOff := random.Perm(count), random.IntN(1+count/2)
		defer b.Network.Impose(b.site.between(nodes[:cutOff], nodes[cutOff:]), network.Partitioned)()
		chans.Sleep(ctx, time.Duration(random.Int64N(int64(longestFlap))))
	})
}

// refuse gives followers the very sign by which they know a dead leader.
func (b *blow) refuse() {
	leader := b.leader()
	misled := b.others(leader)
	misled = misled[:1+b.random.IntN(len(misled))]
	slices.Sort(misled)
	b.Detail = fmt.Sprintf("%s, to %s", b.site.End(leader), b.site.ends(misled))
	b.impose(b.site.dialled(misled, []int{leader}), network.Condition{Refuse: true})
}

func (b *blow) slowPeers() {
	nodes, delay := b.some(), b.upTo(longestPeerLag).Round(time.Millisecond)
	b.Detail = fmt.Sprintf("%s, by %v", b.site.ends(nodes), delay)
	b.impose(b.site.between(nodes, b.site.all()), network.Condition{Delay: delay})
}

// cutChannel lets batches through and loses their answers, which leaves the
// sender in doubt.
func (b *blow) cutChannel() {
	b.Detail = "every channel"
	links := func(link network.Link) bool { return link.From == channelEnd }
	b.onHeal(func() { b.Network.Cut(links) })
	b.onHeal(b.Network.Impose(links, network.Condition{HoldBack: true}))
}
