package client_test

import (
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

func TestIdempotentPutFromARestartedApplication(t *testing.T) {
	r := newRig(t, 1)
	var duplicate bool
	options := []client.PutOption{client.IdempotencyKey("pay-17"), client.ReportDuplicate(&duplicate)}
	first, err := r.admin.Put(r.ctx, "Q", mq.Text("first"), options...)
	if r.ok(err); duplicate {
		t.Error("the first put is a duplicate")
	}
	again, err := r.open(r.connect(r.addresses()), "Q").PutAsync(r.ctx, mq.Text("again"), options...).Wait(r.ctx)
	if r.ok(err); !duplicate || again != first {
		t.Errorf("the second put gave %v, duplicate %v; the first gave %v", again, duplicate, first)
	}
	r.fails(errorOf(r.admin.Put(r.ctx, "Q", mq.Text("x"), client.IdempotencyKey(""))), mq.OptionsError)
	r.fails(r.admin.Begin().PutTo(r.ctx, "Q", mq.Text("x"), client.IdempotencyKey("k")), mq.OptionsError)
	r.holds("Q", "first")
}

func TestIdempotentCommit(t *testing.T) {
	r := newRig(t, 1)
	commit := func(key string, bodies ...string) (duplicate bool, err error) {
		tx := r.admin.Begin()
		for _, body := range bodies {
			r.ok(tx.PutTo(r.ctx, "Q", mq.Text(body)))
		}
		err = tx.Commit(r.ctx, client.IdempotencyKey(key), client.ReportDuplicate(&duplicate))
		return duplicate, err
	}
	for i, bodies := range [][]string{{"a", "b"}, {"c"}, nil} {
		if duplicate, err := commit("batch", bodies...); err != nil || duplicate != (i > 0) {
			t.Errorf("commit %d: duplicate %v, %v", i+1, duplicate, err)
		}
	}
	r.fails(errorOf(commit("", "d")), mq.BackedOut, mq.OptionsError)
	r.holds("Q", "a", "b")
}
