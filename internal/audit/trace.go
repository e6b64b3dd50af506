package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/replay"
	"raftmq/internal/wire"
	"raftmq/mq"
	"raftmq/projections"
)

// maxCopies bounds a trace's memory. More than that is a job for Log.
const maxCopies = 100_000

// TraceOptions says which messages to trace.
type TraceOptions struct {
	MessageFilter
	From string // a WHEN before which nothing is looked at, to save time
}

// The types of TraceLine.
const (
	TraceStep = "step" // something became of a message
	TraceNote = "note" // the trace is incomplete
	TraceNow  = "now"  // where a copy is now, or how it ended; these come last
)

// TraceLine is one line of a trace. Its Event has the user and application
// behind it, and for TraceNow the copy's state as its Kind.
type TraceLine struct {
	Type     string    `json:"type"`
	Index    uint64    `json:"index"`
	Position int       `json:"position"`
	Time     time.Time `json:"time"`
	Command  string    `json:"command,omitempty"`
	projections.Event
	Note string `json:"note,omitempty"`
}

// The states of a copy that still exists. One that has gone has the name of its last event.
const (
	stateUncommitted = "uncommitted"
	stateQueued      = "queued"
	stateHeld        = "held"
	stateRetained    = "retained"
)

// Trace hands emit every step of the chosen messages and of their copies, and
// then where each copy is now. It fails with mq.NoMessageAvailable if there are none.
func (s Source) Trace(ctx context.Context, opts TraceOptions, emit func(TraceLine) error) error {
	if opts.Everything() {
		return wire.Mistake("say which message to trace: by MsgId, CorrelId, selector or text")
	}
	t := &tracer{emit: emit, places: map[place][]*TraceLine{}, retained: map[topic]*TraceLine{}, begun: map[mq.ID]bool{}}
	search, err := newSearch(&Filter{From: opts.From, MessageFilter: opts.MessageFilter}, t.follow)
	if err != nil {
		return err
	}
	search.afterEntry = t.replaceRetained
	h, err := s.open()
	if err != nil {
		return err
	}
	defer h.close()
	last, err := search.begin(ctx, h)
	if err != nil {
		return err
	}
	t.start = TraceLine{Index: search.state.Index, Time: time.Unix(0, search.state.Machine.Wall())}
	t.atBase = t.start.Index == h.base()
	if err := t.findWaiting(ctx, search); err != nil {
		return err
	}
	if err := search.run(ctx, h, last); err != nil {
		return err
	}
	if len(t.begun) == 0 {
		return search.explain(&mq.Error{Reason: mq.NoMessageAvailable, Detail: "no such message is in " + h.describeFrom(search.after, t.start.Time)})
	}
	for _, state := range t.copies {
		if err := emit(*state); err != nil {
			return err
		}
	}
	return nil
}

// describeFrom names the part of the history after an entry.
func (h *history) describeFrom(index uint64, at time.Time) string {
	switch index {
	case 0:
		return "the history, which is complete"
	case h.base():
		return fmt.Sprintf("the retained history, which begins after entry %d, at %s; what ended before that has left it, bodies too, and only a backup can tell", index, printed(at))
	}
	return fmt.Sprintf("the history after entry %d", index)
}

// place leaves the queue manager out, since a shared queue has several.
type place struct {
	identity
	queue string
}

type topic struct{ qmgr, name string }

type tracer struct {
	emit   func(TraceLine) error
	start  TraceLine // the index and time of the state that the trace begins from
	atBase bool

	begun    map[mq.ID]bool // the messages that the trace has introduced
	copies   []*TraceLine   // in order of appearance
	places   map[place][]*TraceLine
	retained map[topic]*TraceLine
}

// findWaiting looks through the queues of the first state, for messages that no
// later entry need name.
func (t *tracer) findWaiting(ctx context.Context, s *search) error {
	display, err := parseDisplay("DISPLAY QLOCAL(*) WHERE(CURDEPTH GT 0) ALL")
	if err != nil {
		return err
	}
	machine, shared := s.state.Machine, map[string]bool{}
	for _, qmgr := range machine.QueueManagers() {
		for _, object := range displayAll(machine, qmgr, *display).Objects {
			queue := object.Get("QUEUE")
			if object.Get("QSGDISP") == "SHARED" {
				if shared[queue] {
					continue
				}
				shared[queue] = true
			}
			if err := t.findOn(ctx, s, qmgr, queue); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tracer) findOn(ctx context.Context, s *search, qmgr, queue string) error {
	readable := s.history.mayRead.queue(qmgr, queue)
	for stored, err := range peekAll(ctx, s.state.Machine, qmgr, queue, commands.Match{}) {
		wanted := false
		if err == nil {
			wanted, err = s.wants(stored, readable)
		}
		if wanted {
			line := t.start
			line.Event = projections.Event{QMgr: qmgr, Queue: queue, MsgID: stored.Message.MsgID, CorrelID: stored.Message.CorrelID}
			t.add(place{identityOf(stored), queue}).become(stateQueued, &line)
			err = t.introduce(stored, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// introduce says so if a message is first met after its start.
func (t *tracer) introduce(stored *commands.Stored, isStart bool) error {
	if len(t.copies) > maxCopies || len(t.begun) > maxCopies {
		return wire.Mistakef("more than %d messages match; narrow the trace, or use audit log", maxCopies)
	}
	m := &stored.Message
	known := t.begun[m.MsgID]
	if t.begun[m.MsgID] = true; known || isStart {
		return nil
	}
	why := "lies before the trace, which begins"
	if t.atBase {
		why = "has left the retained history, which begins"
	}
	line := t.start
	line.Type, line.MsgID = TraceNote, m.MsgID
	line.Note = fmt.Sprintf("the start of message %v %s after entry %d; it was put at %s by %q with %q",
		m.MsgID, why, t.start.Index, printed(m.PutTime), m.UserIdentifier, m.PutApplName)
	return t.emit(line)
}

// arrives reports whether the event stores a message on its Queue.
func arrives(kind fsm.EventKind) bool {
	switch kind {
	case fsm.EventPut, fsm.EventStreamed, fsm.EventCopied, fsm.EventMoved, fsm.EventDeadLettered, fsm.EventRaised, fsm.EventReceived:
		return true
	default:
		return false
	}
}

func (t *tracer) follow(f *finding) error {
	line := TraceLine{Type: TraceStep, Index: f.Index, Position: f.Position, Time: f.Time, Command: f.Kind}
	if f.attempt != nil {
		m := &f.attempt.Message
		line.Event = projections.Event{
			Kind: f.Outcome, QMgr: f.QMgr, Queue: f.Object, User: f.User, App: f.App,
			MsgID: m.MsgID, CorrelID: m.CorrelID, Length: f.attempt.Length, Why: f.Why,
		}
		if err := errors.Join(t.introduce(f.attempt, true), t.emit(line)); err != nil {
			return err
		}
	}
	for i, seen := range f.sightings {
		if line.Event = f.Events[i]; line.Connection == "" {
			line.User, line.App = f.User, f.App
		}
		line.Connection = ""
		isStart := arrives(seen.Kind) || seen.Kind == fsm.EventPublished || seen.Kind == fsm.EventSkipped
		if err := t.introduce(seen.stored, isStart); err != nil {
			return err
		}
		t.move(seen, &line)
		if err := t.emit(line); err != nil {
			return err
		}
	}
	return nil
}

// move changes the state of the copy that an event is about.
func (t *tracer) move(seen sighting, line *TraceLine) {
	at := place{identityOf(seen.stored), seen.Queue}
	switch kind := seen.Kind; {
	case arrives(kind) && seen.UOW != 0:
		t.add(at).become(stateUncommitted, line)
	case arrives(kind):
		t.add(at).become(stateQueued, line)
	case kind == fsm.EventPublished, kind == fsm.EventSkipped, kind == fsm.EventStuck:
	case kind == fsm.EventRetained:
		t.unretain(topic{seen.QMgr, seen.Topic}, "replaced", line)
		t.retained[topic{seen.QMgr, seen.Topic}] = t.add(at).become(stateRetained, line)
	case kind == fsm.EventUnretained:
		t.unretain(topic{seen.QMgr, seen.Topic}, kind.String(), line)
	case kind == fsm.EventCommitted:
		t.find(at, seen.QMgr, stateUncommitted).become(stateQueued, line)
	case kind == fsm.EventDelivered:
		t.find(at, seen.QMgr, stateQueued).become(stateHeld, line)
	case kind == fsm.EventBackedOut, kind == fsm.EventReleased:
		t.find(at, seen.QMgr, stateHeld, stateQueued).become(stateQueued, line)
	case kind == fsm.EventGot, kind == fsm.EventSent:
		t.find(at, seen.QMgr, stateHeld, stateQueued).become(kind.String(), line)
	case kind == fsm.EventDiscarded:
		t.find(at, seen.QMgr, stateUncommitted, stateQueued).become(kind.String(), line)
	default:
		t.find(at, seen.QMgr, stateQueued).become(kind.String(), line)
	}
}

func (t *tracer) add(at place) *TraceLine {
	state := new(TraceLine)
	t.copies, t.places[at] = append(t.copies, state), append(t.places[at], state)
	return state
}

// find returns a copy in the first of the states that has one, or else a new one.
func (t *tracer) find(at place, qmgr string, states ...string) *TraceLine {
	for _, anyQMgr := range []bool{false, true} {
		for _, state := range states {
			fits := func(c *TraceLine) bool { return c.Kind == state && (anyQMgr || c.QMgr == qmgr) }
			if i := slices.IndexFunc(t.places[at], fits); i >= 0 {
				return t.places[at][i]
			}
		}
	}
	return t.add(at)
}

// become sets a copy's state, as of a step.
func (c *TraceLine) become(state string, step *TraceLine) *TraceLine {
	*c = TraceLine{Type: TraceNow, Index: step.Index, Position: step.Position, Time: step.Time, Event: projections.Event{
		Kind: state, QMgr: step.QMgr, Queue: step.Queue, Topic: step.Topic, Channel: step.Channel, MsgID: step.MsgID, CorrelID: step.CorrelID,
	}}
	if state != stateQueued && state != stateRetained {
		c.User, c.App = step.User, step.App
	}
	return c
}

func (t *tracer) unretain(on topic, how string, step *TraceLine) {
	if c := t.retained[on]; c != nil {
		c.Kind, c.Index, c.Position, c.Time = how, step.Index, step.Position, step.Time
		delete(t.retained, on)
	}
}

// replaceRetained notes that a publication which is not traced has taken the place of one that is.
func (t *tracer) replaceRetained(step replay.Step) {
	if len(t.retained) == 0 {
		return
	}
	for i := range step.Effects.Events {
		e := &step.Effects.Events[i]
		if e.Kind != fsm.EventRetained {
			continue
		}
		on, by := topic{e.QMgr, e.Topic}, TraceLine{Index: step.Entry.Index, Position: e.Command + 1, Time: time.Unix(0, step.Entry.Wall)}
		if c := t.retained[on]; c != nil && c.MsgID != e.MsgID && (c.Index < by.Index || c.Position <= by.Position) {
			t.unretain(on, "replaced", &by)
		}
	}
}
