package fsm

import (
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// BenchmarkStreaming applies entries of 256 puts, from a follower's point of view.
func BenchmarkStreaming(b *testing.B) {
	const puts, deepest = 256, 128 * 256
	for _, uow := range []uint64{0, 1} {
		for _, target := range []string{"", "B"} {
			b.Run(fmt.Sprintf("syncpoint=%t/streamed=%t", uow != 0, target != ""), func(b *testing.B) {
				r := newRig(b)
				send := fill(r, 0, nil)
				room := count(attr.MaxDepth, deepest)
				send(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: "B"}, Settings: attr.Settings{room}},
					&commands.Alter{Admin: commands.Admin{Type: attr.QLocal, Name: "A"}, Settings: attr.Settings{room, word(attr.StreamQueue, target)}})
				entry := &commands.Entry{Commands: slices.Repeat([]commands.Envelope{{Command: &commands.Put{Queue: "A", UOW: uow}}}, puts)}
				entry.Commands = append(entry.Commands, commands.Envelope{Command: &commands.Commit{UOW: 1}})
				r.m.OmitEvents()
				for entries := 1; b.Loop(); entries++ {
					applyAgain(b, r.m, entry)
					if entries%(deepest/puts) == 0 {
						for _, name := range []string{"A", "B"} {
							q, _ := r.m.qmgrs[0].queues.Get(name)
							r.m.purge(q)
						}
					}
				}
			})
		}
	}
}

// applyAgain gives an entry's commands the next numbers of connection 1, and so
// leaves the codec out of a benchmark.
func applyAgain(b *testing.B, m *machine, entry *commands.Entry) {
	applied := m.connections[1].applied
	for i := range entry.Commands {
		e := &entry.Commands[i]
		e.Conn, e.Seq, e.Confirm = 1, applied+1+uint64(i), 1<<60
	}
	entry.Index = m.Index() + 1
	if effects, err := m.Apply(entry, false); err != nil || effects.Outcomes[0].Status != Done {
		b.Fatalf("error %v, effects %+v", err, effects)
	}
}

const deepQueue = 1_000_000

// BenchmarkSelectorSlice is one entry's share of a search of a deep queue.
func BenchmarkSelectorSlice(b *testing.B) {
	r := newRig(b)
	payment := mq.Message{Properties: mq.Properties{"amount": mq.ValueOf(int64(250)), "currency": mq.ValueOf("USD")}}
	send := fill(r, deepQueue, func(int) mq.Message { return payment })
	for limit := 0; b.Loop(); {
		if r.m.searching.Len() > 0 {
			r.apply(commands.Envelope{Command: &commands.Tick{}})
			continue
		}
		limit-- // a selector that the handle does not remember
		send(&commands.Get{Handle: 2, Match: commands.Match{Selector: fmt.Sprintf("amount > %d AND currency = 'EUR'", limit)}})
	}
}

// BenchmarkExpirySlice is one entry's share of the expiry of a deep queue.
func BenchmarkExpirySlice(b *testing.B) {
	for name, lifetime := range map[string]func(int) time.Duration{
		"in order":  func(int) time.Duration { return time.Second },
		"scattered": func(i int) time.Duration { return time.Second + time.Duration(i*7919%deepQueue) },
	} {
		b.Run(name, func(b *testing.B) {
			var r *rig
			for b.Loop() {
				if r == nil || r.m.expiring.Len() == 0 {
					b.StopTimer()
					r = newRig(b)
					fill(r, deepQueue, func(i int) mq.Message { return mq.Message{Expiry: lifetime(i)} })
					r.clock += int64(time.Minute)
					b.StartTimer()
				}
				r.apply(commands.Envelope{Command: &commands.Tick{}})
			}
		})
	}
}

// BenchmarkCheckpoint times Freeze, for which every client waits, and Encode,
// for which none does.
func BenchmarkCheckpoint(b *testing.B) {
	for name, grow := range map[string]func(*rig){
		"messages": func(r *rig) { fill(r, deepQueue, func(int) mq.Message { return mq.Message{} }) },
		"queues": func(r *rig) {
			send := fill(r, 0, nil)
			for i := range 100_000 {
				send(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: fmt.Sprint("Q", i)}})
			}
		},
		"connections": func(r *rig) {
			fill(r, 0, nil)
			for id := commands.ConnID(2); id <= 10_000; id++ {
				r.apply(commands.Envelope{Conn: id, Command: &commands.Connect{}},
					commands.Envelope{Conn: id, Seq: 1, Command: &commands.Open{Name: "A", Options: mq.Output}})
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			grow(r)
			r.log = nil
			b.Run("Freeze", func(b *testing.B) {
				for b.Loop() {
					r.m.Freeze()
				}
			})
			b.Run("Encode", func(b *testing.B) {
				for frozen := r.m.Freeze(); b.Loop(); {
					if err := frozen.Encode(io.Discard); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}

// BenchmarkGiveBack cancels a consumer that holds all that a connection may, from
// the front of a deep queue.
func BenchmarkGiveBack(b *testing.B) {
	r := newRig(b)
	send := fill(r, deepQueue, func(int) mq.Message { return mq.Message{} })
	r.m.OmitEvents()
	for b.Loop() {
		b.StopTimer()
		consumer := send(&commands.Consume{Handle: 2, Messages: commands.MaxHeld, Bytes: 1}).Replies[0].Seq
		for r.m.searching.Len() > 0 {
			r.apply(commands.Envelope{Command: &commands.Tick{}})
		}
		b.StartTimer()
		send(&commands.Cancel{Seq: consumer})
	}
}
