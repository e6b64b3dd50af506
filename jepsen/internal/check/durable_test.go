package check

import (
	"testing"

	"raftmq/jepsen/internal/history"
)

func TestDurableSubscriptions(t *testing.T) {
	// A subscription's name is its pattern.
	objects := map[string]string{"": "t/#", "eur": "t/+/eur", "e": "t/rates/eur", "d": "t/rates/usd"}
	check := func(r *Result, round *history.Round, ops []history.Op) {
		for i := range ops {
			ops[i].Text = ops[i].Object
		}
		checkDurable(r, round, ops)
	}
	const both, emptied = "a subscribe; b subscribe eur; ", "; a get !2033; b get eur !2033"
	judgeSketches(t, check, objects, []sketch{
		{"clean", both + "p publish 1 e; p publish 2 d; a deliver 1; a deliver 2; b deliver 1 eur" + emptied, ""},
		{"in doubt, to none", both + "p publish 1 e ?" + emptied, ""},
		{"in doubt, to all", both + "p publish 1 e ?; a deliver 1; b deliver 1 eur" + emptied, ""},
		{"in doubt, to some", both + "p publish 1 e ?; a deliver 1" + emptied, "partial"},
		{"in doubt, perhaps after the removal", both + "p publish 1 e ?; b get eur !2033; b unsubscribe eur; a deliver 1", ""},
		{"lost", both + "p publish 1 e; a deliver 1" + emptied, "lost"},
		{"lost before a removal", "a subscribe; p publish 1 e; a get !2033; a unsubscribe", "lost"},
		{"removed with the subscription", "a subscribe; a get !2033; p publish 1 e; a unsubscribe", ""},
		{"racing with the subscribe", "a subscribe t1-5; p publish 1 e t2-6; a get !2033", ""},
		{"made in doubt", "a subscribe ?; p publish 1 e; p publish 2 e; b subscribe; b deliver 2; b get !2033", ""},
		{"repeated", "a subscribe; p publish 1 e; a deliver 1; a confirm; b subscribe; b deliver 1 b1", "repeated"},
		{"again after a death", "a subscribe; p publish 1 e; a deliver 1; b subscribe; b deliver 1 b1", ""},
		{"reordered", "a subscribe; p publish 1 e; p publish 2 d; a deliver 2; a deliver 1", "reordered"},
		{"mismatched", "b subscribe eur; p publish 1 d; b deliver 1 eur", "mismatched"},
		{"made after it", "p publish 1 e; a subscribe; a deliver 1", "predates"},
		{"invented", "a subscribe; a deliver 1", "invented"},
		{"vanished", "a subscribe; b subscribe !2428", "vanished"},
		{"removed in doubt", "a subscribe; a unsubscribe ?; b subscribe !2428", ""},
	})
}

func TestTopicMatches(t *testing.T) {
	for _, c := range []struct {
		pattern, topic string
		want           bool
	}{
		{"a/#", "a", true}, {"a/#", "a/b/c", true}, {"a/#/c", "a/c", true}, {"a/#/c", "a/b/b/c", true}, {"+/b", "a/b", true},
		{"a/+", "a", false}, {"a/+", "a/b/c", false}, {"a/#/c", "a/c/d", false}, {"a", "b", false},
	} {
		if got := topicMatches(c.pattern, c.topic); got != c.want {
			t.Errorf("%s against %s is %v", c.pattern, c.topic, got)
		}
	}
}
