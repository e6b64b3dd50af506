package native

import (
	"testing"

	"raftmq/commands"
	"raftmq/mq"
)

func TestAPutThatIsRefusedForRoomStaysOnRecordWithItsQueue(t *testing.T) {
	for want, put := range map[string]*commands.Put{
		"PAYMENTS":   {Queue: "PAYMENTS"},
		"rates/euro": {Topic: commands.Topic{String: "rates/euro"}},
	} {
		e := &commands.Envelope{Seq: 1, Command: put, Body: []byte("body")}
		translate(e, false, "QM1", "the disk is full")
		if stub, ok := e.Command.(*commands.Refused); !ok || stub.Object != want || stub.Refusal.Reason != mq.QueueSpaceNotAvailable {
			t.Errorf("the put to %s is logged as %+v", want, e.Command)
		}
	}
}
