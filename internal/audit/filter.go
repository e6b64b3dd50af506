package audit

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/selector"
	"raftmq/internal/wire"
	"raftmq/mq"
	"raftmq/projections"
)

// Filter chooses commands. All that is set must hold.
type Filter struct {
	// From and To are WHENs, as for At, and both inclusive. Blank means no bound.
	From, To string
	QMgr     string
	Queue    string   // or a topic; a final * stands for any ending
	User     string   // of the command, or of the connection that an event names
	Kinds    []string // of the command or of an event: any of them
	Outcome  string   // the command's word, or a reason code or name that it or an event has
	MessageFilter
}

// MessageFilter chooses messages, in whichever command they appear.
type MessageFilter struct {
	MsgIDs   []mq.ID // any of them, or a copy of one
	CorrelID mq.ID   `json:",omitzero"`
	Selector string
	Text     []byte // in the body
}

// Everything reports whether every message passes.
func (f *MessageFilter) Everything() bool {
	return len(f.MsgIDs) == 0 && f.CorrelID.IsZero() && strings.TrimSpace(f.Selector) == "" && len(f.Text) == 0
}

// Narrows reports whether anything is set but the queue manager.
func (f *Filter) Narrows() bool {
	return f.From+f.To+strings.TrimSuffix(f.Queue, "*")+f.User+f.Outcome != "" || len(f.Kinds) > 0 || !f.Everything()
}

// tests is a set of a filter's tests on commands and events.
type tests uint8

const (
	testQMgr tests = 1 << iota
	testQueue
	testUser
	testKind
	testOutcome
)

// criteria is a Filter, apart from its range and its messages, ready for use. An
// event is wanted if it and its command pass every test between them.
type criteria struct {
	required      tests
	qmgr, user    string
	queue         string
	generic       bool
	commandKinds  [math.MaxUint8 + 1]bool
	eventKinds    [math.MaxUint8 + 1]bool
	timeKind      bool
	status        fsm.Status
	reason        mq.Reason
	outcomeIsWord bool
}

func newCriteria(f *Filter) (*criteria, error) {
	c := &criteria{qmgr: f.QMgr, user: f.User}
	c.queue, c.generic = strings.CutSuffix(f.Queue, "*")
	for test, set := range map[tests]bool{
		testQMgr: f.QMgr != "", testQueue: f.Queue != "", testUser: f.User != "", testKind: len(f.Kinds) > 0, testOutcome: f.Outcome != "",
	} {
		if set {
			c.required |= test
		}
	}
	for _, kind := range f.Kinds {
		if err := c.addKind(strings.ToLower(kind)); err != nil {
			return nil, err
		}
	}
	if f.Outcome == "" {
		return c, nil
	}
	return c, c.setOutcome(f.Outcome)
}

func (c *criteria) addKind(name string) error {
	names := []string{projections.KindTime}
	c.timeKind = c.timeKind || name == projections.KindTime
	for i := range c.commandKinds {
		if kind := commands.Kind(i); kind.Known() && kind != commands.KindRefused && kind != commands.KindChangeUser {
			names = append(names, kind.String())
			c.commandKinds[i] = c.commandKinds[i] || name == kind.String()
		}
	}
	for kind := range fsm.EventReceived + 1 {
		names = append(names, kind.String())
		c.eventKinds[kind] = c.eventKinds[kind] || name == kind.String()
	}
	if slices.Contains(names, name) {
		return nil
	}
	slices.Sort(names)
	return wire.Mistakef("%.64q is no kind of command or event; there are %s", name, strings.Join(slices.Compact(names), ", "))
}

func (c *criteria) setOutcome(text string) error {
	var words []string
	for status := range fsm.Duplicate + 1 {
		if words = append(words, status.String()); strings.EqualFold(text, status.String()) {
			c.status, c.outcomeIsWord = status, true
			return nil
		}
	}
	if code, err := strconv.ParseInt(text, 10, 32); err == nil && code > 0 {
		c.reason = mq.Reason(code)
		return nil
	}
	for reason := mq.Reason(1); reason < maxReason; reason++ {
		if strings.EqualFold(text, reason.Name()) {
			c.reason = reason
			return nil
		}
	}
	return wire.Mistakef("%.64q is no outcome: give %s, or a reason such as 2053 or MQRC_Q_FULL", text, strings.Join(words, ", "))
}

// maxReason is above all of IBM's reason codes.
const maxReason = 10_000

func (c *criteria) names(name string) bool {
	return name != "" && (name == c.queue || c.generic && strings.HasPrefix(name, c.queue))
}

func (c *criteria) refuses(refusal *commands.Refusal) bool {
	return refusal != nil && refusal.Reason == c.reason
}

func passIf(test tests, passed bool) tests {
	if passed {
		return test
	}
	return 0
}

// ofCommand returns the tests that a command passes. cmd is nil for the passing of time.
func (c *criteria) ofCommand(cmd commands.Command, o *fsm.Outcome) tests {
	user, qmgr, kind := o.User, o.QMgr, c.timeKind
	status, refusal := o.Status, o.Refusal
	switch cmd := cmd.(type) {
	case nil:
	case *commands.Refused:
		kind = c.commandKinds[projections.KindOf(cmd)]
	case *commands.Connect:
		if kind = c.commandKinds[commands.KindConnect]; o.Status == fsm.Refused {
			user, qmgr = cmd.User, cmd.QMgr
		}
	case *commands.Called:
		user, kind = cmd.User, c.commandKinds[commands.KindCalled]
		status, refusal = projections.OutcomeOf(cmd), cmd.Refusal
	default:
		kind = c.commandKinds[cmd.Kind()]
	}
	// A command of the whole cluster belongs to every queue manager.
	return passIf(testQMgr, qmgr == c.qmgr || qmgr == "" && cmd != nil) | passIf(testQueue, c.names(o.Object)) |
		passIf(testUser, user == c.user) | passIf(testKind, kind) |
		passIf(testOutcome, c.outcomeIsWord && status == c.status || c.refuses(refusal))
}

// ofEvent returns the tests that an event passes, but for that of its user.
func (c *criteria) ofEvent(e *fsm.Event) tests {
	return passIf(testQMgr, e.QMgr == c.qmgr) | passIf(testQueue, c.names(e.Queue) || c.names(e.From) || c.names(e.Topic)) |
		passIf(testKind, c.eventKinds[e.Kind]) | passIf(testOutcome, c.refuses(e.Refusal))
}

func parseSelector(text string) (*selector.Selector, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	parsed, err := selector.Parse(text)
	if err != nil {
		return nil, &mq.Error{Reason: mq.SelectorSyntaxError, Detail: "the selector is wrong " + err.Error()}
	}
	return parsed, nil
}
