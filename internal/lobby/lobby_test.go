package lobby

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
)

func newLobby() *Lobby {
	return &Lobby{Size: 2, Grace: time.Second, Patience: time.Minute, Bytes: 4, Log: hclog.NewNullLogger()}
}

// enter returns a guest, and the other end of its socket.
func enter(t *testing.T, l *Lobby) (*Guest, net.Conn) {
	near, far := net.Pipe()
	guest := l.Enter(t.Context(), near)
	t.Cleanup(func() { guest.Close() })
	return guest, far
}

func closed(g *Guest) bool { return errors.Is(g.SetDeadline(time.Time{}), io.ErrClosedPipe) }

func TestTheOldestIsEvictedAfterItsGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLobby(), time.Now()
		admitted, _ := enter(t, l)
		admitted.Admit()
		oldest, _ := enter(t, l)
		second, _ := enter(t, l)
		third, _ := enter(t, l)
		if waited := time.Since(began); waited != l.Grace || !closed(oldest) || closed(admitted) || closed(second) || closed(third) {
			t.Errorf("after %v, closed are: %t, %t, %t, %t", waited, closed(admitted), closed(oldest), closed(second), closed(third))
		}
	})
}

func TestNobodyIsEvictedOnceThereIsRoom(t *testing.T) {
	for leaver := range 2 {
		synctest.Test(t, func(t *testing.T) {
			l := newLobby()
			oldest, _ := enter(t, l)
			second, _ := enter(t, l)
			time.AfterFunc(l.Grace/2, []*Guest{oldest, second}[leaver].Admit)
			if enter(t, l); closed(oldest) || closed(second) {
				t.Errorf("closed are: %t, %t", closed(oldest), closed(second))
			}
		})
	}
}

func TestPatienceEndsOnlyForThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLobby()
		idle, _ := enter(t, l)
		admitted, _ := enter(t, l)
		admitted.Admit()
		if time.Sleep(l.Patience + 1); !closed(idle) || closed(admitted) {
			t.Errorf("closed are: %t, %t", closed(idle), closed(admitted))
		}
	})
}

func TestBytesBeyondTheLimitWaitForAdmission(t *testing.T) {
	for admit, want := range map[bool]string{true: "0123456789", false: "0123"} {
		synctest.Test(t, func(t *testing.T) {
			guest, far := enter(t, newLobby())
			go func() {
				_, _ = io.WriteString(far, "0123456789") // it fails if the guest is expelled
				far.Close()
			}()
			if admit {
				time.AfterFunc(time.Second, guest.Admit)
			}
			if got, err := io.ReadAll(guest); string(got) != want || (err == nil) != admit {
				t.Errorf("read %q, %v; want %q", got, err, want)
			}
		})
	}
}

func TestQuietCountsWhatItLeavesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := Quiet(hclog.New(&hclog.LoggerOptions{Output: &out}))
		for range quietBurst + 100 {
			log.Warn("flood")
		}
		log.Warn("other")
		time.Sleep(quietPeriod + 1)
		log.Warn("flood")
		if got := out.String(); strings.Count(got, "flood") != quietBurst+1 || !strings.Contains(got, "other") || !strings.Contains(got, "left_out=100") {
			t.Errorf("the log is %q", got)
		}
	})
}
