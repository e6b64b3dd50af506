package client_test

import (
	"encoding/json"
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

func TestMoveCountsAcrossBatches(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QLOCAL(TO) MAXDEPTH(10000)")
	bodies := numbers(12000)
	r.fill(r.open(r.admin, "Q"), bodies...)
	if moved, err := r.admin.Move(r.ctx, "Q", "TO", client.Limit(4500)); err != nil || moved != 4500 {
		t.Fatalf("moved %d, %v", moved, err)
	}
	moved, err := r.admin.Move(r.ctx, "Q", "TO")
	if r.fails(err, mq.QueueFull); moved == 0 {
		t.Fatal("no batch was moved before the refusal")
	}
	r.holds("TO", bodies[:4500+moved]...)
	r.holds("Q", bodies[4500+moved:]...)
	r.fails(errorOf(r.admin.Move(r.ctx, "Q", "")), mq.ObjectNameError)
	r.fails(errorOf(r.admin.MoveBack(r.ctx, "Q")), mq.DeadLetterHeaderError)
}

func TestPoisonMessageIsMovedAsideAndBack(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QLOCAL(ASIDE)")
	r.mqsc("ALTER QLOCAL(Q) BOTHRESH(1) BOQNAME(ASIDE)")
	q := r.open(r.admin, "Q")
	r.fill(q, "sound")
	r.ok(errorOf(q.Put(r.ctx, &mq.Message{Body: []byte("poison"), Properties: mq.Properties{"bad": mq.ValueOf(true)}})))
	tx := r.admin.Begin()
	r.ok(errorOf(tx.Get(r.ctx, q, client.Selector("bad = TRUE"))))
	r.ok(tx.Backout(r.ctx))
	r.holds("Q", "sound")
	if moved, err := r.admin.MoveBack(r.ctx, "ASIDE"); err != nil || moved != 1 {
		t.Fatalf("moved %d, %v", moved, err)
	}
	r.holds("Q", "sound", "poison")
}

func TestEventMessageHasItsBody(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("ALTER QMGR CONFIGEV(ENABLED)")
	r.mqsc("DEFINE QLOCAL(NEW)")
	if event := r.await(r.open(r.admin, "SYSTEM.ADMIN.CONFIG.EVENT")); !json.Valid(event.Body) {
		t.Errorf("the event's body is %q", event.Body)
	}
}
