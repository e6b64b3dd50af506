package client

import (
	"context"
	"slices"

	"raftmq/commands"
	"raftmq/internal/chans"
	"raftmq/internal/wire"
)

// lane is a share of the window. Each kind of command has its own, so that
// gets which wait cannot hold up puts, nor puts the settlements.
type lane uint8

const (
	mainLane    lane = iota
	getLane          // gets, consumers and their Cancels
	backlogLane      // commands whose callers never wait for room
	lanes
)

// laneLimits share out commands.MaxInFlight. A Cancel waits for nothing, so
// the gets' lane can grow to twice its limit.
var laneLimits = [lanes]int{
	mainLane:    commands.MaxInFlight / 2,
	getLane:     commands.MaxInFlight * 3 / 16,
	backlogLane: commands.MaxInFlight / 8,
}

func laneOf(kind commands.Kind) lane {
	switch kind {
	case commands.KindGet, commands.KindConsume, commands.KindCancel:
		return getLane
	case commands.KindSettle, commands.KindBackout, commands.KindClose, commands.KindDisconnect:
		return backlogLane
	default:
		return mainLane
	}
}

const (
	// windowBytes bounds the memory of unanswered commands, but for the last
	// one let in, which may be of any size.
	windowBytes = 8 << 20
	// Frames are cut from slabs, to spare an allocation for each. The slabs double
	// up to this size, so that a quiet connection holds little.
	maxSlabBytes = 64 << 10
	// maxInlineBody is the longest body that is copied into a slab, and so with
	// Conn.mu held.
	maxInlineBody = 4 << 10
	// eagerSettles is how many Settles may be unanswered before further Acks
	// wait for company.
	eagerSettles = 2
)

// outbound is what a connection has to send, and may have to send again.
type outbound struct {
	pending []request // in order: commands not known to be applied, and unanswered reads
	next    int       // the first of pending that this socket has not been given
	backlog []*call   // in order: commands that have no number yet

	lastSeq   uint64
	lastRead  uint64
	written   uint64 // no command after this has been given to any socket
	confirmed uint64 // the highest Confirm in any command

	inFlight      [lanes]int
	inFlightBytes int
	room          chan struct{} // made by a caller that waits for the window
	scriptEnded   chan struct{} // non-nil while a caller is using the connection's script

	slab      []byte
	slabBytes int
	envelope  commands.Envelope // these two are reused, to spare allocations
	put       commands.Put
}

// request is an encoded frame. Its bytes never change, so a command confirms
// the same replies however often it is sent.
type request struct {
	seq, confirm uint64
	read         *call // nil for a command that takes a sequence number
	head, tail   []byte
}

// admit waits until the lane has room. Earlier settlements go first.
func (c *Conn) admit(ctx context.Context, l lane) error {
	for {
		if err := c.usable(); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return c.gaveUp(ctx)
		}
		c.sendBacklog()
		if len(c.backlog) == 0 && c.inFlight[l] < laneLimits[l] && (l != mainLane || c.inFlightBytes < windowBytes) {
			return nil
		}
		if c.room == nil {
			c.room = make(chan struct{})
		}
		c.sleep(ctx, c.room)
	}
}

func (c *Conn) makeRoom() {
	if c.room != nil {
		close(c.room)
		c.room = nil
	}
}

// send queues a command for k, whether or not the window has room. A body
// longer than maxInlineBody is kept, not copied.
func (c *Conn) send(k *call, cmd commands.Command, body []byte) {
	k.kind, k.read, k.lane = cmd.Kind(), commands.IsRead(cmd), laneOf(cmd.Kind())
	if k.read {
		c.lastRead++
		k.seq = c.lastRead
		c.reads[k.seq] = k
		k.bytes = c.push(c.encode(request{seq: k.seq, read: k}, cmd, nil))
	} else {
		k.first = c.lastSeq + 1
		for ; len(body) > commands.MaxBodyBytes; body = body[commands.MaxBodyBytes:] {
			k.bytes += c.sendUnanswered(&commands.Chunk{}, body[:commands.MaxBodyBytes])
		}
		k.bytes += c.sendUnanswered(cmd, body)
		k.seq = c.lastSeq
		c.calls[k.seq] = k
	}
	c.inFlight[k.lane]++
	c.inFlightBytes += k.bytes
}

// chunksOf returns how many Chunks send puts before a body of that length.
func chunksOf(length int) int { return max(length-1, 0) / commands.MaxBodyBytes }

// sendUnanswered queues a command under the next number, with no call to take
// its answer, and returns its size.
func (c *Conn) sendUnanswered(cmd commands.Command, body []byte) int {
	c.lastSeq++
	c.confirmed = c.received
	return c.push(c.encode(request{seq: c.lastSeq, confirm: c.confirmed}, cmd, body))
}

func (c *Conn) push(r request) int {
	c.pending = append(c.pending, r)
	c.wakeWriter()
	return len(r.head) + len(r.tail)
}

func (c *Conn) encode(r request, cmd commands.Command, body []byte) request {
	const usualHeadBytes = 256
	if len(body) > maxInlineBody {
		body, r.tail = nil, body
	}
	if need := usualHeadBytes + len(body); cap(c.slab) < need {
		c.slabBytes = min(2*max(c.slabBytes, need), maxSlabBytes)
		c.slab = make([]byte, 0, c.slabBytes)
	}
	c.envelope = commands.Envelope{Seq: r.seq, Confirm: r.confirm, Command: cmd, Body: body}
	r.head = wire.AppendRequest(c.slab, &c.envelope, len(r.tail))
	c.slab, c.envelope = r.head[len(r.head):], commands.Envelope{}
	return r
}

func (c *Conn) wakeWriter() {
	chans.Nudge(c.wake)
}

// release frees k's place in the window.
func (c *Conn) release(k *call) {
	if k.read {
		delete(c.reads, k.seq)
	} else {
		delete(c.calls, k.seq)
	}
	c.inFlight[k.lane]--
	c.inFlightBytes -= k.bytes
	c.makeRoom()
	if len(c.backlog) > 0 {
		c.wakeWriter()
	}
}

// withdraw takes back a read, or a command that no socket has been given.
// Later commands have their numbers already, so a Confirm fills each gap.
func (c *Conn) withdraw(k *call) {
	c.release(k)
	for i := len(c.pending) - 1; i >= c.next; i-- {
		switch r := c.pending[i]; {
		case r.read == k:
			c.pending = slices.Delete(c.pending, i, i+1)
		case !k.read && r.read == nil && k.first <= r.seq && r.seq <= k.seq:
			c.pending[i] = c.encode(request{seq: r.seq, confirm: r.confirm}, &commands.Confirm{}, nil)
		}
	}
}

// sendSoon sends a command after all settlements so far, without waiting for
// the window.
func (c *Conn) sendSoon(cmd commands.Command) *call {
	k := &call{kind: cmd.Kind(), command: cmd}
	if c.err != nil {
		k.done, k.err = true, c.err
		return k
	}
	c.backlog = append(c.backlog, k)
	c.sendBacklog()
	return k
}

// barrier returns a call that is answered after everything so far, and that
// confirms every reply so far.
func (c *Conn) barrier() *call {
	if n := len(c.backlog); n > 0 && c.backlog[n-1].kind == commands.KindSettle {
		last := c.backlog[n-1]
		c.sendBacklog()
		return last
	}
	return c.sendSoon(&commands.Settle{})
}

func (c *Conn) sendBacklog() {
	n := min(len(c.backlog), max(laneLimits[backlogLane]-c.inFlight[backlogLane], 0))
	for _, k := range c.backlog[:n] {
		if k.kind == commands.KindCredit {
			c.sendUnanswered(k.command, nil)
		} else {
			c.send(k, k.command, nil)
		}
	}
	c.backlog = slices.Delete(c.backlog, 0, n)
}

// takeUnsent appends to batch what the socket should write next.
func (c *Conn) takeUnsent(batch []request) []request {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.backlog) > 1 || c.inFlight[backlogLane] < eagerSettles {
		c.sendBacklog()
	}
	// One buffer at a time, so that what is behind a slow socket can still be
	// withdrawn.
	for size := 0; c.next < len(c.pending) && size < wire.BufferBytes; c.next++ {
		r := c.pending[c.next]
		if r.read == nil {
			c.written = max(c.written, r.seq)
		}
		batch, size = append(batch, r), size+len(r.head)+len(r.tail)
	}
	return batch
}

func (r *request) obsolete(applied uint64) bool {
	if r.read != nil {
		return r.read.done
	}
	return r.seq <= applied
}

// forget drops the requests that need not be sent again. It passes none that
// this socket has yet to write, since a gap would close it.
func (c *Conn) forget(applied uint64) {
	for c.next > 0 && c.pending[0].obsolete(applied) {
		c.pending[0] = request{}
		c.pending, c.next = c.pending[1:], c.next-1
	}
}

// rewind prepares to send a new socket all that the cluster lacks.
func (c *Conn) rewind(applied uint64) {
	c.pending = slices.DeleteFunc(c.pending, func(r request) bool { return r.obsolete(applied) })
	c.next = 0
}
