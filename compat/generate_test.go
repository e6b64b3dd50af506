package compat

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/backup"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

var generate = flag.String("generate", "", "write the fixtures of a new `version`, such as v2")

func TestGenerate(t *testing.T) {
	if *generate == "" {
		t.Skip("-generate names the version to write")
	}
	ok(t, writeVersion(t, filepath.Join("testdata", *generate)))
}

func TestGeneratorLeavesAVersionAlone(t *testing.T) {
	if err := writeVersion(t, t.TempDir()); !os.IsExist(err) {
		t.Errorf("writing over a version gave %v", err)
	}
}

func writeVersion(t *testing.T, dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return &fs.PathError{Op: "a version's fixtures never change:", Path: dir, Err: fs.ErrExist}
	}
	v := version(t.TempDir())
	found(t, v.path(wholeDir))
	checkpoint := writeHistory(t, v.path(wholeDir))
	_, err := backup.Run(t.Context(), v.path(archiveDir), backup.Directory(v.path(wholeDir)), func(backup.Progress) {})
	ok(t, err)
	ok(t, os.CopyFS(v.path(trimmedDir), os.DirFS(v.path(wholeDir))))
	trim(t, v.path(trimmedDir), checkpoint)
	shrink(t, string(v))

	v.write(t, pointsFile, []byte(strings.Join(points(t, v.path(wholeDir), replay.Start()), "\n")+"\n"))
	var trail bytes.Buffer
	for _, line := range auditTrail(t, v.path(wholeDir)) {
		ok(t, json.NewEncoder(&trail).Encode(line))
	}
	v.write(t, auditFile, trail.Bytes())
	v.write(t, captureFile, capture(t, v.serveDamaged(t)))
	return os.CopyFS(dir, os.DirFS(string(v)))
}

func (v version) write(t *testing.T, name string, data []byte) {
	ok(t, os.WriteFile(v.path(name), data, 0o600))
}

// found has a real node begin the directory, and hash a password.
func found(t *testing.T, dir string) {
	node := serve(t, dir)
	conn, err := client.Connect(t.Context(), node.Address(), client.WithUser(userName), client.WithApplication("founder"))
	ok(t, err)
	ok(t, conn.AddUser(t.Context(), userName, client.Password(password), client.Groups(commands.AdminGroup)))
	<-conn.Done() // the first user ends it
	ok(t, node.Stop())
}

// trim does what retention does.
func trim(t *testing.T, dir string, base snapshot.Meta) {
	j, err := journal.Open(filepath.Join(dir, replay.JournalDir), journal.Options{})
	ok(t, err)
	live, err := replay.LiveExtents(dir, base.Index)
	ok(t, err)
	ok(t, j.SetBase(t.Context(), journal.Link{Index: base.Index, Term: base.Term, Chain: base.Chain}, live))
	ok(t, j.Close())
}

// shrink removes what holds no data, and a node makes again.
func shrink(t *testing.T, dir string) {
	ok(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "lock" || entry.Name() == "reserve":
			return os.Remove(path)
		case filepath.Ext(path) == ".seg":
			const endMark = 0xA5
			if records := bytes.TrimRight(read(t, path), "\x00"); records[len(records)-1] == endMark {
				return os.Truncate(path, int64(len(records)))
			}
		}
		return nil
	}))
}
