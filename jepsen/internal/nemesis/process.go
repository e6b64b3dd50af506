package nemesis

// killAtOnce freezes the nodes first, so that none outlives another.
func (b *blow) killAtOnce(nodes []int) {
	for _, i := range nodes {
		_ = b.site.Nodes.Freeze(i) // it may be dead already
	}
	for _, i := range nodes {
		b.site.expectEnd(i)
		b.site.Nodes.Kill(i)
	}
}

func (b *blow) startOnHeal(nodes ...int) {
	b.onHeal(func() {
		for _, i := range nodes {
			b.start(b.site, i)
		}
	})
}

func (b *blow) kill(nodes ...int) {
	b.Detail = b.site.ends(nodes)
	b.killAtOnce(nodes)
	b.startOnHeal(nodes...)
}

func (b *blow) stopOne() {
	i := b.anyNode()
	b.Detail = b.site.End(i)
	b.stop(i)
	b.startOnHeal(i)
}

// stop leaves a node's last words for start to judge.
func (b *blow) stop(i int) {
	b.site.expectEnd(i)
	if err := b.site.Nodes.Stop(i); b.site.Nodes.Failure(i) == nil {
		b.must(err)
	}
}

func (b *blow) freeze(nodes ...int) {
	b.Detail = b.site.ends(nodes)
	for _, i := range nodes {
		// Another fault may have ended the process, before or in between.
		_ = b.site.Nodes.Freeze(i)
		b.onHeal(func() { _ = b.site.Nodes.Thaw(i) })
	}
}

// expectEnd does not excuse a process that has ended already.
func (s *Site) expectEnd(i int) { s.states[i].downed = s.states[i].downed || s.Nodes.Running(i) }
