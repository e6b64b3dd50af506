package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/internal/audit"
	"raftmq/mq"
)

func TestPaymentIsTracedAcrossAKillOfTheLeaderAndRequeued(t *testing.T) {
	t.Parallel()
	const payment = "pay 250 EUR, reference PAY-0042\n"
	l := emptyLab(t)
	l.mqsc(`DEFINE QLOCAL(ARCHIVE)
		DEFINE QLOCAL(FRAUD)
		DEFINE QLOCAL(PAYMENTS) STREAMQ(ARCHIVE) STRMQOS(MUSTDUP)
		DEFINE SUB(PAYMENTS) TOPICSTR('pay') DEST(PAYMENTS)
		DEFINE SUB(FRAUD) TOPICSTR('pay') DEST(FRAUD)`)
	l.run(payment+"pay 1 EUR, reference PAY-0043\n", "pub", "pay")
	head := strings.Fields(strings.SplitAfter(l.run("", "audit", "verify"), "chain head")[1])[0]

	conn, err := client.Connect(l.ctx, l.nodes.Servers(), client.WithUser("bob"), client.WithApplication("booking"))
	l.must(err)
	payments, err := conn.Open(l.ctx, "PAYMENTS", mq.Input)
	l.must(err)
	tx := conn.Begin()
	_, err = tx.Get(l.ctx, payments)
	l.must(err)
	dead := l.settledLeader()
	l.nodes.Kill(dead)
	l.must(tx.Backout(l.ctx))
	_, err = payments.Get(l.ctx)
	l.must(err)
	l.must(conn.Close())

	var got []string
	for text := range strings.Lines(l.run("", "audit", "trace", "--text", "PAY-0042", "--json")) {
		var line audit.TraceLine
		l.must(json.Unmarshal([]byte(text), &line))
		if line.Index == 0 || line.Time.IsZero() || (line.User == "bob") != (line.App == "booking") {
			t.Errorf("no index or time, or the wrong user, in %s", text)
		}
		got = append(got, strings.Join(strings.Fields(line.Type+" "+line.Kind+" "+line.Queue+" "+line.App), " "))
	}
	if want := []string{
		"step published raftmq pub", "step copied PAYMENTS raftmq pub", "step streamed ARCHIVE raftmq pub", "step copied FRAUD raftmq pub",
		"step delivered PAYMENTS booking", "step backed-out PAYMENTS booking", "step delivered PAYMENTS booking", "step got PAYMENTS booking",
		"now got PAYMENTS booking", "now queued ARCHIVE", "now queued FRAUD",
	}; !slices.Equal(got, want) {
		t.Fatalf("the trace is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	l.contains(l.run("", "audit", "log", "--text", "PAY-0042", "--who", "bob"), "backed-out PAYMENTS", "got PAYMENTS")
	l.contains(l.run("", "audit", "trace", "--text", "PAY-0042", "--data", l.nodes.DataDir(dead)), "streamed ARCHIVE")

	for _, outcome := range []string{"requeued", "already-requeued"} {
		if out := l.run("", "audit", "requeue", "--text", "PAY-0042", "--queue", "PAYMENTS"); !strings.HasPrefix(out, outcome+" PAYMENTS ") {
			t.Fatalf("requeue printed %s, want %s", out, outcome)
		}
	}
	if back := l.run("", "get", "PAYMENTS", "--selector", "raftmq_origin IS NOT NULL"); back != payment {
		t.Fatalf("%q came back", back)
	}

	l.must(l.nodes.Restart(dead))
	l.settledLeader()
	l.contains(l.run("", "audit", "verify", "--head", head), "n1, n2, n3 agree on the chain and the state")
}

func TestVerifyNamesADamagedNodeAndRepairsIt(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.run("pay 250 EUR\n", "put", "Q")
	l.run(numbers(1, 10), "put", "Q")
	damaged := (l.settledLeader() + 1) % l.nodes.Len()
	files, err := filepath.Glob(filepath.Join(l.nodes.DataDir(damaged), "journal", "*"))
	l.must(err)
	for _, path := range files {
		content, _ := os.ReadFile(path) // what cannot be read is no segment
		if at := bytes.Index(content, []byte("250 EUR")); at >= 0 {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			l.must(err)
			_, err = file.WriteAt([]byte("9"), int64(at))
			l.must(err)
			l.must(file.Close())
		}
	}
	// The node's own scrub may come first, so only what it reports must name it.
	cmd := l.command("audit", "verify")
	if cmd.Run() != nil {
		l.contains(cmd.Stderr.(*bytes.Buffer).String(), l.nodes.Name(damaged)+": ", "corrupt")
	} else {
		l.contains(l.run("", "audit", "log", "--data", l.nodes.DataDir(damaged), "--bodies"), "pay 250 EUR")
	}
	l.contains(l.run("", "audit", "verify", "--repair"), "n1, n2, n3 agree")
	l.contains(l.run("", "audit", "log", "--data", l.nodes.DataDir(damaged), "--bodies"), "pay 250 EUR")
}
