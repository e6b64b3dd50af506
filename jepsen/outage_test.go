package main

import (
	"fmt"
	"os/user"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestKillingAllNodesLosesNothingAndTheLogTellsTheStory(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	start := time.Now()
	l.mqsc("DEFINE QLOCAL(SMALL) MAXDEPTH(2)")
	refused := l.command("put", "SMALL")
	refused.Stdin = strings.NewReader(numbers(1, 3))
	if err := refused.Run(); err == nil {
		t.Fatal("a third message fitted in MAXDEPTH(2)")
	}
	whenFull := time.Now().Format(time.RFC3339Nano)
	l.run("", "get", "SMALL", "--count", "2")

	stored, mayBeStored := putUntilAllDie(l)
	for i := range l.nodes.Len() {
		l.must(l.nodes.Restart(i))
	}
	count := l.counted("Q", l.run("", "get", "Q"))
	if count < stored || count > mayBeStored {
		t.Fatalf("Q holds %d messages, but put said that it has from %d to %d", count, stored, mayBeStored)
	}
	if copies := l.counted("COPY", l.run("", "get", "COPY")); copies != count {
		t.Fatalf("Q holds %d messages and COPY %d", count, copies)
	}

	l.settledLeader()
	l.must(l.nodes.Stop(0))
	data := l.nodes.DataDir(0)
	me, err := user.Current()
	l.must(err)
	log := l.run("", "audit", "log", "--data", data, "--to", whenFull)
	refusal := regexp.MustCompile(`.*2053.*`).FindString(log)
	l.contains(refusal, "SMALL", "MQRC_Q_FULL", me.Username)
	logged, err := time.ParseInLocation(time.DateTime, regexp.MustCompile(`\d{4}-\d\d-\d\d [\d:.]+`).FindString(refusal), time.Local)
	l.must(err)
	if logged.Before(start) || logged.After(time.Now()) {
		t.Fatalf("the refusal is dated %v, outside the test", logged)
	}
	l.contains(l.run("", "audit", "at", "--data", data, whenFull, "DISPLAY QLOCAL(SMALL) CURDEPTH"), "CURDEPTH(2)")
	l.contains(l.run("", "audit", "at", "--data", data, "now", "DISPLAY QLOCAL(SMALL) CURDEPTH"), "CURDEPTH(0)")
	l.contains(l.run("", "audit", "verify", "--data", data), "Verified")
}

// putUntilAllDie returns the least and the most lines that put says are stored.
func putUntilAllDie(l *lab) (stored, mayBeStored int) {
	p := l.startProducer("put", "Q", "--timeout", "2s")
	p.feed(5 * totalLines)
	p.awaitStored(burstLines)
	l.killAll()
	if err := p.wait(); err == nil {
		l.Fatal("put succeeded although the cluster died under it")
	}

	report := fmt.Sprint(p.cmd.Stderr)
	l.contains(report, fmt.Sprintf("Stored: lines 1 to %d.", p.stored()))
	match := regexp.MustCompile(`Not stored: line (\d+)`).FindStringSubmatch(report)
	if match == nil {
		l.Fatalf("put did not say which lines are not stored:\n%s", report)
	}
	notStored, err := strconv.Atoi(match[1])
	l.must(err)
	return p.stored(), notStored - 1
}
