package check

import (
	"testing"

	"raftmq/jepsen/internal/history"
)

func TestRequestAndReply(t *testing.T) {
	check := func(r *Result, round *history.Round, ops []history.Op) {
		for i := range ops {
			if ops[i].Role == "stored" {
				ops[i].Text = "stored"
			}
		}
		checkRequest(r, round, ops)
	}
	const asked, served = "r request 1 n2 t1-99; ", "s get 1 u1; s put 2 n1 u1 temp; s commit u1"
	judgeSketches(t, check, map[string]string{"": "REQUEST.QUEUE", "temp": "AMQ.1"}, []sketch{
		{"clean", asked + served + "; x admin", ""},
		{"served after a backout", asked + "z get 1 u9; z put 3 n1 u9 temp; z backout u9; s get 1 u1 b1; s put 2 n1 u1 temp; s commit u1", ""},
		{"served after a commit in doubt", asked + "z get 1 u9; z put 3 n1 u9 temp; z commit u9 ?; s get 1 u1 b1; s put 2 n1 u1 temp; s commit u1", ""},
		{"the requester has gone", "stored request 1 ? t1-5; stored confirm killed; s get 1 u1; s put 2 n1 u1 temp !2052; s commit u1", ""},
		{"served twice", asked + served + "; z get 1 u9 b1; z commit u9", "repeated"},
		{"served twice, as the reply shows", asked + served + " ?; z get 1 u9 b1; z commit u9", "repeated"},
		{"another's reply", asked + "s get 1 u1; s put 2 n7 u1 temp; s commit u1", "wrong-reply"},
		{"nobody's reply", asked + "s get 1 u1; s commit u1", "invented"},
		{"backed out", asked + "s get 1 u1; s put 2 n1 u1 temp; s backout u1; d deliver 1 b1", "uncommitted"},
		{"before the commit", "r request 1 n2 t1-35; " + served, "seen-before-commit"},
		{"unanswered", "stored request 1 ? t1-45; " + served + "; stored confirm", "unanswered"},
		{"lost", "stored request 1 ?", "lost"},
		{"a queue is left", "x admin n1 temp", "queue-left"},
	})
}
