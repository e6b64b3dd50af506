package journal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
)

func linkAt(log []Record, index uint64) Link {
	var l link
	for _, r := range log[:index] {
		l = l.next(r)
	}
	return Link{l.index, l.term, l.chain}
}

// extentsOf takes each record's data for two bodies.
func extentsOf(records []Record) (extents []Extent) {
	for _, r := range records {
		if half := uint32(len(r.Data) / 2); half > 0 {
			extents = append(extents, Extent{r.Index, 0, half, checksum(r.Data[:half])}, Extent{r.Index, half, half, checksum(r.Data[half : 2*half])})
		}
	}
	return extents
}

func bodyOf(log []Record, e Extent) []byte { return log[e.Index-1].Data[e.Offset:][:e.Length] }

func readExtent(j *Journal, e Extent) ([]byte, error) {
	return j.ReadExtent(e.Index, e.Offset, e.Length, e.Sum)
}

func expectKept(t tester, j *Journal, log []Record, live []Extent) {
	t.Helper()
	for _, e := range live {
		if body, err := readExtent(j, e); err != nil || !bytes.Equal(body, bodyOf(log, e)) {
			t.Fatalf("extent %v reads as %q: %v", e, body, err)
		}
	}
}

// committedLog makes so many appends of one record, and commits them.
func committedLog(t tester, j *Journal, n, size int) (log []Record) {
	for range n {
		log = grow(t, j, log, 1, 1, size)
	}
	j.SetCommitted(j.LastIndex())
	return log
}

func TestBaseKeepsLittleMoreThanWhatIsLive(t *testing.T) {
	const segment, size = 20_000, 2000
	d := newMemDisk()
	j := openOn(t, d, segment)
	defer j.Close()
	log := committedLog(t, j, 90, size)
	logged, base, live := j.Bytes(), linkAt(log, 90), extentsOf(log)

	before := d.used().written
	must(t, j.SetBase(t.Context(), base, live))
	if written := d.used().written - before; written > int(logged)/5 {
		t.Errorf("%d bytes were written, though all is live", written)
	}
	for _, n := range []int{100, 5, 1, 0} {
		must(t, j.SetBase(t.Context(), base, live[:n]))
		expectKept(t, j, log, live[:n])
		if got, limit := j.DiskBytes()-segment-markerSlots*markerPageBytes, int64(n*size*6/10+500); got > limit {
			t.Errorf("%d bodies take %d bytes, want at most %d", n, got, limit)
		}
	}
	if j.Bytes() != logged {
		t.Errorf("Bytes went from %d to %d", logged, j.Bytes())
	}
}

func TestBadBasesAreRefused(t *testing.T) {
	j := openOn(t, newMemDisk(), 1)
	defer j.Close()
	log := grow(t, j, committedLog(t, j, 4, 20), 1, 1, 20)
	must(t, j.SetBase(t.Context(), linkAt(log, 2), nil))
	for name, err := range map[string]error{
		"an uncommitted entry": j.SetBase(t.Context(), linkAt(log, 5), nil),
		"an earlier entry":     j.SetBase(t.Context(), linkAt(log, 1), nil),
		"another chain":        j.SetBase(t.Context(), Link{Index: 3, Term: 1}, nil),
		"a body that has gone": j.SetBase(t.Context(), linkAt(log, 3), extentsOf(log[:1])),
	} {
		if err == nil || j.Base().Index != 2 {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestReadersOvertakenByRetention(t *testing.T) {
	dir := t.TempDir()
	j, err := Open(dir, Options{SegmentBytes: 1000, CacheBytes: 1})
	must(t, err)
	defer j.Close()
	log := committedLog(t, j, 60, 100)
	must(t, j.Flush())
	early, err := OpenReadOnly(dir)
	must(t, err)
	defer early.Close()
	live := []Extent{extentsOf(log)[3], extentsOf(log)[50]}

	check := func(j *Journal) error {
		for _, e := range live {
			if _, err := readExtent(j, e); err != nil {
				return err
			}
		}
		if found := scrub(j); len(found) > 0 {
			return found[0]
		}
		if err := scanError(j); !errors.Is(err, ErrOutOfRange) {
			return err
		}
		return nil
	}
	var readers errgroup.Group
	readers.Go(func() (err error) {
		for err == nil && j.Base().Index < 60 {
			var view *Journal
			if view, err = OpenReadOnly(dir); err == nil {
				err = errors.Join(check(view), check(j), view.Close())
			}
		}
		return err
	})
	for index := uint64(4); index <= 60; index += 4 {
		must(t, j.SetBase(t.Context(), linkAt(log, index), live))
	}
	must(t, errors.Join(readers.Wait(), check(early)))
	if _, err := early.Get(30); !errors.Is(err, ErrOutOfRange) {
		t.Errorf("an entry dropped under a reader gives %v", err)
	}
}

func TestInstallResumesAfterACrashAtEveryStep(t *testing.T) {
	var log []Record
	for index := range uint64(8) {
		log = append(log, record(index+1, 1, 100))
	}
	base, live := linkAt(log, 8), extentsOf(log[1:])
	random := rand.New(rand.NewPCG(1, 2))
	install := func(d *memDisk) (fetched int, err error) {
		i, err := NewInstall(testDir, base, live, Options{SegmentBytes: 600, disk: d})
		if err != nil {
			return 0, err
		}
		defer i.Close()
		missing := i.Missing()
		if !errors.Is(i.Put(live[0], bodyOf(log, live[1])), ErrMismatch) || len(missing) > 0 && i.Finish() == nil {
			t.Fatal("a wrong body, or a missing one, was accepted")
		}
		random.Shuffle(len(missing), func(a, b int) { missing[a], missing[b] = missing[b], missing[a] })
		for _, e := range missing {
			if err := i.Put(e, bodyOf(log, e)); err != nil {
				return fetched, err
			}
			fetched++
		}
		return fetched, i.Finish()
	}
	for changes, done := 1, false; !done; changes++ {
		d := newMemDisk()
		d.failAfter(changes)
		first, err := install(d)
		done = err == nil
		if again, err := install(d.afterKill()); err != nil || first+again != len(live) {
			t.Fatalf("fetched %d and then %d of %d bodies: %v", first, again, len(live), err)
		}
		d = d.afterPowerLoss(random)
		_, err = install(d)
		must(t, err)
		j := openOn(t, d.afterPowerLoss(random), 600)
		if _, missing := j.Missing(); missing || j.Committed() != 8 || len(scrub(j)) > 0 {
			t.Fatalf("committed %d, missing %v, damage %v", j.Committed(), missing, j.Damage())
		}
		expect(t, j, grow(t, j, slices.Clone(log), 2, 1, 10))
		expectKept(t, j, log, live)
		must(t, j.Close())
	}
}

func TestFullDiskChangesNothingAndRetentionFreesIt(t *testing.T) {
	const segment = 2000
	random := rand.New(rand.NewPCG(1, 2))
	for room := 0; room < 2*segment; room += 13 {
		d := newMemDisk()
		j := openOn(t, d, segment)
		log := committedLog(t, j, 20, 300)
		d.leaveRoom(room)
		for {
			next := record(uint64(len(log)+1), 1, 300)
			if err := j.Append([]Record{next}); errors.Is(err, ErrNoSpace) {
				break
			} else {
				must(t, err)
			}
			log = append(log, next)
		}
		if want := 20 + room/450; len(log) < want {
			t.Fatalf("with room for %d bytes the log ends at %d, want %d", room, len(log), want)
		}
		expect(t, j, log)
		restarted := openOn(t, d.afterPowerLoss(random), segment)
		expect(t, restarted, log)
		must(t, restarted.Close())

		// Every segment has something live, so none can simply be deleted.
		d.leaveRoom(0)
		all := extentsOf(log)
		live := []Extent{all[0], all[10], all[20], all[30]}
		must(t, j.SetBase(t.Context(), linkAt(log, 20), live))
		expect(t, j, grow(t, j, log, 1, 1, 300))
		expectKept(t, j, log, live)
		if size, err := fileSize(d, testDir+"/"+reserveName); size != segment {
			t.Fatalf("the reserve has %d bytes: %v", size, err)
		}
		must(t, j.Close())
	}
}

func TestInstallThatResumesAfterAFailedSyncWritesItsBodiesAgain(t *testing.T) {
	log := []Record{record(1, 1, 100), record(2, 1, 100)}
	base, live := linkAt(log, 2), extentsOf(log)
	d := newMemDisk()
	i, err := NewInstall(testDir, base, live, Options{disk: d})
	must(t, err)
	for _, e := range live {
		must(t, i.Put(e, bodyOf(log, e)))
	}
	must(t, i.Close())

	d = d.afterFailedSync()
	i, err = NewInstall(testDir, base, live, Options{disk: d})
	must(t, err)
	must(t, i.Finish())
	for _, n := range d.files {
		if !bytes.Equal(n.data, n.durable) {
			t.Fatal("the install is finished, with bodies that are not on the disk")
		}
	}
}
