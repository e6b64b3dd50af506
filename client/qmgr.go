package client

import (
	"context"

	"raftmq/commands"
	"raftmq/mq"
)

// TargetOption is an OpenOption, a PutOption and a RequestOption.
type TargetOption interface {
	OpenOption
	PutOption
	RequestOption
}

type targetQueueManager string

func (o targetQueueManager) applyOpen(cmd *commands.Open)  { cmd.QMgr = string(o) }
func (o targetQueueManager) applyPut(c *putConfig)         { c.qmgr = string(o) }
func (o targetQueueManager) applyRequest(c *requestConfig) { c.qmgr = string(o) }

// TargetQueueManager names the queue manager that has the queue of Open,
// Conn.Put, Tx.PutTo or Request. Blank lets the queue's name alone decide.
//
// A put to another queue manager succeeds once the message is stored for the
// journey, and only that one knows whether it has the queue. With no route
// there, the error is mq.UnknownRemoteQueueManager.
func TargetQueueManager(name string) TargetOption { return targetQueueManager(name) }

func errTargetQueueManager() error {
	return &mq.Error{Reason: mq.OptionsError, Detail: "a target queue manager goes only with a call that takes a queue's name"}
}

// CreateQueueManager adds a queue manager to the cluster. It has the SYSTEM
// objects, the shared queues, and a copy of each GROUP definition.
func (c *Conn) CreateQueueManager(ctx context.Context, name string) error {
	_, err := c.exchange(ctx, &commands.CreateQueueManager{Name: name})
	return err
}

// DeleteQueueManagerOption changes what DeleteQueueManager does.
type DeleteQueueManagerOption interface {
	applyDeleteQueueManager(*commands.DeleteQueueManager)
}

type force struct{}

func (force) applyDeleteQueueManager(cmd *commands.DeleteQueueManager) { cmd.Force = true }

// Force ends the queue manager's connections, and discards its messages.
func Force() DeleteQueueManagerOption { return force{} }

// DeleteQueueManager removes a queue manager, other than the connection's own,
// with its objects. Without Force it must have no connections and no messages.
// Shared queues stay.
func (c *Conn) DeleteQueueManager(ctx context.Context, name string, opts ...DeleteQueueManagerOption) error {
	cmd := &commands.DeleteQueueManager{Name: name}
	for _, opt := range opts {
		opt.applyDeleteQueueManager(cmd)
	}
	_, err := c.exchange(ctx, cmd)
	return err
}
