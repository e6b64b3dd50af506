package server

import "net"

// advertised is the address at which other members tell clients to find this node.
// A host name in --listen is kept, since a certificate has the name and not the IP address.
func advertised(listen string, bound net.Addr) string {
	host, _, _ := net.SplitHostPort(listen) // it has been listened on
	if host == "" || net.ParseIP(host) != nil {
		return bound.String()
	}
	_, port, _ := net.SplitHostPort(bound.String())
	return net.JoinHostPort(host, port)
}
