package fsm

import (
	"bytes"
	"errors"
	"flag"
	"math"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// TestMain fixes the seed, so that every run tries the same commands. To search
// further, pass -rapid.seed=0 -rapid.checks=10000.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// TestRandomCommands holds the machine to its promises under any commands,
// sensible or not: it does not panic, replay and checkpoint plus replay reach
// the same state, a frozen view stays as it was, and no message goes missing.
func TestRandomCommands(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // much garbage on a tiny heap
	applied := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		var frozen Frozen
		var frozenState []byte
		entries := rapid.IntRange(20, 80).Draw(t, "entries")
		freezeAt := rapid.IntRange(0, entries-1).Draw(t, "freezeAt")
		for i := range entries {
			if i == freezeAt {
				frozen = g.m.Freeze()
				frozenState = encode(t, frozen)
			}
			g.step(applied)
		}
		g.requireSameState(g.replay(newMachine()), "a replay")
		g.requireSameState(g.replay(g.restore(frozenState)), "a checkpoint and a replay")
		if !bytes.Equal(encode(t, frozen), frozenState) {
			t.Fatalf("the frozen view changed")
		}
	})
	// A new command fails this until the generator makes it.
	for kind := range commands.Kind(math.MaxUint8) {
		if kind.Known() && kind != commands.KindMQSC && kind != commands.KindChangeUser && applied[kind.String()] == 0 && !t.Failed() {
			t.Errorf("no %v command was ever applied", kind)
		}
	}
}

type generator struct {
	*rig
	t         *rapid.T
	stored    int  // what the events say that the machine holds
	networked bool // this run has channels, clusters and the sharing group
	secured   bool // and has users, so that only the first connection is an administrator's
}

// startingObjects, of which each run has most, make the rarer rules likely.
var startingObjects = []string{
	"DEFINE QLOCAL(A) BOTHRESH(1) BOQNAME(B) MAXDEPTH(4) QDPHIEV(ENABLED) NPMCLASS(NORMAL)",
	"DEFINE QLOCAL(B) BOTHRESH(1) MAXDEPTH(3)",
	"DEFINE QMODEL(M) DEFTYPE(PERMDYN) SHARE STREAMQ(B)",
	"ALTER QMODEL(M) DEFTYPE(TEMPDYN)",
	"DEFINE TOPIC(A) TOPICSTR(A)",
	"DEFINE QALIAS(T) TARGET(A) TARGTYPE(TOPIC)",
	"DEFINE SUB(C) TOPICSTR('#') DEST(A)",
	"ALTER QMGR DEADQ(B) PERFMEV(ENABLED) CONFIGEV(ENABLED) IDEMPTTL(5s)",
}

func newGenerator(t *rapid.T) *generator {
	g := &generator{rig: newRig(t), t: t, networked: rapid.Bool().Draw(t, "networked")}
	objects := startingObjects
	if g.networked {
		objects = slices.Concat(objects, networkObjects)
	}
	g.apply(g.connect(1))
	if g.secured = g.rarely(3); g.secured {
		objects = slices.Concat(objects, securityObjects)
		g.apply(commands.Envelope{Conn: 1, Seq: 1, Command: &commands.SetUser{Verifier: "hash", UserChange: commands.UserChange{Name: "u", Groups: []string{"g"}}}})
	}
	for _, text := range objects {
		cmd, refused := mqsc.Parse(text)
		if refused != nil {
			t.Fatalf("%s: %v", text, refused.Err())
		}
		if !g.rarely(8) {
			g.account(g.apply(commands.Envelope{Conn: 1, Seq: g.nextSeq(1), Command: cmd}))
		}
	}
	return g
}

func pick[T any](g *generator, choices ...T) T { return rapid.SampledFrom(choices).Draw(g.t, "") }

// rarely is true about one time in n.
func (g *generator) rarely(n int) bool { return g.roll(n) == n-1 }

// roll is even, where rapid favours the ends of a range.
func (g *generator) roll(n int) int {
	const goldenRatio = 0x9E3779B97F4A7C15
	return int((rapid.Uint64().Draw(g.t, "") + uint64(len(g.log))) * goldenRatio >> 33 % uint64(n))
}

func (g *generator) step(applied map[string]int) {
	g.clock += int64(pick(g, 0, 0, 0, time.Second, -time.Second, 3*time.Second))
	var batch []commands.Envelope
	for id := range commands.ConnID(3) {
		batch = append(batch, g.envelope(id+1))
	}
	before := encode(g.t, g.m.Freeze())
	effects := g.applyTwice(batch...)
	for i, outcome := range effects.Outcomes {
		if kind := batch[i].Command.Kind(); outcome.Status == Done || outcome.Status == Waiting || kind == commands.KindInit || kind == commands.KindRefused {
			applied[kind.String()]++
		}
		if r := outcome.Refusal; r != nil && r.Sentence() == r.Object {
			g.t.Fatalf("the refusal %+v has no sentence", r)
		}
	}
	g.account(effects)
	g.checkExtents(before, effects)
	for _, event := range effects.Events {
		applied["event "+event.Kind.String()]++
	}
}

// checkExtents shows that retention may drop whatever Extents does not name: no
// later reply or state needs an older body than those.
func (g *generator) checkExtents(before []byte, effects *Effects) {
	kept := map[commands.Extent]bool{}
	check := func(e commands.Extent) {
		if e.Length > 0 && e.Index < g.m.Index() && !kept[e] {
			g.t.Fatalf("%+v is needed, and the state before did not refer to it", e)
		}
	}
	if err := errors.Join(
		Extents(bytes.NewReader(before), func(e commands.Extent) { kept[e] = true }),
		Extents(bytes.NewReader(encode(g.t, g.m.Freeze())), check),
	); err != nil {
		g.t.Fatal(err)
	}
	for _, reply := range effects.Replies {
		for _, stored := range reply.Messages {
			for _, e := range stored.Extents {
				check(e)
			}
		}
	}
}

func (g *generator) account(effects *Effects) {
	for _, event := range effects.Events {
		g.stored += storedChange(event)
	}
	if have := countMessages(g.m); have != g.stored {
		g.t.Fatalf("the events leave %d messages, and the state has %d", g.stored, have)
	}
}

func storedChange(event Event) int {
	switch event.Kind {
	case EventPut, EventStreamed, EventCopied, EventMoved, EventDeadLettered, EventRaised, EventReceived:
		return 1
	case EventGot, EventDiscarded, EventExpired, EventTaken, EventDropped, EventSent:
		return -1
	case EventCleared:
		return -event.Count
	default:
		return 0
	}
}

func countMessages(m *machine) (n int) {
	for _, qm := range append([]*qmgr{m.group}, m.qmgrs...) {
		for _, q := range qm.queues.Values() {
			for range q.store.all {
				if q.qmgr == qm {
					n++
				}
			}
		}
		for _, ch := range qm.channels.Values() {
			n += len(ch.inFlight)
		}
	}
	for _, c := range m.connections {
		n += len(c.held)
		for _, u := range c.uows {
			n += len(u.puts) + len(u.gets)
		}
	}
	return n
}

func (g *generator) nextSeq(id commands.ConnID) uint64 {
	if c := g.m.connections[id]; c != nil {
		return c.applied + 1
	}
	return 1
}

func (g *generator) connect(id commands.ConnID) commands.Envelope {
	login := commands.Login{Origin: commands.Origin{Bindings: id == 1, CommonName: "u"}}
	var client commands.ClientID
	if id != 1 { // which must always get in
		client = commands.ClientID{ID: pick(g, "", "A", "B"), Sole: g.rarely(3)}
	}
	return commands.Envelope{Conn: id, Command: &commands.Connect{User: "u", Login: login, Client: client, QMgr: map[commands.ConnID]string{3: "QM2"}[id]}}
}

func (g *generator) envelope(id commands.ConnID) commands.Envelope {
	c := g.m.connections[id]
	if c == nil {
		return g.connect(id)
	}
	e := commands.Envelope{Conn: id, Seq: c.applied + 1, Confirm: c.confirmed + pick[uint64](g, 0, 1, 1000)}
	switch roll := g.roll(20); {
	case roll == 0:
		e.Command = g.faultCommand(c)
	case roll < 3 && g.secured:
		e.Command = g.securityCommand()
	case roll == 3 && g.rarely(2), len(g.m.drafts[id].steps) > 0 && roll > 12:
		e.Command = g.scriptCommand(c)
	case roll < 4:
		e.Command = g.adminCommand()
	case roll < 8:
		e.Command = g.routingCommand(c)
	case roll < 13 && g.networked:
		e.Command = g.networkCommand(c)
	case len(c.handles) == 0:
		e.Command = &commands.Open{Name: g.name(), Options: mq.Input | mq.Output | mq.Browse | mq.Inquire}
	default:
		e.Command = g.messagingCommand(c)
	}
	if e.Command.Kind().HasBody() {
		e.Body = []byte(pick(g, "body", "", "a longer body"))
	}
	if g.rarely(40) {
		e.Seq += pick[uint64](g, 1, math.MaxUint64)
	}
	return e
}

func (g *generator) faultCommand(c *connection) commands.Command {
	all := []commands.Command{
		&commands.Tick{}, &commands.Restarted{}, &commands.Checkpoint{},
		&commands.Stop{Admin: commands.Admin{Type: attr.Conn, Name: commands.ConnID(g.roll(4)).String()}},
		&commands.Upgrade{Rules: Rules}, &commands.Init{Rules: Rules},
		&commands.Disconnect{}, &commands.EndLease{Epoch: c.epoch - pick[uint64](g, 0, 1)},
		&commands.Connect{Resume: true, User: "u", Login: c.login, Received: pick[uint64](g, 0, math.MaxUint64)},
		&commands.Refused{Command: commands.KindPut, Handle: anyKey(g, c.handles), Refusal: *commands.Refusef(mq.ExpiryError, "bad")},
	}
	return all[g.roll(len(all))]
}

func (g *generator) messagingCommand(c *connection) commands.Command {
	handle, uow := anyKey(g, c.handles), pick[uint64](g, 0, 0, 1, 2)
	wait := pick(g, 0, time.Second, commands.Forever, math.MaxInt64, math.MinInt64)
	switch g.roll(20) {
	case 0:
		return &commands.Open{Name: g.name(), Options: pick(g, mq.InputExclusive, mq.Output|mq.StopAtRefusal, mq.Input, 0, math.MaxUint32)}
	case 1:
		return pick[commands.Command](g, &commands.Close{Handle: handle}, &commands.Inquire{Handle: handle})
	case 2:
		return pick[commands.Command](g, &commands.Chunk{}, &commands.Confirm{})
	case 3, 4:
		return &commands.Get{Handle: handle, UOW: uow, Match: g.match(), Wait: wait}
	case 5:
		return &commands.Consume{Handle: handle, Match: g.match(), Messages: g.count(), Bytes: g.bytes(), Idle: wait}
	case 6:
		return &commands.Credit{Consumer: anyKey(g, c.waiters), Messages: g.count(), Bytes: g.bytes(), Then: commands.CreditUse(g.roll(4))}
	case 7, 8:
		deliveries := []uint64{anyKey(g, c.held), anyKey(g, c.held)}
		return &commands.Settle{Deliveries: deliveries[:pick(g, 1, 1, 2, 0)], As: commands.Settlement(g.roll(5)), UOW: uow, NotHere: g.rarely(2)}
	case 9:
		return &commands.Cancel{Seq: pick(g, anyKey(g, c.waiters), c.applied), Seen: pick(g, 0, anyKey(g, c.held))}
	case 10:
		return &commands.Browse{Handle: handle, Match: g.match(), After: pick[uint64](g, 0, math.MaxUint64), Limit: g.count()}
	case 11, 12:
		return pick[commands.Command](g, &commands.Commit{UOW: anyKey(g, c.uows), Key: g.key()}, &commands.Backout{UOW: anyKey(g, c.uows)})
	case 13:
		return &commands.Put{Queue: g.name(), UOW: uow, Chunks: g.count(), Message: g.message()}
	default:
		return &commands.Put{Handle: handle, UOW: uow, Chunks: len(c.chunks), Message: g.message()}
	}
}

// routingCommand makes what involves topics, dynamic queues and moves.
func (g *generator) routingCommand(c *connection) commands.Command {
	switch g.roll(8) {
	case 0:
		return &commands.Open{Name: "M", Options: mq.Input | mq.Output, DynamicName: pick(g, "", "D", "*", "bad name")}
	case 1:
		return &commands.Open{Topic: g.topic(), Options: pick(g, mq.Output, mq.Input)}
	case 2:
		return &commands.Close{Handle: anyKey(g, c.handles), Options: commands.CloseOptions(g.roll(10))}
	case 3, 4:
		return &commands.Subscribe{
			Topic: g.topic(), Name: pick(g, "", "A", "B"), Mode: commands.SubscribeMode(g.roll(5)), Durable: g.rarely(2),
			Shared: g.rarely(2), Selector: g.match().Selector, Destination: pick(g, "", g.name()), NewOnly: g.rarely(4),
			CharWildcards: g.rarely(8), Expiry: pick(g, 0, 2*time.Second, math.MaxInt64, -1),
		}
	case 5:
		return &commands.Move{From: g.name(), To: g.name(), Match: g.match(), Limit: g.count()}
	default:
		return &commands.Put{Topic: g.topic(), UOW: pick[uint64](g, 0, 1), Retain: g.rarely(2), Key: g.key(), Message: g.message()}
	}
}

func (g *generator) key() string { return []string{"", "", "", "k", "l"}[g.roll(5)] }

func (g *generator) topic() commands.Topic {
	if g.rarely(6) {
		return commands.Topic{Object: g.name()}
	}
	return commands.Topic{String: []string{"A", "A", "A/B", "#", "A/+", "%", "\xff"}[g.roll(7)]}
}

func (g *generator) adminCommand() commands.Command {
	admin := commands.Admin{Type: attr.QLocal, Name: g.name()}
	if g.rarely(2) {
		admin.Type = attr.Type(g.roll(pick(g, 9, len(attr.Types)+2)))
	}
	if g.networked && g.rarely(3) {
		admin.Disposition, admin.Scope = pick(g, "", shared, groupMaster, groupCopy, "ALL"), pick(g, "", "*", "QM2", "NONE")
	}
	flag := g.rarely(2)
	switch g.roll(8) {
	case 0, 1:
		return &commands.Define{Admin: admin, Settings: g.settings(admin.Type), Like: pick(g, "", "", g.name()), Replace: flag}
	case 2:
		return &commands.Delete{Admin: admin, Purge: flag, IgnoreState: g.rarely(2)}
	case 3:
		return &commands.Clear{Admin: admin}
	case 4:
		admin.Type, admin.Name = attr.Type(g.roll(len(attr.Types)+2)), pick(g, admin.Name, "*", "#")
		display := &commands.Display{Admin: admin, All: flag, After: pick(g, "", g.name())}
		for _, s := range g.settings(admin.Type) {
			display.Where = append(display.Where[:0], commands.Filter{Attr: s.ID, Op: commands.Operator(g.roll(9)), Value: s.Value})
		}
		return display
	default:
		return &commands.Alter{Admin: admin, Settings: g.settings(admin.Type), Force: flag}
	}
}

// settings draws from the attribute table, so it covers each new attribute.
func (g *generator) settings(typ attr.Type) (settings attr.Settings) {
	defs := typ.Attrs()
	for range min(len(defs), 3) {
		def := defs[g.roll(len(defs))]
		value := attr.Word(g.name())
		switch {
		case g.rarely(50):
			def, value = &attr.Def{ID: attr.ID(g.roll(200))}, attr.Int(math.MinInt64)
		case def.ReadOnly || def.NoEffect:
			continue
		case def.Numeric():
			value = attr.Int(min(def.Min+pick[int64](g, 3, 20, 0), def.Max))
		case len(def.Words) > 0:
			value = attr.Word(pick(g, def.Words...))
		}
		settings = append(settings, attr.Setting{ID: def.ID, Value: value})
	}
	if typ.Attr(attr.StreamQueue) != nil && g.rarely(3) {
		settings = append(settings, attr.Setting{ID: attr.StreamQueue, Value: attr.Word(g.name())})
	}
	return settings
}

func (g *generator) name() string {
	return []string{"A", "A", "A", "B", "B", "C", "D", "M", "T", "R", "X", "", defaultLocalQueue}[g.roll(13)]
}

func (g *generator) count() int   { return pick(g, 0, 1, 3, 3, -1, math.MaxInt) }
func (g *generator) bytes() int64 { return pick[int64](g, 1000, 5, 0, -1, math.MaxInt64) }

func (g *generator) match() commands.Match {
	if !g.rarely(3) {
		return commands.Match{}
	}
	if g.rarely(2) {
		return commands.Match{Selector: pick(g, "n = 1", "n > 0", "n =")}
	}
	generated := idPrefixOf("QM1").id(g.m.serial - uint64(g.roll(4)))
	return commands.Match{MsgID: pick(g, mq.ID{}, mq.ID{1}, generated), CorrelID: pick(g, mq.ID{}, mq.ID{1}, mq.ID{2})}
}

func (g *generator) message() mq.Message {
	match := g.match()
	msg := mq.Message{
		MsgID: match.MsgID, CorrelID: match.CorrelID, Expiry: pick(g, 0, time.Second, 5*time.Second),
		Priority: pick(g, mq.Priority{}, mq.PriorityOf(0), mq.PriorityOf(9)), Persistence: mq.Persistence(g.roll(3)),
		Report: pick[int32](g, 0, -1), Properties: pick(g, mq.Properties{"n": mq.ValueOf(g.roll(3))}, nil),
	}
	if g.rarely(30) {
		msg.Priority, msg.Expiry = mq.PriorityOf(pick(g, 0, -1, 300)), pick[time.Duration](g, -1, math.MaxInt64)
	}
	return msg
}

// anyKey usually returns one of the map's keys.
func anyKey[V any](g *generator, m map[uint64]V) uint64 {
	if len(m) == 0 || g.rarely(30) {
		return uint64(g.roll(5))
	}
	return sortedKeys(m)[g.roll(len(m))]
}
