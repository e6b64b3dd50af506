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

	// maxHandshakeFrameBytes fits a long password, or an open with many properties.
	maxHandshakeFrameBytes = 16 << 10
	maxFrameBytes          = 256 << 10
	// maxMessageBytes is the longest body that MAXMSGL can allow, with its other sections.
	maxMessageBytes = mq.MaxMessageBytes + 1<<20
	// maxPartialBytes bounds the messages that have begun to arrive, on all links.
	maxPartialBytes = 128 << 20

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
	// partingTime is how long a client gets to read why it has been closed.
	partingTime = time.Second
)
