package native

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"raftmq/fsm"
	"raftmq/internal/wire"
)

// bytesStall ends a backup whose reader has stopped, since it keeps the node from
// dropping history.
const bytesStall = 2 * time.Minute

// Call is a request that a node answers by itself.
type Call struct {
	For   Access
	Serve Handler
	// Describe, if set, puts the arguments into words for the audit.
	Describe func(args json.RawMessage) string
}

// Handler answers a call that has been allowed. Its ctx ends when the caller goes
// away, or loses its authority.
type Handler func(ctx context.Context, request Request) error

// Request is one call.
type Request struct {
	Args json.RawMessage
	// Emit sends an item, as JSON unless it is wire.Bytes or wire.Push.
	Emit func(item any) error
	// MayRead is the caller's fsm.Caller.MayRead.
	MayRead func(qmgr, queue, topic string) bool
	// Caller is nil only on a node that has no state.
	Caller *fsm.Caller
}

func (s *socket) call(ctx context.Context, login wire.Login) error {
	c, failure := s.meet(ctx, login)
	// The request is read whatever came of that: closing on unread bytes could lose the answer.
	var request wire.CallRequest
	t, payload, err := s.next()
	if err == nil {
		err = cmp.Or(wire.Decode(t, payload, &request), s.conn.SetDeadline(time.Time{}))
	}
	if err != nil {
		return err
	}
	if failure == nil {
		failure = c.answer(ctx, &request)
	}
	return s.out.Send(wire.EndOf(failure))
}

func (c *caller) answer(ctx context.Context, request *wire.CallRequest) error {
	call, known := c.Calls[request.Name]
	if !known {
		return fmt.Errorf("node %s does not know the call %.64q", c.Name, request.Name)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		// The caller has nothing more to say, so this ends with the socket.
		_, _, _ = c.in.Next(0)
		end(nil)
	}()
	if err := c.permit(ctx, request, call); err != nil {
		return err
	}
	go c.review(ctx, call.For, end)
	err := call.Serve(ctx, Request{Args: json.RawMessage(request.Args), MayRead: c.mayRead, Caller: c.permitted.Load(), Emit: func(item any) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return c.emit(item)
	}})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *socket) emit(item any) error {
	if _, ok := item.(wire.Push); ok {
		return s.out.Flush()
	}
	if raw, ok := item.(wire.Bytes); ok {
		for piece := range slices.Chunk(raw, wire.MaxRequestBytes) {
			if err := s.conn.SetWriteDeadline(time.Now().Add(bytesStall)); err != nil {
				return err
			}
			if err := s.out.Frame(wire.TypeBody, piece); err != nil {
				return err
			}
		}
		return nil
	}
	encoded, err := json.Marshal(item)
	if err != nil {
		return err
	}
	if len(encoded) > wire.MaxReplyBytes {
		return fmt.Errorf("the answer has %d bytes, and the limit is %d; ask for less", len(encoded), wire.MaxReplyBytes)
	}
	return s.out.Frame(wire.TypeItem, encoded)
}
