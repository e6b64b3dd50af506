package web

import (
	"encoding/json"
	"errors"
	"net/http"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/door"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// ChannelHeader names the SVRCONN whose rules admit a request.
const ChannelHeader = "Raftmq-Channel"

// Request is one that its route has admitted. It is for one goroutine.
type Request struct {
	*http.Request
	Route *Route
	// User is whose authority counts. It may be blank on a node that needs no login.
	User string
	// Caller is set on a LoggedIn route.
	Caller *fsm.Caller

	door     *Door
	socket   *socket
	origin   commands.Origin
	login    wire.Login
	vetted   map[string]fsm.Standing // by queue manager
	borrowed map[string]*pooled      // likewise
	counted  bool                    // in the door's load
	reserved int                     // bytes of that load
	spoilt   bool
}

// Origin is what the node has seen of the request's socket.
func (r *Request) Origin() commands.Origin { return r.origin }

// logIn judges every request afresh, so that a change of password or rule counts at once.
func (r *Request) logIn(w http.ResponseWriter) error {
	if r.Route.Access == Anyone {
		return nil
	}
	if err := r.readCredentials(); err != nil {
		return err
	}
	return r.enter(w, r.Route.Access)
}

func (r *Request) enter(w http.ResponseWriter, access Access) error {
	switch access {
	case LoggedIn:
		caller, err := r.door.Gate.Identify(r.Context(), r.Origin(), r.login)
		if err != nil {
			return r.explain(err)
		}
		r.Caller, r.User = caller, caller.User
	case Connected:
		standing, err := r.vet(r.PathValue("qmgr"))
		if err != nil {
			return err
		}
		r.User = standing.User()
	default:
		return Errorf(http.StatusForbidden, "the route does not say who may use it, so nobody may")
	}
	if !r.socket.admitted {
		r.socket.admitted = true
		r.socket.client.Admit()
		w.Header().Del("Connection")
	}
	err := r.door.load.enter(r.User)
	r.counted = err == nil
	return err
}

func (r *Request) vet(qmgr string) (fsm.Standing, error) {
	if standing, ok := r.vetted[qmgr]; ok {
		return standing, nil
	}
	standing, err := r.door.Gate.Vet(r.Context(), r.Origin(), r.login, qmgr)
	if err != nil {
		return standing, r.explain(err)
	}
	if r.vetted == nil {
		r.vetted, r.borrowed = map[string]fsm.Standing{}, map[string]*pooled{}
	}
	r.vetted[qmgr] = standing
	return standing, nil
}

// explain makes a 401 of a failed login.
func (r *Request) explain(err error) error {
	failure := door.LoginFailure(err)
	if failure == nil {
		return err
	}
	e := &Error{Status: http.StatusUnauthorized, Message: failure.Error(), Reason: mq.NotAuthorized}
	if r.hasCookie() {
		e.ID, e.Message, e.Action = "MQWB0112E", "the login of the request's cookie has ended, or is not this cluster's", "Log in again."
	} else if r.login.User == "" && r.Origin().Subject == "" {
		e.ID, e.Message = "MQWB0104E", "the request has no credentials"
		e.Action = "Use Basic authentication, a client certificate, or the cookie from POST /ibmmq/rest/v3/login."
	}
	return e
}

// Conn lends a connection to a queue manager, which is the first if the name is blank.
// The request has it alone. The handler must close what it opens, and not the connection.
func (r *Request) Conn(qmgr string) (*client.Conn, error) {
	if p := r.borrowed[qmgr]; p != nil {
		return p.conn, nil
	}
	standing, err := r.vet(qmgr)
	if err != nil {
		return nil, err
	}
	key := keyOf(r.Origin(), r.login, standing)
	p := r.door.pool.take(key)
	if p == nil {
		conn, err := r.door.Inlet.Connect(r.Context(), r.Origin(), client.WithQueueManager(qmgr), client.WithApplication("HTTP"),
			client.WithUser(r.login.User), client.WithPassword(r.login.Password), client.WithChannel(r.login.Channel))
		if err != nil {
			return nil, r.explain(err)
		}
		p = &pooled{key: key, conn: conn}
	}
	r.borrowed[qmgr] = p
	return p.conn, nil
}

// Spoil keeps the request's connections from being lent again, as when one has a
// handle that could not be closed.
func (r *Request) Spoil() { r.spoilt = true }

// Call makes one of this node's calls as the request's user.
func (r *Request) Call(name string, args any, each func(item json.RawMessage) error) error {
	return r.explain(r.door.Inlet.Call(r.Context(), r.Origin(), r.login, name, args, each))
}

// finish gives back all that the request has used.
func (r *Request) finish(err error) {
	// A call that was cut short may have left something open.
	spoilt := r.spoilt || err != nil && r.Context().Err() != nil || errors.Is(err, mq.CallInterrupted)
	for _, p := range r.borrowed {
		r.door.pool.give(p, !spoilt)
	}
	r.door.load.release(r.reserved)
	if r.counted {
		r.door.load.leave(r.User)
	}
}
