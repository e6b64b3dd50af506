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
func (d *Door) Identify(ctx context.Context, origin commands.Origin, given wire.Login) (caller *fsm.Caller, err error) {
	_, err = d.judgeLocally(ctx, origin, given, func(m *fsm.Machine, login commands.Login) (refusal *commands.Refusal) {
		caller, refusal = m.Permit(given.User, login, 0)
		return refusal
	})
	return caller, err
}

// Vet is Identify for a client that wants a connection to a queue manager.
func (d *Door) Vet(ctx context.Context, origin commands.Origin, given wire.Login, qmgr string) (standing fsm.Standing, err error) {
	_, err = d.judgeLocally(ctx, origin, given, func(m *fsm.Machine, login commands.Login) (refusal *commands.Refusal) {
		standing, refusal = m.Vet(qmgr, given.User, login)
		return refusal
	})
	return standing, err
}

// NeedsNoLogin reports whether a client would be let in without proving anything.
func (d *Door) NeedsNoLogin(origin commands.Origin) (open bool) {
	d.Node.Inspect(func(m *fsm.Machine) { open = !origin.Remote && !m.HasUsers() })
	return open
}

// judgeLocally logs nothing but refusals.
func (d *Door) judgeLocally(ctx context.Context, origin commands.Origin, given wire.Login, judge judge) (commands.Login, error) {
	if refusal := given.Check(); refusal != nil {
		return commands.Login{}, refusal.Err()
	}
	if !d.Node.CatchUp(ctx) {
		return commands.Login{}, commands.Refusef(mq.QueueManagerNotAvailable, "node %s has no state yet; try again, or on another node", d.Name).Err()
	}
	d.setUp.Do(func() { d.guard = newGuard() })
	s := &socket{Door: d, origin: origin}
	login, err := s.establish(ctx, given, judge)
	if err != nil {
		return login, commands.Refusef(mq.ResourceProblem, "%v", err).Err()
	}
	var refusal *commands.Refusal
	d.Node.Inspect(func(m *fsm.Machine) { refusal = judge(m, login) })
	if refusal == nil {
		return login, nil
	}
	// Asking with no name is how an HTTP client learns that it needs one.
	if named := given.User != "" || origin.Subject != ""; named && s.mayRecordRefusal() {
		(&caller{socket: s, user: given.User}).record(ctx, &wire.CallRequest{Name: gateCall}, Call{}, refusal)
	}
	return login, refusal.Err()
}
