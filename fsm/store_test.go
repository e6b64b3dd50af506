package fsm

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"unique"

	"raftmq/commands"
	"raftmq/mq"
)

// TestStoreAgainstSortedSlice goes deep enough to split, shrink and drop pages.
func TestStoreAgainstSortedSlice(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		var s store
		var model, taken, frozenModel []record
		var frozen [][]record
		for step := range 6000 {
			if filling := step/1500%2 == 0; len(model) == 0 || filling == (random.IntN(5) > 0) {
				r := randomRecord(random, uint64(step+1))
				if len(taken) > 0 && random.IntN(4) == 0 {
					r, taken = taken[len(taken)-1], taken[:len(taken)-1]
				}
				i, _ := slices.BinarySearchFunc(model, r, func(a, b record) int { return cmp.Compare(a.at, b.at) })
				model = slices.Insert(model, i, r)
				s.insert(r)
			} else {
				i := random.IntN(len(model)) * random.IntN(2)
				taken = append(taken, s.remove(model[i].at))
				model = slices.Delete(model, i, i+1)
			}
			compareStore(t, &s, model, random)
			if step%100 == 0 {
				if !slices.Equal(slices.Concat(frozen...), frozenModel) {
					t.Fatalf("seed %d, step %d: the frozen view changed", seed, step)
				}
				frozen, frozenModel = s.freeze(), slices.Clone(model)
				if !slices.Equal(slices.Concat(frozen...), model) {
					t.Fatalf("seed %d, step %d: the store differs from the model", seed, step)
				}
			}
		}
	}
}

func randomRecord(random *rand.Rand, serial uint64) record {
	r := record{at: positionOf(uint8(random.IntN(2)), serial), expires: random.Int64N(50), shared: unique.Make(descriptor{})}
	r.setOwn(mq.ID{}, mq.ID{byte(random.IntN(8))}, &extras{})
	return r
}

func compareStore(t *testing.T, s *store, model []record, random *rand.Rand) {
	var soonest expiry
	for i := range model {
		if e := model[i].expiry(); e.before(soonest) {
			soonest = e
		}
	}
	if s.count != len(model) || s.expiring.soonest() != soonest {
		t.Fatalf("count %d, soonest %v; want %d, %v", s.count, s.expiring.soonest(), len(model), soonest)
	}
	match := commands.Match{CorrelID: mq.ID{byte(random.IntN(8))}}
	from := positionOf(uint8(random.IntN(2)), random.Uint64N(6000))
	i := slices.IndexFunc(model, func(r record) bool { return r.at >= from && r.matches(&match) })
	if got := s.candidate(&match, from); (got == nil) != (i < 0) || got != nil && *got != model[i] {
		t.Fatalf("candidate is %v, and the model's is number %d", got, i)
	}
}
