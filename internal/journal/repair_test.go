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

func repair(j *Journal, r Record, chain Hash) error {
	_, err := j.Repair(Copy{Record: r, Chain: chain, Committed: true})
	return err
}

// committedCopies is a log as a peer holds it.
func committedCopies(log []Record) (copies []Copy) {
	var l link
	for _, r := range log {
		l = l.next(r)
		copies = append(copies, Copy{Record: r, Chain: l.chain, Committed: true})
	}
	return copies
}

func repairBody(j *Journal, e Extent, data []byte) error {
	_, err := j.RepairBodies(Body{e, data})
	return err
}

// repairAll plays a peer that has log, and leaves no damage.
func repairAll(t tester, j *Journal, log []Record) {
	t.Helper()
	scrub(j)
	for _, damage := range j.Damage() {
		if e := damage.Extent; e != (Extent{}) {
			must(t, repairBody(j, e, bodyOf(log, e)))
		} else {
			must(t, repair(j, log[damage.Index-1], linkAt(log, damage.Index).Chain))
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
			_ = repair(j, log[damage.Index-1], linkAt(log, damage.Index).Chain) // until the crash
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
			"another entry":           repair(j, other[7], linkAt(other, 8).Chain),
			"other data, right chain": repair(j, other[7], linkAt(log, 8).Chain),
			"another size":            repair(j, record(8, 1, 31), linkAt(log, 8).Chain),
			"another body":            repairBody(j, live[0], bodyOf(log, live[1])),
		} {
			if !errors.Is(err, ErrMismatch) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	repairAll(t, j, log)
	expect(t, j, log)
}

// cutShort returns a committed log whose first, sealed segment has lost all but two
// of its entries. Only the log's last entry is of term 3.
func cutShort(t *testing.T, lost int) (*memDisk, *Journal, []Record) {
	d, segmentBytes := newMemDisk(), int64(2+lost)*(recordOverhead+8)
	j := openOn(t, d, segmentBytes)
	log := grow(t, j, grow(t, j, nil, 1, 2, 8), 2, lost, 8)
	log = grow(t, j, log, 3, 1, 8)
	j.SetCommitted(j.LastIndex())
	path, _, end := placeOf(t, j, 2)
	must(t, j.Close())
	d.files[path].data = d.files[path].data[:end]
	j = openOn(t, d, segmentBytes)
	t.Cleanup(func() { must(t, j.Close()) })
	scrub(j)
	return d, j, log
}

func TestALongRunOfLostEntriesTakesFewWrites(t *testing.T) {
	const perAnswer = 4096
	d, j, log := cutShort(t, maxDamage+2*perAnswer)
	copies, before, answers := committedCopies(log), d.used(), 0
	for next := uint64(3); j.Damaged(next); answers++ {
		n, err := j.Repair(copies[next-1 : j.DamagedUpTo(next, next+perAnswer-1)]...)
		must(t, err)
		next += uint64(n)
	}
	if used := d.used(); answers > len(log)/perAnswer+1 || used.writes-before.writes > answers+3 || used.syncs-before.syncs > 3 {
		t.Errorf("%d answers took %d writes and %d syncs", answers, used.writes-before.writes, used.syncs-before.syncs)
	}
	if left := append(scrub(j), j.Damage()...); len(left) > 0 {
		t.Fatalf("%d entries are still damaged: %v", len(left), left[0])
	}
}

// A deposed leader's entry follows the same entry as the committed one does.
func TestALostEntryIsNotRefilledFromADeposedLeader(t *testing.T) {
	_, j, log := cutShort(t, 5)
	stale := committedCopies(append(slices.Clone(log[:2]), record(3, 1, 8)))[2]
	stale.Committed = false
	if n, err := j.Repair(stale); n != 0 || !errors.Is(err, ErrMismatch) {
		t.Errorf("%d entries were taken, with %v", n, err)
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

func TestASegmentThatLostItsHeaderGetsANewSalt(t *testing.T) {
	d, path := newMemDisk(), segmentPath(testDir, 1)
	j := openOn(t, d, 4000)
	log := committedLog(t, j, 3, 30)
	must(t, j.Close())
	d.files[path].data = nil
	j = openOn(t, d, 4000)
	must(t, errors.Join(j.Append(log), j.Close()))
	if salt(d.files[path].data[segmentSaltAt:]) == (salt{}) {
		t.Error("the salt is all zeros, which a message body can imitate")
	}

	d.files[path].data[0] ^= 1
	j = openOn(t, d, 4000)
	defer j.Close()
	expect(t, j, log)
}
