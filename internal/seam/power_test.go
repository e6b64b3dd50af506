//go:build faults

package seam_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"raftmq/internal/journal"
	"raftmq/internal/seam"
	"raftmq/internal/seam/control"
	"raftmq/snapshot"
)

// dataVariable names the folder of the child process that TestMain runs as a writer.
const dataVariable = "SEAM_TEST_DATA"

// Small segments and frequent checkpoints make most kills land among changes of names.
const (
	segmentBytes    = 8 << 10
	checkpointEvery = 3
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(dataVariable); dir != "" {
		fmt.Fprintln(os.Stderr, writeUntilKilled(dir))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func dataOf(index uint64) []byte { return bytes.Repeat([]byte{byte(index) | 1}, int(index*397%3000)+1) }

func checkpoint(dir string, index uint64) error {
	_, err := snapshot.Write(filepath.Join(dir, "checkpoints"), snapshot.Meta{Index: index}, func(w io.Writer) error {
		_, err := w.Write(dataOf(index))
		return err
	})
	return err
}

// writeUntilKilled prints each index once its entry, and any checkpoint, is durable.
func writeUntilKilled(dir string) error {
	j, err := journal.Open(filepath.Join(dir, "journal"), journal.Options{SegmentBytes: segmentBytes})
	for err == nil {
		index := j.LastIndex() + 1
		err = j.Append([]journal.Record{{Index: index, Term: 1, Type: journal.TypeCommand, Data: dataOf(index)}})
		if err == nil && index%checkpointEvery == 0 {
			if err = checkpoint(dir, index); err == nil {
				err = snapshot.DropBefore(filepath.Join(dir, "checkpoints"), index)
			}
		}
		if err == nil {
			_, err = fmt.Println(index)
		}
	}
	return err
}

// killWriter runs a writer for a moment, and returns the indexes that it printed.
func killWriter(t *testing.T, folder, data string, moment time.Duration) (acknowledged []uint64) {
	writer := exec.CommandContext(t.Context(), os.Args[0])
	writer.Env = append(os.Environ(), control.Variable+"="+folder, dataVariable+"="+data)
	var complaint bytes.Buffer
	writer.Stderr = &complaint
	out, err := writer.StdoutPipe()
	seam.Must(t, err)
	seam.Must(t, writer.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		index, err := strconv.ParseUint(lines.Text(), 10, 64)
		seam.Must(t, err)
		if acknowledged = append(acknowledged, index); len(acknowledged) == 1 {
			time.AfterFunc(moment, func() { _ = writer.Process.Kill() })
		}
	}
	if err := writer.Wait(); complaint.Len() > 0 || len(acknowledged) == 0 {
		t.Fatalf("the writer stopped by itself (%v): %s", err, &complaint)
	}
	return acknowledged
}

func TestAcknowledgedWritesSurviveKillsAndPowerCuts(t *testing.T) {
	const kills, longestLife = 90, 10 * time.Millisecond
	folder, data := t.TempDir(), t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	var last, lastCheckpoint uint64
	var undone int
	for range kills {
		for _, last = range killWriter(t, folder, data, time.Duration(random.Int64N(int64(longestLife)))) {
			if last%checkpointEvery == 0 {
				lastCheckpoint = last
			}
		}
		if random.IntN(3) == 0 {
			continue // the next writer inherits what is not synced
		}
		n, err := control.LosePower(folder, control.Loss(random.IntN(2)), random)
		seam.Must(t, err)
		undone += n
		checkCopy(t, data, last, lastCheckpoint)
	}
	if undone == 0 {
		t.Error("no power cut found anything to undo")
	}
}

// checkCopy leaves the recovery of the files themselves to the next writer.
func checkCopy(t *testing.T, data string, last, lastCheckpoint uint64) {
	t.Helper()
	metas, err := snapshot.List(filepath.Join(data, "checkpoints"))
	seam.Must(t, err)
	if lastCheckpoint > 0 && (len(metas) == 0 || metas[len(metas)-1].Index < lastCheckpoint) {
		t.Fatalf("checkpoint %d is lost; there are %v", lastCheckpoint, metas)
	}
	for _, meta := range metas {
		_, err := snapshot.Read(filepath.Join(data, "checkpoints"), meta.Index, func(io.Reader) error { return nil })
		seam.Must(t, err)
	}

	dir := t.TempDir()
	defer os.RemoveAll(dir)
	seam.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(data, "journal"))))
	j, err := journal.Open(dir, journal.Options{SegmentBytes: segmentBytes})
	seam.Must(t, err)
	defer j.Close()
	if synced, missing := j.Missing(); missing || j.LastIndex() < last || len(j.Damage()) > 0 {
		t.Fatalf("entry %d was acknowledged; the journal ends at %d, misses up to %d, and has damage %v", last, j.LastIndex(), synced, j.Damage())
	}
	for record, err := range j.Scan(1, j.LastIndex()) {
		seam.Must(t, err)
		if !bytes.Equal(record.Data, dataOf(record.Index)) {
			t.Fatalf("entry %d has changed", record.Index)
		}
	}
}

func TestTheFirstCheckpointSurvivesAPowerCut(t *testing.T) {
	folder, data := t.TempDir(), filepath.Join(t.TempDir(), "new", "data")
	seam.Boot(t, folder)
	seam.Must(t, checkpoint(data, 1))
	_, err := control.LosePower(folder, control.Drop, nil)
	seam.Must(t, err)
	if metas, err := snapshot.List(filepath.Join(data, "checkpoints")); len(metas) != 1 {
		t.Errorf("found %v (%v); want the checkpoint", metas, err)
	}
}
