package undo

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// bench is a folder of files, and their record.
type bench struct {
	*testing.T
	*Record
	root string
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, Record: &Record{dir: t.TempDir()}, root: t.TempDir()}
	b.restart()
	return b
}

func (b *bench) restart() {
	var err error
	b.Record, err = Open(b.dir)
	b.must(err)
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.root, name) }

func (b *bench) with(name string, flag int, use func(*File) error) {
	b.Helper()
	f, err := b.OpenFile(b.path(name), os.O_WRONLY|flag, fileMode)
	b.must(err)
	b.must(errors.Join(use(f), f.Close()))
}

func (b *bench) write(name string, offset int64, text string) {
	b.with(name, os.O_CREATE, func(f *File) error {
		_, err := f.WriteAt([]byte(text), offset)
		return err
	})
}

// do runs steps such as "write a text; mv a b".
func (b *bench) do(script string) {
	b.Helper()
	for step := range strings.SplitSeq(script, ";") {
		switch words := strings.Fields(step); words[0] {
		case "write":
			b.write(words[1], 0, words[2])
		case "empty":
			b.with(words[1], os.O_TRUNC, func(*File) error { return nil })
		case "sync":
			b.with(words[1], 0, (*File).Synced)
		case "syncdir":
			b.must(b.SyncedDir(b.path(words[1])))
		case "mkdir":
			b.must(b.MkdirAll(b.path(words[1]), dirMode))
		case "mv":
			b.must(b.Rename(b.path(words[1]), b.path(words[2])))
		case "rm":
			b.must(b.RemoveAll(b.path(words[1])))
		case "restart":
			b.restart()
		default:
			b.Fatalf("no such step: %s", step)
		}
	}
}

// tree describes a folder, as in "a=text d/ d/b=text".
func tree(t *testing.T, root string) string {
	var found []string
	if err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		} else if entry.IsDir() {
			found = append(found, name+"/")
			return nil
		}
		text, err := os.ReadFile(filepath.Join(root, name))
		found = append(found, name+"="+string(text))
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return strings.Join(found, " ")
}

func TestDropLeavesExactlyWhatWasSynced(t *testing.T) {
	const old = "write a old; sync a; syncdir .; "
	for _, c := range []struct {
		name, script, want string
		undone             int
	}{
		{"synced", old + "restart", "a=old", 0},
		{"file synced but not its name", "write a new; sync a", "", 1},
		{"name synced but not its file", "write a new; syncdir .", "a=", 1},
		{"overwritten and grown", old + "write a x; write a longer", "a=old", 2},
		{"truncated", old + "empty a; write a x", "a=old", 2},
		{"a restart syncs nothing", old + "write a new; write b new; restart", "a=old", 3},
		{"synced after a restart", old + "write a new; restart; sync a", "a=new", 0},
		{"removed", old + "write a new; rm a", "a=old", 2},
		{"removed and made again", old + "rm a; write a new; sync a", "a=old", 2},
		{"removal synced", old + "rm a; syncdir .", "", 0},
		{"replaced", old + "write b new; sync b; mv b a", "a=old", 2},
		{"replacement synced", old + "write b new; sync b; mv b a; syncdir .", "a=new", 0},
		{"replaced by an unsynced file", old + "write b new; mv b a; syncdir .", "a=", 1},
		{"folder synced but not its name", "mkdir d; write d/a new; sync d/a; syncdir d", "", 1},
		{"another folder synced", "mkdir d; syncdir .; write d/a new; sync d/a; syncdir .", "d/", 1},
		{"folder renamed over its changes", "mkdir d; write d/a new; sync d/a; mv d e; syncdir .", "e/", 1},
		{"folder synced under a name that is lost", "mkdir d; syncdir .; write d/a new; sync d/a; mv d e; syncdir e", "d/ d/a=new", 1},
		{"tree removed", "mkdir d/e; write d/e/a old; sync d/e/a; syncdir d/e; syncdir d; syncdir .; rm d", "d/ d/e/ d/e/a=old", 3},
		{"moved between folders", old + "mkdir d; syncdir .; mv a d/a", "a=old d/", 1},
		{"moved out of a folder that then goes", "mkdir d; write d/a new; sync d/a; mv d/a a; rm d; syncdir .", "a=new", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t)
			b.do(c.script)
			undone, err := Drop(b.dir)
			if got := tree(t, b.root); err != nil || got != c.want || undone != c.undone {
				t.Errorf("left %q after undoing %d (%v); want %q after %d", got, undone, err, c.want, c.undone)
			}
		})
	}
}

func TestForgetMakesEverythingDurable(t *testing.T) {
	b := newBench(t)
	b.do("write a new; write b gone; rm b")
	b.must(Forget(b.dir))
	if undone, err := Drop(b.dir); undone != 0 || err != nil || tree(t, b.root) != "a=new" {
		t.Errorf("left %q after undoing %d (%v)", tree(t, b.root), undone, err)
	}
}

func TestTearKeepsEachPrefixOfADirectorysChanges(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(60) {
		b := newBench(t)
		b.do("write a old; sync a; syncdir .; write b new; sync b; mv b a; rm a")
		_, err := Tear(b.dir, rand.New(rand.NewPCG(seed, 0)))
		b.must(err)
		seen[tree(t, b.root)] = true
	}
	if got, want := slices.Sorted(maps.Keys(seen)), []string{"", "a=new", "a=old", "a=old b=new"}; !slices.Equal(got, want) {
		t.Errorf("left %q; want %q", got, want)
	}
}

func TestTearLeavesWholeSectorsInAnyOrder(t *testing.T) {
	const synced, end = sectorBytes + 100, 6 * sectorBytes
	var holes, midLengths, earlierVersions int
	for seed := range uint64(60) {
		b := newBench(t)
		b.write("a", 0, strings.Repeat("s", synced))
		b.do("sync a; syncdir .")
		b.write("a", synced, strings.Repeat("1", end-synced))
		b.write("a", synced, strings.Repeat("2", end-synced))
		undone, err := Tear(b.dir, rand.New(rand.NewPCG(seed, 0)))
		b.must(err)
		got, err := os.ReadFile(b.path("a"))
		b.must(err)
		if len(got) > end || !bytes.HasPrefix(got, bytes.Repeat([]byte("s"), synced)) {
			t.Fatalf("seed %d: the synced bytes were harmed: %q", seed, got)
		}
		if whole := bytes.Count(got, []byte("2")) == end-synced; whole != (undone == 0) {
			t.Fatalf("seed %d: %d undone, but left %q", seed, undone, got)
		}
		for from := synced; from < len(got); from = (from/sectorBytes + 1) * sectorBytes {
			sector := got[from:min(len(got), (from/sectorBytes+1)*sectorBytes)]
			if bytes.Count(sector, sector[:1]) != len(sector) {
				t.Fatalf("seed %d: a sector mixes two versions: %q", seed, sector)
			}
		}
		holes += bytes.Count(got, []byte("\x002"))
		earlierVersions += bytes.Count(got, []byte("1"))
		if len(got) != synced && len(got) != end {
			midLengths++
		}
	}
	if holes == 0 || midLengths == 0 || earlierVersions == 0 {
		t.Errorf("%d holes, %d lengths in between, %d bytes of the first write; want some of each", holes, midLengths, earlierVersions)
	}
}

func TestHalfAnEntryIsPassedOver(t *testing.T) {
	b := newBench(t)
	b.do("write a old; sync a; syncdir .; write a new")
	c := b.files[0]
	log, err := os.ReadFile(c.link + logSuffix)
	b.must(err)
	half := edit{size: 1000, end: 1000, old: make([]byte, 500)}.encode()
	b.must(os.WriteFile(c.link+logSuffix, append(log, half...), fileMode))
	b.do("restart; write a newer")
	if undone, err := Drop(b.dir); undone != 2 || err != nil || tree(t, b.root) != "a=old" {
		t.Errorf("left %q after undoing %d (%v)", tree(t, b.root), undone, err)
	}
}

func TestTheRecordDoesNotGrow(t *testing.T) {
	b := newBench(t)
	for range 20 {
		b.do("write a x; sync a; write b never-synced; mv b c; mkdir d/e; write d/e/f x; rm d; syncdir .")
	}
	b.do("rm c; syncdir .")
	if got, want := tree(t, b.dir), `contents/ limbo/ names.json={"Moves":[],"Next":null}`; got != want {
		t.Errorf("the record holds %s; want %s", got, want)
	}
}
