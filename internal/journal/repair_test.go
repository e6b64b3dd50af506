package journal

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func scrub(j *Journal) []*CorruptError { return slices.Collect(j.Scrub(context.Background(), nil)) }

// repairAll plays a peer that has log, and leaves no damage.
func repairAll(t tester, j *Journal, log []Record) {
	t.Helper()
	scrub(j)
	for _, damage := range j.Damage() {
		if e := damage.Extent; e != (Extent{}) {
			must(t, j.RepairExtent(e, bodyOf(log, e)))
		} else {
			must(t, j.Repair(log[damage.Index-1], linkAt(log, damage.Index).Chain))
		}
	}
	if left := append(scrub(j), j.Damage()...); len(left) > 0 {
		t.Fatalf("damage is left: %v", left)
	}
}

// everyKindOfFile has bodies in a file of their own, a base in the middle of a
// sealed segment, and an active segment.
func everyKindOfFile(t *testing.T) (d *memDisk, log []Record, live []Extent) {
	d = newMemDisk()
	j := openOn(t, d, 400)
	log = committedLog(t, j, 12, 30)
	live = extentsOf([]Record{log[1], log[3]})
	must(t, errors.Join(j.SetBase(t.Context(), linkAt(log, 4), live), j.Close()))
	return d, log, live
}

func TestFlipAtEveryByteIsFoundAndRepaired(t *testing.T) {
	sound, log, live := everyKindOfFile(t)
	for _, path := range slices.Sorted(maps.Keys(sound.files)) {
		for at := range sound.files[path].data {
			switch {
			case filepath.Base(path) == reserveName,
				path == markerPath && at%markerPageBytes >= markerSlotBytes,
				path == segmentPath(testDir, 10) && at >= segmentHeaderBytes+3*(recordOverhead+30):
				continue // never read
			}
			// Of entry 4, the base, only the bodies count.
			inBase := at - segmentHeaderBytes
			dead := path == segmentPath(testDir, 4) && (inBase >= 0 && inBase < recordHeaderBytes || inBase == recordHeaderBytes+30)

			for _, running := range []bool{false, true} {
				d := sound.afterKill()
				var j *Journal
				if running {
					j = openOn(t, d, 400)
				}
				d.files[path].data[at] ^= 1 << (at % 8)
				if !running {
					j = openOn(t, d, 400)
				}
				expectSoundOrCorrupt(t, j, log)
				if running && !dead && !slices.ContainsFunc(scrub(j), func(e *CorruptError) bool { return e.File == path }) {
					t.Fatalf("a flip in %s at %d was not found", path, at)
				}
				repairAll(t, j, log)
				expect(t, j, log)
				expectKept(t, j, log, live)
				must(t, j.Close())
				// A header that is rebuilt before the base lacks the link that was dropped.
				if !dead && path != markerPath && (path != segmentPath(testDir, 4) || inBase >= 0) && !slices.Equal(d.files[path].data, sound.files[path].data) {
					t.Fatalf("a flip in %s at %d is still there", path, at)
				}
			}
		}
	}
}

// Runs of bytes are ruined in several places, and the repair itself crashes.
func TestWideDamageIsRepairedAcrossCrashes(t *testing.T) {
	sound, log, live := everyKindOfFile(t)
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(sound.files)), func(path string) bool {
		return !strings.HasSuffix(path, segmentSuffix) && !strings.HasSuffix(path, bodiesSuffix)
	})
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := sound.afterKill()
		for range 1 + random.IntN(3) {
			n := d.files[paths[random.IntN(len(paths))]]
			at := random.IntN(len(n.data) + 1)
			if random.IntN(8) == 0 {
				n.data = n.data[:at]
			}
			for i := at; i < min(at+random.IntN(600), len(n.data)); i++ {
				n.data[i] = byte(random.Uint32())
			}
			n.durable = slices.Clone(n.data)
		}
		named := seeded{t, seed}
		j := openOn(named, d, 400)
		if _, missing := j.Missing(); missing != (j.LastIndex() < 12) {
			named.Fatalf("the log ends at %d, and missing is %v", j.LastIndex(), missing)
		}
		d.failAfter(1 + random.IntN(6))
		for _, damage := range j.Damage() {
			_ = j.Repair(log[damage.Index-1], linkAt(log, damage.Index).Chain) // until the crash
		}
		d = d.afterPowerLoss(random)
		_ = j.Close()

		j = openOn(named, d, 400)
		must(named, j.Append(log[j.LastIndex():]))
		repairAll(named, j, log)
		must(named, j.Close())
		j = openOn(named, d, 400)
		expect(named, j, log)
		expectKept(named, j, log, live)
		must(named, j.Close())
	}
}

type seeded struct {
	*testing.T
	seed uint64
}

func (s seeded) Fatalf(format string, args ...any) {
	s.Helper()
	s.T.Fatalf("seed %d: "+format, append([]any{s.seed}, args...)...)
}

func TestWrongCopiesAreRefused(t *testing.T) {
	d, log, live := everyKindOfFile(t)
	j := openOn(t, d, 400)
	defer j.Close()
	other := append(slices.Clone(log[:7]), record(8, 2, 30))
	path, start, end := placeOf(t, j, 8)
	for _, from := range []int{end - 5, start} {
		clear(d.files[path].data[from:end])
		for name, err := range map[string]error{
			"another entry":           j.Repair(other[7], linkAt(other, 8).Chain),
			"other data, right chain": j.Repair(other[7], linkAt(log, 8).Chain),
			"another size":            j.Repair(record(8, 1, 31), linkAt(log, 8).Chain),
			"another body":            j.RepairExtent(live[0], bodyOf(log, live[1])),
		} {
			if !errors.Is(err, ErrMismatch) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	repairAll(t, j, log)
	expect(t, j, log)
}

func TestLostTableIsRebuiltByTheNextBase(t *testing.T) {
	d, log, live := everyKindOfFile(t)
	for path, n := range d.files {
		if strings.HasSuffix(path, tableSuffix) {
			clear(n.data)
		}
	}
	j := openOn(t, d, 400)
	defer j.Close()
	if _, err := readExtent(j, live[0]); !isCorrupt(err) {
		t.Fatalf("a body without its row gives %v", err)
	}
	must(t, j.SetBase(t.Context(), j.Base(), live))
	repairAll(t, j, log)
	expectKept(t, j, log, live)
}
