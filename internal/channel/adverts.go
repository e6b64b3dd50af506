package channel

import (
	"maps"
	"slices"

	"raftmq/commands"
)

// adverts is what a cluster channel has passed on in one attempt.
type adverts struct {
	reading bool // a page has been asked for
	stale   bool // there has been gossip since the first page
	passed  map[string]edition
	refused map[string]commands.Problem
}

// edition tells apart the adverts of one queue manager.
type edition struct {
	id      uint64
	version int64
}

// readAdverts starts a pass over the adverts, at once or after the present one.
func (p *pump) readAdverts() {
	if p.sender.Cluster == "" {
		return
	}
	if p.passed == nil {
		p.passed, p.refused = map[string]edition{}, map[string]commands.Problem{}
	}
	if p.stale = p.reading; !p.reading {
		p.reading = true
		p.local.send(&commands.Adverts{Handle: p.handle})
	}
}

// passOn takes a page. A refused one needs no action: the handle is gone, which
// ends the consumer too.
func (p *pump) passOn(page *commands.Reply) {
	if a := page.Advert; a != nil && p.passed[a.QMgr] != (edition{a.ID, a.Version}) {
		p.passed[a.QMgr] = edition{a.ID, a.Version}
		p.expected = append(p.expected, expectation{advertOf: a.QMgr})
		p.receiver.requests.put(request{command: &commands.Learn{Handle: p.receiverHandle, Advert: *a}})
	}
	if page.More {
		p.local.send(&commands.Adverts{Handle: p.handle, After: page.Next})
	} else if p.reading = false; p.stale {
		p.readAdverts()
	}
}

func (a *adverts) learnt(qmgr string, refusal error) {
	if delete(a.refused, qmgr); refusal != nil {
		a.refused[qmgr] = problemOf(refusal)
	}
}

// advertProblem returns why an advert was refused, until a later one is taken.
func (a *adverts) advertProblem() commands.Problem {
	if len(a.refused) == 0 {
		return commands.Problem{}
	}
	return a.refused[slices.Min(slices.Collect(maps.Keys(a.refused)))]
}
