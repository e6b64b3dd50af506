package fsm

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"raftmq/commands"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

func (g *generator) scriptCommand(c *connection) commands.Command {
	count := len(g.m.drafts[c.id].steps)
	switch roll := g.roll(6); {
	case count == 0 || roll < 2:
		return g.scriptStep(count)
	case roll == 2:
		return &commands.PlanScript{Count: count}
	case roll == 3:
		return &commands.OfferScript{Name: "s", Version: g.name(), Holder: g.name(), Staged: !g.rarely(4), Count: count}
	}
	return &commands.RunScript{Count: count + g.roll(8)/7, Discard: g.rarely(8)}
}

// depthCommands succeed or fail by the messages on a queue, or change those.
var depthCommands = []string{
	"DELETE QLOCAL(A)", "DELETE QLOCAL(B)", "DELETE QLOCAL(B) PURGE", "CLEAR QLOCAL(A)", "CLEAR QLOCAL(B)", "DEFINE QLOCAL(B) REPLACE",
	"ALTER QLOCAL(B) USAGE(XMITQ) FORCE", "ALTER QLOCAL(A) STREAMQ(B) STRMQOS(MUSTDUP)", "DEFINE SUB(D) TOPICSTR('#') DEST(B)",
	"DELETE SUB(C)", "DELETE SUB(D)", "DELETE QLOCAL(SYSTEM.ADMIN.CONFIG.EVENT)", "CLEAR QLOCAL(SYSTEM.ADMIN.CONFIG.EVENT)",
}

func (g *generator) scriptStep(position int) *commands.Stage {
	step := &commands.Stage{Position: position}
	switch roll := g.roll(8); {
	case roll < 4:
		step.Command, step.Refusal = mqsc.Parse(depthCommands[g.roll(len(depthCommands))])
	case roll == 4 && g.networked:
		step.Command, _ = g.controlCommand().(commands.AdminCommand)
	case roll == 5:
		step.Command, _ = g.securityCommand().(commands.AdminCommand)
	default:
		step.Command, _ = g.adminCommand().(commands.AdminCommand)
	}
	if step.Command == nil {
		step.Refusal = commands.Refusef(mq.SyntaxError, "bad")
	}
	return step
}

// TestARehearsalAgreesWithReality runs the same commands on a shadow and on the
// machine, from any state, and then as a script on a copy.
func TestARehearsalAgreesWithReality(t *testing.T) {
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		for range 25 {
			g.apply(g.envelope(1), g.envelope(2), g.envelope(3))
		}
		c := g.m.connections[pick[commands.ConnID](g, 1, 1, 2)]
		if c == nil {
			return
		}
		delete(g.m.drafts, c.id)
		state := encode(t, g.m.Freeze())
		shadow, understudy := g.m.shadow(c)
		var script []*commands.Stage
		var firstRefusal *refusal
		length := 1 + g.roll(8)
		for i := range 30 {
			step := g.scriptStep(i)
			rehearsed, real := shadow.runStep(understudy, step), g.m.runStep(c, step)
			if !same(rehearsed, real) {
				t.Fatalf("%+v gave %+v in rehearsal, and then %+v", step.Command, rehearsed, real)
			}
			if firstRefusal == nil && len(script) < length && (real == nil || len(script) > 1) {
				script, firstRefusal = append(script, step), real
			}
		}

		m := g.restore(state)
		m.outcome, m.drafts[c.id] = new(Outcome), draft{steps: script}
		rehearsed := m.rehearsed
		refused := m.runScript(m.connections[c.id], &commands.RunScript{Count: len(script)}, new(details))
		m.rehearsed = rehearsed
		if !same(refused, firstRefusal) {
			t.Fatalf("the script gave %+v, and its commands %+v", refused, firstRefusal)
		}
		if refused != nil && !bytes.Equal(encode(t, m.Freeze()), state) {
			t.Fatal("a script that failed changed the state")
		}
		outcomes[refused == nil]++
	})
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Errorf("scripts should both succeed and fail: %v", outcomes)
	}
}
