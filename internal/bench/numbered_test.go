package bench

import "testing"

// The demo's and W4's verdicts rest on the tally seeing each kind of fault.
func TestTally(t *testing.T) {
	for name, test := range map[string]struct {
		numbers []uint64
		want    Tally
	}{
		"exact":     {[]uint64{1, 2, 3}, Tally{Received: 3}},
		"lost":      {[]uint64{1, 3}, Tally{Received: 2, Lost: 1}},
		"repeated":  {[]uint64{1, 2, 1, 3}, Tally{Received: 4, Repeated: 1}},
		"reordered": {[]uint64{1, 3, 2}, Tally{Received: 3, OutOfOrder: 1}},
	} {
		got, err := (&Sequence{Stored: 3}).tally(test.numbers)
		if err != nil || got != test.want || (got.Err() == nil) != (name == "exact") {
			t.Errorf("%s: got %v (%v, %v), want %v", name, got, err, got.Err(), test.want)
		}
	}
	if _, err := (&Sequence{Stored: 3}).tally([]uint64{4}); err == nil {
		t.Error("a message that was never put went unnoticed")
	}
}
