package fsm

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"unique"

	"raftmq/commands"
	"raftmq/internal/pack"
)

// maxItemBytes is well above the largest item, which is a message with all the
// properties and chunks that it may have.
const maxItemBytes = 4 << 20

var errOrphan = errors.New("it lacks what it belongs to")

// restorer rebuilds a machine, item by item.
type restorer struct {
	format
	m       *machine
	body    []byte
	waiters []*waiter

	// What the next items belong to.
	lastQMgr    *qmgr
	lastQueue   *queue
	lastConn    *connection
	lastUOW     *uow
	lastChannel *channel
	lastHandle  *handle
}

func restore(r io.Reader) (*machine, error) { return newRestorer().restore(r) }

func newRestorer() *restorer {
	return &restorer{m: newMachine(), format: format{
		descriptors: map[uint64]unique.Handle[descriptor]{}, qmgrs: map[uint64]*qmgr{}, queues: map[uint64]*queue{},
		subs: map[uint64]*subscription{}, channelsByID: map[uint64]*channel{},
	}}
}

func (s *restorer) restore(r io.Reader) (*machine, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	for n := 1; ; n++ {
		kind, err := s.next(in)
		if err == nil && kind == itemEnd {
			break
		}
		if err == nil {
			err = s.item(kind)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d of the state: %w", n, err)
		}
	}
	s.m.indexAdverts()
	for _, qm := range s.m.qmgrs {
		qm.findClusters()
	}
	slices.SortFunc(s.waiters, func(a, b *waiter) int { return cmp.Compare(a.turn, b.turn) })
	for _, w := range s.waiters {
		s.m.standInLine(w)
	}
	return s.m, nil
}

func (s *restorer) next(in *bufio.Reader) (itemKind, error) {
	kind, err := in.ReadByte()
	if err != nil {
		return 0, err
	}
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return 0, err
	}
	if length > maxItemBytes {
		return 0, fmt.Errorf("it claims %d bytes", length)
	}
	s.body = slices.Grow(s.body[:0], int(length))[:length]
	_, err = io.ReadFull(in, s.body)
	return itemKind(kind), err
}

// decode reads the item's record, and then, if the pointers that it needs are
// all there, adds it to the state.
func (s *restorer) decode(fields func(*pack.Codec), complete func() bool, add func()) error {
	if _, err := pack.Decode(s.body, fields); err != nil {
		return err
	}
	if !complete() {
		return errOrphan
	}
	add()
	return nil
}

func always() bool { return true }

func (s *restorer) item(kind itemKind) error {
	var o object
	inQMgr := func() bool { return s.lastQMgr != nil }
	switch kind {
	case itemCounters:
		// The rules come first, and explain any unknown field after them.
		if _, err := pack.Decode(s.body, s.m.fields); s.m.rules <= Rules {
			return err
		}
		return newerRules(s.m.rules)
	case itemQMgr:
		var state qmgrState
		return s.decode(state.fields, always, func() {
			s.lastQMgr = s.m.addQMgr(state)
			s.qmgrs[state.id] = s.lastQMgr
		})
	case itemGroup:
		s.lastQMgr = s.m.group
		return nil
	case itemMaster, itemAdvert, itemChannel, itemInFlight, itemShare:
		return s.networkItem(kind)
	case itemQueue:
		var state queueState
		return s.decode(state.fields, inQMgr, func() {
			s.lastQueue = s.m.addQueue(s.lastQMgr, state)
			s.queues[state.id] = s.lastQueue
		})
	case itemTopic:
		return s.decode(o.fields, inQMgr, func() { s.lastQMgr.addTopic(o) })
	case itemDefinition:
		return s.decode(o.fields, func() bool { return inQMgr() && storedClass(o.typ) != "" }, func() { s.lastQMgr.store(o) })
	case itemChannelRule:
		return s.decode(o.fields, inQMgr, func() { s.lastQMgr.rules.Set(ruleKey(&o), &o) })
	case itemGrant:
		var g grant
		return s.decode(g.fields, inQMgr, func() { s.lastQMgr.grants.set(g) })
	case itemOffered:
		script := new(offered)
		return s.decode(script.fields, always, func() { s.m.offered.Set(script.key, script) })
	case itemStep:
		var id commands.ConnID
		step := new(commands.Stage)
		return s.decode(func(c *pack.Codec) { stepFields(&id, step, c) }, func() bool { return s.m.connections[id] != nil }, func() { s.m.addStep(id, step) })
	case itemUser:
		u := new(user)
		return s.decode(u.fields, always, func() { s.m.users.Set(u.name, u) })
	case itemSubscription:
		sub := &subscription{qmgr: s.lastQMgr}
		return s.decode(sub.fields, func() bool { return inQMgr() && (sub.topic == "" || sub.compile() == nil) }, func() {
			s.m.setListed(sub, true)
			s.subs[sub.id] = sub
		})
	case itemRetained:
		var r record
		return s.decode(func(c *pack.Codec) { s.record(&r, c) }, inQMgr, func() { s.m.keepRetained(s.lastQMgr, r) })
	case itemKey:
		key := new(usedKey)
		return s.decode(key.fields, always, func() { s.m.keys.add(key) })
	case itemMessage:
		var r record
		return s.decode(func(c *pack.Codec) { s.queued(&r, c) }, func() bool { return s.lastQueue != nil }, func() {
			if s.visit == nil {
				s.m.insert(s.lastQueue, r)
			}
		})
	case itemConnection:
		conn := new(connection)
		return s.decode(func(c *pack.Codec) { s.connection(conn, c) }, func() bool { return conn.qmgr != nil }, func() {
			s.m.addConnection(conn)
			s.lastConn = conn
		})
	}
	if s.lastConn == nil {
		return errOrphan
	}
	return s.connectionItem(kind, s.lastConn)
}

func (s *restorer) networkItem(kind itemKind) error {
	switch kind {
	case itemMaster:
		master := new(object)
		return s.decode(master.fields, always, func() { s.m.masters.Set(master.name, master) })
	case itemAdvert:
		a := new(commands.Advert)
		return s.decode(a.Pack, always, func() { s.m.adverts.Set(advertKey(a.Cluster, a.QMgr), a) })
	case itemChannel:
		var ch channel
		return s.decode(func(c *pack.Codec) { s.channel(&ch, c) }, func() bool { return ch.qmgr != nil }, func() {
			s.lastChannel = ch.qmgr.addChannel(ch.channelState)
			s.channelsByID[ch.id] = s.lastChannel
		})
	case itemInFlight:
		var p placed
		complete := func() bool { return p.queue != nil && s.lastChannel != nil }
		return s.decode(func(c *pack.Codec) { s.placed(&p, c) }, complete, func() { s.lastChannel.setOut(p) })
	default:
		var qm *qmgr
		var at address
		var standing int64
		return s.decode(func(c *pack.Codec) { s.share(&qm, &at, &standing, c) }, func() bool { return qm != nil }, func() {
			if qm.shares == nil {
				qm.shares = map[address]int64{}
			}
			qm.shares[at] = standing
		})
	}
}

func (s *restorer) connectionItem(kind itemKind, conn *connection) error {
	switch kind {
	case itemHandle:
		h := &handle{conn: conn}
		return s.decode(func(c *pack.Codec) { s.handle(h, c) }, func() bool { return h.qmgr != nil }, func() {
			h.attach()
			s.lastHandle = h
		})
	case itemStaged:
		var r record
		complete := func() bool { return s.lastHandle != nil && s.lastHandle.intake != nil }
		return s.decode(func(c *pack.Codec) { s.record(&r, c) }, complete, func() {
			s.lastHandle.intake.staged = append(s.lastHandle.intake.staged, r)
		})
	case itemOutgoing:
		var o outgoing
		return s.decode(func(c *pack.Codec) { s.outgoing(&o, c) }, always, func() {
			conn.outbox = append(conn.outbox, o)
		})
	case itemHold, itemUOWGet:
		var h hold
		var number uint64
		complete := func() bool { return h.queue != nil && (kind == itemHold || s.lastUOW != nil) }
		return s.decode(func(c *pack.Codec) { s.hold(&h, &number, c) }, complete, func() {
			if h.queue.held++; kind == itemHold {
				conn.held[number] = h
			} else {
				s.lastUOW.gets = append(s.lastUOW.gets, h)
			}
		})
	case itemUOW:
		u := new(uow)
		return s.decode(u.fields, always, func() { conn.uows[u.id], s.lastUOW = u, u })
	case itemUOWPut:
		var p uncommittedPut
		complete := func() bool { return p.queue != nil && s.lastUOW != nil }
		return s.decode(func(c *pack.Codec) { s.uncommittedPut(&p, c) }, complete, func() { s.lastUOW.addPut(p) })
	case itemUOWRetained:
		var r record
		return s.decode(func(c *pack.Codec) { s.record(&r, c) }, func() bool { return s.lastUOW != nil }, func() {
			s.lastUOW.retained = append(s.lastUOW.retained, r)
		})
	case itemWaiter:
		w := new(waiter)
		return s.decode(func(c *pack.Codec) { s.waiter(conn, w, c) }, func() bool { return w.handle != nil }, func() {
			s.m.addWaiter(w)
			s.waiters = append(s.waiters, w)
		})
	default:
		return fmt.Errorf("its kind, %d, is unknown to this version of raftmq", kind)
	}
}
