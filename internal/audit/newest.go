package audit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"raftmq/internal/wire"
)

// A listing of the newest is held in memory until it can be turned round.
const (
	maxNewest       = 10_000
	maxNewestEvents = 100 // in each line
	// entriesPerLine sizes the first stretch that is searched, which is enough
	// for a listing with no filter although most entries are housekeeping.
	entriesPerLine = 8
)

// Place is that of a command in the log. The zero Place is after all of them.
type Place struct {
	Index    uint64
	Position int
}

// ParsePlace reads what Place.String writes.
func ParsePlace(text string) (Place, error) {
	indexText, positionText, _ := strings.Cut(text, ".")
	index, badIndex := strconv.ParseUint(indexText, 10, 64)
	position, badPosition := strconv.ParseUint(positionText, 10, 31)
	if badIndex != nil || badPosition != nil || index == 0 {
		return Place{}, fmt.Errorf("%.64q is no place in the log: give an index and a position, such as 120.3", text)
	}
	return Place{index, int(position)}, nil
}

func (p Place) String() string { return fmt.Sprintf("%d.%d", p.Index, p.Position) }

// Place returns the place of the line's command.
func (l *Line) Place() Place { return Place{l.Index, l.Position} }

// newest goes back through the history a stretch at a time, since a replay only runs
// forwards. So a page costs what lies since a checkpoint, and not the whole history.
func (s Source) newest(ctx context.Context, opts LogOptions, emit func(Line) error) error {
	switch {
	case opts.Newest < 0 || opts.Newest > maxNewest:
		return wire.Mistakef("a listing of the newest has 1 to %d commands", maxNewest)
	case opts.Follow || opts.Bodies:
		return wire.Mistake("a listing of the newest cannot follow the log, nor have bodies")
	}
	var found []Line // the last of one stretch
	wanted := opts.Newest
	keep := func(line Line) error {
		if line.Index == opts.Before.Index && line.Position >= opts.Before.Position {
			return nil
		}
		if extra := len(line.Events) - maxNewestEvents; extra > 0 {
			line.Events, line.EventsLeftOut = slices.Clone(line.Events[:maxNewestEvents]), extra
		}
		found = append(found[max(len(found)+1-wanted, 0):], line)
		return nil
	}
	search, err := newListing(&opts, keep)
	if err != nil {
		return err
	}
	h, err := s.open()
	if err != nil {
		return err
	}
	defer h.close()
	first, last, err := h.span(ctx, search.from, search.to)
	if err != nil {
		return err
	}
	if opts.Before.Index != 0 {
		last = min(last, opts.Before.Index)
	}
	for _, start := range h.stretches(first, last, &opts) {
		stretch, err := newListing(&opts, keep)
		if err == nil {
			stretch.withheld, h.meter.last = search.withheld, last
			err = stretch.beginAfter(ctx, h, start-1)
		}
		if err != nil {
			return err
		}
		search = stretch
		shortfall := search.shortfall()
		if err := search.run(ctx, h, last); err != nil {
			return err
		}
		for _, line := range slices.Backward(found) {
			if err := emit(line); err != nil {
				return err
			}
		}
		if wanted -= len(found); wanted == 0 {
			return nil
		}
		if err := h.meter.warn(shortfall); err != nil {
			return err
		}
		found, last = nil, start-1
	}
	return nil
}

// stretches divides the entries from first to last, and returns where each part starts, newest first.
func (h *history) stretches(first, last uint64, opts *LogOptions) []uint64 {
	starts := []uint64{first}
	// A search by message learns from earlier entries: the ids of copies, and the chunks of a refused put.
	if opts.Everything() {
		metas, _ := h.checkpoints() // those that cannot be read only lengthen a stretch
		for _, meta := range metas {
			starts = append(starts, meta.Index+1)
		}
		starts = append(starts, last-min(last, uint64(opts.Newest)*entriesPerLine))
	}
	starts = slices.DeleteFunc(starts, func(start uint64) bool { return start < first || start > last })
	slices.Sort(starts)
	slices.Reverse(starts)
	return slices.Compact(starts)
}
