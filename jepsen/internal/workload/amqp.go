package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/go-amqp"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	amqpRoomy = "AMQP.ROOMY"
	// amqpTight is short, and its consumer slow, so that puts keep being rejected.
	amqpTight      = "AMQP.TIGHT"
	amqpTightDepth = 10
	// One delivery in failEvery is given back as failed.
	failEvery = 20
)

func overAMQP() Workload {
	const ms = time.Millisecond
	return Workload{
		Name: "amqp",
		Setup: func(ctx context.Context, e *Env) error {
			return e.Define(ctx, Near, "DEFINE QLOCAL("+amqpRoomy+") "+roomy, fmt.Sprintf("DEFINE QLOCAL(%s) MAXDEPTH(%d)", amqpTight, amqpTightDepth))
		},
		Run: func(ctx context.Context, e *Env) {
			e.playAMQP(ctx, "producer", amqpProducer(amqpRoomy, 1, 20*ms))
			e.playAMQP(ctx, "pipeline", amqpProducer(amqpRoomy, 24, 100*ms))
			e.playAMQP(ctx, "consumer", amqpConsumer(amqpRoomy, amqp.ReceiverSettleModeFirst, 32, 0))
			e.playAMQP(ctx, "waiting consumer", amqpConsumer(amqpRoomy, amqp.ReceiverSettleModeSecond, 4, 5*ms))

			e.playAMQP(ctx, "tight pipeline", amqpProducer(amqpTight, 8, 60*ms))
			e.playAMQP(ctx, "tight consumer", amqpConsumer(amqpTight, amqp.ReceiverSettleModeSecond, 1, 20*ms))
		},
		Finish: func(ctx context.Context, e *Env) error { return e.drainQueues(ctx, Near, amqpRoomy, amqpTight) },
	}
}

// attempt is one send of a message. Its number, from 0, goes with the message and
// is the Number of its ops, so that each copy can be traced to its send.
type attempt struct {
	value  history.Value
	number int64
}

// amqpProducer sends bursts of 1 to burst messages, and waits at the end of each.
// What one connection leaves in doubt, the next sends again.
func amqpProducer(queue string, burst int, pace time.Duration) amqpPart {
	var inDoubt []attempt
	return func(ctx context.Context, c *amqpClient) error {
		sender, err := patiently(ctx, func(ctx context.Context) (*amqp.Sender, error) { return c.session.NewSender(ctx, queue, nil) })
		for err == nil && c.Pause(ctx, pace) {
			attempts := inDoubt
			for size := 1 + c.Random.IntN(burst); len(attempts) < size; {
				attempts = append(attempts, attempt{value: c.NextValue()})
			}
			inDoubt, err = c.send(ctx, sender, queue, attempts)
		}
		return err
	}
}

// send returns the next attempts of those that it leaves in doubt, and the cause.
func (c *amqpClient) send(ctx context.Context, sender *amqp.Sender, queue string, attempts []attempt) (again []attempt, failure error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ops, receipts, errs := make([]history.Op, len(attempts)), make([]amqp.SendReceipt, len(attempts)), make([]error, len(attempts))
	for i, a := range attempts {
		ops[i] = c.Start(history.Put, queue)
		ops[i].Value, ops[i].Number = a.value, a.number
		receipts[i], errs[i] = sender.SendWithReceipt(ctx, &amqp.Message{
			Header:                &amqp.MessageHeader{Durable: true},
			Properties:            &amqp.MessageProperties{MessageID: uint64(a.value)},
			ApplicationProperties: map[string]any{numberProperty: a.number},
			Data:                  [][]byte{Body(a.value)},
		}, nil)
	}
	for i, op := range ops {
		var state amqp.DeliveryState
		err := errs[i]
		if err == nil {
			state, err = receipts[i].Wait(ctx)
		}
		switch state := state.(type) {
		case *amqp.StateAccepted:
			c.End(op, nil)
		case *amqp.StateRejected:
			// Not by End, which would let a rejection with 2549 pass for a doubt.
			if op.Outcome, op.Reason = history.Failed, reasonOf(state.Error); op.Reason != mq.QueueFull {
				op.Error = fmt.Sprint("rejected: ", state.Error)
			}
			c.Recorder.Op(op)
		default:
			if err == nil {
				err = fmt.Errorf("the outcome is %v", state)
			}
			failure = errors.Join(failure, c.interrupted(ctx, op, err))
			again = append(again, attempt{op.Value, op.Number + 1})
		}
	}
	return again, failure
}

// amqpConsumer takes messages on one link after another, with pauses of pace on average.
func amqpConsumer(queue string, mode amqp.ReceiverSettleMode, credit int32, pace time.Duration) amqpPart {
	return func(ctx context.Context, c *amqpClient) error {
		for c.Running() {
			receiver, err := patiently(ctx, func(ctx context.Context) (*amqp.Receiver, error) {
				return c.session.NewReceiver(ctx, queue, &amqp.ReceiverOptions{Credit: credit, SettlementMode: &mode})
			})
			if err != nil {
				return err
			}
			for stay := c.Random.IntN(2 * confirmEvery); stay >= 0 && c.Pause(ctx, pace); stay-- {
				if err := c.receive(ctx, receiver, queue, mode); err != nil {
					return err
				}
			}
			// The answer to a detach confirms the link's settlements, and what it had prefetched returns.
			if err := c.confirm(ctx, receiver.Close); err != nil {
				return err
			}
		}
		return nil
	}
}

// receive settles the next delivery, if one comes soon.
func (c *amqpClient) receive(ctx context.Context, receiver *amqp.Receiver, queue string, mode amqp.ReceiverSettleMode) error {
	waiting, cancel := context.WithTimeout(ctx, idleWait)
	defer cancel()
	op := c.Start(history.Deliver, queue)
	msg, err := receiver.Receive(waiting, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return c.interrupted(ctx, op, err)
	}
	op.Value = ValueOf(msg.GetData())
	op.Number, _ = msg.ApplicationProperties[numberProperty].(int64)
	if msg.Header != nil {
		op.Backouts = int(msg.Header.DeliveryCount)
	}
	settle := func(ctx context.Context) error { return receiver.AcceptMessage(ctx, msg) }
	if c.Random.IntN(failEvery) == 0 {
		op.Unit = c.NextUnit() // which never commits: the message must come again, and counted
		settle = func(ctx context.Context) error {
			return receiver.ModifyMessage(ctx, msg, &amqp.ModifyMessageOptions{DeliveryFailed: true})
		}
	}
	if c.End(op, nil); mode == amqp.ReceiverSettleModeSecond {
		return c.confirm(ctx, settle)
	}
	return settle(ctx)
}

// confirm records a call whose success makes the settlements so far final.
func (c *amqpClient) confirm(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	op := c.Start(history.Confirm, "")
	if err := call(ctx); err != nil {
		return c.interrupted(ctx, op, err)
	}
	c.End(op, nil)
	return nil
}
