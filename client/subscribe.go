package client

import (
	"context"
	"iter"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

// SubscribeOption changes the subscription that Subscribe makes or resumes.
// Selector and TopicObject are such options too.
type SubscribeOption interface{ applySubscribe(*commands.Subscribe) }

type subscribeOption func(*commands.Subscribe)

func (o subscribeOption) applySubscribe(cmd *commands.Subscribe) { o(cmd) }

// Durable names a subscription that goes on collecting while it is closed,
// until it is removed.
func Durable(name string) SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.Name, cmd.Durable = name, true })
}

// NonDurable names a subscription that ends at its last close. It needs a name
// only to be Shared.
func NonDurable(name string) SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.Name, cmd.Durable = name, false })
}

// Namespace keeps one application's subscription names apart from another's: in
// MQSC, the subscription is then called id:name. An AMQP client's is its container
// id. It does not depend on the connection's own client id.
func Namespace(id string) SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.ClientID = id })
}

// Shared lets others that also say so have the subscription open at the same
// time, and each publication then goes to one of them. Otherwise a second
// subscriber is refused with mq.SubscriptionInUse.
func Shared() SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.Shared = true })
}

// ResumeOnly fails with mq.NoSubscription in place of making a new subscription.
func ResumeOnly() SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.Mode = commands.ResumeOnly })
}

// CreateOnly fails with mq.SubscriptionAlreadyExists in place of resuming.
func CreateOnly() SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.Mode = commands.CreateOnly })
}

// Destination has a new subscription's publications put to that queue. By
// default the queue manager makes a queue, and deletes it with the subscription.
// To resume one that has another destination fails with mq.InvalidDestination.
func Destination(queue string) SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.Destination = queue })
}

// NewPublicationsOnly does not send a new subscription the retained publications.
func NewPublicationsOnly() SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.NewOnly = true })
}

// CharWildcards reads the pattern as WSCHEMA(CHAR) does: * is any run of
// characters, ? is one, and % escapes.
func CharWildcards() SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.CharWildcards = true })
}

// ExpireAfter removes a new subscription d after it is made. Zero is never.
func ExpireAfter(d time.Duration) SubscribeOption {
	return subscribeOption(func(cmd *commands.Subscribe) { cmd.Expiry = d })
}

// Subscription is an open subscription, which is read like a queue. It stays
// open across failovers.
type Subscription struct {
	queue *Queue
}

// Subscribe makes a subscription, or resumes the one of that name. In pattern,
// a level that is # matches any number of levels, and + exactly one. To resume,
// pattern may be blank; if it is not, it and the Selector must be the
// subscription's own.
//
// After mq.CallInterrupted the subscription is not open, but a durable one may
// have been made.
func (c *Conn) Subscribe(ctx context.Context, pattern string, opts ...SubscribeOption) (*Subscription, error) {
	cmd := &commands.Subscribe{Topic: commands.Topic{String: pattern}}
	for _, opt := range opts {
		opt.applySubscribe(cmd)
	}
	queue, err := c.open(ctx, cmd, 0)
	if err != nil {
		return nil, err
	}
	return &Subscription{queue}, nil
}

// Unsubscribe removes a durable subscription that nobody has open, as Remove
// does. Give the Namespace if it has one.
func (c *Conn) Unsubscribe(ctx context.Context, name string, opts ...SubscribeOption) error {
	s, err := c.Subscribe(ctx, "", append([]SubscribeOption{Durable(name), ResumeOnly()}, opts...)...)
	if err != nil {
		return err
	}
	if err = s.Remove(ctx); err != nil {
		_ = s.Close(ctx) // a refusal leaves it open; this fails only if it is not
	}
	return err
}

// Destination returns the name of the queue that the publications go to.
func (s *Subscription) Destination() string { return s.queue.name }

// Pattern returns the whole topic string that it subscribes to.
func (s *Subscription) Pattern() string { return s.queue.pattern }

// Get is Queue.Get on the destination.
func (s *Subscription) Get(ctx context.Context, opts ...GetOption) (*mq.Message, error) {
	return s.queue.Get(ctx, opts...)
}

// Consume is Queue.Consume on the destination.
func (s *Subscription) Consume(ctx context.Context, opts ...GetOption) iter.Seq2[*Delivery, error] {
	return s.queue.Consume(ctx, opts...)
}

// Receive is Queue.Receive on the destination.
func (s *Subscription) Receive(ctx context.Context, opts ...GetOption) (*Receiver, error) {
	return s.queue.Receive(ctx, opts...)
}

// Browse is Queue.Browse on the destination.
func (s *Subscription) Browse(ctx context.Context, opts ...GetOption) iter.Seq2[*mq.Message, error] {
	return s.queue.Browse(ctx, opts...)
}

// Close closes the subscription, even if ctx ends first. A durable one goes on
// collecting; any other ends once nobody has it open.
func (s *Subscription) Close(ctx context.Context, opts ...CloseOption) error {
	return s.queue.Close(ctx, opts...)
}

// Remove closes the subscription and ends it, even if ctx ends first. A managed
// queue goes with it, and what that holds. If it is refused, the subscription
// stays open.
func (s *Subscription) Remove(ctx context.Context) error {
	return s.queue.Close(ctx, closeOption(commands.CloseRemove))
}

func (s *Subscription) source() *Queue { return s.queue }
