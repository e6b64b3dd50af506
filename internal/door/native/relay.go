package native

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"raftmq/internal/wire"
)

// relay passes frames between the client and the leader, until either goes or
// the leadership changes. It passes only whole frames, so that it can add its
// own to say that the client has hung up.
func (s *socket) relay(ctx context.Context, conn net.Conn, connect *wire.Connect, changed <-chan struct{}) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tasks.Go(func() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
		// The leader's first: it must not take the client's reaction for a hang-up.
		conn.Close()
		_ = s.conn.SetReadDeadline(time.Now())
		_ = s.conn.SetWriteDeadline(time.Now().Add(lastWordsTimeout))
	})

	leader := &wire.Socket{Conn: conn, In: wire.NewReader(conn), Out: wire.NewWriter(conn)}
	err := leader.Greet()
	if err == nil {
		err = leader.Out.Send(connect)
	}
	if err != nil {
		return &wire.Fault{Text: fmt.Sprintf("relaying to the leader: %v", err)}
	}

	tasks.Go(func() {
		// A client that cannot be written is left for its reader to diagnose.
		if readErr, _ := pump(leader.In, s.out, wire.MaxReplyBytes); readErr != nil {
			stop()
		}
	})
	readErr, writeErr := pump(s.in, leader.Out, wire.MaxRequestBytes)
	if writeErr != nil {
		return writeErr
	}
	if hungUp(readErr) && conn.SetWriteDeadline(time.Now().Add(lastWordsTimeout)) == nil && leader.Out.Frame(wire.TypeHangUp, nil) == nil {
		_ = leader.Out.Flush() // without it the lease is only longer
	}
	return readErr
}

// pump copies frames until one side fails.
func pump(in *wire.Reader, out *wire.Writer, limit int) (readErr, writeErr error) {
	for {
		t, payload, err := in.Next(limit)
		if err != nil {
			return err, nil
		}
		if err = out.Frame(t, payload); err == nil && !in.Ready() {
			err = out.Flush()
		}
		if err != nil {
			return nil, err
		}
	}
}
