package native

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"raftmq/internal/wire"
)

// bytesStall ends a backup whose reader has stopped, since it keeps the node from
// dropping history.
const bytesStall = 2 * time.Minute

// Call answers a wire.Call: it passes each item to emit, which encodes it as
// JSON unless it is wire.Bytes or wire.Push. Its ctx ends when the caller goes
// away.
type Call func(ctx context.Context, args json.RawMessage, emit func(item any) error) error

func (s *socket) call(ctx context.Context, request *wire.CallRequest) error {
	call := s.Calls[request.Name]
	if call == nil {
		return s.out.Send(wire.EndOf(fmt.Errorf("node %s does not know the call %.64q", s.Name, request.Name)))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		// The caller has nothing more to say, so this ends with the socket.
		_, _, _ = s.in.Next(0)
		cancel()
	}()
	return s.out.Send(wire.EndOf(call(ctx, json.RawMessage(request.Args), s.emit)))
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
