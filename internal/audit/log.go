package audit

import (
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
	"raftmq/projections"
)

const (
	// followPause is how often a follower looks for new entries.
	followPause = 200 * time.Millisecond
	// maxBodies and maxBodiesBytes bound a line's memory: a CLEAR can name millions
	// of messages. The longest body still fits.
	maxBodies      = 10_000
	maxBodiesBytes = mq.MaxMessageBytes
)

// LogOptions narrows Log.
type LogOptions struct {
	Filter
	All    bool // include housekeeping that had no effect on any message
	Bodies bool
	Follow bool // go on with new entries until the context ends
	// Newest, if set, lists only that many: the newest that are Before a place, newest first.
	Newest int
	Before Place `json:",omitzero"`
}

// Line is a command, with the events that the filter wants.
type Line struct {
	projections.Record
	Bodies        []Body `json:"bodies,omitempty"` // each once, however many copies there are
	BodiesLeftOut int    `json:"bodies_left_out,omitempty"`
	// BodiesWithheld says that the command names a body which the caller may not read.
	BodiesWithheld bool `json:"bodies_withheld,omitempty"`
	EventsLeftOut  int  `json:"events_left_out,omitempty"` // only in a listing of the Newest
}

// Body has either Text, when it is UTF-8, or Base64.
type Body struct {
	MsgID  mq.ID   `json:"msg_id,omitzero"`
	Text   *string `json:"body,omitempty"`
	Base64 []byte  `json:"body_base64,omitempty"`
}

// Log hands emit each command that the filter wants, in order, refusals included.
func (s Source) Log(ctx context.Context, opts LogOptions, emit func(Line) error) error {
	if opts.Follow && opts.To != "" {
		return wire.Mistake("a listing that follows the log cannot have an end")
	}
	if opts.Newest != 0 {
		return s.newest(ctx, opts, emit)
	}
	search, err := newListing(&opts, emit)
	if err != nil {
		return err
	}
	for {
		if err := s.catchUp(ctx, search); err != nil || !opts.Follow {
			return err
		}
		if s.CaughtUp != nil {
			if err := s.CaughtUp(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followPause):
		}
	}
}

func newListing(opts *LogOptions, emit func(Line) error) (search *search, err error) {
	search, err = newSearch(&opts.Filter, func(f *finding) error {
		// Nothing else would list the calls that read the history.
		if f.Routine() && !opts.All && (f.Call == nil || !search.criteria.commandKinds[commands.KindCalled]) {
			return nil
		}
		line := Line{Record: f.Record}
		if opts.Bodies {
			if err := line.addBodies(search.history, f); err != nil {
				return err
			}
		}
		return emit(line)
	})
	if err != nil {
		return nil, err
	}
	search.keep = opts.Bodies
	return search, nil
}

// catchUp holds the history only while it reads, so that a follower does not
// keep retention off for good.
func (s Source) catchUp(ctx context.Context, search *search) error {
	h, err := s.open()
	if err != nil {
		return err
	}
	defer h.close()
	last := h.journal.LastIndex()
	switch {
	case search.state == nil:
		if last, err = search.begin(ctx, h); err == nil {
			err = h.meter.warn(search.shortfall())
		}
	case search.state.Index < h.base():
		err = fmt.Errorf("entries %d to %d left the history before they could be listed", search.state.Index+1, h.base())
	}
	if err != nil {
		return err
	}
	return search.run(ctx, h, last)
}

func (l *Line) addBodies(h *history, f *finding) error {
	added, size := map[identity]bool{}, 0
	add := func(stored *commands.Stored) error {
		id := identityOf(stored).ofBody()
		if added[id] {
			return nil
		}
		if len(l.Bodies) == maxBodies || size+stored.Length > maxBodiesBytes {
			l.BodiesLeftOut++
			return nil
		}
		raw, err := h.body(stored)
		body := Body{MsgID: stored.Message.MsgID, Base64: raw}
		if utf8.Valid(raw) {
			body.Text, body.Base64 = new(string(raw)), nil
		}
		l.Bodies, added[id], size = append(l.Bodies, body), true, size+len(raw)
		return err
	}
	if f.attempt != nil && !h.mayRead.everything() {
		l.BodiesWithheld = true
	} else if f.attempt != nil {
		if err := add(f.attempt); err != nil {
			return err
		}
	}
	var withheld []sighting // but another copy may give the same body
	for _, seen := range f.sightings {
		if !h.mayRead.event(seen.Event) {
			withheld = append(withheld, seen)
			continue
		}
		for stored := range seen.messages() {
			if err := add(&stored); err != nil {
				return err
			}
		}
	}
	for _, seen := range withheld {
		for stored := range seen.messages() {
			if !added[identityOf(&stored).ofBody()] {
				l.BodiesWithheld = true
				return nil
			}
		}
	}
	return nil
}
