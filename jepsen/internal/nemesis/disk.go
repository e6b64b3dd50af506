package nemesis

import (
	"fmt"
	"time"

	"raftmq/internal/chans"
	"raftmq/internal/seam/control"
)

const longestSync, failingSync = 500 * time.Millisecond, 40 * time.Millisecond

func (b *blow) dropWrites() { b.losePower(control.Drop) }
func (b *blow) tearWrites() { b.losePower(control.Tear) }

func (b *blow) losePower(loss control.Loss) {
	// Slow syncs make it likely that the cut finds an append on its way.
	nodes, undone := b.site.all(), 0
	b.set(b.site, nodes, func(s *control.Settings) { s.SyncDelay = b.upTo(failingSync) })
	chans.Sleep(b.ctx, b.upTo(4*failingSync))
	b.killAtOnce(nodes)
	b.set(b.site, nodes, func(s *control.Settings) { s.SyncDelay = 0 })
	for _, i := range nodes {
		count, err := control.LosePower(b.site.control(i), loss, b.random)
		b.must(err)
		undone += count
	}
	b.Detail = fmt.Sprintf("%s, with %d changes unsynced", b.site.Name, undone)
	b.startOnHeal(nodes...)
}

// ail gives some nodes' disks a trouble until it is healed.
func (b *blow) ail(trouble func(s *control.Settings, on bool)) (nodes []int) {
	nodes = b.some()
	b.Detail = b.site.ends(nodes)
	b.set(b.site, nodes, func(s *control.Settings) { trouble(s, true) })
	b.onHeal(func() { b.set(b.site, nodes, func(s *control.Settings) { trouble(s, false) }) })
	return nodes
}

func (b *blow) failSyncs() {
	nodes := b.ail(func(s *control.Settings, on bool) { s.FailSync = on })
	for _, i := range nodes {
		b.site.states[i].syncsFailed = true
	}
	b.startOnHeal(nodes...)
}

func (b *blow) fillDisk() {
	for _, i := range b.ail(func(s *control.Settings, on bool) { s.DiskFull = on }) {
		b.site.states[i].diskFilled = true
	}
}

func (b *blow) slowDisk() {
	delay := b.upTo(longestSync).Round(time.Millisecond)
	b.ail(func(s *control.Settings, on bool) {
		if s.SyncDelay = 0; on {
			s.SyncDelay = delay
		}
	})
	b.Detail += fmt.Sprintf(", by %v", delay)
}
