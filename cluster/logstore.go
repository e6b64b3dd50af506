package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"raftmq/internal/journal"
	"raftmq/internal/replay"
)

// logStore is the journal as one Raft's log.
type logStore struct {
	journal *journal.Journal
	owner   logOwner
	// truncated says that Raft still takes a tail that it has deleted for its
	// last entry, which it does until the next append succeeds.
	truncated bool
	// blind says that Raft was given a false term for an entry that cannot be read.
	blind atomic.Bool
}

// logOwner deals with what Raft would get wrong: it would carry on after a
// failed sync, and panic at a damaged entry.
type logOwner interface {
	fail(error)
	// get reads an entry, and repairs it if need be.
	get(j *journal.Journal, index uint64) (journal.Record, error)
	append(j *journal.Journal, records []journal.Record) error
	// unreadable is told of an entry that cannot be repaired. It reports whether
	// Raft cannot do without it, in which case it has stopped the node.
	unreadable(index uint64, cause error) bool
	// leading says whether an append now is Raft's own, and not another leader's.
	leading() bool
	restartRaft()
}

// placeholderMark tells a log that stands in for an entry from a real one. Raft
// may look at its index and term; the transport never sends it.
var placeholderMark = []byte("placeholder")

func placeholder(index, term uint64) raft.Log {
	return raft.Log{Index: index, Term: term, Type: raft.LogNoop, Extensions: placeholderMark}
}

func isPlaceholder(log *raft.Log) bool { return bytes.Equal(log.Extensions, placeholderMark) }

func logOf(record journal.Record) raft.Log {
	return raft.Log{Index: record.Index, Term: record.Term, Type: raft.LogType(record.Type), Data: record.Data}
}

func (s *logStore) FirstIndex() (uint64, error) { return s.journal.FirstIndex(), nil }

func (s *logStore) LastIndex() (uint64, error) { return s.journal.LastIndex(), nil }

func (s *logStore) GetLog(index uint64, log *raft.Log) error {
	record, err := s.owner.get(s.journal, index)
	switch {
	case err == nil:
		*log = logOf(record)
	case errors.Is(err, journal.ErrOutOfRange):
		base := s.journal.Base()
		if index == 0 || index != base.Index {
			// Never for damage: Raft answers this error by installing a snapshot.
			return raft.ErrLogNotFound
		}
		*log = placeholder(index, base.Term)
	case s.owner.unreadable(index, err):
		s.blind.Store(true)
		*log = placeholder(index, 0)
	default:
		// A follower only compares the term of an entry that it has applied.
		term, termErr := s.journal.Term(index)
		if termErr != nil || s.owner.leading() {
			return fmt.Errorf("reading the journal: %w", err)
		}
		*log = placeholder(index, term)
	}
	return nil
}

func (s *logStore) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

// StoreLogs fails on a full disk without harm: a leader then steps down, and a
// follower refuses the entries.
func (s *logStore) StoreLogs(logs []*raft.Log) error {
	records := make([]journal.Record, len(logs))
	for i, log := range logs {
		records[i] = journal.Record{Index: log.Index, Term: log.Term, Type: uint8(log.Type), Data: log.Data}
	}
	err := s.owner.append(s.journal, records)
	if errors.Is(err, journal.ErrNoSpace) {
		// A leader's Raft goes by a new configuration even if it could not store it.
		if s.truncated || s.owner.leading() && logs[0].Type == raft.LogConfiguration {
			s.owner.restartRaft()
		}
		return err
	}
	s.truncated = false
	return s.fatal("appending to", err)
}

// DeleteRange drops a tail that conflicts with the leader's. Raft is set up
// never to compact: the head is for retention to drop.
func (s *logStore) DeleteRange(from, to uint64) error {
	if to < s.journal.LastIndex() {
		return fmt.Errorf("entries %d to %d are not the journal's tail, and are kept", from, to)
	}
	if s.blind.Load() {
		return fmt.Errorf("entries %d to %d are kept, since an entry that cannot be read is no conflict", from, to)
	}
	s.truncated = true
	return s.fatal("truncating", s.journal.TruncateFrom(from))
}

func (s *logStore) fatal(action string, err error) error {
	if err != nil {
		err = fmt.Errorf("%s the journal: %w", action, err)
		s.owner.fail(err)
	}
	return err
}

// nodeLog is the node as the owner of one Raft's log.
type nodeLog struct {
	*Node
	ctx  context.Context
	end  context.CancelFunc
	raft *atomic.Pointer[raft.Raft] // nil until another leader can reach it
}

func (l nodeLog) leading() bool {
	r := l.raft.Load()
	return r == nil || r.State() == raft.Leader
}

func (l nodeLog) get(j *journal.Journal, index uint64) (journal.Record, error) {
	return mending(l.ctx, l.Node, j.Get, index)
}

func (l nodeLog) append(j *journal.Journal, records []journal.Record) error {
	// A sole voter needs no vote to lead, so the gate cannot hold it back.
	if l.leading() && l.dir.abstains() != "" {
		return fmt.Errorf("this node is the only voter that it knows of, but %s. If other nodes have its data, start it on an empty directory; "+
			"if not, restore a backup, or accept the loss with `raftmq members recover`", l.dir.abstains())
	}
	// See patientStore: a Raft that is ending may have found no room for its term.
	if records[len(records)-1].Term > l.dir.stable.ballot().Term {
		return fmt.Errorf("storing the term of these entries: %w", journal.ErrNoSpace)
	}
	err := l.seams.beforeAppend()
	switch {
	case err != nil:
	case l.needsFollowers(records):
		// The followers sync them meanwhile. See transport.AppendEntries and gate.admit.
		err = j.AppendEarly(records, func(err error) { l.fail(fmt.Errorf("appending to the journal: %w", err)) })
	default:
		err = j.Append(records)
	}
	l.fullDisk.note(err, l.log)
	return err
}

// needsFollowers reports whether these are a leader's commands, which Raft cannot
// commit without a follower's answer.
func (l nodeLog) needsFollowers(records []journal.Record) bool {
	r := l.raft.Load()
	if r == nil || r.State() != raft.Leader || slices.ContainsFunc(records, func(r journal.Record) bool { return r.Type != journal.TypeCommand }) {
		return false
	}
	voters := 0
	for _, server := range r.GetConfiguration().Configuration().Servers {
		if server.Suffrage == raft.Voter {
			voters++
		}
	}
	return voters > 1
}

// unreadable lets a leader go on without an entry that only a follower needs.
func (l nodeLog) unreadable(index uint64, cause error) bool {
	if index <= l.applier.index.Load() {
		l.port.log.Warn("cannot read an entry that Raft asks for", "error", cause)
		return false
	}
	l.applier.broken.Store(true)
	if l.ctx.Err() == nil {
		l.fail(fmt.Errorf("reading the journal: %w", cause))
	}
	return true
}

func (l nodeLog) restartRaft() { l.end() }

var errNoSnapshots = errors.New("raftmq does not let Raft take or install snapshots")

// snapshotStore gives Raft descriptions, and never a state. A new Raft lists the
// state that the node has recovered, and so applies only what follows. A leader
// opens the base, to name it to a follower that is behind it.
type snapshotStore struct {
	journal   *journal.Journal
	recovered *raft.SnapshotMeta // nil for an empty state
}

func newSnapshotStore(j *journal.Journal, state *replay.State) snapshotStore {
	if state.Index == 0 {
		return snapshotStore{journal: j}
	}
	return snapshotStore{j, &raft.SnapshotMeta{
		Version:            raft.SnapshotVersionMax,
		ID:                 "recovered",
		Index:              state.Index,
		Term:               state.Term,
		Configuration:      raft.DecodeConfiguration(state.Configuration),
		ConfigurationIndex: state.ConfigurationIndex,
	}}
}

func (s snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	if s.recovered != nil {
		return []*raft.SnapshotMeta{s.recovered}, nil
	}
	if base, _, err := s.Open(""); err == nil {
		return []*raft.SnapshotMeta{base}, nil
	}
	return nil, nil
}

func (s snapshotStore) Open(string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	base := s.journal.Base()
	if base.Index == 0 {
		return nil, nil, errNoSnapshots
	}
	meta := &raft.SnapshotMeta{Version: raft.SnapshotVersionMax, ID: "base", Index: base.Index, Term: base.Term}
	return meta, io.NopCloser(bytes.NewReader(nil)), nil
}

func (snapshotStore) Create(raft.SnapshotVersion, uint64, uint64, raft.Configuration, uint64, raft.Transport) (raft.SnapshotSink, error) {
	return nil, errNoSnapshots
}
