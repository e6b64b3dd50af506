package amqp

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/door/amqp/codec"
	"raftmq/internal/door/amqp/mapping"
	"raftmq/mq"
)

// A source's capabilities, as Qpid JMS uses them.
const (
	shared codec.Symbol = "shared"
	global codec.Symbol = "global" // the subscription's name is not the container's own
)

var outcomes = []codec.Symbol{"amqp:accepted:list", "amqp:rejected:list", "amqp:released:list", "amqp:modified:list"}

func openConsumer(base link, attach, answer *codec.Attach) (endpoint, error) {
	l := &consumer{link: base, stop: make(chan struct{}), maxBytes: attach.MaxMessageSize, defaultOutcome: failed}
	var source codec.Source
	var err error
	if attach.Source == nil {
		source, err = l.resume(attach)
	} else {
		source = *attach.Source
		err = l.open(attach.Name, &source)
	}
	if err != nil {
		l.conn.closeHandle(l.opened)
		return nil, err
	}
	if source.DefaultOutcome != nil {
		l.defaultOutcome = bare(source.DefaultOutcome)
	}
	source.DefaultOutcome, source.Outcomes = l.defaultOutcome, outcomes
	l.presettled = l.browses || attach.SenderSettleMode == codec.SendSettled
	if l.browses && attach.SenderSettleMode == codec.SendUnsettled {
		answer.SenderSettleMode = codec.SendSettled
	}
	if answer.Source = &source; slices.Contains(attach.DesiredCapabilities, sharedSubs) {
		answer.OfferedCapabilities = []codec.Symbol{sharedSubs}
	}
	l.conn.tasks.Go(l.watch)
	return l, nil
}

// open leaves the source as it is in force: with its address, and only the filters that count.
func (l *consumer) open(linkName string, source *codec.Source) error {
	c, isTopic := l.conn, saysTopic(source.Capabilities)
	if source.Dynamic && isTopic {
		source.Address = temporaryTopic()
	}
	from := mapping.ParseAddress(source.Address, isTopic)
	selector, err := c.applyFilters(source, from.IsTopic)
	if err != nil {
		return err
	}
	if from.IsTopic {
		return l.subscribe(from.Name, selector, linkName, source)
	}
	var queue *client.Queue
	if source.Dynamic {
		queue, err = c.openTemporaryQueue(mq.Input)
	} else if l.browses = source.DistributionMode == codec.DistributeCopy; l.browses {
		if c.browsers == maxBrowsers {
			return codec.Errorf(codec.ResourceLimitExceeded, "a connection may have %d links that browse", maxBrowsers)
		}
		queue, err = c.mq.Open(c.ctx, from.Name, mq.Browse, client.TargetQueueManager(from.QueueManager))
	} else {
		queue, err = c.mq.Open(c.ctx, from.Name, mq.Input, client.TargetQueueManager(from.QueueManager))
	}
	if err != nil {
		return err
	}
	if l.opened = queue; source.Dynamic {
		source.Address = queue.Name()
	}
	if l.browses {
		c.browsers++
		l.feed = c.newBrowser(queue, client.Selector(selector))
	} else {
		l.feed, err = queue.Receive(c.ctx, client.Selector(selector))
	}
	return err
}

// applyFilters returns the filters as one selector, and takes those that it does not know
// out of the source, which is how AMQP declines them.
func (c *connection) applyFilters(source *codec.Source, isTopic bool) (string, error) {
	var conditions []string
	var applied codec.Map
	for _, entry := range source.Filter {
		filter, _ := entry.Value.(codec.Described)
		switch text, isText := filter.Value.(string); {
		case filter.Is(codec.DescSelectorFilter) && !isText:
			return "", codec.Errorf(codec.InvalidField, "a selector must be a string")
		case filter.Is(codec.DescSelectorFilter):
			// Each is checked alone, so that a fault's position is the client's own.
			if refusal := commands.Check(&commands.Browse{Match: commands.Match{Selector: text}}); refusal != nil {
				return "", refusal.Err()
			}
			if strings.TrimSpace(text) != "" {
				conditions = append(conditions, text)
			}
		case filter.Is(codec.DescNoLocalFilter) && isTopic:
			// A connection's application name is its container id.
			conditions = append(conditions, "JMSXAppID IS NULL OR JMSXAppID <> '"+strings.ReplaceAll(c.container, "'", "''")+"'")
		default:
			continue
		}
		applied = append(applied, entry)
	}
	if source.Filter = applied; len(conditions) > 1 {
		return "(" + strings.Join(conditions, ") AND (") + ")", nil
	}
	return strings.Join(conditions, ""), nil
}

// subscriptionName is the link's name up to a bar, which lets several links share it.
func subscriptionName(linkName string) string {
	name, _, _ := strings.Cut(linkName, "|")
	return name
}

// scope keeps names apart by container, unless they are global.
func (c *connection) scope(capabilities []codec.Symbol) client.SubscribeOption {
	if slices.Contains(capabilities, global) {
		return client.Namespace("")
	}
	return client.Namespace(c.container)
}

func (l *consumer) subscribe(pattern, selector, linkName string, source *codec.Source) error {
	c, name := l.conn, subscriptionName(linkName)
	scope, durable := c.scope(source.Capabilities), source.Durable != codec.DurableNone
	opts := []client.SubscribeOption{client.Selector(selector), scope}
	if slices.Contains(source.Capabilities, shared) {
		// JMS lets a durable subscription and one that is not have the same name.
		opts = append(opts, client.Shared(), client.NonDurable(name+"|volatile"))
	}
	if durable {
		opts = append(opts, client.Durable(name))
	}
	sub, err := c.mq.Subscribe(c.ctx, pattern, opts...)
	// In JMS, another topic or selector replaces a durable subscription that nobody has open.
	if durable && (errors.Is(err, mq.TopicNotAlterable) || errors.Is(err, mq.SelectorNotAlterable)) {
		if err = c.trySubscription(pattern, selector); err == nil {
			err = c.mq.Unsubscribe(c.ctx, name, scope)
		}
		if err == nil {
			sub, err = c.mq.Subscribe(c.ctx, pattern, opts...)
		}
	}
	if err != nil {
		return err
	}
	return l.receiveFrom(sub, durable)
}

// trySubscription finds out whether a durable subscription can be made, so that the one
// which it is to replace is not lost to a refusal.
func (c *connection) trySubscription(pattern, selector string) error {
	trial, err := c.mq.Subscribe(c.ctx, pattern, client.Selector(selector), client.Durable("AMQP.trial."+rand.Text()),
		client.NewPublicationsOnly(), client.ExpireAfter(trialLifetime))
	if err != nil {
		return err
	}
	if trial.Remove(c.ctx) != nil {
		c.closeHandle(trial) // it has expired, or will
	}
	return nil
}

// resume opens the durable subscription that a link without a source names. A client
// unsubscribes by closing that link.
func (l *consumer) resume(attach *codec.Attach) (codec.Source, error) {
	c := l.conn
	sub, err := c.mq.Subscribe(c.ctx, "", client.Durable(subscriptionName(attach.Name)), client.ResumeOnly(), c.scope(attach.DesiredCapabilities))
	if err != nil {
		return codec.Source{}, err
	}
	return codec.Source{
		Address: sub.Pattern(), Durable: codec.DurableUnsettledState, ExpiryPolicy: codec.ExpireNever,
		DistributionMode: codec.DistributeCopy, Capabilities: []codec.Symbol{"topic"},
	}, l.receiveFrom(sub, true)
}

func (l *consumer) receiveFrom(sub *client.Subscription, durable bool) (err error) {
	if l.opened = sub; durable {
		l.durable = sub
	}
	l.feed, err = sub.Receive(l.conn.ctx)
	return err
}
