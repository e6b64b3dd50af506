package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"raftmq/cluster"
	"raftmq/internal/pki"
)

// resolveTimeout keeps a slow name server from making start-up hang.
const resolveTimeout = 5 * time.Second

// peerAddress is blank for a node that has no peer port.
func (c Config) peerAddress() string {
	if i := slices.IndexFunc(c.Peers, func(p cluster.Peer) bool { return p.Name == c.Name }); i >= 0 {
		return c.Peers[i].Address
	}
	return ""
}

// checkExposure refuses a port in plain text that other machines could reach.
func checkExposure(config Config) error {
	if config.TLS != "" && config.Insecure {
		config.Logger.Warn("--insecure lets clients do without TLS, and makes each an administrator while there are no users")
	}
	if err := checkPort(config, "client port (--listen)", config.Listen, config.TLS); err != nil || config.peerAddress() == "" {
		return err
	}
	return checkPort(config, "peer port (--peers)", config.peerAddress(), cmp.Or(config.PeerTLS, config.TLS))
}

func checkPort(config Config, what, address, certificates string) error {
	switch local, err := isLoopback(address); {
	case err != nil:
		return fmt.Errorf("the %s cannot be %q: %w", what, address, err)
	case local || certificates != "":
	case config.Insecure:
		config.Logger.Warn("the "+what+" is open beyond loopback without TLS: whoever can reach it may be able to read and change everything", "address", address)
	default:
		return fmt.Errorf("the %s, %s, is beyond loopback, where it needs TLS: make certificates with 'raftmq certs init' and give --tls, "+
			"or give --insecure to accept that whoever can reach it could read and change everything", what, address)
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

// mustProve is the Origin.Remote of a client at that address. Credentials are nil
// without TLS. A node that expects a first administrator takes nobody else for one.
func mustProve(client net.Addr, credentials *pki.Credentials, insecure bool) bool {
	tcp, ok := client.(*net.TCPAddr)
	local := ok && tcp.IP.IsLoopback()
	return !insecure && (!local || credentials != nil && credentials.FirstAdmin != "")
}
