package check

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// subscription is the life of one durable subscription. No name is used twice.
type subscription struct {
	name, pattern string
	// It did not exist before asked, and did from made until removing at least.
	asked, made, removing history.Time
	// All that had reached it by emptied has been taken.
	emptied history.Time
	ops     []history.Op // its takes, and their Confirms
}

// publications are all that were sent, and when each is known to have happened.
type publications struct {
	byStart []*history.Op
	byValue map[history.Value]*history.Op
	doneBy  map[history.Value]history.Time // acknowledged, or seen by any subscriber
}

// checkDurable holds that a publication reaches exactly the subscriptions that
// match it and exist at the time, each once and in order.
func checkDurable(r *Result, round *history.Round, ops []history.Op) {
	published := readPublications(ops)
	for _, s := range readSubscriptions(r, ops) {
		r.examined("subscriptions", 1)
		s.check(r, published)
	}
	checkCauses(r, round, ops, mq.NoMessageAvailable, mq.SubscriptionInUse, mq.NoSubscription)
}

func readPublications(ops []history.Op) *publications {
	p := &publications{byValue: map[history.Value]*history.Op{}, doneBy: map[history.Value]history.Time{}}
	for i := range ops {
		op := &ops[i]
		if op.Kind == history.Publish {
			p.byStart, p.byValue[op.Value] = append(p.byStart, op), op
		}
		if _, known := p.doneBy[op.Value]; !known && op.Value > 0 && op.Outcome == history.OK {
			p.doneBy[op.Value] = op.End
		}
	}
	slices.SortFunc(p.byStart, func(a, b *history.Op) int { return cmp.Compare(a.Start, b.Start) })
	return p
}

func (p *publications) doneBefore(v history.Value, t history.Time) bool {
	done, known := p.doneBy[v]
	return known && done < t
}

func readSubscriptions(r *Result, ops []history.Op) []*subscription {
	var all []*subscription
	byName, ofConns := map[string]*subscription{}, map[string]*subscription{}
	for i := range ops {
		op := &ops[i]
		s := byName[op.Object]
		if s == nil && op.Kind == history.Subscribe {
			s = &subscription{name: op.Object, pattern: op.Text, asked: op.Start, made: never, removing: never}
			all, byName[s.name] = append(all, s), s
		}
		if op.Kind == history.Confirm {
			s = ofConns[op.Conn]
		}
		switch {
		case s == nil:
		case op.Kind == history.Subscribe && op.Outcome == history.OK:
			s.made, ofConns[op.Conn] = min(s.made, op.End), s
		case op.Reason == mq.NoSubscription && s.removing == never:
			r.violated("vanished", op.End, "nobody had removed the subscription, and yet %s", told(op))
		case op.Kind == history.Unsubscribe && op.Outcome != history.Failed:
			s.removing = min(s.removing, op.Start)
		default:
			if s.ops = append(s.ops, *op); op.Reason == mq.NoMessageAvailable && s.removing == never {
				s.emptied = op.Start
			}
		}
	}
	return all
}

func (s *subscription) check(r *Result, p *publications) {
	// Its ledger has only the publications that it is owed or that it gave.
	ops, entered := slices.Clone(s.ops), map[history.Value]bool{}
	enter := func(send *history.Op) {
		if !entered[send.Value] {
			ops, entered[send.Value] = append(ops, *send), true
		}
	}
	for i := range s.ops {
		take := &s.ops[i]
		send := p.byValue[take.Value]
		switch {
		case send == nil:
			continue
		case !topicMatches(s.pattern, send.Object):
			r.violated("mismatched", take.End, "%s does not match %s, and yet %s", told(send), s.pattern, told(take))
		case p.doneBefore(send.Value, s.asked):
			r.violated("predates", take.End, "%s, before the subscription was asked for at %v, and yet %s", told(send), s.asked, told(take))
		}
		enter(send)
	}
	for _, send := range p.byStart[sort.Search(len(p.byStart), func(i int) bool { return p.byStart[i].Start > s.made }):] {
		if send.Start > s.emptied {
			break
		}
		if !p.doneBefore(send.Value, s.emptied) || !topicMatches(s.pattern, send.Object) {
			continue
		}
		r.examined("copies owed", 1)
		if send.Outcome == history.Unknown && !entered[send.Value] {
			r.violated("partial", send.End, "%s reached another subscription, but not %s", told(send), s.name)
		}
		enter(send)
	}
	slices.SortStableFunc(ops, func(a, b history.Op) int { return cmp.Compare(a.End, b.End) })

	l := newLedgerOf(ops, s.name, func(*history.Op) bool { return true }, func(*history.Op) bool { return true })
	l.check(r)
	l.checkOrder(r)
}

// topicMatches reads + as one level, and # as any number.
func topicMatches(pattern, topic string) bool {
	return levelsMatch(strings.Split(pattern, "/"), strings.Split(topic, "/"))
}

func levelsMatch(pattern, topic []string) bool {
	switch {
	case len(pattern) == 0:
		return len(topic) == 0
	case pattern[0] == "#":
		return levelsMatch(pattern[1:], topic) || len(topic) > 0 && levelsMatch(pattern, topic[1:])
	default:
		return len(topic) > 0 && (pattern[0] == "+" || pattern[0] == topic[0]) && levelsMatch(pattern[1:], topic[1:])
	}
}
