package workload

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"raftmq/client"
	"raftmq/internal/chans"
	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// numberProperty is the property of a message that its ops have as their Number.
const numberProperty = "number"

// Client is one connection of the Go client that plays a role.
type Client struct {
	*client.Conn
	*Player
}

// Player is a connection's part in the record, whatever its protocol.
type Player struct {
	*Env
	// Random is the role's own, and follows from the seed.
	Random   *rand.Rand
	template history.Op
}

// Start begins the record of a call. Make the call after it, and End it.
func (p *Player) Start(kind history.Kind, object string) history.Op {
	op := p.template
	op.Kind, op.Object, op.Start = kind, object, p.Recorder.Now()
	return op
}

// End records a call with its error, by the client's contract: only 2549 leaves
// an effect in doubt.
func (p *Player) End(op history.Op, err error) history.Op {
	op.Outcome = history.OK
	if err != nil {
		op.Outcome = history.Failed
		if refusal, ok := errors.AsType[*mq.Error](err); ok {
			op.Reason = refusal.Reason
		}
		if errors.Is(err, mq.CallInterrupted) {
			op.Outcome, op.Reason = history.Unknown, mq.CallInterrupted
		}
		if op.Reason != mq.NoMessageAvailable && op.Reason != mq.QueueFull {
			op.Error = wording(err)
		}
	}
	return p.Recorder.Op(op)
}

// wording always shows that a context has ended. During an outage the client's own
// words name only that, and the checkers have nothing else to go by.
func wording(err error) string {
	text, ended := err.Error(), context.Canceled.Error()
	if errors.Is(err, context.Canceled) && !strings.Contains(text, ended) {
		return text + " (" + ended + ")"
	}
	return text
}

// Sent is End for a call that stores a message.
func (c *Client) Sent(op history.Op, id mq.ID, err error) history.Op {
	if id != (mq.ID{}) {
		op.MsgID = id.String()
	}
	return c.End(op, err)
}

// Received is End for a call that yields a message.
func (c *Client) Received(op history.Op, msg *mq.Message, err error) history.Op {
	if err == nil {
		op.Value, op.MsgID, op.Backouts = ValueOf(msg.Body), msg.MsgID.String(), msg.BackoutCount
		if number, ok := msg.Properties[numberProperty].Any().(int64); ok {
			op.Number = number
		}
	}
	return c.End(op, err)
}

// Confirm makes the connection's gets and acks so far final, on record.
func (c *Client) Confirm(ctx context.Context) error {
	op := c.Start(history.Confirm, "")
	err := c.Flush(ctx)
	c.End(op, err)
	return err
}

// Pause waits for mean on average, and reports whether the client is to go on.
func (p *Player) Pause(ctx context.Context, mean time.Duration) bool {
	return chans.Sleep(ctx, time.Duration(p.Random.Int64N(int64(2*mean)+1))) && p.Running()
}
