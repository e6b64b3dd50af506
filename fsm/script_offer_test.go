package fsm

import (
	"testing"

	"raftmq/commands"
	"raftmq/internal/attr"
)

func TestScriptsGoWithTheirQueueManager(t *testing.T) {
	r := newRig(t, "QM1", "QM")
	connect := func(id commands.ConnID, qmgr string) func(commands.Command) commands.Reply {
		r.apply(commands.Envelope{Conn: id, Command: &commands.Connect{QMgr: qmgr, Login: commands.Login{Origin: commands.Origin{Bindings: true}}}})
		var seq uint64
		return func(cmd commands.Command) commands.Reply {
			t.Helper()
			seq++
			replies := r.applyTwice(commands.Envelope{Conn: id, Seq: seq, Command: cmd}).Replies
			reply := replies[len(replies)-1]
			if reply.Refusal != nil {
				t.Fatalf("%v: %v", cmd.Kind(), reply.Refusal.Err())
			}
			return reply
		}
	}
	offer := func(to string, call func(commands.Command) commands.Reply, want commands.ScriptStatus) {
		t.Helper()
		call(&commands.Stage{Command: &commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: "ORDERS"}}})
		got := call(&commands.OfferScript{Name: "setup.mqsc", Version: "1", Holder: "n1", Staged: true, Count: 1}).Script
		if got.Status != want || got.Failed != 0 {
			t.Errorf("%s answers %+v, want status %d and no failure", to, got, want)
		}
	}

	kept := connect(1, "QM1")
	offer("QM1", kept, commands.ScriptRun)
	offer("the first QM", connect(2, "QM"), commands.ScriptRun)
	kept(&commands.DeleteQueueManager{Name: "QM", Force: true})
	kept(&commands.CreateQueueManager{Name: "QM"})
	offer("the new QM", connect(3, "QM"), commands.ScriptRun)
	offer("QM1, afterwards,", kept, commands.ScriptRunBefore)
}
