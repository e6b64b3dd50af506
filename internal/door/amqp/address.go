package amqp

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// These are IBM's defaults for an AMQP channel.
const (
	temporaryModel = "SYSTEM.DEFAULT.MODEL.QUEUE"
	temporaryName  = "AMQP.*"
)

const (
	topicPrefix = "topic://"
	queuePrefix = "queue://"
)

// address is a topic string, or a queue with perhaps its queue manager.
type address struct {
	name, qmgr string
	isTopic    bool
}

// parseAddress goes by the prefix, and without one by what else the client has said.
// A queue may be QUEUE@QMGR, since no name has an @.
func parseAddress(text string, isTopic bool) address {
	if topic, prefixed := strings.CutPrefix(text, topicPrefix); prefixed || isTopic && !strings.HasPrefix(text, queuePrefix) {
		return address{name: topic, isTopic: true}
	}
	name, qmgr, _ := strings.Cut(strings.TrimPrefix(text, queuePrefix), "@")
	return address{name: name, qmgr: qmgr}
}

func (a address) target() client.Target {
	if a.isTopic {
		return client.TopicString(a.name)
	}
	return client.QueueName(a.name)
}

func saysTopic(capabilities []codec.Symbol) bool {
	return slices.Contains(capabilities, "topic") || slices.Contains(capabilities, "temporary-topic")
}

// temporaryTopic returns a new address. A topic needs no definition, so there is nothing
// to make or delete.
func temporaryTopic() string { return topicPrefix + "AMQP/temporary/" + rand.Text() }

// openTemporaryQueue makes a queue that goes when it is closed.
func (c *connection) openTemporaryQueue(options mq.OpenOptions) (*client.Queue, error) {
	queue, err := c.mq.Open(c.ctx, temporaryModel, options, client.DynamicName(temporaryName))
	if err != nil || queue.Dynamic() == client.Temporary {
		return queue, err
	}
	_ = queue.Close(c.ctx, client.Delete()) // the refusal below matters more
	return nil, commands.Refusef(mq.QueueTypeError, "a dynamic address needs %s to have DEFTYPE(TEMPDYN)", temporaryModel).Err()
}

// handle is an open queue, topic or subscription.
type handle interface {
	Close(context.Context, ...client.CloseOption) error
}

// closeHandle leaves it to the end of the connection, if that has come.
func (c *connection) closeHandle(h handle) {
	if h != nil && !c.closing {
		_ = h.Close(c.ctx) // without options it fails only with the connection
	}
}
