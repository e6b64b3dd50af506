package network

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"raftmq/internal/seam/control"
)

func everyLink(Link) bool { return true }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// joined returns the two ends of a socket that passes through a network.
func joined(t *testing.T, n *Network) (near, far net.Conn) {
	target := must(net.Listen("tcp", "127.0.0.1:0"))
	defer target.Close()
	proxy := must(n.Forward(Link{"a", "b"}, target.Addr().String()))
	defer proxy.Close()
	near = must(net.Dial("tcp", proxy.Addr().String()))
	far = must(target.Accept())
	t.Cleanup(func() { near.Close(); far.Close() })
	return near, far
}

func hears(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("heard %q, %v; want %q", got, err, want)
	}
}

func hearsNothing(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes, %v; want silence", n, err)
	}
}

func hearsEnd(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	if rest, err := io.ReadAll(conn); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %q, %v; want the end", rest, err)
	}
}

func TestHeldBytesAndTheCloseArriveAfterHealing(t *testing.T) {
	n := New()
	near, far := joined(t, n)
	heal := n.Impose(everyLink, Condition{HoldOut: true})
	fmt.Fprint(near, "out")
	fmt.Fprint(far, "back")
	hears(t, near, "back")
	near.Close()
	hearsNothing(t, far)
	heal()
	hears(t, far, "out")
	hearsEnd(t, far)
}

func TestACutLosesWhatWasHeld(t *testing.T) {
	n := New()
	near, far := joined(t, n)
	heal := n.Impose(everyLink, Partitioned)
	fmt.Fprint(near, "out")
	n.Cut(everyLink)
	heal()
	hearsEnd(t, far)
}

func TestPeersAreToldOfRefusals(t *testing.T) {
	n := New()
	proxy := must(n.ServePeers())
	defer proxy.Close()
	target := must(net.Listen("tcp", "127.0.0.1:0"))
	dial := func() net.Conn {
		conn := must(net.Dial("tcp", proxy.Addr().String()))
		t.Cleanup(func() { conn.Close() })
		fmt.Fprintln(conn, "a", target.Addr())
		return conn
	}
	hearsEnd(t, dial()) // it is nobody's peer port yet

	n.AddPeer("b", target.Addr().String())
	hears(t, dial(), string(control.Connected))
	heal := n.Impose(func(l Link) bool { return l == Link{"a", "b"} }, Condition{Refuse: true})
	hears(t, dial(), string(control.Refused))
	heal()
	target.Close()
	hears(t, dial(), string(control.Refused))
}
