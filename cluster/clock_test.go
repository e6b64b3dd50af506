package cluster

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

const (
	second = int64(time.Second)
	hour   = int64(time.Hour)
	noon   = 500_000 * hour
)

func TestChooseWall(t *testing.T) {
	for _, test := range []struct {
		name      string
		members   int
		readings  []int64 // this node's first
		lastStamp int64
		want      int64
	}{
		{"alone", 1, []int64{noon}, noon + hour, noon},
		{"all agree", 3, []int64{noon + 2, noon, noon + 1}, 0, noon + 2},
		{"own is ahead of a majority", 3, []int64{noon + hour, noon, noon + 1}, 0, noon},
		{"own is behind a majority", 3, []int64{noon - hour, noon, noon + 1}, 0, noon},
		{"a majority corrects a wrong stamp", 3, []int64{noon, noon}, noon + hour, noon},
		{"two disagree, own ahead", 3, []int64{noon + hour, noon}, noon - second, noon},
		{"two disagree, own before the stamp", 3, []int64{noon - hour, noon}, noon - second, noon},
		{"the sound clock is just behind the stamp", 3, []int64{noon + hour, noon}, noon + second/2, noon + second/2},
		{"all are before the stamp", 3, []int64{noon - hour, noon - 2*hour}, noon, noon},
		{"two of five are no majority", 5, []int64{noon + hour, noon + hour, noon}, 0, noon},
	} {
		if got := chooseWall(test.readings, test.members, test.lastStamp); got != test.want {
			t.Errorf("%s: off by %v", test.name, time.Duration(got-test.want))
		}
	}
}

func TestOneWrongClockNeverPutsTimeAhead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := rapid.SampledFrom([]int{3, 5}).Draw(t, "members")
		sound := rapid.Int64Range(noon-second/2, noon+second/2)
		readings := rapid.SliceOfN(sound, majority(members), members).Draw(t, "readings")
		readings[rapid.IntRange(0, len(readings)-1).Draw(t, "wrong")] += rapid.Int64Range(-1000*hour, 1000*hour).Draw(t, "skew")
		lastStamp := sound.Draw(t, "stamp") - rapid.Int64Range(0, hour).Draw(t, "idle")
		if got := chooseWall(readings, members, lastStamp); got > noon+2*clockTolerance || got < lastStamp-2*clockTolerance {
			t.Fatalf("chose %v from noon, with the last stamp at %v", time.Duration(got-noon), time.Duration(lastStamp-noon))
		}
	})
}

func TestStateClockAcrossLeaders(t *testing.T) {
	last := moment{wall: noon, clock: 7 * hour}
	if got := last.resumeAt(noon + hour); got.clock != 8*hour {
		t.Errorf("an hour later the clock is %v", time.Duration(got.clock))
	}
	clock := newLeaderClock(last, []int64{noon - hour}, 1)
	first := clock.stamp()
	if first.clock <= last.clock || first.wall >= noon {
		t.Errorf("after a stamp from the future: %+v", first)
	}
	eventually(t, "the state clock runs", func() bool { return clock.until(first.clock+int64(time.Millisecond)) < 0 })
	clock.setWall(noon + 100*hour)
	if next := clock.stamp(); next.wall < noon+100*hour || next.clock <= first.clock || next.clock > 8*hour {
		t.Errorf("after a correction of the wall time: %+v", next)
	}
}

// A leader that hears of a sound clock and a slow one cannot tell which is which.
func TestSlowClockDoesNotHastenTheNextLeader(t *testing.T) {
	const now = noon + hour
	first := newLeaderClock(moment{wall: noon, clock: noon}, []int64{now, now - hour/2}, 3)
	put := first.stamp()
	next := newLeaderClock(put, []int64{now + second, now + second}, 3).stamp()
	if aged := time.Duration(next.clock - put.clock); aged > time.Minute {
		t.Errorf("a second after its put, a message is %v old", aged)
	}

	if !first.setWall(now) || first.setWall(now) {
		t.Error("the first correction, and no other, should end the guess")
	}
	put = first.stamp()
	next = newLeaderClock(put, []int64{now + hour, now + hour}, 3).stamp()
	if aged := time.Duration(next.clock - put.clock); (aged - time.Hour).Abs() > time.Minute {
		t.Errorf("an hour after a stamp that a majority agreed on, a message is %v old", aged)
	}
}

// A leader that is paused while it asks finds answers that are as old as the pause.
func TestStaleAnswersAreNoReadings(t *testing.T) {
	now := time.Now()
	answer := func(age time.Duration) finding {
		return finding{report: report{Wall: now.Add(-age).UnixNano()}, asked: now.Add(-age), received: now}
	}
	readings := poll{answer(5 * time.Second), answer(5 * time.Second), answer(time.Millisecond)}.readings(now)
	if len(readings) != 2 {
		t.Errorf("got %d readings, want this node's and the fresh one", len(readings))
	}
}
