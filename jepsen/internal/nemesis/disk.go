package nemesis

import (
	"fmt"
	"syscall"
	"time"

	"raftmq/internal/seam/control"
)

const longestSync = 500 * time.Millisecond

func (b *blow) dropWrites() { b.losePower(control.Drop) }
func (b *blow) tearWrites() { b.losePower(control.Tear) }

func (b *blow) losePower(loss control.Loss) {
	nodes, undone := b.site.all(), 0
	b.killAtOnce(nodes)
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
		b.site.states[i].excuse = syscall.EIO.Error()
	}
	b.startOnHeal(nodes...)
}

func (b *blow) fillDisk() { b.ail(func(s *control.Settings, on bool) { s.DiskFull = on }) }

func (b *blow) slowDisk() {
	delay := b.upTo(longestSync).Round(time.Millisecond)
	b.ail(func(s *control.Settings, on bool) {
		if s.SyncDelay = 0; on {
			s.SyncDelay = delay
		}
	})
	b.Detail += fmt.Sprintf(", by %v", delay)
}
