package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

// diskUse adds up a folder's files, some of which a running node may be removing.
func diskUse(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// watchDisks samples the data directories until it is asked for the largest seen.
func (l *lab) watchDisks() (peak func() int64) {
	ctx, stop := context.WithCancel(l.ctx)
	var most int64
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			for i := range l.nodes.Len() {
				most = max(most, diskUse(l.nodes.DataDir(i)))
			}
		}
	})
	return func() int64 {
		stop()
		watching.Wait()
		return most
	}
}

// passThrough puts that many bytes on a queue and takes them off again, 16 MiB at a time.
func (l *lab) passThrough(conn *client.Conn, name string, total int64) {
	l.Helper()
	const bodyBytes, perRound = 64 << 10, 256
	queue, err := conn.Open(l.ctx, name, mq.Input|mq.Output)
	l.must(err)
	message := &mq.Message{Body: bytes.Repeat([]byte{'x'}, bodyBytes)}
	for ; total > 0; total -= bodyBytes * perRound {
		var pending [perRound]*client.PendingPut
		for i := range pending {
			pending[i] = queue.PutAsync(l.ctx, message)
		}
		for _, put := range pending {
			_, err := put.Wait(l.ctx)
			l.must(err)
		}
		for delivery, err := range queue.Consume(l.ctx, client.Limit(perRound)) {
			l.must(err)
			if !bytes.Equal(delivery.Body, message.Body) {
				l.Fatal("a body has changed on its way through")
			}
			delivery.Ack()
		}
	}
	l.must(conn.Flush(l.ctx))
}

// With RAFTMQ_TEST_FULL=1, 5 GiB passes through a history of 256 MiB.
func TestOneOldMessageDoesNotPinTheLog(t *testing.T) {
	t.Parallel()
	history, through, bound := "16MiB", int64(512<<20), int64(256<<20)
	full := os.Getenv("RAFTMQ_TEST_FULL") == "1"
	if full {
		history, through, bound = "256MiB", 5<<30, 1<<30
	}
	l := bareLab(t, localcluster.Options{Args: []string{"--history", history}})
	if full {
		l.ctx = t.Context() // go test's own limit applies
	}
	l.mqsc("DEFINE QLOCAL(STAYS)\nDEFINE QLOCAL(PASSES)")
	var old []byte
	for n := 0; len(old) < 1<<20; n++ { // in several chunks
		old = fmt.Appendf(old, "%d,", n)
	}
	conn := l.connect()
	_, err := conn.Put(l.ctx, "STAYS", &mq.Message{Body: old})
	l.must(err)

	peak := l.watchDisks()
	l.passThrough(conn, "PASSES", through)
	wiped := (l.settledLeader() + 1) % l.nodes.Len()
	l.rejoin(wiped, func() { l.passThrough(conn, "PASSES", through/16) })

	most := peak()
	t.Logf("the largest data directory held %d MiB", most>>20)
	if most >= bound {
		t.Errorf("that is not under %d MiB", bound>>20)
	}
	if leader := l.settledLeader(); leader != wiped || l.members()[wiped].History.FirstIndex <= 1 {
		t.Fatalf("node %d leads, and the wiped one is %+v", leader, l.members()[wiped])
	}
	if l.run("", "get", "STAYS") != string(old)+"\n" {
		t.Error("the old message is not whole")
	}
}

// With RAFTMQ_TEST_FULL=1, the queue holds a million messages.
func TestAWipedNodeFetchesADeepQueueWithTheBase(t *testing.T) {
	t.Parallel()
	depth := 20_000
	l := bareLab(t, localcluster.Options{Args: []string{"--history", "4MiB"}})
	if os.Getenv("RAFTMQ_TEST_FULL") == "1" {
		depth, l.ctx = 1_000_000, t.Context()
	}
	l.mqsc("DEFINE QLOCAL(DEEP) MAXDEPTH(999999999)")
	body := func(n int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%07d,", n), 256) }
	queue, err := l.connect().Open(l.ctx, "DEEP", mq.Input|mq.Output)
	l.must(err)
	var last *client.PendingPut
	for n := range depth {
		last = queue.PutAsync(l.ctx, &mq.Message{Body: body(n)})
	}
	_, err = last.Wait(l.ctx)
	l.must(err)

	leader := l.settledLeader()
	l.await("the leader to drop history", func() bool { return l.members()[leader].History.FirstIndex > 1 })
	wiped, began := (leader+1)%l.nodes.Len(), time.Now()
	l.rejoin(wiped, func() {})
	t.Logf("it took %v to rejoin and lead", time.Since(began))

	n := 0
	for delivery, err := range queue.Consume(l.ctx, client.Wait(0)) {
		if l.must(err); !bytes.Equal(delivery.Body, body(n)) {
			t.Fatalf("message %d is %.32q", n, delivery.Body)
		}
		delivery.Ack()
		n++
	}
	if n != depth {
		t.Errorf("the queue held %d messages of %d", n, depth)
	}
}

// rejoin wipes a node, does some work while it comes back, and makes it lead.
func (l *lab) rejoin(node int, meanwhile func()) {
	l.Helper()
	l.must(l.nodes.Wipe(node))
	l.must(l.nodes.Restart(node))
	meanwhile()
	l.await("the wiped node to be a voter again", func() bool {
		status, err := l.nodes.Status(l.ctx, node)
		return err == nil && len(status.Members) == l.nodes.Len() && status.Members[node].InSync
	})
	l.run("", "members", "transfer", l.nodes.Name(node))
}
