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
	r := newRig(t)
	r.apply(commands.Envelope{Conn: 1, Command: &commands.Connect{}})
	for i, step := range []struct {
		cmd  commands.Command
		body string
		want mq.Reason
	}{
		{&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: "A"}}, "", 0},
		{&commands.Refused{Command: commands.KindChunk, Refusal: refusal{Reason: mq.QueueSpaceNotAvailable}}, "", mq.QueueSpaceNotAvailable},
		{&commands.Chunk{}, "second", 0},
		{&commands.Put{Queue: "A", Chunks: 2}, "third", mq.QueueSpaceNotAvailable},
		{&commands.Put{Queue: "A", Chunks: 2}, "third", mq.DataLengthError}, // the refusal was for one put
		{&commands.Chunk{}, "first", 0},
		{&commands.Put{Queue: "A", Chunks: 1}, "second", 0},
	} {
		var got mq.Reason
		if refused := r.applyTwice(commands.Envelope{Conn: 1, Seq: uint64(i + 1), Command: step.cmd, Body: []byte(step.body)}).Outcomes[0].Refusal; refused != nil {
			got = refused.Reason
		}
		if got != step.want {
			t.Errorf("step %d gave %v, want %v", i+1, got, step.want)
		}
	}
}
