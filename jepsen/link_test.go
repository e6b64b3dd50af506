package main

import (
	"math"
	"net"
	"sync"

	"raftmq/internal/localcluster"
)

const (
	unlimited = math.MaxInt
	// deafBytes is how much goes to the target, at the end of an allowance, while
	// no answer comes back. It is many batches, which are then in doubt.
	deafBytes = 128 << 10
)

// link is a proxy for each node of a cluster, with an allowance of the bytes
// that may go to them. When that is spent the link is frozen.
type link struct {
	conname string

	mu        sync.Mutex
	changed   sync.Cond
	allowance int
	sockets   []net.Conn
	cuts      int
}

// newLink makes a way to the lab's cluster.
func (l *lab) newLink() *link {
	k := &link{allowance: unlimited}
	k.changed.L = &k.mu
	l.Cleanup(k.cut)
	var addresses []string
	for _, target := range l.nodes.Addresses() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		l.must(err)
		l.Cleanup(func() { listener.Close() })
		addresses = append(addresses, listener.Addr().String())
		go k.serve(listener, target)
	}
	k.conname = localcluster.ConnectionName(addresses)
	return k
}

func (k *link) serve(listener net.Listener, target string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", target)
		if err != nil {
			near.Close()
			continue
		}
		k.mu.Lock()
		k.sockets = append(k.sockets, near, far)
		go k.copy(far, near, k.cuts, true)
		go k.copy(near, far, k.cuts, false)
		k.mu.Unlock()
	}
}

func (k *link) copy(to, from net.Conn, cuts int, outward bool) {
	defer to.Close()
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !k.admit(n, cuts, outward) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// admit waits until the bytes may pass, and reports false if a cut came first.
func (k *link) admit(bytes, cuts int, outward bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.cuts == cuts && (k.allowance <= 0 || !outward && k.allowance <= deafBytes) {
		k.changed.Wait()
	}
	if outward {
		k.allowance -= bytes
	}
	return k.cuts == cuts
}

// allow replaces the allowance. What was held back goes on first.
func (k *link) allow(bytes int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.allowance = bytes
	k.changed.Broadcast()
}

func (k *link) left() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.allowance
}

// cut closes the sockets that are open, and loses what was held back.
func (k *link) cut() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, socket := range k.sockets {
		socket.Close()
	}
	k.sockets = nil
	k.cuts++
	k.changed.Broadcast()
}
