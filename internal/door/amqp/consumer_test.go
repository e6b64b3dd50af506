package amqp_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

func TestALinkTakesNoMoreThanItsCredit(t *testing.T) {
	r := newRig(t, "")
	r.fill("1", "2", "3", "4")
	p := r.connect()
	link := p.consumer(r.queue)
	p.credit(link, 0, 2, false)
	p.receive("1", "2")
	p.credit(link, 0, 2, false) // it crossed those two, so it adds nothing
	p.quiet()
	r.holds(r.queue, "3", "4")

	p.credit(link, 2, 1, true)
	p.receive("3")
	p.drained(3)
	p.credit(link, 3, 10, true)
	p.receive("4")
	p.drained(13)

	p.credit(link, 13, 10, false)
	p.credit(link, 13, 0, false)
	p.quiet()
	r.fill("5")
	r.holds(r.queue, "5")
	p.credit(link, 13, 1, false)
	p.receive("5")
}

func TestADrainTakesAllThatIsThere(t *testing.T) {
	r := newRig(t, "")
	var bodies []string
	for i := range 1500 { // more messages, and more bytes, than are fetched at a time
		bodies = append(bodies, strconv.Itoa(i)+strings.Repeat(".", 8<<10))
	}
	r.fill(bodies...)
	p := r.connect()
	p.credit(p.consumer(r.queue), 0, 1<<32-1, true)
	p.receive(bodies...)
	p.drained(1<<32 - 1)
}

func TestASessionKeepsToItsWindow(t *testing.T) {
	r := newRig(t, "")
	r.fill("1", "2", "3")
	p := r.dial().open(codec.Open{})
	p.window = 1
	link := p.begin().consumer(r.queue)
	p.credit(link, 0, 10, false)
	p.receive("1")
	p.quiet()
	p.send(&codec.Flow{NextIncomingID: codec.Some[uint32](1), IncomingWindow: 1})
	p.receive("2")
	p.leave(link, true)
	r.holds(r.queue, "1!", "2!", "3")
}

func TestOutcomes(t *testing.T) {
	r := newRig(t, "")
	aside := r.define("")
	r.mqsc("ALTER QLOCAL(%s) BOQNAME(%s)", r.queue, aside)
	r.fill("accepted", "rejected", "released", "failed", "modified", "none", "elsewhere", "unsettled")
	p := r.connect()
	link := p.consumer(r.queue)
	p.credit(link, 0, 8, false)
	p.receive("accepted", "rejected", "released", "failed", "modified", "none", "elsewhere", "unsettled")
	for id, state := range []codec.DeliveryState{
		accepted, new(codec.Rejected), released, &codec.Modified{DeliveryFailed: true}, new(codec.Modified), nil, &codec.Modified{UndeliverableHere: true},
	} {
		p.dispose(uint32(id), uint32(id), state, true)
	}
	p.credit(link, 8, 10, true)
	p.receive("released", "failed!", "modified", "none!")
	p.drained(18)
	p.dispose(8, 1<<31, accepted, true)
	p.close()
	r.holds(r.queue, "elsewhere", "unsettled!")
	r.holds(aside, "rejected")
}

func TestSettleModes(t *testing.T) {
	r := newRig(t, "")
	r.fill("1", "2", "3")
	p := r.connect()
	source := &codec.Source{Address: r.queue, DefaultOutcome: released}
	p.credit(p.attach(codec.Attach{Role: codec.Receiver, Source: source, SenderSettleMode: codec.SendSettled}).Handle, 0, 1, false)
	r.equal(next[*codec.Transfer](p).Settled, true)
	p.credit(p.attach(codec.Attach{Role: codec.Receiver, Source: source, ReceiverSettleMode: codec.SettleSecond}).Handle, 0, 2, false)
	p.receive("2", "3")
	p.dispose(1, 1, accepted, false)
	r.equal(next[*codec.Disposition](p), &codec.Disposition{Role: codec.Sender, First: 1, Settled: true, State: accepted})
	p.socket.Close()
	r.comesToHold(r.queue, "3")
}

func TestASessionsEndLeavesTheOthers(t *testing.T) {
	r := newRig(t, "")
	r.fill("1")
	p := r.connect()
	p.write(codec.AppendFrame(nil, 1, new(codec.Begin)))
	r.equal(next[*codec.Begin](p).RemoteChannel, codec.Some[uint16](1))
	p.credit(p.consumer(r.queue), 0, 1, false)
	p.receive("1")
	p.send(new(codec.End))
	r.equal(next[*codec.End](p), new(codec.End))
	r.holds(r.queue, "1!")
	p.write(codec.AppendFrame(nil, 1, &codec.Flow{Echo: true}))
	r.equal(p.frame().Channel, uint16(1))
}

func TestAMessageTooLongForTheLinkStays(t *testing.T) {
	r := newRig(t, "")
	r.fill("1")
	p := r.connect()
	p.credit(p.attach(codec.Attach{Role: codec.Receiver, Source: &codec.Source{Address: r.queue}, MaxMessageSize: 1}).Handle, 0, 1, false)
	r.refused(next[*codec.Detach](p).Error, codec.MessageSizeExceeded, 0)
	r.holds(r.queue, "1")
}

func TestAClientThatDoesNotReadLeavesTheQueueToOthers(t *testing.T) {
	const messages, fetched = 64, 32 // in socket buffers, at most
	r := newRig(t, "")
	r.fill(slices.Repeat([]string{strings.Repeat(".", 1<<20)}, messages)...)
	deaf := r.connect()
	deaf.credit(deaf.consumer(r.queue), 0, messages, false)
	next[*codec.Transfer](deaf)
	p := r.connect()
	link := p.consumer(r.queue)
	for seen := range uint32(messages - fetched) {
		p.credit(link, seen, 1, false)
		for next[*codec.Transfer](p).More {
		}
	}
}

func filter(descriptor codec.Descriptor, value codec.Value) codec.Entry {
	return codec.Entry{Key: codec.Symbol(descriptor.String()), Value: codec.Described{Descriptor: uint64(descriptor), Value: value}}
}

func TestABrowserSelectsAndRemovesNothing(t *testing.T) {
	r := newRig(t, "")
	r.fill("1")
	p := r.connect()
	r.equal(p.put(p.producer(r.queue), nil, text("2")), accepted)
	known := filter(codec.DescSelectorFilter, "JMSPriority = 4")
	source := &codec.Source{Address: r.queue, DistributionMode: codec.DistributeCopy, Filter: codec.Map{filter(99, "unknown"), known}}
	answer := p.attach(codec.Attach{Role: codec.Receiver, Source: source})
	r.equal(answer.Source.Filter, codec.Map{known})
	p.credit(answer.Handle, 0, 5, true)
	p.receive("2")
	p.drained(5)
	r.holds(r.queue, "2", "1")

	source.Filter = codec.Map{filter(codec.DescSelectorFilter, "a =")}
	r.equal(p.attach(codec.Attach{Role: codec.Receiver, Source: source}).Source, (*codec.Source)(nil))
	r.refused(next[*codec.Detach](p).Error, codec.InvalidField, mq.SelectorSyntaxError)
}

func TestNoLocalLeavesOutTheContainersOwn(t *testing.T) {
	r := newRig(t, "")
	p, other, topic := r.dial().open(codec.Open{ContainerID: r.queue + "'s"}).begin(), r.connect(), "topic://"+r.queue
	link := p.attach(codec.Attach{Role: codec.Receiver, Source: &codec.Source{Address: topic, Filter: codec.Map{filter(codec.DescNoLocalFilter, "NoLocalFilter{}")}}}).Handle
	p.put(p.producer(topic), nil, text("own"))
	other.put(other.producer(topic), nil, text("other"))
	p.credit(link, 0, 5, true)
	p.receive("other")
	p.drained(5)
}

func TestASharedDurableSubscriptionLastsUntilItIsClosed(t *testing.T) {
	r := newRig(t, "")
	capabilities := []codec.Symbol{"topic", "shared", "global"}
	source := &codec.Source{Address: r.queue, Durable: codec.DurableUnsettledState, DistributionMode: codec.DistributeCopy, Capabilities: capabilities}
	a, b := r.connect(), r.connect()
	first := a.attach(codec.Attach{Name: r.queue + "|global", Role: codec.Receiver, Source: source}).Handle
	second := b.attach(codec.Attach{Name: r.queue + "|global2", Role: codec.Receiver, Source: source}).Handle
	r.refused(b.detach(second, true), codec.ResourceLocked, mq.SubscriptionInUse)
	a.leave(first, false)
	a.put(a.producer("topic://"+r.queue), nil, text("kept"))

	unsubscribe := codec.Attach{Name: r.queue + "|global", Role: codec.Receiver, DesiredCapabilities: capabilities[1:]}
	stored := b.attach(unsubscribe)
	r.equal(stored.Source.Address, r.queue)
	b.credit(stored.Handle, 0, 1, false)
	b.receive("kept")
	b.leave(stored.Handle, true)
	r.equal(b.attach(unsubscribe).Source, (*codec.Source)(nil))
	r.refused(next[*codec.Detach](b).Error, codec.NotFound, mq.NoSubscription)
}

func TestALostLinkAcceptsNothing(t *testing.T) {
	r := newRig(t, "")
	r.fill("1", "2")
	p := r.connect()
	p.credit(p.attach(codec.Attach{Role: codec.Receiver, Source: &codec.Source{Address: r.queue, DefaultOutcome: accepted}}).Handle, 0, 2, false)
	p.receive("1", "2")
	p.dispose(0, 0, nil, true)
	p.socket.Close()
	r.comesToHold(r.queue, "2!")
}

func durably(topic string) codec.Attach {
	return codec.Attach{Name: "S", Role: codec.Receiver, Source: &codec.Source{Address: "topic://" + topic, Durable: codec.DurableUnsettledState}}
}

func TestADurableSubscriptionIsReplacedOnlyByOneThatCanBeMade(t *testing.T) {
	r := newRig(t, "")
	r.mqsc("DEFINE TOPIC(%s) TOPICSTR('%[1]s/brief') DURSUB(NO)", r.queue)
	p := r.connect()
	p.leave(p.attach(durably(r.queue)).Handle, false)
	p.put(p.producer("topic://"+r.queue), nil, text("kept"))
	p.attach(durably(r.queue + "/brief"))
	r.refused(next[*codec.Detach](p).Error, codec.NotAllowed, mq.DurabilityNotAllowed)

	link := p.attach(durably(r.queue)).Handle
	p.credit(link, 0, 1, true)
	p.receive("kept")
	p.drained(1)
	p.leave(link, false)
	p.credit(p.attach(durably(r.queue+"/other")).Handle, 0, 1, true)
	p.drained(1)
	r.equal(len(r.mqsc("DISPLAY SUB(*) WHERE(TOPICSTR EQ '%s/other')", r.queue).Objects), 1)
}

func TestATemporaryTopicIsNewEachTime(t *testing.T) {
	r := newRig(t, "")
	p, other, capabilities := r.connect(), r.connect(), []codec.Symbol{"temporary-topic"}
	made := p.attach(codec.Attach{Target: &codec.Target{Dynamic: true, Capabilities: capabilities}})
	links := []*codec.Attach{
		p.attach(codec.Attach{Role: codec.Receiver, Source: &codec.Source{Address: made.Target.Address, Capabilities: capabilities}}),
		p.attach(codec.Attach{Role: codec.Receiver, Source: &codec.Source{Dynamic: true, Capabilities: capabilities}}),
	}
	r.equal(p.put(made.Handle, nil, text("0")), accepted)
	r.equal(other.put(other.producer(links[1].Source.Address), nil, text("1")), accepted)
	for i, link := range links {
		p.credit(link.Handle, 0, 5, true)
		p.receive(strconv.Itoa(i))
		p.drained(5)
	}
}

func TestASenderCannotSpeakForTheBroker(t *testing.T) {
	r := newRig(t, "")
	annotated := func(entries ...codec.Entry) []byte { return codec.AppendValue(nil, codec.Map(entries)) }
	own := codec.Entry{Key: codec.Symbol("x-opt-own"), Value: true}
	claims := annotated(codec.Entry{Key: codec.Symbol("x-opt-mq-retained"), Value: true}, own, codec.Entry{Key: "x-opt-mq-dead-letter-queue", Value: "PAY"})
	p := r.connect()
	r.equal(p.put(p.producer(r.queue), nil, slices.Concat(codec.AppendDescriptor(nil, codec.DescMessageAnnotations), claims, text("1"))), accepted)
	p.credit(p.consumer(r.queue), 0, 1, false)
	sections, err := codec.ParseMessage(p.frame().Payload)
	r.ok(err)
	r.equal(sections.MessageAnnotations, annotated(own))
}
