package client_test

import (
	"errors"
	"os"
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

// restoreLater copies the only node's directory, and returns what puts it back.
func (r *rig) restoreLater() (restore func()) {
	dir, kept := r.configs[0].DataDir, r.TempDir()
	r.stop(0)
	r.ok(os.CopyFS(kept, os.DirFS(dir)))
	r.start(0)
	return func() {
		r.stop(0)
		r.ok(os.RemoveAll(dir))
		r.ok(os.CopyFS(dir, os.DirFS(kept)))
		r.start(0)
	}
}

func TestConnectionEndsWhenItsCallsAreRolledBack(t *testing.T) {
	r := newRig(t, 1)
	q := r.open(r.connect(r.addresses(), client.WithLease(patience)), "Q")
	restore := r.restoreLater()
	r.fill(q, "lost")
	restore()
	// This put is in doubt as well, if it went to the old socket before that was found closed.
	if _, err := q.Put(r.ctx, mq.Text("refused")); !errors.Is(err, mq.ConnectionBroken) {
		t.Fatalf("the first put after the restore gave %v", err)
	}
	_, err := q.Put(r.ctx, mq.Text("refused"))
	r.fails(err, mq.ConnectionBroken)
}
