package check

import (
	"testing"
	"time"

	"raftmq/jepsen/internal/history"
)

var sharedQueueOnly = map[string]string{"": "QUEUE.SHARED"}

func TestQueueAccountsForEachMessage(t *testing.T) {
	judgeSketches(t, checkQueue, sharedQueueOnly, []sketch{
		{"clean", "p put 1 #1; p put 2 #2; a get 1 #1; b deliver 2 #2; b confirm; a get !2033", ""},
		{"puts in doubt may come or not", "p put 1 ?; q put 2 ?; a get 2", ""},
		{"an unconfirmed get returns", "p put 1; a get 1; a confirm ?; b get 1 b1", ""},
		{"a dead consumer may read its copy last", "p put 1; b get 1 b1; b confirm; a deliver 1", ""},
		{"lost", "p put 1; p put 2; a get 2", "lost"},
		{"lost after it was browsed", "p put 1 ?; a browse 1", "lost"},
		{"invented", "a get 1", "invented"},
		{"received before it was sent", "a get 1; p put 1", "invented"},
		{"corrupt", "a get -1", "corrupt"},
		{"refused", "p put 1 !2009; a get 1", "refused-yet-delivered"},
		{"again after a confirm", "p put 1; a deliver 1; a confirm; b get 1 b1", "repeated"},
		{"again after the next command", "p put 1; a get 1; a get !2033; b get 1 b1", "repeated"},
		{"again unmarked", "p put 1; a get 1; b get 1", "repeated"},
		{"again on one connection", "p put 1; a deliver 1; a deliver 1 b1", "repeated"},
		{"a put in doubt stored twice", "p put 1 ?; a get 1; b get 1", "repeated"},
		{"browsed after removal", "p put 1; a get 1; a confirm; b browse 1", "seen-after-removal"},
		{"another MsgID", "p put 1 #1; a get 1 #2", "wrong-id"},
		{"one MsgID for two", "p put 1 #1; p put 2 #1; a get 1 #1; a get 2 #1", "shared-id"},
	})
}

func TestQueueKeepsOrder(t *testing.T) {
	judgeSketches(t, checkQueue, sharedQueueOnly, []sketch{
		{"a pipeline, at one consumer", "p put 1 t1-5; p put 2 t2-6; a deliver 2; a deliver 1", "reordered"},
		{"two producers, by the clock", "p put 1; q put 2; a deliver 2; a deliver 1", "reordered"},
		{"two getters, by the clock", "p put 1; p put 2; a get 2; b get 1", "reordered"},
		{"empty too soon", "p put 1; a get !2033; b get 1", "falsely-empty"},
		{"puts that overlap", "p put 1 t1-5; q put 2 t2-6; a get 2; a get 1", ""},
		{"gets that overlap", "p put 1; p put 2; a get 2 t30-32; b get 1 t31-33", ""},
		{"a put in doubt may be late", "p put 1 ?; q put 2; a get 2; a get 1", ""},
		{"prefetched", "p put 1; p put 2; a get 2; b deliver 1", ""},
		{"backed out", "p put 1; p put 2; a get 2; a get 1 b1", ""},
		{"handed back by another", "p put 1; p put 2; a get 2; b leave; b confirm; a get 1", ""},
		{"handed back as damaged", "p put 1; p put 2; b get !2101; a get 2; a get 1", ""},
		{"handed back by itself", "p put 1; p put 2; a deliver 2; a leave; a confirm; a deliver 1", "reordered"},
		{"a handback that was over", "b leave; b confirm; p put 1; p put 2; a get 2; a get 1", "reordered"},
	})
}

func TestAnErrorNeedsACause(t *testing.T) {
	of := func(name string, conns ...string) []history.Fault {
		return []history.Fault{{Name: name, Conns: conns, End: time.Minute}}
	}
	for _, c := range []struct {
		name          string
		faults        []history.Fault
		calls, broken string
	}{
		{"a killed client", of("kill-clients", "a"), "a get killed", ""},
		{"another that was killed", of("kill-clients", "b"), "a get killed", "needless-error"},
		{"a context that nothing ended", of("split"), "a get killed", "needless-error"},
		{"a lease that ran out", of("mute-clients", "a"), "a confirm; a put 1 ?", ""},
		{"another's lease", of("mute-clients", "b"), "a confirm; a put 1 ?", "needless-error"},
		{"a lease cut short", of("mute-clients", "a"), "a confirm t10-10; a put 1 !2009 t11-11", "needless-error"},
		{"a failover", of("kill-all"), "a confirm; a put 1 ?", "needless-error"},
		{"a partition of the nodes", of("split"), "a confirm; a put 1 ?", "needless-error"},
		{"a relay that is cut off", append(of("members"), of("split")...), "a confirm; a put 1 ?", ""},
		{"a fault long healed", of("mute-clients", "a"), "a confirm t90-91; a put 1 ? t95-99", "needless-error"},
		{"a damaged disk", of("bit-flip"), "a get !2101", ""},
		{"damage from nowhere", of("power-loss"), "a get !2101", "needless-error"},
		{"a full disk", of("full-disk"), "a put 1 !2056", ""},
		{"the other cluster's full disk", []history.Fault{{Name: "full-disk", Far: true, End: time.Minute}}, "a put 1 !2056", "needless-error"},
		{"a disk that has had room for long", of("full-disk"), "a put 1 !2056 t90-91", "needless-error"},
		{"a refusal", of("split"), "a put 1 !2053", "needless-error"},
	} {
		t.Run(c.name, func(t *testing.T) {
			round := &history.Round{Faults: c.faults}
			wantBroken(t, run(c.name, checkQueue, round, sketched(t, c.calls, sharedQueueOnly)), c.broken)
		})
	}
}
