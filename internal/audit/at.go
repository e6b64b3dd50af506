package audit

import (
	"cmp"
	"context"
	"iter"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/mqsc"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// AtRequest is a DISPLAY, as MQSC text, for a WHEN: just after a log index, at a
// time (RFC 3339, or local as Log's records print it), or "now".
type AtRequest struct{ When, QMgr, Command string }

// Moment is the answer to a DISPLAY at a point in the past.
type Moment struct {
	// Index and Time are those of the last entry that the answer includes.
	Index uint64
	Time  time.Time
	// Reply has the objects of all pages, or the Refusal that the request would have met.
	Reply commands.Reply
}

// At answers a DISPLAY as the queue manager would have.
func (s Source) At(ctx context.Context, request AtRequest, emit func(Moment) error) error {
	display, err := parseDisplay(request.Command)
	if err != nil {
		return err
	}
	return s.visit(ctx, request.When, func(_ *history, machine fsm.Machine, moment Moment) error {
		moment.Reply = displayAll(machine, request.QMgr, *display)
		return emit(moment)
	})
}

// BrowseRequest is a browse for a WHEN. A Limit of 0 means all, after the first Skip.
type BrowseRequest struct {
	When, QMgr, Queue string
	Selector          string
	MsgID, CorrelID   mq.ID `json:",omitzero"`
	Skip, Limit       int
}

// Browsed is a browse's Moment, which comes first, or one of its messages.
type Browsed struct {
	Moment  *Moment  `json:",omitempty"`
	Message *Message `json:",omitempty"`
}

// Browse gives the messages that a get could have taken, in that order.
func (s Source) Browse(ctx context.Context, request BrowseRequest, emit func(Browsed) error) error {
	if _, err := parseSelector(request.Selector); err != nil {
		return err
	}
	match := commands.Match{MsgID: request.MsgID, CorrelID: request.CorrelID, Selector: request.Selector}
	return s.visit(ctx, request.When, func(h *history, machine fsm.Machine, moment Moment) error {
		moment.Reply.Refusal = cmp.Or(machine.Peek(request.QMgr, request.Queue, &commands.Browse{Limit: 1}).Refusal,
			h.mayRead.browse(cmp.Or(request.QMgr, machine.QueueManagers()[0]), request.Queue))
		if err := emit(Browsed{Moment: &moment}); err != nil || moment.Reply.Refusal != nil {
			return err
		}
		count := 0
		for stored, err := range peekAll(ctx, machine, request.QMgr, request.Queue, match) {
			if err != nil {
				return err
			}
			if request.Skip > 0 {
				request.Skip--
				continue
			}
			message, err := h.message(stored)
			if err == nil {
				err = emit(Browsed{Message: &message})
			}
			if count++; err != nil || count == request.Limit {
				return err
			}
		}
		return nil
	})
}

// openAt also returns the last entry at or before a WHEN.
func (s Source) openAt(ctx context.Context, when string) (*history, uint64, error) {
	at, err := parseWhen(when)
	if err := cmp.Or(err, at.notInFuture()); err != nil {
		return nil, 0, err
	}
	h, err := s.open()
	if err != nil {
		return nil, 0, err
	}
	index, err := h.lastAt(ctx, at)
	if err == nil && at.kind == now {
		err = h.whole()
	}
	if err != nil {
		h.close()
		return nil, 0, err
	}
	return h, index, nil
}

// visit rebuilds the state at a WHEN.
func (s Source) visit(ctx context.Context, when string, look func(*history, fsm.Machine, Moment) error) error {
	h, index, err := s.openAt(ctx, when)
	if err != nil {
		return err
	}
	defer h.close()
	h.meter.last = index
	state, err := h.stateAt(ctx, index)
	if err != nil {
		return err
	}
	if !state.Machine.Initialised() {
		return wire.Mistakef("there was no queue manager yet at entry %d", index)
	}
	return look(h, state.Machine, Moment{Index: index, Time: time.Unix(0, state.Machine.Wall())})
}

func parseDisplay(text string) (*commands.Display, error) {
	cmd, refusal := mqsc.Parse(text)
	if refusal != nil {
		return nil, refusal.Err()
	}
	display, ok := cmd.(*commands.Display)
	if !ok {
		return nil, commands.Refusef(mq.SyntaxError, "only a DISPLAY can be asked of the past").Err()
	}
	return display, nil
}

func displayAll(machine fsm.Machine, qmgr string, query commands.Display) (reply commands.Reply) {
	for more := true; more; more, query.After = reply.More, reply.Next {
		earlier := reply.Objects
		reply = machine.Query(qmgr, &query)
		reply.Objects = append(earlier, reply.Objects...)
	}
	return reply
}

func peekAll(ctx context.Context, machine fsm.Machine, qmgr, queue string, match commands.Match) iter.Seq2[*commands.Stored, error] {
	return func(yield func(*commands.Stored, error) bool) {
		for page := (commands.Reply{More: true}); page.More; {
			page = machine.Peek(qmgr, queue, &commands.Browse{Match: match, After: page.Cursor})
			err := ctx.Err()
			if page.Refusal != nil {
				err = page.Refusal.Err()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Messages {
				if !yield(&page.Messages[i], nil) {
					return
				}
			}
		}
	}
}

// IndexAt returns the last entry at or before a WHEN.
func IndexAt(ctx context.Context, dataDir, when string) (uint64, error) {
	h, index, err := Source{Dir: dataDir}.openAt(ctx, when)
	if err == nil {
		h.close()
	}
	return index, err
}

// EndBefore returns the last entry of commands in a directory, if the WHEN is a
// later time: what happened between the two is not known there. Otherwise it is zero.
func EndBefore(ctx context.Context, dataDir, when string) (Stamp, error) {
	at, err := parseWhen(when)
	if err := cmp.Or(err, at.notInFuture()); err != nil || at.kind != byTime {
		return Stamp{}, err
	}
	h, err := Source{Dir: dataDir}.open()
	if err != nil {
		return Stamp{}, err
	}
	defer h.close()
	last, next, err := h.divide(ctx, at.time)
	if err != nil || !next.IsZero() || !last.Time.Truncate(resolution).Before(at.time) {
		return Stamp{}, err
	}
	return last, nil
}
