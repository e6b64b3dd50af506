//go:build unix

package inspect

import (
	"errors"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/jepsen/internal/history"
	"raftmq/jepsen/internal/workload"
	"raftmq/mq"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARealCluster(t *testing.T) {
	ctx, binary := t.Context(), filepath.Join(t.TempDir(), "raftmq")
	if output, err := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary, "raftmq/cmd/raftmq").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	nodes, err := localcluster.Start(ctx, localcluster.Options{Executable: binary})
	must(t, err)
	defer func() { must(t, nodes.Close()) }()
	conn, err := client.Connect(ctx, nodes.Servers(), client.WithApplication("app"), client.WithUser("ann"))
	must(t, err)
	_, err = conn.MQSC(ctx, "DEFINE QLOCAL(Q) MAXDEPTH(1)")
	must(t, err)
	q, err := conn.Open(ctx, "Q", mq.Input|mq.Output)
	must(t, err)
	id, err := q.Put(ctx, &mq.Message{Body: workload.Body(1)})
	must(t, err)
	if _, err := q.Put(ctx, &mq.Message{Body: workload.Body(2)}); !errors.Is(err, mq.QueueFull) {
		t.Fatalf("the second put: %v", err)
	}
	must(t, conn.Transact(ctx, func(tx *client.Tx) error {
		_, err := tx.Get(ctx, q)
		return err
	}))
	must(t, conn.Close())
	_, err = nodes.Settle(ctx)
	must(t, err)

	found, err := Cluster(ctx, binary, nodes)
	must(t, err)
	if found.Complaint != "" || len(found.Replicas) != 3 || found.Trail.Error != "" {
		t.Fatalf("found %+v", found)
	}
	for _, node := range found.Replicas {
		if node.Live.Digest == "" || node.Live != found.Replicas[0].Live || node.Replayed != node.Live {
			t.Errorf("%+v, and the first ran with %v", node, found.Replicas[0].Live)
		}
	}
	var got []history.Record
	for _, r := range found.Trail.Records {
		if r.Conn == "app" && r.User == "ann" && r.Outcome != "repeated" {
			got = append(got, history.Record{Kind: r.Kind, Reason: r.Reason, Value: r.Value, MsgID: r.MsgID, UOW: r.UOW, Deliveries: r.Deliveries})
		}
	}
	want := []history.Record{
		{Kind: history.RecordPut, Value: 1, MsgID: id.String()},
		{Kind: history.RecordPut, Value: 2, Reason: mq.QueueFull},
		{Kind: "get", Deliveries: []history.Delivery{{Conn: "app", MsgID: id.String()}}},
		{Kind: history.RecordCommit, UOW: 1},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the trail has\n%+v, want\n%+v", got, want)
	}

	var node history.Replica
	if (auditor{binary}).replay(ctx, t.TempDir(), &node); !strings.Contains(node.ReplayError, "has no journal") {
		t.Errorf("the replay of an empty folder: %+v", node)
	}
}
