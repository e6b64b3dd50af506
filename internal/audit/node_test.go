package audit

import (
	"path/filepath"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/journal"
	"raftmq/internal/mqsc"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// timeOf gives each entry a second of its own, with digits that no record prints.
func timeOf(index uint64) time.Time {
	return time.Date(2020, time.June, 1, 12, 0, int(index), 123_456_789, time.Local)
}

var secret = commands.HashSecret([]byte("secret"))

// node writes a data directory as a leader with one client would.
type node struct {
	t       testing.TB
	dir     string
	journal *journal.Journal
	seq     uint64
}

// newNode has a configuration (entry 1), Init (2) and ann's connection (3).
func newNode(t *testing.T) *node { return newNodeWith(t, journal.Options{SegmentBytes: 1000}) }

func newNodeWith(t testing.TB, options journal.Options) *node {
	n := &node{t: t, dir: t.TempDir()}
	var err error
	n.journal, err = journal.Open(filepath.Join(n.dir, replay.JournalDir), options)
	must(t, err)
	t.Cleanup(n.stop)

	must(t, n.journal.Append([]journal.Record{{Index: 1, Term: 1, Type: journal.TypeConfiguration, Data: []byte("members")}}))
	n.commit(&commands.Envelope{Command: &commands.Init{QueueManagers: []string{"QM1"}, Rules: fsm.Rules}})
	n.commit(&commands.Envelope{Conn: commands.ConnIDOf(secret), Command: &commands.Connect{SecretHash: secret, User: "ann", App: "billing"}})
	return n
}

// newLab has, after newNode's entries, a MUSTDUP pair (4), two puts (5 and 6), a
// third that is refused (7), housekeeping (8) and the expiry of the first copy (9).
func newLab(t *testing.T) *node {
	n := newNode(t)
	n.commit(n.admin("DEFINE QLOCAL(COPY) MAXDEPTH(2) CAPEXPRY(35)"), n.admin("DEFINE QLOCAL(ORDERS) STREAMQ(COPY) STRMQOS(MUSTDUP)"))
	n.commit(n.put("first payment"))
	n.commit(n.put("second payment"), &commands.Envelope{Command: &commands.Checkpoint{}})
	n.checkpoint(unaltered)
	n.commit(n.put("third payment"))
	n.commit(n.client(&commands.Confirm{}), &commands.Envelope{Command: &commands.Tick{}})
	n.commit(&commands.Envelope{Command: &commands.Tick{}})
	return n
}

func (n *node) stop() { must(n.t, n.journal.Close()) }

func (n *node) client(cmd commands.Command) *commands.Envelope {
	if !commands.IsRead(cmd) {
		n.seq++
	}
	return &commands.Envelope{Conn: commands.ConnIDOf(secret), Seq: n.seq, Command: cmd}
}

func parse(t testing.TB, text string) commands.AdminCommand {
	cmd, refusal := mqsc.Parse(text)
	if refusal != nil {
		t.Fatal(refusal.Err())
	}
	return cmd
}

func (n *node) admin(text string) *commands.Envelope { return n.client(parse(n.t, text)) }

func (n *node) put(body string) *commands.Envelope {
	e := n.client(&commands.Put{Queue: "ORDERS"})
	e.Body = []byte(body)
	return e
}

func (n *node) seal(envelopes ...*commands.Envelope) journal.Record {
	var batch commands.Batch
	for _, e := range envelopes {
		batch.Add(e)
	}
	index := n.journal.LastIndex() + 1
	return journal.Record{Index: index, Term: 2, Data: batch.Seal(timeOf(index).UnixNano(), timeOf(index).UnixNano())}
}

func (n *node) commit(envelopes ...*commands.Envelope) {
	must(n.t, n.journal.Append([]journal.Record{n.seal(envelopes...)}))
	n.journal.SetCommitted(n.journal.LastIndex())
}

// checkpoint writes one at the last entry, of the state as alter leaves it.
func (n *node) checkpoint(alter func(*replay.State)) {
	s := replay.Start()
	must(n.t, s.Advance(n.t.Context(), n.journal, n.journal.LastIndex(), replay.Options{}))
	alter(s)
	_, err := snapshot.Write(filepath.Join(n.dir, replay.CheckpointDir), snapshot.Meta{
		Index: s.Index, Term: s.Term, Chain: s.Chain, Wall: s.Machine.Wall(),
		Configuration: s.Configuration, ConfigurationIndex: s.ConfigurationIndex,
	}, s.Machine.Freeze().Encode)
	must(n.t, err)
}

func unaltered(*replay.State) {}
