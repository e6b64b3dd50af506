package client

import (
	"context"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

const (
	// receiverBytes bounds a Receiver's memory, but for its last message.
	receiverBytes = 2 << 20
	// maxReadAhead bounds that of all a connection's Receivers. Credit cannot,
	// since each needs some, and the next message may be of any size.
	maxReadAhead = 128 << 20
	// maxReserved leaves room below commands.MaxHeld for deliveries that a unit of
	// work has refused, which are held for a moment longer.
	maxReserved = 60_000
	// A Receiver asks for at most this fraction of what is not reserved, so that a
	// thousand idle ones leave some for the next.
	receiverShares = 128
)

// Receiver is a consumer for an event loop, such as a bridge to a protocol that has
// flow control. It fetches no more than its caller gives credit for, and none of its
// methods blocks. Most programs want Consume.
type Receiver struct {
	consumer
	credit int
	drain  bool
	asking bool // the drain under way at the broker is for this credit
	dry    bool // and it found too few messages
	// rewinding is giving back all that it has fetched, since the next message was shed.
	rewinding bool
}

// Receive starts a Receiver, which has no credit yet. Of the options, only those
// that choose messages count.
func (q *Queue) Receive(ctx context.Context, opts ...GetOption) (*Receiver, error) {
	c, k := q.conn, new(call)
	r := &Receiver{consumer: consumer{conn: c, arrived: make(chan struct{}, 1)}}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.start(ctx, k, &commands.Consume{Handle: q.handle, Match: newGetConfig(0, opts).match, Bytes: receiverBytes, Idle: commands.Forever})
	if err != nil {
		return nil, err
	}
	r.seq, c.consumers[k.seq] = k.seq, &r.consumer
	r.notePoll()
	if err := c.result(ctx, k); err != nil {
		r.stop(err)
		return nil, err
	}
	return r, nil
}

// Ready has a value when it is worth calling Next again.
func (r *Receiver) Ready() <-chan struct{} { return r.arrived }

// SetCredit says how many more deliveries Next may return. What has been fetched
// beyond that goes back, with its BackoutCount unchanged.
func (r *Receiver) SetCredit(n int) { r.setCredit(n, false) }

// Drain is SetCredit for only the messages that are there now. If they are too few,
// Next returns mq.NoMessageAvailable after the last, and the credit is then zero.
func (r *Receiver) Drain(n int) { r.setCredit(n, true) }

func (r *Receiver) setCredit(n int, drain bool) {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	if n = max(n, 0); n != r.credit || drain != r.drain {
		r.credit, r.drain, r.asking, r.dry = n, drain, false, false
	}
	r.balance()
	r.signal()
}

// Next returns a delivery, or nil if there is none yet. Any error but
// mq.NoMessageAvailable has ended the Receiver.
func (r *Receiver) Next() (*Delivery, error) {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	r.notePoll()
	if r.dropExpired(); len(r.buffer) > 0 && r.buffer[0].Message == nil {
		r.rewinding, r.asking, r.dry = true, false, false
	}
	r.balance()
	switch {
	case len(r.buffer) > 0:
		d := r.pop()
		r.credit--
		r.balance()
		return d, nil
	case r.ended:
		return nil, r.err
	case r.dry:
		r.credit, r.drain, r.dry = 0, false, false
		return nil, mq.NoMessageAvailable
	}
	return nil, nil
}

func (r *Receiver) notePoll() {
	r.conn.polls++
	r.lastPoll = r.conn.polls
}

// Close ends the Receiver, and gives back what Next has not returned. Its
// deliveries can still be settled.
func (r *Receiver) Close() {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	r.stop(&mq.Error{Reason: mq.HandleError, Detail: "the receiver has been closed"})
}

// balance brings the broker's credit into line with the caller's.
func (r *Receiver) balance() {
	if r.asking && !r.draining {
		r.asking, r.dry = false, r.unused > 0
	}
	if !r.ended {
		r.ask()
	}
	// Only now, or the credit that has just been revoked would fetch these again.
	for (r.credit == 0 || r.rewinding) && len(r.buffer) > 0 {
		r.conn.settle(r.pop(), settlement{as: commands.Release}, nil)
	}
	if r.rewinding && !r.ended {
		r.rewinding = r.asked > 0 || r.draining
		r.ask()
	}
}

// countReadAhead is for a delivery that a Receiver is about to buffer. It makes room at the
// cost of the idlest, which therefore cannot hold up one that is being read.
func (s *consumer) countReadAhead(d *Delivery) {
	c := s.conn
	d.readAhead = d.bodyBytes + commands.PropertiesBytes(d.Properties)
	s.addReadAhead(d.readAhead)
	for c.readAhead > max(maxReadAhead, s.readAhead) {
		var idlest *consumer
		for _, other := range c.consumers {
			if other != s && other.readAhead > 0 && (idlest == nil || other.lastPoll < idlest.lastPoll) {
				idlest = other
			}
		}
		idlest.shed()
	}
}

func (s *consumer) addReadAhead(bytes int) {
	s.readAhead += bytes
	s.conn.readAhead += bytes
}

// shed frees the buffer's memory, and leaves deliveries that can only be given back.
func (s *consumer) shed() {
	for _, d := range s.buffer {
		d.Message, d.readAhead, d.deadline = nil, 0, time.Time{}
	}
	s.addReadAhead(-s.readAhead)
}

func (r *Receiver) ask() {
	c := r.conn
	free := max(maxReserved-c.reserved, 0)
	target := min(r.credit, max((free+r.asked)/receiverShares, 1))
	more := min(max(target-r.asked, 0), free)
	unsent := r.asked - len(r.buffer)
	switch {
	case r.draining || r.dry:
	case (r.asked > r.credit || r.rewinding) && unsent > 0:
		r.grant(0, commands.Revoke)
	case r.rewinding:
	case r.drain && more+unsent > 0:
		r.grant(more, commands.Drain)
		r.asking = true
	case more > 0 && more >= target/4:
		r.grant(more, commands.Keep)
	case r.asked == 0 && r.credit > 0: // the connection holds all that it may
		r.dry, c.starved = r.drain, true
	}
	if r.owedBytes >= receiverBytes/2 {
		r.grant(0, commands.Keep)
	}
}
