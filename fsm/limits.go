package fsm

import (
	"time"

	"raftmq/commands"
)

// These limits decide results, so they are part of the rules.
const (
	// messageSlice is how many messages expire before one entry's commands, or one
	// for each of those if that is more, so that expiry keeps up with puts. The
	// rest follow in later entries.
	messageSlice = 1024
	// expirySlice is the same for waits, alarms and keys, which cost less.
	expirySlice = 4096
	// searchBudget is how many messages the gets of one entry may pass over. A
	// search that needs more goes on in the next entry.
	searchBudget = 16384
	// scanBudget is the same for the browses of one entry, or one batch of a move.
	scanBudget = 16384
	// unpackCost is how many messages one counts for that a selector looks at, or a
	// consumer is sent. Each unpackBytes of its properties count for one more.
	unpackCost  = 4
	unpackBytes = 8
	// maxMissed bounds a selector's memory of what arrived behind it. Past that
	// it goes back, and looks at some messages again.
	maxMissed = 1024
	// maxBarred bounds a consumer's memory of what it must not be sent again. Past
	// that it forgets half.
	maxBarred = 1024
	// maxMoved is the most messages in one batch of a move.
	maxMoved = 4096

	// maxPlanned ends a batch of a move or a channel once fan-out has made that many
	// arrivals of it.
	maxPlanned = 16384
	// maxUncommittedArrivals bounds a unit of work by its copies too.
	maxUncommittedArrivals = 1_000_000
	// resetLifetime keeps a forgotten RESET of a receiver from hiding a later fault.
	resetLifetime = time.Hour
	// maxVia is the most aliases and remote definitions on one route.
	maxVia = 8

	maxQMgrs       = 256
	maxAdverts     = 512 // members of queue manager clusters that are on other logs
	maxConnections = 100_000
	maxUsers       = 100_000
	maxKeys        = 10_000_000 // idempotency keys, at about 100 bytes each

	// These are for each queue manager.
	maxObjects  = 1_000_000 // of each: defined queues, dynamic queues, topics, subscriptions, authority records
	maxRetained = 100_000   // all of which one new subscription may have to look at
	maxChannels = 4096
	// A login looks at all of these, and an open at its user's.
	maxChannelRules   = 4096
	maxGenericRecords = 10_000

	// These are for each channel.
	maxPeers = 1024
	maxPings = 64

	// These bound the memory of one connection.
	maxUOWs    = 4096
	maxWaiters = commands.MaxInFlight
	maxChunks  = 1024
	// maxOutbox is more than a client within its own limits can leave unconfirmed.
	maxOutbox = commands.MaxHeld + 4*commands.MaxInFlight
)

// These limits shape only the replies to reads.
const (
	// leastBrowseBudget lets a browse go on when those before it in the entry have
	// spent the budget.
	leastBrowseBudget = commands.MaxPage

	browsePageBytes  = 4 << 20 // of bodies and properties; a page has at least one message
	displayBudget    = 4096    // objects that one page may pass over
	displayPageBytes = 1 << 20
)
