package workload

import (
	"context"
	"fmt"
	"time"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	originals = "MUSTDUP.ORIGINALS"
	copies    = "MUSTDUP.COPIES"
	// copiesMaxDepth is small, and the copies' getter slow, so that it keeps filling.
	copiesMaxDepth = 20
	// mostPutsInUnit bounds a unit of work, and one in backoutEvery is backed out.
	mostPutsInUnit = 4
	backoutEvery   = 5
)

func mustdup() Workload {
	const ms = time.Millisecond
	return Workload{
		Name: "mustdup",
		Setup: func(ctx context.Context, e *Env) error {
			return e.Define(ctx, Near,
				fmt.Sprintf("DEFINE QLOCAL(%s) MAXDEPTH(%d)", copies, copiesMaxDepth),
				fmt.Sprintf("DEFINE QLOCAL(%s) STREAMQ(%s) STRMQOS(MUSTDUP) %s", originals, copies, roomy))
		},
		Run: func(ctx context.Context, e *Env) {
			e.Play(ctx, Near, "producer", waitingProducer(toQueue(originals), 20*ms))
			e.Play(ctx, Near, "put-one", waitingProducer(toName(originals), 20*ms))
			e.Play(ctx, Near, "pipeline", pipelinedProducer(toQueue(originals), 12, 80*ms))
			e.Play(ctx, Near, "syncpoint", syncpointProducer(originals, 25*ms))
			e.Play(ctx, Near, "consumer", consumer(fromQueue(originals), 32, 500, 0))
			e.Play(ctx, Near, "copy getter", getter(fromQueue(copies), 4*ms))
		},
		Finish: func(ctx context.Context, e *Env) error { return e.drainQueues(ctx, Near, originals, copies) },
	}
}

// syncpointProducer puts in units of work, which go on after a refusal.
func syncpointProducer(name string, pace time.Duration) part {
	return func(ctx context.Context, c *Client) error {
		q, err := c.openQueue(ctx, name, mq.Output)
		for err == nil && c.Pause(ctx, pace) {
			u := c.beginUnit()
			for range 1 + c.Random.IntN(mostPutsInUnit) {
				op := u.start(history.Put, name)
				op.Value = c.NextValue()
				id, err := u.PutAsync(ctx, q, message(op.Value)).Wait(ctx)
				if c.Sent(op, id, err); doneFor(ctx, err) {
					return err
				}
			}
			err = u.end(ctx, c.Random.IntN(backoutEvery) > 0)
		}
		return err
	}
}
