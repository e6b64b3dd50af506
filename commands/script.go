package commands

import (
	"fmt"

	"raftmq/internal/pack"
	"raftmq/mq"
)

// Limits on a script that is staged.
const (
	maxScriptCommands = 50_000
	MaxScriptBytes    = 32 << 20 // of its commands' text
)

// Stage adds a command to the connection's script, and does not run it. A script
// is staged, where it could be sent whole, to keep each entry short. The answer is
// the one that the command would have if it succeeded.
type Stage struct {
	Position int    // from 0, which drops any earlier script
	Text     string // the door leaves it only beside a Refusal, without its secrets
	// The door sets one of these, whatever the client sent.
	Command AdminCommand
	Refusal *Refusal
}

// RunScript runs all of the connection's script or none of it, and drops it. If a
// command is refused, so is this, and Reply.Script has that command's step.
type RunScript struct {
	Count   int  // of the commands that the client staged
	Discard bool // only drop it
}

// PlanScript reads into Reply.Script what each command of the connection's script
// would do, going on after any that would be refused.
type PlanScript struct {
	Count int
}

// OfferScript says which version of a named script a holder has. If that is due to
// be run and Staged is not set, the answer is ScriptWanted. With Staged it runs the
// connection's script, going on after a failure, and drops it.
type OfferScript struct {
	Name, Version, Holder string
	Staged                bool
	Count                 int
}

// ScriptStatus is what became of an OfferScript.
type ScriptStatus uint8

// The statuses.
const (
	ScriptWanted     ScriptStatus = 1
	ScriptRun        ScriptStatus = 2
	ScriptRunBefore  ScriptStatus = 3
	ScriptSuperseded ScriptStatus = 4 // another holder has brought another version since
)

// ScriptResult is the part of a reply that is about a script.
type ScriptResult struct {
	Status ScriptStatus
	Failed int          // commands, which may be more than Steps has
	Steps  []ScriptStep // in order; those with nothing to say are left out
}

// ScriptStep is what one command of a script did, or would do.
type ScriptStep struct {
	Position int
	Refusal  *Refusal
	Headline string // runmqsc's line for the Refusal; the door sets it
	Changes  []mq.Change
}

func (*Stage) Kind() Kind       { return KindStage }
func (*RunScript) Kind() Kind   { return KindRunScript }
func (*PlanScript) Kind() Kind  { return KindPlanScript }
func (*OfferScript) Kind() Kind { return KindOfferScript }

// Source returns the command as it was written.
func (s *Stage) Source() string {
	if s.Command != nil {
		return s.Command.Administered().Text
	}
	return s.Text
}

// Pack declares the fields, for a checkpoint.
func (s *Stage) Pack(c *pack.Codec) { s.fields(c) }

func (s *Stage) fields(c *pack.Codec) {
	pack.Int(c, 1, &s.Position)
	pack.String(c, 2, &s.Text)
	pack.Pointer(c, 3, &s.Refusal, (*Refusal).Pack)
	var kind Kind
	if s.Command != nil {
		kind = s.Command.Kind()
	}
	if pack.Uint(c, 4, &kind); kind == 0 {
		return
	}
	if c.Decoding() && kind.Known() {
		s.Command, _ = kinds[kind].make().(AdminCommand)
	}
	if s.Command == nil {
		c.Fail(fmt.Errorf("a script cannot hold the command %v", kind))
		return
	}
	pack.Record(c, 5, true, s.Command.fields)
}

func (r *RunScript) fields(c *pack.Codec) {
	pack.Int(c, 1, &r.Count)
	pack.Bool(c, 2, &r.Discard)
}

func (p *PlanScript) fields(c *pack.Codec) { pack.Int(c, 1, &p.Count) }

func (o *OfferScript) fields(c *pack.Codec) {
	pack.String(c, 1, &o.Name)
	pack.String(c, 2, &o.Version)
	pack.String(c, 3, &o.Holder)
	pack.Bool(c, 4, &o.Staged)
	pack.Int(c, 5, &o.Count)
}

// Pack declares the result's fields.
func (r *ScriptResult) Pack(c *pack.Codec) {
	pack.Uint(c, 1, &r.Status)
	pack.Int(c, 2, &r.Failed)
	pack.List(c, 3, &r.Steps, maxScriptCommands, (*ScriptStep).pack)
}

func (s *ScriptStep) pack(c *pack.Codec) {
	pack.Int(c, 1, &s.Position)
	pack.Pointer(c, 2, &s.Refusal, (*Refusal).Pack)
	pack.String(c, 3, &s.Headline)
	pack.List(c, 4, &s.Changes, MaxPlanBytes, changeFields)
}

// MaxPlanBytes bounds a plan, which comes in one reply.
const MaxPlanBytes = 12 << 20

func changeFields(change *mq.Change, c *pack.Codec) {
	pack.String(c, 1, &change.Action)
	pack.String(c, 2, &change.QMgr)
	pack.String(c, 3, &change.Type)
	pack.String(c, 4, &change.Name)
	pack.List(c, 5, &change.Attributes, maxDisplayed, func(a *mq.AttributeChange, c *pack.Codec) {
		pack.String(c, 1, &a.Keyword)
		pack.String(c, 2, &a.Old)
		pack.String(c, 3, &a.New)
		pack.Bool(c, 4, &a.Reset)
	})
	pack.Bool(c, 6, &change.Hidden)
	pack.Int(c, 7, &change.Messages)
	pack.List(c, 8, &change.Missing, MaxPlanBytes, func(m *mq.MissingTarget, c *pack.Codec) {
		pack.String(c, 1, &m.Type)
		pack.String(c, 2, &m.Name)
		pack.String(c, 3, &m.Keyword)
		pack.String(c, 4, &m.Target)
	})
}

func checkOffer(o *OfferScript) *Refusal {
	if o.Name == "" || o.Version == "" || max(len(o.Name), len(o.Version), len(o.Holder)) > MaxIdentityBytes {
		return Refusef(mq.OptionsError, "a script needs a name and a version, and they and its holder may have up to %d bytes", MaxIdentityBytes)
	}
	return nil
}

// CheckScript refuses a script of that many commands and bytes if it cannot be staged.
func CheckScript(count, bytes int) *Refusal {
	switch {
	case count > maxScriptCommands:
		return &Refusal{Reason: mq.ResourceProblem, Cause: CauseScriptCommands, Limit: maxScriptCommands}
	case bytes > MaxScriptBytes:
		return &Refusal{Reason: mq.ResourceProblem, Cause: CauseScriptBytes, Limit: MaxScriptBytes}
	}
	return nil
}
