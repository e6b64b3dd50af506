package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/replay"
	"raftmq/mq"
)

// The properties that mark a requeued message with its origin.
const (
	PropertyOrigin  = "raftmq_origin"       // names the first message for good
	PropertyIndex   = "raftmq_origin_index" // of the entry that put it, if that is in the history
	PropertyQueue   = "raftmq_origin_queue"
	PropertyPutTime = "raftmq_origin_put_time"
	PropertyUser    = "raftmq_origin_user"
)

// maxChosen bounds the memory of one requeue, at about 1 KiB each.
const maxChosen = 250_000

// ChooseOptions says which messages to put again.
type ChooseOptions struct {
	Filter
	// OneQueue says that all go to one queue. A publication then counts once, and
	// otherwise each subscriber's copy does.
	OneQueue bool
	NoBodies bool // only check that they can be read
}

// Chosen is a past message, as it was first put and marked with its origin.
type Chosen struct {
	Message Message
	Length  int
	// Origin is the same in every choice, from any node or backup, and also for a
	// message that a requeue made from this one.
	Origin string
	Index  uint64 // of its put, or 0 if that has left the history
	// QMgr and Queue are where it was first put or, if that has left the history,
	// first seen. Queue is blank for a publication, and is on Remote if that is set.
	QMgr, Queue, Remote string
	// Unfit says why it is not to be put again, and Lost that its body cannot be read.
	Unfit, Lost string
}

// Choose hands emit each message that the filter's events name, once. Those of one
// queue come together, in the order of their puts.
func (s Source) Choose(ctx context.Context, opts ChooseOptions, emit func(Chosen) error) error {
	if !opts.Narrows() {
		return errors.New("say which messages to put again: with no filter that would be all that there ever were")
	}
	c := &chooser{oneQueue: opts.OneQueue, byIdentity: map[identity]*candidate{}, byID: map[mq.ID]*candidate{}, origins: map[string]bool{}}
	search, err := newSearch(&opts.Filter, c.consider)
	if err != nil {
		return err
	}
	search.byMessage, search.byContent = true, true
	h, err := s.open()
	if err != nil {
		return err
	}
	defer h.close()
	last, err := search.begin(ctx, h)
	if err != nil {
		return err
	}
	searched := h.describeFrom(search.state.Index, time.Unix(0, search.state.Machine.Wall()))
	shortfall := search.shortfall()
	if err := search.run(ctx, h, last); err != nil {
		return err
	}
	if err := c.allFound(opts.MsgIDs, searched); err != nil {
		return search.explain(err)
	}
	if err := h.meter.warn(shortfall); err != nil {
		return err
	}
	if err := c.findPuts(ctx, h); err != nil {
		return err
	}
	for _, candidate := range c.inOrder() {
		if err := cmp.Or(ctx.Err(), emit(candidate.chosen(h, opts.NoBodies))); err != nil {
			return err
		}
	}
	return nil
}

type candidate struct {
	Chosen
	stored      *commands.Stored
	order       int  // among the puts
	uncommitted bool // its put was in a unit of work, whose commit has not been seen
	settled     bool // nothing more is to be learnt of it
}

type chooser struct {
	oneQueue   bool
	candidates []*candidate
	byIdentity map[identity]*candidate // nil for a copy of a candidate
	byID       map[mq.ID]*candidate    // the last of each id that was met
	origins    map[string]bool
}

func (c *chooser) identify(stored *commands.Stored) identity {
	if c.oneQueue {
		return identityOf(stored).ofBody()
	}
	return identityOf(stored)
}

func originOf(stored *commands.Stored) string {
	if origin, ok := stored.Message.Properties[PropertyOrigin].Any().(string); ok {
		return origin
	}
	id := identityOf(stored)
	if id.index == 0 {
		return fmt.Sprintf("%v@%d/%v", id.msgID, id.putTime, id.correlID)
	}
	return fmt.Sprintf("%v@%d+%d", id.msgID, id.index, id.offset)
}

func (c *chooser) consider(f *finding) error {
	for _, seen := range f.sightings {
		m, id := &seen.stored.Message, c.identify(seen.stored)
		same, met := c.byID[m.MsgID]
		if !met {
			c.byID[m.MsgID] = nil
		}
		if _, known := c.byIdentity[id]; known || seen.Queue == "" && !c.oneQueue {
			continue
		}
		// A channel writes the body again, and a subscriber's copy has another id.
		crossed := seen.Kind == fsm.EventReceived && same != nil && same.stored.Length == seen.stored.Length &&
			same.stored.Message.PutTime.Equal(m.PutTime)
		origin := originOf(seen.stored)
		if parent := c.byID[seen.Origin]; crossed || parent != nil || c.origins[origin] {
			c.byIdentity[id], c.byID[m.MsgID] = nil, cmp.Or(parent, same)
			continue
		}
		if len(c.candidates) == maxChosen {
			return fmt.Errorf("more than %d messages match; requeue them in parts, by time", maxChosen)
		}
		found := &candidate{Chosen: Chosen{Origin: origin}}
		found.seenAt(seen.Event, seen.stored)
		found.stored.Message.Expiry = 0 // only its put knows how long it was given
		c.candidates, c.byIdentity[id], c.byID[m.MsgID], c.origins[origin] = append(c.candidates, found), found, found, true
	}
	return nil
}

func (c *candidate) seenAt(e *fsm.Event, stored *commands.Stored) {
	c.stored, c.QMgr, c.Queue, c.Remote = stored, e.QMgr, e.Queue, ""
	if bound := stored.Message.Transmission; bound != nil {
		c.Queue, c.Remote = bound.Queue, bound.QueueManager
	}
	if bound := stored.Message.DeadLetter; bound != nil {
		if c.Queue, c.Remote = bound.Queue, ""; bound.QueueManager != e.QMgr {
			c.Remote = bound.QueueManager
		}
	}
}

func (c *chooser) allFound(ids []mq.ID, searched string) *mq.Error {
	for _, id := range ids {
		if _, met := c.byID[id]; !met {
			return &mq.Error{Reason: mq.NoMessageAvailable, Detail: fmt.Sprintf("no command that the filter allows names message %v in %s", id, searched)}
		}
	}
	if len(c.candidates) == 0 {
		return &mq.Error{Reason: mq.NoMessageAvailable, Detail: "no message matches in " + searched}
	}
	return nil
}

var errAllSettled = errors.New("all puts were found")

// findPuts replays again, for what the filter may have hidden: where each
// message was first put, and whether that put was committed.
func (c *chooser) findPuts(ctx context.Context, h *history) error {
	first := h.journal.LastIndex()
	for _, candidate := range c.candidates {
		first = min(first, identityOf(candidate.stored).index)
	}
	state, err := h.stateAt(ctx, max(first, h.base()+1)-1)
	if err != nil {
		return err
	}
	state.Machine.KeepMessages()
	h.meter.last = h.journal.LastIndex()
	order, unsettled := 0, len(c.candidates)
	err = h.advance(ctx, state, h.meter.last, replay.Options{Visit: func(step replay.Step) error {
		for i := range step.Effects.Events {
			e := &step.Effects.Events[i]
			if _, met := c.byID[e.MsgID]; !met && !c.oneQueue {
				continue
			}
			for stored := range e.Messages() {
				if found := c.byIdentity[c.identify(&stored)]; found != nil && !found.settled {
					order++
					if found.learn(e, &stored, step.Entry.Index, order, c.oneQueue); found.settled {
						unsettled--
					}
				}
			}
		}
		if unsettled == 0 {
			return errAllSettled
		}
		return nil
	}})
	if errors.Is(err, errAllSettled) {
		return nil
	}
	return err
}

// learn takes a message's events, in order, until it is settled.
func (c *candidate) learn(e *fsm.Event, stored *commands.Stored, index uint64, order int, oneQueue bool) {
	begins := arrives(e.Kind) || e.Kind == fsm.EventSkipped || e.Kind == fsm.EventPublished && oneQueue
	switch {
	case begins && c.Index == 0:
		c.seenAt(e, stored)
		c.Index, c.order, c.uncommitted, c.settled = index, order, e.UOW != 0, e.UOW == 0
		// From the put, so that it does not depend on which copy the filter met.
		c.Origin = originOf(stored)
	case begins, e.Kind == fsm.EventPublished:
	case e.Kind == fsm.EventDiscarded:
		c.uncommitted, c.settled = true, true
	default:
		c.uncommitted, c.settled = false, true
	}
}

func (c *chooser) inOrder() []*candidate {
	slices.SortStableFunc(c.candidates, func(a, b *candidate) int {
		if c.oneQueue {
			return cmp.Compare(a.order, b.order)
		}
		return cmp.Or(cmp.Compare(a.QMgr, b.QMgr), cmp.Compare(a.Remote, b.Remote), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.order, b.order))
	})
	return c.candidates
}

func (c *candidate) chosen(h *history, noBody bool) Chosen {
	chosen := c.Chosen
	var err error
	if chosen.Message, err = h.message(c.stored); err != nil {
		chosen.Lost = err.Error()
	}
	if c.uncommitted {
		chosen.Unfit = "its put was never committed"
	}
	m := &chosen.Message
	if chosen.Length = c.stored.Length; noBody {
		m.Body = nil
	}
	marks := mq.Properties{
		PropertyOrigin: mq.ValueOf(c.Origin), PropertyQueue: mq.ValueOf(cmp.Or(c.Queue, m.Topic)),
		PropertyPutTime: mq.ValueOf(m.PutTime.UTC().Format(time.RFC3339Nano)), PropertyUser: mq.ValueOf(m.UserIdentifier),
	}
	if c.Index != 0 {
		marks[PropertyIndex] = mq.ValueOf(int64(c.Index))
	}
	// A message that was requeued before keeps the marks of the first.
	maps.Copy(marks, m.Properties)
	if m.Properties = marks; len(marks) > commands.MaxProperties {
		m.Properties, chosen.Lost = nil, fmt.Sprintf("message %v has no room for the properties that mark its origin", m.MsgID)
	}
	return chosen
}
