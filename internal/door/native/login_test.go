package native

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/password"
	"raftmq/internal/wire"
	"raftmq/mq"
)

var (
	ann = wire.Login{User: "ann", Password: "ann's password"}
	bob = wire.Login{User: "bob", Password: "bob's password"}
)

// newSecuredRig has two administrators, ann and bob. Its conn is ann's.
func newSecuredRig(t *testing.T, calls map[string]Call) *rig {
	t.Parallel()
	r := newRig(t, calls)
	r.ok(r.conn.AddUser(r.ctx, ann.User, client.Password(ann.Password), client.Groups(client.AdminGroup)))
	_ = r.conn.Close() // the first user has ended it
	var err error
	r.conn, err = client.Connect(r.ctx, r.address, client.WithUser(ann.User), client.WithPassword(ann.Password))
	r.ok(err)
	r.ok(r.conn.AddUser(r.ctx, bob.User, client.Password(bob.Password), client.Groups(client.AdminGroup)))
	return r
}

// visitor is a socket with an origin of the test's choosing.
type visitor struct {
	raw
	admitted *atomic.Int32
}

func (r *rig) visit(address string) visitor {
	near, far := net.Pipe()
	v := visitor{raw{&wire.Socket{Conn: near, In: wire.NewReader(near), Out: wire.NewWriter(near)}, r}, new(atomic.Int32)}
	var served sync.WaitGroup
	served.Go(func() { r.door.Serve(r.ctx, far, commands.Origin{Address: address}, func() { v.admitted.Add(1) }) })
	r.Cleanup(func() {
		near.Close()
		served.Wait()
	})
	r.ok(v.Greet())
	return v
}

func (c raw) try(connect wire.Connect) *commands.Refusal {
	c.r.Helper()
	c.r.ok(c.Out.Send(&connect))
	return c.reply().Refusal
}

func (r *rig) expectRefusal(what string, got *commands.Refusal, want mq.Reason) {
	r.Helper()
	if got == nil || got.Reason != want || got.Text == "" {
		r.Fatalf("%s: got %+v, want %v", what, got, want)
	}
}

func TestOnlyItsOwnerResumesAConnection(t *testing.T) {
	r := newSecuredRig(t, nil)
	secret := [32]byte{1}
	owner := r.dial()
	if refusal := owner.try(wire.Connect{Secret: secret, Login: ann}); refusal != nil {
		t.Fatal(refusal.Text)
	}
	for what, test := range map[string]struct {
		connect wire.Connect
		want    mq.Reason
	}{
		"another secret":          {wire.Connect{Secret: [32]byte{2}, Resume: true, Login: ann}, mq.ConnectionBroken},
		"the hash from the log":   {wire.Connect{Secret: commands.HashSecret(secret[:]), Resume: true, Login: ann}, mq.ConnectionBroken},
		"another login":           {wire.Connect{Secret: secret, Resume: true, Login: bob}, mq.NotAuthorized},
		"another login, as first": {wire.Connect{Secret: secret, Login: bob}, mq.NotAuthorized},
	} {
		r.expectRefusal(what, r.dial().try(test.connect), test.want)
	}
	owner.send(request(1, &commands.Open{Name: "Q", Options: mq.Output}))
	if got := owner.reply(); got.Kind != commands.Answer || got.Refusal != nil {
		t.Errorf("the owner's socket then got %+v", got)
	}

	// A failover must not end a connection whose password has since been changed.
	r.ok(r.conn.AlterUser(r.ctx, ann.User, client.Password("a new one")))
	if refusal := r.dial().try(wire.Connect{Secret: secret, Resume: true, Login: ann}); refusal != nil {
		t.Errorf("the owner could not resume: %s", refusal.Text)
	}
	r.expectRefusal("the old password", r.dial().try(wire.Connect{Secret: [32]byte{3}, Login: ann}), mq.NotAuthorized)
}

func TestAClientSendsOnlyAClientsCommands(t *testing.T) {
	r := newRig(t, nil)
	for _, cmd := range []commands.Command{
		&commands.Init{}, &commands.Tick{}, &commands.EndLease{}, &commands.Checkpoint{}, &commands.Upgrade{}, &commands.Restarted{},
		&commands.Connect{Login: commands.Login{Origin: commands.Origin{Bindings: true}}}, &commands.Refused{}, &commands.Called{},
		&commands.SetUser{}, &commands.SetAuthority{}, &commands.SetChannelRule{}, &commands.Define{},
	} {
		c := r.connect()
		c.send(request(1, cmd))
		if got := c.lastWords(); !strings.Contains(got, "a client cannot send the command "+cmd.Kind().String()) {
			t.Errorf("%v: the socket closed with %q", cmd.Kind(), got)
		}
	}
}

func TestAClientCannotClaimAnIdentity(t *testing.T) {
	r := newSecuredRig(t, nil)
	for what, login := range map[string]wire.Login{
		"no name": {}, "a name alone": {User: ann.User}, "another's password": {User: ann.User, Password: bob.Password},
		"a partner": {User: ann.User, Partner: true},
	} {
		r.expectRefusal(what, r.dial().try(wire.Connect{Secret: [32]byte{1}, Login: login}), mq.NotAuthorized)
	}

	// The log's form of a Connect has an Origin. A client's has no place for one.
	c := r.dial()
	forged := commands.Connect{SecretHash: commands.SecretHash{1}, Login: commands.Login{Origin: commands.Origin{Bindings: true}}}
	r.ok(errors.Join(c.Out.Frame(wire.TypeConnect, commands.AppendRequest(nil, &commands.Envelope{Command: &forged})), c.Out.Flush()))
	if got := c.lastWords(); !strings.Contains(got, "cannot be read") {
		t.Errorf("a Connect with an Origin got %q", got)
	}

	// A request that names another's connection acts on its own.
	c = r.dial()
	if refusal := c.try(wire.Connect{Secret: [32]byte{2}, Login: bob}); refusal != nil {
		t.Fatal(refusal.Text)
	}
	victim, secret := r.dial(), [32]byte{3}
	if refusal := victim.try(wire.Connect{Secret: secret, Login: ann}); refusal != nil {
		t.Fatal(refusal.Text)
	}
	c.send(wire.AppendRequest(nil, &commands.Envelope{Conn: commands.ConnIDOf(commands.HashSecret(secret[:])), Seq: 1, Command: &commands.Disconnect{}}, 0))
	own := c.reply()
	victim.send(request(1, &commands.Open{Name: "Q", Options: mq.Output}))
	if other := victim.reply(); own.Kind != commands.Goodbye || other.Kind != commands.Answer {
		t.Errorf("the sender got %+v, and the other %+v", own, other)
	}
}

func TestAFailedLoginDoesNotSayWhichHalfWasWrong(t *testing.T) {
	r := newSecuredRig(t, nil)
	var texts []string
	for _, user := range []string{"ann", "amy"} {
		began, v := time.Now(), r.visit("192.0.2.1:1")
		refusal := v.try(wire.Connect{Secret: [32]byte{1}, Login: wire.Login{User: user, Password: "wrong"}})
		r.expectRefusal(user, refusal, mq.NotAuthorized)
		texts = append(texts, strings.ReplaceAll(fmt.Sprintf("%+v", *refusal), user, "NAME"))
		if took := time.Since(began); took < password.FailureDelay || v.admitted.Load() != 0 {
			t.Errorf("%s was refused after %v, and admitted %d times", user, took, v.admitted.Load())
		}
	}
	if texts[0] != texts[1] {
		t.Errorf("a wrong password got\n%s\nand a wrong name\n%s", texts[0], texts[1])
	}
}

func TestAGuesserWaitsAndOthersDoNot(t *testing.T) {
	r := newSecuredRig(t, nil)
	const guesses = 3
	began := time.Now()
	var guessers []visitor
	for i := range guesses {
		v := r.visit(fmt.Sprint("192.0.2.66:", i))
		r.ok(v.Out.Send(&wire.Connect{Secret: [32]byte{1}, Login: wire.Login{User: ann.User, Password: fmt.Sprint("guess", i)}}))
		guessers = append(guessers, v)
	}
	good := r.visit("192.0.2.1:1")
	if refusal := good.try(wire.Connect{Secret: [32]byte{2}, Login: ann}); refusal != nil || good.admitted.Load() != 1 {
		t.Errorf("the real client got %+v, and was admitted %d times", refusal, good.admitted.Load())
	}
	for _, v := range guessers {
		r.expectRefusal("a guess", v.reply().Refusal, mq.NotAuthorized)
	}
	if took := time.Since(began); took < guesses*password.FailureDelay {
		t.Errorf("%d guesses at once took only %v", guesses, took)
	}
}

func TestAClientThatIsKeptOutCannotTryPasswords(t *testing.T) {
	r := newSecuredRig(t, nil)
	_, err := r.conn.MQSC(r.ctx, "SET CHLAUTH('*') TYPE(BLOCKADDR) ADDRLIST('192.0.2.66')")
	r.ok(err)
	for _, guess := range []string{ann.Password, "wrong"} {
		connect := wire.Connect{Secret: [32]byte{1}, Login: wire.Login{User: ann.User, Password: guess}}
		refusal := r.visit("192.0.2.66:1").try(connect)
		if logged := r.logged.Load(); refusal == nil || logged.Password != 0 || logged.WrongPassword {
			t.Errorf("%q got %+v, and was checked: %+v", guess, refusal, logged.Login)
		}
	}
}

func TestRefusalsBeyondTheRateAreAnsweredButNotLogged(t *testing.T) {
	r := newSecuredRig(t, nil)
	const burst = 3
	r.door.guard.refusals.SetLimit(rate.Every(time.Hour))
	r.door.guard.refusals.SetBurst(burst)
	before := r.attached.Load()
	stranger := wire.Connect{Secret: [32]byte{1}, Login: wire.Login{User: "eve"}}
	first := r.dial().try(stranger)
	for range 2 * burst {
		if got := r.dial().try(stranger); got == nil || *got != *first {
			t.Errorf("got %+v, and at first %+v", got, first)
		}
	}
	r.expectRefusal("a resume", r.dial().try(wire.Connect{Secret: [32]byte{1}, Resume: true}), mq.ConnectionBroken)
	if refusal := r.dial().try(wire.Connect{Secret: [32]byte{2}, Login: bob}); refusal != nil {
		t.Errorf("a real client then got %s", refusal.Text)
	}
	if logged := r.attached.Load() - before; logged != burst+1 {
		t.Errorf("%d connects were logged, want %d", logged, burst+1)
	}
}

func TestFramesAreShortUntilALogin(t *testing.T) {
	echo := Call{For: AnyLogin, Serve: func(_ context.Context, r Request) error { return r.Emit(len(r.Args)) }}
	r := newSecuredRig(t, map[string]Call{"echo": echo})
	for _, login := range []bool{false, true} {
		c := r.dial()
		if login {
			r.ok(c.Out.Send(&wire.Login{User: "eve"}))
		}
		c.send(header(wire.TypeCall, wire.MaxHandshakeBytes+1))
		if got := c.lastWords(); !strings.Contains(got, fmt.Sprint("the limit is ", wire.MaxHandshakeBytes)) {
			t.Errorf("a stranger's long frame got %q", got)
		}
	}
	r.ok(wire.Dialer{Login: ann}.Call(r.ctx, r.address, "echo", strings.Repeat("x", 2*wire.MaxHandshakeBytes), func(json.RawMessage) error { return nil }))
}

func TestACallWithoutAnAccessIsRefused(t *testing.T) {
	r := newRig(t, map[string]Call{"forgotten": {Serve: func(context.Context, Request) error { return io.EOF }}})
	if err := (wire.Dialer{}).Call(r.ctx, r.address, "forgotten", nil, nil); !errors.Is(err, mq.NotAuthorized) {
		t.Errorf("got %v", err)
	}
}

func TestRemovingAUserEndsItsCalls(t *testing.T) {
	r := newSecuredRig(t, map[string]Call{"follow": {For: Auditors, Serve: func(ctx context.Context, r Request) error {
		err := errors.Join(r.Emit(1), r.Emit(wire.Push{}))
		<-ctx.Done()
		return errors.Join(err, ctx.Err())
	}}})
	err := wire.Dialer{Login: bob}.Call(r.ctx, r.address, "follow", nil, func(json.RawMessage) error { return r.conn.RemoveUser(r.ctx, bob.User) })
	if !errors.Is(err, mq.NotAuthorized) {
		t.Errorf("got %v", err)
	}
}

func TestARefusedChangeOfUserKeepsNoPassword(t *testing.T) {
	change := &commands.ChangeUser{UserChange: commands.UserChange{Name: "a,b"}, Password: "not for the log"}
	logged := new(session).withoutPassword(t.Context(), change)
	if data := request(1, logged); logged.Kind() != commands.KindRefused || bytes.Contains(data, []byte(change.Password)) {
		t.Errorf("got %q", data)
	}
}

func TestARecordSaysThatItWaitsForAUser(t *testing.T) {
	const grant = "SET AUTHREC OBJTYPE(QMGR) GROUP('app') AUTHADD(CONNECT)"
	open, secured := newRig(t, nil), newSecuredRig(t, nil)
	for r, wantNote := range map[*rig]bool{open: true, secured: false} {
		result, err := r.conn.MQSC(r.ctx, grant)
		r.ok(err)
		if strings.Contains(result.Note, "once there is a user") != wantNote {
			t.Errorf("got the note %q; one was wanted: %v", result.Note, wantNote)
		}
	}
}
