package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"raftmq/client"
	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	// A subscriber stays for visitLength on average, and then away for absenceLength.
	visitLength   = 800 * time.Millisecond
	absenceLength = 300 * time.Millisecond
	// passingVisits is how many visits a passing subscription has on average.
	passingVisits = 2
)

var durableTopics = []string{"durable/rates", "durable/rates/eur", "durable/rates/usd", "durable/fees/eur", "durable/fees/card/usd", "durable/news"}

// subscription is a durable one. Its ops have its name as their Object, and a
// Subscribe has its pattern as Text.
type subscription struct {
	name, pattern string
	shared        bool
}

// lastingSubscriptions are there from the start to the end.
var lastingSubscriptions = []subscription{
	{name: "DURABLE.ALL", pattern: "durable/#"},
	{name: "DURABLE.EUR", pattern: "durable/+/eur"},
	{name: "DURABLE.USD", pattern: "durable/#/usd"},
	{name: "DURABLE.RATES", pattern: "durable/rates/#", shared: true},
}

// durable publishes to subscriptions whose consumers come and go.
func durable() Workload {
	return Workload{
		Name:  "durable",
		Setup: func(ctx context.Context, e *Env) error { return visitLasting(ctx, e, "setup", client.CreateOnly()) },
		Run: func(ctx context.Context, e *Env) {
			for i := range 3 {
				e.Play(ctx, Near, fmt.Sprint("publisher ", i), publisher)
			}
			for _, s := range lastingSubscriptions {
				e.Play(ctx, Near, s.name, s.subscriber)
				if s.shared {
					e.Play(ctx, Near, s.name+" too", s.subscriber)
				}
			}
			e.Play(ctx, Near, "passer-by", new(passerBy).play)
		},
		Finish: func(ctx context.Context, e *Env) error { return visitLasting(ctx, e, "drain", client.ResumeOnly()) },
	}
}

// visitLasting opens and empties each lasting subscription.
func visitLasting(ctx context.Context, e *Env, role string, mode client.SubscribeOption) error {
	return e.Once(ctx, Near, role, func(ctx context.Context, c *Client) error {
		for _, s := range lastingSubscriptions {
			open, err := s.open(ctx, c, mode)
			if err == nil {
				err = c.exhaust(ctx, s.name, open)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
		return nil
	})
}

func publisher(ctx context.Context, c *Client) error {
	for c.Pause(ctx, 35*time.Millisecond) {
		op := c.Start(history.Publish, pick(c, durableTopics...))
		op.Value = c.NextValue()
		_, err := c.Publish(ctx, op.Object, message(op.Value))
		if c.End(op, err); doneFor(ctx, err) {
			return err
		}
	}
	return nil
}

func (s subscription) open(ctx context.Context, c *Client, opts ...client.SubscribeOption) (*client.Subscription, error) {
	if opts = append(opts, client.Durable(s.name)); s.shared {
		opts = append(opts, client.Shared())
	}
	op := c.Start(history.Subscribe, s.name)
	op.Text = s.pattern
	open, err := c.Subscribe(ctx, s.pattern, opts...)
	c.End(op, err)
	return open, err
}

// subscriber resumes the subscription, consumes for a while and closes it, over
// and over. It is refused for as long as a dead predecessor still has it open.
func (s subscription) subscriber(ctx context.Context, c *Client) error {
	for c.Pause(ctx, absenceLength) {
		open, err := s.open(ctx, c, client.ResumeOnly())
		if err == nil {
			err = errors.Join(s.stay(ctx, c, open), open.Close(ctx))
		}
		if err != nil && !errors.Is(err, mq.SubscriptionInUse) {
			return err
		}
	}
	return nil
}

func (s subscription) stay(ctx context.Context, c *Client, open *client.Subscription) error {
	until := time.Now().Add(time.Duration(c.Random.Int64N(int64(2 * visitLength))))
	goOn := func() bool { return c.Running() && time.Now().Before(until) }
	return c.consume(ctx, s.name, open, goOn, client.Prefetch(16), client.Wait(idleWait))
}

// passerBy makes one subscription after another, each under a new name, and
// empties it before it removes it. Its state outlives its connections.
type passerBy struct {
	subscription
	made bool
}

func (p *passerBy) play(ctx context.Context, c *Client) error {
	for c.Pause(ctx, absenceLength) {
		if p.name == "" {
			p.name, p.pattern = fmt.Sprint("DURABLE.", c.NextUnit()), pick(c, "durable/#", "durable/+", "durable/fees/#", "+/rates/eur")
		}
		switch err := p.visit(ctx, c); {
		case errors.Is(err, mq.NoSubscription): // a removal that was in doubt
			*p = passerBy{}
		case err != nil && !errors.Is(err, mq.SubscriptionInUse):
			return err
		}
	}
	return nil
}

func (p *passerBy) visit(ctx context.Context, c *Client) error {
	var mode []client.SubscribeOption
	if p.made {
		mode = append(mode, client.ResumeOnly())
	}
	open, err := p.open(ctx, c, mode...)
	if err != nil {
		return err
	}
	p.made = true
	if err := p.stay(ctx, c, open); err != nil || c.Random.IntN(passingVisits) > 0 {
		return errors.Join(err, open.Close(ctx))
	}
	if err := c.exhaust(ctx, p.name, open); err != nil {
		return err
	}
	op := c.Start(history.Unsubscribe, p.name)
	err = open.Remove(ctx)
	if c.End(op, err); err == nil {
		*p = passerBy{}
	}
	return err
}
