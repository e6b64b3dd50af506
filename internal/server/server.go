// Package server wires one node: its place in the cluster, its client port with
// the doors behind it, its channels' movers, and the command that runs it.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/cluster"
	"raftmq/internal/channel"
	"raftmq/internal/door/native"
)

// resolveTimeout keeps a slow name server from making start-up hang.
const resolveTimeout = 5 * time.Second

// Config describes one node.
type Config struct {
	Name    string
	DataDir string
	Listen  string         // the client port; port 0 picks a free one
	Peers   []cluster.Peer // empty for a cluster of one
	// QueueManagers are created with the cluster. The default is QM1.
	QueueManagers []string
	// History, MinFree and MemoryLimit are those of cluster.Config.
	History              cluster.History
	MinFree, MemoryLimit int64
	// Insecure allows ports beyond loopback, where anyone can use them.
	Insecure bool
	// NoChannels keeps the node from dialling other queue managers.
	NoChannels bool
	Logger     hclog.Logger // may be nil
}

// Server is a running node.
type Server struct {
	log      hclog.Logger
	node     *cluster.Node
	door     *native.Door
	listener net.Listener
	sockets  chan struct{} // a token for each open socket

	closeSockets context.CancelFunc
	tasks        sync.WaitGroup
	stop         func() error
}

// Start opens the ports and the data directory. It does not wait for a leader.
func Start(config Config) (*Server, error) {
	if config.Logger == nil {
		config.Logger = hclog.NewNullLogger()
	}
	if err := checkExposure(config); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot open the client port (--listen): %w", err)
	}
	node, err := cluster.Start(cluster.Config{
		Name: config.Name, DataDir: config.DataDir, Peers: config.Peers,
		ClientAddress: listener.Addr().String(), QueueManagers: config.QueueManagers,
		History: config.History, MinFree: config.MinFree, MemoryLimit: config.MemoryLimit, Logger: config.Logger,
	})
	if err != nil {
		listener.Close()
		return nil, err
	}

	s := &Server{log: config.Logger, node: node, listener: listener, sockets: make(chan struct{}, maxSockets)}
	s.door = &native.Door{Name: config.Name, Node: node, Calls: calls(node, config.DataDir), Log: config.Logger}
	s.stop = sync.OnceValue(s.shutDown)
	ctx, cancel := context.WithCancel(context.Background())
	s.closeSockets = cancel
	s.tasks.Go(func() { s.acceptClients(ctx) })
	s.tasks.Go(func() { s.acceptRelays(ctx) })
	movers := &channel.Movers{Node: node, Disabled: config.NoChannels, Log: config.Logger.Named("channel")}
	s.tasks.Go(func() { movers.Run(ctx) })
	s.log.Info("listening for clients", "address", s.Address(), "data", config.DataDir)
	return s, nil
}

// Address returns the client port's address.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Failed yields the reason when the node cannot go on. Call Stop then.
func (s *Server) Failed() <-chan error { return s.node.Failed() }

// Stop hands leadership over, and closes everything. It may be called again.
func (s *Server) Stop() error { return s.stop() }

func (s *Server) shutDown() error {
	err := errors.Join(s.listener.Close(), s.node.Stop())
	s.closeSockets()
	s.tasks.Wait()
	return err
}

// checkExposure refuses a port that other machines could reach, since nothing
// checks who is calling.
func checkExposure(config Config) error {
	ports := []struct{ what, address string }{{"client port (--listen)", config.Listen}}
	if i := slices.IndexFunc(config.Peers, func(p cluster.Peer) bool { return p.Name == config.Name }); i >= 0 {
		ports = append(ports, struct{ what, address string }{"peer port (--peers)", config.Peers[i].Address})
	}
	for _, port := range ports {
		local, err := isLoopback(port.address)
		switch {
		case err != nil:
			return fmt.Errorf("the %s cannot be %q: %w", port.what, port.address, err)
		case local:
		case config.Insecure:
			config.Logger.Warn("the "+port.what+" is open beyond loopback, with no authentication or encryption", "address", port.address)
		default:
			return fmt.Errorf("the %s, %s, is beyond loopback, and raftmq has no authentication or encryption: "+
				"anyone who can reach it could read and change everything; give --insecure to accept that", port.what, port.address)
		}
	}
	return nil
}

func isLoopback(address string) (bool, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return false, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), resolveTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return !slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !ip.IsLoopback() }), err
}
