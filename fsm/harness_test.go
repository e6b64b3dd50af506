package fsm

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

var testEpoch = time.Date(2030, time.March, 4, 5, 6, 7, 0, time.UTC).UnixNano()

// rig feeds a machine as a leader would, through the entry codec.
type rig struct {
	t     failer
	m     *machine
	log   [][]byte // entry i+1
	clock int64
}

func newRig(t failer, qmgrs ...string) *rig {
	if qmgrs == nil {
		qmgrs = []string{"QM1", "QM2"}
	}
	r := &rig{t: t, m: newMachine(), clock: testEpoch}
	r.apply(commands.Envelope{Command: &commands.Init{QueueManagers: qmgrs, Rules: Rules}})
	return r
}

func (r *rig) apply(envelopes ...commands.Envelope) *Effects {
	var batch commands.Batch
	for i := range envelopes {
		batch.Add(&envelopes[i])
	}
	r.log = append(r.log, batch.Seal(r.clock, r.clock))
	return r.applyTo(r.m, len(r.log), true)
}

func (r *rig) applyTo(m *machine, index int, answer bool) *Effects {
	entry, err := commands.DecodeEntry(uint64(index), r.log[index-1])
	if err != nil {
		r.t.Fatalf("decoding: %v", err)
	}
	effects, err := m.Apply(entry, answer)
	if err != nil {
		r.t.Fatalf("applying: %v", err)
	}
	return effects
}

// applyTwice also applies the entry to a machine restored from a checkpoint,
// which must do the same in every way.
func (r *rig) applyTwice(envelopes ...commands.Envelope) *Effects {
	twin := r.restore(encode(r.t, r.m.Freeze()))
	effects := r.apply(envelopes...)
	twinEffects := r.applyTo(twin, len(r.log), true)
	if !slices.EqualFunc(effects.Replies, twinEffects.Replies, same) ||
		!slices.EqualFunc(effects.Events, twinEffects.Events, same) {
		r.t.Fatalf("entry %d has other effects after a restore:\n%+v\n%+v", len(r.log), effects, twinEffects)
	}
	r.requireSameState(twin, "a restore")
	checkInvariants(r.t, r.m)
	return effects
}

func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

func (r *rig) restore(state []byte) *machine {
	m, err := restore(bytes.NewReader(state))
	if err != nil {
		r.t.Fatalf("restoring: %v", err)
	}
	return m
}

// replay brings m up to the end of the log, as a follower would.
func (r *rig) replay(m *machine) *machine {
	m.OmitEvents()
	for index := int(m.Index()) + 1; index <= len(r.log); index++ {
		r.applyTo(m, index, false)
	}
	return m
}

func (r *rig) requireSameState(other *machine, after string) {
	if !bytes.Equal(encode(r.t, r.m.Freeze()), encode(r.t, other.Freeze())) {
		r.t.Fatalf("at entry %d the state differs after %s", len(r.log), after)
	}
}

func (r *rig) body(stored *commands.Stored) []byte {
	body := stored.Message.Body
	for _, e := range stored.Extents {
		body = append(body, r.log[e.Index-1][e.Offset:e.Offset+e.Length]...)
	}
	return body
}

func encode(t failer, f Frozen) []byte {
	var state bytes.Buffer
	if err := f.Encode(&state); err != nil {
		t.Fatalf("encoding: %v", err)
	}
	return state.Bytes()
}

// checkInvariants recounts what the machine keeps counts of.
func checkInvariants(t failer, m *machine) {
	held, uncommitted, inFlight := map[*queue]int{}, map[*queue]int{}, map[*queue]int{}
	for _, qm := range m.qmgrs {
		for _, ch := range qm.channels.Values() {
			for _, p := range ch.inFlight {
				inFlight[p.queue]++
			}
		}
	}
	for _, qm := range m.qmgrs {
		tallies := map[tally]int{}
		for _, c := range m.connections {
			for _, set := range c.tallies() {
				if c.qmgr == qm {
					tallies[set]++
				}
			}
		}
		if !maps.Equal(tallies, qm.tallies) {
			t.Fatalf("%s counts the connections %v, and has %v", qm.name, qm.tallies, tallies)
		}
	}
	for _, c := range m.connections {
		for _, h := range c.held {
			held[h.queue]++
		}
		for _, u := range c.uows {
			for _, h := range u.gets {
				held[h.queue]++
			}
			for _, p := range u.puts {
				uncommitted[p.queue]++
			}
		}
		credit := 0
		for _, w := range c.waiters {
			credit += w.messages
			checkWaiter(t, m, w)
		}
		if credit != c.credit {
			t.Fatalf("a connection counts %d credit, and has %d", c.credit, credit)
		}
	}
	for _, qm := range m.qmgrs {
		lookup := func(name string) *object {
			o, _ := queueFamily{}.find(qm, name)
			return o
		}
		for _, q := range qm.queues.Values() {
			if q.held != held[q] || q.uncommittedPuts != uncommitted[q] || q.inFlight != inFlight[q] {
				t.Fatalf("%s counts %d held and %d uncommitted, and has %d and %d",
					q.name, q.held, q.uncommittedPuts, held[q], uncommitted[q])
			}
			if n := q.traffic; n.Puts-n.Discarded-n.Gets-n.Expired-n.Purged != uint64(q.depth()+q.held) {
				t.Fatalf("%s counts %+v, and has %d and %d held", q.name, n, q.depth(), q.held)
			}
			if target := streamEnd(q.streamQueue, lookup); target != nil && (target.typ == attr.QModel || target.get(attr.StreamQueue).Text != "") {
				t.Fatalf("%s streams to %s, which streams too", q.name, target.name)
			}
			if q.reserved != 0 || q.dynamic == commands.Temporary && !hasCreator(m, q) {
				t.Fatalf("%s has room reserved, or has outlived its creator", q.name)
			}
		}
	}
}

func hasCreator(m *machine, q *queue) bool {
	if _, managed := q.qmgr.queueUsers.first(q.name, deliversTo); managed {
		return true
	}
	for _, c := range m.connections {
		for _, h := range c.handles {
			if h.creator && h.queue == q {
				return true
			}
		}
	}
	return false
}

func checkWaiter(t failer, m *machine, w *waiter) {
	if (w.state == sated) == w.hasCredit() {
		t.Fatalf("waiter %d is in state %d with credit %d", w.seq, w.state, w.messages)
	}
	for r := range w.handle.queue.store.all {
		if m.dead(w.handle.queue, r) || !w.accepts(&lazyMessage{record: r}) {
			continue
		}
		forgotten := w.selector != nil && r.at.serial() < w.next[r.at.lane()] && !slices.Contains(w.missed, r.at)
		if w.state == hungry || forgotten {
			t.Fatalf("waiter %d has passed over a message that suits it", w.seq)
		}
	}
}

func (s *store) all(yield func(*record) bool) {
	for _, pg := range s.pages {
		for i := range pg.records {
			if !yield(&pg.records[i]) {
				return
			}
		}
	}
}
