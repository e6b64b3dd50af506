package compat

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"raftmq/commands"
	"raftmq/internal/backup"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/server"
	"raftmq/snapshot"
)

const first version = "testdata/v1"

// newerFormat is what these tests put in its files, by the layouts in docs/formats.md.
const newerFormat = 99

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func refusedWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Empty the directory") {
		t.Errorf("got %v, want %q and no talk of damage", err, want)
	}
}

func start(dir string) error {
	node, err := server.Start(config(dir))
	if err != nil {
		return err
	}
	return node.Stop()
}

// edit changes the first file that fits the pattern.
func edit(t *testing.T, dir, pattern string, change func(data []byte)) {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	ok(t, err)
	data := read(t, paths[0])
	change(data)
	ok(t, os.WriteFile(paths[0], data, 0o600))
}

// raiseVersion changes a structure that has a version after its magic, and ends with its checksum.
func raiseVersion(b []byte) {
	b[8] = newerFormat
	end := len(b) - crc32.Size
	binary.LittleEndian.PutUint32(b[end:], crc32.Checksum(b[:end], castagnoli))
}

func TestNewerJournalIsRefused(t *testing.T) {
	t.Parallel()
	for pattern, change := range map[string]func([]byte){
		"journal/*.seg":  func(b []byte) { raiseVersion(b[:72]) },
		"journal/marker": func(b []byte) { raiseVersion(b[:48]) },
		"journal/base":   func(b []byte) { raiseVersion(b[:len(b)/2]) },
	} {
		dir := first.copy(t, trimmedDir)
		edit(t, dir, pattern, change)
		refusedWith(t, start(dir), "has format 99")
	}
}

func TestNewerEntryIsRefused(t *testing.T) {
	t.Parallel()
	seal := func(cmd commands.Command) []byte {
		var batch commands.Batch
		batch.Add(&commands.Envelope{Command: cmd})
		return batch.Seal(0, 0)
	}
	for want, data := range map[string][]byte{
		"has format 99":            append([]byte{newerFormat}, seal(&commands.Tick{})[1:]...),
		"unknown command kind 255": entryOf(0x81, 1, 0xCC, 255),
		"unknown field 127":        entryOf(0x82, 1, byte(commands.KindTick), 4, 0x81, 127, 1),
		"rules version 99":         seal(&commands.Upgrade{Rules: newerFormat}),
	} {
		dir := first.copy(t, wholeDir)
		j, err := journal.Open(filepath.Join(dir, replay.JournalDir), journal.Options{})
		ok(t, err)
		ok(t, j.Append([]journal.Record{{Index: j.LastIndex() + 1, Term: j.LastTerm(), Data: data}}))
		j.SetCommitted(j.LastIndex())
		ok(t, j.Close())
		refusedWith(t, start(dir), want)
	}
}

func TestNewerStableStoreIsRefused(t *testing.T) {
	t.Parallel()
	dir := first.copy(t, wholeDir)
	db, err := bbolt.Open(filepath.Join(dir, "raft.db"), 0o600, nil)
	ok(t, err)
	ok(t, cmp.Or(db.Update(func(tx *bbolt.Tx) error {
		value := []byte("99")
		return tx.Bucket([]byte("conf")).Put([]byte("format"), binary.BigEndian.AppendUint32(value, crc32.Checksum(value, castagnoli)))
	}), db.Close()))
	refusedWith(t, start(dir), "has format 99")
}

func TestNewerCheckpointIsRefused(t *testing.T) {
	t.Parallel()
	dir := first.copy(t, filepath.Join(wholeDir, replay.CheckpointDir))
	edit(t, dir, "*.ckpt", func(b []byte) {
		section := b[8:]
		section[2] = newerFormat
		payload := section[12:][:binary.LittleEndian.Uint32(section[4:])]
		binary.LittleEndian.PutUint32(section[8:], crc32.Update(crc32.Checksum(section[:8], castagnoli), castagnoli, payload))
	})
	_, err := snapshot.List(dir)
	refusedWith(t, err, "version 99")
}

func TestNewerBackupStreamIsRefused(t *testing.T) {
	t.Parallel()
	_, err := backup.Run(t.Context(), t.TempDir(), func(_ context.Context, _ backup.Request, w io.Writer) error {
		return gob.NewEncoder(w).Encode(struct{ Format int }{newerFormat})
	}, func(backup.Progress) {})
	refusedWith(t, err, "format 99")
}
