package native

import (
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

func TestBrake(t *testing.T) {
	var b brake
	number := uint64(100)
	answer := func(reason mq.Reason, times int) {
		for range times {
			number++
			b.observe(&commands.Reply{Kind: commands.Answer, Number: number, Refusal: &commands.Refusal{Reason: reason}})
		}
	}
	want := func(what string, e commands.Envelope, pause time.Duration) {
		t.Helper()
		if got := b.pause(&e); got != pause {
			t.Errorf("%s waits %v, want %v", what, got, pause)
		}
	}
	answer(mq.NoMessageAvailable, 50)
	before := number
	answer(mq.QueueFull, freeRefusals)
	want("a put after a few refusals", commands.Envelope{Confirm: number, Command: &commands.Put{}}, 0)
	answer(mq.QueueFull, 1)
	want("the next", commands.Envelope{Confirm: number, Command: &commands.Put{}}, 2*time.Millisecond)
	answer(mq.QueueSpaceNotAvailable, 1000)
	want("a put in a tight loop", commands.Envelope{Confirm: number, Command: &commands.Put{}}, maxBrake)
	want("a chunk", commands.Envelope{Confirm: number, Command: &commands.Chunk{}, Body: make([]byte, 512<<10)}, maxBrake+2*time.Second)
	want("a put that was on its way", commands.Envelope{Confirm: before, Command: &commands.Put{}}, 0)
	want("a get", commands.Envelope{Confirm: number, Command: &commands.Get{}}, 0)
	b.observe(&commands.Reply{Kind: commands.Answer, MsgID: mq.ID{1}})
	want("a put after a success", commands.Envelope{Confirm: number, Command: &commands.Put{}}, 0)
}
