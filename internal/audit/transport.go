package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// Message is a past message. Its JSON is only for the way from a node to the
// command line, and keeps the types of its properties.
type Message struct{ mq.Message }

type packedMessage struct{ Descriptor, Body []byte }

// MarshalJSON implements json.Marshaler.
func (m Message) MarshalJSON() ([]byte, error) {
	reply := commands.Reply{Messages: []commands.Stored{{Message: m.Message}}}
	return json.Marshal(packedMessage{commands.AppendReply(nil, &reply), m.Body})
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Message) UnmarshalJSON(data []byte) error {
	var packed packedMessage
	if err := json.Unmarshal(data, &packed); err != nil {
		return err
	}
	var reply commands.Reply
	if _, err := commands.DecodeReply(packed.Descriptor, &reply); err != nil {
		return err
	}
	if len(reply.Messages) != 1 {
		return errors.New("a message lacks its descriptor")
	}
	m.Message = reply.Messages[0].Message
	m.Body = packed.Body
	return nil
}

const (
	// partBytes is far below what one item of a call may have, which a body is not.
	partBytes = 1 << 20
	// maxItemBytes is more than the most that a line's bodies can take as JSON.
	maxItemBytes = 8 * maxBodiesBytes
)

// aside is an item of a call that is no answer by itself.
type aside struct {
	Aside    bool      `json:"aside"` // first, so that asidePrefix finds it
	Progress *Progress `json:"progress,omitempty"`
	Part     []byte    `json:"part,omitempty"` // of the JSON of a long item
	Last     bool      `json:"last,omitempty"`
}

var asidePrefix = []byte(`{"aside":`)

// Sender puts an audit's answer and its progress into the items of one call.
type Sender func(item any) error

// Progress sends a report of progress, at once.
func (s Sender) Progress(p Progress) error {
	return cmp.Or(s(aside{Aside: true, Progress: &p}), s.Push())
}

// Push makes what has been sent leave now.
func (s Sender) Push() error { return s(wire.Push{}) }

// Send sends an item of any size.
func (s Sender) Send(item any) error {
	encoded, err := json.Marshal(item)
	if err != nil {
		return err
	}
	if len(encoded) <= partBytes {
		return s(json.RawMessage(encoded))
	}
	for len(encoded) > 0 && err == nil {
		n := min(len(encoded), partBytes)
		err = s(aside{Aside: true, Part: encoded[:n], Last: n == len(encoded)})
		encoded = encoded[n:]
	}
	return err
}

// Receiver returns a function that takes the items of a Sender.
func Receiver[T any](progress func(Progress) error, each func(T) error) func(json.RawMessage) error {
	var parts []byte
	return func(encoded json.RawMessage) error {
		if bytes.HasPrefix(encoded, asidePrefix) {
			var a aside
			if err := json.Unmarshal(encoded, &a); err != nil {
				return fmt.Errorf("the node's answer: %w", err)
			}
			switch parts = append(parts, a.Part...); {
			case a.Progress != nil:
				return progress(*a.Progress)
			case len(parts) > maxItemBytes:
				return fmt.Errorf("the node's answer has an item of more than %d bytes", maxItemBytes)
			case !a.Last:
				return nil
			}
			encoded, parts = parts, nil
		}
		var item T
		if err := json.Unmarshal(encoded, &item); err != nil {
			return fmt.Errorf("the node's answer: %w", err)
		}
		return each(item)
	}
}
