package native

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/chans"
	"raftmq/internal/password"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const (
	// Strangers must not fill the disk, so a node logs only so many refused logins and
	// calls: this many at once, and then this many a second.
	refusalBurst, refusalRate = 100, 5
	// Calls that are allowed wait their turn instead, so that none can hide in a crowd.
	callBurst, callRate = 100, 20
	// complaintInterval spaces the warnings that refusals have gone unrecorded.
	complaintInterval = 10 * time.Second
)

// guard is what a door's sockets share in order to hold strangers off.
type guard struct {
	passwords       *password.Checker
	refusals, calls *rate.Limiter
	tokens          *rate.Limiter
	unrecorded      atomic.Int64
	complaints      rate.Sometimes
}

func newGuard() *guard {
	return &guard{
		passwords: password.NewChecker(), complaints: rate.Sometimes{Interval: complaintInterval},
		refusals: rate.NewLimiter(refusalRate, refusalBurst), calls: rate.NewLimiter(callRate, callBurst),
		tokens: rate.NewLimiter(tokenRate, tokenBurst),
	}
}

// mayRecordRefusal reports whether one more refusal may go into the log.
func (s *socket) mayRecordRefusal() bool {
	if s.guard.refusals.Allow() {
		return true
	}
	total := s.guard.unrecorded.Add(1)
	s.guard.complaints.Do(func() {
		s.Log.Warn("logins or calls are refused faster than the audit records them", "client", s.origin.Address, "unrecorded_since_start", total)
	})
	return false
}

// judge says how the state machine would answer a login.
type judge func(fsm.Machine, commands.Login) *commands.Refusal

// passwordMatters is false for a client that needs none, and for one that is kept out
// whatever it gives, who could otherwise try passwords by timing its refusals.
func passwordMatters(m fsm.Machine, login commands.Login, judge judge) bool {
	login.WrongPassword = true
	refusal := judge(m, login)
	return refusal != nil && (refusal.Reason == mq.NotAuthorized && refusal.Cause == commands.CauseLogin ||
		refusal.Reason == mq.MaxConnectionsReached) // which may pass at any moment
}

// establish checks the password or token, if any. All else that it says of the client
// is what the node has seen, or a claim for the state machine to judge.
func (s *socket) establish(ctx context.Context, given wire.Login, judge judge) (commands.Login, error) {
	login := commands.Login{Origin: s.origin, Channel: given.Channel, Partner: given.Partner}
	if given.Password == "" && s.origin.Token == (commands.SecretHash{}) {
		return login, nil
	}
	var verifier string
	var serial uint64
	var matters bool
	s.Node.Inspect(func(m fsm.Machine) {
		verifier, serial = m.Verifier(given.User)
		matters = passwordMatters(m, login, judge)
	})
	if !matters {
		return login, nil
	}
	var right bool
	var err error
	if given.Password == "" {
		serial, err = s.checkToken(ctx, given.User)
		right = serial != 0
	} else {
		right, err = s.guard.passwords.Check(ctx, s.origin.Address, given.User, given.Password, verifier)
	}
	if right {
		login.Password = serial
	}
	login.WrongPassword = !right
	return login, err
}

// noteLogin must come before the client learns that it has logged in.
func (s *socket) noteLogin() {
	if !s.loggedIn.Swap(true) {
		s.admitted()
	}
}

// next reads a frame, which must be short unless the client has logged in.
func (s *socket) next() (wire.Type, []byte, error) {
	if !s.loggedIn.Load() {
		// The login may succeed during the wait.
		if err := s.in.Await(); err != nil {
			return 0, nil, err
		}
	}
	if s.loggedIn.Load() {
		return s.in.Next(wire.MaxRequestBytes)
	}
	return s.in.Next(wire.MaxHandshakeBytes)
}

// withoutPassword returns what the log may hold of a ChangeUser: a SetUser, or a stub.
func (s *session) withoutPassword(ctx context.Context, change *commands.ChangeUser) commands.Command {
	set, refusal := &commands.SetUser{UserChange: change.UserChange}, commands.Check(change)
	if refusal == nil && change.Password != "" {
		ctx, done := context.WithCancel(ctx)
		defer done()
		go func() {
			for chans.Sleep(ctx, maxBrake) {
				s.keepAlive()
			}
		}()
		var err error
		if set.Verifier, err = s.guard.passwords.Hash(ctx, s.origin.Address, change.Password); err != nil {
			refusal = commands.Refusef(mq.ResourceProblem, "%v", err)
		}
	}
	if refusal != nil {
		return &commands.Refused{Command: change.Kind(), Refusal: *refusal}
	}
	return set
}

// noteIdleRecord keeps anyone from taking an authority record for a lock while every
// client is an administrator.
func (s *session) noteIdleRecord(command commands.Command) {
	const note = "Authority records take effect once there is a user; add one with 'raftmq user add'."
	if record, ok := command.(*commands.SetAuthority); ok && !record.Delete {
		s.Node.Inspect(func(m fsm.Machine) {
			if !m.HasUsers() {
				record.Note = strings.TrimSpace(record.Note + "\n" + note)
			}
		})
	}
}
