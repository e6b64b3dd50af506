package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/cluster"
	"raftmq/internal/localcluster"
	"raftmq/internal/server"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// patience is how long a test waits for something that must happen.
const patience = 3 * time.Minute

const everything = mq.Input | mq.Output | mq.Browse | mq.Inquire

// rig is a cluster of servers in this process.
type rig struct {
	*testing.T
	ctx     context.Context
	configs []server.Config
	servers []*server.Server
	admin   *client.Conn
}

func newRig(t *testing.T, nodes int) *rig {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, servers: make([]*server.Server, nodes)}
	addresses := freeAddresses(t, 2*nodes)
	var peers []cluster.Peer
	for i := 0; i < nodes && nodes > 1; i++ {
		peers = append(peers, cluster.Peer{Name: fmt.Sprint("n", i), Address: addresses[nodes+i]})
	}
	for i := range nodes {
		r.configs = append(r.configs, server.Config{Name: fmt.Sprint("n", i), DataDir: t.TempDir(), Listen: addresses[i], Peers: peers})
	}
	t.Cleanup(func() {
		for i := range r.servers {
			r.stop(i)
		}
	})
	for i := range nodes {
		r.start(i)
	}
	r.admin = r.connect(r.addresses())
	r.mqsc("DEFINE QLOCAL(Q) MAXDEPTH(999999)")
	return r
}

// freeAddresses picks ports on loopback that nothing else takes while a node is
// stopped, or its clients would find a stranger there.
func freeAddresses(t *testing.T, n int) (addresses []string) {
	t.Helper()
	ports, guard, err := localcluster.ReservePorts()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { guard.Close() })
	for _, port := range ports[:n] {
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", port))
	}
	return addresses
}

func (r *rig) start(i int) {
	r.Helper()
	var err error
	r.servers[i], err = server.Start(r.configs[i])
	r.ok(err)
}

func (r *rig) stop(i int) {
	r.Helper()
	if r.servers[i] != nil {
		r.ok(r.servers[i].Stop())
		r.servers[i] = nil
	}
}

func (r *rig) addresses() string {
	var all []string
	for _, config := range r.configs {
		all = append(all, config.Listen)
	}
	return strings.Join(all, ",")
}

// leader waits until all the nodes answer, and one of them leads.
func (r *rig) leader() (leader int) {
	r.Helper()
	r.eventually("a leader with all its followers", func() bool {
		var status cluster.Status
		r.ok((wire.Dialer{}).Call(r.ctx, r.configs[0].Listen, wire.CallStatus, nil, func(item json.RawMessage) error {
			return json.Unmarshal(item, &status)
		}))
		leader = slices.IndexFunc(r.configs, func(c server.Config) bool { return c.Name == status.Leader })
		return leader >= 0 && !slices.ContainsFunc(status.Members, func(m cluster.MemberStatus) bool {
			return m.Role != "leader" && m.Role != "follower"
		})
	})
	return leader
}

// lead undoes any election that a busy machine has caused.
func (r *rig) lead(node int) {
	r.Helper()
	if r.leader() != node {
		change := wire.MemberChange{Change: wire.TransferLeadership, Name: r.configs[node].Name}
		r.ok((wire.Dialer{}).Call(r.ctx, r.configs[node].Listen, wire.CallMembers, change, func(json.RawMessage) error { return nil }))
	}
}

func (r *rig) restartLeader() {
	r.Helper()
	leader := r.leader()
	r.stop(leader)
	r.start(leader)
}

func (r *rig) connect(servers string, opts ...client.ConnectOption) *client.Conn {
	r.Helper()
	conn, err := client.Connect(r.ctx, servers, opts...)
	r.ok(err)
	r.Cleanup(func() { conn.Close() })
	return conn
}

// addAdministrator adds the first user, and connects admin as that user. It goes by
// the local socket: any other connection ends with the call, and loses its answer
// to an election.
func (r *rig) addAdministrator(name, password string) {
	r.Helper()
	r.ok(r.connect("unix:"+r.configs[0].DataDir).AddUser(r.ctx, name, client.Password(password), client.Groups(client.AdminGroup)))
	r.admin = r.connect(r.addresses(), client.WithUser(name), client.WithPassword(password))
}

func (r *rig) open(conn *client.Conn, name string) *client.Queue {
	r.Helper()
	q, err := conn.Open(r.ctx, name, everything)
	r.ok(err)
	return q
}

func (r *rig) mqsc(command string) *client.Result {
	r.Helper()
	result, err := r.admin.MQSC(r.ctx, command)
	r.ok(err)
	return result
}

func (r *rig) attribute(queue, keyword string) string {
	r.Helper()
	return r.mqsc("DISPLAY QLOCAL(" + queue + ") " + keyword).Objects[0].Get(keyword)
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// fails checks that err is each of wanted, and that it leaves the outcome in
// doubt only if that is among them.
func (r *rig) fails(err error, wanted ...error) {
	r.Helper()
	for _, want := range wanted {
		if !errors.Is(err, want) {
			r.Fatalf("got error %v, want %v", err, want)
		}
	}
	if errors.Is(err, mq.CallInterrupted) && !slices.Contains(wanted, error(mq.CallInterrupted)) {
		r.Fatalf("the outcome should be known, but got %v", err)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		if r.ctx.Err() != nil {
			r.Fatalf("timed out waiting for this: %s", what)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// numbers returns "1" to "n".
func numbers(n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = strconv.Itoa(i + 1)
	}
	return all
}

func (r *rig) fill(q *client.Queue, bodies ...string) {
	r.Helper()
	var puts []*client.PendingPut
	for _, body := range bodies {
		puts = append(puts, q.PutAsync(r.ctx, mq.Text(body)))
	}
	r.waitAll(puts)
}

func (r *rig) waitAll(puts []*client.PendingPut) {
	r.Helper()
	for _, put := range puts {
		_, err := put.Wait(r.ctx)
		r.ok(err)
	}
}

// label is a message's body, with a * for each backout.
func label(msg *mq.Message) string { return string(msg.Body) + strings.Repeat("*", msg.BackoutCount) }

func (r *rig) contents(queue string) (labels []string) {
	r.Helper()
	q := r.open(r.admin, queue)
	for msg, err := range q.Browse(r.ctx) {
		r.ok(err)
		labels = append(labels, label(msg))
	}
	r.ok(q.Close(r.ctx))
	return labels
}

func (r *rig) holds(queue string, want ...string) {
	r.Helper()
	r.same(r.contents(queue), want)
}

func (r *rig) same(got, want []string) {
	r.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			r.Fatalf("got %d items, want %d; from place %d, got %.20q, want %.20q",
				len(got), len(want), i, got[i:min(i+5, len(got))], want[i:min(i+5, len(want))])
		}
	}
}

// proxy stands between a client and one node, and misbehaves on request. Its cuts
// are a network's, of which the node learns nothing. A close would tell it that the
// client had gone, and leave the client 2 s to come back, whatever its lease.
type proxy struct {
	address  string
	accepted atomic.Int64
	refusing atomic.Bool  // it closes new sockets
	muted    atomic.Bool  // it drops what the node sends, even the end of the socket
	carried  atomic.Int64 // bytes from the node

	mu                 sync.Mutex
	toClients, toNodes []net.Conn
}

// newProxy cuts each socket once either direction has carried as many bytes as
// budget says, if that is not nil.
func (r *rig) newProxy(node int, budget func() int64) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	p := &proxy{address: listener.Addr().String()}
	r.Cleanup(func() {
		listener.Close()
		p.hangUp()
	})
	if budget == nil {
		budget = func() int64 { return math.MaxInt64 }
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", r.configs[node].Listen)
			if err != nil {
				near.Close()
				continue
			}
			p.mu.Lock()
			p.toClients, p.toNodes = append(p.toClients, near), append(p.toNodes, far)
			p.mu.Unlock()
			if p.refusing.Load() {
				p.cut()
			}
			p.accepted.Add(1)
			carry := func(to io.Writer, from io.Reader, n int64) {
				_, _ = io.CopyN(to, from, n)
				if !p.muted.Load() {
					near.Close()
				}
			}
			go carry(far, near, budget())
			go carry(mutable{p, near}, far, budget())
		}
	}()
	return p
}

type mutable struct {
	proxy *proxy
	to    io.Writer
}

func (m mutable) Write(data []byte) (int, error) {
	if m.proxy.muted.Load() {
		return len(data), nil
	}
	m.proxy.carried.Add(int64(len(data)))
	return m.to.Write(data)
}

func (p *proxy) closeAll(conns *[]net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range *conns {
		conn.Close()
	}
	*conns = nil
}

func (p *proxy) cut() { p.closeAll(&p.toClients) }

// hangUp blocks, and looks to the node like the death of the client.
func (p *proxy) hangUp() {
	p.block()
	p.closeAll(&p.toNodes)
}

func (p *proxy) block() {
	p.refusing.Store(true)
	p.cut()
}

// heal lets everything through again, on a new socket.
func (p *proxy) heal() {
	p.block()
	p.muted.Store(false)
	p.refusing.Store(false)
}
