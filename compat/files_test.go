package compat

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/audit"
	"raftmq/internal/backup"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/wire"
	"raftmq/mq"
	"raftmq/snapshot"
)

func openJournal(t *testing.T, dir string) *journal.Journal {
	j, err := journal.OpenReadOnly(filepath.Join(dir, replay.JournalDir))
	ok(t, err)
	t.Cleanup(func() { ok(t, j.Close()) })
	return j
}

func point(index uint64, chain, digest string) string {
	return fmt.Sprintf("%d %s %s", index, chain, digest)
}

// points replays the entries after state, and gives a line for each.
func points(t *testing.T, dir string, state *replay.State) (lines []string) {
	for j := openJournal(t, dir); state.Index < j.LastIndex(); {
		ok(t, state.Advance(t.Context(), j, state.Index+1, replay.Options{}))
		digest := sha256.New()
		ok(t, state.Machine.Freeze().Encode(digest))
		lines = append(lines, point(state.Index, state.Chain.String(), fmt.Sprintf("%x", digest.Sum(nil))))
	}
	return lines
}

func (v version) lines(t *testing.T, name string) []string {
	return strings.Split(strings.TrimSpace(string(read(t, v.path(name)))), "\n")
}

func (v version) head(t *testing.T) string {
	lines := v.lines(t, pointsFile)
	return lines[len(lines)-1]
}

func TestEveryEntryGivesItsDigest(t *testing.T) {
	eachVersion(t, func(t *testing.T, v version) {
		for _, name := range []string{wholeDir, archiveDir, trimmedDir} {
			dir := v.path(name)
			j := openJournal(t, dir)
			checkpoint, err := replay.Nearest(dir, j, j.LastIndex(), hclog.NewNullLogger())
			if ok(t, err); checkpoint.Index == 0 {
				t.Fatalf("%s: its checkpoint was passed over", dir)
			}
			starts := []*replay.State{checkpoint}
			if name != trimmedDir {
				starts = append(starts, replay.Start())
			}
			for _, state := range starts {
				from := state.Index
				want, got := v.lines(t, pointsFile)[from:], points(t, dir, state)
				if len(got) != len(want) {
					t.Fatalf("%s has %d entries after %d, want %d", dir, len(got), from, len(want))
				}
				for i := range want {
					if got[i] != want[i] {
						t.Fatalf("%s, replayed from %d, no longer gives the same state; the change needs a rules version\ngot  %s\nwant %s", dir, from, got[i], want[i])
					}
				}
			}
			report, err := audit.Verify(t.Context(), dir)
			if ok(t, err); point(report.Index, report.ChainHead, report.Digest) != v.head(t) {
				t.Errorf("%s is verified as %+v, want %s", dir, report.Point, v.head(t))
			}
		}
	})
}

// auditTrail is the JSON of `audit log --all --bodies`, in UTC and without its sentences.
func auditTrail(t *testing.T, dir string) (lines []any) {
	ok(t, audit.Source{Dir: dir}.Log(t.Context(), audit.LogOptions{All: true, Bodies: true}, func(line audit.Line) error {
		line.Time, line.Cause, line.Events = line.Time.UTC(), "", slices.Clone(line.Events)
		for i := range line.Events {
			line.Events[i].Cause = ""
		}
		text, err := json.Marshal(line)
		ok(t, err)
		lines = append(lines, decodeJSON(t, text))
		return nil
	}))
	return lines
}

func decodeJSON(t *testing.T, text []byte) (value any) {
	in := json.NewDecoder(bytes.NewReader(text))
	in.UseNumber()
	ok(t, in.Decode(&value))
	return value
}

// includes compares JSON values, and lets got's objects have more fields.
func includes(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for name := range want {
			if !includes(got[name], want[name]) {
				return false
			}
		}
		return true
	case []any:
		got, _ := got.([]any)
		return slices.EqualFunc(got, want, includes)
	default:
		return got == want
	}
}

func TestAuditTellsTheSameStory(t *testing.T) {
	eachVersion(t, func(t *testing.T, v version) {
		want, got := v.lines(t, auditFile), auditTrail(t, v.path(wholeDir))
		for i := range min(len(got), len(want)) {
			if !includes(got[i], decodeJSON(t, []byte(want[i]))) {
				t.Fatalf("line %d:\ngot  %v\nwant %s", i+1, got[i], want[i])
			}
		}
		if len(got) != len(want) {
			t.Errorf("got %d lines, want %d", len(got), len(want))
		}
	})
}

func TestNodeServesAnOldDirectory(t *testing.T) {
	eachVersion(t, func(t *testing.T, v version) {
		for _, name := range []string{wholeDir, trimmedDir} {
			t.Run(name, func(t *testing.T) { checkServed(t, v, v.copy(t, name)) })
		}
	})
}

func TestOldBackupIsRestored(t *testing.T) {
	eachVersion(t, func(t *testing.T, v version) {
		dir := t.TempDir()
		// The last entry is named, since "now" may be before it on a machine whose clock is behind.
		last := fmt.Sprint(len(v.lines(t, pointsFile)))
		summary, _, err := backup.Restore(t.Context(), backup.RestoreOptions{Archive: v.path(archiveDir), At: last, DataDir: dir, Name: nodeName}, func(backup.Progress) {})
		if ok(t, err); point(summary.Index, summary.ChainHead, summary.Digest) != v.head(t) {
			t.Errorf("restored %+v, want %s", summary, v.head(t))
		}
		checkServed(t, v, dir)
	})
}

// checkServed gets the kept messages from a node, which must then have added to the same chain.
func checkServed(t *testing.T, v version, dir string) {
	node := serve(t, dir)
	conn, err := client.Connect(t.Context(), node.Address(), client.WithUser(userName), client.WithPassword(password))
	ok(t, err)
	queue, err := conn.Open(t.Context(), keptQueue, mq.InputShared)
	ok(t, err)
	for i, want := range kept {
		got, err := queue.Get(t.Context())
		ok(t, err)
		if got.UserIdentifier != userName || got.PutTime.IsZero() {
			t.Errorf("message %d has lost its context: %+v", i, got)
		}
		for field, value := range reflect.ValueOf(want).Fields() {
			if has := reflect.ValueOf(*got).FieldByName(field.Name); !value.IsZero() && !reflect.DeepEqual(has.Interface(), value.Interface()) {
				t.Errorf("message %d has %s %v, want %v", i, field.Name, has, value)
			}
		}
	}
	if extra, err := queue.Get(t.Context()); !errors.Is(err, mq.NoMessageAvailable) {
		t.Errorf("after the last message came %+v, %v", extra, err)
	}
	ok(t, cmp.Or(conn.Close(), node.Stop()))
	head := strings.Fields(v.head(t))
	ok(t, audit.Source{Dir: dir}.Verify(t.Context(), audit.VerifyOptions{Head: head[0] + ":" + head[1]}, func(audit.Report) error { return nil }))
}

func TestFixturesHaveEveryCommand(t *testing.T) {
	t.Parallel()
	seen := map[commands.Kind]bool{}
	for _, v := range versions(t) {
		j := openJournal(t, v.path(wholeDir))
		ok(t, replay.Start().Advance(t.Context(), j, j.LastIndex(), replay.Options{Visit: func(step replay.Step) error {
			for _, e := range step.Entry.Commands {
				seen[e.Command.Kind()] = true
			}
			return nil
		}}))
		for _, f := range slices.Concat(v.conversations(t)...) {
			if f.typ != wire.TypeRequest {
				continue
			}
			e, err := commands.DecodeRequest(f.payload)
			ok(t, err)
			// A door translates these two, so no log has them.
			if kind := e.Command.Kind(); kind == commands.KindMQSC || kind == commands.KindChangeUser {
				seen[kind] = true
			}
		}
	}
	for _, kind := range commandKinds() {
		if !seen[kind] {
			t.Errorf("no version's fixtures have the command %v", kind)
		}
	}
}

func commandKinds() (kinds []commands.Kind) {
	for number := range 256 {
		if kind := commands.Kind(number); kind.Known() {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func TestCheckpointsHaveEveryItem(t *testing.T) {
	t.Parallel()
	seen := map[uint64]bool{}
	for _, v := range versions(t) {
		dir := filepath.Join(v.path(wholeDir), replay.CheckpointDir)
		metas, err := snapshot.List(dir)
		ok(t, err)
		_, err = snapshot.Read(dir, metas[0].Index, func(r io.Reader) error {
			in := bufio.NewReader(r)
			for kind, err := in.ReadByte(); err == nil; kind, err = in.ReadByte() {
				length, err := binary.ReadUvarint(in)
				ok(t, err)
				_, err = in.Discard(int(length))
				ok(t, err)
				seen[uint64(kind)] = true
			}
			return nil
		})
		ok(t, err)
	}
	for name, kind := range numbered(t, "../fsm/freeze.go", "itemKind") {
		if !seen[kind] {
			t.Errorf("no version's checkpoint has an %s", name)
		}
	}
}
