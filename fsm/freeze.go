package fsm

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"unique"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/pack"
)

// A frozen state is a stream of items, each a kind byte, a uvarint length and
// one packed record. An item belongs to the last queue manager, queue,
// connection or unit of work before it. The encoding is canonical, so equal
// states have equal digests.
type itemKind uint8

const (
	itemCounters     itemKind = 1
	itemQMgr         itemKind = 2
	itemQueue        itemKind = 3
	itemMessage      itemKind = 4
	itemConnection   itemKind = 5
	itemHandle       itemKind = 6
	itemOutgoing     itemKind = 7
	itemHold         itemKind = 8
	itemUOW          itemKind = 9
	itemUOWPut       itemKind = 10
	itemUOWGet       itemKind = 11
	itemWaiter       itemKind = 12
	itemTopic        itemKind = 13
	itemSubscription itemKind = 14
	itemRetained     itemKind = 15
	itemUOWRetained  itemKind = 16
	itemKey          itemKind = 17
	itemGroup        itemKind = 18 // the shared queues follow
	itemMaster       itemKind = 19
	itemAdvert       itemKind = 20
	itemChannel      itemKind = 21
	itemInFlight     itemKind = 22
	itemShare        itemKind = 23
	itemStaged       itemKind = 24
	itemUser         itemKind = 25
	itemGrant        itemKind = 26
	itemChannelRule  itemKind = 27
	itemDefinition   itemKind = 28
	itemStep         itemKind = 40
	itemOffered      itemKind = 41
	itemEnd          itemKind = 255
)

// frozenState is the only Frozen.
type frozenState struct {
	counters counters
	qmgrs    []frozenQMgr // the group first
	masters  *btree.Map[string, *object]
	adverts  *btree.Map[string, *commands.Advert]
	keys     *btree.BTreeG[*usedKey]
	users    *btree.Map[string, *user]
	offered  *btree.Map[string, *offered]
	drafts   map[commands.ConnID]draft
	// Channels and connections are small and change at every entry, so they are encoded at
	// once. Queues may be deep, and share their pages until those change.
	connections bytes.Buffer
}

type frozenQMgr struct {
	qmgrState
	queues      []frozenQueue
	topics      *btree.Map[string, *object] // which are replaced, never changed
	subs        []subscriptionState
	retained    *btree.Map[string, record]
	grants      *btree.BTreeG[grant]
	rules       *btree.Map[string, *object]
	definitions []*btree.Map[string, *object]
}

type frozenQueue struct {
	queueState
	pages [][]record
}

func (m *machine) Freeze() Frozen { return m.freeze() }

func (m *machine) freeze() *frozenState {
	f := &frozenState{counters: m.counters, keys: m.keys.byHash.Copy(), masters: m.masters.Copy(), adverts: m.adverts.Copy(), users: m.users.Copy()}
	f.offered, f.drafts = m.offered.Copy(), maps.Clone(m.drafts)
	for _, qm := range append([]*qmgr{m.group}, m.qmgrs...) {
		frozen := frozenQMgr{
			qm.qmgrState, make([]frozenQueue, 0, qm.queues.Len()),
			qm.topics.Copy(), make([]subscriptionState, 0, qm.subs.Len()), qm.retained.Copy(),
			qm.grants.byProfile.Copy(), qm.rules.Copy(), nil,
		}
		for _, class := range sortedKeys(qm.definitions) {
			frozen.definitions = append(frozen.definitions, qm.stored(class).Copy())
		}
		qm.subs.Scan(func(_ string, sub *subscription) bool {
			frozen.subs = append(frozen.subs, sub.subscriptionState)
			return true
		})
		qm.queues.Scan(func(_ string, q *queue) bool {
			if q.qmgr == qm {
				frozen.queues = append(frozen.queues, frozenQueue{q.queueState, q.store.freeze()})
			}
			return true
		})
		f.qmgrs = append(f.qmgrs, frozen)
	}
	out := newItemWriter(&f.connections)
	for _, qm := range m.qmgrs {
		out.channels(qm)
	}
	for _, id := range sortedKeys(m.connections) {
		out.connection(m.connections[id])
	}
	return f
}

func (f *frozenState) Encode(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	out := newItemWriter(buffered)
	out.item(itemCounters, f.counters.fields)
	for i := range f.qmgrs {
		out.qmgr(&f.qmgrs[i])
	}
	for _, master := range f.masters.Values() {
		out.item(itemMaster, master.fields)
	}
	for _, advert := range f.adverts.Values() {
		out.item(itemAdvert, advert.Pack)
	}
	for _, u := range f.users.Values() {
		out.item(itemUser, u.fields)
	}
	f.keys.Scan(func(key *usedKey) bool {
		out.item(itemKey, key.fields)
		return true
	})
	out.write(f.connections.Bytes())
	for _, o := range f.offered.Values() {
		out.item(itemOffered, o.fields)
	}
	for _, id := range sortedKeys(f.drafts) {
		for _, step := range f.drafts[id].steps {
			out.item(itemStep, func(c *pack.Codec) { stepFields(&id, step, c) })
		}
	}
	out.item(itemEnd, func(*pack.Codec) {})
	if out.err != nil {
		return out.err
	}
	return buffered.Flush()
}

type itemWriter struct {
	format
	w            io.Writer
	header, body []byte
	err          error
}

func newItemWriter(w io.Writer) *itemWriter {
	return &itemWriter{w: w, format: format{numbers: map[unique.Handle[descriptor]]uint64{}}}
}

func (out *itemWriter) item(kind itemKind, fields func(*pack.Codec)) {
	out.body = pack.Append(out.body[:0], fields)
	out.header = binary.AppendUvarint(append(out.header[:0], byte(kind)), uint64(len(out.body)))
	out.write(out.header)
	out.write(out.body)
}

func (out *itemWriter) write(p []byte) {
	if out.err == nil {
		_, out.err = out.w.Write(p)
	}
}

func (out *itemWriter) message(kind itemKind, r *record) {
	out.item(kind, func(c *pack.Codec) { out.record(r, c) })
}

func (out *itemWriter) qmgr(qm *frozenQMgr) {
	if qm.name == groupName {
		out.item(itemGroup, func(*pack.Codec) {})
	} else {
		out.item(itemQMgr, qm.fields)
	}
	for _, q := range qm.queues {
		out.item(itemQueue, q.fields)
		for _, page := range q.pages {
			for i := range page {
				out.item(itemMessage, func(c *pack.Codec) { out.queued(&page[i], c) })
			}
		}
	}
	for _, t := range qm.topics.Values() {
		out.item(itemTopic, t.fields)
	}
	for i := range qm.subs {
		out.item(itemSubscription, qm.subs[i].fields)
	}
	for _, r := range qm.retained.Values() {
		out.message(itemRetained, &r)
	}
	for _, g := range qm.grants.Items() {
		out.item(itemGrant, g.fields)
	}
	for _, rule := range qm.rules.Values() {
		out.item(itemChannelRule, rule.fields)
	}
	for _, class := range qm.definitions {
		for _, o := range class.Values() {
			out.item(itemDefinition, o.fields)
		}
	}
}

func (out *itemWriter) channels(qm *qmgr) {
	for _, ch := range qm.channels.Values() {
		out.item(itemChannel, func(c *pack.Codec) { out.channel(ch, c) })
		for i := range ch.inFlight {
			out.item(itemInFlight, func(c *pack.Codec) { out.placed(&ch.inFlight[i], c) })
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(qm.shares), func(a, b address) int {
		return cmp.Or(cmp.Compare(a.queue, b.queue), cmp.Compare(a.qmgr, b.qmgr))
	}) {
		out.item(itemShare, func(c *pack.Codec) { out.share(&qm, &at, new(qm.shares[at]), c) })
	}
}

func (out *itemWriter) connection(conn *connection) {
	out.item(itemConnection, func(c *pack.Codec) { out.format.connection(conn, c) })
	for _, id := range sortedKeys(conn.handles) {
		out.item(itemHandle, func(c *pack.Codec) { out.handle(conn.handles[id], c) })
		if in := conn.handles[id].intake; in != nil {
			for i := range in.staged {
				out.message(itemStaged, &in.staged[i])
			}
		}
	}
	for i := range conn.outbox {
		out.item(itemOutgoing, func(c *pack.Codec) { out.outgoing(&conn.outbox[i], c) })
	}
	for _, number := range sortedKeys(conn.held) {
		h := conn.held[number]
		out.item(itemHold, func(c *pack.Codec) { out.hold(&h, &number, c) })
	}
	for _, id := range sortedKeys(conn.uows) {
		u := conn.uows[id]
		out.item(itemUOW, u.fields)
		for i := range u.puts {
			out.item(itemUOWPut, func(c *pack.Codec) { out.uncommittedPut(&u.puts[i], c) })
		}
		for i := range u.retained {
			out.message(itemUOWRetained, &u.retained[i])
		}
		for i := range u.gets {
			out.item(itemUOWGet, func(c *pack.Codec) { out.hold(&u.gets[i], new(uint64), c) })
		}
	}
	for _, seq := range sortedKeys(conn.waiters) {
		out.item(itemWaiter, func(c *pack.Codec) { out.waiter(conn, conn.waiters[seq], c) })
	}
}
