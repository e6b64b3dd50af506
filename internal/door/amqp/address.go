package amqp

import (
	"context"
	"crypto/rand"
	"slices"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/door/amqp/codec"
	"raftmq/internal/door/amqp/mapping"
	"raftmq/mq"
)

// These are IBM's defaults for an AMQP channel.
const (
	temporaryModel = "SYSTEM.DEFAULT.MODEL.QUEUE"
	temporaryName  = "AMQP.*"
)

func targetOf(a mapping.Address) client.Target {
	if a.IsTopic {
		return client.TopicString(a.Name)
	}
	return client.QueueName(a.Name)
}

func saysTopic(capabilities []codec.Symbol) bool {
	return slices.Contains(capabilities, "topic") || slices.Contains(capabilities, "temporary-topic")
}

// temporaryTopic returns a new address. A topic needs no definition, so there is nothing
// to make or delete.
func temporaryTopic() string { return mapping.TopicPrefix + "AMQP/temporary/" + rand.Text() }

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
