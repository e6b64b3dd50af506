package nemesis

import (
	"context"
	"slices"
	"time"

	"raftmq/internal/chans"
	"raftmq/jepsen/internal/history"
)

// Fault is one kind of harm.
type Fault struct {
	Name, Summary string
	family        string
	do            func(*blow)
	// grave faults take a node's data or its membership. One comes first in its
	// episode, once all the nodes are in sync, so that only a minority ever suffers.
	grave bool
}

// The faults that need something of their round.
const (
	Retention  = "retention"   // a short history
	CutChannel = "cut-channel" // a second site
)

// All lists the faults.
func All() []Fault {
	const process, network, client, clock, disk, members = "process", "network", "client", "clock", "disk", "members"
	return []Fault{
		{Name: "kill-leader", Summary: "SIGKILL of the leader", family: process, do: func(b *blow) { b.kill(b.leader()) }},
		{Name: "kill-follower", Summary: "SIGKILL of a follower", family: process, do: func(b *blow) { b.kill(b.follower()) }},
		{Name: "kill-all", Summary: "SIGKILL of every node at once", family: process, do: func(b *blow) { b.kill(b.site.all()...) }},
		{Name: "stop", Summary: "a clean stop of a node", family: process, do: (*blow).stopOne},
		{Name: "pause-leader", Summary: "SIGSTOP of the leader", family: process, do: func(b *blow) { b.freeze(b.leader()) }},
		{Name: "pause-some", Summary: "SIGSTOP of any of the nodes, or all", family: process, do: func(b *blow) { b.freeze(b.some()...) }},

		{Name: "isolate-leader", Summary: "the leader is cut off from its peers, but not its clients", family: network, do: func(b *blow) { b.isolate(b.leader()) }},
		{Name: "split", Summary: "a minority of any nodes is cut off", family: network, do: func(b *blow) { b.isolate(b.minority()...) }},
		{Name: "one-way", Summary: "a node cannot send, hear, dial or be dialled", family: network, do: (*blow).oneWay},
		{Name: "bridge", Summary: "two sides reach each other only through one node", family: network, do: (*blow).bridge},
		{Name: "flapping", Summary: "partitions that change several times a second", family: network, do: (*blow).flap},
		{Name: "refuse", Summary: "a living leader's port seems closed to some of its peers", family: network, do: (*blow).refuse},
		{Name: "slow-peers", Summary: "delay between the nodes", family: network, do: (*blow).slowPeers},
		{Name: CutChannel, Summary: "the link between two clusters goes deaf, and is then cut", family: network, do: (*blow).cutChannel},

		{Name: "slow-clients", Summary: "clients' bytes trickle", family: client, do: (*blow).slowClients},
		{Name: "cut-clients", Summary: "clients' sockets lose replies, and are cut again and again", family: client, do: (*blow).cutClients},
		{Name: "mute-clients", Summary: "clients are cut off in silence, often beyond their leases", family: client, do: (*blow).muteClients},
		{Name: "kill-clients", Summary: "clients die in the middle of their calls", family: client, do: (*blow).killClients},

		{Name: "clock-skew", Summary: "a minority's clock is wrong by up to 10 s", family: clock, do: func(b *blow) { b.shiftClock(10*time.Second, false) }},
		{Name: "clock-jump", Summary: "a minority's clock jumps about by up to 20 years", family: clock, do: func(b *blow) { b.shiftClock(20*year, true) }},

		{Name: "power-loss", Summary: "every node dies at once, and its unsynced writes are dropped", family: disk, do: (*blow).dropWrites},
		{Name: "torn-writes", Summary: "the same, but any of their sectors survive", family: disk, do: (*blow).tearWrites},
		{Name: "failed-sync", Summary: "syncs fail on some nodes, or all", family: disk, do: (*blow).failSyncs},
		{Name: "slow-disk", Summary: "syncs take up to half a second", family: disk, do: (*blow).slowDisk},
		{Name: "full-disk", Summary: "no byte is free on some nodes, or all", family: disk, do: (*blow).fillDisk},
		{Name: "bit-flip", Summary: "bits flip in one node's files, stopped or running", family: disk, do: (*blow).flipBits, grave: true},
		{Name: "truncate-file", Summary: "one of a node's files is cut short", family: disk, do: (*blow).truncateFile, grave: true},
		{Name: "delete-file", Summary: "one of a node's files is deleted", family: disk, do: (*blow).deleteFile, grave: true},

		{Name: "wipe", Summary: "a node comes back empty", family: members, do: (*blow).wipeOne, grave: true},
		{Name: "amnesia", Summary: "of those that hold the latest entries, one is wiped and the rest are down", family: members, do: (*blow).amnesia, grave: true},
		{Name: "members", Summary: "a member is added or removed", family: members, do: (*blow).changeMembers, grave: true},
		{Name: "transfer", Summary: "leadership is handed over", family: members, do: (*blow).transfer},
		{Name: Retention, Summary: "every other round keeps a tiny history, and a follower falls behind its base", family: members, do: (*blow).fallBehind, grave: true},
	}
}

// blow is one fault as it is done to one site. It sets Detail unless it found
// nothing to do, and then it does not count.
type blow struct {
	*Nemesis
	history.Fault
	ctx  context.Context
	site *Site

	lasts time.Duration // at least
	undo  []func()
	// afterwards runs once the episode is over and clients are served again.
	afterwards func()
}

func (b *blow) onHeal(undo func()) { b.undo = append(b.undo, undo) }

func (b *blow) heal() {
	chans.Sleep(b.ctx, b.Start+b.lasts-b.Recorder.Now())
	for _, undo := range b.undo {
		undo()
	}
	if b.End, b.Far = b.Recorder.Now(), b.site != b.Sites[0]; b.Detail != "" {
		b.Recorder.Edit(func(r *history.Round) { r.Faults = append(r.Faults, b.Fault) })
	}
}

func (b *blow) upTo(longest time.Duration) time.Duration {
	return time.Duration(b.random.Int64N(int64(longest)))
}

func (b *blow) shuffled() []int { return b.random.Perm(b.site.Nodes.Len()) }

// leader is any node, while none leads.
func (b *blow) leader() int {
	if leader := b.site.leader(b.ctx); leader != noNode {
		return leader
	}
	return b.shuffled()[0]
}

func (b *blow) others(nodes ...int) []int {
	return slices.DeleteFunc(b.shuffled(), func(i int) bool { return slices.Contains(nodes, i) })
}

func (b *blow) follower() int { return b.others(b.leader())[0] }

// anyNode is the leader half of the time.
func (b *blow) anyNode() int {
	if b.random.IntN(2) == 0 {
		return b.leader()
	}
	return b.follower()
}

func (b *blow) upToNodes(most int) []int {
	first := b.anyNode()
	return append([]int{first}, b.others(first)[:b.random.IntN(most)]...)
}

func (b *blow) some() []int     { return b.upToNodes(b.site.Nodes.Len()) }
func (b *blow) minority() []int { return b.upToNodes((b.site.Nodes.Len() - 1) / 2) }
