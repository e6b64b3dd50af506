package server

import (
	"context"
	"net"
	"slices"

	"raftmq/internal/door/console"
	"raftmq/internal/door/rest"
	"raftmq/internal/door/web"
)

// webRoutes lists all that is served over HTTP. The first route that fits is taken.
func (s *Server) webRoutes() []web.Route {
	return slices.Concat(
		s.monitor.Routes(),
		console.Routes(),
		rest.Admin(),
		rest.Operations(),
		web.Logins(),
		rest.Messaging(),
	)
}

func (s *Server) openWeb(ctx context.Context, config Config) *web.Door {
	return web.Open(web.Config{Routes: s.webRoutes(), Inlet: s.inlet(ctx), Gate: s.door, Hosts: config.ownHosts(), Log: s.log})
}

// ownHosts are the names that the operator has given for this cluster's nodes.
func (c Config) ownHosts() []string {
	hosts, addresses := append([]string{c.Name}, c.HTTPHosts...), []string{c.Listen}
	for _, peer := range c.Peers {
		addresses = append(addresses, peer.Address)
	}
	for _, address := range addresses {
		if host, _, err := net.SplitHostPort(address); err == nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func (s *Server) serveWeb(a *arrival) {
	s.web.Serve(a.client())
	a.guest.Linger()
}

func (s *Server) dismissWeb() {
	ctx, cancel := context.WithTimeout(context.Background(), dismissalTime)
	defer cancel()
	s.web.Close(ctx)
}
