package client_test

import (
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/mqsc"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// Why a command needs no authority of its own.
const (
	byHandle     = "it needs a handle, which only an open that was allowed gives"
	byStage      = "it needs a script, which only a stage that was allowed begins, and each command is judged again"
	ownBusiness  = "it touches only what its own connection holds"
	leaderMakes  = "no client can send it"
	doorConverts = "it is tried as each of the commands that it becomes"
)

// rule is either commands that must be refused, or why there are none.
type rule struct {
	attempts []commands.Command
	exempt   string
}

func attempts(cmds ...commands.Command) rule { return rule{attempts: cmds} }

func inMQSC(texts ...string) (r rule) {
	for _, text := range texts {
		r.attempts = append(r.attempts, &commands.MQSC{Text: text})
	}
	return r
}

var authorityRules = map[commands.Kind]rule{
	commands.KindOpen: attempts(
		&commands.Open{Name: "Q", Options: mq.Input}, &commands.Open{Name: "Q", Options: mq.Output},
		&commands.Open{Name: "Q", Options: mq.Browse}, &commands.Open{Name: "Q", Options: mq.Inquire},
		&commands.Open{Name: "SYSTEM.DEFAULT.MODEL.QUEUE", Options: mq.Input},
		&commands.Open{Topic: commands.Topic{String: "news"}, Options: mq.Output}),
	commands.KindPut: attempts(
		&commands.Put{Queue: "Q"}, &commands.Put{Queue: "Q", QMgr: "X"}, &commands.Put{Topic: commands.Topic{String: "news"}, Retain: true}),
	commands.KindClose: attempts(&commands.Close{Handle: 1, Options: commands.ClosePurge}),
	commands.KindSubscribe: attempts(
		&commands.Subscribe{Topic: commands.Topic{String: "#"}}, &commands.Subscribe{Name: "S", Durable: true, Mode: commands.ResumeOnly}),
	commands.KindMove: attempts(&commands.Move{From: "Q", To: "DYNAMIC"}),

	commands.KindDefine: inMQSC("DEFINE QLOCAL(NEW)", "DEFINE QLOCAL(Q) REPLACE", "DEFINE TOPIC(NEW) TOPICSTR('new')",
		"DEFINE SUB(NEW) TOPICSTR('news') DEST(DYNAMIC)", "DEFINE CHANNEL(NEW) CHLTYPE(SVRCONN)", "DEFINE AUTHINFO(NEW) AUTHTYPE(IDPWOS)"),
	commands.KindAlter:  inMQSC("ALTER QLOCAL(Q) MAXDEPTH(9)", "ALTER QMGR DESCR(x)", "ALTER SUB(S) DEST(DYNAMIC)", "ALTER TOPIC(T) DESCR(x)"),
	commands.KindDelete: inMQSC("DELETE QLOCAL(Q) PURGE", "DELETE SUB(S)", "DELETE TOPIC(T)", "DELETE CHANNEL(OUT)"),
	commands.KindClear:  inMQSC("CLEAR QLOCAL(Q)", "CLEAR TOPICSTR('news') CLTRTYPE(RETAINED)"),
	commands.KindDisplay: inMQSC("DISPLAY QMGR", "DISPLAY QLOCAL(*)", "DISPLAY QSTATUS(Q)", "DISPLAY CONN(*)", "DISPLAY SUB(*)", "DISPLAY TOPIC(T)",
		"DISPLAY TPSTATUS('#')", "DISPLAY CHANNEL(*)", "DISPLAY CHLAUTH(*)", "DISPLAY AUTHREC", "DISPLAY USER(*)", "DISPLAY AUTHINFO(*)"),
	commands.KindStop:           inMQSC("STOP CHANNEL(OUT)", "STOP CONN(0000000000000001)"),
	commands.KindStart:          inMQSC("START CHANNEL(IN)"),
	commands.KindPing:           inMQSC("PING CHANNEL(IN)"),
	commands.KindReset:          inMQSC("RESET CHANNEL(IN)", "RESET CLUSTER(C) QMNAME(FAR) ACTION(FORCEREMOVE)"),
	commands.KindResolve:        inMQSC("RESOLVE CHANNEL(OUT) ACTION(COMMIT)"),
	commands.KindSuspend:        inMQSC("SUSPEND QMGR CLUSTER(C)"),
	commands.KindResume:         inMQSC("RESUME QMGR CLUSTER(C)"),
	commands.KindRefresh:        inMQSC("REFRESH SECURITY"),
	commands.KindSetAuthority:   inMQSC("SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) PRINCIPAL('other') AUTHADD(ALL)", "DELETE AUTHREC PROFILE(DYNAMIC) OBJTYPE(QUEUE) PRINCIPAL('eve')"),
	commands.KindSetChannelRule: inMQSC("SET CHLAUTH(IN) TYPE(ADDRESSMAP) ADDRESS('*') MCAUSER('adm')"),
	commands.KindSetUser: attempts(
		&commands.ChangeUser{UserChange: commands.UserChange{Name: "new"}},
		&commands.ChangeUser{UserChange: commands.UserChange{Action: commands.AlterUser, Name: "eve", SetGroups: true, Groups: []string{"mqm"}}},
		&commands.ChangeUser{UserChange: commands.UserChange{Action: commands.RemoveUser, Name: "eve"}}),

	commands.KindStage:       attempts(&commands.Stage{Text: "DEFINE QLOCAL(NEW)"}, &commands.Stage{Text: "DISPLAY QMGR"}),
	commands.KindOfferScript: attempts(&commands.OfferScript{Name: "a", Version: "1"}),
	commands.KindRunScript:   {exempt: byStage}, commands.KindPlanScript: {exempt: byStage},

	commands.KindCreateQueueManager: attempts(&commands.CreateQueueManager{Name: "QM2"}),
	commands.KindDeleteQueueManager: attempts(&commands.DeleteQueueManager{Name: "QM1", Force: true}),
	commands.KindOpenSender:         attempts(&commands.OpenSender{Channel: "OUT"}),
	commands.KindReport:             attempts(&commands.Report{Handle: 1}),
	commands.KindPinged:             attempts(&commands.Pinged{Channel: "OUT"}),
	commands.KindAdverts:            attempts(&commands.Adverts{Handle: 1}),
	commands.KindOpenReceiver:       attempts(&commands.OpenReceiver{Channel: "IN", From: "FAR"}),
	commands.KindTransfer:           attempts(&commands.Transfer{Handle: 1, Number: 1, Last: true, Message: mq.Message{Transmission: &mq.Transmission{Queue: "Q"}}}),
	commands.KindLearn:              attempts(&commands.Learn{Handle: 1}),

	commands.KindGet: {exempt: byHandle}, commands.KindConsume: {exempt: byHandle},
	commands.KindBrowse: {exempt: byHandle}, commands.KindInquire: {exempt: byHandle},

	commands.KindCredit: {exempt: ownBusiness}, commands.KindSettle: {exempt: ownBusiness}, commands.KindCancel: {exempt: ownBusiness},
	commands.KindCommit: {exempt: ownBusiness}, commands.KindBackout: {exempt: ownBusiness}, commands.KindChunk: {exempt: ownBusiness},
	commands.KindConfirm: {exempt: ownBusiness}, commands.KindDisconnect: {exempt: ownBusiness},

	commands.KindInit: {exempt: leaderMakes}, commands.KindTick: {exempt: leaderMakes}, commands.KindEndLease: {exempt: leaderMakes},
	commands.KindCheckpoint: {exempt: leaderMakes}, commands.KindUpgrade: {exempt: leaderMakes}, commands.KindRestarted: {exempt: leaderMakes},
	commands.KindConnect: {exempt: leaderMakes}, commands.KindRefused: {exempt: leaderMakes}, commands.KindCalled: {exempt: leaderMakes},
	commands.KindSetToken: {exempt: leaderMakes},

	commands.KindMQSC: {exempt: doorConverts}, commands.KindChangeUser: {exempt: doorConverts},
}

func TestEveryCommandHasARule(t *testing.T) {
	for kind := range commands.Kind(math.MaxUint8) {
		r := authorityRules[kind]
		if kind.Known() && len(r.attempts) == 0 && r.exempt == "" {
			t.Errorf("%v has no rule: decide its authority in the state machine, and try it here", kind)
		}
		if r.exempt == leaderMakes && kind.FromClient() {
			t.Errorf("a client can send %v", kind)
		}
		for _, cmd := range r.attempts {
			if text, isText := cmd.(*commands.MQSC); isText {
				if typed, refused := mqsc.Parse(text.Text); refused != nil || typed.Kind() != kind {
					t.Errorf("%s is no %v: %v", text.Text, kind, refused)
				}
			}
		}
	}
}

// TestEveryCommandNeedsItsAuthority has a user who may connect and put to one queue.
func TestEveryCommandNeedsItsAuthority(t *testing.T) {
	r := newRig(t, 3)
	for _, command := range []string{
		"DEFINE QLOCAL(X) USAGE(XMITQ)", "DEFINE QMODEL(M) DEFTYPE(PERMDYN)", "DEFINE TOPIC(T) TOPICSTR('news')", "DEFINE SUB(S) TOPICSTR('news') DEST(Q)",
		"DEFINE CHANNEL(OUT) CHLTYPE(SDR) XMITQ(X) CONNAME('127.0.0.1(1)')", "DEFINE CHANNEL(IN) CHLTYPE(RCVR)",
		"SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('eve') AUTHADD(CONNECT)", "SET AUTHREC PROFILE(DYNAMIC) OBJTYPE(QUEUE) PRINCIPAL('eve') AUTHADD(PUT)",
	} {
		r.mqsc(command)
	}
	_, err := r.admin.Open(r.ctx, "M", mq.Input, client.DynamicName("DYNAMIC"))
	r.ok(err)
	_, err = r.open(r.admin, "Q").Put(r.ctx, mq.Text("kept"))
	r.ok(err)
	leader := r.leader()
	r.addAdministrator("adm", "adm's")
	r.ok(r.admin.AddUser(r.ctx, "eve", client.Password("eve's")))

	for way, node := range map[string]int{"directly": leader, "through a follower": (leader + 1) % 3} {
		eve := r.logInRaw(node, wire.Login{User: "eve", Password: "eve's"})
		if refusal := eve.call(&commands.Open{Name: "DYNAMIC", Options: mq.Output}); refusal != nil {
			t.Fatalf("%s, what is allowed gave %v", way, refusal.Err())
		}
		before := r.describeAll()
		for kind, rule := range authorityRules {
			for _, cmd := range rule.attempts {
				if refusal := eve.call(cmd); refusal == nil || refusal.Reason != mq.NotAuthorized || !strings.Contains(refusal.Sentence(), "'eve'") {
					t.Errorf("%s, the %v %+v gave %+v", way, kind, cmd, refusal)
				}
			}
		}
		for _, cmd := range []commands.Command{
			&commands.Get{Handle: 1}, &commands.Consume{Handle: 1, Messages: 1, Bytes: 1}, &commands.Browse{Handle: 1}, &commands.Inquire{Handle: 1},
		} {
			if eve.call(cmd) == nil {
				t.Errorf("%s, a handle for output allowed a %v", way, cmd.Kind())
			}
		}
		if after := r.describeAll(); after != before {
			t.Errorf("%s, refused commands changed\n%s\nto\n%s", way, before, after)
		}
	}
}

func (r *rig) describeAll() string {
	var all strings.Builder
	for _, what := range []string{
		"QMGR", "QUEUE(*)", "QSTATUS(*)", "TOPIC(*)", "TPSTATUS('#')", "SUB(*)", "CHANNEL(*)", "AUTHINFO(*)", "AUTHREC", "USER(*)",
	} {
		for _, o := range r.mqsc("DISPLAY " + what + " ALL").Objects {
			for _, a := range o.Attributes {
				if a.Keyword != "MSGAGE" {
					fmt.Fprintf(&all, "%s(%s) ", a.Keyword, a.Value)
				}
			}
		}
	}
	for _, none := range []string{"DISPLAY CHLAUTH(*)", "DISPLAY CHSTATUS(*)", "DISPLAY QMGR CMDSCOPE(QM2)"} {
		_, err := r.admin.MQSC(r.ctx, none)
		fmt.Fprintln(&all, err)
	}
	return all.String()
}

// rawClient sends commands that the client library never would.
type rawClient struct {
	*wire.Socket
	r   *rig
	seq uint64
}

func (r *rig) logInRaw(node int, login wire.Login) *rawClient {
	socket, err := wire.Dialer{}.Dial(r.ctx, r.configs[node].Listen)
	r.ok(err)
	r.Cleanup(func() { socket.Conn.Close() })
	r.ok(socket.Conn.SetDeadline(time.Now().Add(patience)))
	connect := &wire.Connect{Login: login, Lease: commands.MaxLease}
	rand.Read(connect.Secret[:])
	r.ok(socket.Out.Send(connect))
	c := &rawClient{Socket: socket, r: r}
	if refusal := c.answer(); refusal != nil {
		r.Fatal(refusal.Err())
	}
	return c
}

func (c *rawClient) call(cmd commands.Command) *commands.Refusal {
	if !commands.IsRead(cmd) {
		c.seq++
	}
	_, err := c.Conn.Write(wire.AppendRequest(nil, &commands.Envelope{Seq: c.seq, Command: cmd}, 0))
	c.r.ok(err)
	return c.answer()
}

func (c *rawClient) answer() *commands.Refusal {
	for {
		t, payload, err := c.In.Next(wire.MaxReplyBytes)
		if c.r.ok(err); t == wire.TypeFault {
			c.r.Fatal(wire.DecodeFault(payload))
		}
		if t == wire.TypeReply {
			var in wire.Incoming
			c.r.ok(c.In.ReadReply(payload, &in))
			return in.Refusal
		}
	}
}
