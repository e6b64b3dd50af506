package check

import (
	"testing"
	"time"

	"raftmq/jepsen/internal/history"
)

// overAMQP judges a sketch whose connections are all on near/n1.
func overAMQP(r *Result, round *history.Round, ops []history.Op) {
	for i := range ops {
		ops[i].Text = "near/n1"
	}
	checkAMQP(r, round, ops)
}

var amqpQueues = map[string]string{"": "AMQP.ROOMY", "tight": "AMQP.TIGHT"}

func TestAMQP(t *testing.T) {
	judgeSketches(t, overAMQP, amqpQueues, []sketch{
		{"accepted and delivered", "p put 1; c deliver 1; c confirm", ""},
		{"accepted and lost", "p put 1", "lost"},
		{"in doubt, and not stored", "p put 1 ?; q put 1 n1; c deliver 1 n1", ""},
		{"in doubt, and stored by both sends", "p put 1 ?; q put 1 n1; c deliver 1; c deliver 1 n1; c confirm", ""},
		{"a second send is lost", "p put 1 ?; q put 1 n1; c deliver 1", "lost"},
		{"one send in doubt is stored twice", "p put 1 ?; c deliver 1; c deliver 1", "repeated"},
		{"a copy that no send accounts for", "p put 1; c deliver 1; c deliver 1 n1", "invented"},
		{"sent again with no doubt", "p put 1; q put 1 n1; c deliver 1; c deliver 1 n1", "needless-resend"},
		{"invented", "c deliver 1", "invented"},
		{"from the other queue", "p put 1 tight ?; c deliver 1", "invented"},
		{"corrupt", "c deliver -1", "corrupt"},
		{"rejected", "p put 1 tight !2053", ""},
		{"rejected, and stored", "p put 1 tight !2053; c deliver 1 tight", "refused-yet-delivered"},
		{"rejected with room", "p put 1 !2053", "needless-error"},
		{"rejected in doubt", "p put 1 !2549", "needless-error"},
		{"again when unconfirmed", "p put 1; c deliver 1; c confirm ?; d deliver 1 b1", ""},
		{"again, and not counted", "p put 1; c deliver 1; c confirm ?; d deliver 1", "repeated"},
		{"again when confirmed", "p put 1; c deliver 1; c confirm; d deliver 1 b1", "repeated"},
		{"failed, and back", "p put 1; c deliver 1 u9; c confirm; c deliver 1 b1", ""},
		{"failed, and gone", "p put 1; c deliver 1 u9; c confirm", "lost"},
	})
}

func TestAnAMQPConnectionEndsOnlyWithCause(t *testing.T) {
	for name, test := range map[string]struct {
		fault  history.Fault
		broken string
	}{
		"its node is killed":     {history.Fault{Name: "kill-leader", Detail: "near/n1", End: time.Hour}, ""},
		"another node is killed": {history.Fault{Name: "kill-leader", Detail: "near/n2", End: time.Hour}, "needless-error"},
		"it is cut":              {history.Fault{Name: "cut-clients", Conns: []string{"p"}, End: time.Hour}, ""},
		"another is cut":         {history.Fault{Name: "cut-clients", Conns: []string{"q"}, End: time.Hour}, "needless-error"},
		"long before":            {history.Fault{Name: "kill-all", End: time.Second}, "needless-error"},
		"afterwards":             {history.Fault{Name: "kill-all", Start: time.Minute, End: time.Hour}, "needless-error"},
	} {
		t.Run(name, func(t *testing.T) {
			round := &history.Round{Faults: []history.Fault{test.fault}}
			wantBroken(t, run("amqp", overAMQP, round, sketched(t, "p put 1 ?", amqpQueues)), test.broken)
		})
	}
}
