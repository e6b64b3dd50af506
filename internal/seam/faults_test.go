//go:build faults

package seam

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"raftmq/internal/seam/control"
)

// Boot puts this process on a machine with the control folder dir until the test ends.
func Boot(t testing.TB, dir string) {
	was := self
	self = newMachine(dir)
	t.Cleanup(func() { self = was })
}

// Suffer returns once this process is sure to see the settings.
func Suffer(t testing.TB, s control.Settings) {
	Must(t, control.Write(self.dir, s))
	time.Sleep(2 * settingsLife)
}

func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// durableFile boots a machine, and gives it an open file that holds "old".
func durableFile(t testing.TB) (f File, path string) {
	Boot(t, t.TempDir())
	path = filepath.Join(t.TempDir(), "file")
	f, err := OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	Must(t, err)
	t.Cleanup(func() { f.Close() })
	_, err = f.WriteAt([]byte("old"), 0)
	Must(t, errors.Join(err, f.SyncData(), SyncDir(filepath.Dir(path))))
	return f, path
}

func TestTheClockFollowsTheSettings(t *testing.T) {
	Boot(t, t.TempDir())
	for _, offset := range []time.Duration{0, 24 * time.Hour, -time.Hour} {
		Suffer(t, control.Settings{ClockOffset: offset})
		if before, got, after := time.Now(), Now().Add(-offset), time.Now(); got.Before(before) || got.After(after) {
			t.Errorf("with an offset of %v the clock is out by %v", offset, got.Sub(before))
		}
	}
}

func TestWhatAFailedSyncCoveredCanBeLost(t *testing.T) {
	f, path := durableFile(t)
	Suffer(t, control.Settings{FailSync: true})
	_, err := f.WriteAt([]byte("new"), 0)
	Must(t, errors.Join(err, Rename(path, path+".moved")))
	for _, err := range []error{f.SyncData(), SyncDir(filepath.Dir(path))} {
		if !errors.Is(err, syscall.EIO) {
			t.Errorf("a sync gave %v; want EIO", err)
		}
	}
	undone, err := control.LosePower(self.dir, control.Drop, nil)
	Must(t, err)
	if text, err := os.ReadFile(path); string(text) != "old" || undone != 2 {
		t.Errorf("left %q (%v) after undoing %d", text, err, undone)
	}
}

func TestSyncsCanBeSlow(t *testing.T) {
	const delay = 50 * time.Millisecond
	f, path := durableFile(t)
	Suffer(t, control.Settings{SyncDelay: delay})
	began := time.Now()
	Must(t, errors.Join(f.SyncData(), SyncDir(filepath.Dir(path))))
	if took := time.Since(began); took < 2*delay {
		t.Errorf("two syncs took %v", took)
	}
}

func TestAFullDiskRefusesOnlyGrowth(t *testing.T) {
	f, path := durableFile(t)
	Suffer(t, control.Settings{DiskFull: true})
	_, err := f.WriteAt([]byte("new"), 0)
	Must(t, err)
	n, writeErr := f.WriteAt(make([]byte, 1000), 0)
	if size, err := f.Size(); err != nil || size != int64(n) || n >= 1000 {
		t.Errorf("wrote %d bytes, and the file has %d (%v)", n, size, err)
	}
	_, createErr := OpenFile(path+".other", os.O_WRONLY|os.O_CREATE, 0o600)
	for _, err := range []error{writeErr, createErr, MkdirAll(path+".dir", 0o700)} {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("got %v; want ENOSPC", err)
		}
	}
	if free, total, err := DiskSpace(filepath.Dir(path)); free != 0 || total == 0 || err != nil {
		t.Errorf("%d of %d bytes are free (%v)", free, total, err)
	}
	Must(t, errors.Join(f.Truncate(1), Remove(path)))
}

func TestDialAsksTheProxy(t *testing.T) {
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer proxy.Close()
	Boot(t, t.TempDir())
	Suffer(t, control.Settings{Name: "n1", Proxy: proxy.Addr().String()})
	peer := proxy.Addr().String() // only named, never dialled
	for _, c := range []struct {
		answer   string
		patience time.Duration
		want     error
	}{
		{string(control.Connected) + "hello", time.Minute, nil},
		{string(control.Refused), time.Minute, syscall.ECONNREFUSED},
		{"", 200 * time.Millisecond, context.DeadlineExceeded},
	} {
		go func() {
			conn, err := proxy.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			if line, _ := bufio.NewReader(conn).ReadString('\n'); line == "n1 "+peer+"\n" {
				_, _ = io.WriteString(conn, c.answer)
				_, _ = io.Copy(io.Discard, conn)
			}
		}()
		ctx, cancel := context.WithTimeout(t.Context(), c.patience)
		conn, err := Dial(ctx, peer)
		cancel()
		if !errors.Is(err, c.want) {
			t.Fatalf("the answer %q gave %v; want %v", c.answer, err, c.want)
		}
		if err == nil {
			got := make([]byte, len("hello"))
			if _, err := io.ReadFull(conn, got); string(got) != "hello" {
				t.Errorf("read %q (%v) from the peer", got, err)
			}
			conn.Close()
		}
	}
}

func BenchmarkRecordedAppend(b *testing.B) {
	f, _ := durableFile(b)
	record := make([]byte, 1000)
	for offset := int64(0); b.Loop(); offset += int64(len(record)) {
		_, err := f.WriteAt(record, offset)
		Must(b, errors.Join(err, f.SyncData()))
	}
}
