package native

import (
	"fmt"
	"slices"

	"raftmq/commands"
	"raftmq/internal/wire"
)

// write sends replies until the session is closed and none is left. It flushes
// only when it would otherwise wait, so that a busy socket gets few, full writes.
func (s *session) write() error {
	var batch []commands.Reply
	for {
		var pong bool
		if batch, pong = s.take(batch[:0]); len(batch) == 0 && !pong {
			if err := s.out.Flush(); err != nil || !s.awaitWork() {
				return err
			}
		}
		if pong {
			if err := s.out.Frame(wire.TypePong, nil); err != nil {
				return err
			}
		}
		reads := 0
		for i := range batch {
			if err := s.writeReply(&batch[i]); err != nil {
				return err
			}
			if batch[i].Kind == commands.ReadAnswer {
				reads++
			}
		}
		s.wrote(len(batch), reads)
		clear(batch)
	}
}

// take swaps an empty slice for the replies that have gathered.
func (s *session) take(empty []commands.Reply) (replies []commands.Reply, pong bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	replies, pong = s.replies, s.pongDue
	s.replies, s.pongDue = empty, false
	return replies, pong
}

// awaitWork returns false once there will be no more.
func (s *session) awaitWork() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.replies) == 0 && !s.pongDue {
		if s.closed {
			return false
		}
		s.work.Wait()
	}
	return true
}

func (s *session) wrote(replies, reads int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unwritten -= replies
	s.openReads -= reads
	s.progress.Signal()
}

func (s *session) writeReply(reply *commands.Reply) error {
	if welcomes(reply) {
		s.noteLogin()
	}
	addWording(reply)
	if err := s.out.Reply(reply); err != nil {
		return err
	}
	for i := range reply.Messages {
		if err := s.writeBody(&reply.Messages[i]); err != nil {
			return err
		}
	}
	return nil
}

func welcomes(reply *commands.Reply) bool {
	return reply.Kind == commands.Welcome && reply.Refusal == nil
}

// writeBody reads a body from the log a piece at a time, as the socket takes it.
func (s *session) writeBody(stored *commands.Stored) error {
	if body := stored.Message.Body; len(body) > 0 {
		return s.writeInline(body)
	}
	left := stored.Length
	for _, extent := range stored.Extents {
		if extent.Length == 0 {
			continue
		}
		piece, err := s.Node.ReadBody(extent)
		if err != nil {
			return s.writeDamaged(stored, err)
		}
		if err := s.out.Frame(wire.TypeBody, piece); err != nil {
			return err
		}
		if left -= len(piece); left > 0 {
			s.wrote(0, 0) // a long body is progress too
		}
	}
	if left > 0 {
		return s.writeDamaged(stored, fmt.Errorf("the log lacks its last %d bytes", left))
	}
	return nil
}

// writeInline sends a body that the broker made, which is not in the log.
func (s *session) writeInline(body []byte) error {
	for piece := range slices.Chunk(body, commands.MaxBodyBytes) {
		if err := s.out.Frame(wire.TypeBody, piece); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) writeDamaged(stored *commands.Stored, cause error) error {
	// A node that is stopping has closed its journal, which is no damage: the
	// next leader will send the message again.
	if leadership, _ := s.Node.Leadership(); !leadership.Self {
		return cause
	}
	s.Log.Error("a message's body cannot be read", "msg_id", stored.Message.MsgID.String(), "cause", cause)
	return s.out.Frame(wire.TypeDamaged, fmt.Appendf(nil, "node %s: %v", s.Name, cause))
}
