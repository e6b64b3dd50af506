package channel

import (
	"context"
	"fmt"
	"time"

	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// request is a command or a batch for the receiver. With neither it is a ping.
type request struct {
	command commands.Command

	batch   []*flight
	handle  uint64
	attempt int
}

// writer sends a link's requests, and reads each body from the log only as the
// socket takes it.
type writer struct {
	*remote
	node     Node
	seq      uint64
	transfer commands.Transfer // reused
}

// run leaves it to the reader to say why a socket cannot be written, since that
// may yet get the node's last words.
func (w *writer) run(ctx context.Context, channel string) error {
	out := w.socket.Out
	for broken := out.Send(newConnect(channel)); broken == nil; {
		next, _ := w.requests.next()
		switch {
		case next == nil:
			broken = out.Flush()
			select {
			case <-w.requests.ready:
			case <-ctx.Done():
				return nil
			}
		case next.command != nil:
			broken = w.write(next.command, nil)
		case next.batch == nil:
			broken = out.Frame(wire.TypePing, nil)
		default:
			if broken = w.writeBatch(next); reasonOf(broken) == mq.ObjectDamaged {
				return broken
			}
		}
	}
	return nil
}

func (w *writer) write(cmd commands.Command, body []byte) error {
	w.seq++
	out := w.socket.Out
	envelope := commands.Envelope{Seq: w.seq, Confirm: w.received.Load(), Command: cmd}
	if _, err := out.Write(wire.AppendRequest(out.AvailableBuffer(), &envelope, len(body))); err != nil {
		return err
	}
	_, err := out.Write(body)
	return err
}

func (w *writer) writeBatch(r *request) error {
	for i, f := range r.batch {
		last, chunks, err := w.writeChunks(f.Stored)
		if err != nil {
			return err
		}
		w.transfer = commands.Transfer{
			Handle: r.handle, Number: f.number, Last: i == len(r.batch)-1, Attempt: r.attempt, Chunks: chunks, Message: f.Message,
		}
		if expiry := &w.transfer.Message.Expiry; *expiry > 0 {
			*expiry = max(*expiry-time.Since(f.delivered), 1) // zero would be for ever
		}
		if err := w.write(&w.transfer, last); err != nil {
			return err
		}
	}
	return nil
}

// writeChunks sends all of a body but its last piece, which it returns.
func (w *writer) writeChunks(stored *commands.Stored) (last []byte, chunks int, err error) {
	last = stored.Message.Body // of a message that the broker made, which is short
	left := stored.Length - len(last)
	for _, extent := range stored.Extents {
		if extent.Length == 0 {
			continue
		}
		if len(last) > 0 {
			if err := w.write(&commands.Chunk{}, last); err != nil {
				return nil, 0, err
			}
			chunks++
		}
		if last, err = w.node.ReadBody(extent); err != nil {
			return nil, 0, damaged(stored, err)
		}
		left -= len(last)
	}
	if left != 0 {
		return nil, 0, damaged(stored, fmt.Errorf("the log lacks its last %d bytes", left))
	}
	return last, chunks, nil
}

func damaged(stored *commands.Stored, cause error) error {
	return &mq.Error{Reason: mq.ObjectDamaged, Detail: fmt.Sprintf("the body of message %s cannot be read: %v", stored.Message.MsgID, cause)}
}
