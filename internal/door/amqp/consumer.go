package amqp

import (
	"encoding/binary"
	"errors"
	"math"

	"raftmq/client"
	"raftmq/internal/door/amqp/codec"
	"raftmq/internal/door/amqp/mapping"
	"raftmq/mq"
)

// feed is a *client.Receiver, or a browser that acts like one.
type feed interface {
	Ready() <-chan struct{}
	SetCredit(n int)
	Drain(n int)
	Next() (*client.Delivery, error)
	Close()
}

// consumer is a link on which the client receives.
type consumer struct {
	link
	feed    feed
	opened  handle
	durable *client.Subscription
	browses bool
	stop    chan struct{}

	presettled     bool
	defaultOutcome codec.Outcome
	maxBytes       uint64 // of a message; zero for no limit
	drain          bool
	waiting        bool // it is among the connection's turns, or its session's stalled

	// Of the message that is being sent.
	sending *client.Delivery
	size    int
	unsent  []byte
}

func (l *consumer) watch() {
	for {
		select {
		case <-l.feed.Ready():
			l.conn.mu.Lock()
			l.takeTurn()
			l.conn.unlock()
		case <-l.stop:
			return
		}
	}
}

func (l *consumer) flow(flow *codec.Flow) {
	if flow.Properties.Get("txn-id") != nil {
		l.abandon(codec.Errorf(codec.NotImplemented, "transactional acquisition is not offered: give the transaction in each outcome"))
		return
	}
	if flow.LinkCredit.Set {
		l.credit = remaining(flow.LinkCredit.Value, flow.DeliveryCount.Or(0), l.deliveryCount)
	}
	l.drain = flow.Drain
	if credit := int(min(l.credit, math.MaxInt32)); l.drain {
		l.feed.Drain(credit)
	} else {
		l.feed.SetCredit(credit)
	}
	if flow.Echo && !l.drain {
		l.sendFlow(false)
	}
	l.takeTurn()
}

func (l *consumer) takeTurn() {
	if !l.waiting && !l.ended {
		l.waiting, l.conn.turns = true, append(l.conn.turns, l)
	}
}

// deliver sends a frame for each consumer in turn, until they have no more. If the socket
// has no room before that, it returns what to wait on.
func (c *connection) deliver() <-chan struct{} {
	for len(c.turns) > 0 && c.life.Err() == nil {
		if taken := c.out.full(deliveryBacklogBytes); taken != nil {
			return taken
		}
		l := c.turns[0]
		c.turns[0], c.turns = nil, c.turns[1:]
		if l.waiting = false; !l.ended && l.step() {
			l.takeTurn()
		}
	}
	return nil
}

// step sends one frame if it can, and reports whether there may be another.
func (l *consumer) step() bool {
	s := l.session
	switch {
	case l.drain && l.credit == 0 && s.midway != l:
		l.finishDrain()
		return false
	case s.window == 0 || s.midway != l && (s.midway != nil || l.conn.sendingBytes >= maxSendingBytes):
		l.waiting, s.stalled = true, append(s.stalled, l)
		return false
	case s.midway == l:
		l.transfer(&codec.Transfer{Handle: l.handle, Settled: l.presettled})
		return true
	}
	held, err := l.feed.Next()
	switch {
	case errors.Is(err, mq.NoMessageAvailable):
		l.finishDrain()
	case err != nil:
		l.abandon(err)
	case held != nil:
		l.begin(held)
	}
	return held != nil
}

// finishDrain uses up the credit that is left, and says so.
func (l *consumer) finishDrain() {
	l.deliveryCount, l.credit, l.drain = l.deliveryCount+l.credit, 0, false
	l.feed.SetCredit(0)
	l.sendFlow(true)
}

func (l *consumer) begin(held *client.Delivery) {
	s := l.session
	l.sending, l.unsent = held, mapping.Append(nil, held.Message, l.conn.qmgr)
	held.Message = nil // or each unsettled delivery would keep its body in memory
	l.size = len(l.unsent)
	l.conn.sendingBytes += l.size
	if l.maxBytes > 0 && uint64(l.size) > l.maxBytes {
		l.abandon(codec.Errorf(codec.MessageSizeExceeded, "the next message has %d bytes, and the link's max-message-size is %d", l.size, l.maxBytes))
		return
	}
	id := s.nextDelivery
	s.nextDelivery++
	l.deliveryCount++
	l.credit--
	if !l.presettled {
		s.unsettled[id] = &delivery{from: l, id: id, held: held}
	}
	l.transfer(&codec.Transfer{
		Handle: l.handle, DeliveryID: codec.Some(id), DeliveryTag: binary.BigEndian.AppendUint32(nil, id),
		MessageFormat: codec.Some[uint32](0), Settled: l.presettled,
	})
}

func (l *consumer) transfer(t *codec.Transfer) {
	s := l.session
	l.conn.out.add(func(dst []byte) []byte {
		dst, l.unsent = codec.AppendTransfer(dst, s.channel, t, l.unsent, l.conn.frameBytes)
		return dst
	})
	s.nextOutgoing++
	s.window--
	if t.More {
		s.midway = l
		return
	}
	if l.presettled && !l.browses {
		l.sending.Ack()
	}
	l.finishMessage()
}

func (l *consumer) finishMessage() {
	c := l.conn
	if c.sendingBytes >= maxSendingBytes {
		for _, s := range c.sessions {
			s.resume()
		}
	}
	c.sendingBytes -= l.size
	l.sending, l.size, l.unsent = nil, 0, nil
	if s := l.session; s.midway == l {
		s.midway = nil
		s.resume()
	}
}

func (l *consumer) end(closed bool) error {
	c := l.conn
	l.ended = true
	close(l.stop)
	l.feed.Close()
	if l.browses {
		c.browsers--
	} else if l.sending != nil {
		l.sending.Return() // the client never had all of it
	}
	l.finishMessage()
	switch l.defaultOutcome.(type) {
	case *codec.Accepted, *codec.Rejected:
		l.defaultOutcome = failed // the client may never have seen them
	}
	for _, d := range l.session.unsettled {
		if d.from == l {
			d.update(nil, true)
		}
	}
	var err error
	if closed && l.durable != nil {
		if err = l.durable.Remove(c.ctx); err == nil {
			return nil
		}
	}
	c.closeHandle(l.opened)
	return err
}
