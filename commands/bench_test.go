package commands

import (
	"testing"

	"raftmq/mq"
)

// BenchmarkCodec is what is done to each message on its way from put to delivery.
func BenchmarkCodec(b *testing.B) {
	put := &Envelope{Conn: 1 << 60, Seq: 1 << 20, Confirm: 1 << 20, Command: &Put{Handle: 1, Message: mq.Message{Persistence: mq.Persistent}}}
	stored := Stored{Message: mq.Message{MsgID: mq.ID{1}, UserIdentifier: "user", PutApplName: "application"}, Length: 1024}
	replies := []Reply{
		{Kind: Answer, Number: 1 << 20, Seq: 1 << 20, Applied: 1 << 20, MsgID: mq.ID{1}},
		{Kind: Delivery, Number: 1 << 20, Seq: 2, Applied: 1 << 20, Messages: []Stored{stored}},
	}
	var batch Batch
	var buffer []byte
	must := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		buffer = AppendRequest(buffer[:0], put)
		must(DecodeRequest(buffer))
		batch.Add(put)
		entry := batch.Seal(1, 1)
		for range 3 {
			must(DecodeEntry(1, entry))
		}
		for i := range replies {
			buffer = AppendReply(buffer[:0], &replies[i])
			must(DecodeReply(buffer, new(Reply)))
		}
	}
}
