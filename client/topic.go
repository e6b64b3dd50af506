package client

import (
	"context"

	"raftmq/commands"
	"raftmq/mq"
)

// TopicOption is an OpenOption, a PutOption and a SubscribeOption.
type TopicOption interface {
	OpenOption
	PutOption
	SubscribeOption
}

type topicObject string

func (o topicObject) applyOpen(cmd *commands.Open)           { cmd.Topic.Object = string(o) }
func (o topicObject) applyPut(c *putConfig)                  { c.topicObject = string(o) }
func (o topicObject) applySubscribe(cmd *commands.Subscribe) { cmd.Topic.Object = string(o) }

// TopicObject starts the topic string of OpenTopic, Conn.Publish, Tx.Publish or
// Subscribe with that object's TOPICSTR. The call's own string may then be
// blank; otherwise it follows, after a slash.
func TopicObject(name string) TopicOption { return topicObject(name) }

// Topic is a topic that is open for publishing. It stays open across failovers.
type Topic struct {
	handle *Queue
}

// OpenTopic opens a topic, which needs no definition. opts is mq.Output, with
// mq.StopAtRefusal if that is wanted.
func (c *Conn) OpenTopic(ctx context.Context, topic string, opts mq.OpenOptions, more ...OpenOption) (*Topic, error) {
	cmd := &commands.Open{Topic: commands.Topic{String: topic}, Options: opts}
	for _, opt := range more {
		opt.applyOpen(cmd)
	}
	if cmd.Topic.IsZero() {
		return nil, errNoTopic()
	}
	if cmd.QMgr != "" {
		return nil, errTargetQueueManager()
	}
	handle, err := c.open(ctx, cmd, opts)
	if err != nil {
		return nil, err
	}
	return &Topic{handle}, nil
}

// Name returns the whole topic string.
func (t *Topic) Name() string { return t.handle.name }

// Publish gives each matching subscription a copy, with a MsgID of its own, and
// returns the publication's. It succeeds when nobody subscribes. After
// mq.PublicationFailure, such as for a full subscriber, nobody has a copy.
func (t *Topic) Publish(ctx context.Context, msg *mq.Message, opts ...PutOption) (mq.ID, error) {
	return t.handle.Put(ctx, msg, opts...)
}

// PublishAsync is to Publish as Queue.PutAsync is to Put.
func (t *Topic) PublishAsync(ctx context.Context, msg *mq.Message, opts ...PutOption) *PendingPut {
	return t.handle.PutAsync(ctx, msg, opts...)
}

// Close closes the topic, even if ctx ends first.
func (t *Topic) Close(ctx context.Context, opts ...CloseOption) error {
	return t.handle.Close(ctx, opts...)
}

func (t *Topic) target(tx *Tx) destination { return t.handle.target(tx) }

// Publish opens a topic, publishes one message and closes it, all in one command.
func (c *Conn) Publish(ctx context.Context, topic string, msg *mq.Message, opts ...PutOption) (mq.ID, error) {
	return c.putNow(ctx, destination{name: topic, isTopic: true}, msg, opts)
}

// Publish is Conn.Publish, but nobody can get a copy until the commit.
func (tx *Tx) Publish(ctx context.Context, topic string, msg *mq.Message, opts ...PutOption) error {
	return tx.Put(ctx, TopicString(topic), msg, opts...)
}

func errNoTopic() error {
	return &mq.Error{Reason: mq.UnknownObjectName, Detail: "no topic is named: give a topic string, a topic object or both"}
}

func errTopicObject() error {
	return &mq.Error{Reason: mq.OptionsError, Detail: "a topic object goes only with a call that takes a topic string"}
}
