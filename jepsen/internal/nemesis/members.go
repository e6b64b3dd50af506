package nemesis

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"raftmq/cluster"
	"raftmq/internal/chans"
	"raftmq/internal/localcluster"
	"raftmq/internal/seam/control"
	"raftmq/internal/wire"
	"raftmq/jepsen/internal/network"
)

const (
	// amnesiaLead is how long the majority runs ahead, and amnesiaChance how long
	// the rest then have to elect a leader that lacks its entries.
	amnesiaLead, amnesiaChance = 400 * time.Millisecond, 1500 * time.Millisecond
	// longestFall is how long retention may take to pass a follower by.
	longestFall = 15 * time.Second
	// A start and an install take some installSteps syncs.
	installStep, installSteps, installKills = 25 * time.Millisecond, 40, 3
	askInterval                             = 200 * time.Millisecond
)

// mended starts a fault that takes a node's data, or a copy of it, for good.
func (b *blow) mended() {
	b.mend(b.ctx, b.site)
	b.Start = b.Recorder.Now()
}

func (b *blow) wipeOne() {
	b.mended()
	i := b.anyNode()
	b.Detail = b.site.End(i)
	b.wipe(b.site, i)
	b.startOnHeal(i)
}

// amnesia tempts a wiped node to vote for one that lacks acknowledged entries.
// A sound cluster waits for those that are down.
func (b *blow) amnesia() {
	b.mended()
	leader := b.leader()
	followers := b.others(leader)
	count := (b.site.Nodes.Len() - 1) / 2
	behind, wiped, down := followers[:count], followers[count], append(followers[count+1:], leader)
	b.Detail = fmt.Sprintf("%s behind, %s wiped, %s down", b.site.ends(behind), b.site.End(wiped), b.site.ends(down))

	links := b.site.between(behind, b.others(behind...))
	heal := b.Network.Impose(links, network.Partitioned)
	chans.Sleep(b.ctx, amnesiaLead)
	b.killAtOnce(append([]int{wiped}, down...))
	b.wipe(b.site, wiped)
	b.Network.Cut(links)
	heal()
	b.start(b.site, wiped)
	chans.Sleep(b.ctx, amnesiaChance)
	b.startOnHeal(down...)
}

// ask makes a change through any node.
func ask(ctx context.Context, addresses []string, change wire.MemberChange) error {
	return (wire.Dialer{}).Call(ctx, addresses[rand.IntN(len(addresses))], wire.CallMembers, change, func(json.RawMessage) error { return nil })
}

// keepAsking asks for a change among the episode's other faults, which may
// rightly make it fail.
func (b *blow) keepAsking(addresses []string, change wire.MemberChange) {
	b.repeat(func(ctx context.Context, _ *rand.Rand) {
		if chans.Sleep(ctx, askInterval) && ask(ctx, addresses, change) == nil {
			<-ctx.Done()
		}
	})
}

func (b *blow) transfer() {
	i := b.follower()
	b.Detail = "to " + b.site.End(i)
	b.keepAsking(b.site.Nodes.Addresses(), wire.MemberChange{Change: wire.TransferLeadership, Name: b.site.Nodes.Name(i)})
}

func (b *blow) changeMembers() {
	b.mended()
	if count := b.site.Nodes.Len(); count == localcluster.MaxNodes || count > len(b.site.Addresses) {
		b.removeLast()
	} else {
		b.addOne()
	}
}

func (b *blow) addOne() {
	nodes := b.site.Nodes
	members := nodes.Addresses()
	i, err := nodes.Grow()
	if b.must(err); err != nil {
		return
	}
	b.Detail = "add " + b.site.End(i)
	change := wire.MemberChange{Change: wire.AddMember, Name: nodes.Name(i), Address: nodes.PeerAddress(i)}
	b.keepAsking(members, change)
	b.afterwards = func() {
		b.tend(b.ctx, b.Detail, func(ctx context.Context) error { return ask(ctx, members, change) })
	}
}

func (b *blow) removeLast() {
	nodes := b.site.Nodes
	last := nodes.Len() - 1
	b.Detail, b.leaving = "remove "+b.site.End(last), b.site
	staying, change := nodes.Addresses()[:last], wire.MemberChange{Change: wire.RemoveMember, Name: nodes.Name(last)}
	b.keepAsking(staying, change)
	b.afterwards = func() {
		b.tend(b.ctx, b.Detail, func(ctx context.Context) error {
			// It is refused once it has been done, so only the result tells.
			refusal := ask(ctx, staying, change)
			if !nodes.Removed(last) {
				return fmt.Errorf("it has not stopped; the request gave: %w", refusal)
			}
			status, err := nodes.Status(ctx, 0)
			if err == nil && slices.ContainsFunc(status.Members, func(m cluster.MemberStatus) bool { return m.Name == change.Name }) {
				return fmt.Errorf("%s still lists it", b.site.End(0))
			}
			return err
		})
		b.wipe(b.site, last)
		b.must(nodes.Shrink())
		b.leaving = nil
	}
}

// fallBehind keeps a follower down until the leader has dropped entries that it
// lacks, so that it must install a base, and interrupts that.
func (b *blow) fallBehind() {
	b.site = b.Sites[0] // the other logs too little
	b.settle(b.ctx, b.site)
	i := b.follower()
	b.kill(i)
	var had uint64
	for began := time.Now(); time.Since(began) < longestFall && chans.Sleep(b.ctx, askInterval); {
		if leader, err := b.site.member(b.ctx, b.leader()); err == nil && had == 0 {
			had = leader.LastIndex
		} else if err == nil && leader.History.FirstIndex > had+1 {
			b.Detail += fmt.Sprintf(", %d entries behind the base", leader.History.FirstIndex-1-had)
			break
		}
	}
	// Slow syncs draw the install out, and kills fall on its steps.
	b.set(b.site, []int{i}, func(s *control.Settings) { s.SyncDelay = installStep })
	for range installKills {
		b.start(b.site, i)
		chans.Sleep(b.ctx, b.upTo(installSteps*installStep))
		b.killAtOnce([]int{i})
	}
	b.set(b.site, []int{i}, func(s *control.Settings) { s.SyncDelay = 0 })
	b.start(b.site, i)
}
