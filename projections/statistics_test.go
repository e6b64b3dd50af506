package projections

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
)

// watched is a state machine with one connection, and its statistics.
type watched struct {
	*Statistics
	t           testing.TB
	m           fsm.Machine
	now         time.Time
	seq         uint64
	inspections []time.Duration
}

func watch(t testing.TB, queues int) *watched {
	w := &watched{t: t, m: fsm.New(), now: noon}
	w.Statistics = NewStatistics(func(read func(fsm.Machine)) {
		began := time.Now()
		read(w.m)
		w.inspections = append(w.inspections, time.Since(began))
	})
	w.apply(commands.Envelope{Command: &commands.Init{QueueManagers: []string{"QM1"}, Rules: fsm.Rules}}, commands.Envelope{Conn: 1, Command: &commands.Connect{}})
	for i := range queues {
		w.send(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: queueName(i)}})
	}
	return w
}

func queueName(i int) string { return fmt.Sprintf("Q%05d", i) }

func (w *watched) apply(envelopes ...commands.Envelope) {
	effects, err := w.m.Apply(&commands.Entry{Index: w.m.Index() + 1, Wall: w.now.UnixNano(), Clock: w.now.UnixNano(), Commands: envelopes}, false)
	if err != nil || effects.Outcomes[0].Status != fsm.Done {
		w.t.Fatalf("applying: %v, %+v", err, effects)
	}
}

func (w *watched) send(cmd commands.Command) {
	w.seq++
	w.apply(commands.Envelope{Conn: 1, Seq: w.seq, Confirm: 1 << 60, Command: cmd})
}

func (w *watched) put(queue, count int) {
	for range count {
		w.send(&commands.Put{Queue: queueName(queue)})
	}
}

// step lets time pass, however long a census may have seemed to take on a busy machine.
func (w *watched) step() {
	if w.now = w.now.Add(Step); w.census != nil {
		w.census.cost = 0
	}
	w.Record(w.now)
}

func texts(points []Point) (all []string) {
	for _, p := range points {
		all = append(all, fmt.Sprintf("%v +%v -%v =%d", p.Time.Sub(noon), p.PutRate, p.GetRate, p.Depth))
	}
	return all
}

func (w *watched) requireHistory(queue int, want ...string) {
	w.t.Helper()
	s := w.Sample(w.now)
	if got := texts(s.QueueHistory(s.QMgrs[0].Queue(queueName(queue)))); !slices.Equal(got, want) {
		w.t.Errorf("queue %d has the history %q, want %q", queue, got, want)
	}
}

func TestHistoryAndRates(t *testing.T) {
	w := watch(t, 3)
	w.put(0, 7) // before the first step, so it is no rate
	w.step()
	w.step()
	w.put(0, 10)
	w.step()
	w.send(&commands.Move{From: queueName(0), To: queueName(1), Limit: 5})
	w.step()
	s := w.Sample(w.now)
	if got := s.QueueRates(s.QMgrs[0].Queue(queueName(0))); got != (Rates{Get: 1}) {
		t.Errorf("the rates are %+v", got)
	}
	w.now = w.now.Add(Step / 5)
	w.send(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: queueName(3)}})
	w.now = w.now.Add(-Step / 5)
	w.step()
	w.requireHistory(0, "10s +0 -0 =7", "15s +2 -0 =17", "20s +0 -1 =12", "25s +0 -0 =12")
	w.requireHistory(1, "10s +0 -0 =0", "15s +0 -0 =0", "20s +1 -0 =5", "25s +0 -0 =5")
	w.requireHistory(3, "25s +0 -0 =0")
	s = w.Sample(w.now)
	if got, want := texts(s.QMgrHistory(&s.QMgrs[0])), []string{"10s +0 -0 =7", "15s +2 -0 =17", "20s +1 -1 =17", "25s +0 -0 =17"}; !slices.Equal(got, want) {
		t.Errorf("the queue manager has the history %q", got)
	}
	if got := s.QMgrRates(&s.QMgrs[0]); got != (Rates{}) {
		t.Errorf("after a quiet step the rates are %+v", got)
	}
}

func TestHistoryIsBoundedAndInventsNothing(t *testing.T) {
	const queues = 2 * maxChanges
	w := watch(t, queues)
	w.step()
	w.step()
	for i := range queues {
		w.put(i, 1)
	}
	w.put(queues-1, 9)
	w.step()
	w.step()
	if kept := len(w.steps[1].changes); kept > maxChanges+1 {
		t.Errorf("a step keeps %d changes", kept)
	}
	w.requireHistory(queues-1, "10s +0 -0 =0", "15s +2 -0 =10", "20s +0 -0 =10")
	w.requireHistory(queues-2, "20s +0 -0 =1")
	for range maxSteps {
		w.step()
	}
	if len(w.steps) != maxSteps {
		t.Errorf("%d steps are kept", len(w.steps))
	}
}

func TestACensusIsReadInPagesAndShared(t *testing.T) {
	const queues = 10 * pageRows
	w := watch(t, queues)
	first := w.Sample(w.now)
	if len(w.inspections) < queues/pageRows {
		t.Errorf("the census took %d turns", len(w.inspections))
	}
	for i := range queues {
		if first.QMgrs[0].Queue(queueName(i)) == nil || len(first.QMgrs[0].Queues) != first.QMgrs[0].QueueCount {
			t.Fatalf("queue %d is missing, or one is there twice", i)
		}
	}
	w.inspections, w.now = nil, w.now.Add(time.Hour)
	if idle := w.Sample(w.now); idle.Census != first.Census || !idle.Time.Equal(w.now) || len(w.inspections) != 1 {
		t.Errorf("an idle machine was read again, in %d turns", len(w.inspections))
	}
	w.put(0, 1)
	w.census.cost = time.Millisecond
	if w.Sample(w.now.Add(time.Millisecond)).Census != first.Census {
		t.Error("a census was taken with no rest")
	}
	if depth := w.Sample(w.now.Add(restFactor * time.Millisecond)).QMgrs[0].Depth; depth != 1 {
		t.Errorf("after the rest the depth is %d", depth)
	}
}

func BenchmarkCensusOf10000Queues(b *testing.B) {
	w := watch(b, 10_000)
	for i := range 10_000 {
		w.put(i, 1)
	}
	for b.Loop() {
		takeCensus(w.inspect)
	}
	slices.Sort(w.inspections)
	b.ReportMetric(float64(w.inspections[len(w.inspections)*99/100].Microseconds()), "µs-p99-hold")
}
