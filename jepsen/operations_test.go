package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"raftmq/cluster"
	"raftmq/internal/localcluster"
)

// refused runs a command that must fail, and returns its stderr.
func (l *lab) refused(stdin string, args ...string) string {
	l.Helper()
	cmd := l.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.Output(); err == nil {
		l.Fatalf("%v succeeded:\n%.2000s", args, output)
	}
	return cmd.Stderr.(*bytes.Buffer).String()
}

func (l *lab) members() (members []cluster.MemberStatus) {
	l.Helper()
	for line := range strings.Lines(l.run("", "members", "list", "--json")) {
		var member cluster.MemberStatus
		l.must(json.Unmarshal([]byte(line), &member))
		members = append(members, member)
	}
	return members
}

// inSync waits until the cluster is exactly so many voters, all in sync.
func (l *lab) inSync(voters int) {
	l.Helper()
	output := l.run("", "status", "--wait", "60s", "--in-sync", "--json")
	if strings.Count(output, "\n") != voters || strings.Count(output, `"voter":true`) != voters {
		l.Fatalf("want %d voters:\n%s", voters, output)
	}
}

func (l *lab) holds(queue string, want int) {
	l.Helper()
	if count := l.counted(queue, l.run("", "get", queue)); count != want {
		l.Fatalf("%s held %d messages, want %d", queue, count, want)
	}
}

type lockedBuffer struct {
	mu    sync.Mutex
	text  []byte
	lines int
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text, b.lines = append(b.text, p...), b.lines+bytes.Count(p, []byte("\n"))
	return len(p), nil
}

func (b *lockedBuffer) count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lines
}

// underLoad runs work while one put and one get are busy with Q. They must see no
// error, and each message must arrive once and in order. Work calls flowing to
// wait until more have gone through. COPY keeps them all, and their number is returned.
func (l *lab) underLoad(work func(flowing func())) int {
	l.Helper()
	// The feed waits for get, or a slow machine would be given ever more to do.
	const linesATick, tick, mostAhead = 50, 10 * time.Millisecond, 2000
	var got lockedBuffer
	get := l.command("get", "Q", "--wait", testLimit.String())
	get.Stdout = &got
	l.must(get.Start())
	ended := make(chan error, 1)
	go func() { ended <- get.Wait() }()
	received := func(count int) {
		l.Helper()
		l.await("messages to arrive", func() bool { return len(ended) > 0 || got.count() >= count })
		if len(ended) > 0 {
			l.Fatalf("get ended: %v\n%v", <-ended, get.Stderr)
		}
	}

	p := l.startProducer("put", "Q")
	stop, fed := make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			select {
			case <-stop:
				fed <- p.stdin.Close()
				return
			case <-time.After(tick):
				if p.written-got.count() >= mostAhead {
					continue
				}
				if err := <-p.feed(linesATick); err != nil {
					fed <- err
					return
				}
			}
		}
	}()
	flowing := func() {
		l.Helper()
		target := p.stored() + 4*linesATick
		p.awaitStored(target)
		received(target)
	}
	flowing()
	work(flowing)
	flowing()

	close(stop)
	l.must(<-fed)
	l.succeeded(p.cmd, p.wait())
	received(p.written)
	l.must(get.Process.Signal(os.Interrupt))
	l.Log("get, once interrupted:", <-ended)
	if count := l.counted("Q", string(got.text)); count != p.written || p.stored() != p.written {
		l.Fatalf("%d lines were fed, %d acknowledged and %d got", p.written, p.stored(), count)
	}
	return p.written
}

func (l *lab) grow(size int, flowing func()) {
	l.Helper()
	for l.nodes.Len() < size {
		added, err := l.nodes.Grow()
		l.must(err)
		l.contains(l.run("", "members", "add", l.nodes.Peer(added)), l.nodes.Name(added)+" is a member, and votes")
		flowing()
	}
	l.inSync(size)
}

func TestOneNodeGrowsToFiveAndShrinksToThreeUnderLoad(t *testing.T) {
	t.Parallel()
	l := operatedLab(t, localcluster.Options{Nodes: 1, PeerPort: true})
	total := l.underLoad(func(flowing func()) {
		l.grow(3, flowing)
		l.grow(5, flowing)

		l.contains(l.run("", "members", "transfer", "n5"), "n5 leads")
		flowing()
		l.contains(l.run("", "members", "remove", "n5"), "Voters: 4")
		l.await("the removed leader to stop", func() bool {
			select {
			case <-l.nodes.Exited(4):
				return true
			default:
				return false
			}
		})
		l.must(l.nodes.Shrink())
		flowing()

		l.must(l.nodes.Shrink()) // this one is dead before it is removed
		l.contains(l.run("", "members", "remove", "n4"), "Voters: 3, of which 1 may fail")
		l.inSync(3)
	})
	// The messages must now come from a node that was added.
	l.nodes.Kill(0)
	l.holds("COPY", total)
}

func TestAWipedNodeRejoinsUnderLoad(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	var wiped int
	total := l.underLoad(func(flowing func()) {
		wiped = l.settledLeader()
		l.must(l.nodes.Wipe(wiped))
		flowing()
		l.must(l.nodes.Restart(wiped))
		l.inSync(3)
		l.run("", "members", "transfer", l.nodes.Name(wiped))
	})
	l.nodes.Kill((wiped + 1) % 3)
	l.holds("COPY", total)
}

func TestARollingRestartShowsClientsNoError(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	total := l.underLoad(func(flowing func()) {
		for i := range l.nodes.Len() {
			if i > 0 { // the hard case, for all but the first, which takes its chance
				l.run("", "members", "transfer", l.nodes.Name(i))
			}
			l.must(l.nodes.Stop(i))
			flowing()
			l.must(l.nodes.Restart(i))
			l.inSync(3)
		}
	})
	l.holds("COPY", total)
}

func TestRecoveryFromALostQuorum(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	const before, after = 3000, 100
	l.run(numbers(1, before), "put", "Q")
	l.inSync(3)
	l.must(l.nodes.Wipe(1))
	l.must(l.nodes.Wipe(2))
	recovery := []string{"members", "recover", "--data", l.nodes.DataDir(0), "--name", "n1", "--peers", l.nodes.Peers()}
	l.contains(l.refused("", append(recovery, "--confirm")...), "another node is running on it")

	l.nodes.Kill(0)
	l.contains(l.refused("", recovery...), "nothing was changed; give --confirm")
	l.contains(l.run("", append(recovery, "--confirm")...), "ends at entry", "lost for good")
	l.restartAll()
	l.inSync(3)
	l.run(numbers(before+1, before+after), "put", "Q")
	l.nodes.Kill(0)
	l.holds("Q", before+after)
	l.holds("COPY", before+after)
}
