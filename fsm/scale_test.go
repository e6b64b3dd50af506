package fsm

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// fill puts n messages on a new queue A, through connection 1, whose handle 2
// is open for input.
func fill(r *rig, n int, message func(i int) mq.Message) (send func(...commands.Command) *Effects) {
	seq := uint64(0)
	send = func(cmds ...commands.Command) *Effects {
		batch := make([]commands.Envelope, len(cmds))
		for i, cmd := range cmds {
			seq++
			batch[i] = commands.Envelope{Conn: 1, Seq: seq, Confirm: 1 << 60, Command: cmd}
		}
		return r.apply(batch...)
	}
	r.apply(commands.Envelope{Conn: 1, Command: &commands.Connect{}})
	send(&commands.Define{
		Admin: commands.Admin{Type: attr.QLocal, Name: "A"}, Settings: attr.Settings{{ID: attr.MaxDepth, Value: attr.Int(n)}},
	}, &commands.Open{Name: "A", Options: mq.Input})
	var puts []commands.Command
	for i := range n {
		if puts = append(puts, &commands.Put{Queue: "A", Message: message(i)}); len(puts) == 500 || i == n-1 {
			send(puts...)
			puts = puts[:0]
		}
	}
	return send
}

func TestMassExpiryGoesInSlices(t *testing.T) {
	const expiring = 3 * searchBudget
	r := newRig(t)
	send := fill(r, expiring+1, func(i int) mq.Message {
		if i == expiring {
			return mq.Message{Format: "survivor"}
		}
		return mq.Message{Expiry: time.Second}
	})
	r.clock += int64(time.Second)
	effects := send(&commands.Get{Handle: 2})
	if len(effects.Events) != messageSlice || effects.Outcomes[0].Status != Waiting {
		t.Fatalf("%d events and %v; want one slice, and a get that goes on later", len(effects.Events), effects.Outcomes[0])
	}
	twin := r.restore(encode(t, r.m.Freeze()))
	var got []string
	for due, ok := r.m.Due(); ok && due <= r.clock; due, ok = r.m.Due() {
		for _, reply := range r.apply(commands.Envelope{Command: &commands.Tick{}}).Replies {
			got = append(got, reply.Messages[0].Message.Format)
		}
	}
	if !slices.Equal(got, []string{"survivor"}) || countMessages(r.m) != 1 {
		t.Fatalf("got %v, and %d messages are left or held", got, countMessages(r.m))
	}
	r.requireSameState(r.replay(twin), "a restore in the middle of a search")
}

func TestOutboxIsBounded(t *testing.T) {
	r := newRig(t)
	batch := []commands.Envelope{{Conn: 1, Command: &commands.Connect{}}}
	for seq := range uint64(maxOutbox + 1) {
		batch = append(batch, commands.Envelope{Conn: 1, Seq: seq + 1, Command: &commands.Commit{}})
	}
	replies := r.apply(batch...).Replies
	if last := replies[len(replies)-1]; last.Kind != commands.Goodbye || last.Refusal.Cause != commands.CauseOutboxFull {
		t.Fatalf("the last reply is %+v", last)
	}
}

func TestNewerRulesStopTheMachine(t *testing.T) {
	r := newRig(t)
	entry := &commands.Entry{Index: 2, Commands: []commands.Envelope{{Command: &commands.Upgrade{Rules: Rules + 1}}}}
	if _, err := r.m.Apply(entry, false); err == nil || r.m.Index() != 1 {
		t.Fatalf("error %v, index %d", err, r.m.Index())
	}
}

// BenchmarkHeap reports the heap that each of a million queued messages takes.
func BenchmarkHeap(b *testing.B) {
	const depth = 1_000_000
	id := func(i int) mq.ID { return mq.ID{1, byte(i), byte(i >> 8), byte(i >> 16)} }
	for _, bench := range []struct {
		name    string
		message func(int) mq.Message
	}{
		{"plain", func(int) mq.Message { return mq.Message{} }},
		{"priorities+expiry", func(i int) mq.Message { return mq.Message{Priority: mq.PriorityOf(i % 10), Expiry: time.Hour} }},
		{"CorrelId+expiry", func(i int) mq.Message { return mq.Message{CorrelID: id(i), Expiry: time.Hour} }},
		{"oneCorrelId", func(int) mq.Message { return mq.Message{CorrelID: id(0)} }},
		{"MsgId+CorrelId", func(i int) mq.Message { return mq.Message{MsgID: id(i), CorrelID: id(i)} }},
	} {
		b.Run(bench.name, func(b *testing.B) {
			for b.Loop() {
				before, r := liveHeap(), newRig(b)
				fill(r, depth, bench.message)
				r.log = nil
				b.ReportMetric(float64(liveHeap()-before)/depth, "B/message")
				runtime.KeepAlive(r)
			}
		})
	}
}

func liveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// TestSelectorDoesNotRescan counts entries, each of which has a fixed budget.
func TestSelectorDoesNotRescan(t *testing.T) {
	const rejected = 3 * searchBudget / unpackCost
	r := newRig(t)
	wanted := mq.Message{Properties: mq.Properties{"wanted": mq.ValueOf(true)}}
	send := fill(r, rejected+2, func(i int) mq.Message {
		if i == 0 || i == rejected+1 {
			return wanted
		}
		return mq.Message{}
	})
	get := func(uow uint64) (entries int, reply commands.Reply) {
		replies := send(&commands.Get{Handle: 2, UOW: uow, Match: commands.Match{Selector: "wanted"}}).Replies
		for entries = 1; len(replies) == 0; entries++ {
			replies = r.apply(commands.Envelope{Command: &commands.Tick{}}).Replies
		}
		return entries, replies[0]
	}
	for i, want := range []struct{ entries, messages int }{{1, 1}, {4, 1}, {1, 0}, {1, 1}, {1, 0}} {
		if i == 3 {
			send(&commands.Backout{UOW: 1}) // the first message returns, in front of all that was rejected
		}
		if entries, reply := get(uint64(i + 1)); entries != want.entries || len(reply.Messages) != want.messages {
			t.Fatalf("get %d took %d entries and %d messages, want %+v", i+1, entries, len(reply.Messages), want)
		}
	}
}

func TestDisplayComesInPages(t *testing.T) {
	const queues = 2*commands.MaxPage + 3
	r := newRig(t)
	send := fill(r, 0, nil)
	send(&commands.Alter{Admin: commands.Admin{Type: attr.QMgr}, Settings: attr.Settings{count(attr.MaxHandles, 9999)}})
	for i := range queues {
		send(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: fmt.Sprint("Q", i)}},
			&commands.Open{Name: "Q0", Options: mq.Output}, &commands.Subscribe{Topic: commands.Topic{String: fmt.Sprint("t/", i)}})
	}
	for _, admin := range []commands.Admin{
		{Type: attr.QLocal, Name: "Q*"}, {Type: attr.QHandleStatus, Name: "Q*"}, {Type: attr.SubStatus, Name: "*"},
		{Type: attr.TopicStatus, Name: "t/#"}, {Type: attr.TopicSubStatus, Name: "+/+"},
	} {
		rows := 0
		for cmd, more := (&commands.Display{Admin: admin}), true; more; {
			reply := r.m.Query("", cmd)
			rows, cmd.After, more = rows+len(reply.Objects), reply.Next, reply.More
		}
		if rows != queues {
			t.Errorf("%v(%s) has %d rows, want %d", admin.Type, admin.Name, rows, queues)
		}
	}
}

// BenchmarkPublish publishes to one subscriber among few, and among many.
func BenchmarkPublish(b *testing.B) {
	for _, subscriptions := range []int{10, 100_000} {
		b.Run(fmt.Sprint(subscriptions), func(b *testing.B) {
			r := newRig(b)
			send := fill(r, 0, nil)
			send(&commands.Alter{Admin: commands.Admin{Type: attr.QLocal, Name: "A"}, Settings: attr.Settings{count(attr.MaxDepth, 999_999_999)}})
			for i := range subscriptions {
				send(&commands.Define{
					Admin:    commands.Admin{Type: attr.Sub, Name: fmt.Sprint(i)},
					Settings: attr.Settings{word(attr.TopicStr, fmt.Sprintf("prices/%d/#", i)), word(attr.Destination, "A")},
				})
			}
			for b.Loop() {
				r.log = r.log[:1]
				send(&commands.Put{Topic: commands.Topic{String: "prices/7/bid"}})
			}
		})
	}
}

// A durable subscriber that is away for 4 hours, at 50 publications a second,
// needs MAXDEPTH(720000). The next publication is refused, not lost.
func TestBacklogOfFourHours(t *testing.T) {
	const perSecond, depth = 50, 4 * 60 * 60 * 50
	r := newRig(t)
	send := fill(r, 0, nil)
	send(&commands.Alter{Admin: commands.Admin{Type: attr.QLocal, Name: "A"}, Settings: attr.Settings{count(attr.MaxDepth, depth)}},
		&commands.Define{
			Admin:    commands.Admin{Type: attr.Sub, Name: "S"},
			Settings: attr.Settings{word(attr.TopicStr, "finance/#"), word(attr.Destination, "A")},
		})
	publish := &commands.Put{Topic: commands.Topic{String: "finance/payment"}}
	minute := slices.Repeat([]commands.Command{publish}, 60*perSecond)
	for range depth / len(minute) {
		r.clock += int64(time.Minute)
		send(minute...)
	}
	if refused := send(publish).Outcomes[0].Refusal; countMessages(r.m) != depth || refused == nil || refused.Reason != mq.PublicationFailure {
		t.Fatalf("%d messages are kept, and the next gives %+v", countMessages(r.m), refused)
	}
}

func TestFanOutEndsABatchEarly(t *testing.T) {
	const messages, subscriptions = 400, 100
	r := newRig(t)
	send := fill(r, messages, func(int) mq.Message { return mq.Message{} })
	send(&commands.Define{Admin: commands.Admin{Type: attr.Topic, Name: "T"}, Settings: attr.Settings{word(attr.TopicStr, "t")}},
		&commands.Define{Admin: commands.Admin{Type: attr.QAlias, Name: "T"}, Settings: attr.Settings{word(attr.Target, "T"), word(attr.TargetType, "TOPIC")}})
	for range subscriptions {
		send(&commands.Subscribe{Topic: commands.Topic{String: "t"}})
	}
	var counts []int
	for move, more := (&commands.Move{From: "A", To: "T"}), true; more; {
		reply := send(move).Replies[0]
		counts, move.After, more = append(counts, reply.Count), reply.Cursor, reply.More
	}
	if !slices.Equal(counts, []int{163, 163, 74}) || countMessages(r.m) != messages*subscriptions {
		t.Fatalf("the batches were %v, and made %d messages", counts, countMessages(r.m))
	}
}

func TestLongPropertiesShortenASlice(t *testing.T) {
	const messages, propertyBytes = 100, 32 << 10
	r := newRig(t)
	long := mq.Message{Properties: mq.Properties{"note": mq.ValueOf(strings.Repeat("x", propertyBytes))}}
	send := fill(r, messages, func(int) mq.Message { return long })
	replies := send(&commands.Get{Handle: 2, Match: commands.Match{Selector: "note = 'y'"}}).Replies
	entries := 1
	for ; len(replies) == 0; entries++ {
		replies = r.apply(commands.Envelope{Command: &commands.Tick{}}).Replies
	}
	const inASlice = searchBudget * unpackBytes / propertyBytes
	if entries < messages/inASlice || replies[0].Refusal.Reason != mq.NoMessageAvailable {
		t.Fatalf("the search took %d entries, and ended with %+v", entries, replies[0])
	}
}

func TestBrowsesOfAnEntryShareItsBudget(t *testing.T) {
	r := newRig(t)
	send := fill(r, scanBudget, func(int) mq.Message { return mq.Message{} })
	handle := send(&commands.Open{Name: "A", Options: mq.Browse}).Replies[0].Seq
	queue, _ := r.m.qmgrs[0].queues.Get("A")
	first := uint64(queue.store.seek(0).at)
	browse := commands.Envelope{Conn: 1, Command: &commands.Browse{Handle: handle, Match: commands.Match{Selector: "wanted"}}}
	for range 2 {
		var passed []uint64
		for _, reply := range r.apply(browse, browse, browse).Replies {
			passed = append(passed, reply.Cursor-first+1)
		}
		const least = leastBrowseBudget / unpackCost
		if want := []uint64{scanBudget / unpackCost, least, least}; !slices.Equal(passed, want) {
			t.Fatalf("the browses passed over %v messages, want %v", passed, want)
		}
	}
}

func TestALargeCreditIsServedInSlices(t *testing.T) {
	const inASlice = searchBudget / unpackCost
	r := newRig(t)
	send := fill(r, 3*inASlice, func(int) mq.Message { return mq.Message{} })
	effects := send(&commands.Consume{Handle: 2, Messages: 2*inASlice + 1, Bytes: 1})
	twin := r.restore(encode(t, r.m.Freeze()))
	var counts []int
	var last uint64
	for ; len(effects.Events) > 0; effects = r.apply(commands.Envelope{Command: &commands.Tick{}}) {
		counts = append(counts, len(effects.Events))
		for _, event := range effects.Events {
			if serial := serialOf(event.MsgID); event.Kind != EventDelivered || last != 0 && serial != last+1 {
				t.Fatalf("message %d was followed by %+v", last, event)
			}
			last = serialOf(event.MsgID)
		}
	}
	if _, due := r.m.Due(); due || !slices.Equal(counts, []int{inASlice, inASlice, 1}) {
		t.Fatalf("the entries delivered %v, and more is due: %t", counts, due)
	}
	r.requireSameState(r.replay(twin), "a restore in the middle of the deliveries")
}
