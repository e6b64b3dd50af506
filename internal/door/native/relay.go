package native

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"raftmq/commands"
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
		if readErr, _ := pump(s.fromLeader(leader.In), leader.In, s.out); readErr != nil {
			stop()
		}
	})
	readErr, writeErr := pump(s.next, s.in, leader.Out)
	if writeErr != nil {
		return writeErr
	}
	if hungUp(readErr) && conn.SetWriteDeadline(time.Now().Add(lastWordsTimeout)) == nil && leader.Out.Frame(wire.TypeHangUp, nil) == nil {
		_ = leader.Out.Flush() // without it the lease is only longer
	}
	return readErr
}

type frames func() (wire.Type, []byte, error)

// fromLeader reads the leader's frames, and learns from them that the client has logged in.
func (s *socket) fromLeader(in *wire.Reader) frames {
	return func() (wire.Type, []byte, error) {
		t, payload, err := in.Next(wire.MaxReplyBytes)
		if err == nil && t == wire.TypeReply && !s.loggedIn.Load() {
			var reply commands.Reply
			if _, err := commands.DecodeReply(payload, &reply); err == nil && welcomes(&reply) {
				s.noteLogin()
			}
		}
		return t, payload, err
	}
}

// pump copies the frames that next reads from in, until one side fails.
func pump(next frames, in *wire.Reader, out *wire.Writer) (readErr, writeErr error) {
	for {
		t, payload, err := next()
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
