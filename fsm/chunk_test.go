package fsm

import (
	"testing"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// The put may come on another socket than its chunks, through a door that knows
// nothing of their refusal.
func TestAPutIsRefusedForTheReasonThatItsChunkWas(t *testing.T) {
	r, seq := newRig(t), uint64(0)
	reason := func(cmd commands.Command, body string) mq.Reason {
		seq++
		if refused := r.applyTwice(commands.Envelope{Conn: 1, Seq: seq, Command: cmd, Body: []byte(body)}).Outcomes[0].Refusal; refused != nil {
			return refused.Reason
		}
		return 0
	}
	r.apply(commands.Envelope{Conn: 1, Command: &commands.Connect{}})
	reason(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: "A"}}, "")
	reason(&commands.Refused{Command: commands.KindChunk, Refusal: refusal{Reason: mq.QueueSpaceNotAvailable}}, "")
	reason(&commands.Chunk{}, "second")
	for _, want := range []mq.Reason{mq.QueueSpaceNotAvailable, mq.DataLengthError} { // the refusal is for one put
		if got := reason(&commands.Put{Queue: "A", Chunks: 2}, "third"); got != want {
			t.Errorf("the put gave %v, want %v", got, want)
		}
	}
	reason(&commands.Chunk{}, "first")
	if got := reason(&commands.Put{Queue: "A", Chunks: 1}, "second"); got != 0 {
		t.Errorf("a whole put gave %v", got)
	}
}
