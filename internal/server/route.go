package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"raftmq/commands"
	"raftmq/internal/bindings"
	"raftmq/internal/door"
	"raftmq/internal/door/amqp"
	"raftmq/internal/door/web"
	"raftmq/internal/lobby"
	"raftmq/internal/pki"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// arrival is a socket on its way to a door.
type arrival struct {
	guest  *lobby.Guest
	conn   net.Conn // the guest, or TLS over it
	first  string   // the first bytes of conn, which have been read
	origin commands.Origin
	// barred, if set, is why a door must turn the socket away, in its own protocol.
	barred error
}

// adminOrigin is where a client comes from who can write to the data directory.
var adminOrigin = commands.Origin{Address: bindings.File, Bindings: true}

func (s *Server) serveAdmin(ctx context.Context, guest *lobby.Guest) {
	a := &arrival{guest: guest, conn: guest, origin: adminOrigin}
	if err := a.readFirst(); err != nil {
		s.turnAway(a, err)
		return
	}
	s.route(ctx, a)
}

func (s *Server) serveClient(ctx context.Context, guest *lobby.Guest) {
	var credentials *pki.Credentials
	if s.certificates.client != nil {
		credentials = s.certificates.client.Current()
	}
	address := guest.RemoteAddr()
	a := &arrival{guest: guest, conn: guest, origin: commands.Origin{Address: address.String(), Remote: mustProve(address, credentials, s.insecure)}}
	err := a.readFirst()
	switch secure := strings.HasPrefix(a.first, pki.RecordStart); {
	case err != nil:
	case secure && credentials != nil:
		err = a.secure(credentials)
	case secure:
		// Any answer that is not TLS lets the client tell this from a broken socket.
		err = a.refuseNative(errors.New("it speaks TLS, and this port does not"))
	case credentials != nil && !s.insecure:
		a.barred = errors.New("this port takes only TLS: connect with the cluster's ca.crt (--tls)")
	}
	if err != nil {
		s.turnAway(a, err)
		return
	}
	s.route(ctx, a)
}

// readFirst also starts the time for whatever handshake comes next.
func (a *arrival) readFirst() error {
	if err := a.conn.SetDeadline(time.Now().Add(wire.HandshakeTimeout)); err != nil {
		return err
	}
	first := make([]byte, len(wire.Magic))
	_, err := io.ReadFull(a.conn, first)
	a.first = string(first)
	return err
}

// secure completes the TLS handshake, and reads the first bytes within it.
func (a *arrival) secure(credentials *pki.Credentials) error {
	conn := tls.Server(a.rewind(), credentials.ClientPort())
	if err := conn.Handshake(); err != nil {
		return fmt.Errorf("its TLS handshake failed: %w", err)
	}
	a.conn, a.barred = pki.Conn{Conn: conn}, credentials.Describe(conn.ConnectionState(), &a.origin)
	return a.readFirst()
}

// rewound is a socket whose first bytes can be read again.
type rewound struct {
	net.Conn
	from io.Reader
}

func (a *arrival) rewind() net.Conn {
	return rewound{a.conn, io.MultiReader(strings.NewReader(a.first), a.conn)}
}

func (r rewound) Read(p []byte) (int, error) { return r.from.Read(p) }

func (a *arrival) client() door.Client {
	return door.Client{Socket: a.rewind(), Origin: a.origin, Barred: a.barred, Admit: a.guest.Admit}
}

// route picks a socket's door by its first bytes.
func (s *Server) route(ctx context.Context, a *arrival) {
	switch {
	case a.first == wire.Magic && a.barred != nil:
		s.turnAway(a, a.refuseNative(a.barred))
	case a.first == wire.Magic:
		s.door.Serve(ctx, a.conn, a.origin, a.guest.Admit)
	case a.first == amqp.Magic:
		s.serveAMQP(a)
	case web.Speaks(a.first):
		s.serveWeb(a)
	case strings.HasPrefix(a.first, "TSH"):
		s.turnAway(a, errors.New("it speaks IBM MQ's own channel protocol, which is proprietary; use raftmq's client or command line"))
	default:
		s.turnAway(a, errors.New("it does not speak raftmq's protocol"))
	}
}

// inlet serves the other doors' sockets to the native one, until ctx ends.
func (s *Server) inlet(ctx context.Context) door.Inlet {
	return func(origin commands.Origin) net.Conn {
		near, far := net.Pipe()
		go func() {
			if _, err := io.CopyN(io.Discard, far, int64(len(wire.Magic))); err == nil {
				s.door.Serve(ctx, far, origin, func() {})
			}
		}()
		return near
	}
}

// refuseNative tells the client the cause, and returns it.
func (a *arrival) refuseNative(cause error) error {
	_ = wire.NewWriter(a.conn).Send(&wire.Fault{Text: cause.Error(), Final: true, Reason: mq.TLSError}) // a courtesy
	return cause
}

func (s *Server) turnAway(a *arrival, cause error) {
	// Health checks, and clients that have found a better node, leave without a word.
	if errors.Is(cause, io.EOF) || errors.As(cause, new(*net.OpError)) && !pki.IsAlert(cause) {
		s.log.Debug("a socket ended before its first bytes", "client", a.origin.Address, "cause", cause)
		return
	}
	s.log.Warn("closing a client's socket", "client", a.origin.Address, "cause", cause)
	a.guest.Linger()
}
