package native

import (
	"context"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// gateCall is how the audit names a login that Identify or Vet has refused.
const gateCall = "http-login"

// Identify judges another door's client as for a call, by this node's own state.
func (d *Door) Identify(ctx context.Context, origin commands.Origin, given wire.Login) (*fsm.Caller, error) {
	caller, _, err := d.identify(ctx, origin, given)
	return caller, err
}

func (d *Door) identify(ctx context.Context, origin commands.Origin, given wire.Login) (caller *fsm.Caller, login commands.Login, err error) {
	login, err = d.judgeLocally(ctx, origin, given, func(m fsm.Machine, login commands.Login) (refusal *commands.Refusal) {
		caller, refusal = m.Permit(given.User, login, 0)
		return refusal
	})
	return caller, login, err
}

// Vet is Identify for a client that wants a connection to a queue manager.
func (d *Door) Vet(ctx context.Context, origin commands.Origin, given wire.Login, qmgr string) (standing fsm.Standing, err error) {
	judge := func(m fsm.Machine, login commands.Login) (refusal *commands.Refusal) {
		standing, refusal = m.Vet(qmgr, given.User, login)
		return refusal
	}
	// Catching up would cost a follower a heartbeat for each message, so only a refusal
	// waits for it. The leader still judges each command by the latest authority.
	if _, refusal, err := d.visitor(origin).try(ctx, given, judge); err != nil || refusal == nil {
		return standing, err
	}
	_, err = d.judgeLocally(ctx, origin, given, judge)
	return standing, err
}

// NeedsNoLogin reports whether a client would be let in without proving anything.
func (d *Door) NeedsNoLogin(origin commands.Origin) (open bool) {
	d.Node.Inspect(func(m fsm.Machine) { open = !origin.Remote && !m.HasUsers() })
	return open
}

// visitor is another door's client, which has no socket here.
func (d *Door) visitor(origin commands.Origin) *socket {
	d.setUp.Do(func() { d.guard = newGuard() })
	return &socket{Door: d, origin: origin}
}

func (s *socket) try(ctx context.Context, given wire.Login, judge judge) (login commands.Login, refusal *commands.Refusal, err error) {
	if refusal := given.Check(); refusal != nil {
		return login, nil, refusal.Err()
	}
	if login, err = s.establish(ctx, given, judge); err != nil {
		return login, nil, commands.Refusef(mq.ResourceProblem, "%v", err).Err()
	}
	s.Node.Inspect(func(m fsm.Machine) { refusal = judge(m, login) })
	return login, refusal, nil
}

// judgeLocally logs nothing but refusals.
func (d *Door) judgeLocally(ctx context.Context, origin commands.Origin, given wire.Login, judge judge) (commands.Login, error) {
	if !d.Node.CatchUp(ctx) {
		return commands.Login{}, commands.Refusef(mq.QueueManagerNotAvailable, "node %s has no state yet; try again, or on another node", d.Name).Err()
	}
	s := d.visitor(origin)
	login, refusal, err := s.try(ctx, given, judge)
	if refusal == nil {
		return login, err
	}
	// Asking with no name is how an HTTP client learns that it needs one.
	if named := given.User != "" || origin.Subject != ""; named && s.mayRecordRefusal() {
		(&caller{socket: s, user: given.User}).record(ctx, &wire.CallRequest{Name: gateCall}, Call{}, refusal)
	}
	return login, refusal.Err()
}
