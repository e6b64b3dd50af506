package mapping

import (
	"strings"
	"time"
)

// The prefixes that say what an address names.
const (
	QueuePrefix = "queue://"
	TopicPrefix = "topic://"
)

// Address is a queue or a topic string.
type Address struct {
	Name, QueueManager string
	IsTopic            bool
}

// ParseAddress goes by the prefix, and without one by what else the client has
// said. A queue may be QUEUE@QMGR, since no name has an @.
func ParseAddress(text string, isTopic bool) Address {
	if topic, prefixed := strings.CutPrefix(text, TopicPrefix); prefixed || isTopic && !strings.HasPrefix(text, QueuePrefix) {
		return Address{Name: topic, IsTopic: true}
	}
	name, qmgr, _ := strings.Cut(strings.TrimPrefix(text, QueuePrefix), "@")
	return Address{Name: name, QueueManager: qmgr}
}

// Kind is the type of destination that a JMS client names.
type Kind uint8

// The kinds. Each is one more than its annotation.
const (
	KindUnstated Kind = iota
	KindQueue
	KindTopic
	KindTemporaryQueue
	KindTemporaryTopic
)

// IsTopic is true of a temporary topic too.
func (k Kind) IsTopic() bool { return k == KindTopic || k == KindTemporaryTopic }

// Route is what a message says of where and when it is to be delivered.
type Route struct {
	To           string
	Kind         Kind
	DeliveryTime time.Time // zero when not stated
}
