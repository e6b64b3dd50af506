package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/journal"
	"raftmq/snapshot"
)

const typeNoop = 1

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newJournal holds a configuration (1), Init (2), a new connection each (3 to 8)
// and a no-op (9). None is marked as committed.
func newJournal(t *testing.T) (dataDir string, j *journal.Journal) {
	dataDir = t.TempDir()
	j, err := journal.Open(filepath.Join(dataDir, JournalDir), journal.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })

	records := []journal.Record{{Index: 1, Term: 1, Type: journal.TypeConfiguration, Data: []byte("members")}}
	add := func(e *commands.Envelope) {
		var batch commands.Batch
		batch.Add(e)
		index := len(records) + 1
		records = append(records, journal.Record{Index: uint64(index), Term: 2, Data: batch.Seal(int64(index), int64(index))})
	}
	add(&commands.Envelope{Command: &commands.Init{QueueManagers: []string{"QM1"}, Rules: fsm.Rules}})
	for i := range byte(6) {
		hash := commands.HashSecret([]byte{i})
		add(&commands.Envelope{Conn: commands.ConnIDOf(hash), Command: &commands.Connect{SecretHash: hash, User: "ann"}})
	}
	must(t, j.Append(append(records, journal.Record{Index: 9, Term: 3, Type: typeNoop})))
	return dataDir, j
}

func replayTo(t *testing.T, j *journal.Journal, index uint64) *State {
	t.Helper()
	state := Start()
	must(t, state.Advance(t.Context(), j, index, Options{}))
	return state
}

func checkpoint(t *testing.T, dataDir string, s *State) {
	t.Helper()
	meta := snapshot.Meta{Index: s.Index, Term: s.Term, Chain: s.Chain, Configuration: s.Configuration, ConfigurationIndex: s.ConfigurationIndex}
	_, err := snapshot.Write(filepath.Join(dataDir, CheckpointDir), meta, s.Machine.Freeze().Encode)
	must(t, err)
}

func describe(t *testing.T, s *State) string {
	var encoded bytes.Buffer
	must(t, s.Machine.Freeze().Encode(&encoded))
	return fmt.Sprintf("%d/%d %v, %q at %d, %x", s.Index, s.Term, s.Chain, s.Configuration, s.ConfigurationIndex, encoded.Bytes())
}

func TestRecover(t *testing.T) {
	cutShort := func(t *testing.T, dataDir string, index uint64) {
		path := filepath.Join(dataDir, CheckpointDir, fmt.Sprintf("%020d.ckpt", index))
		info, err := os.Stat(path)
		must(t, err)
		must(t, os.Truncate(path, info.Size()-1))
	}
	for _, c := range []struct {
		name             string
		committed        uint64
		sound, damaged   []uint64
		foreign          uint64
		wantFrom, wantTo uint64
	}{
		{name: "nothing committed"},
		{name: "no checkpoint", committed: 7, wantTo: 7},
		{name: "ending in a no-op", committed: 9, wantTo: 9},
		{name: "the newest checkpoint", committed: 8, sound: []uint64{4, 6}, wantFrom: 6, wantTo: 8},
		{name: "a checkpoint ahead of the marker", committed: 4, sound: []uint64{6}, wantFrom: 6, wantTo: 6},
		{name: "the newest is damaged", committed: 8, sound: []uint64{4}, damaged: []uint64{6}, wantFrom: 4, wantTo: 8},
		{name: "all are damaged", committed: 8, damaged: []uint64{4, 6}, wantTo: 8},
		{name: "the newest has another chain", committed: 8, sound: []uint64{4}, foreign: 6, wantFrom: 4, wantTo: 8},
	} {
		t.Run(c.name, func(t *testing.T) {
			dataDir, j := newJournal(t)
			j.SetCommitted(c.committed)
			for _, index := range slices.Concat(c.sound, c.damaged) {
				checkpoint(t, dataDir, replayTo(t, j, index))
			}
			for _, index := range c.damaged {
				cutShort(t, dataDir, index)
			}
			if c.foreign != 0 {
				foreign := replayTo(t, j, c.foreign)
				foreign.Chain[0]++
				checkpoint(t, dataDir, foreign)
			}

			var log strings.Builder
			got, err := Recover(dataDir, j, hclog.New(&hclog.LoggerOptions{Output: &log}))
			must(t, err)
			want := replayTo(t, j, c.wantTo)
			if describe(t, got) != describe(t, want) || j.Committed() != c.wantTo {
				t.Errorf("recovered %s, committed %d\nwant %s", describe(t, got), j.Committed(), describe(t, want))
			}
			if logged := want.LoggedBytes - replayTo(t, j, c.wantFrom).LoggedBytes; got.LoggedBytes != logged || (got.CheckpointBytes > 0) != (c.wantFrom > 0) {
				t.Errorf("replayed %d bytes after a checkpoint of %d, want %d bytes", got.LoggedBytes, got.CheckpointBytes, logged)
			}
			if bad := len(c.damaged) > 0 || c.foreign != 0; bad != strings.Contains(log.String(), "passing over") {
				t.Errorf("logged %q", log.String())
			}
		})
	}
}

func TestRecoverFromABase(t *testing.T) {
	dataDir, j := newJournal(t)
	j.SetCommitted(9)
	quiet, dir := hclog.NewNullLogger(), filepath.Join(dataDir, CheckpointDir)
	base, want := replayTo(t, j, 5), replayTo(t, j, 9)
	checkpoint(t, dataDir, replayTo(t, j, 3))
	checkpoint(t, dataDir, base)
	live, err := LiveExtents(dataDir, 5)
	must(t, err)
	must(t, j.SetBase(t.Context(), journal.Link{Index: 5, Term: base.Term, Chain: base.Chain}, live))

	got, err := Recover(dataDir, j, quiet)
	must(t, err)
	if describe(t, got) != describe(t, want) {
		t.Errorf("recovered %s\nwant %s", describe(t, got), describe(t, want))
	}
	if _, err := Nearest(dataDir, j, 4, quiet); !errors.Is(err, journal.ErrOutOfRange) {
		t.Errorf("before the base: %v", err)
	}
	must(t, os.Truncate(snapshot.Path(dir, 5), 20))
	_, err = Recover(dataDir, j, quiet)
	if damaged, ok := errors.AsType[*DamagedCheckpoint](err); !ok || damaged.Index != 5 {
		t.Errorf("with the base's checkpoint damaged: %v", err)
	}
	must(t, snapshot.DropBefore(dir, 5))
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 || files[0].Name() != filepath.Base(snapshot.Path(dir, 5)) {
		t.Errorf("DropBefore left %v: %v", files, err)
	}
}

func TestRecoverAgainAfterARepair(t *testing.T) {
	dataDir, j := newJournal(t)
	j.SetCommitted(9)
	var good journal.Scanned
	for entry, err := range j.Scan(6, 6) {
		must(t, err)
		good = entry
	}
	b, err := os.ReadFile(good.File)
	must(t, err)
	b[good.Offset+80]++
	must(t, os.WriteFile(good.File, b, 0o600))

	_, err = Recover(dataDir, j, hclog.NewNullLogger())
	if corrupt, ok := errors.AsType[*journal.CorruptError](err); !ok || corrupt.Index != 6 {
		t.Fatalf("Recover = %v", err)
	}
	_, err = j.Repair(journal.Copy{Record: good.Record, Chain: good.Chain})
	must(t, err)
	if state, err := Recover(dataDir, j, hclog.NewNullLogger()); err != nil || state.Index != 9 {
		t.Errorf("after the repair: %v", err)
	}
}

func TestAdvanceVisitsCommandsUntilCancelled(t *testing.T) {
	_, j := newJournal(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var visited []uint64
	state := Start()
	err := state.Advance(ctx, j, 9, Options{Visit: func(step Step) error {
		if visited = append(visited, step.Entry.Index); step.Entry.Index == 4 {
			cancel()
		}
		return nil
	}})
	if !errors.Is(err, context.Canceled) || !slices.Equal(visited, []uint64{2, 3, 4}) {
		t.Errorf("visited %v, and ended with %v", visited, err)
	}
	if string(state.Configuration) != "members" || state.ConfigurationIndex != 1 {
		t.Errorf("the configuration is %q at %d", state.Configuration, state.ConfigurationIndex)
	}
}

func TestUnknownEntryStopsRecovery(t *testing.T) {
	dataDir, j := newJournal(t)
	must(t, j.Append([]journal.Record{{Index: 10, Term: 3, Data: bytes.Repeat([]byte{99}, 40)}}))
	j.SetCommitted(10)
	if _, err := Recover(dataDir, j, hclog.NewNullLogger()); err == nil || !strings.Contains(err.Error(), "cannot replay entry 10, in "+dataDir) {
		t.Errorf("Recover = %v", err)
	}
}
