package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// rot flips a bit of a text in a node's journal, in place.
func (l *lab) rot(node int, text string) {
	l.Helper()
	segments, err := filepath.Glob(filepath.Join(l.nodes.DataDir(node), "journal", "*.seg"))
	l.must(err)
	for _, path := range segments {
		data, err := os.ReadFile(path)
		l.must(err)
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			f, err := os.OpenFile(path, os.O_WRONLY, 0)
			l.must(err)
			_, err = f.WriteAt([]byte{data[at] ^ 1}, int64(at))
			l.must(err)
			l.must(f.Close())
			return
		}
	}
	l.Fatalf("the journal of %s does not hold %q", l.nodes.Name(node), text)
}

func TestNodesThatAreAllDamagedRepairEachOther(t *testing.T) {
	t.Parallel()
	const payments = 12
	l := newLab(t)
	payment := func(n int) string { return fmt.Sprintf("payment %02d of %d", n, payments) }
	var want strings.Builder
	for n := range payments { // an entry each
		l.run(payment(n), "put", "Q")
		want.WriteString(payment(n) + "\n")
	}
	delivered := func(queue string) {
		if got := l.run("", "get", queue); got != want.String() {
			t.Fatalf("%s held:\n%s", queue, got)
		}
	}

	// No node can start without the others.
	l.settledLeader()
	l.must(l.nodes.StopAll())
	for n := range payments / 2 {
		l.rot(n%3, payment(n))
	}
	l.rot(1, payment(0)) // which leaves one sound copy
	l.restartAll()
	delivered("Q")
	l.settledLeader()
	l.run("", "audit", "verify")

	// And under running nodes, where a follower reads none of it.
	for n := payments / 2; n < payments; n++ {
		l.rot(n%3, payment(n))
	}
	delivered("COPY")
	l.run("", "audit", "verify", "--repair")
	l.run("", "audit", "verify")
	for _, member := range l.members() {
		if member.History.Repairs < payments/3 || member.History.Damaged != 0 {
			t.Errorf("%s has %+v", member.Name, member.History)
		}
	}
}
