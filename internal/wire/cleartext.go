package wire

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"raftmq/internal/bindings"
	"raftmq/mq"
)

// GuardPassword refuses if a password sent to any of the addresses could cross a
// network in plain text. It trusts no name but localhost to mean this host.
func (d Dialer) GuardPassword(addresses ...string) error {
	if d.TLS != nil || d.Insecure {
		return nil
	}
	for _, address := range addresses {
		if !onThisHost(address) {
			return &mq.Error{Reason: mq.TLSError, Detail: fmt.Sprintf(
				"the password would travel to %s in plain text: use TLS (--tls, or WithTLS), or accept the risk (--insecure, or WithInsecure)", address)}
		}
	}
	return nil
}

func onThisHost(address string) bool {
	if strings.HasPrefix(address, bindings.Scheme) {
		return true
	}
	host, _, _ := net.SplitHostPort(address) // blank for a malformed one
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
