package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

const testDir = "journal"

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// openOn opens a journal with no cache, so that every read is from the disk.
func openOn(t tester, d *memDisk, segmentBytes int64) *Journal {
	t.Helper()
	j, err := Open(testDir, Options{SegmentBytes: segmentBytes, CacheBytes: 1, disk: d})
	must(t, err)
	return j
}

// record has data that depends on its index and term, and that ends in a zero.
func record(index, term uint64, size int) Record {
	data := bytes.Repeat(fmt.Appendf(nil, "%d/%d ", index, term), size/4+1)[:size:size]
	if size > 0 {
		data[size-1] = 0
	}
	return Record{Index: index, Term: term, Type: uint8(index % 3), Data: data}
}

// grow makes one append of n records, and returns the log with them.
func grow(t tester, j *Journal, log []Record, term uint64, n, size int) []Record {
	t.Helper()
	from := len(log)
	for range n {
		log = append(log, record(uint64(len(log)+1), term, size))
	}
	must(t, j.Append(log[from:]))
	return log
}

func same(a, b Record) bool {
	return a.Index == b.Index && a.Term == b.Term && a.Type == b.Type && bytes.Equal(a.Data, b.Data)
}

// expect checks that every way of reading j gives exactly log.
func expect(t tester, j *Journal, log []Record) {
	t.Helper()
	last, base := uint64(len(log)), j.Base().Index
	if j.LastIndex() != last || j.FirstIndex() != min(last, 1)+base {
		t.Fatalf("the journal holds %d to %d, want up to %d", j.FirstIndex(), j.LastIndex(), last)
	}
	var head link
	var size int64
	for _, dropped := range log[:base] {
		head, size = head.next(dropped), size+recordOverhead+int64(len(dropped.Data))
	}
	baseBytes := size
	if got, err := j.link(base); err != nil || got != head || j.Base().link() != head {
		t.Fatalf("the base is %v, want %v: %v", j.Base(), head, err)
	}
	for scanned, err := range j.Scan(base+1, last) {
		must(t, err)
		want := log[head.index]
		head, size = head.next(want), size+recordOverhead+int64(len(want.Data))
		got, err := j.Get(want.Index)
		must(t, err)
		chain, err := j.Chain(want.Index)
		must(t, err)
		half := want.Data[len(want.Data)/2:]
		extent, err := j.ReadExtent(want.Index, uint32(len(want.Data)/2), uint32(len(half)), checksum(half))
		must(t, err)
		if !same(got, want) || !same(scanned.Record, want) || chain != head.chain || scanned.Chain != chain || !bytes.Equal(extent, half) {
			t.Fatalf("entry %d reads as %v and scans as %v, want %v", want.Index, got, scanned, want)
		}
	}
	if head.index != last || j.LastTerm() != head.term || base == 0 && j.Bytes() != size || last > base && j.BytesAfter(base) != size-baseBytes {
		t.Fatalf("scanned to %d, with last term %d and %d bytes; want %d, %d and %d", head.index, j.LastTerm(), j.Bytes(), last, head.term, size)
	}
	for _, outside := range []uint64{0, base, last + 1} {
		if _, err := j.Get(outside); !errors.Is(err, ErrOutOfRange) {
			t.Fatalf("Get(%d) = %v, want ErrOutOfRange", outside, err)
		}
	}
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// The chain is compared between nodes and versions, so it must never change.
func TestChainIsFixed(t *testing.T) {
	head := link{}.next(Record{Index: 1, Term: 1, Type: TypeConfiguration, Data: []byte("members")})
	head = head.next(Record{Index: 2, Term: 3, Type: 1})
	if got, want := head.chain.String(), "10bfd3f13c5af826c6db7e59d7b61e134cc0c40d20aafdd0438629d35dfe51e7"; got != want {
		t.Fatalf("the chain is %s, want %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	j := openOn(t, newMemDisk(), 0)
	log := grow(t, j, nil, 1, 3, 10)
	j.SetCommitted(2)
	_, beyond := j.ReadExtent(1, 8, 3, 0)
	_, wrongSum := j.ReadExtent(1, 0, 3, 7)
	for name, err := range map[string]error{
		"a gap":                       j.Append([]Record{record(5, 1, 1)}),
		"a gap within the append":     j.Append([]Record{record(4, 1, 1), record(6, 1, 1)}),
		"an overwrite":                j.Append([]Record{record(3, 2, 1)}),
		"dropping a committed entry":  j.TruncateFrom(2),
		"an extent beyond its entry":  beyond,
		"an extent with another hash": wrongSum,
	} {
		if err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	expect(t, j, log)

	must(t, j.Close())
	if _, err := j.Get(1); !errors.Is(err, ErrClosed) || !errors.Is(j.Append(log), ErrClosed) {
		t.Errorf("a closed journal answers %v", err)
	}
}

func TestFailedSyncIsFinal(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 0)
	log := grow(t, j, nil, 1, 1, 10)
	must(t, j.mark())

	d.failAfter(2)
	first := j.Append([]Record{record(2, 1, 10)})
	d.failAfter(0)
	for _, err := range []error{first, j.Append([]Record{record(2, 1, 10)}), j.TruncateFrom(1)} {
		if !errors.Is(err, errInjected) {
			t.Errorf("got %v, want the failed sync", err)
		}
	}
	expect(t, j, log)
	if err := j.Close(); !errors.Is(err, errInjected) {
		t.Errorf("Close = %v, want the failed sync", err)
	}
}

func TestAnAppendWhoseSyncFailedIsDurableIfItIsKept(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 0)
	log := grow(t, j, nil, 1, 2, 300)
	must(t, j.Flush())
	d.failAfter(2) // the write succeeds
	log = append(log, record(3, 1, 300))
	if err := j.Append(log[2:]); !errors.Is(err, errInjected) {
		t.Fatalf("the append gave %v", err)
	}

	d = d.afterFailedSync()
	j = openOn(t, d, 0)
	expect(t, j, log) // and so the node would acknowledge it
	must(t, j.Close())
	for seed := range uint64(10) {
		expect(t, openOn(t, d.afterPowerLoss(rand.New(rand.NewPCG(seed, 0))), 0), log)
	}
}

func TestCostOfAppends(t *testing.T) {
	const appends = 64
	for _, c := range []struct {
		name       string
		sizes      []int
		maxResizes int
		maxWaste   int
	}{
		{"small ones rarely resize the file", []int{1000}, 4, maxAheadBytes},
		{"large ones bring no zeros", []int{64 << 10}, appends, 0},
		{"nor do small ones among large", []int{300 << 10, 100, 100, 100}, appends, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := newMemDisk()
			j := openOn(t, d, 0)
			defer j.Close()
			before := d.used()
			for i := range appends {
				must(t, j.Append([]Record{record(uint64(i+1), 1, c.sizes[i%len(c.sizes)])}))
			}
			after := d.used()
			if writes, syncs := after.writes-before.writes, after.syncs-before.syncs; writes != appends || syncs != appends {
				t.Errorf("%d appends took %d writes and %d syncs", appends, writes, syncs)
			}
			if resizes := after.resizes - before.resizes; resizes > c.maxResizes {
				t.Errorf("the file was resized %d times", resizes)
			}
			if waste := after.written - before.written - int(j.Bytes()); waste > c.maxWaste {
				t.Errorf("%d bytes of zeros were written", waste)
			}
		})
	}
}

func TestMarkerFollowsAndThenRests(t *testing.T) {
	d := newMemDisk()
	j := openOn(t, d, 0)
	grow(t, j, nil, 1, 3, 10)
	j.SetCommitted(9)
	waitFor(t, "the marker has followed", func() bool {
		marker, err := readMarker(d, testDir)
		return err == nil && marker.written == marks{synced: 3, committed: 3}
	})

	before := d.used()
	j.SetCommitted(3)
	j.ClearMissing()
	must(t, j.Close())
	if after := d.used(); after.markerWrites != before.markerWrites || after.writes != before.writes {
		t.Errorf("an idle journal wrote: %+v, then %+v", before, after)
	}
}

func TestOldSegmentsCostLittle(t *testing.T) {
	const segments, size = 3 * maxIdleFiles, 10_000
	d := newMemDisk()
	j := openOn(t, d, size)
	var log []Record
	for range segments {
		log = grow(t, j, log, 1, 1, size)
	}
	must(t, j.Close())

	before := d.used().read
	j = openOn(t, d, size)
	if read := d.used().read - before; read > 2*size+segments*100 {
		t.Errorf("opening read %d bytes", read)
	}
	expect(t, j, log)
	if open := d.used().open; open > maxIdleFiles+2 {
		t.Errorf("%d files are open", open)
	}

	before = d.used().read
	_, err := j.ReadExtent(2, 500, 10, checksum(log[1].Data[500:510]))
	if read := d.used().read - before; err != nil || read > 10+2*offsetBytes {
		t.Errorf("an extent of 10 bytes took %d bytes of reading: %v", read, err)
	}
	must(t, j.Close())
	if open := d.used().open; open != 0 {
		t.Errorf("%d files are open after Close", open)
	}
}

func TestCacheHoldsTheNewestWithinItsBound(t *testing.T) {
	d := newMemDisk()
	j, err := Open(testDir, Options{CacheBytes: 3 * (1000 + cachedOverhead), disk: d})
	must(t, err)
	defer j.Close()
	grow(t, j, nil, 1, 10, 1000)
	for index := uint64(1); index <= 10; index++ {
		before := d.used().read
		_, err := j.Get(index)
		if fromMemory := d.used().read == before; err != nil || fromMemory != (index > 7) {
			t.Errorf("entry %d: from memory %v, error %v", index, fromMemory, err)
		}
	}
}

// Readers in this process and through OpenReadOnly see only what was written,
// while the writer seals segments and replaces its uncommitted tail.
func TestReadersBesideAWriter(t *testing.T) {
	const rounds, size = 40, 100
	dir := t.TempDir()
	j, err := Open(dir, Options{SegmentBytes: 1000, CacheBytes: 500})
	must(t, err)

	stop := make(chan struct{})
	var readers errgroup.Group
	repeat := func(read func() error) {
		readers.Go(func() error {
			for {
				select {
				case <-stop:
					return nil
				case <-time.After(50 * time.Microsecond):
				}
				if err := read(); err != nil {
					return err
				}
			}
		})
	}
	repeat(func() error {
		got, err := j.Get(j.Committed() + 2)
		if errors.Is(err, ErrOutOfRange) || err == nil && same(got, record(got.Index, got.Term, size)) {
			return nil
		}
		return errors.Join(err, fmt.Errorf("read %v", got))
	})
	repeat(func() error {
		view, err := OpenReadOnly(dir)
		if err != nil {
			return err
		}
		defer view.Close()
		if _, missing := view.Missing(); missing || view.LastIndex() != view.Committed() {
			return fmt.Errorf("the view ends at %d, committed %d, missing %v", view.LastIndex(), view.Committed(), missing)
		}
		for got, err := range view.Scan(1, view.LastIndex()) {
			if err != nil || !same(got.Record, record(got.Index, 1, size)) {
				return errors.Join(err, fmt.Errorf("scanned %v", got))
			}
		}
		return nil
	})

	var log []Record
	for range rounds {
		log = grow(t, j, log, 1, 2, size)
		j.SetCommitted(j.LastIndex())
		grow(t, j, grow(t, j, log, 2, 3, size), 2, 3, size)
		must(t, errors.Join(j.mark(), j.TruncateFrom(uint64(len(log)+1))))
	}
	close(stop)
	must(t, readers.Wait())

	grow(t, j, log, 2, 1, size)
	must(t, j.Close())
	view, err := OpenReadOnly(dir)
	must(t, err)
	defer view.Close()
	expect(t, view, log)
	if err := view.Append([]Record{record(uint64(len(log)+1), 1, 1)}); !errors.Is(err, ErrReadOnly) {
		t.Errorf("Append = %v, want ErrReadOnly", err)
	}
}

func TestOpenReadOnlyCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "absent")} {
		if _, err := OpenReadOnly(path); !errors.Is(err, ErrNoJournal) {
			t.Errorf("OpenReadOnly(%s) = %v, want ErrNoJournal", path, err)
		}
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("the directory now holds %v: %v", entries, err)
	}
}
