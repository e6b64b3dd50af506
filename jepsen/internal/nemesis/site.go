package nemesis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"raftmq/cluster"
	"raftmq/internal/localcluster"
	"raftmq/internal/seam/control"
	"raftmq/internal/wire"
	"raftmq/jepsen/internal/network"
)

// greetingWait passes over a node that is paused or starting.
const greetingWait = 150 * time.Millisecond

// Site is a cluster of the fault build, whose links all pass through a network.
// One goroutine at a time may use it, but for Name, Addresses and Conname.
type Site struct {
	Name  string
	Nodes *localcluster.Cluster
	// Addresses are the client ports of the nodes that it began with.
	Addresses []string
	// Conname is the way in for a channel from the other site.
	Conname string

	controlDir string
	proxies    []net.Listener
	setting    sync.Mutex // guards changes of settings
	states     [localcluster.MaxNodes]nodeState
	// damaged is the node whose files have been harmed since it was last mended.
	// There is never a second, or the cluster could rightly lose messages.
	damaged int
}

const noNode = -1

type nodeState struct {
	settings control.Settings
	// What has been done to its present process, which may end it.
	downed, syncsFailed, diskFilled bool
}

// StartSite runs a cluster in a folder, and waits until it is in sync.
func StartSite(ctx context.Context, name string, links *network.Network, dir string, opts localcluster.Options) (*Site, error) {
	s := &Site{Name: name, controlDir: filepath.Join(dir, name+"-control"), damaged: noNode}
	peers, err := links.ServePeers()
	if err != nil {
		return nil, err
	}
	s.proxies = append(s.proxies, peers)
	opts.Dir = filepath.Join(dir, name)
	opts.Env = func(i int) []string { return []string{control.Variable + "=" + s.control(i)} }
	opts.Prepare = func(nodes *localcluster.Cluster) error {
		s.Nodes, s.Addresses = nodes, nodes.Addresses()
		for i := range s.states {
			links.AddPeer(s.End(i), nodes.PeerAddress(i))
			s.states[i].settings = control.Settings{Name: s.End(i), Proxy: peers.Addr().String()}
			if err := errors.Join(os.MkdirAll(s.control(i), 0o700), control.Write(s.control(i), s.states[i].settings)); err != nil {
				return err
			}
		}
		forwards, addresses, err := s.forward(links, channelEnd)
		s.proxies, s.Conname = append(s.proxies, forwards...), localcluster.ConnectionName(addresses)
		return err
	}
	if _, err := localcluster.Start(ctx, opts); err != nil {
		closeAll(s.proxies)
		return nil, err
	}
	return s, nil
}

// forward opens a port for each node, for one dialler.
func (s *Site) forward(links *network.Network, from string) (proxies []net.Listener, addresses []string, err error) {
	for i, target := range s.Addresses {
		proxy, err := links.Forward(network.Link{From: from, To: s.End(i)}, target)
		if err != nil {
			closeAll(proxies)
			return nil, nil, err
		}
		proxies, addresses = append(proxies, proxy), append(addresses, proxy.Addr().String())
	}
	return proxies, addresses, nil
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		listener.Close()
	}
}

// Close kills the nodes that still run. Unless keep is set it removes their
// data, and leaves their logs.
func (s *Site) Close(keep bool) error {
	for i := range s.Nodes.Len() {
		s.Nodes.Kill(i)
	}
	closeAll(s.proxies)
	err := errors.Join(s.Nodes.Close(), os.RemoveAll(s.controlDir))
	for i := 0; i < localcluster.MaxNodes && !keep; i++ {
		err = errors.Join(err, os.RemoveAll(s.Nodes.DataDir(i)))
	}
	return err
}

// End is a node's name on the network and in the history.
func (s *Site) End(i int) string { return s.Name + "/" + s.Nodes.Name(i) }

func (s *Site) ends(nodes []int) string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = s.End(node)
	}
	return strings.Join(names, ", ")
}

func (s *Site) control(i int) string { return filepath.Join(s.controlDir, s.Nodes.Name(i)) }

func (s *Site) all() []int {
	nodes := make([]int, s.Nodes.Len())
	for i := range nodes {
		nodes[i] = i
	}
	return nodes
}

// leader returns the node that leads in the latest term, or noNode.
func (s *Site) leader(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, greetingWait)
	defer cancel()
	addresses := s.Nodes.Addresses()
	terms := make([]chan uint64, len(addresses))
	for i, address := range addresses {
		terms[i] = make(chan uint64, 1)
		go func() {
			defer close(terms[i])
			if socket, err := (wire.Dialer{}).Dial(ctx, address); err == nil {
				if socket.Conn.Close(); socket.Greeting.Leads {
					terms[i] <- socket.Greeting.Term
				}
			}
		}()
	}
	leader, latest := noNode, uint64(0)
	for i := range terms {
		if term := <-terms[i]; term > latest {
			leader, latest = i, term
		}
	}
	return leader
}

// member returns what a node says of itself.
func (s *Site) member(ctx context.Context, i int) (cluster.MemberStatus, error) {
	status, err := s.Nodes.Status(ctx, i)
	if err != nil {
		return cluster.MemberStatus{}, err
	}
	for _, member := range status.Members {
		if member.Name == s.Nodes.Name(i) {
			return member, nil
		}
	}
	return cluster.MemberStatus{}, fmt.Errorf("%s is not among its own members", s.End(i))
}
