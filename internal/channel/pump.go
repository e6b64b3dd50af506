package channel

import (
	"context"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

// finishWait is how long a mover that must end waits for each batch's answer.
const finishWait = 2 * time.Second

var errOutOfTurn = &mq.Error{Reason: mq.UnexpectedError, Detail: "the receiver's answer does not fit the request"}

// pump is one attempt's traffic: deliveries out to the receiver, and its answers
// back to the sender as reports and credit. It waits for neither end.
type pump struct {
	*mover
	window
	adverts
	receiver       *remote
	receiverHandle uint64
	consumer       uint64
	consuming      bool          // the sender has accepted the consumer
	expected       []expectation // of the receiver, in order

	reported  uint64 // the last arrival that the sender has been told of
	reporting uint64 // the Seq of the report that is not yet answered, or zero
	ending    *setback
}

// expectation is a request that has not been answered: a batch, or an advert.
type expectation struct {
	messages int
	advertOf string
}

func newPump(m *mover, receiver *remote, opened *commands.Reply) *pump {
	return &pump{
		mover: m, receiver: receiver, receiverHandle: opened.Seq, reported: opened.Channel.Confirmed,
		window: newWindow(opened.Channel.Confirmed, min(m.sender.BatchSize, opened.Channel.BatchSize), m.sender.BatchBytes),
	}
}

func (p *pump) run(ctx context.Context) (setback, error) {
	began, first := time.Now(), p.arrived
	end, err := p.loop(ctx)
	if err != nil {
		return end, err
	}
	end.healthy = p.arrived > first || time.Since(began) > maxRetryPause
	if !end.settled {
		// Or later messages would join those in doubt, for as long as the outage lasts.
		p.local.send(&commands.Cancel{Seq: p.consumer})
	}
	if p.arrived > p.reported {
		err = p.report(ctx, commands.Report{Arrived: p.arrived, Batches: p.freed.batches}, p.standing)
	}
	return end, err
}

func (p *pump) loop(ctx context.Context) (setback, error) {
	p.consumer = p.local.send(&commands.Consume{Handle: p.handle, Messages: windowMessages, Bytes: windowBytes, Idle: commands.Forever})
	p.readAdverts()
	dismissed := p.wanted.Done()
	var overdue <-chan time.Time
	for {
		if err := p.hearSender(); err != nil {
			return setback{}, err
		}
		unanswered := p.out
		if lost := p.hearReceiver(); lost != nil {
			// Nothing is in doubt unless a batch was out.
			return setback{cause: lost, settled: p.out == 0}, nil
		}
		var resume <-chan time.Time
		if p.ending == nil {
			resume = p.sendBatches()
		}
		if p.ending != nil && p.out == 0 {
			p.ending.settled = true
			return *p.ending, nil
		} else if p.ending != nil && (overdue == nil || p.out < unanswered) {
			overdue = time.After(finishWait)
		}
		p.tellSender()

		select {
		case <-p.local.replies.ready:
		case <-p.receiver.replies.ready:
		case <-resume:
		case <-p.gossiped:
			p.readAdverts()
		case <-dismissed:
			p.ending, dismissed = &setback{}, nil
		case <-overdue:
			return *p.ending, nil
		case <-ctx.Done():
			return setback{}, ctx.Err()
		}
	}
}

func (p *pump) hearSender() error {
	for {
		reply, err := p.local.next()
		switch {
		case reply == nil:
			return err
		case reply.Kind == commands.ReadAnswer:
			p.passOn(&reply.Reply)
		case reply.Seq == p.reporting:
			if reply.Refusal != nil {
				return reply.Refusal.Err()
			}
			p.reporting, p.state = 0, *reply.Channel
		case reply.Seq != p.consumer:
		case reply.Kind == commands.Delivery:
			p.add(&reply.Messages[0], reply.sent)
		case reply.Refusal == nil:
			p.consuming = true
		case p.ending == nil:
			p.ending = &setback{cause: reply.Refusal.Err()}
		}
	}
}

// hearReceiver returns the cause if the link can no longer be used.
func (p *pump) hearReceiver() error {
	for {
		reply, err := p.receiver.replies.next()
		switch {
		case reply == nil:
			return err
		case reply.Command == commands.KindTransfer && reply.Refusal != nil:
			return reply.Refusal.Err() // by the door, of any message in a batch
		case reply.Kind != commands.Answer || len(p.expected) == 0:
			return errOutOfTurn
		}
		asked := p.expected[0]
		p.expected = p.expected[1:]
		if asked.messages == 0 {
			p.learnt(asked.advertOf, refusalIn(reply))
		} else if err := p.answered(asked.messages, reply); err != nil {
			return err
		}
	}
}

// sendBatches sends what may go. Its channel tells when a refused message is due.
func (p *pump) sendBatches() <-chan time.Time {
	for {
		batch := p.nextBatch()
		if batch == nil {
			break
		}
		p.expected = append(p.expected, expectation{messages: len(batch)})
		p.receiver.requests.put(request{batch: batch, handle: p.receiverHandle, attempt: batch[0].refusals})
	}
	switch f := p.obstacle(); {
	case f == nil || p.out > 0:
		return nil
	case f.retryAt.IsZero():
		p.ending = &setback{cause: f.refusal, final: true}
		return nil
	default:
		return time.After(time.Until(f.retryAt))
	}
}

// tellSender has one report out at a time, so arrivals gather meanwhile.
func (p *pump) tellSender() {
	now := standing{commands.ChannelRunning, p.advertProblem()}
	if f := p.obstacle(); f != nil {
		now = standing{commands.ChannelPaused, problemOf(f.refusal)}
	}
	if !p.consuming || p.reporting != 0 || p.arrived == p.reported && now == p.standing {
		return
	}
	p.reporting = p.local.send(p.complete(commands.Report{Arrived: p.arrived, Batches: p.freed.batches}, now))
	if p.arrived > p.reported && p.ending == nil {
		p.local.send(&commands.Credit{Consumer: p.consumer, Messages: int(p.arrived - p.reported), Bytes: p.freed.bytes})
	}
	p.reported, p.freed = p.arrived, freed{}
}
