package client

import (
	"time"

	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// confirmDelay is how long a reply waits for a command to carry its
// confirmation, before one is sent for that alone.
const confirmDelay = 20 * time.Millisecond

// inbound is who waits for replies, and how far they have come.
type inbound struct {
	calls     map[uint64]*call // unanswered, by sequence number
	reads     map[uint64]*call
	consumers map[uint64]*consumer
	reserved  int    // of commands.MaxHeld: the consumers' credit, and unsettled deliveries
	starved   bool   // a Receiver waits for reserved to fall
	readAhead int    // bytes in the buffers of Receivers
	polls     uint64 // orders the Receivers by their last Next

	resumable  bool   // there has been a Welcome
	received   uint64 // the last numbered reply that was dealt with
	applied    uint64 // the last command that the cluster has said it applied
	gotMessage bool   // a Get has returned one, which only a confirmation removes

	confirmTimer *time.Timer
	confirmDue   uint64 // the reply that the timer is running for, or zero
}

// welcome takes the answer to a socket's Connect.
func (c *Conn) welcome(reply *commands.Reply) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if reply.Kind != commands.Welcome {
		return wire.Violation("a reply of kind %d came before the welcome", reply.Kind)
	}
	if reply.Refusal != nil {
		c.fail(reply.Refusal.Err())
	} else if reply.Applied < c.applied {
		// What it lacks has been forgotten here, so every socket would end at that gap.
		c.fail((&commands.Refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseRolledBack}).Err())
	}
	if c.err != nil {
		return c.err
	}
	c.qmgr, c.lease, c.applied = reply.Name, reply.Lease, reply.Applied
	c.rewind(reply.Applied)
	c.endOutage()
	if !c.resumable {
		c.resumable = true
		close(c.welcomed)
	}
	return nil
}

// receive deals with any later reply. An error ends the socket.
func (c *Conn) receive(in *wire.Incoming) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.err != nil:
		return c.err
	case in.Number > c.received+1:
		return wire.Violation("reply %d came after reply %d", in.Number, c.received)
	case in.Number != 0 && in.Number <= c.received:
		return nil
	}

	switch in.Kind {
	case commands.Answer:
		c.answer(c.calls[in.Seq], in)
	case commands.ReadAnswer:
		c.answer(c.reads[in.Seq], in)
	case commands.Delivery, commands.Drained, commands.ConsumerEnd:
		// A consumer that is gone has sent a Cancel, which gives this back.
		if consumer := c.consumers[in.Seq]; consumer != nil {
			consumer.receive(in)
		}
	case commands.Goodbye:
		if in.Refusal != nil {
			c.fail(in.Refusal.Err())
		}
		c.fail(errClosed())
		return c.err
	default:
		return wire.Violation("a reply of kind %d is out of place", in.Kind)
	}

	c.applied = max(c.applied, in.Applied)
	c.forget(in.Applied)
	if in.Number != 0 {
		c.received = in.Number
		c.confirmSoon()
	}
	return nil
}

func (c *Conn) answer(k *call, in *wire.Incoming) {
	if k == nil {
		return
	}
	c.release(k)
	k.duplicate = in.Duplicate
	if k.kind == commands.KindPut {
		k.msgID = in.MsgID
	} else if !k.done {
		k.answer = new(*in)
	}
	switch {
	case in.Refusal != nil:
		c.finish(k, in.Refusal.Err())
	case k.kind == commands.KindGet && bodyError(in, 0) != nil:
		c.cancelGet(k, bodyError(in, 0))
	default:
		c.gotMessage = c.gotMessage || k.kind == commands.KindGet && k.tx == nil
		c.finish(k, nil)
	}
}

// bodyError says why the reply's i-th message cannot be used, if so.
func bodyError(in *wire.Incoming, i int) error {
	if i >= len(in.Messages) {
		return &mq.Error{Reason: mq.UnexpectedError, Detail: "the reply lacks its message"}
	}
	if cause, damaged := in.Damaged[i]; damaged {
		return commands.Refusef(mq.ObjectDamaged, "the body of message %v cannot be read, and the message stays on its queue: %s",
			in.Messages[i].Message.MsgID, cause).Err()
	}
	return nil
}

func (c *Conn) confirmSoon() {
	if c.confirmDue != 0 || c.confirmed == c.received {
		return
	}
	c.confirmDue = c.received
	if c.confirmTimer == nil {
		c.confirmTimer = time.AfterFunc(confirmDelay, c.confirm)
	} else {
		c.confirmTimer.Reset(confirmDelay)
	}
}

func (c *Conn) confirm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	if c.confirmed < c.confirmDue {
		c.sendUnanswered(&commands.Confirm{}, nil)
	}
	c.confirmDue = 0
	c.confirmSoon()
}
