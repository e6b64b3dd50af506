package localcluster

import (
	"net"
	"slices"
	"testing"
)

func reserved(t *testing.T) *block {
	b, err := reserveAnyBlock()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.guard.Close() })
	return b
}

func TestABlockStaysReservedWhileItsNodesAreDown(t *testing.T) {
	if _, err := reserveBlock(reserved(t).first); err == nil {
		t.Fatal("a block was reserved twice")
	}
}

func TestBusyClientPort(t *testing.T) {
	b := reserved(t)
	busy, err := net.Listen("tcp", loopback(b.first+2))
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()

	opts := Options{Nodes: 3, Port: b.first + 1}
	if got, err := clientAddresses(opts, b); err == nil {
		t.Errorf("got %v, want an error", got)
	}
	opts.SkipBusyPorts = true
	want := []string{loopback(b.first + 1), loopback(b.first + 3), loopback(b.first + 4)}
	if got, err := clientAddresses(opts, b); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
