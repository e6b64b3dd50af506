package cluster

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"raftmq/internal/attr"
)

// Peer is a member of the cluster and the address of its peer port.
type Peer struct {
	Name    string
	Address string
}

// Config describes one node.
type Config struct {
	// Name is the node's name, which its data directory keeps for good.
	Name    string
	DataDir string
	// Peers lists this node and, to form a cluster, every other member; to join
	// one, at least one other. When it is empty the node is a cluster of one, and
	// opens no peer port. Once the node is a member, Peers only gives addresses.
	Peers []Peer
	// TLS returns the present settings for either end of a socket between nodes. They
	// must admit only this cluster's nodes. It is nil for plain text.
	TLS func() *tls.Config
	// ClientAddress is only reported, by Status.
	ClientAddress string
	// QueueManagers are created with the cluster. The default is QM1.
	QueueManagers []string
	// MinFree is how many bytes of the disk to keep free by refusing puts. The
	// default is 256 MiB, or a quarter of the file system if that is less.
	MinFree int64
	// MemoryLimit is the memory that the node may count on, in bytes. It refuses
	// puts while it holds over half of that. The default is what the machine or
	// its container has.
	MemoryLimit int64
	// History is how much of the log this node keeps.
	History History
	// Logger may be nil.
	Logger hclog.Logger

	syncs *stopwatch // outlives each journal
}

const (
	defaultQueueManager = "QM1"
	// maxQueueManagers keeps their names within one report to a peer.
	maxQueueManagers = 256
	// maxAddressBytes fits the longest DNS name and a port.
	maxAddressBytes = 260
)

// A name is part of the member's Raft id, of log lines and of --peers.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// normalised checks the configuration and fills in its defaults. Peers is
// then sorted by name and includes this node.
func (c Config) normalised() (Config, error) {
	if c.DataDir == "" {
		return c, errors.New("no data directory is given")
	}
	if c.Logger == nil {
		c.Logger = hclog.NewNullLogger()
	}
	if len(c.QueueManagers) == 0 {
		c.QueueManagers = []string{defaultQueueManager}
	}
	if err := cmp.Or(checkName(c.Name), checkQueueManagers(c.QueueManagers), c.History.check()); err != nil {
		return c, err
	}
	if len(c.Peers) == 0 {
		c.Peers = []Peer{{Name: c.Name}}
		return c, nil
	}
	c.Peers = slices.SortedFunc(slices.Values(c.Peers), func(a, b Peer) int { return strings.Compare(a.Name, b.Name) })
	return c, c.checkPeers()
}

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("node name %q is not valid: use 1 to 63 letters, digits, '.', '_' and '-', beginning with a letter or digit", name)
	}
	return nil
}

func checkQueueManagers(names []string) error {
	if len(names) > maxQueueManagers {
		return fmt.Errorf("%d queue managers are given, and the limit is %d", len(names), maxQueueManagers)
	}
	for i, name := range names {
		if !attr.ValidName(name) {
			return fmt.Errorf("queue manager name %q is not valid: use %s", name, attr.NameRule)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("queue manager %s is given twice", name)
		}
	}
	return nil
}

func checkAddress(peer Peer) error {
	_, port, err := net.SplitHostPort(peer.Address)
	if err != nil || port == "" || port == "0" || len(peer.Address) > maxAddressBytes || strings.Contains(peer.Address, " ") {
		return fmt.Errorf("peer %s has the address %q, which is not a host and a fixed port", peer.Name, peer.Address)
	}
	return nil
}

func (c Config) checkPeers() error {
	for i, peer := range c.Peers {
		if err := cmp.Or(checkName(peer.Name), checkAddress(peer)); err != nil {
			return err
		}
		for _, earlier := range c.Peers[:i] {
			if earlier.Name == peer.Name {
				return fmt.Errorf("peer %s is listed twice", peer.Name)
			}
			if earlier.Address == peer.Address {
				return fmt.Errorf("peers %s and %s have the same address, %s", earlier.Name, peer.Name, peer.Address)
			}
		}
	}
	if !slices.Contains(c.names(), c.Name) {
		return fmt.Errorf("this node, %s, is not among the peers (%s)", c.Name, strings.Join(c.names(), ", "))
	}
	if len(c.Peers) > maxMembers {
		return fmt.Errorf("%d peers are listed, and the limit is %d", len(c.Peers), maxMembers)
	}
	return nil
}

func (c Config) names() []string {
	names := make([]string, len(c.Peers))
	for i, peer := range c.Peers {
		names[i] = peer.Name
	}
	return names
}

func (c Config) address(name string) string {
	for _, peer := range c.Peers {
		if peer.Name == name {
			return peer.Address
		}
	}
	return ""
}

// alone reports whether the node has no peer port.
func (c Config) alone() bool { return c.address(c.Name) == "" }

func majority(members int) int { return members/2 + 1 }
