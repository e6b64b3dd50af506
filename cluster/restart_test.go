package cluster

import (
	"fmt"
	"sync/atomic"
	"testing"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/journal"
	"raftmq/mq"
)

// startWithNormalQueue leaves a non-persistent and a persistent message on Q,
// which has NPMCLASS(NORMAL).
func (c *testCluster) startWithNormalQueue() *testClient {
	c.startAll()
	k := c.client("a", 0)
	k.do(&commands.Define{
		Admin:    commands.Admin{Type: attr.QLocal, Name: "Q"},
		Settings: attr.Settings{{ID: attr.NonPersistentClass, Value: attr.Word("NORMAL")}},
	}, "")
	k.do(&commands.Put{Queue: "Q", Message: mq.Message{Persistence: mq.NotPersistent}}, "fleeting")
	k.do(&commands.Put{Queue: "Q", Message: mq.Message{Persistence: mq.Persistent}}, "lasting")
	c.settle()
	return k
}

func (c *testCluster) wantRestarts(want int) {
	c.t.Helper()
	log, got := c.nodes[c.leader()].dir.journal(), 0
	for index := uint64(1); index <= log.LastIndex(); index++ {
		record, err := log.Get(index)
		must(c.t, err)
		if record.Type != journal.TypeCommand {
			continue
		}
		entry, err := commands.DecodeEntry(index, record.Data)
		must(c.t, err)
		for _, e := range entry.Commands {
			if e.Command.Kind() == commands.KindRestarted {
				got++
			}
		}
	}
	if got != want {
		c.t.Fatalf("the log records %d restarts, want %d", got, want)
	}
}

func TestRestartOfTheWholeClusterDropsNonPersistentMessages(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, size).steady()
			k := c.startWithNormalQueue()
			c.wantRestarts(0)
			c.stopAll()
			c.startAll()
			c.wantRestarts(1)
			k.wantQueue("lasting")
			c.wantEqualStates()
		})
	}
}

func TestMajorityThatStartsAloneRecordsTheRestartOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).steady()
	k := c.startWithNormalQueue()
	c.stopAll()
	c.start(0)
	c.start(1)
	k.do(&commands.Put{Queue: "Q", Message: mq.Message{Persistence: mq.NotPersistent}}, "later")
	c.settle()
	c.kill(c.leader())
	c.start(2) // has seen no leader, and now makes the majority
	c.wantRestarts(1)
	k.wantQueue("lasting", "later")
}

func TestFailoverAndRollingRestartAreNoRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	k := c.startWithNormalQueue()
	c.kill(c.leader())
	c.leader()
	c.startAll()
	for i := range c.nodes {
		c.settle()
		c.stop(i)
		c.start(i)
	}
	c.wantRestarts(0)
	k.wantQueue("fleeting", "lasting")
}

func TestOneNodeThatStayedUpPreventsARestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	k := c.startWithNormalQueue()
	// The witness lacks an entry, so the node that leads next is one that has restarted.
	leader := c.leader()
	witness, other := (leader+1)%3, (leader+2)%3
	c.kill(witness)
	k.put("missed")
	c.stopAll()
	// Or it could get the entry from a leader that is soon lost, and then win.
	var released atomic.Bool
	c.refuseAppends(witness, func() bool { return !released.Load() })
	c.start(witness)
	c.nodes[witness].sawLeader(1) // as if it had been up, but cut off
	c.start(leader)
	c.start(other)
	if c.leader() == witness {
		t.Fatal("a node that lacks a committed entry was elected")
	}
	c.wantRestarts(0)
	released.Store(true)
	k.wantQueue("fleeting", "lasting", "missed")
}
