package amqp_test

import (
	"crypto/tls"
	"testing"

	"raftmq/client"
	"raftmq/internal/door/amqp/codec"
	"raftmq/internal/pki/pkitest"
	"raftmq/internal/server"
	"raftmq/mq"
)

func (p *peer) offer() []codec.Symbol {
	p.Helper()
	p.exchange(codec.HeaderSASL, codec.HeaderSASL)
	return next[*codec.SASLMechanisms](p).Mechanisms
}

func (p *peer) choose(mechanism codec.Symbol, response string) codec.SASLCode {
	p.Helper()
	p.send(&codec.SASLInit{Mechanism: mechanism, InitialResponse: []byte(response)})
	return next[*codec.SASLOutcome](p).Code
}

func startNode(t *testing.T, config server.Config) *server.Server {
	t.Parallel()
	config.Name, config.DataDir, config.Listen = "n1", t.TempDir(), "127.0.0.1:0"
	s, err := server.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Stop() })
	return s
}

func TestUsersLogInAsAtEveryDoor(t *testing.T) {
	ca := pkitest.New(t, "ann")
	s := startNode(t, server.Config{TLS: ca.Node("n1")})
	ann := pkitest.Client(t, ca.User("ann"))
	r := rigAt(t, s.Address(), "", client.WithTLS(ann))
	r.ok(r.admin.AddUser(r.ctx, "bob", client.Password("right")))
	r.mqsc("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('bob') AUTHADD(CONNECT)")
	secure := func(config *tls.Config) *peer { return r.over(tls.Dial("tcp", s.Address(), config)) }

	p := secure(ann)
	r.equal(p.offer(), []codec.Symbol{"EXTERNAL", "PLAIN"})
	r.equal(p.choose("EXTERNAL", ""), codec.SASLOK)
	r.equal(p.put(p.open(codec.Open{}).begin().producer(r.queue), nil, text("1")), accepted)

	for mechanism, response := range map[codec.Symbol]string{"PLAIN": "\x00bob\x00wrong", "ANONYMOUS": "", "EXTERNAL": "ann"} {
		p = secure(pkitest.Client(t, ca.Dir))
		r.equal(p.offer(), []codec.Symbol{"PLAIN"})
		r.equal(p.choose(mechanism, response), codec.SASLAuth)
	}
	r.refused(next[*codec.Close](secure(pkitest.Client(t, ca.Dir)).open(codec.Open{})).Error, codec.UnauthorizedAccess, mq.NotAuthorized)

	// SASL does not know the channel yet, so the default one's rules must not decide.
	r.mqsc("DEFINE CHANNEL(APP) CHLTYPE(SVRCONN)")
	r.mqsc("SET CHLAUTH(SYSTEM.*) TYPE(ADDRESSMAP) ADDRESS(*) USERSRC(NOACCESS)")
	bob := func(password, hostname string) *peer {
		p := secure(pkitest.Client(t, ca.Dir))
		p.offer()
		r.equal(p.choose("PLAIN", "\x00bob\x00"+password), codec.SASLOK)
		return p.open(codec.Open{Hostname: hostname})
	}
	r.refused(next[*codec.Close](bob("right", "")).Error, codec.UnauthorizedAccess, mq.NotAuthorized)
	r.refused(next[*codec.Close](bob("wrong", "qmgr::APP")).Error, codec.UnauthorizedAccess, mq.NotAuthorized)
	p = bob("right", "qmgr::APP").begin()
	p.producer(r.queue)
	r.refused(next[*codec.Detach](p).Error, codec.UnauthorizedAccess, mq.NotAuthorized)
	r.ok(r.admin.RemoveUser(r.ctx, "bob"))
	r.refused(next[*codec.Close](p).Error, codec.ConnectionForced, 0)

	p = r.dial()
	r.equal(p.offer(), []codec.Symbol{"ANONYMOUS"})
	p.choose("ANONYMOUS", "")
	r.refused(next[*codec.Close](p.open(codec.Open{})).Error, codec.UnauthorizedAccess, 0)
}

func TestTheHostnamePicksQueueManagerAndChannel(t *testing.T) {
	r := newRig(t, "")
	r.mqsc("DEFINE CHANNEL(%s) CHLTYPE(SVRCONN) MAXINST(1)", r.queue)
	there := codec.Open{Hostname: "qmgr:QM1:" + r.queue}
	p := r.dial()
	r.equal(p.offer(), []codec.Symbol{"PLAIN", "ANONYMOUS"})
	p.choose("ANONYMOUS", "")
	p.open(there).begin()
	r.refused(next[*codec.Close](r.dial().open(there)).Error, codec.ConnectionForced, mq.ChannelNotAvailable)
	r.refused(next[*codec.Close](r.dial().open(codec.Open{Hostname: "qmgr:OTHER"})).Error, codec.NotFound, mq.QueueManagerNameError)
}

func TestASoleContainerHasOneConnection(t *testing.T) {
	r := newRig(t, "")
	sole := codec.Open{ContainerID: r.queue, DesiredCapabilities: []codec.Symbol{"sole-connection-for-container"}}
	first := r.dial().open(sole).begin()
	refusal := next[*codec.Close](r.dial().open(sole)).Error
	r.refused(refusal, codec.InvalidField, mq.ClientIDInUse)
	r.equal(refusal.Info.Get("invalid-field"), codec.Symbol("container-id"))
	first.close()
	r.dial().open(sole).begin()
}

func TestHeartbeatsFillASilence(t *testing.T) {
	p := newRig(t, "").dial().open(codec.Open{IdleTimeout: 100})
	for range 3 {
		frame, err := p.frames.ReadFrame()
		p.ok(err)
		p.equal(frame.Body, nil)
		p.write(codec.AppendHeartbeat(nil))
	}
	p.close()
}

func TestANodeThatStopsSaysSo(t *testing.T) {
	s := startNode(t, server.Config{})
	p := rigAt(t, s.Address(), "").connect()
	p.ok(s.Stop())
	p.refused(next[*codec.Close](p).Error, codec.ConnectionForced, 0)
}

func TestAContainerIDGivesNoRightToItsSubscriptions(t *testing.T) {
	ca := pkitest.New(t, "ann")
	s := startNode(t, server.Config{TLS: ca.Node("n1")})
	ann := pkitest.Client(t, ca.User("ann"))
	r := rigAt(t, s.Address(), "", client.WithTLS(ann))
	r.ok(r.admin.AddUser(r.ctx, "bob", client.Password("right")))
	r.mqsc("DEFINE TOPIC(NEWS) TOPICSTR('news')")
	r.mqsc("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('bob') AUTHADD(CONNECT)")
	grant := func(authority string) {
		r.mqsc("SET AUTHREC PROFILE(NEWS) OBJTYPE(TOPIC) PRINCIPAL('bob') AUTHADD(%s)", authority)
	}
	owner := r.over(tls.Dial("tcp", s.Address(), ann)).open(codec.Open{ContainerID: "app"}).begin()
	owner.leave(owner.attach(durably("news")).Handle, false)
	owner.put(owner.producer("topic://news"), nil, text("kept"))

	bob := r.over(tls.Dial("tcp", s.Address(), pkitest.Client(t, ca.Dir)))
	bob.offer()
	bob.choose("PLAIN", "\x00bob\x00right")
	bob.open(codec.Open{ContainerID: "app"}).begin()
	barred := func(attach codec.Attach) {
		t.Helper()
		bob.attach(attach)
		r.refused(next[*codec.Detach](bob).Error, codec.UnauthorizedAccess, mq.NotAuthorized)
	}
	grant("SUB")
	barred(durably("news"))
	barred(codec.Attach{Name: "S", Role: codec.Receiver})
	grant("RESUME")
	barred(durably("news/other"))
	r.refused(bob.detach(bob.attach(durably("news")).Handle, true), codec.UnauthorizedAccess, mq.NotAuthorized)
	grant("CTRL")
	barred(durably("secrets"))

	owner.credit(owner.attach(durably("news")).Handle, 0, 1, true)
	owner.receive("kept")
}
