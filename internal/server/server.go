// Package server wires one node: its place in the cluster, its client port with
// the doors behind it, its channels' movers, and the command that runs it.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/hashicorp/go-hclog"

	"raftmq/cluster"
	"raftmq/internal/bindings"
	"raftmq/internal/channel"
	"raftmq/internal/door/metrics"
	"raftmq/internal/door/native"
	"raftmq/internal/door/web"
	"raftmq/internal/lobby"
	"raftmq/internal/pki"
)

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
	// TLS is the folder of certificates for both ports and for channels, and blank for
	// plain text. PeerTLS, if set, takes its place on the peer port.
	TLS, PeerTLS string
	// Insecure allows plain text beyond loopback, and beside TLS on the client port.
	Insecure bool
	// HTTPHosts are more names by which HTTP clients may call a node that needs no login.
	HTTPHosts []string
	// NoChannels keeps the node from dialling other queue managers.
	NoChannels bool
	// MQSC is scripts, or folders of them, to apply once for the cluster.
	MQSC   []string
	Logger hclog.Logger // may be nil
}

// Server is a running node.
type Server struct {
	log      hclog.Logger // rate-limited, since strangers cause its warnings
	node     *cluster.Node
	door     *native.Door
	amqp     *amqpDoor
	web      *web.Door
	monitor  *metrics.Monitor
	listener net.Listener
	admin    net.Listener // nil if the data directory cannot have one

	certificates          certificates
	insecure              bool
	sockets, adminSockets chan struct{} // a token for each open socket

	stopScripts  func()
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
	scripts, err := readScripts(config.MQSC)
	if err != nil {
		return nil, fmt.Errorf("--mqsc: %w", err)
	}
	certificates, err := openCertificates(config)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot open the client port (--listen): %w", err)
	}
	node, err := cluster.Start(cluster.Config{
		Name: config.Name, DataDir: config.DataDir, Peers: config.Peers, TLS: settings(certificates.peer, (*pki.Credentials).Peer),
		ClientAddress: advertised(config.Listen, listener.Addr()), QueueManagers: config.QueueManagers,
		History: config.History, MinFree: config.MinFree, MemoryLimit: config.MemoryLimit, Logger: config.Logger,
	})
	if err != nil {
		listener.Close()
		return nil, err
	}

	s := &Server{
		log: lobby.Quiet(config.Logger), node: node, listener: listener, certificates: certificates, insecure: config.Insecure,
		sockets: make(chan struct{}, maxSockets), adminSockets: make(chan struct{}, maxAdminSockets),
	}
	s.door = &native.Door{Name: config.Name, Node: node, Calls: calls(node, config.DataDir), Log: s.log}
	s.stop = sync.OnceValue(s.shutDown)
	ctx, cancel := context.WithCancel(context.Background())
	s.closeSockets = cancel
	s.amqp = s.openAMQP(ctx)
	s.monitor = metrics.New(node)
	s.tasks.Go(func() { s.monitor.Run(ctx) })
	s.web = s.openWeb(ctx, config)
	// A disk that is full, or cannot hold a socket, is no reason to keep a node down.
	if s.admin, err = bindings.Listen(config.DataDir); err != nil {
		s.log.Error("this node has no administrator's socket", "cause", err)
	} else {
		s.tasks.Go(func() { s.accept(ctx, s.admin, s.adminSockets, s.serveAdmin) })
	}
	for _, folder := range certificates.folders() {
		s.tasks.Go(func() { folder.Watch(ctx) })
	}
	scriptsCtx, stopScripts := context.WithCancel(ctx)
	applied := make(chan struct{})
	s.stopScripts = func() {
		stopScripts()
		<-applied
	}
	go func() {
		defer close(applied)
		applyScripts(scriptsCtx, s.inlet(ctx), config, scripts)
	}()
	s.tasks.Go(func() {
		// One of several must answer while it has no leader, if only to say so.
		if len(config.Peers) <= 1 {
			<-applied
		}
		s.accept(ctx, listener, s.sockets, s.serveClient)
	})
	s.tasks.Go(func() { s.acceptRelays(ctx) })
	movers := &channel.Movers{
		Node: node, Disabled: config.NoChannels, Log: config.Logger.Named("channel"),
		TLS: settings(certificates.client, (*pki.Credentials).Mover),
	}
	s.tasks.Go(func() { movers.Run(ctx) })
	s.log.Info("listening for clients", "address", s.Address(), "tls", config.TLS != "", "data", config.DataDir)
	return s, nil
}

// Address returns the client port's address.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Failed yields the reason when the node cannot go on. Call Stop then.
func (s *Server) Failed() <-chan error { return s.node.Failed() }

// Stop hands leadership over, and closes everything. It may be called again.
func (s *Server) Stop() error { return s.stop() }

func (s *Server) shutDown() error {
	s.stopScripts()
	err := s.listener.Close()
	if s.admin != nil {
		err = errors.Join(err, s.admin.Close())
	}
	s.amqp.dismiss()
	s.dismissWeb()
	err = errors.Join(err, s.node.Stop())
	s.closeSockets()
	s.tasks.Wait()
	return err
}
