package journal

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// model is a journal beside the plain list that it must equal.
type model struct {
	options   Options
	disk      *memDisk
	journal   *Journal
	log       []Record
	term      uint64
	committed uint64
	live      []Extent // at or before the base
}

func (m *model) open(t *rapid.T) {
	var err error
	m.options.disk = m.disk
	m.journal, err = Open(testDir, m.options)
	must(t, err)
}

// change draws an append or a truncation, and the log that it should leave.
func (m *model) change(t *rapid.T) (do func() error, after []Record) {
	last := uint64(len(m.log))
	if rapid.IntRange(0, 3).Draw(t, "truncate") == 3 {
		index := rapid.Uint64Range(m.committed+1, last+1).Draw(t, "from")
		return func() error { return m.journal.TruncateFrom(index) }, m.log[:index-1]
	}
	m.term++
	after = slices.Clone(m.log)
	// Equal sizes put new records just where dropped ones were.
	for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{20, 20, 0, 300}), 1, 5).Draw(t, "sizes") {
		after = append(after, record(uint64(len(after)+1), m.term, size))
	}
	return func() error { return m.journal.Append(after[last:]) }, after
}

func (m *model) complete(t *rapid.T) {
	do, after := m.change(t)
	must(t, do())
	m.log = after
}

// crash stops a change at any step. What remains must lie between the logs before
// and after it, and must then be durable.
func (m *model) crash(t *rapid.T) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	do, after := m.change(t)
	m.disk.failAfter(1 + random.IntN(12))
	shortest, longest := after, after
	if err := do(); errors.Is(err, errInjected) && len(m.log) < len(after) {
		shortest = m.log
	} else if errors.Is(err, errInjected) {
		longest = m.log
	} else {
		must(t, err)
	}

	m.restart(t, random, rapid.Bool().Draw(t, "power loss"))
	last := int(m.journal.LastIndex())
	if last < len(shortest) || last > len(longest) {
		t.Fatalf("the journal ends at %d, want %d to %d", last, len(shortest), len(longest))
	}
	m.log = longest[:last]
	m.restart(t, random, true)
}

// setBase may be stopped at any step, and must leave the old base or the new.
func (m *model) setBase(t *rapid.T) {
	old := m.journal.Base()
	base := linkAt(m.log, rapid.Uint64Range(old.Index, m.committed).Draw(t, "base"))
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	share := rapid.SampledFrom([]int{1, 9, 5, 10}).Draw(t, "tenths live")
	var live, dead []Extent
	for _, e := range slices.Concat(m.live, extentsOf(m.log[old.Index:base.Index])) {
		if random.IntN(10) < share {
			live = append(live, e)
		} else {
			dead = append(dead, e)
		}
	}
	if rapid.Bool().Draw(t, "crash") {
		m.disk.failAfter(1 + random.IntN(40))
		if err := m.journal.SetBase(t.Context(), base, live); !errors.Is(err, errInjected) {
			must(t, err)
		}
		m.restart(t, random, rapid.Bool().Draw(t, "power loss"))
		if now := m.journal.Base(); now == base {
			m.live = live
		} else if now != old {
			t.Fatalf("the base is %v, want %v or %v", now, old, base)
		}
		return
	}
	must(t, m.journal.SetBase(t.Context(), base, live))
	m.live = live
	for _, e := range dead {
		if _, err := readExtent(m.journal, e); !errors.Is(err, ErrOutOfRange) {
			t.Fatalf("the dead extent %v gives %v", e, err)
		}
	}
}

func (m *model) restart(t *rapid.T, random *rand.Rand, powerLoss bool) {
	if m.disk = m.disk.afterKill(); powerLoss {
		m.disk = m.disk.afterPowerLoss(random)
	}
	_ = m.journal.Close() // on the disk that was left behind, which may have failed
	m.open(t)
	if m.journal.Committed() > m.committed {
		t.Fatalf("committed rose from %d to %d", m.committed, m.journal.Committed())
	}
	m.journal.SetCommitted(m.committed)
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{disk: newMemDisk(), options: Options{
			SegmentBytes: rapid.SampledFrom([]int64{500, 1, 3000}).Draw(t, "segment"),
			CacheBytes:   rapid.SampledFrom([]int64{1, 1000, 0}).Draw(t, "cache"),
		}}
		m.open(t)
		defer func() { m.journal.Close() }()
		t.Repeat(map[string]func(*rapid.T){
			"change":       m.complete,
			"change again": m.complete,
			"set base":     m.setBase,
			"crash":        m.crash,
			"commit": func(t *rapid.T) {
				m.committed = rapid.Uint64Range(m.committed, uint64(len(m.log))).Draw(t, "index")
				m.journal.SetCommitted(m.committed)
			},
			"mark": func(t *rapid.T) { must(t, m.journal.mark()) },
			"reopen": func(t *rapid.T) {
				must(t, m.journal.Close())
				m.open(t)
			},
			"": func(t *rapid.T) {
				expect(t, m.journal, m.log)
				expectKept(t, m.journal, m.log, m.live)
				if found := scrub(m.journal); len(found) > 0 {
					t.Fatalf("the scrub found %v", found)
				}
				if _, missing := m.journal.Missing(); missing || m.journal.Committed() != m.committed {
					t.Fatalf("missing %v, committed %d, want %d", missing, m.journal.Committed(), m.committed)
				}
			},
		})
	})
}

func TestCrashWhileCreating(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for changes := 1; ; changes++ {
		d := newMemDisk()
		d.failAfter(changes)
		j, err := Open(testDir, Options{disk: d})
		if err == nil {
			must(t, j.Close())
			return
		}
		for range 8 {
			j := openOn(t, d.afterPowerLoss(random), 0)
			expect(t, j, grow(t, j, nil, 1, 1, 10))
			must(t, j.Close())
		}
	}
}
