package audit

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/replay"
	"raftmq/projections"
)

// finding is a command that a filter wants. It is good until the next entry.
type finding struct {
	// Record has the events of sightings, one for each.
	projections.Record
	sightings []sighting
	// attempt is the message of a put that stored nothing, if the filter wants it.
	attempt *commands.Stored
}

// sighting is an event with, if the search needs messages, one message of it.
type sighting struct {
	*fsm.Event
	position int // among its command's events
	stored   *commands.Stored
}

// messages yields the sighting's own message if it has one, and else the event's.
func (s sighting) messages() iter.Seq[commands.Stored] {
	if s.stored != nil {
		return slices.Values([]commands.Stored{*s.stored})
	}
	return s.Messages()
}

// search replays a history, and finds the commands that a Filter wants.
type search struct {
	from     *when
	to       when
	criteria *criteria
	matcher  *matcher
	// byMessage says that only commands about wanted messages are found, and that
	// each sighting has its message. keep says that events can give theirs.
	byMessage, keep bool
	found           func(*finding) error
	afterEntry      func(replay.Step) // optional
	// byContent says that what is found depends on bodies or properties, or gives them
	// away. Messages that may not be read are then passed over, and withheld is set.
	byContent, withheld bool

	history *history
	state   *replay.State
	after   uint64 // the entry after which the search began
	people  map[commands.ConnID]fsm.Connection
	chunks  map[commands.ConnID][]commands.Extent // of each connection's put to come
}

func newSearch(f *Filter, found func(*finding) error) (s *search, err error) {
	s = &search{found: found, byMessage: !f.Everything(), chunks: map[commands.ConnID][]commands.Extent{}}
	if s.from, s.to, err = parseRange(f.From, f.To); err != nil {
		return nil, err
	}
	if s.criteria, err = newCriteria(f); err != nil {
		return nil, err
	}
	if s.matcher, err = newMatcher(&f.MessageFilter); err != nil {
		return nil, err
	}
	s.byContent = s.matcher.selector != nil || len(f.Text) > 0
	return s, nil
}

// begin rebuilds the state before the range, and returns the range's last entry.
func (s *search) begin(ctx context.Context, h *history) (last uint64, err error) {
	first, last, err := h.span(ctx, s.from, s.to)
	if err != nil {
		return 0, err
	}
	h.meter.last = last
	return last, s.beginAfter(ctx, h, first-1)
}

func (s *search) beginAfter(ctx context.Context, h *history, index uint64) (err error) {
	if s.state, err = h.stateAt(ctx, index); err != nil {
		return err
	}
	if s.keep = s.keep || s.byMessage; s.keep {
		s.state.Machine.KeepMessages()
	}
	s.history, s.after, s.people = h, index, map[commands.ConnID]fsm.Connection{}
	s.meet(s.state.Machine.Connections())
	return nil
}

// shortfall is a warning if the range begins before the retained history, where
// finding nothing would pass for nothing having happened. It is good until run.
func (s *search) shortfall() string {
	base, at := s.history.base(), time.Unix(0, s.state.Machine.Wall())
	if base == 0 || s.after != base || s.from != nil && (s.from.kind != byTime || s.from.time.After(at)) {
		return ""
	}
	return fmt.Sprintf("the retained history begins at entry %d, after %s; what happened until then is left out, and only a backup can tell", base+1, printed(at))
}

// meet records who is behind the connections that events will speak of.
func (s *search) meet(connections []fsm.Connection) {
	for _, c := range connections {
		s.people[c.ID] = c
	}
}

// run goes on up to entry last.
func (s *search) run(ctx context.Context, h *history, last uint64) error {
	s.history = h
	err := h.advance(ctx, s.state, last, replay.Options{Answer: true, Visit: s.visit})
	if err == nil && s.to.kind == now {
		return h.whole()
	}
	return err
}

func (s *search) visit(step replay.Step) error {
	entry, events := step.Entry, step.Effects.Events
	s.meet(step.Effects.Connections)
	s.matcher.observe(entry, events)
	var trail []projections.Record // made only if something is found, since it is dear
	for i := -1; i < len(entry.Commands); i++ {
		count := 0
		for count < len(events) && events[count].Command == i {
			count++
		}
		f, err := s.examine(step, i, events[:count])
		if events = events[count:]; err != nil {
			return err
		}
		if f == nil {
			continue
		}
		if trail == nil {
			trail = projections.Trail(entry, step.Effects)
		}
		if err := s.report(f, trail[len(trail)-len(entry.Commands)+i]); err != nil {
			return err
		}
	}
	if s.afterEntry != nil {
		s.afterEntry(step)
	}
	for _, c := range step.Effects.Connections {
		if c.Ended {
			delete(s.people, c.ID)
			delete(s.chunks, c.ID)
		}
	}
	return nil
}

// examine judges command i of an entry, or for -1 the passing of time.
func (s *search) examine(step replay.Step, i int, events []fsm.Event) (*finding, error) {
	var passed tests
	var attempt *commands.Stored
	switch {
	case i >= 0:
		e, outcome := &step.Entry.Commands[i], &step.Effects.Outcomes[i]
		passed, attempt = s.criteria.ofCommand(e.Command, outcome), s.attemptOf(e, outcome.Status)
	case len(events) == 0:
		return nil, nil
	default:
		passed = s.criteria.ofCommand(nil, &fsm.Outcome{})
	}
	lacking := s.criteria.required &^ passed
	if lacking != 0 {
		attempt = nil
	} else if attempt != nil {
		// Nothing says for sure where a put that stored nothing would have gone.
		wanted, err := s.wants(attempt, s.history.mayRead.everything())
		if err != nil {
			return nil, err
		}
		if !wanted {
			attempt = nil
		}
	}
	var sightings []sighting
	for position := range events {
		if e := &events[position]; s.passes(e, lacking) {
			var err error
			if sightings, err = s.sight(sightings, sighting{Event: e, position: position}); err != nil {
				return nil, err
			}
		}
	}
	if attempt == nil && len(sightings) == 0 && (lacking != 0 || s.byMessage) {
		return nil, nil
	}
	return &finding{sightings: sightings, attempt: attempt}, nil
}

// passes reports whether an event passes the tests that its command did not.
func (s *search) passes(e *fsm.Event, lacking tests) bool {
	lacking &^= s.criteria.ofEvent(e)
	return lacking == 0 || lacking == testUser && s.people[e.Conn].User == s.criteria.user
}

// sight adds the event, once for each of its messages that is wanted.
func (s *search) sight(sightings []sighting, seen sighting) ([]sighting, error) {
	if !s.byMessage {
		return append(sightings, seen), nil
	}
	if seen.Kind != fsm.EventCleared && !s.matcher.acceptsIDs(seen.MsgID, seen.CorrelID) {
		return sightings, nil
	}
	readable := !s.byContent || s.history.mayRead.event(seen.Event)
	var stored commands.Stored
	for stored = range seen.Messages() {
		wanted, err := s.wants(&stored, readable)
		if err != nil {
			return nil, err
		}
		if wanted {
			seen.stored = new(stored)
			sightings = append(sightings, seen)
		}
	}
	return sightings, nil
}

// wants does not look into a message that may not be read: a match would tell of its contents.
func (s *search) wants(stored *commands.Stored, readable bool) (bool, error) {
	switch m := &stored.Message; {
	case readable || !s.byContent:
		return s.matcher.accepts(s.history, stored)
	case s.withheld || !s.matcher.acceptsIDs(m.MsgID, m.CorrelID):
		return false, nil
	}
	s.withheld = true
	return false, s.history.meter.warn("messages that you may not read are passed over: " + readingNeeds)
}

// attemptOf must see every command. It returns the message of a put that was
// refused or was a duplicate, which no event names.
func (s *search) attemptOf(e *commands.Envelope, status fsm.Status) *commands.Stored {
	if !s.keep || status == fsm.Repeated || status == fsm.Ignored {
		return nil
	}
	var attempt commands.Stored
	var count int
	switch cmd := e.Command.(type) {
	case *commands.Chunk:
		s.chunks[e.Conn] = append(s.chunks[e.Conn], e.Extent)
		return nil
	case *commands.Put:
		attempt.Message, count = cmd.Message, cmd.Chunks
	case *commands.Transfer:
		attempt.Message, count = cmd.Message, cmd.Chunks
	default:
		return nil
	}
	chunks := s.chunks[e.Conn]
	if delete(s.chunks, e.Conn); status == fsm.Done {
		return nil
	}
	attempt.Extents = slices.Clone(chunks[len(chunks)-min(max(count, 0), len(chunks)):])
	if e.Extent.Length > 0 {
		attempt.Extents = append(attempt.Extents, e.Extent)
	}
	for _, extent := range attempt.Extents {
		attempt.Length += int(extent.Length)
	}
	return new(attempt)
}

// report completes a finding from the record of its command.
func (s *search) report(f *finding, record projections.Record) error {
	f.Record = record
	f.Events = make([]projections.Event, 0, len(f.sightings))
	for _, seen := range f.sightings {
		event := record.Events[seen.position]
		if seen.Kind == fsm.EventCleared && seen.stored != nil {
			m := &seen.stored.Message
			event.MsgID, event.CorrelID, event.Length, event.Count = m.MsgID, m.CorrelID, seen.stored.Length, 0
		}
		if event.Connection != "" {
			event.User, event.App = s.people[seen.Conn].User, s.people[seen.Conn].App
		}
		f.Events = append(f.Events, event)
	}
	return s.found(f)
}
