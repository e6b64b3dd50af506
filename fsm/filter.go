package fsm

import (
	"slices"

	"raftmq/commands"
	"raftmq/internal/selector"
	"raftmq/mq"
)

// filter is a Match that is ready for use.
type filter struct {
	match    commands.Match
	selector *selector.Selector // derived; nil selects all
}

func newFilter(match commands.Match) (filter, *refusal) {
	compiled, refused := compileSelector(match.Selector)
	return filter{match, compiled}, refused
}

func compileSelector(text string) (*selector.Selector, *refusal) {
	if text == "" {
		return nil, nil
	}
	compiled, err := selector.Parse(text)
	if err != nil {
		return nil, &refusal{Reason: mq.SelectorSyntaxError, Actual: int64(err.Position)}
	}
	return compiled, nil
}

func (f *filter) accepts(msg *lazyMessage) bool {
	return msg.matches(&f.match) && msg.selectedBy(f.selector)
}

// cost is what looking at one message takes from a budget.
func (f *filter) cost(r *record) int {
	if f.selector != nil {
		return r.unpackingCost()
	}
	return 1
}

func (r *record) unpackingCost() int { return unpackCost + len(r.own)/unpackBytes }

// lazyMessage unpacks a record once, and only if a selector needs it.
type lazyMessage struct {
	*record
	unpacked *mq.Message
}

func (l *lazyMessage) selectedBy(s *selector.Selector) bool {
	if s == nil {
		return true
	}
	if l.unpacked == nil {
		x := l.extras()
		l.unpacked = new(l.message(&x))
	}
	return s.Matches(l.unpacked)
}

// scan visits the live messages after a cursor that the filter accepts, until
// visit returns false or the budget is spent.
func (m *machine) scan(q *queue, f *filter, cursor uint64, budget *int, visit func(*record) bool) (next uint64, more bool) {
	for wanted := true; ; {
		r := q.store.candidate(&f.match, position(cursor)+1)
		if r == nil || *budget <= 0 || !wanted {
			return cursor, r != nil
		}
		*budget -= f.cost(r)
		if cursor = uint64(r.at); !m.dead(q, r) && f.accepts(&lazyMessage{record: r}) {
			wanted = visit(r)
		}
	}
}

// cursor is a filter with its memory of a queue, so that it looks at no message
// twice.
type cursor struct {
	filter
	// next is the first serial in each lane that has not been looked at.
	next [lanes]uint64
	// missed is, in order, what has arrived behind next and was accepted. Some of
	// it may have gone again.
	missed []position
}

// candidate returns the first message that has not been ruled out, or nil.
func (k *cursor) candidate(s *store) *record {
	r := s.candidate(&k.match, 0)
	for r != nil && r.at.serial() < k.next[r.at.lane()] {
		r = s.candidate(&k.match, positionOf(r.at.lane(), k.next[r.at.lane()]))
	}
	for ; len(k.missed) > 0 && (r == nil || k.missed[0] <= r.at); k.missed = dropFirst(k.missed, 1) {
		if late := s.seek(k.missed[0]); late != nil && late.at == k.missed[0] {
			return late
		}
	}
	return r
}

// pass moves beyond the candidate.
func (k *cursor) pass(at position) {
	if len(k.missed) > 0 && k.missed[0] == at {
		k.missed = dropFirst(k.missed, 1)
	} else {
		k.next[at.lane()] = at.serial() + 1
	}
}

// passAll records that nothing on the queue, up to that serial, is accepted.
func (k *cursor) passAll(serial uint64) {
	for lane := range k.next {
		k.next[lane] = serial + 1
	}
	k.missed = nil
}

// notice looks at a message that a commit or a backout has put behind the cursor.
func (k *cursor) notice(msg *lazyMessage) {
	lane, serial := msg.at.lane(), msg.at.serial()
	if serial >= k.next[lane] || !k.accepts(msg) {
		return
	}
	switch i, known := slices.BinarySearch(k.missed, msg.at); {
	case known:
	case len(k.missed) < maxMissed:
		k.missed = slices.Insert(k.missed, i, msg.at)
	default:
		k.next[lane] = serial
	}
}

func (k *cursor) clone() cursor {
	clone := *k
	clone.missed = slices.Clone(k.missed)
	return clone
}
