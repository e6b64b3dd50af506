package cluster

import (
	"slices"
	"sync"

	"raftmq/commands"
)

const (
	// maxInFlight lets the leader apply one entry while the next is synced. More
	// would only make entries smaller and Raft's loop busier.
	maxInFlight = 2
	// overlapBytes is the least that joins an entry in flight. A smaller entry
	// costs more in syncs and round trips than the overlap saves.
	overlapBytes = 128 << 10
	// maxEntryCommands bounds the time that applying one entry takes, when the
	// commands are too small for the entry's size to do so.
	maxEntryCommands = 4096
)

// proposal is an entry on its way through Raft. Error waits until it has been
// applied here, or has failed.
type proposal interface{ Error() error }

type failedProposal struct{ err error }

func (p failedProposal) Error() error { return p.err }

// batcher packs commands into entries. It never waits for company: whoever
// finds nothing in flight proposes at once, on its own goroutine, and the rest
// gathers meanwhile. When the gathering entry is full, submitters wait their
// turn, first come first served.
type batcher struct {
	clock   *leaderClock
	propose func(entry []byte) proposal // must not block
	failed  func(error)
	flying  chan proposal

	mu        sync.Mutex
	gathering commands.Batch
	inFlight  int
	landed    int   // entries that have been applied
	sealedAt  int64 // the state clock of the last entry proposed
	line      []waiter
	closed    bool
}

// waiter is a submitter held back. Its envelope is encoded for it in its turn.
type waiter struct {
	session  *Session
	envelope *commands.Envelope
	admitted chan error
}

func newBatcher(clock *leaderClock, propose func([]byte) proposal, failed func(error)) *batcher {
	b := &batcher{clock: clock, propose: propose, failed: failed, flying: make(chan proposal, maxInFlight)}
	go b.land()
	return b
}

// submit adds a client's command, and waits if there is no room.
func (b *batcher) submit(s *Session, envelope *commands.Envelope) error {
	b.mu.Lock()
	if b.closed || s.over.Load() {
		b.mu.Unlock()
		return ErrClosed
	}
	if len(b.line) == 0 && b.fits(envelope) {
		b.gathering.Add(envelope)
		b.flush()
		b.mu.Unlock()
		return nil
	}
	admitted := make(chan error, 1)
	b.line = append(b.line, waiter{s, envelope, admitted})
	s.blocked.Add(1)
	b.mu.Unlock()

	err := <-admitted
	s.Heard()
	s.blocked.Add(-1)
	return err
}

func (b *batcher) fits(envelope *commands.Envelope) bool {
	count := b.gathering.Len()
	return count == 0 || count < maxEntryCommands && b.gathering.Size()+len(envelope.Body) <= commands.TargetEntryBytes
}

// own adds the leader's own commands, which are few and small and never wait.
func (b *batcher) own(envelopes ...commands.Envelope) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	for i := range envelopes {
		b.gathering.Add(&envelopes[i])
	}
	b.flush()
}

// mark returns a test of whether all that has been added so far has been applied.
func (b *batcher) mark() (applied func() bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	closed, last := b.closed, b.landed+b.inFlight+min(b.gathering.Len(), 1)
	return func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return !closed && b.landed >= last
	}
}

// tick sees to it that an entry later than the one applied is stamped with the
// due time, which has come, or a later one. Any entry will do.
func (b *batcher) tick(due, applied int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || b.gathering.Len() > 0 || b.sealedAt > applied && b.sealedAt >= due {
		return
	}
	b.gathering.Add(&commands.Envelope{Command: &commands.Tick{}})
	b.flush()
}

func (b *batcher) ready() bool {
	if b.inFlight == 0 {
		return b.gathering.Len() > 0
	}
	return b.inFlight < maxInFlight && b.gathering.Size() >= overlapBytes
}

// flush needs b.mu, which also keeps the entries in order.
func (b *batcher) flush() {
	for b.ready() {
		now := b.clock.stamp()
		b.sealedAt = now.clock
		b.inFlight++
		b.flying <- b.propose(b.gathering.Seal(now.wall, now.clock))

		admitted := 0
		for ; admitted < len(b.line) && b.fits(b.line[admitted].envelope); admitted++ {
			b.gathering.Add(b.line[admitted].envelope)
			b.line[admitted].admitted <- nil
		}
		b.line = slices.Delete(b.line, 0, admitted)
	}
}

// land frees the slot of each entry that has been applied. Nobody waits for it
// to end, because Raft may leave a proposal unanswered when it shuts down.
func (b *batcher) land() {
	for p := range b.flying {
		if err := p.Error(); err != nil {
			b.close()
			b.failed(err)
			return
		}
		b.mu.Lock()
		b.inFlight--
		b.landed++
		if !b.closed {
			b.flush()
		}
		b.mu.Unlock()
	}
}

// evict releases the blocked submitters of a session that is over.
func (b *batcher) evict(s *Session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.blocked.Load() == 0 {
		return
	}
	b.line = slices.DeleteFunc(b.line, func(w waiter) bool {
		if w.session == s {
			w.admitted <- ErrClosed
		}
		return w.session == s
	})
}

// close drops what has gathered. Nothing is proposed after it returns.
func (b *batcher) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	b.closed = true
	close(b.flying)
	for _, w := range b.line {
		w.admitted <- ErrClosed
	}
	b.line = nil
}
