package amqp

import (
	"time"

	"raftmq/client"
	"raftmq/internal/chans"
	"raftmq/internal/door/amqp/codec"
	"raftmq/internal/door/amqp/mapping"
	"raftmq/mq"
)

// producer is a link on which the client sends.
type producer struct {
	link
	target      client.Target // nil for the anonymous relay, and for a coordinator
	opened      handle
	coordinates bool
	presettled  bool
	unanswered  uint32
	partial     *partial // nil between messages
	// unheard is the refusal of a message that was sent settled, and so has no outcome.
	// The link ends with it, since it must not be lost in silence.
	unheard error
}

// partial is a message whose last frame has not come.
type partial struct {
	arrival
	format  uint32
	payload []byte
}

func openProducer(l link, attach, answer *codec.Attach) (endpoint, error) {
	p := &producer{link: l, presettled: attach.SenderSettleMode == codec.SendSettled}
	p.deliveryCount = attach.InitialDeliveryCount.Or(0)
	answer.MaxMessageSize = maxMessageBytes
	if attach.Coordinator != nil {
		p.coordinates = true
		answer.Coordinator = &codec.Coordinator{Capabilities: []codec.Symbol{codec.LocalTransactions, codec.MultiTxnsPerSession, codec.MultiSessionsPerTxn}}
		return p, nil
	}
	var target codec.Target
	if attach.Target != nil {
		target = *attach.Target
	}
	if err := p.open(&target); err != nil {
		return nil, err
	}
	answer.Target = &target
	return p, nil
}

// open gives a dynamic target its address.
func (p *producer) open(target *codec.Target) error {
	c, isTopic := p.conn, saysTopic(target.Capabilities)
	if target.Dynamic && isTopic {
		// It has no handle, so that making one needs no authority to publish.
		target.Address = temporaryTopic()
		p.target = targetOf(mapping.ParseAddress(target.Address, true))
		return nil
	}
	var queue *client.Queue
	var err error
	switch to := mapping.ParseAddress(target.Address, isTopic); {
	case target.Dynamic:
		queue, err = c.openTemporaryQueue(mq.Output)
	case target.Address == "":
		return nil
	case to.IsTopic:
		topic, err := c.mq.OpenTopic(c.ctx, to.Name, mq.Output)
		p.target, p.opened = topic, topic
		return err
	default:
		queue, err = c.mq.Open(c.ctx, to.Name, mq.Output, client.TargetQueueManager(to.QueueManager))
	}
	if err == nil && target.Dynamic {
		target.Address = queue.Name()
	}
	p.target, p.opened = queue, queue
	return err
}

func (p *producer) flow(flow *codec.Flow) {
	if flow.Echo {
		p.sendFlow(false)
	}
}

// replenish gives credit for the messages that have been answered, a quarter at a time.
func (p *producer) replenish() {
	if !p.ended && p.credit+p.unanswered <= producerCredit*3/4 {
		p.credit = producerCredit - p.unanswered
		p.sendFlow(false)
	}
}

func (p *producer) transfer(t *codec.Transfer, payload []byte) error {
	c, m := p.conn, p.partial
	switch {
	case m != nil && t.DeliveryID.Or(m.id) != m.id:
		return codec.Errorf(codec.IllegalState, "delivery %d began before delivery %d had ended", t.DeliveryID.Value, m.id)
	case m != nil:
	case !t.DeliveryID.Set:
		return codec.Errorf(codec.InvalidField, "a message's first transfer has no delivery-id")
	case p.credit == 0:
		err := codec.Errorf(codec.TransferLimitExceeded, "a message came without credit")
		c.doom(t.State, err)
		p.abandon(err)
		return nil
	default:
		p.credit--
		p.deliveryCount++
		m = &partial{arrival: arrival{from: p, id: t.DeliveryID.Value, settled: p.presettled}, format: t.MessageFormat.Or(0)}
	}
	m.settled = m.settled || t.Settled
	if state, ok := t.State.(*codec.TransactionalState); ok && m.txn == nil {
		if m.txn, m.err = c.transaction(state.TxnID); m.err == nil {
			m.txn.unfinished++
		}
	}
	if p.partial = m; t.Aborted {
		p.dropPartial()
		p.replenish()
		return nil
	}
	if t.More || len(m.payload) > 0 {
		if err := p.gather(payload); err != nil {
			p.abandon(err)
			return nil
		}
		payload = m.payload
	}
	if !t.More {
		p.dropPartial()
		p.arrive(m.arrival, m.format, payload)
	}
	return nil
}

func (p *producer) gather(part []byte) error {
	switch m := p.partial; {
	case len(m.payload)+len(part) > maxMessageBytes:
		return codec.Errorf(codec.MessageSizeExceeded, "a message may have %d bytes", maxMessageBytes)
	case p.conn.partialBytes+len(part) > maxPartialBytes:
		return codec.Errorf(codec.ResourceLimitExceeded, "a connection's unfinished messages may have %d bytes", maxPartialBytes)
	case !p.conn.countPartial(len(part)):
		p.conn.countPartial(-len(part))
		return codec.Errorf(codec.ResourceLimitExceeded, "this node has its limit of %d bytes of unfinished messages: try again later", maxSharedBytes)
	default:
		m.payload = append(m.payload, part...)
		return nil
	}
}

// countPartial reports whether the node has room for the change.
func (c *connection) countPartial(change int) bool {
	before := max(c.partialBytes, ownPartialBytes)
	c.partialBytes += change
	shared := max(c.partialBytes, ownPartialBytes) - before
	return shared == 0 || c.door.sharedBytes.Add(int64(shared)) <= maxSharedBytes
}

func (p *producer) dropPartial() {
	m := p.partial
	p.conn.countPartial(-len(m.payload))
	if p.partial = nil; m.txn != nil {
		m.txn.unfinished--
	}
}

// arrive starts what a whole message asks for, and queues it for its answer.
func (p *producer) arrive(a arrival, format uint32, payload []byte) {
	switch {
	case a.err != nil:
	case format != 0:
		a.err = codec.Errorf(codec.NotImplemented, "message-format %d is not known", format)
	case p.coordinates:
		a.err = p.control(&a, payload)
	default:
		a.put, a.err = p.put(a.txn, payload)
	}
	p.unanswered++
	if p.conn.arrivals = append(p.conn.arrivals, a); len(p.conn.arrivals) == 1 {
		chans.Nudge(p.conn.attention)
	}
}

func (p *producer) put(txn *transaction, payload []byte) (*client.PendingPut, error) {
	c, target := p.conn, p.target
	msg, route, err := mapping.Decode(payload)
	if err != nil {
		return nil, err
	}
	if !route.DeliveryTime.IsZero() && time.Until(route.DeliveryTime) > clockSlack {
		return nil, codec.Errorf(codec.NotImplemented, "the message asks to be delivered at %v, and delayed delivery is not offered", route.DeliveryTime.UTC())
	}
	var opts []client.PutOption
	if target == nil {
		to := mapping.ParseAddress(route.To, route.Kind.IsTopic())
		if to.Name == "" {
			return nil, codec.Errorf(codec.InvalidField, "the link has no address, so the message needs one in its to property")
		}
		target, opts = targetOf(to), append(opts, client.TargetQueueManager(to.QueueManager))
	}
	if txn != nil {
		return txn.tx.PutAsync(c.ctx, target, msg, opts...), nil
	}
	return c.mq.PutAsync(c.ctx, target, msg, opts...), nil
}

func (p *producer) end(bool) error {
	c := p.conn
	if p.unanswered > 0 {
		c.awaitArrivals()
	}
	p.ended = true
	if m := p.partial; m != nil {
		if p.dropPartial(); m.txn != nil {
			m.txn.doom(codec.Errorf(codec.IllegalState, "a link ended in the middle of one of its messages"))
		}
	}
	c.closeHandle(p.opened)
	if p.coordinates {
		c.rollBackAll(p)
	}
	return p.unheard
}
