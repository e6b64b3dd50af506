package localcluster

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// A killed node must get its ports back. So they lie below the range from which
// kernels number outgoing sockets (32768 and up), in a block that other local
// clusters leave alone because its owner listens on the block's first port.
const (
	firstBlockPort = 10000
	blockPorts     = 1 + 2*MaxNodes // the guard, then a peer and a client port for each node
	blocks         = 2000
	// portAttempts bounds a search for free ports.
	portAttempts = 200
	maxPort      = 65535
)

// block is a run of loopback ports that this process has reserved.
type block struct {
	first int
	guard net.Listener
}

func (b *block) peerAddress(node int) string   { return loopback(b.first + 1 + node) }
func (b *block) clientAddress(node int) string { return loopback(b.first + 1 + MaxNodes + node) }

// ReservePorts returns loopback ports for other programs, which local clusters
// leave alone until guard is closed. There are two for each of MaxNodes.
func ReservePorts() (ports []int, guard io.Closer, err error) {
	b, err := reserveAnyBlock()
	if err != nil {
		return nil, nil, err
	}
	for port := b.first + 1; port < b.first+blockPorts; port++ {
		ports = append(ports, port)
	}
	return ports, b.guard, nil
}

func reserveAnyBlock() (b *block, err error) {
	for range portAttempts {
		if b, err = reserveBlock(firstBlockPort + blockPorts*rand.IntN(blocks)); err == nil {
			return b, nil
		}
	}
	return nil, fmt.Errorf("found no free ports: %w", err)
}

func reserveBlock(first int) (*block, error) {
	guard, err := net.Listen("tcp", loopback(first))
	if err != nil {
		return nil, err
	}
	for port := first + 1; port < first+blockPorts; port++ {
		if err := probe(port); err != nil {
			guard.Close()
			return nil, err
		}
	}
	return &block{first, guard}, nil
}

// clientAddresses picks the nodes' client ports as Options describes.
func clientAddresses(opts Options, b *block) ([]string, error) {
	var addresses []string
	for port := opts.Port; len(addresses) < opts.Nodes; port++ {
		if opts.Port == 0 {
			addresses = append(addresses, b.clientAddress(len(addresses)))
		} else if err := probe(port); err == nil {
			addresses = append(addresses, loopback(port))
		} else if !opts.SkipBusyPorts || port >= min(opts.Port+portAttempts, maxPort) {
			return nil, err
		}
	}
	return addresses, nil
}

func probe(port int) error {
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
