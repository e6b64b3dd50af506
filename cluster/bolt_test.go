package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Damage is refused by name, or harmless, or shows as a value that is absent,
// which the journal then contradicts. Never is it an older vote.
func TestDamageToBoltNeverBringsBackAnOlderVote(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, err := openStableStore(filepath.Join(dir, stableFile))
	must(t, err)
	for term := range uint64(3) {
		must(t, s.SetUint64([]byte(raftTermKey), term+1))
		must(t, s.SetUint64([]byte(raftVoteTermKey), term+1))
		must(t, s.Set([]byte(raftCandidateKey), []byte("n1")))
	}
	want := s.ballot()
	must(t, s.close())
	sound, err := os.ReadFile(filepath.Join(dir, stableFile))
	must(t, err)

	refused := 0
	try := func(name string, damaged []byte) {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, damaged, 0o600))
		s, err := openStableStore(path)
		if errors.Is(err, errBoltDamaged) {
			refused++
			return
		}
		must(t, err)
		if got := s.ballot(); got != want && got != (ballot{}) {
			t.Errorf("%s: the ballot is %+v, want %+v", name, got, want)
		}
		for term := range uint64(3) { // which would meet damage to the list of free pages
			must(t, s.SetUint64([]byte(raftTermKey), term+10))
		}
		must(t, s.close())
	}
	for page := 0; page < len(sound); page += os.Getpagesize() {
		try(fmt.Sprint("cut-", page), sound[:page+410])
		for offset := page; offset < page+32; offset++ { // the headers
			damaged := slices.Clone(sound)
			bit := offset % 7
			if offset == page+31 {
				// The top of a value's length, which Bolt allocates. 16 MiB is past the file's
				// end too, and 1 GiB under the race detector stalls every test for seconds.
				bit = 0
			}
			damaged[offset] ^= 1 << bit
			try(fmt.Sprint("flip-", offset), damaged)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
