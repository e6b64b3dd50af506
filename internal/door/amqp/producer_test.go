package amqp_test

import (
	"strconv"
	"strings"
	"testing"

	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

func TestPipelinedMessagesAreAnsweredInOrder(t *testing.T) {
	const room, sent = 1000, 1003
	r := newRig(t, "MAXDEPTH(1000)")
	p := r.connect()
	link := p.producer(r.queue)
	var bodies []string
	for i := range sent {
		bodies = append(bodies, strconv.Itoa(i))
		p.transfer(codec.Transfer{Handle: link}, text(bodies[i]))
	}
	for due := uint32(0); due < sent; {
		answer := next[*codec.Disposition](p)
		if r.equal(answer.First, due); answer.Last.Value < room {
			r.equal(answer.State, accepted)
		} else {
			r.equal(answer.Last.Value, due)
			r.refused(rejection(answer.State), codec.ResourceLimitExceeded, mq.QueueFull)
		}
		due = answer.Last.Value + 1
	}
	r.holds(r.queue, bodies[:room]...)
}

func TestAFullStreamQueueRefusesTheMessage(t *testing.T) {
	r := newRig(t, "")
	r.mqsc("ALTER QLOCAL(%s) STREAMQ(%s) STRMQOS(MUSTDUP)", r.queue, r.define("MAXDEPTH(0)"))
	p := r.connect()
	r.refused(rejection(p.put(p.producer(r.queue), nil, text("1"))), codec.ResourceLimitExceeded, mq.QueueFull)
	r.holds(r.queue)
}

func TestASettledMessageIsNotRefusedInSilence(t *testing.T) {
	r := newRig(t, "MAXDEPTH(1)")
	p := r.connect()
	link := p.producer(r.queue)
	p.transfer(codec.Transfer{Handle: link, Settled: true}, text("1"))
	p.transfer(codec.Transfer{Handle: link, Settled: true}, text("2"))
	r.refused(p.detach(link, true), codec.ResourceLimitExceeded, mq.QueueFull)
	r.holds(r.queue, "1")
}

func TestTheRelayGoesByEachMessagesAddress(t *testing.T) {
	r := newRig(t, "")
	r.mqsc("DEFINE SUB(%s) TOPICSTR('%[1]s') DEST(%[1]s)", r.queue)
	p := r.connect()
	relay := p.producer("")
	to := func(address string) []byte {
		return append(codec.AppendComposite(nil, &codec.Properties{To: address}), text(address)...)
	}
	addresses := []string{r.queue, "queue://" + r.queue, r.queue + "@QM1", "topic://" + r.queue}
	for _, address := range addresses {
		r.equal(p.put(relay, nil, to(address)), accepted)
	}
	r.refused(rejection(p.put(relay, nil, to("MISSING"))), codec.NotFound, mq.UnknownObjectName)
	r.refused(rejection(p.put(relay, nil, to(""))), codec.InvalidField, 0)
	r.holds(r.queue, addresses...)
}

func TestALongMessageCrossesInFrames(t *testing.T) {
	r := newRig(t, "")
	p := r.dial().open(codec.Open{MaxFrameSize: codec.MinMaxFrameSize}).begin()
	link, long := p.producer(r.queue), strings.Repeat("0123456789", 100_000)
	p.write(append(frameOf(&codec.Transfer{Handle: link, DeliveryID: codec.Some(p.sent), More: true}, text("given up")), frameOf(&codec.Transfer{Handle: link, Aborted: true}, nil)...))
	p.sent++
	r.equal(p.put(link, nil, text(long)), accepted)
	p.credit(p.consumer(r.queue), 0, 5, true)
	p.receive(long)
	p.drained(5)
}

func TestATemporaryQueueGoesWithItsLink(t *testing.T) {
	r := newRig(t, "")
	p := r.connect()
	maker := p.attach(codec.Attach{Target: &codec.Target{Dynamic: true, Capabilities: []codec.Symbol{"temporary-queue"}}})
	r.equal(p.put(p.producer(maker.Target.Address), nil, text("1")), accepted)
	reader := p.consumer(maker.Target.Address)
	p.credit(reader, 0, 5, false)
	p.receive("1")
	p.leave(maker.Handle, true)
	r.refused(next[*codec.Detach](p).Error, codec.ResourceDeleted, mq.QueueDeleted)
}

func TestAReplyToNamesItsQueueManagerWhenThatIsAnother(t *testing.T) {
	r := newRig(t, "")
	p := r.connect()
	to, from := p.producer(r.queue), p.consumer(r.queue)
	queue, err := r.admin.Open(r.ctx, r.queue, mq.Browse)
	r.ok(err)
	for i, test := range [][3]string{{"R@QM2", "R", "QM2"}, {"R", "R", "QM1"}} {
		p.put(to, nil, append(codec.AppendComposite(nil, &codec.Properties{ReplyTo: test[0]}), text("1")...))
		for msg, err := range queue.Browse(r.ctx) {
			r.ok(err)
			r.equal([]string{msg.ReplyToQ, msg.ReplyToQMgr}, test[1:])
		}
		p.credit(from, uint32(i), 1, false)
		sections, err := codec.ParseMessage(p.frame().Payload)
		r.ok(err)
		r.equal(sections.Properties.ReplyTo, test[0])
	}
}
