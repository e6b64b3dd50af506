package client

import (
	"context"
	"iter"
	"time"

	"raftmq/commands"
	"raftmq/internal/chans"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const (
	defaultPrefetch = 256
	// prefetchBytes bounds a consumer's memory, but for its last message.
	prefetchBytes = 16 << 20
)

// Consume yields messages as they arrive, fetched ahead so that none waits for
// a round trip. Each stays held, and on its queue, until it is settled, which
// may be after the loop has ended.
//
// By default it waits for ever. With Wait(d) it ends, with no error, once there
// has been no message for d; Wait(0) drains the queue. Any error ends it, the
// end of ctx too. However the loop ends, what was fetched but not yielded goes
// back with its BackoutCount unchanged.
func (q *Queue) Consume(ctx context.Context, opts ...GetOption) iter.Seq2[*Delivery, error] {
	config := newGetConfig(commands.Forever, opts)
	return func(yield func(*Delivery, error) bool) {
		s := &consumer{conn: q.conn, getConfig: config, arrived: make(chan struct{}, 1)}
		if err := s.start(ctx, q.handle); err != nil {
			yield(nil, err)
			return
		}
		defer s.leave()
		for {
			d, err := s.take(ctx)
			if d == nil && err == nil || !yield(d, err) || err != nil {
				return
			}
		}
	}
}

// consumer is one loop over Consume. Conn.mu guards it.
type consumer struct {
	conn *Conn
	getConfig
	seq     uint64
	arrived chan struct{}

	buffer    []*Delivery
	seen      uint64 // the last delivery to leave the buffer
	yielded   int
	asked     int   // credit given, less the deliveries that have left the buffer
	owedBytes int64 // of those deliveries, and not yet given as credit again
	draining  bool  // a Drained reply is to come
	unused    int   // the credit that the last one gave up

	// These are zero but in a Receiver.
	lastPoll  uint64
	readAhead int // bytes in the buffer

	ended            bool  // nothing more will enter the buffer
	err              error // to yield once the buffer is empty
	holdsNothingElse bool  // the broker ended it, and all that it sent was buffered
}

func (s *consumer) start(ctx context.Context, handle uint64) error {
	c, k := s.conn, new(call)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.asked = s.wanted()
	err := c.start(ctx, k, &commands.Consume{Handle: handle, Match: s.match, Messages: s.asked, Bytes: prefetchBytes, Idle: s.wait})
	if err == nil {
		s.seq, c.consumers[k.seq] = k.seq, s
		c.reserve(s.asked)
	}
	return err
}

// wanted returns how many messages should be on their way.
func (s *consumer) wanted() int {
	if s.limit > 0 {
		return min(s.prefetch, s.limit-s.yielded)
	}
	return s.prefetch
}

func (s *consumer) receive(in *wire.Incoming) {
	switch {
	case s.ended:
	case in.Kind == commands.ConsumerEnd:
		s.holdsNothingElse = true
		if in.Refusal == nil || in.Refusal.Reason == mq.NoMessageAvailable {
			s.endWith(nil)
		} else {
			s.endWith(in.Refusal.Err())
		}
	case in.Kind == commands.Drained:
		s.draining, s.unused, s.asked = false, s.asked-len(s.buffer), len(s.buffer)
		s.conn.reserve(-s.unused)
		s.signal()
	case bodyError(in, 0) != nil:
		s.endWith(bodyError(in, 0))
	default:
		d := &Delivery{Message: &in.Messages[0].Message, consumer: s, number: in.Number}
		if d.bodyBytes = len(d.Body); s.lastPoll > 0 {
			s.countReadAhead(d)
		}
		if d.Expiry > 0 {
			d.deadline = time.Now().Add(d.Expiry)
		}
		s.buffer = append(s.buffer, d)
		s.signal()
	}
}

func (s *consumer) endWith(err error) {
	if !s.ended {
		s.ended, s.err = true, err
		s.signal()
	}
}

func (s *consumer) signal() {
	chans.Nudge(s.arrived)
}

// take returns the next delivery or an error, or neither at the end.
func (s *consumer) take(ctx context.Context) (*Delivery, error) {
	c := s.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	for s.wanted() > 0 {
		if ctx.Err() != nil {
			return nil, c.gaveUp(ctx)
		}
		if s.dropExpired(); len(s.buffer) > 0 {
			s.yielded++
			d := s.pop()
			s.replenish()
			return d, nil
		}
		s.replenish()
		if s.ended {
			return nil, s.err
		}
		c.sleep(ctx, s.arrived)
	}
	return nil, nil
}

// dropExpired leaves a live message, if any, at the head of the buffer.
func (s *consumer) dropExpired() {
	for len(s.buffer) > 0 && !s.buffer[0].deadline.IsZero() {
		if left := time.Until(s.buffer[0].deadline); left > 0 {
			s.buffer[0].Expiry = left
			return
		}
		s.conn.settle(s.pop(), settlement{as: commands.Release}, nil)
	}
}

func (s *consumer) pop() *Delivery {
	d := s.buffer[0]
	s.buffer[0], s.buffer = nil, s.buffer[1:]
	s.seen = d.number
	s.asked--
	s.owedBytes += int64(d.bodyBytes)
	s.addReadAhead(-d.readAhead)
	return d
}

// replenish gives credit when half has been used.
func (s *consumer) replenish() {
	more := s.wanted() - s.asked
	due := more > 0 && (more >= s.prefetch/2 || s.asked == 0) || s.owedBytes >= prefetchBytes/2
	if due && !s.ended {
		s.grant(more, commands.Keep)
	}
}

// grant sends credit after the settlements so far, which then no longer count
// towards commands.MaxHeld.
func (s *consumer) grant(messages int, then commands.CreditUse) {
	s.conn.sendSoon(&commands.Credit{Consumer: s.seq, Messages: messages, Bytes: s.owedBytes, Then: then})
	s.conn.reserve(messages)
	s.asked, s.owedBytes, s.draining = s.asked+messages, 0, s.draining || then != commands.Keep
}

// reserve counts towards commands.MaxHeld, or with a negative n makes room.
func (c *Conn) reserve(n int) {
	if c.reserved += n; n < 0 && c.starved {
		c.starved = false
		for _, s := range c.consumers {
			s.signal()
		}
	}
}

func (s *consumer) leave() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.stop(nil)
}

// stop gives back what the application has not seen. A loop that is still
// running ends with err.
func (s *consumer) stop(err error) {
	c := s.conn
	if c.consumers[s.seq] == nil {
		return
	}
	delete(c.consumers, s.seq)
	c.reserve(-s.asked)
	if c.err == nil && (len(s.buffer) > 0 || !s.holdsNothingElse) {
		c.send(new(call), &commands.Cancel{Seq: s.seq, Seen: s.seen}, nil)
		c.sendBacklog() // only now, or this consumer could be given what it has just released
	}
	s.addReadAhead(-s.readAhead)
	s.buffer, s.ended, s.err = nil, true, err
	s.signal()
}
