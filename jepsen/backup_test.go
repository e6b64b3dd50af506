package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"raftmq/internal/backup"
	"raftmq/internal/localcluster"
)

func (l *lab) summary(output string) (s backup.Summary) {
	l.Helper()
	l.must(json.Unmarshal([]byte(output), &s))
	if s.Index == 0 || len(s.Digest) != 64 || len(s.ChainHead) != 64 {
		l.Fatalf("that is no summary: %s", output)
	}
	return s
}

func (l *lab) backUp(archive string) backup.Summary {
	l.Helper()
	return l.summary(l.run("", "backup", archive, "--json"))
}

func (l *lab) sameHistory(got, want backup.Summary) {
	l.Helper()
	if got.Index != want.Index || got.ChainHead != want.ChainHead || got.Digest != want.Digest {
		l.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

// restored starts three nodes, the first from an archive and the others empty.
func restored(t *testing.T, archive string, want backup.Summary, flags ...string) *lab {
	var output []byte
	l := bareLab(t, localcluster.Options{Prepare: func(c *localcluster.Cluster) (err error) {
		args := []string{"restore", archive, "--data", c.DataDir(0), "--name", c.Name(0), "--peers", c.Peers(), "--json"}
		cmd := exec.CommandContext(limited(t), binary, append(args, flags...)...)
		cmd.Stderr = t.Output()
		output, err = cmd.Output()
		return err
	}})
	l.sameHistory(l.summary(string(output)), want)
	l.inSync(3)
	return l
}

func TestARestoredBackupIsItsSource(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	archive := filepath.Join(t.TempDir(), "archive")
	const early = 1000
	l.mqsc("DEFINE QLOCAL(EARLY)")
	l.run(numbers(1, early), "put", "EARLY")
	l.inSync(3)
	then := l.summary(l.run("", "audit", "verify", "--json", "--data", l.nodes.DataDir(l.quietLeader())))
	l.holds("EARLY", early)

	var copied uint64
	total := l.underLoad(func(flowing func()) {
		copied += l.backUp(archive).Entries
		leader := l.settledLeader()
		l.nodes.Kill(leader)
		flowing()
		copied += l.backUp(archive).Entries
		l.must(l.nodes.Restart(leader))
	})
	source := l.summary(l.run("", "audit", "verify", "--json", "--data", l.nodes.DataDir(l.quietLeader())))
	last := l.backUp(archive)
	if copied += last.Entries; copied != last.Index {
		t.Fatalf("three backups copied %d entries, of %d", copied, last.Index)
	}
	l.killAll()

	now := restored(t, archive, source, "--at", strconv.FormatUint(source.Index, 10))
	now.nodes.Kill(0)
	now.holds("EARLY", 0)
	now.holds("COPY", total)

	past := restored(t, archive, then, "--at", strconv.FormatUint(then.Index, 10))
	past.holds("COPY", 0)
	past.holds("EARLY", early)
	past.contains(past.refused("", "backup", archive), "does not continue it", "begin a new one")
}

// quietLeader returns a node whose directory shows all that has been committed.
func (l *lab) quietLeader() int {
	l.Helper()
	leader := l.settledLeader()
	l.must(l.nodes.Stop(leader))
	l.must(l.nodes.Restart(leader))
	l.inSync(3)
	return leader
}

func TestAnArchiveOutlivesRetention(t *testing.T) {
	t.Parallel()
	l := bareLab(t, localcluster.Options{Nodes: 1, Args: []string{"--history", "32MiB"}})
	l.mqsc("DEFINE QLOCAL(KEPT)\nDEFINE QLOCAL(CHURN)")
	const kept = 500
	l.run(numbers(1, kept), "put", "KEPT")
	whole, stale, late := filepath.Join(t.TempDir(), "whole"), filepath.Join(t.TempDir(), "stale"), filepath.Join(t.TempDir(), "late")
	first := l.backUp(stale)
	l.backUp(whole)

	// A round is far less than the history, so a backup after each leaves no gap.
	churn := strings.Repeat(strings.Repeat("x", 256<<10)+"\n", 16)
	for l.members()[0].History.FirstIndex <= first.Index+1 {
		l.run(churn, "put", "CHURN")
		l.mqsc("CLEAR QLOCAL(CHURN)")
		l.backUp(whole)
	}
	l.contains(l.refused("", "backup", stale), "there would be a gap")

	fromBase, unbroken := l.backUp(late), l.backUp(whole)
	// A backup that a node serves is itself logged, so only these can end at one entry.
	for data := l.nodes.DataDir(0); fromBase.Index != unbroken.Index; {
		fromBase = l.summary(l.run("", "backup", late, "--json", "--data", data))
		unbroken = l.summary(l.run("", "backup", whole, "--json", "--data", data))
	}
	l.sameHistory(fromBase, unbroken)
	if unbroken.FirstIndex != 1 || fromBase.FirstIndex <= first.Index {
		t.Fatalf("the archives begin at %d and %d, and the first backup ended at %d", unbroken.FirstIndex, fromBase.FirstIndex, first.Index)
	}
	l.sameHistory(l.summary(l.run("", "audit", "verify", "--json", "--data", whole)), unbroken)

	if l.members()[0].History.Since.IsZero() {
		t.Fatal("status does not say how far back the history reaches")
	}

	again := restored(t, late, fromBase)
	again.nodes.Kill(0)
	again.holds("KEPT", kept)
}
