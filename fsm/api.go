package fsm

import (
	"io"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// Machine is the state of a cluster. It is not safe for concurrent use.
//
// Only this package implements it, so it may gain methods. It is an interface because
// Go compiles each generic tree that a struct can reach in every package that uses it.
type Machine interface {
	// Apply applies an entry. Unless answer is set, reads are not evaluated and no
	// replies are returned; the state is the same either way. The next Apply reuses
	// the Effects. An error means that the entry needs newer rules, and nothing has
	// been applied.
	Apply(entry *commands.Entry, answer bool) (*Effects, error)
	// Freeze returns the present state.
	Freeze() Frozen
	// Due returns when, on the state clock, an entry is next needed even if no
	// client sends a command. That may be in the past.
	Due() (clock int64, ok bool)
	// KeepMessages makes each later Event able to give its messages, which costs an
	// allocation for each.
	KeepMessages()
	// OmitEvents spares a machine whose Events nobody reads the making of them. A
	// replay can always derive them.
	OmitEvents()

	// Index returns the index of the last entry applied.
	Index() uint64
	// Wall returns the wall time of the last entry applied, in Unix nanoseconds.
	Wall() int64
	// Clock returns the state clock, which never goes back.
	Clock() int64
	// Rules returns the version of the rules in force.
	Rules() uint32
	// Initialised reports whether an Init command has been applied.
	Initialised() bool

	// QueueManagers returns their names, the default one first.
	QueueManagers() []string
	// Connections returns them all, for a new leader to watch.
	Connections() []Connection
	// Senders returns them all. Effects.Reconfigured says when to ask again.
	Senders() (senders []Sender)
	// Configuration returns that of the named queue managers, where blank is the default
	// one. A caller gets all of it or a refusal; nil stands for an administrator.
	Configuration(caller *Caller, qmgrs ...string) (*Configuration, *commands.Refusal)
	// Query answers a Display with no connection. A blank qmgr is the default one.
	Query(qmgr string, cmd *commands.Display) commands.Reply
	// Peek answers a Browse of the named queue with no connection or handle, and
	// even if the queue has GET(DISABLED). It follows only the queue manager's own aliases.
	Peek(qmgr, queue string, page *commands.Browse) commands.Reply

	// QMgrStats returns them all, the default one first.
	QMgrStats() []QMgrStat
	// QueueStats is a page of a queue manager's queues, the shared ones included.
	QueueStats(qmgrName, after string, page []QueueStat) []QueueStat
	// HandleStats returns at most limit of the handles on a queue, and how many it has.
	// Past the limit the choice is arbitrary, which spares a sort of them all.
	HandleStats(qmgrName, queueName string, limit int) (stats []HandleStat, total int)
	// ChannelStats is a page of a queue manager's channels.
	ChannelStats(qmgrName, after string, page []ChannelStat) []ChannelStat
	// TopicStats is a page of a queue manager's topic objects.
	TopicStats(qmgrName, after string, page []TopicStat) []TopicStat
	// SubscriptionStats is a page of a queue manager's subscriptions. The template has no Topic.
	SubscriptionStats(qmgrName, after string, page []SubscriptionStat) []SubscriptionStat

	// HasUsers reports whether any user is defined.
	HasUsers() bool
	// Verifier returns what a user's password is checked against, with the number by
	// which a Login says that it matched. It is blank if the user has no password.
	Verifier(name string) (verifier string, serial uint64)
	// HasToken reports whether a user has that token at a wall time, in Unix nanoseconds.
	HasToken(name string, hash commands.SecretHash, now int64) bool
	// Screen returns the refusal that a Connect would meet now, and changes nothing.
	Screen(cmd *commands.Connect) *commands.Refusal
	// Vet judges a client as a Connect would, save for the limits on connections, and
	// changes nothing. It is for a door that has a connection to lend.
	Vet(qmgrName, user string, login commands.Login) (Standing, *commands.Refusal)
	// Permit judges a caller as a Connect would, and changes nothing. What is wanted
	// is needed on every queue manager; attr.MaySystem stands for being an administrator.
	Permit(user string, login commands.Login, wanted attr.Authority) (*Caller, *commands.Refusal)
	// Sights returns, by name, the queue managers that the caller may connect to. Each
	// judges it afresh, since each has its own channel rules, which may rename it.
	Sights(c *Caller) map[string]Sight

	sealed()
}

// Frozen is the state at one index. It does not change as the machine goes on,
// and may be used from another goroutine. Like Machine, it may gain methods.
type Frozen interface {
	// Encode writes the state for Restore. Its digest is the SHA-256 of these bytes.
	Encode(w io.Writer) error

	sealed()
}

func (*machine) sealed()     {}
func (*frozenState) sealed() {}

// New returns the state before the first entry.
//
//go:noinline // or its callers would reach the struct
func New() Machine { return newMachine() }

// Restore reads what Frozen.Encode wrote. It checks the structure, not every
// invariant: finding damage is the job of the caller's checksums.
func Restore(r io.Reader) (Machine, error) {
	m, err := restore(r)
	if err != nil {
		return nil, err
	}
	return m, nil
}
