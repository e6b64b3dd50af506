package main

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

const (
	totalLines = 200_000
	wantKills  = 5
	// burstLines is far more than put can have in flight, so a kill soon after a
	// burst's first acknowledgement lands in the middle of it.
	burstLines = 20_000
)

func TestPutAndGetAreExactAcrossLeaderKills(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	putAcrossKills(l)
	if count := l.counted("Q", getAcrossKills(l, "Q")); count != totalLines {
		t.Fatalf("Q held %d messages, want %d", count, totalLines)
	}
	if count := l.counted("COPY", l.run("", "get", "COPY")); count != totalLines {
		t.Fatalf("COPY held %d messages, want %d", count, totalLines)
	}
	if left := l.run("", "get", "Q") + l.run("", "get", "COPY"); left != "" {
		t.Fatalf("messages came back after they were got: %.200q", left)
	}
}

func putAcrossKills(l *lab) {
	p := l.startProducer("put", "Q")
	kills := 0
	for kills < wantKills && p.written < totalLines {
		leader, before := l.settledLeader(), p.written
		fed := p.feed(burstLines)
		p.awaitStored(before + 1)
		l.nodes.Kill(leader)
		// The kill counts if the burst was begun before it and unfinished after it.
		if open := p.written - p.stored(); open > 0 {
			kills++
			l.Logf("killed %s with %d lines unacknowledged", l.nodes.Name(leader), open)
		}
		p.awaitStored(p.written)
		l.must(<-fed)
		l.must(l.nodes.Restart(leader))
	}
	if kills < wantKills {
		l.Fatalf("only %d kills landed while puts were in flight, want %d", kills, wantKills)
	}
	l.must(<-p.feed(totalLines - p.written))
	l.must(p.stdin.Close())
	l.succeeded(p.cmd, p.wait())
	if p.stored() != totalLines {
		l.Fatalf("put acknowledged %d lines, want %d", p.stored(), totalLines)
	}
}

// getAcrossKills kills the leader while get is streaming. A pipe holds only so
// much, so get cannot have finished while most of its output is unread.
func getAcrossKills(l *lab, queue string) string {
	cmd := l.command("get", queue)
	stdout, err := cmd.StdoutPipe()
	l.must(err)
	l.must(cmd.Start())
	var output strings.Builder
	lines := bufio.NewReader(stdout)
	read := func(count int) {
		for range count {
			line, err := lines.ReadString('\n')
			if err != nil {
				l.Fatalf("get ended early: %v\n%v", cmd.Wait(), cmd.Stderr)
			}
			output.WriteString(line)
		}
	}
	for range 2 {
		leader := l.settledLeader()
		read(burstLines) // more than the pipe held, so get is at work again
		l.nodes.Kill(leader)
		read(burstLines)
		l.must(l.nodes.Restart(leader))
	}
	_, err = io.Copy(&output, lines)
	l.must(err)
	l.succeeded(cmd, cmd.Wait())
	return output.String()
}
