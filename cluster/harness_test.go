package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/chans"
	"raftmq/mq"
)

// patience is how long a test waits for something that should happen.
const patience = 20 * time.Second

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	within(t, patience, what, holds)
}

func within(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got error %v, want one that says %q", err, cause)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

var (
	firstPort  = rand.Int32()
	portsTaken atomic.Int32
)

// freeAddress keeps below the ports that the kernel hands out, and those of local
// clusters, so that no other socket takes a node's port while it is stopped.
func freeAddress(t *testing.T) (address string) {
	const lowest, count = 5_000, 4_000
	eventually(t, "a port is free", func() bool {
		address = fmt.Sprint("127.0.0.1:", lowest+(firstPort%count+portsTaken.Add(1))%count)
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

// testCluster is nodes in this process, on loopback. A stopped node is nil.
type testCluster struct {
	t       *testing.T
	configs []Config
	seams   []seams
	nodes   []*Node
	log     logBuffer

	isSteady bool
	cold     bool // a node has started while too few ran to elect a leader
}

func newCluster(t *testing.T, size int) *testCluster {
	c := &testCluster{t: t, nodes: make([]*Node, size)}
	var peers []Peer
	for i := 0; i < size && size > 1; i++ {
		peers = append(peers, Peer{Name: fmt.Sprint("n", i+1), Address: freeAddress(t)})
	}
	root := t.TempDir()
	log := hclog.New(&hclog.LoggerOptions{Output: &c.log})
	for i := range size {
		name := fmt.Sprint("n", i+1)
		c.configs = append(c.configs, Config{Name: name, DataDir: filepath.Join(root, name), Peers: peers, Logger: log.Named(name)})
		c.seams = append(c.seams, realSeams())
	}
	t.Cleanup(func() {
		c.stopAll()
		if t.Failed() {
			t.Log("\n" + c.log.String())
		}
	})
	return c
}

func startCluster(t *testing.T, size int) *testCluster {
	c := newCluster(t, size)
	c.startAll()
	return c
}

func (c *testCluster) start(i int) {
	c.t.Helper()
	node, err := start(c.configs[i], c.seams[i])
	must(c.t, err)
	if c.isSteady {
		c.cold = c.cold || len(c.running()) < majority(len(c.nodes))
		go keepBeating(c.t, node)
	}
	c.nodes[i] = node
}

func (c *testCluster) running() []*Node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *Node) bool { return n == nil })
}

func (c *testCluster) startAll() {
	c.t.Helper()
	for i, node := range c.nodes {
		if node == nil {
			c.start(i)
		}
	}
}

func (c *testCluster) stop(i int) {
	c.t.Helper()
	must(c.t, c.nodes[i].Stop())
	c.nodes[i] = nil
}

// kill closes a node's sockets without a hand-over, as the death of its process would.
func (c *testCluster) kill(i int) {
	c.t.Helper()
	c.nodes[i].halt()
	c.stop(i)
}

func (c *testCluster) stopAll() {
	for _, node := range c.nodes {
		if node != nil {
			node.halt()
		}
	}
	for i, node := range c.nodes {
		if node != nil {
			c.stop(i)
		}
	}
}

func (c *testCluster) leader() (index int) {
	c.t.Helper()
	eventually(c.t, "a node leads", func() bool {
		c.endColdStart()
		index = slices.IndexFunc(c.nodes, func(n *Node) bool { return n != nil && leadershipOf(n).Self })
		return index >= 0
	})
	return index
}

func leadershipOf(n *Node) Leadership {
	leadership, _ := n.Leadership()
	return leadership
}

// settle waits until every running node is in sync, at the same entry.
func (c *testCluster) settle() {
	c.t.Helper()
	eventually(c.t, "the running nodes are in sync", func() bool {
		leader := c.leader()
		members := c.nodes[leader].Status(c.t.Context()).Members
		for i, m := range members {
			if c.nodes[i] != nil && (!m.InSync || m.Applied != members[leader].LastIndex) {
				return false
			}
		}
		return true
	})
}

func (c *testCluster) awaitProblem(i int, cause string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("node %d reports and logs %q", i+1, cause), func() bool {
		return strings.Contains(c.nodes[i].report().Status.Problem, cause) && strings.Contains(c.log.String(), cause)
	})
}

func (c *testCluster) awaitFailure(i int) error {
	c.t.Helper()
	select {
	case err := <-c.nodes[i].Failed():
		return err
	case <-time.After(patience):
		c.t.Fatalf("node %d did not fail", i+1)
		return nil
	}
}

func (c *testCluster) state(i int) string {
	var encoded bytes.Buffer
	c.nodes[i].applier.inspect(func(m fsm.Machine) { must(c.t, m.Freeze().Encode(&encoded)) })
	return encoded.String()
}

func (c *testCluster) wantEqualStates() {
	c.t.Helper()
	c.settle()
	want := c.state(c.leader())
	for i, node := range c.nodes {
		if node != nil && c.state(i) != want {
			c.t.Fatalf("the state of node %d differs from the leader's", i+1)
		}
	}
}

// testSink's channel is closed with the session.
type testSink chan commands.Reply

func (s testSink) Send(replies []commands.Reply) {
	for _, reply := range replies {
		s <- reply
	}
}

func (s testSink) Close() { close(s) }

// next returns the next reply, or false when the session has been closed.
func (s testSink) next(t *testing.T) (commands.Reply, bool) {
	t.Helper()
	select {
	case reply, ok := <-s:
		return reply, ok
	case <-time.After(patience):
		t.Fatal("gave up waiting for a reply")
		return commands.Reply{}, false
	}
}

// testClient makes one call at a time, and follows the leader as a real client does.
type testClient struct {
	c        *testCluster
	connect  commands.Connect
	node     *Node
	session  *Session
	sink     testSink
	seq      uint64
	received uint64
}

// client has the longest lease by default, since it does not ping between calls.
func (c *testCluster) client(secret string, lease time.Duration) *testClient {
	c.t.Helper()
	lease = cmp.Or(lease, commands.MaxLease)
	client := &testClient{c: c, connect: commands.Connect{SecretHash: commands.HashSecret([]byte(secret)), User: "tester", Lease: lease}}
	if welcome := client.attach(); welcome.Refusal != nil {
		c.t.Fatal(welcome.Refusal.Err())
	}
	return client
}

func (k *testClient) attach() (welcome commands.Reply) {
	t := k.c.t
	t.Helper()
	eventually(t, "the client is welcomed", func() (ok bool) {
		var err error
		k.node, k.sink, k.connect.Received = k.c.nodes[k.c.leader()], make(testSink, 1024), k.received
		if k.session, err = k.node.Attach(commands.ConnIDOf(k.connect.SecretHash), &k.connect, k.sink); err == nil {
			welcome, ok = k.sink.next(t)
		}
		return ok
	})
	if welcome.Kind != commands.Welcome {
		t.Fatalf("the first reply is %+v", welcome)
	}
	k.connect.Resume = true
	return welcome
}

func (k *testClient) call(command commands.Command, body string) commands.Reply {
	t := k.c.t
	t.Helper()
	k.seq++
	for {
		if k.session.Submit(&commands.Envelope{Seq: k.seq, Confirm: k.received, Command: command, Body: []byte(body)}) == nil {
			if reply, ok := k.awaitReply(); ok {
				k.received = reply.Number
				return reply
			}
		}
		if welcome := k.attach(); welcome.Refusal != nil {
			t.Fatal(welcome.Refusal.Err())
		}
	}
}

// awaitReply renews the lease meanwhile, as a real client's pings do.
func (k *testClient) awaitReply() (commands.Reply, bool) {
	k.c.t.Helper()
	ctx, answered := context.WithCancel(k.c.t.Context())
	defer answered()
	go func(s *Session) {
		for chans.Sleep(ctx, leaseSweep) {
			s.Heard()
		}
	}(k.session)
	return k.sink.next(k.c.t)
}

func (k *testClient) do(command commands.Command, body string) commands.Reply {
	k.c.t.Helper()
	reply := k.call(command, body)
	if reply.Refusal != nil {
		k.c.t.Fatalf("%v: %v", command.Kind(), reply.Refusal.Err())
	}
	return reply
}

func (k *testClient) define() {
	k.c.t.Helper()
	k.do(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: "Q"}}, "")
}

func (k *testClient) put(bodies ...string) {
	k.c.t.Helper()
	for _, body := range bodies {
		k.do(&commands.Put{Queue: "Q"}, body)
	}
}

func (k *testClient) open() (handle uint64) {
	k.c.t.Helper()
	return k.do(&commands.Open{Name: "Q", Options: mq.Input}, "").Seq
}

// wantQueue empties the queue and compares what it held.
func (k *testClient) wantQueue(want ...string) {
	t := k.c.t
	t.Helper()
	var got []string
	for handle := k.open(); ; {
		reply := k.call(&commands.Get{Handle: handle}, "")
		if reply.Refusal != nil {
			break
		}
		body, err := k.node.ReadBody(reply.Messages[0].Extents[0])
		must(t, err)
		got = append(got, string(body))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the queue held %q, want %q", got, want)
	}
}
