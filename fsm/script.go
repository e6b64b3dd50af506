package fsm

import (
	"cmp"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// These bound the scripts of all connections together. Users who are not
// administrators get half, so that they cannot keep one out.
const (
	maxDrafts     = 256
	maxDraftBytes = 4 * commands.MaxScriptBytes
)

// draft is the script that a connection is staging. Its steps are only appended to.
type draft struct {
	steps []*commands.Stage
	bytes int
}

// authorizeStage lets only those begin a script who may run its first command.
// Each command is authorised when it is run.
func (m *machine) authorizeStage(who identity, qm *qmgr, cmd *commands.Stage) *refusal {
	switch {
	case cmd.Position != 0:
		return nil
	case cmd.Command == nil:
		return cmp.Or(cmd.Refusal, needAdmin(who, "an empty command"))
	}
	m.outcome.Object = cmd.Command.Administered().Name
	return m.authorizeAdmin(who, qm, cmd.Command)
}

func (m *machine) stage(c *connection, cmd *commands.Stage, answer *details) *refusal {
	if cmd.Position == 0 {
		delete(m.drafts, c.id)
	}
	d, refused := m.draftOf(c, cmd.Position)
	size := len(cmd.Source())
	if refused = cmp.Or(refused, commands.CheckScript(len(d.steps)+1, d.bytes+size), m.checkDraftRoom(c, size)); refused != nil {
		delete(m.drafts, c.id)
		return refused
	}
	if cmd.Command != nil {
		*answer, m.outcome.Object = adminDetails(cmd.Command), cmd.Command.Administered().Name
	}
	m.addStep(c.id, cmd)
	return nil
}

func (m *machine) addStep(id commands.ConnID, step *commands.Stage) {
	d := m.drafts[id]
	m.drafts[id] = draft{append(d.steps, step), d.bytes + len(step.Source())}
}

func (m *machine) checkDraftRoom(c *connection, size int) *refusal {
	others := 0
	for id, d := range m.drafts { // a sum does not depend on the order
		if size += d.bytes; id != c.id {
			others++
		}
	}
	share := 2
	if m.who(&c.pass).admin {
		share = 1
	}
	if others >= maxDrafts/share || size > maxDraftBytes/share {
		return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseScriptsStaged}
	}
	return nil
}

// draftOf returns the connection's script, which must have that many commands.
func (m *machine) draftOf(c *connection, count int) (draft, *refusal) {
	d := m.drafts[c.id]
	if len(d.steps) != count {
		return d, &refusal{Reason: mq.OptionsError, Cause: commands.CauseScriptIncomplete, Limit: int64(count), Actual: int64(len(d.steps))}
	}
	return d, nil
}

// runScript has no undo to lean on, so it runs the script for real only when all of
// it has succeeded on a copy of the state.
func (m *machine) runScript(c *connection, cmd *commands.RunScript, answer *details) *refusal {
	d, refused := m.draftOf(c, cmd.Count)
	if delete(m.drafts, c.id); cmd.Discard {
		m.outcome.Status = Ignored
		return nil
	} else if refused != nil || cmd.Count == 0 {
		return refused
	}
	fail := func(position int, refused *refusal) *refusal {
		if command := d.steps[position].Command; command != nil {
			m.outcome.Object = command.Administered().Name
		}
		answer.script = &commands.ScriptResult{Failed: 1, Steps: []commands.ScriptStep{{Position: position, Refusal: refused}}}
		return refused
	}
	for i, step := range d.steps {
		if refused := checkStep(step); refused != nil {
			return fail(i, refused)
		}
	}
	if refused := m.paceRehearsal(c, &m.rehearsed); refused != nil {
		return refused
	}
	shadow, understudy := m.shadow(c)
	for i, step := range d.steps {
		if refused := shadow.runStep(understudy, step); refused != nil {
			return fail(i, refused)
		}
	}
	for i, step := range d.steps {
		if refused := m.runStep(c, step); refused != nil {
			// A panic here would stop every node at every replay.
			return fail(i, because(&refusal{Reason: mq.UnexpectedError, Cause: commands.CauseScriptDiverged, Actual: int64(i)}, refused))
		}
	}
	m.outcome.Object = ""
	return nil
}

// onlyLooks reports whether a step changes nothing, so that a script which goes on
// after failures can pass over it.
func onlyLooks(step *commands.Stage) bool {
	switch step.Command.(type) {
	case *commands.Display, *commands.Ping:
		return true
	}
	return false
}

// checkStep refuses what cannot be in a script whatever the state.
func checkStep(step *commands.Stage) *refusal {
	switch cmd := step.Command; {
	case cmd == nil:
		return cmp.Or(step.Refusal, &refusal{Reason: mq.UnexpectedError})
	case onlyLooks(step):
		return &refusal{Reason: mq.OptionsError, Cause: commands.CauseNotInScript, Object: strings.ToUpper(cmd.Kind().String())}
	case cmd.Administered().Type == attr.Conn:
		return &refusal{Reason: mq.OptionsError, Cause: commands.CauseNotInScript, Object: "STOP CONN"}
	}
	return nil
}

// runStep runs one command as if it had come alone.
func (m *machine) runStep(c *connection, step *commands.Stage) *refusal {
	if refused := checkStep(step); refused != nil {
		return refused
	}
	if refused := m.authorize(c, step.Command); refused != nil {
		return refused
	}
	m.scripting = true
	refused := m.administer(c, step.Command)
	m.putNotices()
	m.scripting = false
	return refused
}
