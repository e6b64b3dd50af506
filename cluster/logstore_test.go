package cluster

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"pgregory.net/rapid"

	"raftmq/internal/journal"
)

type storeOpener func(dir string) (store raft.LogStore, closeStore func() error, err error)

// loneOwner has no peers and no state machine. It is told when the node would stop.
type loneOwner func(error)

func (o loneOwner) fail(err error)                                             { o(err) }
func (loneOwner) get(j *journal.Journal, index uint64) (journal.Record, error) { return j.Get(index) }
func (loneOwner) append(j *journal.Journal, records []journal.Record) error    { return j.Append(records) }
func (loneOwner) unreadable(uint64, error) bool                                { return false }
func (loneOwner) leading() bool                                                { return true }
func (o loneOwner) restartRaft()                                               { o(errors.New("Raft is restarted")) }

// TestLogStore holds the journal and raft-boltdb to the same model.
func TestLogStore(t *testing.T) {
	for name, open := range map[string]storeOpener{
		"journal": func(dir string) (raft.LogStore, func() error, error) {
			j, err := journal.Open(dir, journal.Options{SegmentBytes: 4096, CacheBytes: 512})
			return &logStore{journal: j, owner: loneOwner(func(err error) { t.Errorf("the node was stopped: %v", err) })}, j.Close, err
		},
		"bolt": func(dir string) (raft.LogStore, func() error, error) {
			b, err := raftboltdb.New(raftboltdb.Options{Path: filepath.Join(dir, "log.db"), NoSync: true})
			return b, b.Close, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			rapid.Check(t, func(r *rapid.T) { checkLogStore(r, t.TempDir(), open) })
		})
	}
}

func checkLogStore(t *rapid.T, dir string, open storeOpener) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	store, closeStore, err := open(dir)
	check(err)
	defer func() { check(closeStore()) }()
	var model []*raft.Log
	term := uint64(1)
	for range rapid.IntRange(1, 10).Draw(t, "steps") {
		switch step := rapid.SampledFrom([]string{"append", "append", "truncate", "reopen"}).Draw(t, "step"); {
		case step == "append":
			before := len(model)
			for range rapid.IntRange(1, maxAppendEntries).Draw(t, "entries") {
				model = append(model, &raft.Log{
					Index: uint64(len(model) + 1), Term: term,
					Type: rapid.SampledFrom([]raft.LogType{raft.LogCommand, raft.LogNoop, raft.LogBarrier, raft.LogConfiguration}).Draw(t, "type"),
					Data: bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, rapid.IntRange(0, 900).Draw(t, "length")),
				})
			}
			check(store.StoreLogs(model[before:]))
		case step == "truncate" && len(model) > 0:
			keep := rapid.IntRange(0, len(model)-1).Draw(t, "keep")
			check(store.DeleteRange(uint64(keep+1), uint64(len(model))))
			model, term = model[:keep], term+1
		case step == "reopen":
			check(closeStore())
			store, closeStore, err = open(dir)
			check(err)
		}
		compareLog(t, store, model)
	}
}

func compareLog(t *rapid.T, store raft.LogStore, model []*raft.Log) {
	first, firstErr := store.FirstIndex()
	last, lastErr := store.LastIndex()
	if size := uint64(len(model)); first != min(1, size) || last != size || firstErr != nil || lastErr != nil {
		t.Fatalf("the range is %d (%v) to %d (%v), with %d entries", first, firstErr, last, lastErr, size)
	}
	for _, want := range model {
		var got raft.Log
		err := store.GetLog(want.Index, &got)
		if err != nil || got.Index != want.Index || got.Term != want.Term || got.Type != want.Type || !bytes.Equal(got.Data, want.Data) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	}
	for _, index := range []uint64{0, last + 1} {
		if err := store.GetLog(index, new(raft.Log)); err != raft.ErrLogNotFound { //nolint:errorlint // Raft compares with ==
			t.Fatalf("index %d gave %v", index, err)
		}
	}
}

func TestDamageIsNotLogNotFound(t *testing.T) {
	dir := t.TempDir()
	j, err := journal.Open(dir, journal.Options{CacheBytes: 1})
	must(t, err)
	defer j.Close()
	var failure error
	store := &logStore{journal: j, owner: loneOwner(func(err error) { failure = err })}
	for index := range uint64(3) {
		must(t, store.StoreLog(&raft.Log{Index: index + 1, Term: 1, Data: []byte("payload")}))
	}
	wantError(t, store.DeleteRange(1, 2), "not the journal's tail")

	for record, err := range j.Scan(1, 1) {
		must(t, err)
		path := filepath.Join(dir, filepath.Base(record.File))
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, bytes.Replace(data, []byte("payload"), []byte("paylord"), 1), 0o600))
	}
	if err := store.GetLog(1, new(raft.Log)); err == nil || errors.Is(err, raft.ErrLogNotFound) || failure != nil {
		t.Errorf("a damaged entry gave %v, and stopped the node with %v", err, failure)
	}

	must(t, j.Close())
	if err := store.StoreLog(&raft.Log{Index: 4, Term: 1}); err == nil || failure == nil {
		t.Errorf("a failed append gave %v, and stopped the node with %v", err, failure)
	}
}

type fullOwner struct{ loneOwner }

func (fullOwner) append(*journal.Journal, []journal.Record) error { return journal.ErrNoSpace }

func TestFullDiskReplacesOnlyARaftThatIsAheadOfItsLog(t *testing.T) {
	j, err := journal.Open(t.TempDir(), journal.Options{})
	must(t, err)
	defer j.Close()
	must(t, j.Append([]journal.Record{{Index: 1, Term: 1}, {Index: 2, Term: 1}}))
	var told error
	store := &logStore{journal: j, owner: fullOwner{func(err error) { told = err }}}
	if err := store.StoreLog(&raft.Log{Index: 3, Term: 1}); !errors.Is(err, journal.ErrNoSpace) || told != nil {
		t.Errorf("got %v, and the node was told %v", err, told)
	}
	if err := store.StoreLog(&raft.Log{Index: 3, Term: 1, Type: raft.LogConfiguration}); !errors.Is(err, journal.ErrNoSpace) {
		t.Errorf("got %v", err)
	}
	wantError(t, told, "restarted")
	told = nil
	must(t, store.DeleteRange(2, 2))
	if err := store.StoreLog(&raft.Log{Index: 2, Term: 2}); !errors.Is(err, journal.ErrNoSpace) {
		t.Errorf("got %v", err)
	}
	wantError(t, told, "restarted")
}

// stoppingOwner cannot read any entry, nor do without it.
type stoppingOwner struct{ loneOwner }

func (stoppingOwner) get(*journal.Journal, uint64) (journal.Record, error) {
	return journal.Record{}, errors.New("it is damaged")
}
func (stoppingOwner) unreadable(uint64, error) bool { return true }

func TestAnUnreadableEntryIsNotDroppedAsAConflict(t *testing.T) {
	j, err := journal.Open(t.TempDir(), journal.Options{})
	must(t, err)
	defer j.Close()
	must(t, j.Append([]journal.Record{{Index: 1, Term: 1}, {Index: 2, Term: 1}}))
	store := &logStore{journal: j, owner: stoppingOwner{func(error) {}}}
	must(t, store.GetLog(2, new(raft.Log)))
	if err := store.DeleteRange(2, 2); err == nil || j.LastIndex() != 2 {
		t.Errorf("got %v, and the journal ends at %d", err, j.LastIndex())
	}
}
