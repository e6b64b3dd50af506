package backup_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/internal/audit"
	"raftmq/internal/backup"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/server"
	"raftmq/mq"
	"raftmq/snapshot"
)

const bodyBytes = 256 << 10

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		succeed(t, err)
		return value
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// put runs a node on dir for long enough to put so many large messages.
func put(t *testing.T, dir string, count int) string {
	t.Helper()
	node := must(server.Start(server.Config{Name: "n1", DataDir: dir, Listen: "127.0.0.1:0"}))(t)
	conn := must(client.Connect(t.Context(), node.Address()))(t)
	must(conn.MQSC(t.Context(), "DEFINE QLOCAL(Q) REPLACE"))(t)
	for n := range count {
		must(conn.Put(t.Context(), "Q", &mq.Message{Body: bytes.Repeat([]byte{byte('a' + n)}, bodyBytes)}))(t)
	}
	succeed(t, errors.Join(conn.Close(), node.Stop()))
	return dir
}

// checkpoint writes one at the end of a stopped node's history, and makes it the base if told to.
func checkpoint(t *testing.T, dir string, asBase bool) uint64 {
	t.Helper()
	j := must(journal.Open(filepath.Join(dir, replay.JournalDir), journal.Options{}))(t)
	s := must(replay.Recover(dir, j, hclog.NewNullLogger()))(t)
	must(snapshot.Write(filepath.Join(dir, replay.CheckpointDir), snapshot.Meta{
		Index: s.Index, Term: s.Term, Chain: s.Chain, Wall: s.Machine.Wall(),
		Configuration: s.Configuration, ConfigurationIndex: s.ConfigurationIndex,
	}, s.Machine.Freeze().Encode))(t)
	if asBase {
		live := must(replay.LiveExtents(dir, s.Index))(t)
		succeed(t, j.SetBase(t.Context(), journal.Link{Index: s.Index, Term: s.Term, Chain: s.Chain}, live))
		succeed(t, snapshot.DropBefore(filepath.Join(dir, replay.CheckpointDir), s.Index))
	}
	succeed(t, j.Close())
	return s.Index
}

func quiet(backup.Progress) {}

func run(t *testing.T, archive, source string) (backup.Summary, error) {
	return backup.Run(t.Context(), archive, backup.Directory(source), quiet)
}

// matches checks a summary, and the archive itself, against a replay of the source.
func matches(t *testing.T, summary backup.Summary, archive, source string) audit.Report {
	t.Helper()
	want, got := must(audit.Verify(t.Context(), source))(t), must(audit.Verify(t.Context(), archive))(t)
	if said := (audit.Point{Index: summary.Index, ChainHead: summary.ChainHead, Digest: summary.Digest}); said != want.Point || got.Point != want.Point {
		t.Fatalf("the source is at %v, the archive at %v, and the backup said %v", want.Point, got.Point, said)
	}
	return got
}

// through is a Source whose answer is changed on the way.
func through(source string, change func(answer []byte) ([]byte, error)) backup.Source {
	return func(ctx context.Context, request backup.Request, w io.Writer) error {
		var answer bytes.Buffer
		if err := backup.Send(ctx, source, "", request, &answer); err != nil {
			return err
		}
		changed, cause := change(answer.Bytes())
		_, err := w.Write(changed)
		return errors.Join(cause, err)
	}
}

func TestLaterBackupsBringOnlyWhatIsNewAndOutliveTheBase(t *testing.T) {
	source, archive := put(t, t.TempDir(), 4), t.TempDir()
	first := must(run(t, archive, source))(t)
	matches(t, first, archive, source)
	if again := must(run(t, archive, source))(t); again.Bytes != 0 || again.Digest != first.Digest {
		t.Fatalf("with nothing new: %+v", again)
	}

	checkpoint(t, source, true) // exactly at the archive's end, which leaves no gap
	checkpoint(t, put(t, source, 1), false)
	second := must(run(t, archive, source))(t)
	report := matches(t, second, archive, source)
	if second.FirstIndex != 1 || second.Entries != second.Index-first.Index || second.Bytes > 2*bodyBytes || report.Checkpoints != 2 {
		t.Fatalf("after %+v\ncame %+v\nwith %+v", first, second, report)
	}
}

func TestAnInterruptedBackupGoesOn(t *testing.T) {
	source, archive := put(t, t.TempDir(), 40), t.TempDir()
	base := checkpoint(t, source, true)
	checkpoint(t, put(t, source, 40), false)

	// No answer is let through beyond a batch and a half, so only a backup that
	// resumes, in the bodies and in the entries, can finish.
	const allowed = 6 << 20
	cut := errors.New("the link is cut")
	cutShort := through(source, func(answer []byte) ([]byte, error) {
		if len(answer) > allowed {
			return answer[:allowed], cut
		}
		return answer, nil
	})
	for attempt := 1; ; attempt++ {
		summary, err := backup.Run(t.Context(), archive, cutShort, quiet)
		if errors.Is(err, cut) && attempt < 10 {
			continue
		}
		succeed(t, err)
		if report := matches(t, summary, archive, source); attempt < 4 || summary.FirstIndex != base+1 || report.KeptBodies != 40 {
			t.Fatalf("attempt %d gave %+v\nwith %+v", attempt, summary, report)
		}
		return
	}
}

func TestAHalfFetchedBaseGivesWayToANewerOne(t *testing.T) {
	source, archive := put(t, t.TempDir(), 2), t.TempDir()
	checkpoint(t, source, true)
	_, err := backup.Run(t.Context(), archive, through(source, func(answer []byte) ([]byte, error) {
		return answer[:len(answer)/2], errors.New("cut")
	}), quiet)
	refused(t, err, "cut")
	checkpoint(t, put(t, source, 1), true)
	matches(t, must(run(t, archive, source))(t), archive, source)
}

func TestDamageOnTheWayIsNotKept(t *testing.T) {
	for what, mark := range map[string]string{"checkpoint": "SYSTEM.DEFAULT", "kept body": "aaaaaaaa", "entry": "bbbbbbbb"} {
		t.Run(what, func(t *testing.T) {
			source, archive := put(t, t.TempDir(), 1), t.TempDir()
			checkpoint(t, source, true)
			put(t, source, 2)
			if _, err := backup.Run(t.Context(), archive, through(source, func(answer []byte) ([]byte, error) {
				answer[bytes.Index(answer, []byte(mark))]++
				return answer, nil
			}), quiet); err == nil {
				t.Fatal("the damage went unnoticed")
			}
			matches(t, must(run(t, archive, source))(t), archive, source)
		})
	}
}

func TestWhatDoesNotContinueTheArchiveIsRefused(t *testing.T) {
	source, archive := put(t, t.TempDir(), 1), t.TempDir()
	lagging, fork := filepath.Join(t.TempDir(), "lagging"), filepath.Join(t.TempDir(), "fork")
	succeed(t, errors.Join(os.CopyFS(lagging, os.DirFS(source)), os.CopyFS(fork, os.DirFS(source))))
	want := must(run(t, archive, put(t, source, 1)))(t)

	_, err := run(t, archive, put(t, fork, 5))
	refused(t, err, "differ at entry "+strconv.FormatUint(want.Index, 10))
	_, err = run(t, archive, put(t, t.TempDir(), 0))
	refused(t, err, "different clusters")
	checkpoint(t, put(t, source, 1), true)
	_, err = run(t, archive, source)
	refused(t, err, "there would be a gap")
	_, err = run(t, source, fork)
	refused(t, err, "neither empty nor an archive")
	_, err = backup.Run(t.Context(), archive, func(context.Context, backup.Request, io.Writer) error {
		_, err := run(t, archive, lagging)
		return err
	}, quiet)
	refused(t, err, "is locked")

	// A node that only lags has nothing to add, and the archive is as it was.
	if got := must(run(t, archive, lagging))(t); got.Entries != 0 || got.ChainHead != want.ChainHead || got.Digest != want.Digest {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestADamagedArchiveRestoresNothing(t *testing.T) {
	source, archive, target := put(t, t.TempDir(), 1), t.TempDir(), t.TempDir()
	early := must(run(t, archive, source))(t)
	must(run(t, archive, put(t, source, 3)))(t)
	segment := must(filepath.Glob(filepath.Join(archive, replay.JournalDir, "*.seg")))(t)[0]
	data := must(os.ReadFile(segment))(t)
	data[bytes.Index(data, []byte("bbbbbbbb"))]++
	succeed(t, os.WriteFile(segment, data, 0o600))

	_, _, err := backup.Restore(t.Context(), backup.RestoreOptions{Archive: source, DataDir: target, Name: "n1"}, quiet)
	refused(t, err, "is no archive")
	opts := backup.RestoreOptions{Archive: archive, DataDir: target, Name: "n1"}
	_, _, err = backup.Restore(t.Context(), opts, quiet)
	refused(t, err, segment)

	// The folder is empty again, and what came before the damage can be had.
	opts.At = strconv.FormatUint(early.Index, 10)
	got, _, err := backup.Restore(t.Context(), opts, quiet)
	if succeed(t, err); got.Digest != early.Digest {
		t.Fatalf("got %+v, want %+v", got, early)
	}
}

func TestACheckpointOfAnotherHistoryIsLeftBehind(t *testing.T) {
	other, source, archive := put(t, t.TempDir(), 0), put(t, t.TempDir(), 4), t.TempDir()
	checkpoint(t, other, false)
	foreign := os.DirFS(filepath.Join(other, replay.CheckpointDir))
	succeed(t, os.CopyFS(filepath.Join(source, replay.CheckpointDir), foreign))
	want := must(run(t, archive, source))(t)
	must(audit.Verify(t.Context(), archive))(t)

	succeed(t, os.CopyFS(filepath.Join(archive, replay.CheckpointDir), foreign))
	got, _, err := backup.Restore(t.Context(), backup.RestoreOptions{Archive: archive, DataDir: t.TempDir(), Name: "n1"}, quiet)
	if succeed(t, err); got.Digest != want.Digest {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
