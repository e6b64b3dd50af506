// Package nemesis does the faults. It works in episodes: it begins up to three
// faults of different families, heals them in any order, and then times how long
// a new client waits to be served.
package nemesis

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"raftmq/internal/chans"
	"raftmq/jepsen/internal/history"
	"raftmq/jepsen/internal/network"
)

const (
	maxAtOnce = 3
	// stagger is the longest pause between two faults' starts, or their ends.
	stagger = 400 * time.Millisecond
	// Most episodes are short, which makes for many. One in longEvery outlasts the
	// clients' leases.
	shortHold, longHold, longEvery = 1600 * time.Millisecond, 6 * time.Second, 6
	// rest is the longest pause between two episodes.
	rest = 1200 * time.Millisecond
	// farEvery is how rarely a fault falls on the second site.
	farEvery = 5
)

// Nemesis does the faults of one round. One goroutine may use it.
type Nemesis struct {
	Sites    []*Site
	Network  *network.Network
	Clients  *Clients
	Recorder *history.Recorder
	// Probe puts a message through a new connection to a site.
	Probe func(ctx context.Context, site int) error

	// schedule decides what comes when, from the seed alone. Each draw from
	// random may depend on what the cluster did.
	schedule, random *rand.Rand
	faults, deck     []Fault
	leaving          *Site // whose last node is being removed
	failure          error
}

// Run does faults until the plan's duration is over. An error says that the
// cluster cannot go on, and why.
func (n *Nemesis) Run(ctx context.Context, plan history.Plan) error {
	n.schedule, n.random = rand.New(rand.NewPCG(plan.Seed, uint64(plan.Number))), rand.New(rand.NewPCG(^plan.Seed, uint64(plan.Number)))
	n.faults = slices.DeleteFunc(All(), func(f Fault) bool {
		return !slices.Contains(plan.Faults, f.Name) || f.Name == CutChannel && len(n.Sites) < 2 || f.Name == Retention && plan.History == "forever"
	})
	for end := n.Recorder.Now() + plan.Duration; n.failure == nil && n.pause(ctx, rest) && n.Recorder.Now() < end; {
		if len(n.faults) > 0 {
			n.episode(ctx, n.draw())
		}
	}
	return errors.Join(n.failure, ctx.Err())
}

func (n *Nemesis) pause(ctx context.Context, longest time.Duration) bool {
	return chans.Sleep(ctx, time.Duration(n.schedule.Int64N(int64(longest))))
}

// draw deals an episode's faults from a deck, so that each has its turn.
func (n *Nemesis) draw() (hand []Fault) {
	if len(n.deck) == 0 {
		n.deck = slices.Clone(n.faults)
		n.schedule.Shuffle(len(n.deck), func(i, j int) { n.deck[i], n.deck[j] = n.deck[j], n.deck[i] })
	}
	size := 1 + n.schedule.IntN(maxAtOnce)
	n.deck = slices.DeleteFunc(n.deck, func(f Fault) bool {
		clashes := func(held Fault) bool { return held.family == f.family || held.grave && f.grave }
		if len(hand) == size || slices.ContainsFunc(hand, clashes) {
			return false
		}
		hand = append(hand, f)
		return true
	})
	if i := slices.IndexFunc(hand, func(f Fault) bool { return f.grave }); i > 0 {
		hand[0], hand[i] = hand[i], hand[0]
	}
	return hand
}

func (n *Nemesis) episode(ctx context.Context, hand []Fault) {
	var blows []*blow
	for _, f := range hand {
		b := &blow{Nemesis: n, ctx: ctx, site: n.Sites[0], Fault: history.Fault{Name: f.Name, Family: f.family}}
		if n.schedule.IntN(farEvery) == 0 {
			b.site = n.Sites[len(n.Sites)-1]
		}
		if f.grave {
			n.settle(ctx, b.site)
		}
		if n.failure != nil {
			break // more harm would only spoil the evidence
		}
		b.Start = n.Recorder.Now()
		f.do(b)
		blows = append(blows, b)
		n.pause(ctx, stagger)
	}
	hold := shortHold
	if n.schedule.IntN(longEvery) == 0 {
		hold = longHold
	}
	n.pause(ctx, hold)
	for _, i := range n.schedule.Perm(len(blows)) {
		n.pause(ctx, stagger/2)
		blows[i].heal()
	}
	n.recover(ctx)
	for _, b := range blows {
		if b.afterwards != nil && n.failure == nil {
			b.afterwards()
		}
	}
}

func (n *Nemesis) recover(ctx context.Context) {
	recovery := history.Recovery{Healed: n.Recorder.Now()}
	for site, s := range n.Sites {
		n.tend(ctx, "a put to "+s.Name, func(ctx context.Context) error { return n.Probe(ctx, site) })
	}
	recovery.Served = n.Recorder.Now()
	n.Recorder.Edit(func(r *history.Round) {
		r.Recoveries = append(r.Recoveries, recovery)
		slices.SortStableFunc(r.Faults, func(a, b history.Fault) int { return cmp.Compare(a.Start, b.Start) })
	})
}

func (n *Nemesis) giveUp(cause error) { n.failure = cmp.Or(n.failure, cause) }

// must ends the round if the nemesis could not do its own part.
func (n *Nemesis) must(err error) {
	if err != nil {
		n.giveUp(err)
	}
}
