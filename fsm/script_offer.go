package fsm

import (
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/pack"
	"raftmq/mq"
)

const (
	maxOffered      = 4096
	maxHolders      = 256 // of one script
	maxKeptFailures = 100 // the rest are only counted
)

// offered is what is remembered of a named script. It is replaced, never changed.
type offered struct {
	key     string // see offeredKey
	version string // the last that was run
	result  commands.ScriptResult
	holders []holding
}

// holding is the version that a holder last offered.
type holding struct{ holder, version string }

func (o *offered) fields(c *pack.Codec) {
	pack.String(c, 1, &o.key)
	pack.String(c, 2, &o.version)
	pack.Record(c, 3, true, o.result.Pack)
	pack.List(c, 4, &o.holders, maxHolders, func(h *holding, c *pack.Codec) {
		pack.String(c, 1, &h.holder)
		pack.String(c, 2, &h.version)
	})
}

func offeredKey(qm *qmgr, name string) string { return qm.name + " " + name }

// forgetOffered keeps a later queue manager of that name from passing for one that
// has had its scripts.
func (m *machine) forgetOffered(qm *qmgr) {
	for _, key := range m.offered.Keys() {
		if strings.HasPrefix(key, offeredKey(qm, "")) {
			m.offered.Delete(key)
		}
	}
}

// offerScript runs a version when it is a change for the cluster and for its holder
// too. So a node that restarts with the old file does not undo a rolling change,
// while going back to the old file on purpose does.
func (m *machine) offerScript(c *connection, cmd *commands.OfferScript, answer *details) *refusal {
	d, incomplete := m.draftOf(c, cmd.Count)
	delete(m.drafts, c.id)
	m.outcome.Object = cmd.Name
	next := offered{key: offeredKey(c.qmgr, cmd.Name)}
	if known, ok := m.offered.Get(next.key); ok {
		next = *known
	} else if m.offered.Len() >= maxOffered {
		return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseScriptsKept, Limit: maxOffered}
	}
	own := slices.IndexFunc(next.holders, func(h holding) bool { return h.holder == cmd.Holder })
	// A new holder's version is old if any other still has it.
	stale := slices.ContainsFunc(next.holders, func(h holding) bool {
		return h.version == cmd.Version && (own < 0 || h.holder == cmd.Holder)
	})
	var result commands.ScriptResult
	switch {
	case cmd.Version == next.version:
		result = next.result
		result.Status = commands.ScriptRunBefore
	case stale:
		result.Status = commands.ScriptSuperseded
	case !cmd.Staged:
		answer.script = &commands.ScriptResult{Status: commands.ScriptWanted}
		return nil
	case incomplete != nil:
		return incomplete
	default:
		result = m.runRegardless(c, d)
		next.version, next.result, m.outcome.Object = cmd.Version, result, cmd.Name
	}
	// The holder that has been silent longest is forgotten first.
	others := slices.DeleteFunc(slices.Clone(next.holders), func(h holding) bool { return h.holder == cmd.Holder })
	next.holders = append(others[max(len(others)+1-maxHolders, 0):], holding{cmd.Holder, cmd.Version})
	m.offered.Set(next.key, &next)
	answer.script = &result
	return nil
}

// runRegardless goes on after a failure, as runmqsc does.
func (m *machine) runRegardless(c *connection, d draft) commands.ScriptResult {
	result := commands.ScriptResult{Status: commands.ScriptRun}
	for i, step := range d.steps {
		if onlyLooks(step) {
			continue
		}
		if refused := m.runStep(c, step); refused != nil {
			if result.Failed++; result.Failed <= maxKeptFailures {
				result.Steps = append(result.Steps, commands.ScriptStep{Position: i, Refusal: refused})
			}
		}
	}
	return result
}
