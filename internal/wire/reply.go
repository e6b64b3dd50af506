package wire

import (
	"raftmq/commands"
	"raftmq/mq"
)

// Incoming is a reply whose messages have their bodies.
type Incoming struct {
	commands.Reply
	// Damaged says, by place in Messages, why a body could not be read. Such a
	// message has no Body.
	Damaged map[int]string
}

// ReadReply decodes a Reply frame's payload into in, and reads the bodies that
// follow it.
func (r *Reader) ReadReply(payload []byte, in *Incoming) error {
	*in = Incoming{}
	if _, err := commands.DecodeReply(payload, &in.Reply); err != nil {
		return Violation("a reply cannot be read: %w", err)
	}
	for i := range in.Messages {
		if err := r.readBody(in, i); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) readBody(in *Incoming, i int) error {
	length := in.Messages[i].Length
	if length < 0 || length > mq.MaxMessageBytes {
		return Violation("a message cannot have %d bytes", length)
	}
	var body []byte
	for len(body) < length {
		t, piece, err := r.Next(MaxRequestBytes)
		switch {
		case err != nil:
			return err
		case t == TypeDamaged:
			if in.Damaged == nil {
				in.Damaged = map[int]string{}
			}
			in.Damaged[i] = string(piece)
			return nil
		case t != TypeBody:
			return Unexpected(t)
		case len(piece) > length-len(body):
			return Violation("a body runs past its %d bytes", length)
		case body == nil:
			body = make([]byte, 0, length)
		}
		body = append(body, piece...)
	}
	in.Messages[i].Message.Body = body
	return nil
}
