package password

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAVerifierMatchesOnlyItsPassword(t *testing.T) {
	first, err := NewChecker().Hash(t.Context(), "", "right")
	v, ok := parseVerifier(first)
	if err != nil || !ok || !strings.HasPrefix(first, "$argon2id$v=19$m=19456,t=2,p=1$") {
		t.Fatalf("got %q, %v", first, err)
	}
	if !v.matches("right") || v.matches("Right") || newVerifier("right").String() == first {
		t.Error("a verifier must match its password alone, and have a salt of its own")
	}
}

func sample(c cost) string {
	return verifier{c, make([]byte, saltBytes), make([]byte, sumBytes)}.String()
}

func TestBadVerifiersAreNotUsed(t *testing.T) {
	good := sample(usualCost)
	for _, text := range []string{
		"", good + "A", good + " ", good[:len(good)-4], strings.Replace(good, "2id", "2i", 1),
		sample(cost{1 << 30, 1, 1}), sample(cost{8, 0, 1}), sample(cost{8, 99, 1}), sample(cost{8, 1, 0}),
	} {
		if _, ok := parseVerifier(text); ok {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParseVerifier(f *testing.F) {
	f.Add(sample(usualCost))
	f.Fuzz(func(t *testing.T, text string) {
		if v, ok := parseVerifier(text); ok && (v.String() != text || v.passes == 0 || v.lanes == 0 || v.memoryKiB > maxCost.memoryKiB) {
			t.Errorf("%q gave %+v", text, v)
		}
	})
}

const hashTime = 50 * time.Millisecond

// lab is a Checker with one slot, on a bubble's clock. Every user's password is "right".
type lab struct {
	*Checker
	t      *testing.T
	hashes atomic.Int32
}

func inLab(t *testing.T, test func(*lab)) {
	synctest.Test(t, func(t *testing.T) {
		l := &lab{Checker: NewChecker(), t: t}
		l.slots = make(chan struct{}, 1)
		l.matches = func(_ verifier, password string) bool {
			l.hashes.Add(1)
			time.Sleep(hashTime)
			return password == "right"
		}
		test(l)
		time.Sleep(FailureDelay)
		if synctest.Wait(); len(l.attempts.lines)+len(l.hashers.lines) > 0 {
			t.Error("turns are kept for nobody")
		}
	})
}

func (l *lab) expect(address, user, password, stored string, want bool, within time.Duration) time.Duration {
	l.t.Helper()
	began := time.Now()
	got, err := l.Check(l.t.Context(), address, user, password, stored)
	took := time.Since(began)
	if got != want || err != nil || took > within {
		l.t.Errorf("%s with %q: got %v, %v after %v; want %v within %v", user, password, got, err, took, want, within)
	}
	return took
}

func TestEveryFailureTakesAsLong(t *testing.T) {
	inLab(t, func(l *lab) {
		const from = "192.0.2.1:1"
		stored := sample(usualCost)
		cold := l.expect(from, "ann", "wrong", stored, false, FailureDelay)
		unknown := l.expect(from, "nobody", "right", "", false, FailureDelay)
		l.expect(from, "ann", "right", stored, true, hashTime)
		l.expect(from, "ann", "right", stored, true, 0)
		warm := l.expect(from, "ann", "wrong", stored, false, FailureDelay)
		if min(cold, unknown, warm) != FailureDelay || l.hashes.Load() != 2 {
			l.t.Errorf("failures took %v, %v and %v, with %d hashes", cold, unknown, warm, l.hashes.Load())
		}
		// The cache does not outlive the verifier.
		l.expect(from, "ann", "right", "", false, FailureDelay)
		l.matches = func(verifier, string) bool { return false }
		l.expect(from, "ann", "right", sample(cost{8, 1, 1}), false, FailureDelay)
	})
}

func TestACrowdWithOnePasswordCostsOneHash(t *testing.T) {
	inLab(t, func(l *lab) {
		var crowd sync.WaitGroup
		for range 200 {
			crowd.Go(func() { l.expect("192.0.2.1:1", "ann", "right", sample(usualCost), true, hashTime) })
		}
		crowd.Wait()
	})
}

func TestGuessingIsSlowedAndStarvesNobody(t *testing.T) {
	inLab(t, func(l *lab) {
		stored := sample(usualCost)
		l.expect("192.0.2.1:1", "ann", "right", stored, true, hashTime)
		var guessers sync.WaitGroup
		var answered atomic.Int32
		for i := range 500 {
			from := fmt.Sprintf("[2001:db8::%x]:%d", i, i) // all in one /64
			guessers.Go(func() {
				if _, err := l.Check(l.t.Context(), from, "ann", fmt.Sprint(i), stored); !errors.Is(err, ErrBusy) {
					answered.Add(1)
				}
			})
			guessers.Go(func() { _, _ = l.Check(l.t.Context(), "192.0.2.66:1", fmt.Sprint("user", i), "guess", stored) })
		}
		time.Sleep(time.Second)
		l.expect("192.0.2.1:2", "ann", "right", stored, true, 0)
		l.expect("192.0.2.1:3", "bob", "right", stored, true, 3*hashTime)
		guessers.Wait()
		if n, most := answered.Load(), int32(maxWait/FailureDelay)+1; n == 0 || n > most {
			l.t.Errorf("%d guesses were answered, want 1 to %d", n, most)
		}
	})
}

func TestTheCacheDoesNotAnswerAGuesserOutOfTurn(t *testing.T) {
	inLab(t, func(l *lab) {
		stored := sample(usualCost)
		l.expect("192.0.2.1:1", "ann", "right", stored, true, hashTime)
		go l.expect("192.0.2.66:1", "ann", "wrong", stored, false, FailureDelay)
		synctest.Wait()
		if took := l.expect("[::ffff:192.0.2.66]:2", "ann", "right", stored, true, FailureDelay); took != FailureDelay {
			l.t.Errorf("the second guess took %v", took)
		}
	})
}

func TestMemoryIsBounded(t *testing.T) {
	c := NewChecker()
	for i := range maxRemembered + 10 {
		c.remember(fmt.Sprint(i), remembered{})
	}
	var all turns[int]
	var err error
	for i := 0; i <= maxWaiting && err == nil; i++ {
		_, err = all.take(t.Context(), i)
	}
	if len(c.good) != maxRemembered || len(all.lines) != maxWaiting || !errors.Is(err, ErrBusy) {
		t.Errorf("%d passwords and %d turns are kept, and the last got %v", len(c.good), len(all.lines), err)
	}
}
