package amqp

import (
	"time"

	"raftmq/mq"
)

// Limits on one connection.
const (
	maxSessions     = 256
	maxLinks        = 1024
	maxTransactions = 1024
	// maxBrowsers is low, because each holds a page of its queue.
	maxBrowsers = 32

	// maxHandshakeFrameBytes fits a long password, or an open with many properties.
	maxHandshakeFrameBytes = 16 << 10
	maxFrameBytes          = 256 << 10
	// maxMessageBytes is the longest body that MAXMSGL can allow, with its other sections.
	maxMessageBytes = mq.MaxMessageBytes + 1<<20
	// maxPartialBytes bounds the messages that have begun to arrive, on all links.
	maxPartialBytes = 128 << 20
	// maxSharedBytes bounds them on all connections. Each connection's first ownPartialBytes
	// do not count, so that others cannot keep it from sending messages of the usual size.
	maxSharedBytes  = 1 << 30
	ownPartialBytes = 1 << 20
	// maxSendingBytes bounds the messages that have begun to leave, on all sessions, but for the last.
	maxSendingBytes = 128 << 20

	// Deliveries wait while this much is unwritten, and at the second figure so does reading.
	deliveryBacklogBytes = 256 << 10
	answerBacklogBytes   = 4 << 20

	// producerCredit is how many of a link's messages may be on their way to the log.
	producerCredit = 2048
	// sessionWindow never closes, since each flow renews it. Link credit and TCP hold
	// a sender back.
	sessionWindow = 1 << 30
)

const (
	// idleTimeout is how long a client may be silent, or leave a write unread. It is
	// asked for a heartbeat in half of that.
	idleTimeout = time.Minute
	// minPeerIdleTimeout bounds the rate of heartbeats that a client can ask for.
	minPeerIdleTimeout = 100 * time.Millisecond
	// clockSlack is how far ahead a delivery time may be, and still mean now.
	clockSlack = time.Second
	// trialLifetime ends a trial subscription whose node died before removing it.
	trialLifetime = 10 * time.Second
	// partingTime is how long a client gets to read why it has been closed.
	partingTime = time.Second
)
