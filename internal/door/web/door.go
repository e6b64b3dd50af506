// Package web is the door for HTTP. It routes requests, finds out who sent them, and
// lends their handlers a native connection. Who may do what is for the state machine
// to say.
//
// A socket stays in its lobby until a request on it has logged in. Until then it gets
// one answer, and is closed.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/door"
	"raftmq/internal/wire"
)

// Gate is what the door needs of the native one.
type Gate interface {
	Identify(ctx context.Context, origin commands.Origin, login wire.Login) (*fsm.Caller, error)
	Vet(ctx context.Context, origin commands.Origin, login wire.Login, qmgr string) (fsm.Standing, error)
	NeedsNoLogin(commands.Origin) bool
	StartToken(ctx context.Context, origin commands.Origin, login wire.Login, hash commands.SecretHash) error
	EndToken(ctx context.Context, origin commands.Origin, user string) error
}

// Config describes a Door.
type Config struct {
	Routes []Route
	Inlet  door.Inlet
	Gate   Gate
	// Hosts are the names, besides localhost, by which a node that needs no login may be called.
	Hosts []string
	Log   hclog.Logger
}

// Door serves one node's HTTP sockets.
type Door struct {
	Config
	server   *http.Server
	arrivals *arrivals
	pool     pool
	load     load
	cancel   context.CancelFunc
	serving  sync.WaitGroup
}

// Open starts a door, which has no sockets until Serve brings them.
func Open(config Config) *Door {
	ctx, cancel := context.WithCancel(context.Background())
	d := &Door{Config: config, cancel: cancel, arrivals: newArrivals(), pool: pool{size: maxIdleConns, idleTime: poolIdleTime}}
	d.server = &http.Server{
		Handler: http.HandlerFunc(d.handle), MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog:    config.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, socketKey{}, conn)
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(conn.(*socket).served)
			}
		},
	}
	d.serving.Go(func() { _ = d.server.Serve(d.arrivals) }) // it ends only by Close
	return d
}

// Serve returns when the client has had its last answer. The caller closes the socket.
func (d *Door) Serve(client door.Client) {
	s := &socket{Conn: client.Socket, client: client, served: make(chan struct{})}
	select {
	case d.arrivals.sockets <- s:
		<-s.served
	case <-d.arrivals.closed:
	}
}

// Close ends the requests that are waiting, and the pooled connections, whose messages
// would otherwise wait for a lease. It gives up when ctx ends.
func (d *Door) Close(ctx context.Context) {
	defer d.cancel()
	defer time.AfterFunc(drainTime, d.cancel).Stop()
	_ = d.server.Shutdown(ctx) // what remains ends with its socket
	d.serving.Wait()
	d.pool.close(ctx)
}

func (d *Door) handle(w http.ResponseWriter, raw *http.Request) {
	r := &Request{Request: raw, door: d, socket: raw.Context().Value(socketKey{}).(*socket)}
	r.origin, r.login.Channel = r.socket.client.Origin, raw.Header.Get(ChannelHeader)
	out := &response{ResponseWriter: w}
	protect(w.Header())
	if !r.socket.admitted {
		w.Header().Set("Connection", "close")
	}
	defer func() {
		if !r.socket.admitted {
			r.socket.endInput() // or the rest of a long body would wait for the lobby
		}
	}()
	err := d.answer(out, r)
	switch {
	case err == nil:
	case out.begun:
		// The client must not take a part for the whole.
		d.Log.Debug("an HTTP response was cut short", "client", r.Origin().Address, "cause", err)
		panic(http.ErrAbortHandler)
	default:
		writeError(out, r, err)
	}
}

func (d *Door) answer(w http.ResponseWriter, r *Request) (err error) {
	if err := r.limitBodyTime(); err != nil {
		return err
	}
	if barred := r.socket.client.Barred; barred != nil {
		return Errorf(http.StatusBadRequest, "%v", barred)
	}
	if r.Route, err = find(d.Routes, w.Header(), r.Request); err != nil {
		return err
	}
	if err := r.checkSite(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), r.Route.timeout())
	defer cancel()
	r.Request = r.WithContext(ctx)
	defer func() {
		if bug := recover(); bug != nil {
			d.Log.Error("an HTTP handler has panicked", "route", r.Route.Pattern, "panic", bug, "stack", string(debug.Stack()))
			err, r.spoilt = errors.New("the node has a bug, which its log describes"), true
		}
		r.finish(err)
	}()
	if err := r.logIn(w); err != nil {
		return err
	}
	return r.Route.Serve(w, r)
}

// response notes whether it is too late for an error.
type response struct {
	http.ResponseWriter
	begun bool
}

func (w *response) WriteHeader(status int) {
	w.begun = true
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (int, error) {
	w.begun = true
	return w.ResponseWriter.Write(p)
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }
