package audit

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"raftmq/commands"
	"raftmq/internal/journal"
	"raftmq/internal/wire"
	"raftmq/projections"
)

// resolution is that of a printed record, so that a time copied from one includes it.
const resolution = time.Microsecond

const day = 24 * time.Hour

// timeLayouts each have the smallest unit that they name. Seconds may have a fraction.
var timeLayouts = []struct {
	layout string
	unit   time.Duration
}{
	{time.RFC3339, time.Second},
	{time.DateTime, time.Second},
	{"2006-01-02T15:04:05", time.Second},
	{"2006-01-02 15:04", time.Minute},
	{"2006-01-02T15:04", time.Minute},
	{time.DateOnly, day},
}

var (
	// indexPattern also takes the position that a listing prints after an index.
	indexPattern    = regexp.MustCompile(`^(\d+)(?:\.\d+)?$`)
	fractionPattern = regexp.MustCompile(`[.,](\d+)`)
)

type whenKind uint8

const (
	now whenKind = iota
	byIndex
	byTime
)

// when is a point in the history, as a user names it.
type when struct {
	kind  whenKind
	index uint64
	time  time.Time
	unit  time.Duration // of the last digit of the time as it was written
}

func parseWhen(text string) (when, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "now") {
		return when{kind: now}, nil
	}
	if match := indexPattern.FindStringSubmatch(text); match != nil {
		if index, err := strconv.ParseUint(match[1], 10, 64); err == nil {
			return when{kind: byIndex, index: index}, nil
		}
	}
	for _, form := range timeLayouts {
		if t, err := time.ParseInLocation(form.layout, text, time.Local); err == nil {
			unit := form.unit
			if fraction := fractionPattern.FindStringSubmatch(text); fraction != nil {
				for range fraction[1] {
					unit = max(unit/10, resolution)
				}
			}
			return when{kind: byTime, time: t.Truncate(resolution), unit: unit}, nil
		}
	}
	return when{}, wire.Mistakef(`%.64q is not a point in the history: give a log index such as 120, a local time such as "2026-03-01 14:30:00", an RFC 3339 time such as 2026-03-01T14:30:00Z, or now`, text)
}

// endOfUnit moves a time to the last moment of the day, minute or second that it names.
func (w when) endOfUnit() when {
	switch {
	case w.unit == day:
		year, month, date := w.time.Date() // not every day has 24 hours
		w.time = time.Date(year, month, date+1, 0, 0, 0, 0, time.Local).Add(-resolution)
	case w.kind == byTime:
		w.time = w.time.Add(w.unit - resolution)
	}
	return w
}

// parseRange reads the bounds of a listing. A blank start is nil, and a blank end is now.
func parseRange(fromText, toText string) (from *when, to when, err error) {
	if toText != "" {
		if to, err = parseWhen(toText); err != nil {
			return nil, to, err
		}
		to = to.endOfUnit()
	}
	if fromText == "" {
		return nil, to, nil
	}
	start, err := parseWhen(fromText)
	if err == nil && start.kind == to.kind && (start.index > to.index || start.time.After(to.time)) {
		err = errBackwards
	}
	return &start, to, err
}

var errBackwards = wire.Mistake("the range ends before it begins")

func (w when) notInFuture() error {
	if w.kind == byTime && w.time.After(time.Now()) {
		return wire.Mistakef("%s is outside the history: it is in the future", printed(w.time))
	}
	return nil
}

func printed(t time.Time) string { return t.Local().Format(projections.TimeLayout) }

// span returns the entries of a range. If there are none, first is last+1.
func (h *history) span(ctx context.Context, from *when, to when) (first, last uint64, err error) {
	if last, err = h.lastAt(ctx, to); err != nil || from == nil {
		return h.base() + 1, last, err
	}
	if first, err = h.firstAt(ctx, *from); err == nil && first > last+1 {
		err = errBackwards
	}
	return first, last, err
}

// lastAt returns the last entry at or before w.
func (h *history) lastAt(ctx context.Context, w when) (uint64, error) {
	switch w.kind {
	case now:
		return h.journal.LastIndex(), nil
	case byIndex:
		if w.index != 0 && w.index == h.base() {
			return w.index, nil // its entry has gone, but the state after it is kept
		}
		return w.index, h.holds(w.index)
	}
	before, next, err := h.divide(ctx, w.time)
	if err == nil && before.Index == 0 {
		if next.IsZero() {
			return 0, wire.Mistakef("%s is outside the history, which has no commands yet", printed(w.time))
		}
		return 0, wire.Mistakef("%s is outside the history, which begins at %s", printed(w.time), printed(next))
	}
	return before.Index, err
}

// firstAt returns the first entry at or after w, which may be yet to come.
func (h *history) firstAt(ctx context.Context, w when) (uint64, error) {
	switch w.kind {
	case now:
		return h.journal.LastIndex() + 1, nil
	case byIndex:
		return w.index, h.holds(w.index)
	}
	if err := w.notInFuture(); err != nil {
		return 0, err
	}
	before, _, err := h.divide(ctx, w.time.Add(-resolution))
	return max(before.Index, h.base()) + 1, err
}

func (h *history) holds(index uint64) error {
	switch first, last := h.journal.FirstIndex(), h.journal.LastIndex(); {
	case last == 0:
		return wire.Mistakef("entry %d is outside the history, which has no entries yet", index)
	case index < first || index > last:
		return wire.Mistakef("entry %d is outside the history, which has entries %d to %d", index, first, last)
	}
	return nil
}

// Stamp is an entry and its time.
type Stamp struct {
	Index uint64
	Time  time.Time
}

// divide finds the first entry of commands that was stamped after t. It returns
// the entry of commands before it, and its own time. Either is zero if there is none.
func (h *history) divide(ctx context.Context, t time.Time) (before Stamp, next time.Time, err error) {
	after := func(wall int64) bool { return time.Unix(0, wall).Truncate(resolution).After(t) }

	metas, _ := h.checkpoints() // those that cannot be read only lengthen the search
	for _, meta := range metas {
		if after(meta.Wall) {
			break
		}
		if chain, err := h.journal.Chain(meta.Index); err == nil && chain == meta.Chain {
			before = Stamp{meta.Index, time.Unix(0, meta.Wall)}
		}
	}
	for record, err := range h.journal.Scan(max(before.Index, h.base())+1, h.journal.LastIndex()) {
		if err != nil {
			return before, next, err
		}
		if err := cmp.Or(ctx.Err(), h.meter.reached(record.Index)); err != nil {
			return before, next, err
		}
		if record.Type != journal.TypeCommand {
			continue
		}
		wall, err := commands.EntryWall(record.Data)
		if err != nil {
			return before, next, fmt.Errorf("cannot read entry %d, in %s at offset %d: %w", record.Index, record.File, record.Offset, err)
		}
		if after(wall) {
			return before, time.Unix(0, wall), nil
		}
		before = Stamp{record.Index, time.Unix(0, wall)}
	}
	return before, next, nil
}
