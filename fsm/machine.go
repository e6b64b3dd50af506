// Package fsm is raftmq's state machine, and the home of every messaging rule.
//
// It is pure: it has no clock, randomness, I/O or goroutine, and nothing
// depends on map order, so the same entries always give the same state. A
// command checks everything and then mutates; a refusal is a reply, never an
// error. Work that could be unbounded is cut into slices that later entries
// finish. What must happen outside is returned as Effects.
package fsm

import (
	"cmp"
	"container/list"
	"fmt"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// Rules is the newest version of the rules that this build can apply.
const Rules = 1

// refusal is the result of a check; nil means that it passed.
type refusal = commands.Refusal

// because gives a refusal its root cause.
func because(r, cause *refusal) *refusal {
	r.Because = cmp.Or(cause.Because, cause)
	return r
}

// machine is the only Machine.
type machine struct {
	counters
	qmgrs       []*qmgr // the first is the default
	connections map[commands.ConnID]*connection
	keys        keyring
	users       btree.Map[string, *user]
	group       *qmgr                               // owns the shared queues, and is no queue manager
	masters     btree.Map[string, *object]          // GROUP definitions; replaced, never changed
	adverts     btree.Map[string, *commands.Advert] // by advertKey; replaced, never changed
	drafts      map[commands.ConnID]draft
	offered     btree.Map[string, *offered]

	// Derived from the above, and rebuilt by Restore.
	expiring                       *btree.BTreeG[*queue]  // by their soonest expiry
	deadlines                      *btree.BTreeG[*waiter] // hungry waiters that will give up
	searching                      list.List              // waiters whose search ran out of budget, by turn
	alarms                         *btree.BTreeG[alarm]
	sweeping                       *btree.BTreeG[*queue] // by id
	queueInstances, topicInstances map[string][]instance // from the adverts

	keepMessages, omitEvents bool
	omitted                  Event     // takes what callers add to an event that is omitted
	planned                  int64     // as rehearsed, for plans; only reads use it, so it is no part of the state
	forecast                 *forecast // set on the shadow that makes a plan

	// These last for one Apply.
	effects  Effects
	answer   bool
	command  int      // position in the entry, or byTime
	outcome  *Outcome // of the command being applied
	budget   int      // messages that searches may still pass over
	browsing int      // and that browses may
	plan     []step
	notices  []notice
	noticing bool // the notices are being put
	// scripting is set while a command of a script runs. No message may then expire to
	// make room, since a rehearsal cannot know of that.
	scripting bool
}

// counters is the state that belongs to no object.
type counters struct {
	rules  uint32 // zero until Init
	index  uint64
	wall   int64
	clock  int64
	serial uint64 // the last number given to a message or an object
	turn   uint64 // the last place given in a line of waiters

	firstSerial   uint64
	advertVersion int64  // of what this log's queue managers tell their clusters
	gossip        uint64 // rises with that, and with each advert that is learnt
	rehearsed     int64  // see paceRehearsal
}

func newMachine() *machine {
	m := &machine{
		connections: map[commands.ConnID]*connection{},
		drafts:      map[commands.ConnID]draft{},
		expiring:    newTree(expiresBefore),
		deadlines:   newTree(givesUpBefore),
		keys:        newKeyring(),
		alarms:      newTree(alarm.before),
		sweeping:    newTree(func(a, b *queue) bool { return a.id < b.id }),
	}
	m.group = m.newQMgr(qmgrState{object: object{typ: attr.QMgr, name: groupName}})
	return m
}

func newTree[T any](less func(a, b T) bool) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

func (m *machine) Index() uint64 { return m.index }

func (m *machine) Wall() int64 { return m.wall }

func (m *machine) Clock() int64 { return m.clock }

func (m *machine) Rules() uint32 { return m.rules }

func (m *machine) Initialised() bool { return m.rules != 0 }

func (m *machine) Apply(entry *commands.Entry, answer bool) (*Effects, error) {
	if err := checkRules(entry); err != nil {
		return nil, err
	}
	m.effects.reset(len(entry.Commands))
	m.answer, m.command, m.outcome, m.budget = answer, byTime, nil, searchBudget
	m.browsing = scanBudget
	m.index, m.wall, m.clock = entry.Index, entry.Wall, max(m.clock, entry.Clock)
	m.passTime()
	m.putNotices()
	for i := range entry.Commands {
		m.command, m.outcome = i, &m.effects.Outcomes[i]
		m.apply(&entry.Commands[i])
		m.putNotices()
	}
	return &m.effects, nil
}

func checkRules(entry *commands.Entry) error {
	for i := range entry.Commands {
		var rules uint32
		switch cmd := entry.Commands[i].Command.(type) {
		case *commands.Init:
			rules = cmd.Rules
		case *commands.Upgrade:
			rules = cmd.Rules
		}
		if rules > Rules {
			return fmt.Errorf("entry %d: %w", entry.Index, newerRules(rules))
		}
	}
	return nil
}

func newerRules(rules uint32) error {
	return fmt.Errorf("the cluster uses rules version %d, and this raftmq knows only up to %d: upgrade it", rules, Rules)
}

func (m *machine) apply(e *commands.Envelope) {
	switch cmd := e.Command.(type) {
	case *commands.Init:
		m.initialise(cmd)
	case *commands.Tick:
	case *commands.Restarted:
		m.restarted()
	case *commands.Checkpoint:
		m.effects.Checkpoint = true
	case *commands.Upgrade:
		if m.Initialised() {
			m.rules = max(m.rules, cmd.Rules)
		}
	case *commands.Connect:
		m.connect(e, cmd)
	case *commands.SetToken:
		m.setToken(cmd)
	case *commands.Called:
		if m.outcome.User, m.outcome.Object = cmd.User, cmd.Call; cmd.Refusal != nil {
			m.outcome.refuse(cmd.Refusal)
		}
	default:
		m.applyOnConnection(e)
	}
}

func (m *machine) applyOnConnection(e *commands.Envelope) {
	c := m.connections[e.Conn]
	if c == nil {
		m.outcome.Status = Ignored
		return
	}
	m.outcome.QMgr, m.outcome.User, m.outcome.App = c.qmgr.name, c.user, c.app
	switch end, isEnd := e.Command.(*commands.EndLease); {
	case isEnd:
		m.endLease(c, end)
	case commands.IsRead(e.Command):
		m.read(c, e)
	case e.Seq <= c.applied:
		m.outcome.Status = Repeated
	case e.Seq > c.applied+1:
		m.outcome.Status = Ignored
	default:
		c.applied = e.Seq
		m.applyNext(c, e)
	}
}

func (m *machine) nextSerial() uint64 {
	m.serial++
	return m.serial
}
