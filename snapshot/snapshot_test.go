package snapshot

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func mustWrite(t *testing.T, dir string, index uint64, state []byte) Meta {
	t.Helper()
	meta := Meta{Index: index, Term: 2, Chain: [32]byte{3}, Configuration: []byte("members"), ConfigurationIndex: 1, Wall: 4}
	written, err := Write(dir, meta, func(w io.Writer) error {
		_, err := w.Write(state)
		return err
	})
	meta.Digest, meta.Size = sha256.Sum256(state), written.Size
	if err != nil || !reflect.DeepEqual(written, meta) {
		t.Fatalf("Write = %+v, %v; want %+v", written, err, meta)
	}
	return written
}

func readAll(dir string, index uint64) (state []byte, meta Meta, err error) {
	meta, err = Read(dir, index, func(r io.Reader) (err error) {
		state, err = io.ReadAll(r)
		return err
	})
	return state, meta, err
}

func TestRoundTrip(t *testing.T) {
	dir := t.TempDir() + "/checkpoints"
	if metas, err := List(dir); len(metas) > 0 || err != nil {
		t.Fatalf("List of nothing = %v, %v", metas, err)
	}
	var want []Meta
	for i, size := range []int{0, 1, stateSectionBytes, 3*stateSectionBytes + 1} {
		state := bytes.Repeat([]byte("abcdefg"), size/7+1)[:size]
		want = append(want, mustWrite(t, dir, uint64(8+i), state))
		got, meta, err := readAll(dir, uint64(8+i))
		if err != nil || !bytes.Equal(got, state) || !reflect.DeepEqual(meta, want[i]) {
			t.Errorf("a state of %d bytes came back as %d, with %+v, %v", size, len(got), meta, err)
		}
	}
	if metas, err := List(dir); err != nil || !reflect.DeepEqual(metas, want) {
		t.Errorf("List = %+v, %v; want %+v", metas, err, want)
	}
	if _, _, err := readAll(dir, 99); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading an absent checkpoint gave %v", err)
	}
}

func TestDamageIsFoundAndNeverServed(t *testing.T) {
	dir, state := t.TempDir(), []byte("the state of every queue")
	mustWrite(t, dir, 7, state)
	path := fileName(dir, 7, suffix)
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	damaged := [][]byte{append(slices.Clone(sound), 0)}
	for at := range sound {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		damaged = append(damaged, flipped, sound[:at])
	}
	for i, contents := range damaged {
		if err := errors.Join(os.Remove(path), os.WriteFile(path, contents, fileMode)); err != nil {
			t.Fatal(err)
		}
		got, _, err := readAll(dir, 7)
		if err == nil || !strings.Contains(err.Error(), path) || !bytes.HasPrefix(state, got) {
			t.Fatalf("damage %d: read %q, %v", i, got, err)
		}
		if _, err := Read(dir, 7, func(io.Reader) error { return nil }); err == nil {
			t.Fatalf("damage %d went unseen by a reader that stopped early", i)
		}
	}
}

func TestListPassesOverADamagedFile(t *testing.T) {
	dir := t.TempDir()
	mustWrite(t, dir, 1, nil)
	mustWrite(t, dir, 2, nil)
	if err := os.Rename(fileName(dir, 2, suffix), fileName(dir, 3, suffix)); err != nil {
		t.Fatal(err)
	}
	metas, err := List(dir)
	if len(metas) != 1 || err == nil || !strings.Contains(err.Error(), fileName(dir, 3, suffix)) {
		t.Errorf("List = %+v, %v", metas, err)
	}
}

func TestFailedWriteLeavesTheOldCheckpoint(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("no state")
	mustWrite(t, dir, 1, []byte("old"))
	if _, err := Write(dir, Meta{Index: 1}, func(io.Writer) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("Write = %v", err)
	}
	entries, _ := os.ReadDir(dir)
	if state, _, err := readAll(dir, 1); err != nil || string(state) != "old" || len(entries) != 1 {
		t.Errorf("read %q, %v, among %v", state, err, entries)
	}
}

func TestThinningKeepsFewAndSpreadsThem(t *testing.T) {
	var kept []uint64
	for newest := uint64(1); newest <= 10_000; newest++ {
		kept = append(kept, newest)
		dropped := surplus(kept)
		kept = slices.DeleteFunc(kept, func(index uint64) bool { return slices.Contains(dropped, index) })
		if kept[0] != 1 || len(kept) > 30 {
			t.Fatalf("kept %v", kept)
		}
		for i := 1; i < len(kept); i++ {
			if kept[i]-kept[i-1] > max(1, newest-kept[i]) {
				t.Fatalf("the gap before %d is too wide in %v", kept[i], kept)
			}
		}
	}
}

func TestThinRemovesFiles(t *testing.T) {
	dir := t.TempDir()
	for _, index := range []uint64{1, 2, 3, 50, 51} {
		mustWrite(t, dir, index, nil)
	}
	for _, index := range []uint64{4, 60} {
		if err := os.WriteFile(fileName(dir, index, tempSuffix), nil, fileMode); err != nil {
			t.Fatal(err)
		}
	}
	err := Thin(dir)
	kept, _ := listIndexes(dir, suffix)
	unfinished, _ := listIndexes(dir, tempSuffix)
	if err != nil || !slices.Equal(kept, []uint64{1, 3, 50, 51}) || !slices.Equal(unfinished, []uint64{60}) {
		t.Errorf("Thin = %v, and left %v and the unfinished %v", err, kept, unfinished)
	}
}

func TestDue(t *testing.T) {
	for _, c := range []struct {
		bytes, commands, lastSize int64
		want                      bool
	}{
		{63 << 20, 149_999, 0, false},
		{12 << 20, 150_000, 0, true},
		{12 << 20, 150_000, 100 << 20, false},
		{64 << 20, 1, 0, true},
		{400 << 20, 1 << 10, 100 << 20, false},
		{2800 << 20, 1 << 10, 100 << 20, true},
		{400 << 20, 2400 << 10, 100 << 20, true},
	} {
		if got := Due(c.bytes, c.commands, c.lastSize); got != c.want {
			t.Errorf("Due(%d, %d, %d) = %v", c.bytes, c.commands, c.lastSize, got)
		}
	}
}
