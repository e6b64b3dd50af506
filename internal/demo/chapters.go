package demo

import (
	"fmt"
	"time"

	"raftmq/internal/bench"
	"raftmq/mq"
)

const (
	copyLifetime = 2 * time.Second
	loadWindow   = 64
	loadBytes    = 256
	timeLayout   = "2006-01-02T15:04:05.000000Z07:00"
)

func (t *tour) bestEffort() {
	t.heading("2. A streaming queue, best effort", "STREAMQ copies each message to a second queue. With BESTEF, a full copy\nqueue never troubles the application.")
	t.mqsc("DEFINE QLOCAL(ANALYTICS) MAXDEPTH(2)")
	t.mqsc("DEFINE QLOCAL(ORDERS) STREAMQ(ANALYTICS) STRMQOS(BESTEF)")
	t.put("ORDERS", "order 1", nil)
	t.put("ORDERS", "order 2", nil)
	t.put("ORDERS", "order 3", nil)
	t.showDepths("ORDERS", 3, "ANALYTICS", 2)
}

func (t *tour) mustDuplicate() {
	t.heading("3. Both or neither", "With MUSTDUP, a message reaches both queues or the put is refused.")
	t.mqsc("DEFINE QLOCAL(LEDGER) MAXDEPTH(2)")
	t.mqsc("DEFINE QLOCAL(PAYMENTS) STREAMQ(LEDGER) STRMQOS(MUSTDUP)")
	t.paying = time.Now()
	t.put("PAYMENTS", "payment 1", nil)
	t.put("PAYMENTS", "payment 2", nil)
	t.put("PAYMENTS", "payment 3", mq.QueueFull)
	t.declined = time.Now()
	t.showDepths("PAYMENTS", 2, "LEDGER", 2)
}

func (t *tour) capExpiry() {
	t.heading("4. Copies that expire", "CAPEXPRY limits how long a copy lives, so an unread copy queue empties itself.")
	t.mqsc(fmt.Sprintf("DEFINE QLOCAL(RECENT) CAPEXPRY(%v)", copyLifetime))
	t.mqsc("DEFINE QLOCAL(QUOTES) STREAMQ(RECENT) STRMQOS(MUSTDUP)")
	start := time.Now()
	t.put("QUOTES", "quote 1", nil)
	t.say("    => QUOTES holds %s and RECENT holds %s", t.depth("QUOTES"), t.depth("RECENT"))
	for t.ok() && t.depth("RECENT") != "0" {
		time.Sleep(50 * time.Millisecond)
	}
	lived := time.Since(start)
	t.say("    %.1f s later:", lived.Seconds())
	t.showDepths("QUOTES", 1, "RECENT", 0)
	if lived < copyLifetime {
		t.check(fmt.Errorf("the copy was gone after %v, before its time", lived))
	}
}

func (t *tour) failover() {
	t.heading("5. Kill the leader", fmt.Sprintf("A producer keeps %d numbered payments in flight. It has no retry logic:\nto a client, a failover is only a pause.", loadWindow))
	t.mqsc("CLEAR QLOCAL(PAYMENTS)")
	t.mqsc("CLEAR QLOCAL(LEDGER)")
	t.mqsc("ALTER QLOCAL(PAYMENTS) MAXDEPTH(999999999)")
	t.mqsc("ALTER QLOCAL(LEDGER) MAXDEPTH(999999999)")
	payments, err := t.conn.Open(t.ctx, "PAYMENTS", mq.Input|mq.Output)
	if !t.check(err) {
		return
	}
	if t.killed, err = t.nodes.Settle(t.ctx); !t.check(err) {
		return
	}
	sequence := &bench.Sequence{Size: loadBytes, Window: loadWindow}
	pause, err := sequence.Across(t.ctx, payments, func() error {
		t.nodes.Kill(t.killed)
		t.say("    kill -9 %d    (%s, the leader, with puts in flight)", t.nodes.PID(t.killed), t.nodes.Name(t.killed))
		return nil
	})
	if !t.check(err) {
		return
	}
	leader, err := t.nodes.Leader(t.ctx)
	t.check(err)
	t.say("    => %s took over. The longest pause between acknowledgements: %d ms", t.nodes.Name(leader), pause.Milliseconds())
	t.say("    => %d puts were acknowledged, and none failed. Reading both queues back:", sequence.Stored)
	t.count(sequence, "PAYMENTS")
	t.count(sequence, "LEDGER")
}

func (t *tour) count(sequence *bench.Sequence, name string) {
	queue, err := t.conn.Open(t.ctx, name, mq.Input)
	if !t.check(err) {
		return
	}
	tally, err := sequence.Drain(t.ctx, queue)
	t.check(err)
	t.say("    => %-9s %v", name+":", tally)
	t.check(tally.Err())
}

func (t *tour) replay() {
	dead := t.nodes.Name(t.killed)
	t.heading("6. Replay the log", fmt.Sprintf("The log is also the audit record. All of this comes from the files of %s,\nwhich is still dead. Who tried to pay in part 3, and what came of it?", dead))
	t.command("2053", "audit", "log", "--data", dead, "--from", t.paying.Format(timeLayout), "--to", t.declined.Format(timeLayout))
	t.say("\nLEDGER is empty now. What did it hold when that payment was refused?\n")
	t.command("CURDEPTH(2)", "audit", "at", "--data", dead, t.declined.Format(timeLayout), "DISPLAY QLOCAL(LEDGER) CURDEPTH MAXDEPTH")
	t.say("\nHas anyone changed the record? Each entry is under a SHA-256 chain.\n")
	t.command("Verified", "audit", "verify", "--data", dead)
}
