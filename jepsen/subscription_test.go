package main

import "testing"

func TestDurableSubscriptionCollectsAcrossKillsOfTheLeaderAndOfAllNodes(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.run("", "sub", "finance/#", "--durable", "books", "--wait", "0")
	l.run("not finance\n", "pub", "sport/results")

	p := l.startProducer("pub", "finance/payments/eur", "--persistent")
	leader := l.settledLeader()
	midBurst := func(fault func()) {
		before := p.written
		fed := p.feed(burstLines)
		p.awaitStored(before + 1)
		fault()
		p.awaitStored(p.written)
		l.must(<-fed)
	}
	midBurst(func() { l.nodes.Kill(leader) })
	l.must(l.nodes.Restart(leader))
	l.settledLeader()
	midBurst(l.restartAll)
	l.must(p.stdin.Close())
	l.succeeded(p.cmd, p.wait())
	l.run(numbers(p.written+1, p.written+10), "pub", "finance")

	// What the consumer has taken must not come again after another restart.
	got := l.run("", "sub", "--durable", "books", "--count", "1000", "--wait", "0")
	l.restartAll()
	got += l.run("", "sub", "--durable", "books", "--wait", "0")
	if count := l.counted("the subscription", got); count != p.written+10 {
		t.Fatalf("the subscription gave %d messages, want %d", count, p.written+10)
	}
	if again := l.run("", "sub", "--durable", "books", "--wait", "0"); again != "" {
		t.Fatalf("messages came a second time: %.200q", again)
	}
}
