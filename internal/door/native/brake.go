package native

import (
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

const (
	// freeRefusals is how many refusals in a row cost a client no time.
	freeRefusals = 8
	// Beyond them the pause doubles up to maxBrake, and a long body adds to it, so
	// that one connection logs some 10 refused puts or 256 KiB a second at most.
	maxBrake       = 100 * time.Millisecond
	brakeBytesRate = 256 << 10
)

// brake slows a client that goes on putting after it has been refused, since a
// refused put is logged too, body and all. A put that succeeds releases it.
type brake struct {
	refusals int    // in a row
	first    uint64 // the number of the reply that began them
}

func (b *brake) observe(reply *commands.Reply) {
	switch {
	case reply.Kind != commands.Answer:
	case reply.Refusal == nil:
		if !reply.MsgID.IsZero() {
			*b = brake{}
		}
	case refusesPut(reply.Refusal.Reason):
		if b.refusals++; b.refusals == 1 {
			b.first = reply.Number
		}
	}
}

// refusesPut leaves out what a get or a channel meets in the normal way.
func refusesPut(reason mq.Reason) bool {
	return reason != mq.NoMessageAvailable && reason != mq.CallInterrupted && reason != mq.SequenceError
}

// pause is how long the command must wait. One that was sent before the client
// could know of the refusals does not.
func (b *brake) pause(e *commands.Envelope) time.Duration {
	kind := e.Command.Kind()
	if kind != commands.KindPut && kind != commands.KindChunk || b.refusals <= freeRefusals || e.Confirm < b.first {
		return 0
	}
	const doublings = 10
	return min(time.Millisecond<<min(b.refusals-freeRefusals, doublings), maxBrake) + time.Duration(len(e.Body))*time.Second/brakeBytesRate
}
