package check

import (
	"testing"
	"time"

	"raftmq/jepsen/internal/history"
)

var expiringQueues = map[string]string{"": "EXPIRY.QUEUE", "copy": "EXPIRY.COPY"}

func TestExpiryUnderSoundClocks(t *testing.T) {
	const put = "p put 1 t10-11; "
	judgeSketches(t, checkExpiry, expiringQueues, []sketch{
		{"clean", put + "a get 1 n1 t11-12; a get copy n1 !2033 t17-18", ""},
		{"near the limit", put + "a get n1 !2033 t12-13; a get copy 1 n1 t16-17", ""},
		{"early", put + "a get n1 !2033 t11-12", "expired-early"},
		{"a copy with the original's life", put + "a get copy n1 !2033 t14-14", "expired-early"},
		{"late", put + "a get 1 n1 t15-16", "delivered-late"},
		{"late and unsought", put + "a get copy 1 t17-18", "delivered-late"},
		{"another's id", put + "a get 1 n2 t11-12", "wrong-message"},
		{"invented", "a get 1 n1", "invented"},
	})
}

func TestExpiryUnderAWrongClock(t *testing.T) {
	const s = time.Second
	clock, kill := history.Fault{Family: "clock", Start: 5 * s, End: 20 * s}, history.Fault{Family: "process", Start: 10 * s, End: 11 * s}
	for name, c := range map[string]struct {
		faults        []history.Fault
		outage        period
		calls, broken string
	}{
		"one leader, early":        {[]history.Fault{clock}, period{}, "p put 1 t10-10; a get n1 !2033 t12-12", "expired-early"},
		"one leader, late":         {[]history.Fault{clock}, period{}, "p put 1 t10-10; a get 1 n1 t14-14", "delivered-late"},
		"a tolerated step":         {[]history.Fault{clock, kill}, period{}, "p put 1 t10-10; a get n1 !2033 t12-12; a get copy 1 n1 t17-17", ""},
		"a leap":                   {[]history.Fault{clock, kill}, period{}, "p put 1 t10-10; a get copy n1 !2033 t12-12", "expired-early"},
		"an outage is lost":        {[]history.Fault{clock}, period{11 * s, 19 * s}, "p put 1 t10-10; a get 1 n1 t22-22", ""},
		"more than it is lost":     {[]history.Fault{clock}, period{11 * s, 19 * s}, "p put 1 t10-10; a get 1 n1 t24-24", "delivered-late"},
		"lost with no wrong clock": {[]history.Fault{kill}, period{11 * s, 19 * s}, "p put 1 t10-10; a get 1 n1 t22-22", "delivered-late"},
		"frozen afterwards":        {[]history.Fault{clock, kill}, period{}, "p put 1 t30-30; a get 1 n1 t34-34", "delivered-late"},
	} {
		t.Run(name, func(t *testing.T) {
			var ops []history.Op
			calls := sketched(t, c.calls, expiringQueues)
			for at := history.Time(0); at < 40*s; at += s / 10 {
				if at <= c.outage.from || at >= c.outage.to {
					ops = append(ops, history.Op{Kind: history.Confirm, Outcome: history.OK, Start: at, End: at})
				}
				if len(calls) > 0 && calls[0].End == at {
					ops, calls = append(ops, calls[0]), calls[1:]
				}
			}
			wantBroken(t, run(name, checkExpiry, &history.Round{Faults: c.faults}, ops), c.broken)
		})
	}
}
