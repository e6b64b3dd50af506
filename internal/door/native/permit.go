package native

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/chans"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const (
	// reviewInterval is how long a call can outlast its caller's authority.
	reviewInterval = time.Second
	// maxDetailBytes bounds what the log says of a call's arguments.
	maxDetailBytes = 512
)

// Access says who may make a call. The zero Access admits nobody.
type Access uint8

// The kinds of access.
const (
	AnyLogin Access = iota + 1 // or anyone, on a node that has no state yet
	Administrators
	Auditors
	Verifiers // auditors too, but not on record, which would move the head that they verify
	BackupTakers
	MemberChangers
	Displayers // any login, on record; the call itself asks what Request.Caller may see
)

type rule struct {
	wanted   attr.Authority
	recorded bool // also when it is allowed
	atLeader bool // the leader's state must allow it too
}

var rules = map[Access]rule{
	AnyLogin:       {},
	Administrators: {wanted: attr.MaySystem},
	Auditors:       {wanted: attr.MayAudit, recorded: true},
	Verifiers:      {wanted: attr.MayAudit},
	BackupTakers:   {wanted: attr.MayBackUp, recorded: true},
	MemberChangers: {wanted: attr.MayChangeMembers, recorded: true, atLeader: true},
	Displayers:     {recorded: true},
}

// caller is the client of a call. This node's own state judges it, so that calls
// need no quorum.
type caller struct {
	*socket
	user      string // as it was given
	login     commands.Login
	stateless bool
	permitted atomic.Pointer[fsm.Caller] // as of the last check that it passed
}

// meet logs a caller in, if it can be. What it may do is a later question.
func (s *socket) meet(ctx context.Context, given wire.Login) (c *caller, err error) {
	if refusal := given.Check(); refusal != nil {
		return nil, refusal.Err()
	}
	c = &caller{socket: s, user: given.User, stateless: !s.Node.CatchUp(ctx)}
	if c.stateless {
		return c, nil
	}
	c.login, err = s.establish(ctx, given, func(m fsm.Machine, login commands.Login) *commands.Refusal {
		_, refusal := m.Permit(given.User, login, 0)
		return refusal
	})
	if err != nil {
		return nil, commands.Refusef(mq.ResourceProblem, "%v", err).Err()
	}
	if c.check(0) == nil {
		s.noteLogin()
	}
	return c, nil
}

func (c *caller) check(wanted attr.Authority) (refusal *commands.Refusal) {
	c.Node.Inspect(func(m fsm.Machine) {
		var permitted *fsm.Caller
		if permitted, refusal = m.Permit(c.user, c.login, wanted); refusal == nil {
			c.permitted.Store(permitted)
		}
	})
	return refusal
}

func (c *caller) mayRead(qmgr, queue, topic string) bool {
	permitted := c.permitted.Load()
	return permitted != nil && permitted.MayRead(qmgr, queue, topic)
}

// permit judges a call, and puts it on record before it is served.
func (c *caller) permit(ctx context.Context, request *wire.CallRequest, call Call) error {
	rule, declared := rules[call.For]
	switch {
	case !declared:
		return commands.Refusef(mq.NotAuthorized, "the call %s does not say who may make it, so nobody may", request.Name).Err()
	case c.stateless && call.For == AnyLogin:
		return nil
	case c.stateless:
		return commands.Refusef(mq.QueueManagerNotAvailable, "node %s has no state yet by which to tell who may ask this; try again, or on another node", c.Name).Err()
	}
	refusal := c.check(rule.wanted)
	if refusal == nil && rule.atLeader {
		var err error
		if refusal, err = c.Node.PermitAtLeader(ctx, c.user, c.login, rule.wanted); err != nil {
			return err
		}
	}
	if refusal != nil {
		if c.mayRecordRefusal() {
			c.record(ctx, request, call, refusal)
		}
		return refusal.Err()
	}
	if rule.recorded {
		if err := c.guard.calls.Wait(ctx); err != nil {
			return err
		}
		c.record(ctx, request, call, nil)
	}
	return nil
}

// record falls back on the node's own log, since a call must work without a quorum.
func (c *caller) record(ctx context.Context, request *wire.CallRequest, call Call, refusal *commands.Refusal) {
	called := &commands.Called{Call: request.Name, Node: c.Name, User: cmp.Or(c.user, c.origin.CommonName), Address: c.origin.Address, Refusal: refusal}
	if permitted := c.permitted.Load(); permitted != nil {
		called.User = permitted.User
	}
	if call.Describe != nil {
		detail := call.Describe(json.RawMessage(request.Args))
		called.Detail = strings.ToValidUTF8(detail[:min(len(detail), maxDetailBytes)], "")
	}
	// A caller does not escape the record by hanging up.
	if err := c.Node.Record(context.WithoutCancel(ctx), called); err != nil {
		c.Log.Info("a call may be missing from the audit, since no leader has confirmed it", "call", called.Call, "detail", called.Detail,
			"user", called.User, "client", called.Address, "allowed", refusal == nil)
	}
}

// review ends a long call, such as one that follows the log, when its authority does.
func (c *caller) review(ctx context.Context, access Access, end context.CancelCauseFunc) {
	for !c.stateless && chans.Sleep(ctx, reviewInterval) {
		if refusal := c.check(rules[access].wanted); refusal != nil {
			end(refusal.Err())
		}
	}
}
