package web_test

import (
	"context"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/internal/door/web"
	"raftmq/internal/server"
)

func TestThePoolClosesItsSurplusAndWhatIsIdle(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s, err := server.Start(server.Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Stop() }()
	var conns [3]*client.Conn
	for i := range conns {
		if conns[i], err = client.Connect(ctx, s.Address()); err != nil {
			t.Fatal(err)
		}
		defer conns[i].Close()
	}
	surplus, kept, idle := conns[0], conns[1], conns[2]
	web.FillPool(1, time.Hour, surplus, kept)
	web.FillPool(1, time.Millisecond, idle)
	for name, conn := range map[string]*client.Conn{"surplus": surplus, "idle": idle} {
		select {
		case <-conn.Done():
		case <-ctx.Done():
			t.Errorf("the %s connection is still open", name)
		}
	}
	if err := kept.Err(); err != nil {
		t.Errorf("the connection that fits has ended: %v", err)
	}
}
