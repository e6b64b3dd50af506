package audit

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/mq"
)

// BenchmarkReplay reads a journal of puts and gets of 1 KiB, 32 of each an entry.
func BenchmarkReplay(b *testing.B) {
	const entries, pairs = 4000, 32
	n := newNodeWith(b, journal.Options{})
	n.commit(n.admin("DEFINE QLOCAL(ORDERS)"), n.client(&commands.Open{Name: "ORDERS", Options: mq.Input | mq.Output}))
	handle, body := n.seq, strings.Repeat("an order ", 114)[:1024]
	for range entries {
		var batch []*commands.Envelope
		confirmed := n.seq
		for range pairs {
			batch = append(batch, n.putWith(commands.Put{Handle: handle}, body), n.client(&commands.Get{Handle: handle}))
		}
		batch[0].Confirm = confirmed
		n.commit(batch...)
	}
	n.stop()
	if unusual := n.logged(Filter{Outcome: "refused"}) + n.logged(Filter{Outcome: "ignored"}); unusual != "" {
		b.Fatalf("the workload has %.200s", unusual)
	}

	source, ctx := Source{Dir: n.dir}, context.Background()
	log := func(f Filter) func() error {
		return func() error {
			return source.Log(ctx, LogOptions{Filter: f}, func(l Line) error {
				_, err := io.WriteString(io.Discard, l.String())
				return err
			})
		}
	}
	for _, c := range []struct {
		name string
		run  func() error
	}{
		{"state", func() error {
			j, err := journal.OpenReadOnly(filepath.Join(n.dir, replay.JournalDir))
			must(b, err)
			defer j.Close()
			return replay.Start().Advance(ctx, j, j.LastIndex(), replay.Options{})
		}},
		{"verify", func() error { return source.Verify(ctx, VerifyOptions{}, func(Report) error { return nil }) }},
		{"log-id", log(Filter{MessageFilter: MessageFilter{MsgIDs: []mq.ID{{1}}}})},
		{"log-text", log(Filter{MessageFilter: text("PAY-0042")})},
		{"log-selector", log(Filter{MessageFilter: MessageFilter{Selector: "amount > 1"}})},
		{"log-all", log(Filter{})},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				must(b, c.run())
			}
			b.ReportMetric(float64(b.N*entries*pairs*2)/b.Elapsed().Seconds(), "commands/s")
		})
	}
}
