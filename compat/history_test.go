package compat

import (
	"cmp"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/journal"
	"raftmq/internal/mqsc"
	"raftmq/internal/replay"
	"raftmq/mq"
	"raftmq/snapshot"
)

// writeHistory adds every kind of command to a stopped node's log, and a checkpoint
// with every kind of item. It plays the leader, the doors and the channels' movers.
func writeHistory(t *testing.T, dir string) snapshot.Meta {
	// Small segments, so that some are sealed, and retention has bodies to copy.
	j, err := journal.Open(filepath.Join(dir, replay.JournalDir), journal.Options{SegmentBytes: 8 << 10})
	ok(t, err)
	state, err := replay.Recover(dir, j, hclog.NewNullLogger())
	ok(t, err)
	s := &scribe{t: t, journal: j, state: state}

	s.own(&commands.Upgrade{Rules: state.Machine.Rules()})
	s.own(&commands.Restarted{})
	admin := s.connect("admin")
	administer(admin)
	keep(s.connect("payments"))
	work(s.connect("worker"))
	publish(s.connect("prices"))
	send(admin, s.connect("sender"))
	receive(admin, s.connect("receiver"))
	runScripts(admin)
	checkpoint := s.checkpoint(dir)

	late := s.connect("late")
	late.put(&commands.Put{Queue: keptQueue, Message: kept[len(kept)-1]})
	late.do(&commands.Disconnect{})
	s.log(commands.Envelope{Conn: admin.id, Command: &commands.EndLease{Epoch: admin.epoch}})
	ok(t, j.Close())
	return checkpoint
}

func administer(c *connection) {
	c.do(&commands.CreateQueueManager{Name: "QM2"})
	c.do(&commands.CreateQueueManager{Name: "GONE"})
	c.do(&commands.DeleteQueueManager{Name: "GONE"})
	c.mqsc(
		"DEFINE QLOCAL("+keptQueue+") DEFPSIST(YES) MSGDLVSQ(FIFO)",
		"DEFINE QLOCAL("+damagedQueue+") DEFPSIST(YES)",
		"DEFINE QLOCAL(COPIES)",
		"DEFINE QLOCAL(IDLE)",
		"DEFINE QLOCAL(WORK) STREAMQ(COPIES) STRMQOS(MUSTDUP) BOTHRESH(2) BOQNAME(COPIES)",
		"ALTER QLOCAL(WORK) MAXDEPTH(100) DESCR('Work in hand')",
		"DEFINE QALIAS(JOBS) TARGET(WORK)",
		"DEFINE QLOCAL(COMMON) QSGDISP(SHARED) CFSTRUCT(APP)",
		"DEFINE QLOCAL(EACH) QSGDISP(GROUP)",
		"DEFINE NAMELIST(NAMES) NAMES(WORK,IDLE)",
		"DEFINE QLOCAL(GONE)",
		"ALTER QMGR DEADQ(SYSTEM.DEAD.LETTER.QUEUE) PERFMEV(ENABLED)",
		"DISPLAY QLOCAL(W*) WHERE(MAXDEPTH GT 1) CURDEPTH",
		"SET AUTHREC PROFILE(WORK) OBJTYPE(QUEUE) GROUP('clerks') AUTHADD(PUT,GET)",
		"SET CHLAUTH('APP.*') TYPE(ADDRESSMAP) ADDRESS('192.0.2.*') USERSRC(NOACCESS)",
		"REFRESH SECURITY",
	)
	c.put(&commands.Put{Queue: "GONE", Message: text("cleared")})
	c.mqsc("CLEAR QLOCAL(GONE)", "DELETE QLOCAL(GONE)", "STOP CONN("+c.connect("stopped").id.String()+")")
	c.do(&commands.SetUser{UserChange: commands.UserChange{Name: "clerk", Groups: []string{"clerks"}, SetGroups: true}})
	_, serial := c.state.Machine.Verifier(userName)
	c.own(&commands.SetToken{User: userName, Password: serial, Hash: commands.HashSecret([]byte("token")), Node: nodeName, Address: clientAddress})
	c.own(&commands.Called{Call: "backup", Node: nodeName, User: userName, Address: clientAddress})
	c.refused(mq.SyntaxError, &commands.Refused{Command: commands.KindMQSC, Text: "DEFINE", Refusal: *commands.Refusef(mq.SyntaxError, "name an object")})
	c.refused(mq.UnknownObjectName, &commands.Open{Name: "work", Options: mq.Output})
}

// keep puts what a node must still serve.
func keep(c *connection) {
	c.put(&commands.Put{Queue: keptQueue, Message: kept[0], Key: "payment-1"})
	chunked, half := kept[1], len(kept[1].Body)/2
	c.send(&commands.Chunk{}, chunked.Body[:half])
	chunked.Body = chunked.Body[half:]
	c.put(&commands.Put{Queue: keptQueue, Message: chunked, Chunks: 1})
	c.put(&commands.Put{Queue: keptQueue, Message: kept[2], UOW: 1})
	c.do(&commands.Commit{UOW: 1, Key: "batch-1"})
	c.put(&commands.Put{Queue: damagedQueue, Message: text(damagedBody)})
	c.do(&commands.Disconnect{})
}

func work(c *connection) {
	queue := c.do(&commands.Open{Name: "JOBS", Options: mq.InputShared | mq.Output | mq.Browse | mq.Inquire})
	for _, job := range []string{"one", "two", "three", "four", "five", "six", "seven"} {
		c.put(&commands.Put{Handle: queue, Message: text(job)})
	}
	c.do(&commands.Inquire{Handle: queue})
	c.do(&commands.Browse{Handle: queue, Limit: 2})
	c.do(&commands.Get{Handle: queue})
	c.confirm()
	for uow := range uint64(2) { // the second reaches BOTHRESH
		c.do(&commands.Get{Handle: queue, UOW: 1 + uow})
		c.do(&commands.Backout{UOW: 1 + uow})
	}
	consumer := c.do(&commands.Consume{Handle: queue, Messages: 1, Bytes: 1 << 20, Idle: commands.Forever})
	c.do(&commands.Settle{Deliveries: []uint64{c.received}})
	c.do(&commands.Credit{Consumer: consumer, Messages: 1})
	c.do(&commands.Cancel{Seq: consumer, Seen: c.received})
	c.do(&commands.Move{From: "COPIES", To: "COMMON", Limit: 2})
	c.do(&commands.Close{Handle: c.do(&commands.Open{Name: "SYSTEM.DEFAULT.MODEL.QUEUE", Options: mq.InputShared})})
	c.put(&commands.Put{Queue: "IDLE", Message: mq.Message{Body: []byte("brief"), Expiry: time.Second}})
	c.pause = 2 * time.Second
	c.own(&commands.Tick{})

	// These are left unfinished, for the checkpoint.
	c.put(&commands.Put{Queue: "IDLE", Message: mq.Message{Body: []byte("expiring"), Expiry: time.Hour}})
	c.do(&commands.Get{Handle: queue, UOW: 3})
	c.put(&commands.Put{Handle: queue, UOW: 3, Message: text("uncommitted")})
	idle := c.do(&commands.Open{Name: "IDLE", Options: mq.InputShared})
	c.do(&commands.Get{Handle: idle, Wait: time.Hour, Match: commands.Match{Selector: "amount > 10"}})
}

func publish(c *connection) {
	c.mqsc("DEFINE TOPIC(PRICES) TOPICSTR('prices')")
	c.do(&commands.Subscribe{Topic: commands.Topic{String: "prices/#"}, Name: "all", Durable: true})
	c.put(&commands.Put{Topic: commands.Topic{Object: "PRICES", String: "tea"}, Retain: true, Message: text("3.20")})
	c.put(&commands.Put{Topic: commands.Topic{String: "prices/rice"}, Retain: true, UOW: 1, Message: text("1.10")})
}

func send(admin, mover *connection) {
	admin.mqsc(
		"DEFINE QLOCAL(FAR) USAGE(XMITQ)",
		"DEFINE QREMOTE(ABROAD) RNAME(IN) RQMNAME(FAR)",
		"DEFINE CHANNEL(QM1.FAR) CHLTYPE(SDR) CONNAME('far.invalid(1414)') XMITQ(FAR)",
		"RESET CHANNEL(QM1.FAR)",
		"RESOLVE CHANNEL(QM1.FAR) ACTION(BACKOUT)",
		"PING CHANNEL(QM1.FAR)",
	)
	mover.do(&commands.Pinged{Channel: "QM1.FAR"})
	admin.mqsc("START CHANNEL(QM1.FAR)")
	admin.put(&commands.Put{Queue: "ABROAD", Message: text("arrived")})
	admin.put(&commands.Put{Queue: "ABROAD", Message: text("in flight")})
	channel := mover.do(&commands.OpenSender{Channel: "QM1.FAR"})
	mover.do(&commands.Report{Handle: channel, Rewind: true, Status: commands.ChannelRunning, Partner: "FAR"})
	mover.do(&commands.Consume{Handle: channel, Messages: 2, Bytes: 1 << 20, Idle: commands.Forever})
	mover.do(&commands.Report{Handle: channel, Arrived: 1, Batches: 1, Status: commands.ChannelRunning})
}

func receive(admin, mover *connection) {
	admin.mqsc(
		"DEFINE CHANNEL(TO.QM1) CHLTYPE(CLUSRCVR) CONNAME('qm1.invalid(1414)') CLUSTER(SALES)",
		"DEFINE CHANNEL(TO.EAST) CHLTYPE(CLUSSDR) CONNAME('east.invalid(1414)') CLUSTER(SALES)",
		"SUSPEND QMGR CLUSTER(SALES)",
		"RESUME QMGR CLUSTER(SALES)",
	)
	var channel uint64
	for id, member := range []string{"EAST", "WEST"} {
		channel = mover.do(&commands.OpenReceiver{Channel: "TO.QM1", From: member, Cluster: "SALES", State: commands.ChannelState{Sender: uint64(1 + id), Run: 1}})
		mover.do(&commands.Learn{Handle: channel, Advert: commands.Advert{
			Cluster: "SALES", QMgr: member, ID: uint64(1 + id), Version: 1,
			Channel: commands.Advertised{Type: attr.ClusterReceiver, Name: "TO." + member, Settings: attr.Settings{}.With(attr.ClusterReceiver, attr.Settings{
				{ID: attr.ConnectionName, Value: attr.Word("member.invalid(1414)")}, {ID: attr.Cluster, Value: attr.Word("SALES")},
			})},
			Objects: []commands.Advertised{{Type: attr.QLocal, Name: "ORDERS", Settings: attr.Settings{{ID: attr.Cluster, Value: attr.Word("SALES")}}}},
		}})
	}
	admin.put(&commands.Put{Queue: "ORDERS", Message: text("balanced")})
	mover.do(&commands.Adverts{Handle: mover.do(&commands.OpenSender{Channel: "TO.EAST"})})
	arrival := mq.Message{Transmission: &mq.Transmission{Queue: "COPIES", QueueManager: "QM1"}, UserIdentifier: "west", Priority: mq.PriorityOf(4), Persistence: mq.Persistent}
	mover.send(&commands.Transfer{Handle: channel, Number: 1, Last: true, Message: arrival}, []byte("received"))
	mover.send(&commands.Transfer{Handle: channel, Number: 2, Message: arrival}, []byte("half a batch"))
}

func runScripts(c *connection) {
	stage := func(command string) { c.do(&commands.Stage{Command: c.parse(command)}) }
	stage("DEFINE QLOCAL(SCRIPTED)")
	c.do(&commands.PlanScript{Count: 1})
	c.do(&commands.RunScript{Count: 1})
	stage("DEFINE QLOCAL(OFFERED)")
	c.do(&commands.OfferScript{Name: "setup.mqsc", Version: "1", Holder: nodeName, Staged: true, Count: 1})
	stage("DEFINE QLOCAL(NEVER.RUN)")
}

func text(body string) mq.Message { return mq.Message{Body: []byte(body), Format: "MQSTR"} }

const clientAddress = "192.0.2.1:50000"

// scribe appends a command at a time to a journal, and applies it.
type scribe struct {
	t       *testing.T
	journal *journal.Journal
	state   *replay.State
	pause   time.Duration // before the next entry
	expect  mq.Reason     // the next command's refusal
}

func (s *scribe) log(e commands.Envelope) (replies []commands.Reply) {
	s.t.Helper()
	var batch commands.Batch
	batch.Add(&e)
	m, index, pause := s.state.Machine, s.state.Index+1, int64(cmp.Or(s.pause, time.Millisecond))
	record := journal.Record{Index: index, Term: s.state.Term, Type: journal.TypeCommand, Data: batch.Seal(m.Wall()+pause, m.Clock()+pause)}
	ok(s.t, s.journal.Append([]journal.Record{record}))
	s.journal.SetCommitted(index)
	ok(s.t, s.state.Advance(s.t.Context(), s.journal, index, replay.Options{Answer: true, Visit: func(step replay.Step) error {
		if refusal := cmp.Or(step.Effects.Outcomes[0].Refusal, new(commands.Refusal)); refusal.Reason != s.expect {
			s.t.Errorf("%v %+v: got %v, want reason %d", e.Command.Kind(), e.Command, refusal.Err(), s.expect)
		}
		replies = append(replies, step.Effects.Replies...)
		return nil
	}}))
	s.pause, s.expect = 0, 0
	return replies
}

func (s *scribe) own(cmd commands.Command) { s.log(commands.Envelope{Command: cmd}) }

func (s *scribe) checkpoint(dir string) snapshot.Meta {
	s.own(&commands.Checkpoint{})
	at := s.state
	meta, err := snapshot.Write(filepath.Join(dir, replay.CheckpointDir), snapshot.Meta{
		Index: at.Index, Term: at.Term, Chain: at.Chain, Wall: at.Machine.Wall(),
		Configuration: at.Configuration, ConfigurationIndex: at.ConfigurationIndex,
	}, at.Machine.Freeze().Encode)
	ok(s.t, err)
	return meta
}

type connection struct {
	*scribe
	id                              commands.ConnID
	epoch, seq, received, confirmed uint64
}

func (s *scribe) connect(app string) *connection {
	hash := commands.HashSecret([]byte(app))
	c := &connection{scribe: s, id: commands.ConnIDOf(hash)}
	login := commands.Login{Origin: commands.Origin{Address: clientAddress, Bindings: true}}
	c.epoch = s.log(commands.Envelope{Conn: c.id, Seq: 1, Command: &commands.Connect{SecretHash: hash, User: userName, App: app, Login: login}})[0].Epoch
	return c
}

// send returns the command's number, by which a handle or a consumer is known.
func (c *connection) send(cmd commands.Command, body []byte) uint64 {
	c.t.Helper()
	if !commands.IsRead(cmd) {
		c.seq++
	}
	for _, reply := range c.log(commands.Envelope{Conn: c.id, Seq: c.seq, Confirm: c.confirmed, Command: cmd, Body: body}) {
		if reply.Conn == c.id {
			c.received = max(c.received, reply.Number)
		}
	}
	return c.seq
}

func (c *connection) do(cmd commands.Command) uint64 { return c.send(cmd, nil) }

func (c *connection) put(cmd *commands.Put) { c.send(cmd, cmd.Message.Body) }

func (c *connection) confirm() {
	c.confirmed = c.received
	c.do(&commands.Confirm{})
}

func (c *connection) refused(reason mq.Reason, cmd commands.Command) {
	c.expect = reason
	c.do(cmd)
}

func (c *connection) parse(command string) commands.AdminCommand {
	cmd, refusal := mqsc.ParseFor("QM1", command)
	if refusal != nil {
		c.t.Fatalf("%s: %v", command, refusal.Err())
	}
	return cmd
}

func (c *connection) mqsc(script ...string) {
	for _, command := range script {
		c.do(c.parse(command))
	}
}
